import { expect, test } from '@jest/globals';
import { ApiError } from '../../src/kube/api.js';
import { EventRecorder, EVENTS } from '../../src/kube/events.js';
import { ApiServer } from '../support/api/server.js';
import { virtualRuntime } from '../support/runtime.js';

const pod = { apiVersion: 'v1', kind: 'Pod', namespace: 'acme', name: 'train', uid: 'u1' };

function recording() {
  const runtime = virtualRuntime();
  const server = new ApiServer(runtime.clock);
  const api = server.client();
  const recorder = new EventRecorder(api, runtime);
  const warn = (target = pod, message = 'no room') => recorder.record(target, 'Warning', 'Capacity', message);
  const settled = async () => {
    await runtime.clock.advance(60_000);
    return server.list(EVENTS);
  };
  return { server, api, warn, settled };
}

test('an event goes to the namespace of its object, or to default', async () => {
  const { warn, settled } = recording();
  warn();
  warn({ apiVersion: 'v1', kind: 'Node', name: 'n1', uid: 'u2' });
  expect(await settled()).toMatchObject([
    {
      metadata: { namespace: 'acme' },
      involvedObject: pod,
      reason: 'Capacity',
      message: 'no room',
      count: 1,
    },
    { metadata: { namespace: 'default' }, involvedObject: { name: 'n1' } },
  ]);
});

test('repeats are folded into one write of a count, but not across incarnations', async () => {
  const { api, warn, settled } = recording();
  warn();
  await settled();
  for (let i = 0; i < 99; i++) warn();
  warn({ ...pod, uid: 'u2' });
  expect((await settled()).map(({ count }) => count)).toEqual([100, 1]);
  expect(api.requests).toHaveLength(3);
});

test('a repeat of an event that the server has forgotten creates it again', async () => {
  const { server, warn, settled } = recording();
  warn();
  server.delete(EVENTS, (await settled())[0].metadata);
  warn();
  expect(await settled()).toMatchObject([{ count: 2 }]);
});

test.each(['error', 'timeout', { landsAfter: 0 }])(
  'a create that meets %j ends as one event',
  async (fault) => {
    const { api, warn, settled } = recording();
    api.once({ verb: 'create' }, fault);
    warn();
    expect(await settled()).toMatchObject([{ count: 1 }]);
  },
);

test.each([
  [new ApiError(403, 'Forbidden', 'the namespace is being deleted'), 1],
  ['error', 5],
])('an event that cannot be written is given up (%s)', async (fault, attempts) => {
  const { api, warn, settled } = recording();
  api.always({}, fault);
  warn();
  await settled();
  expect(api.requests).toHaveLength(attempts);
});

test('long names and messages are cut to what the server accepts', async () => {
  const { warn, settled } = recording();
  warn({ ...pod, name: `${'a'.repeat(199)}-${'b'.repeat(53)}` }, 'x'.repeat(5000));
  const [{ metadata, message }] = await settled();
  expect(metadata.name).toMatch(/^a{199}\.[0-9a-f]+$/);
  expect(message).toHaveLength(1024);
});

test.each([
  [1, 1024],
  [10, 4096],
])('a flood in %d namespaces is cut to %d', async (namespaces, kept) => {
  const { warn, settled } = recording();
  for (let i = 0; i < 5000; i++) warn({ ...pod, namespace: `tenant-${i % namespaces}`, uid: `u${i}` });
  expect(await settled()).toHaveLength(kept);
});

// `explain` and admission name the true cause, and a next step that helps.
import { expect, test } from '@jest/globals';
import { judgeClaim } from '../../src/admission/orders.js';
import { ANNOTATION, quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIMS, NODES } from '../../src/api/kinds.js';
import { explain } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { claim, gpuClass, node, pod, quota, resourceOf, vm } from '../../src/sandbox/builders.js';
import * as consumers from '../cases/consumers.js';
import * as things from '../cases/things.js';
import * as policy from '../policy/given.js';
import { held } from './fleet.js';
import { given } from './given.js';

const L40S = resourceOf('l40s');
const order = (count) => ({ class: 'l40s', count: String(count) });
const running = () => [node('n1', 2), held('a', 1, 'n1'), vm('v', { claims: ['a'], gpus: 1 })];

test('an order larger than any node of its class is told their size', async () => {
  const labels = { pool: 'a' };
  const { ask } = await given([
    gpuClass('l40s', { nodeSelector: labels }),
    node('n1', 4, { labels }),
    node('other', 8),
  ]);
  expect(ask(undefined, order(6))).toMatchObject({
    message: `The largest node has 4 ${L40S}, so 6 need a GPUClaimGroup, which spans nodes.`,
    nodes: [{ reason: 'TooSmall', nodes: ['n1'] }, { reason: 'NotServed' }],
    advice: [expect.stringContaining('GPUClaimGroup'), 'Ask for at most 4 GPUs, or add a larger node.'],
  });
});

test('pods of low priority are named before a claim, and no more of them than it takes', async () => {
  const raw = (name, gpus, nodeName, priority) => pod(name, { gpus, spec: { nodeName, priority } });
  const { ask } = await given([
    ...[node('n1', 4), node('n2', 4), node('n3', 4), held('theirs', 2, 'n1')],
    ...[raw('plain', 4, 'n2', 0), raw('low', 3, 'n3', -5), raw('lowest', 1, 'n3', -9)],
  ]);
  expect([3, 4].map((count) => ask(undefined, order(count)).advice[0])).toEqual([
    'Stop 1 pod without a claim on n3: default/low (priority -5).',
    'Stop 2 pods without a claim on n3: default/lowest (priority -9), default/low (priority -5).',
  ]);
});

test('classes in conflict are named', async () => {
  const twin = gpuClass('twin', { source: { devicePlugin: { resourceName: L40S } } });
  const { ask } = await given([gpuClass(), twin, node('n1', 4)]);
  for (const shape of [{}, { replicas: '2' }])
    expect(ask(undefined, { ...order(1), ...shape }).advice[0]).toBe(
      'Give the GPUClasses l40s and twin nodeSelectors that do not overlap, or delete one. They share n1.',
    );
});

test("a command without the server's flags promises nothing of a resource that is not managed", async () => {
  const { core } = await given([node('n1', 4)], { settings: { managedResources: ['nvidia.com/H100'] } });
  const cluster = { ...core.cluster, settings: { ...core.cluster.settings, managedResources: undefined } };
  for (const shape of [{}, { replicas: '2' }])
    expect(explain(cluster, readQuestion({ ...order(1), ...shape }))).toMatchObject({
      reason: 'ResourceNotManaged',
      nodes: [],
    });
});

test('admission calls an order by its name', async () => {
  const { core, api } = await given([node('n1', 1), held('a', 1, 'n1')]);
  const warningOf = async (object) => (await judgeClaim(api, core.cluster, object, 'default')).warnings;
  const start = `this claim will wait (Capacity): No eligible node has room for 1 ${L40S}`;
  expect(await warningOf(claim('train'))).toEqual([`${start}: GPUClaim train (Pending).`]);
  expect(await warningOf({ ...claim('x'), metadata: { generateName: 'x-' } })).toEqual([`${start}.`]);
});

test("a budget's refusal has the namespace's own use", async () => {
  const { ask } = await given([...running(), quota('default', { [quotaKey('total')]: '1' }), claim('b')]);
  for (const { message } of [ask('claim/b'), ask(undefined, order(1))])
    expect(message).toMatch(/whose limit is 1\. Namespace default itself has 1 l40s in claims\.$/);
});

test('a node that is NotReady or under maintenance is said to be', async () => {
  const { ask, world } = await given(running());
  const until = '2999-01-01T00:00:00Z';
  world.server.patch(NODES, 'n1', { metadata: { annotations: { [ANNOTATION.maintenanceUntil]: until } } });
  await world.settle();
  expect(ask('vm/v').message).toBe(`It runs on n1. Node n1 is under maintenance until ${until}.`);
  world.server.patch(
    NODES,
    'n1',
    { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } },
    'status',
  );
  await world.settle();
  const state = `Node n1 is NotReady and under maintenance until ${until}.`;
  expect([ask('vm/v').message, ask('claim/a').message]).toEqual([
    `It was started on n1, and may not be running. ${state}`,
    `It holds 1 l40s on n1 for vmi/v. ${state}`,
  ]);
});

test('a deleted claim that still holds is Terminating', async () => {
  const { ask, world } = await given(running());
  world.server.delete(GPU_CLAIMS, 'default/a');
  await world.settle();
  for (const object of ['claim/a', 'vm/v'])
    expect(ask(object).message).toContain('GPUClaim a is Terminating, and holds its GPUs until vmi/v stops.');
});

test('a launcher that its VMI does not list is told so only once that is more than lag', () => {
  const created = { metadata: { creationTimestamp: new Date(policy.NOW).toISOString() } };
  const { cluster, time } = policy.given(
    things.claim('a'),
    consumers.vmi('v').with('a').set(policy.listingNoPod),
    consumers.launcher('p', 'v').set(created),
  );
  const ask = () => explain(cluster, readQuestion({ object: 'pod/p', namespace: things.ACME }));
  expect(ask()).toMatchObject({ reason: 'Capacity' });
  time.now += 10_000;
  expect(ask()).toMatchObject({
    message: expect.stringContaining('status.activePods'),
    advice: [expect.stringContaining('virt-controller')],
  });
});

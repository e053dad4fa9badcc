import { EventEmitter } from 'node:events';
import { expect, test } from '@jest/globals';
import { parseBody } from '../../extender/json.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { Bodies } from '../../src/server/bodies.js';
import { POD } from '../extender/given.js';
import { call, connectHttp2 } from './client.js';
import { certificateFiles, replica } from './replica.js';

const authority = await createAuthority();
const serving = await authority.server();
const anonymous = { ca: authority.cert };
const listOf = (length, item) => `[${Array(length).fill(item).join()}]`;
const LARGE = JSON.stringify({ padding: 'x'.repeat(3_900_000) });

async function webhook(version: string) {
  const { tlsUrl, judge } = await replica({ files: certificateFiles(serving, authority.cert) });
  const post = (body) =>
    version === 'HTTP/2'
      ? connectHttp2(tlsUrl, anonymous).call('/admission/pods', body, { 'content-length': body.length })
      : call(`${tlsUrl}/admission/pods`, body, { ...anonymous, headers: { connection: 'keep-alive' } });
  return { tlsUrl, judge, status: async (body) => (await post(body)).status };
}

test.each(['HTTP/1.1', 'HTTP/2'])(
  '%s: of eight large reviews five are refused, and a small one is answered',
  async (version) => {
    const { judge, status } = await webhook(version);
    let release!: (verdict: object) => void;
    const held = new Promise<object>((resolve) => (release = resolve));
    judge.mockImplementation(async (review) => (review.padding ? held : {}));
    const refused: number[] = [];
    const large = Array.from({ length: 8 }, () => status(LARGE).then((code) => (refused.push(code), code)));
    await eventually(() => refused.length + judge.mock.calls.length === 8);
    expect(refused).toEqual(Array(5).fill(429));
    expect(await status('{}')).toBe(200);
    release({});
    expect((await Promise.all(large)).filter((code) => code === 200)).toHaveLength(3);
    await eventually(async () => expect(await status(LARGE)).toBe(200));
  },
);

test('a review counts by its values while it is judged, also when its caller has gone', async () => {
  const { tlsUrl, judge, status } = await webhook('HTTP/1.1');
  let release!: (verdict: object) => void;
  judge.mockReturnValue(new Promise<object>((resolve) => (release = resolve)));
  const dense = listOf(45_000, '{}');
  for (let sent = 1; sent <= 6; sent++) {
    const client = connectHttp2(tlsUrl, anonymous);
    client.call('/admission/pods', dense).catch(() => undefined);
    await eventually(() => judge.mock.calls.length === sent);
    client.session.destroy();
  }
  expect(await status(dense)).toBe(429);
  release({});
  await eventually(async () => expect(await status(dense)).toBe(200));
});

test('a body that is cut short gives its room back', async () => {
  const { tlsUrl, status } = await webhook('HTTP/2');
  const client = connectHttp2(tlsUrl, anonymous);
  for (let sent = 0; sent < 3; sent++)
    client.open('/admission/pods', { 'content-length': LARGE.length }).reply.catch(() => undefined);
  await client.call('/healthz');
  expect((await client.call('/admission/pods', LARGE)).status).toBe(429);
  client.session.destroy();
  await eventually(async () => expect(await status(LARGE)).toBe(200));
});

test.each([
  ['too many values', listOf(1000, listOf(1000, '0')), 413],
  ['too deep a nesting', '['.repeat(1001) + ']'.repeat(1001), 400],
])('a review with %s is not parsed', async (_what, body, code) => {
  const { judge, status } = await webhook('HTTP/1.1');
  expect(await status(body)).toBe(code);
  expect(judge).not.toHaveBeenCalled();
});

test('one address cannot take all the room for small bodies, and all of them together have a limit', async () => {
  const bodies = new Bodies({ largest: 2 ** 22, largeHeap: 0 });
  const isLetIn = (remoteAddress) => {
    const request = Object.assign(new EventEmitter(), {
      socket: { remoteAddress },
      headers: { 'content-length': 2 ** 18 },
    });
    const outcome = bodies.with(request, async () => true).catch(() => false);
    return Promise.race([outcome, new Promise((resolve) => setImmediate(resolve, true))]);
  };
  const letIn = async (address) =>
    (await Promise.all(Array.from({ length: 30 }, () => isLetIn(address)))).filter(Boolean).length;
  expect([await letIn('a'), await letIn('b'), await letIn('c')]).toEqual([24, 24, 0]);
});

test('a filter of more names than any cluster has nodes is refused', async () => {
  const { url } = await replica({ flags: { maxBody: 2 ** 27 } });
  const filter = (length) => call(`${url}/filter`, { Pod: POD, NodeNames: Array(length).fill('good') });
  expect((await filter(100_000)).status).toBe(200);
  expect(await filter(100_001)).toMatchObject({
    status: 413,
    text: expect.stringContaining('100000 entries'),
  });
});

test("a verb's body must fit the heap, and what is in strings is not counted", () => {
  const heap = 20 * 2 ** 20;
  expect(() => parseBody(Buffer.from(listOf(500, listOf(500, '{}'))), heap)).toThrow('values');
  expect(parseBody(Buffer.from(JSON.stringify('\\",[{'.repeat(300_000))), heap)).toHaveLength(1_500_000);
});

import { writeFileSync } from 'node:fs';
import { expect, jest, test } from '@jest/globals';
import { insightRoutes } from '../../src/insight/routes.js';
import { survey } from '../../src/insight/survey.js';
import { node } from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { BINDING } from '../extender/given.js';
import { given } from '../insight/given.js';
import { connectHttp2 } from './client.js';
import { anonymous, files, FILTER, ours, scheduler, theirs } from './given.js';
import { replica } from './replica.js';

function holdBinds({ bind }) {
  let release!: () => void;
  bind.mockReturnValue(new Promise<void>((resolve) => (release = resolve)));
  return { release, reached: () => eventually(() => bind.mock.calls.length > 0) };
}

test('one connection carries a filter past a bind under way, and stays open', async () => {
  const us = await replica({ files: files() });
  const client = connectHttp2(us.tlsUrl, scheduler);
  const binds = holdBinds(us);
  const bound = client.call('/bind', BINDING);
  await binds.reached();
  expect(JSON.parse((await client.call('/filter', FILTER)).text).NodeNames).toEqual(['good-1']);
  binds.release();
  expect((await bound).text).toBe('{"Error":""}');
  expect(await client.isOpen()).toBe(true);
});

test.each([
  ['no certificate', async () => ({}), 401],
  ["another CA's", () => theirs.client('scheduler'), 401],
  ['a name that is not listed', () => ours.client('system:node:n1'), 403],
])('a caller with %s is refused, and its connection ends', async (_what, credentials, status) => {
  const { tlsUrl, bind } = await replica({ files: files(), flags: { clientNames: ['scheduler'] } });
  const client = connectHttp2(tlsUrl, { ...anonymous, ...(await credentials()) });
  expect((await client.call('/bind', BINDING)).status).toBe(status);
  await client.ended;
  expect(bind).not.toHaveBeenCalled();
  expect((await connectHttp2(tlsUrl, scheduler).call('/bind', BINDING)).status).toBe(200);
});

test.each([
  ['broken JSON', '{"PodName":', {}, 400, 'not JSON'],
  ['deep nesting', '['.repeat(5000) + ']'.repeat(5000), {}, 400, 'nested more than'],
  ['a declared size over the limit', ' '.repeat(2 ** 21), { 'content-length': 2 ** 21 }, 413, '--max-body'],
  ['an undeclared one', ' '.repeat(2 ** 21), {}, 413, '--max-body'],
  ['a compressed body', BINDING, { 'content-encoding': 'gzip' }, 415, 'encoding'],
  ['a GET', undefined, {}, 405, 'use POST'],
])('%s is refused, and the connection goes on', async (_what, body, headers, status, message) => {
  const client = connectHttp2((await replica({ files: files() })).tlsUrl, scheduler);
  const reply = await client.call('/bind', body, headers);
  expect(reply).toMatchObject({ status, text: expect.stringContaining(message) });
  expect((await client.call('/bind', BINDING)).text).toBe('{"Error":""}');
});

test('a caller that gives up harms nobody', async () => {
  const us = await replica({ files: files() });
  const client = connectHttp2(us.tlsUrl, scheduler);
  const binds = holdBinds(us);
  const { stream, reply } = client.open('/bind');
  reply.catch(() => undefined);
  stream.end(JSON.stringify(BINDING));
  await binds.reached();
  stream.destroy();
  await client.isOpen();
  binds.release();
  expect((await client.call('/filter', FILTER)).status).toBe(200);
  expect(us.runtime.logged).toEqual([]);
});

test('the routes of express work too', async () => {
  const create = jest.fn(async () => ({ status: { authenticated: true, user: {}, allowed: true } }));
  const { core } = await given(Array.from({ length: 300 }, (_, index) => node(`n${index}`, 8)));
  const views = insightRoutes(core).router;
  const { tlsUrl, judge } = await replica({ files: files(), views, api: { create } as never });
  const client = connectHttp2(tlsUrl, anonymous);
  const token = { authorization: 'Bearer a' };
  expect(await client.call('/healthz')).toMatchObject({ status: 200, text: 'ok\n' });
  expect((await client.call('/admission/pods', { request: 1 })).status).toBe(200);
  expect(judge).toHaveBeenCalledWith({ request: 1 });
  expect(await client.call('/ledger')).toMatchObject({
    status: 401,
    headers: { 'www-authenticate': 'Bearer' },
  });
  expect((await client.call('/ledger', undefined, token)).text).toBe(JSON.stringify(survey(core)));
  expect((await client.call('/ledger', undefined, { ...token, accept: 'text/html' })).text).toContain(
    '<html',
  );
  for (const path of ['/metrics', '/explain?class=l40s', '/usage'])
    expect([path, (await client.call(path, undefined, token)).status]).toEqual([path, 200]);
  expect((await client.call('/', undefined, token)).headers.location).toBe('ledger');
  expect((await client.call('/nowhere', undefined, token)).status).toBe(404);
});

test('a connection does not outlive the CA that vouched for it', async () => {
  const paths = files();
  const { tlsUrl, runtime } = await replica({ files: paths });
  const client = connectHttp2(tlsUrl, scheduler);
  await client.call('/bind', BINDING);
  writeFileSync(paths.clientCa, theirs.cert);
  await eventually(async () => {
    await runtime.clock.advance(2000);
    return runtime.logged.some(({ message }) => message === 'reloaded the TLS certificates');
  });
  expect((await client.call('/bind', BINDING)).status).toBe(200);
  await client.ended;
  expect((await connectHttp2(tlsUrl, scheduler).call('/bind', BINDING)).status).toBe(401);
  const newcomer = { ...anonymous, ...(await theirs.client('scheduler')) };
  expect((await connectHttp2(tlsUrl, newcomer).call('/bind', BINDING)).status).toBe(200);
});

test('a follower ends the connection, and still answers the calls under way', async () => {
  const leader = await replica({ files: files() });
  const follower = await replica({ files: files(), decides: () => false, leaderUrl: () => leader.tlsUrl });
  const client = connectHttp2(follower.tlsUrl, scheduler);
  const binds = holdBinds(leader);
  const bound = client.call('/bind', BINDING);
  await binds.reached();
  expect((await client.call('/filter', FILTER)).text).toContain('good-1');
  await client.ended;
  binds.release();
  expect((await bound).text).toBe('{"Error":""}');
});

test('a leader that is deposed ends the connection', async () => {
  let leads = true;
  const client = connectHttp2((await replica({ files: files(), decides: () => leads })).tlsUrl, scheduler);
  await client.call('/filter', FILTER);
  expect(await client.isOpen()).toBe(true);
  leads = false;
  await client.call('/filter', FILTER);
  await client.ended;
});

test('closing tells the client at once, and lets the call under way end', async () => {
  const us = await replica({ files: files() });
  const client = connectHttp2(us.tlsUrl, scheduler);
  const binds = holdBinds(us);
  const bound = client.call('/bind', BINDING);
  await binds.reached();
  const closed = us.listeners.close();
  await client.ended;
  binds.release();
  expect((await bound).text).toBe('{"Error":""}');
  await closed;
});

import { writeFileSync } from 'node:fs';
import https from 'node:https';
import { describe, expect, jest, test } from '@jest/globals';
import { ApiError } from '../../src/kube/api.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { BINDING, choosy } from '../extender/given.js';
import { call } from './client.js';
import { anonymous, files, FILTER, ours, scheduler, SERVICE, serving, theirs } from './given.js';
import { certificateFiles, replica } from './replica.js';

describe('the plain listener', () => {
  test('answers a verb, times it, and offers to keep the connection longer than the scheduler does', async () => {
    const onAnswer = jest.fn();
    const { url } = await replica({ onAnswer });
    const reply = await call(`${url}/filter`, FILTER, { headers: { connection: 'keep-alive' } });
    expect(JSON.parse(reply.text)).toMatchObject({ NodeNames: ['good-1'], Error: '' });
    expect(reply.headers['keep-alive']).toBe('timeout=120');
    expect(onAnswer).toHaveBeenCalledWith('filter', expect.any(Number));
  });

  test.each([
    ['broken JSON', '{"PodName":', {}, 400, 'not JSON'],
    ['no body', '', {}, 400, 'not JSON'],
    ['a wrong shape', { ...BINDING, Node: 7 }, {}, 400, 'Node must be'],
    ['deep nesting', '['.repeat(500_000) + ']'.repeat(500_000), {}, 400, 'nested more than'],
    ['a declared size over the limit', '{', { 'content-length': 2 ** 30 }, 413, '--max-body'],
    ['chunks over the limit', ' '.repeat(2 ** 20 + 1), { 'transfer-encoding': 'chunked' }, 413, '--max-body'],
    ['a compressed body', BINDING, { 'content-encoding': 'gzip' }, 415, 'encoding'],
    ['what a web form can send', BINDING, { 'content-type': 'text/plain' }, 415, 'Content-Type'],
    ["a web page's host name", BINDING, { host: 'pages.example:8888' }, 403, 'Host'],
    ['a name that only begins like loopback', BINDING, { host: '127.0.0.1.example' }, 403, 'Host'],
  ])('refuses %s, and goes on', async (_what, body, headers, status, message) => {
    const { url, bind } = await replica();
    const reply = await call(`${url}/bind`, body, { headers });
    expect(reply).toMatchObject({ status, text: expect.stringContaining(message) });
    expect(bind).not.toHaveBeenCalled();
    expect((await call(`${url}/bind`, BINDING)).text).toBe('{"Error":""}');
  });

  test('shows the ledger through a forwarded port, but not to a web page', async () => {
    const { url } = await replica();
    const statusFor = async (host) => (await call(`${url}/ledger`, undefined, { headers: { host } })).status;
    const hosts = ['localhost:9000', '[::1]:9000', '127.0.0.1', 'pages.example'];
    expect(await Promise.all(hosts.map(statusFor))).toEqual([200, 200, 200, 403]);
  });

  test('has no webhooks, and takes verbs by POST only', async () => {
    const { url } = await replica();
    expect((await call(`${url}/admission/pods`, {})).status).toBe(404);
    expect(await call(`${url}/bind`)).toMatchObject({ status: 405, headers: { allow: 'POST' } });
  });

  test('a verb that throws fails that call only, and is logged', async () => {
    const filter = jest.fn(choosy.filter).mockImplementationOnce(() => {
      throw new Error('a detail');
    });
    const { url, runtime } = await replica({ verbs: { ...choosy, filter } });
    const failed = await call(`${url}/filter`, FILTER);
    expect(failed).toMatchObject({ status: 200, text: expect.stringMatching(/^{"Error":".*see its log"}$/) });
    expect(runtime.logged).toMatchObject([{ level: 'error', message: 'filter failed' }]);
    expect((await call(`${url}/filter`, FILTER)).text).toContain('good-1');
  });
});

describe('the TLS listener', () => {
  test('takes verbs only with a certificate from the client CA', async () => {
    const { tlsUrl, bind } = await replica({ files: files() });
    const stranger = { ...anonymous, ...(await theirs.client('scheduler')) };
    for (const caller of [anonymous, stranger])
      expect((await call(`${tlsUrl}/bind`, BINDING, caller)).status).toBe(401);
    expect(bind).not.toHaveBeenCalled();
    expect((await call(`${tlsUrl}/bind`, BINDING, scheduler)).status).toBe(200);
  });

  test('a resumed session is judged as its first connection was', async () => {
    const { tlsUrl } = await replica({ files: files() });
    for (const [caller, status] of [[anonymous, 401] as const, [scheduler, 200] as const]) {
      // An agent keeps sessions, though not connections.
      const agent = new https.Agent(caller);
      for (let round = 0; round < 3; round++)
        expect((await call(`${tlsUrl}/bind`, BINDING, { ...caller, agent })).status).toBe(status);
    }
  });

  test('trusts nobody without a client CA', async () => {
    const { tlsUrl } = await replica({ files: { ...files(), clientCa: undefined } });
    expect((await call(`${tlsUrl}/bind`, BINDING, scheduler)).status).toBe(401);
  });

  test('--client-names narrows a shared CA to those names and the replicas', async () => {
    const { tlsUrl } = await replica({ files: files(), flags: { clientNames: ['scheduler'] } });
    const statusFor = async (credentials) =>
      (await call(`${tlsUrl}/bind`, BINDING, { ...anonymous, ...credentials })).status;
    const callers = [scheduler, serving, await ours.client('system:node:n1', ['scheduler'])];
    expect(await Promise.all(callers.map(statusFor))).toEqual([200, 200, 403]);
  });

  test('probes and webhooks need no credentials', async () => {
    const { tlsUrl } = await replica({ files: files(), whyNotReady: () => 'waiting for GPUClaim' });
    expect((await call(`${tlsUrl}/healthz`, undefined, anonymous)).status).toBe(200);
    const readiness = await call(`${tlsUrl}/readyz`, undefined, anonymous);
    expect(readiness).toMatchObject({ status: 503, text: 'waiting for GPUClaim\n' });
    expect((await call(`${tlsUrl}/admission/pods`, {}, anonymous)).status).toBe(200);
  });

  test('keeps its certificates while the files are half replaced, then takes up the new ones', async () => {
    const paths = files();
    const { tlsUrl, runtime } = await replica({ files: paths });
    const logged = (message) =>
      eventually(async () => {
        await runtime.clock.advance(2000);
        return runtime.logged.some((line) => line.message === message);
      });
    const agent = new https.Agent({ keepAlive: true });
    const renewed = await theirs.server([SERVICE]);

    writeFileSync(paths.cert, renewed.cert);
    await logged('keeping the earlier TLS certificates');
    expect((await call(`${tlsUrl}/bind`, BINDING, { ...scheduler, agent })).status).toBe(200);

    writeFileSync(paths.clientCa, theirs.cert);
    writeFileSync(paths.key, renewed.key);
    await logged('reloaded the TLS certificates');
    expect((await call(`${tlsUrl}/bind`, BINDING, { ...scheduler, agent })).headers.connection).toBe('close');
    const trusting = { ...scheduler, ca: theirs.cert };
    expect((await call(`${tlsUrl}/bind`, BINDING, trusting)).status).toBe(401);
    const newcomer = { ...trusting, ...(await theirs.client('scheduler')) };
    expect((await call(`${tlsUrl}/bind`, BINDING, newcomer)).status).toBe(200);
  });

  test.each([
    ['cert', 'junk', '--tls-cert-file holds no PEM certificate'],
    ['clientCa', '', '--client-ca holds no PEM certificate'],
    ['key', ours.key, '--tls-key-file is not the key'],
    ['key', '', '--tls-key-file is not the key'],
  ])('does not start with a bad %s (%#)', async (which, content, message) => {
    const paths = files();
    writeFileSync(paths[which], content);
    await expect(replica({ files: paths })).rejects.toThrow(message);
  });
});

// What Kubernetes makes of real tokens is in test/e2e/serve.test.ts.
describe('token reviews', () => {
  async function reviewing() {
    const create = jest.fn(async (_kind, { spec }) => ({
      status: { authenticated: true, user: {}, allowed: spec.nonResourceAttributes?.path === '/ledger' },
    }));
    const { tlsUrl, runtime } = await replica({ files: files(), api: { create } as never });
    const get = async (path, token = 'a') =>
      (await call(tlsUrl + path, undefined, { ...anonymous, headers: { authorization: `Bearer ${token}` } }))
        .status;
    return { create, get, runtime };
  }

  test('are shared, kept for a minute, and good for one route', async () => {
    const { create, get, runtime } = await reviewing();
    expect(await Promise.all([get('/ledger'), get('/ledger/page.js')])).toEqual([200, 200]);
    expect(create).toHaveBeenCalledTimes(2);
    expect(await get('/metrics')).toBe(403);
    create.mockResolvedValue({ status: { authenticated: false } } as never);
    expect(await get('/ledger')).toBe(200);
    await runtime.clock.advance(60_000);
    expect(await get('/ledger')).toBe(401);
  });

  test('fail closed, and the failure is not kept', async () => {
    const { create, get } = await reviewing();
    create.mockRejectedValueOnce(new ApiError(0, '', 'unreachable'));
    expect([await get('/ledger'), await get('/ledger')]).toEqual([503, 200]);
  });

  test('are limited in number, while known tokens go on working', async () => {
    const { create, get } = await reviewing();
    await get('/ledger');
    let answer;
    create.mockReturnValue(new Promise((resolve) => (answer = resolve)));
    const many = Array.from({ length: 17 }, (_, index) => get('/ledger', `new-${index}`));
    expect(await Promise.race(many)).toBe(429);
    expect(await get('/ledger')).toBe(200);
    answer({});
    expect((await Promise.all(many)).filter((status) => status === 401)).toHaveLength(16);
  });
});

describe('a follower', () => {
  const unanswerable = { ...choosy, filter: () => ({ error: 'not the leader' }) };

  test("relays the leader's answers, its 400s too", async () => {
    const leader = await replica();
    const follower = await replica({ leaderUrl: () => leader.url });
    expect((await call(`${follower.url}/bind`, { ...BINDING, Node: 'bad' })).text).toBe('{"Error":"held"}');
    expect((await call(`${follower.url}/bind`, {})).status).toBe(400);
    expect([leader.bind.mock.calls.length, follower.bind.mock.calls.length]).toEqual([1, 0]);
  });

  test('reaches the leader by address over mutual TLS, though the certificate names the Service', async () => {
    const leader = await replica({ files: files() });
    const follower = await replica({ files: files(), leaderUrl: () => leader.tlsUrl });
    expect((await call(`${follower.tlsUrl}/bind`, BINDING, anonymous)).status).toBe(401);
    expect((await call(`${follower.tlsUrl}/bind`, BINDING, scheduler)).text).toBe('{"Error":""}');
    expect([leader.bind.mock.calls.length, follower.bind.mock.calls.length]).toEqual([1, 0]);
  });

  test.each([
    ['is from another CA', () => theirs.server([SERVICE])],
    ['names another Service', () => ours.server(['other.gpu-system.svc'])],
  ])('sends nothing to a leader whose certificate %s', async (_what, issue) => {
    const leader = await replica({ files: certificateFiles(await issue(), ours.cert) });
    const follower = await replica({ files: files(), leaderUrl: () => leader.tlsUrl });
    await call(`${follower.url}/bind`, BINDING);
    expect(leader.bind).not.toHaveBeenCalled();
    expect(follower.runtime.logged).toMatchObject([{ message: 'cannot forward to the leader' }]);
  });

  test('does not loop with a replica that takes it for the leader', async () => {
    const first = await replica({ verbs: unanswerable, leaderUrl: () => second.url });
    const second = await replica({ verbs: unanswerable, leaderUrl: () => first.url });
    expect((await call(`${first.url}/filter`, FILTER)).text).toBe('{"Error":"not the leader"}');
  });

  test('answers for itself when the leader is gone, and logs that once', async () => {
    const leader = await replica();
    const follower = await replica({ verbs: unanswerable, leaderUrl: () => leader.url });
    await leader.listeners.close();
    for (let round = 0; round < 2; round++)
      expect((await call(`${follower.url}/filter`, FILTER)).text).toBe('{"Error":"not the leader"}');
    expect(follower.runtime.logged).toHaveLength(1);
  });

  test('makes the scheduler connect again, at a bounded rate while it can forward', async () => {
    const leader = await replica();
    const follower = await replica({ decides: () => false, leaderUrl: () => leader.url });
    const cutOff = await replica({ decides: () => false });
    const connection = async ({ url }) =>
      (await call(`${url}/filter`, FILTER, { headers: { connection: 'keep-alive' } })).headers.connection;
    const each = () => Promise.all([leader, follower, cutOff].map(connection));
    expect(await each()).toEqual(['keep-alive', 'close', 'close']);
    expect(await each()).toEqual(['keep-alive', 'keep-alive', 'close']);
    await follower.runtime.clock.advance(100);
    expect(await connection(follower)).toBe('close');
  });

  test('gives up on a leader that hangs', async () => {
    const leader = await replica();
    leader.bind.mockReturnValue(new Promise(() => undefined));
    const follower = await replica({ leaderUrl: () => leader.url });
    follower.bind.mockResolvedValue('not the leader');
    const reply = call(`${follower.url}/bind`, BINDING);
    await eventually(() => leader.bind.mock.calls.length > 0);
    await follower.runtime.clock.advance(30_000);
    expect((await reply).text).toBe('{"Error":"not the leader"}');
  });
});

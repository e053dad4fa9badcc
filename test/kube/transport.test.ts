import { getEventListeners, once } from 'node:events';
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { createApi } from '../../src/kube/transport.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { loopback, reply } from './loopback.js';

const ref = { namespace: 'acme', name: 'train' };
const line = (event) => `${JSON.stringify(event)}\n`;

async function serving(answer, endpoint = {}) {
  const { url, ...rest } = await loopback(answer);
  const stop = new AbortController();
  return { ...rest, url, stop, api: createApi({ server: url, ...endpoint }, stop.signal) };
}

const watch = (api, onEvent = () => {}, signal = new AbortController().signal) =>
  api.watch(PODS, { resourceVersion: '7', timeoutSeconds: 15, signal }, onEvent);

describe('requests', () => {
  test('every verb goes to its path, over one connection', async () => {
    const page = { items: null, metadata: { resourceVersion: '9', continue: '' } };
    const { api, seen } = await serving((response) => reply(response, 200, page), { token: 'secret' });
    await api.get(NODES, { namespace: 'ignored', name: 'n1' });
    const listed = await api.list(PODS, { labelSelector: 'a=b', limit: 500, continue: undefined });
    await api.create(GPU_CLAIMS, { metadata: ref });
    await api.replace(PODS, { metadata: ref }, 'status');
    await api.patch(PODS, ref, { note: 'é' });
    await api.delete(PODS, ref, { gracePeriodSeconds: 0 });
    await api.post(PODS, ref, 'binding', {});
    expect(seen.map(({ method, url }) => `${method} ${url}`)).toEqual([
      'GET /api/v1/nodes/n1',
      'GET /api/v1/pods?labelSelector=a%3Db&limit=500',
      'POST /apis/gpu.cozystack.io/v1alpha1/namespaces/acme/gpuclaims',
      'PUT /api/v1/namespaces/acme/pods/train/status',
      'PATCH /api/v1/namespaces/acme/pods/train',
      'DELETE /api/v1/namespaces/acme/pods/train',
      'POST /api/v1/namespaces/acme/pods/train/binding',
    ]);
    expect(listed).toEqual({ items: [], resourceVersion: '9' });
    expect(JSON.parse(seen[2].body)).toMatchObject({ apiVersion: GPU_CLAIMS.apiVersion, kind: 'GPUClaim' });
    expect(seen[4]).toMatchObject({
      body: '{"note":"é"}',
      headers: { 'content-type': 'application/merge-patch+json', authorization: 'Bearer secret' },
    });
    expect(new Set(seen.map(({ socket }) => socket)).size).toBe(1);
  });

  test('a renewed client certificate gets a new connection, and an unchanged one does not', async () => {
    const authority = await createAuthority();
    const [old, renewed] = [await authority.client('old'), await authority.client('renewed')];
    const tls = { ...(await authority.server()), ca: authority.cert, requestCert: true };
    const names = [];
    const { url, seen } = await loopback((response) => {
      names.push(response.socket.getPeerCertificate().subject.CN);
      reply(response, 401);
    }, tls);
    const issued = [old, old, renewed];
    const credentials = async () => ({ tls: { ca: authority.cert, ...issued.shift() } });
    const api = createApi({ server: url, credentials });
    while (issued.length > 0) await expect(api.delete(PODS, ref)).rejects.toMatchObject({ status: 401 });
    expect(names).toEqual(['old', 'old', 'renewed']);
    expect(seen[1].socket).toBe(seen[0].socket);
  });

  test("a gateway's path is kept", async () => {
    const { url, seen } = await loopback();
    await createApi({ server: `${url}/clusters/one/` }).get(NODES, { name: 'n1' });
    expect(seen[0].url).toBe('/clusters/one/api/v1/nodes/n1');
  });

  test.each(['', '..', 'a/binding', '%2e'])('the name %j is refused, not sent', async (name) => {
    const { api, seen } = await serving();
    await expect(api.delete(PODS, { ...ref, name })).rejects.toMatchObject({ status: 400 });
    expect(seen).toEqual([]);
  });

  test.each([
    [409, { kind: 'Status', reason: 'Conflict', message: 'changed' }, [409, 'Conflict', 'changed']],
    [502, '<h1>Bad\n gateway</h1>', [502, '', 'HTTP 502: <h1>Bad gateway</h1>']],
    [200, '<html>', [0, '', expect.stringContaining('is not JSON')]],
  ])('a bad answer with status %d is an ApiError', async (code, body, [status, reason, message]) => {
    const { api } = await serving((response) => reply(response, code, body));
    await expect(api.get(PODS, ref)).rejects.toMatchObject({ name: 'ApiError', status, reason, message });
  });

  test('an unreachable server is named in one line', async () => {
    const { api, url, server } = await serving();
    await once(server.close(), 'close');
    await expect(api.get(PODS, ref)).rejects.toMatchObject({
      status: 0,
      message: expect.stringMatching(`^cannot reach the API server at ${url}: .*ECONNREFUSED.*$`),
    });
  });

  test.each([
    ['head', () => {}],
    ['body', (response) => response.write('{')],
  ])('an answer whose %s never comes times out', async (_part, answer) => {
    const { api } = await serving(answer, { timeoutMs: 100 });
    await expect(api.patch(PODS, ref, {})).rejects.toMatchObject({ status: 0, reason: 'Timeout' });
  });

  test('credentials that never come fail the request, and are asked for again', async () => {
    const answers = [new Promise(() => {}), Promise.resolve({})];
    const { api, seen } = await serving(undefined, { credentials: () => answers.shift(), timeoutMs: 100 });
    await expect(api.patch(PODS, ref, {})).rejects.toMatchObject({
      status: 401,
      message: expect.stringContaining('in time'),
    });
    expect([seen.length, answers.length]).toEqual([0, 1]);
    await api.patch(PODS, ref, {}).catch(() => undefined);
    expect(answers).toEqual([]);
  });

  test('stopping fails the requests under way, and later ones', async () => {
    const { api, stop, seen } = await serving(() => stop.abort());
    await expect(api.get(PODS, ref)).rejects.toMatchObject({ status: 0, reason: 'Closed' });
    await expect(api.get(PODS, ref)).rejects.toMatchObject({ status: 0, reason: 'Closed' });
    expect(seen).toHaveLength(1);
  });
});

describe('repeating', () => {
  const throttle = (response, seconds) => reply(response, 429, '', { 'retry-after': seconds });

  test('a throttled write is sent again', async () => {
    const { api } = await serving((response, n) =>
      n < 3 ? throttle(response, 0) : reply(response, 200, { n }),
    );
    expect(await api.patch(PODS, ref, {})).toEqual({ n: 3 });
  });

  test('a throttled write goes back to a caller who has asked for that, but a read does not', async () => {
    const { api, seen } = await serving(
      (response, n) => (n < 3 ? throttle(response, 0) : reply(response, 200, { n })),
      { repeatsWrites: false },
    );
    await expect(api.patch(PODS, ref, {})).rejects.toMatchObject({ status: 429 });
    expect([seen.length, await api.get(PODS, ref)]).toEqual([1, { n: 3 }]);
  });

  test.each([
    [0, 5],
    [3600, 1],
  ])('throttling without end, with Retry-After %d, is reported after %d tries', async (seconds, tries) => {
    const { api, seen } = await serving((response) => throttle(response, seconds));
    await expect(api.patch(PODS, ref, {})).rejects.toMatchObject({
      status: 429,
      retryAfterMs: seconds * 1000,
    });
    expect(seen).toHaveLength(tries);
  });

  test.each([
    ['a reset', (response) => response.destroy(), 2],
    ['a 401', (response) => reply(response, 401), 2],
    ['a 503', (response) => reply(response, 503, '', { 'retry-after': 0 }), 1],
  ])('after %s a write is never sent again', async (_name, answer, reads) => {
    const { api, seen } = await serving(answer);
    await expect(api.patch(PODS, ref, {})).rejects.toMatchObject({ name: 'ApiError' });
    await expect(api.get(PODS, ref)).rejects.toMatchObject({ name: 'ApiError' });
    expect(seen.map(({ method }) => method)).toEqual(['PATCH', ...Array(reads).fill('GET')]);
  });
});

describe('watches', () => {
  test('a character that is split between chunks arrives whole', async () => {
    const events = [
      { type: 'ADDED', object: {} },
      { type: 'MODIFIED', object: { note: '🎛' } },
    ];
    const bytes = Buffer.from(events.map(line).join(''));
    const cut = bytes.indexOf('🎛') + 2;
    let open;
    const { api, seen } = await serving((response) => (open = response).write(bytes.subarray(0, cut)));
    const received = [];
    await watch(api, (event) => received.push(event) === 1 && open.end(bytes.subarray(cut)));
    expect(received).toEqual(events);
    expect(seen[0].url).toBe(
      '/api/v1/pods?resourceVersion=7&timeoutSeconds=15&watch=true&allowWatchBookmarks=true',
    );
  });

  test('an error event rejects with its status', async () => {
    const object = { kind: 'Status', code: 410, reason: 'Expired', message: 'too old' };
    const { api } = await serving((response) => response.write(line({ type: 'ERROR', object })));
    await expect(watch(api)).rejects.toMatchObject({ status: 410, reason: 'Expired' });
  });

  test('a connection that breaks within a line rejects, and gives no half event', async () => {
    let open;
    const { api } = await serving((response) =>
      (open = response).write(`${line({ type: 'ADDED' })}{"type":`),
    );
    const received = [];
    await expect(watch(api, (event) => received.push(event) && open.destroy())).rejects.toMatchObject({
      status: 0,
    });
    expect(received).toEqual([{ type: 'ADDED' }]);
  });

  test('aborting resolves it, delivers nothing more, and leaves no connection or listener', async () => {
    let closed;
    const { api } = await serving((response) => {
      closed = once(response, 'close');
      response.write(line({ type: 'ADDED' }).repeat(2));
    });
    const stop = new AbortController();
    const received = [];
    await watch(api, (event) => received.push(event) && stop.abort(), stop.signal);
    await closed;
    expect([received.length, getEventListeners(stop.signal, 'abort')]).toEqual([1, []]);
  });
});

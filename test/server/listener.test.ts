import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from '@jest/globals';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { listen } from '../../src/server/listener.js';
import { call, connectHttp2 } from './client.js';

const address = { host: '127.0.0.1', port: 0 };
const echo = (request, response) => request.resume().on('end', () => response.end('ok'));

/** Connects, sends `text` and then nothing. Gives a promise of all that came back before the close. */
async function stall(url: string, text: string) {
  const socket = connect(Number(new URL(url).port), address.host);
  await once(socket, 'connect');
  let heard = '';
  socket.on('data', (data) => (heard += data)).write(text);
  return { closed: new Promise((resolve) => socket.on('error', resolve).on('close', () => resolve(heard))) };
}

async function certificates() {
  const pem = { ...(await (await createAuthority()).server()), ca: [] };
  return { current: () => ({ pem, name: undefined }), onChange: () => undefined };
}

test('clients that stall are cut off while ordinary calls go on', async () => {
  const plain = await listen(echo, { address, patience: 1000 });
  const tls = await listen(echo, { address, patience: 1000, certificates: await certificates() });
  const inHeaders = await stall(plain.url, 'POST /filter HTTP/1.1\r\nHost: loc');
  const inBody = await stall(
    plain.url,
    'POST /filter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{',
  );
  const inHandshake = await stall(tls.url, '');
  expect((await call(plain.url, {})).text).toBe('ok');
  expect(await inHeaders.closed).toContain('408');
  expect(await inBody.closed).toContain('408');
  expect(await inHandshake.closed).toBe('');
  await Promise.all([plain.close(), tls.close()]);
});

test('a client that stalls does not keep the listener from closing', async () => {
  const tls = await listen(echo, { address, patience: 3_600_000, certificates: await certificates() });
  const { closed } = await stall(tls.url, '');
  await call(tls.url, {}, { rejectUnauthorized: false });
  await tls.close();
  expect(await closed).toBe('');
});

test('the time limits of HTTP/1.1 hold over TLS too', async () => {
  const tls = await listen(echo, { address, patience: 1000, certificates: await certificates() });
  const options = { rejectUnauthorized: false, headers: { connection: 'keep-alive' } };
  expect((await call(tls.url, {}, options)).headers['keep-alive']).toBe('timeout=120');
  const unfinished = { ...options, headers: { 'content-length': 9 } };
  expect((await call(tls.url, '{', unfinished)).status).toBe(408);
  await tls.close();
});

test('over HTTP/2, a call that stalls is cut off alone, and then the idle connection', async () => {
  const tls = await listen((request, response) => request.url === '/' && echo(request, response), {
    address,
    patience: 1000,
    keepAlive: 5000,
    certificates: await certificates(),
  });
  const client = connectHttp2(tls.url, { rejectUnauthorized: false });
  const closed = new Promise((resolve) => client.session.on('close', resolve));
  expect((await client.open('/stalls').reply).status).toBe(408);
  expect((await client.call('/', {})).text).toBe('ok');
  await closed;
  await tls.close();
});

test('a port in use is named', async () => {
  const first = await listen(echo, { address });
  const port = Number(new URL(first.url).port);
  await expect(listen(echo, { address: { ...address, port } })).rejects.toThrow(
    `listen on 127.0.0.1:${port}`,
  );
  await first.close();
});

// The in-memory API server over HTTPS, for more objects than a real one takes in on a small machine.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import * as kinds from '../../src/api/kinds.js';
import { EVENTS } from '../../src/kube/events.js';
import { kubeconfigText } from '../../src/sandbox/api-server.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Client } from '../support/api/client.js';

const KINDS = [...Object.values(kinds), EVENTS, WORKLOADS];
const PATH = /^\/apis?\/(?:[^/]+\/)?v\d\w*\/(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/([^/]+)(?:\/([^/]+))?)?$/;

/** Gives a kubeconfig's text. */
export async function serveApi(client: Client, signal: AbortSignal): Promise<string> {
  async function answer(request, response) {
    const url = new URL(request.url, 'https://127.0.0.1');
    const [, namespace, plural, name, subresource] = PATH.exec(url.pathname)!;
    const [kind, ref] = [KINDS.find((each) => each.plural === plural), { namespace, name }];
    const query = Object.fromEntries(url.searchParams);
    if (query.watch) return watch(kind, query, response);
    if (request.method === 'GET')
      return name ? client.get(kind, ref) : client.list(kind, { ...query, limit: Number(query.limit) });
    const body = await json(request);
    if (request.method === 'PATCH') return client.patch(kind, ref, body, subresource);
    if (request.method === 'PUT') return client.replace(kind, body, subresource);
    if (request.method === 'DELETE') return client.delete(kind, ref, body).then(() => ({}));
    return subresource ? client.post(kind, ref, subresource, body) : client.create(kind, body);
  }

  function watch(kind, query, response) {
    const closed = new AbortController();
    response.on('close', () => closed.abort());
    const options = { signal: closed.signal, onOpen: () => response.flushHeaders() };
    return client.watch(
      kind,
      { ...query, ...options, timeoutSeconds: Number(query.timeoutSeconds) },
      (event) => response.write(`${JSON.stringify(event)}\n`),
    );
  }

  const authority = await createAuthority();
  const server = createServer(await authority.server(), (request, response) =>
    answer(request, response).then(
      (body) => {
        const page = body?.items && { metadata: { ...body, items: undefined }, items: body.items };
        response.end(JSON.stringify(page ?? body));
      },
      ({ status, message }) => {
        if (!response.headersSent) response.writeHead(status || 500);
        response.end(JSON.stringify({ code: status, message }));
      },
    ),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  signal.addEventListener('abort', () => server.close().closeAllConnections());
  return kubeconfigText(`https://127.0.0.1:${server.address().port}`, authority.cert, 'any');
}

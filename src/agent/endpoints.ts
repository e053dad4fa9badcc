import type { Registry } from 'prom-client';
import { type Address, listen, type Listener } from '../server/listener.js';

/** Serves `/healthz`, `/readyz` and `/metrics`. */
export function serveEndpoints(
  address: Address,
  registry: Registry,
  ready: () => boolean,
): Promise<Listener> {
  const answer = async (path: string | undefined): Promise<[status: number, body: string, type?: string]> => {
    switch (path) {
      case '/healthz':
        return [200, 'ok\n'];
      case '/readyz':
        return ready() ? [200, 'ok\n'] : [503, 'the inventory is not published yet; see the log\n'];
      case '/metrics':
        return [200, await registry.metrics(), registry.contentType];
      default:
        return [404, 'not found\n'];
    }
  };
  return listen(
    (request, response) => {
      void answer(request.url?.split('?')[0]).then(([status, body, type = 'text/plain; charset=utf-8']) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      );
    },
    { address },
  );
}

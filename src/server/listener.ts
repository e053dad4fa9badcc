import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { type AddressInfo, isIPv6, type Server, type Socket } from 'node:net';
import { messageOf } from '../runtime/runtime.js';
import type { Certificates } from './certificates.js';
import type { Handler } from './exchange.js';
import { superviseSessions } from './sessions.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Listener {
  readonly url: string;
  /** Stops accepting, gives the calls under way a moment to end, and closes every connection. */
  close(): Promise<void>;
}

export interface ListenerOptions {
  readonly address: Address;
  /** Makes it a TLS listener, which speaks HTTP/2 to the clients that offer it. */
  readonly certificates?: Certificates | undefined;
  /** How long a client may take over a handshake or its headers. A whole request may take thrice that. */
  readonly patience?: number;
  /** How long an idle connection is kept. */
  readonly keepAlive?: number;
}

// Longer than the 90 s for which kube-scheduler keeps an idle connection: were we the one to close it, a
// call sent at that moment would fail.
const KEEP_ALIVE_MS = 120_000;
const CLOSE_GRACE_MS = 1000;
// kube-scheduler opens another connection when more binds than this are under way.
const MAX_STREAMS = 250;
// While a session has more megabytes than this unsent, Node refuses its new calls. A reply can list every Node.
const SESSION_MEMORY_MB = 1024;

function createServer(app: Handler, options: ListenerOptions, closing: AbortSignal): Server {
  const { certificates, patience = 10_000, keepAlive = KEEP_ALIVE_MS } = options;
  const limits = {
    keepAliveTimeout: keepAlive,
    headersTimeout: patience,
    requestTimeout: 3 * patience,
    connectionsCheckingInterval: patience / 10,
  };
  if (!certificates) return http.createServer(limits, app);
  const server = http2.createSecureServer(
    {
      ...certificates.current().pem,
      allowHTTP1: true,
      settings: { maxConcurrentStreams: MAX_STREAMS },
      maxSessionMemory: SESSION_MEMORY_MB,
      handshakeTimeout: patience,
      noDelay: true,
      // Probes, Prometheus and the API server come without a certificate, so each route decides for itself.
      requestCert: true,
      rejectUnauthorized: false,
    },
    app,
  );
  // This server takes the limits of HTTP/1.1 as properties only.
  Object.assign(server, limits);
  superviseSessions(server, { requestMs: limits.requestTimeout, idleMs: limits.keepAliveTimeout }, closing);
  certificates.onChange(({ pem }) => server.setSecureContext(pem));
  return server;
}

export async function listen(app: Handler, options: ListenerOptions): Promise<Listener> {
  const closing = new AbortController();
  const server = createServer(app, options, closing.signal);
  // Node's own list of connections leaves out those that are still in their handshake.
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });

  const { host, port } = options.address;
  const hostInUrl = isIPv6(host) ? `[${host}]` : host;
  try {
    // With no host, Node takes IPv6 as well where there is any, which a pod with only an IPv6 address needs.
    await once(server.listen(host === '0.0.0.0' ? { port } : { host, port }), 'listening');
  } catch (error) {
    throw new Error(`cannot listen on ${hostInUrl}:${port}: ${messageOf(error)}`, { cause: error });
  }

  return {
    url: `${options.certificates ? 'https' : 'http'}://${hostInUrl}:${(server.address() as AddressInfo).port}`,
    async close() {
      const impatience = setTimeout(() => sockets.forEach((socket) => socket.destroy()), CLOSE_GRACE_MS);
      closing.abort();
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(impatience);
    },
  };
}

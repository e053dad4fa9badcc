import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { messageOf } from '../runtime/runtime.js';
import type { Certificates } from './certificates.js';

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
  /** Makes it a TLS listener. */
  readonly certificates?: Certificates | undefined;
  /** How long a client may take over a handshake or its headers. A whole request may take thrice that. */
  readonly patience?: number;
}

// Longer than the 90 s for which kube-scheduler keeps an idle connection: were we the one to close it, a
// call sent at that moment would fail.
const KEEP_ALIVE_MS = 120_000;
const CLOSE_GRACE_MS = 1000;

function createServer(app: http.RequestListener, options: ListenerOptions): http.Server {
  const { certificates, patience = 10_000 } = options;
  const limits = {
    keepAliveTimeout: KEEP_ALIVE_MS,
    headersTimeout: patience,
    requestTimeout: 3 * patience,
    connectionsCheckingInterval: patience / 10,
  };
  if (!certificates) return http.createServer(limits, app);
  const server = https.createServer(
    {
      ...limits,
      ...certificates.current().pem,
      handshakeTimeout: patience,
      // Probes, Prometheus and the API server come without a certificate, so each route decides for itself.
      requestCert: true,
      rejectUnauthorized: false,
    },
    app,
  );
  certificates.onChange(({ pem }) => server.setSecureContext(pem));
  return server;
}

export async function listen(app: http.RequestListener, options: ListenerOptions): Promise<Listener> {
  const server = createServer(app, options);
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
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(impatience);
    },
  };
}

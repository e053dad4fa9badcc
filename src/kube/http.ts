import http from 'node:http';
import https from 'node:https';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../runtime/runtime.js';
import { ApiError } from './api.js';

export interface Credentials {
  readonly headers?: http.OutgoingHttpHeaders;
  readonly tls?: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  /** Reaches the server through a proxy. */
  readonly agent?: http.Agent;
}

/** `rejected` says that the server refused the last ones, so that no cached copy is of use. */
export type CredentialSource = (rejected: boolean) => Promise<Credentials>;

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: object | undefined;
}

/** As often as client-go reads a token file again. */
const CREDENTIALS_TTL_MS = 60_000;
/** Below the idle limits of the API server and of common load balancers, which would close first. */
const IDLE_SOCKET_MS = 25_000;

/** Kept-alive connections to one API server, with credentials that are renewed. */
export class Connections {
  readonly #protocol: typeof http | typeof https;
  readonly #target: Pick<http.RequestOptions, 'protocol' | 'hostname' | 'port' | 'auth'>;
  /** Some gateways serve a cluster under a path. */
  readonly #prefix: string;
  #pool: { readonly agent: http.Agent; tls: Credentials['tls'] } | undefined;
  #credentials:
    { readonly value: Promise<Credentials>; readonly expires: number; known?: Credentials } | undefined;
  #rejected = false;

  constructor(
    private readonly server: string,
    private readonly source: CredentialSource,
  ) {
    const url = new URL(server);
    const { protocol, hostname, port, auth } = urlToHttpOptions(url);
    this.#target = { protocol, hostname, port, auth };
    this.#protocol = protocol === 'https:' ? https : http;
    this.#prefix = url.pathname.replace(/\/$/, '');
  }

  /** Resolves once the head of the answer has come. Aborting also ends its body. */
  async send(request: HttpRequest, signal: AbortSignal): Promise<http.IncomingMessage> {
    const response = await this.#exchange(request, await this.#currentCredentials(signal), signal);
    if (response.statusCode === 401) {
      this.#credentials = undefined;
      this.#rejected = true;
    }
    return response;
  }

  /** When one connection has died unnoticed, the idle ones beside it probably have too. */
  dropIdle(): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  /** Given the certificates with each request, Node would hash them for each, and parse them for each connection. */
  #agentFor(tls: Credentials['tls']): http.Agent {
    if (this.#pool && (this.#pool.tls === tls || isDeepStrictEqual(this.#pool.tls, tls))) {
      this.#pool.tls = tls;
      return this.#pool.agent;
    }
    const { ca, cert, key, ...checks } = tls ?? {};
    const secure = this.#protocol === https && {
      ...checks,
      secureContext: createSecureContext({ ca, cert, key }),
    };
    this.dropIdle();
    this.#pool = {
      tls,
      agent: new this.#protocol.Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS, ...secure }),
    };
    return this.#pool.agent;
  }

  #currentCredentials(signal: AbortSignal): Credentials | Promise<Credentials> {
    if (!this.#credentials || this.#credentials.expires < performance.now()) {
      this.#credentials = {
        value: this.source(this.#rejected),
        expires: performance.now() + CREDENTIALS_TTL_MS,
      };
      this.#rejected = false;
    }
    const current = this.#credentials;
    return (
      current.known ??
      new Promise((resolve, reject) => {
        const fail = (cause: unknown): void => {
          if (this.#credentials === current) this.#credentials = undefined;
          // Nothing was sent, so the caller may treat it as the server's own refusal.
          const message = `cannot get credentials for ${this.server}: ${messageOf(cause)}`;
          reject(new ApiError(401, 'Unauthorized', message));
        };
        const giveUp = (): void => fail('the credential plugin did not finish in time');
        signal.addEventListener('abort', giveUp);
        void current.value
          .then((known) => resolve((current.known = known)), fail)
          .finally(() => signal.removeEventListener('abort', giveUp));
      })
    );
  }

  #exchange(
    { method, path, body }: HttpRequest,
    { agent, tls, headers: credentials }: Credentials,
    signal: AbortSignal,
  ): Promise<http.IncomingMessage> {
    signal.throwIfAborted();
    const payload = body && JSON.stringify(body);
    const headers: http.OutgoingHttpHeaders = { accept: 'application/json', 'user-agent': 'gpu-ledger' };
    if (payload !== undefined) {
      headers['content-type'] = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      headers['content-length'] = Buffer.byteLength(payload);
    }
    const { protocol, hostname, port, auth } = this.#target;
    const options = {
      protocol,
      hostname,
      port,
      auth,
      method,
      path: this.#prefix + path,
      headers: Object.assign(headers, credentials),
      agent: agent ?? this.#agentFor(tls),
    };
    return new Promise((resolve, reject) => {
      const request = this.#protocol.request(agent ? { ...tls, ...options } : options, resolve);
      // Node's own `signal` option adds a dozen listeners to each request.
      const abort = (): void => void request.destroy(signal.reason as Error);
      signal.addEventListener('abort', abort);
      request.on('error', reject).on('close', () => signal.removeEventListener('abort', abort));
      request.end(payload);
    });
  }
}

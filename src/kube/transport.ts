import type { IncomingMessage } from 'node:http';
import { sleep, systemClock } from '../runtime/clock.js';
import { messageOf } from '../runtime/runtime.js';
import { ApiError, hasStatus, type KubeApi, type WatchEvent, type WatchOptions } from './api.js';
import { Connections, type CredentialSource, type HttpRequest } from './http.js';
import type { Kind, KubeObject } from './objects.js';
import { collectionPath, objectPath } from './paths.js';
import { readError, readLines, readText, statusError, type Status } from './responses.js';

export interface Endpoint {
  readonly server: string;
  /** PEM. */
  readonly ca?: string | Buffer | undefined;
  readonly token?: string | undefined;
  /** In place of `ca` and `token`: asked again every minute, and after a 401. */
  readonly credentials?: CredentialSource;
  /** For a whole request other than a watch, with its waits after a 429. */
  readonly timeoutMs?: number;
  /** False hands a write's 429 to the caller, who can look whether it is still wanted. Default: true. */
  readonly repeatsWrites?: boolean;
}

const TIMEOUT_MS = 30_000;
/** Past either limit the caller gets the 429, with its `retryAfterMs`. */
const THROTTLED = { attempts: 5, longestWaitMs: 5000 };

/** The API server over kept-alive connections, which close when `signal` aborts. */
export function createApi(endpoint: Endpoint, signal?: AbortSignal): KubeApi {
  const transport = new Transport(endpoint, signal);
  const typed = (kind: Kind, object: KubeObject): object => ({
    ...object,
    apiVersion: kind.apiVersion,
    kind: kind.kind,
  });
  return {
    get: async (kind, ref) => transport.call({ method: 'GET', path: objectPath(kind, ref) }),
    async list<T extends KubeObject>(
      kind: Kind<T>,
      { namespace, ...query }: { namespace?: string | undefined } = {},
    ) {
      const { items, metadata } = await transport.call<{
        items: T[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>({ method: 'GET', path: collectionPath(kind, namespace, query) });
      const next = metadata.continue === '' ? undefined : metadata.continue;
      return { items: items ?? [], resourceVersion: metadata.resourceVersion, continue: next };
    },
    watch: (kind, options, onEvent) => transport.watch(kind, options, onEvent),
    async create(kind, object) {
      const path = collectionPath(kind, object.metadata?.namespace);
      return transport.call({ method: 'POST', path, body: typed(kind, object) });
    },
    async replace(kind, object, subresource) {
      const path = objectPath(kind, { name: '', ...object.metadata }, subresource);
      return transport.call({ method: 'PUT', path, body: typed(kind, object) });
    },
    patch: async (kind, ref, body, subresource) =>
      transport.call({ method: 'PATCH', path: objectPath(kind, ref, subresource), body }),
    async delete(kind, ref, body) {
      await transport.call({ method: 'DELETE', path: objectPath(kind, ref), body });
    },
    post: async (kind, ref, subresource, body) =>
      transport.call({ method: 'POST', path: objectPath(kind, ref, subresource), body }),
    version: async () =>
      (await transport.call<{ gitVersion: string }>({ method: 'GET', path: '/version' })).gitVersion,
  };
}

class Transport {
  readonly #connections: Connections;
  readonly #underWay = new Set<AbortController>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly closed: AbortSignal | undefined,
  ) {
    const { server, ca, token, credentials } = endpoint;
    const fixed = { tls: { ca }, headers: token ? { authorization: `Bearer ${token}` } : {} };
    this.#connections = new Connections(server, credentials ?? (() => Promise.resolve(fixed)));
    closed?.addEventListener('abort', () => this.#close(), { once: true });
  }

  async call<R>(request: HttpRequest): Promise<R> {
    const { server, timeoutMs = TIMEOUT_MS } = this.endpoint;
    const stop = this.#begin();
    const cancel = systemClock.after(timeoutMs, () => stop.abort());
    try {
      const text = await readText(await this.#open(request, stop.signal));
      return JSON.parse(text) as R;
    } catch (error) {
      if (error instanceof ApiError) throw error;
      if (!stop.signal.aborted || this.closed?.aborted) throw this.#unanswered(error);
      this.#connections.dropIdle();
      throw new ApiError(0, 'Timeout', `the API server at ${server} did not answer in ${timeoutMs / 1000}s`);
    } finally {
      cancel();
      this.#underWay.delete(stop);
    }
  }

  async watch<T>(kind: Kind, options: WatchOptions, onEvent: (event: WatchEvent<T>) => void): Promise<void> {
    const { signal, onOpen, namespace, ...query } = options;
    if (signal.aborted) return;
    const path = collectionPath(kind, namespace, { ...query, watch: true, allowWatchBookmarks: true });
    const stop = this.#begin();
    const abandon = (): void => {
      stop.abort();
      this.#connections.dropIdle();
    };
    signal.addEventListener('abort', abandon);
    try {
      const response = await this.#open({ method: 'GET', path }, stop.signal);
      onOpen?.();
      await readLines(response, (line) => {
        const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: Status };
        if (event.type === 'ERROR') throw statusError(event.object);
        if (!stop.signal.aborted) onEvent(event);
      });
    } catch (error) {
      if (!options.signal.aborted) throw error instanceof ApiError ? error : this.#unanswered(error);
    } finally {
      signal.removeEventListener('abort', abandon);
      this.#underWay.delete(stop);
    }
  }

  async #open(request: HttpRequest, signal: AbortSignal): Promise<IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      try {
        signal.throwIfAborted();
        const response = await this.#connections.send(request, signal);
        if ((response.statusCode ?? 0) < 300) return response;
        throw await readError(response);
      } catch (error) {
        const mayRepeat = request.method === 'GET' || this.endpoint.repeatsWrites !== false;
        const wait = mayRepeat ? waitToRepeat(request, error, attempt) : undefined;
        if (wait === undefined) throw error;
        await sleep(systemClock, wait, signal);
        if (signal.aborted) throw error;
      }
    }
  }

  #begin(): AbortController {
    const stop = new AbortController();
    if (this.closed?.aborted) stop.abort();
    this.#underWay.add(stop);
    return stop;
  }

  #unanswered(error: unknown): ApiError {
    const { server } = this.endpoint;
    if (this.closed?.aborted) return new ApiError(0, 'Closed', `the connection to ${server} is closed`);
    if (error instanceof SyntaxError) return new ApiError(0, '', `the answer from ${server} is not JSON`);
    // A name with several addresses fails with an AggregateError, which has no message of its own.
    const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
    return new ApiError(0, '', `cannot reach the API server at ${server}: ${messageOf(cause).trim()}`);
  }

  #close(): void {
    for (const stop of this.#underWay) stop.abort();
    this.#connections.close();
  }
}

/** A write is repeated only after a 429, which promises that it was not carried out. */
function waitToRepeat(request: HttpRequest, error: unknown, attempt: number): number | undefined {
  if (hasStatus(error, 429)) {
    const wait = error.retryAfterMs ?? 1000;
    return attempt < THROTTLED.attempts && wait <= THROTTLED.longestWaitMs ? wait : undefined;
  }
  // The credentials or the kept-alive connection were too old, and a second try gets new ones.
  const stale = hasStatus(error, 401) || (error as NodeJS.ErrnoException).code === 'ECONNRESET';
  return stale && request.method === 'GET' && attempt === 1 ? 0 : undefined;
}

import type { Kind, KubeObject, Ref } from './objects.js';

export interface Selection {
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface ListOptions extends Selection {
  readonly limit?: number | undefined;
  readonly continue?: string | undefined;
}

export interface ListPage<T> {
  readonly items: readonly T[];
  readonly resourceVersion: string;
  readonly continue?: string | undefined;
}

export interface WatchOptions extends Selection {
  readonly resourceVersion: string;
  readonly signal: AbortSignal;
  /** The server ends the watch after this long. */
  readonly timeoutSeconds?: number;
  /** Called once the server has accepted the watch. */
  readonly onOpen?: () => void;
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

export interface DeleteOptions {
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  readonly gracePeriodSeconds?: number;
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
}

/** The API server, over raw JSON. Every method rejects with an `ApiError`. */
export interface KubeApi {
  get<T extends KubeObject>(kind: Kind<T>, ref: Ref): Promise<T>;
  /** One page of a consistent list. */
  list<T extends KubeObject>(kind: Kind<T>, options?: ListOptions): Promise<ListPage<T>>;
  /** Resolves when the server ends the watch or the signal aborts. An expired version rejects with 410. */
  watch<T extends KubeObject>(
    kind: Kind<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void>;
  /** Fills in `apiVersion` and `kind`, as `replace` does. */
  create<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T>;
  replace<T extends KubeObject>(kind: Kind<T>, object: T, subresource?: 'status'): Promise<T>;
  /** A JSON merge patch. With `metadata.resourceVersion` in it, it is conditional. */
  patch<T extends KubeObject>(kind: Kind<T>, ref: Ref, patch: object, subresource?: 'status'): Promise<T>;
  delete(kind: Kind, ref: Ref, options?: DeleteOptions): Promise<void>;
  /** POSTs to a subresource, such as a pod's `binding` or a ServiceAccount's `token`. */
  post(kind: Kind, ref: Ref, subresource: string, body: object): Promise<unknown>;
  /** Such as `v1.34.3`, with a suffix on a managed cluster. */
  version(): Promise<string>;
}

export class ApiError extends Error {
  constructor(
    /** The HTTP status, or 0 when no answer came. */
    readonly status: number,
    /** The Status object's reason, such as `Conflict` or `AlreadyExists`; empty when there was none. */
    readonly reason: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
    this.name = 'ApiError';
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** The API server answers these with a 500, though they come before anything is stored. */
const NOT_STORED =
  /request is too large|larger than max|database space exceeded|failed calling webhook|denied the request/;

/** Whether a write that failed this way may have landed, or may land yet. */
export function isUncertain(error: unknown): boolean {
  if (!(error instanceof ApiError)) return true;
  return (
    error.status === 0 || error.status === 408 || (error.status >= 500 && !NOT_STORED.test(error.message))
  );
}

/** Whether the same request may well succeed in a moment. Any other failure is a refusal. */
export function isTransient(error: unknown): boolean {
  return isUncertain(error) || hasStatus(error, 401, 409, 429);
}

/** Turns "not found" into `undefined`. */
export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

/** Every page of a list, with only what `keeps` wants. */
export async function listAll<T extends KubeObject>(
  api: KubeApi,
  kind: Kind<T>,
  selection: Selection = {},
  keeps: (item: T) => boolean = () => true,
): Promise<T[]> {
  const items: T[] = [];
  let next: string | undefined;
  do {
    const page = await api.list(kind, { ...selection, limit: 500, continue: next });
    items.push(...page.items.filter(keeps));
    next = page.continue;
  } while (next);
  return items;
}

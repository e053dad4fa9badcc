import { ApiError, type KubeApi } from './api.js';

/** A period in which this process is the one writer. */
export interface Term {
  /** Aborts when the term ends. */
  readonly signal: AbortSignal;
  /** Reads the clock, so it is false after a long pause even before any timer has fired. */
  isValid(): boolean;
}

/** The term of a process that runs without leader election. */
export function soleTerm(signal: AbortSignal): Term {
  return { signal, isValid: () => !signal.aborted };
}

/**
 * An API that writes only during the term. The caller has taken the object's version by the time the
 * term is checked, so the next leader's fence, which comes later, makes that version stale.
 */
export function during(term: Term, api: KubeApi): KubeApi {
  const guarded = <R>(write: () => Promise<R>): Promise<R> =>
    term.isValid() ? write() : Promise.reject(new ApiError(0, 'NotLeader', 'this replica no longer leads'));
  return {
    get: (kind, ref) => api.get(kind, ref),
    list: (kind, options) => api.list(kind, options),
    watch: (kind, options, onEvent) => api.watch(kind, options, onEvent),
    create: (kind, object) => guarded(() => api.create(kind, object)),
    replace: (kind, object, subresource) => guarded(() => api.replace(kind, object, subresource)),
    patch: (kind, ref, patch, subresource) => guarded(() => api.patch(kind, ref, patch, subresource)),
    delete: (kind, ref, options) => guarded(() => api.delete(kind, ref, options)),
    version: () => api.version(),
    post: (kind, ref, subresource, body) => guarded(() => api.post(kind, ref, subresource, body)),
  };
}

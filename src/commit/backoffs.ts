import { backoff } from '../kube/backoff.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Write } from './writes.js';

const RETRY = { firstMs: 1000, maxMs: 60_000 };

/** The writes that the API server has refused lately, as an admission policy may. */
export class Backoffs {
  readonly #entries = new Map<string, { readonly count: number; readonly until: number }>();
  /** Called when an object may be placed again, and once more when its refusals are forgotten. */
  onEnd: (uid: string) => void = () => undefined;

  constructor(private readonly runtime: Runtime) {}

  /** Returns how many refusals there have been in a row. */
  record(verb: Write['verb'], uid: string): number {
    const { clock, random, signal } = this.runtime;
    const key = `${verb} ${uid}`;
    const count = (this.#entries.get(key)?.count ?? 0) + 1;
    const ms = backoff(count - 1, random, RETRY);
    const entry = { count, until: clock.now() + ms };
    this.#entries.set(key, entry);
    void (async () => {
      await sleep(clock, ms, signal);
      if (verb === 'place') this.onEnd(uid);
      await sleep(clock, RETRY.maxMs, signal);
      if (this.#entries.get(key) === entry && this.#entries.delete(key) && verb === 'place') this.onEnd(uid);
    })();
    return count;
  }

  /** It may have passed: a run of refusals has ended only when none has followed for the longest back-off. */
  retryAt(verb: Write['verb'], uid: string): number | undefined {
    return this.#entries.size > 0 ? this.#entries.get(`${verb} ${uid}`)?.until : undefined;
  }

  clear(): void {
    this.#entries.clear();
  }
}

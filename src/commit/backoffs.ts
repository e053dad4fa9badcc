import { LRUCache } from 'lru-cache';
import { backoff } from '../kube/backoff.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Write } from './writes.js';

const RETRY = { firstMs: 1000, maxMs: 60_000 };

/** The writes that the API server has refused lately, as an admission policy may. */
export class Backoffs {
  readonly #entries = new LRUCache<string, { readonly count: number; readonly until: number }>({ max: 4096 });
  /** Called when an object may be placed again. */
  onEnd = (): void => undefined;

  constructor(private readonly runtime: Runtime) {}

  /** Returns how many refusals there have been in a row, and when to try again. */
  record(verb: Write['verb'], uid: string): { readonly count: number; readonly until: number } {
    const { clock, random, signal } = this.runtime;
    const count = this.#entry(verb, uid)?.count ?? 0;
    const entry = { count: count + 1, until: clock.now() + backoff(count, random, RETRY) };
    this.#entries.set(`${verb} ${uid}`, entry);
    if (verb === 'place') void sleep(clock, entry.until - clock.now(), signal).then(() => this.onEnd());
    return entry;
  }

  /** It may have passed: a run of refusals has ended only when none has followed for the longest back-off. */
  retryAt(verb: Write['verb'], uid: string): number | undefined {
    return this.#entry(verb, uid)?.until;
  }

  clear(): void {
    this.#entries.clear();
  }

  #entry(verb: string, uid: string): { count: number; until: number } | undefined {
    const entry = this.#entries.size > 0 ? this.#entries.get(`${verb} ${uid}`) : undefined;
    return entry && this.runtime.clock.now() < entry.until + RETRY.maxMs ? entry : undefined;
  }
}

import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { Slice } from '../runtime/slices.js';
import { ApiError, hasStatus } from './api.js';
import { backoff } from './backoff.js';
import { FairShare } from './fair-share.js';

/**
 * Runs `work` for each added key, one run a key at a time. A key is listed once, which bounds the queue. What
 * comes before a key's first slash is its namespace, and the workers are shared fairly between those.
 */
export class WorkQueue {
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #timers = new Map<string, { readonly due: number; readonly cancel: Cancel }>();
  readonly #failures = new Map<string, number>();
  readonly #share: FairShare<string>;
  readonly #slice: Slice;

  constructor(
    private readonly runtime: Runtime,
    private readonly name: string,
    private readonly work: (key: string) => Promise<void>,
    { concurrency = 8 }: { readonly concurrency?: number } = {},
  ) {
    this.#slice = new Slice(runtime);
    this.#share = new FairShare(concurrency, (key) => this.#take(key));
    runtime.signal.addEventListener('abort', () => this.#stop(), { once: true });
  }

  /** Keys that are running or due to run. Those that wait for a timer do not count. */
  get size(): number {
    return this.#waiting.size + this.#running.size;
  }

  sizeOf(namespace: string): number {
    return this.#share.sizeOf(namespace);
  }

  add(key: string): void {
    if (this.runtime.signal.aborted) return;
    if (this.#running.has(key)) {
      this.#addedWhileRunning.add(key);
      return;
    }
    if (this.#waiting.has(key)) return;
    this.#waiting.add(key);
    this.#share.add(key.slice(0, Math.max(0, key.indexOf('/'))), key);
  }

  /** Of two times for one key, the earlier wins. */
  addAfter(key: string, ms: number): void {
    const { clock, signal } = this.runtime;
    const due = clock.monotonic() + ms;
    const earlier = this.#timers.get(key);
    if (signal.aborted || (earlier && earlier.due <= due)) return;
    earlier?.cancel();
    const cancel = clock.after(ms, () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, { due, cancel });
  }

  async #take(key: string): Promise<void> {
    // Work that finds nothing to do never waits, and there may be tens of thousands of keys.
    while (this.#slice.isOver) await new Promise<void>((resolve) => this.#slice.inTheNext(resolve));
    if (!this.#waiting.delete(key)) return;
    this.#slice.enter();
    this.#running.add(key);
    await this.#run(key);
    this.#running.delete(key);
    if (this.#addedWhileRunning.delete(key)) this.add(key);
  }

  async #run(key: string): Promise<void> {
    try {
      await this.work(key);
      this.#failures.delete(key);
    } catch (error) {
      const { log, random, signal } = this.runtime;
      if (signal.aborted) return;
      const attempt = this.#failures.get(key) ?? 0;
      this.#failures.set(key, attempt + 1);
      // Conflicts are the ordinary cost of conditional writes.
      log[hasStatus(error, 409) ? 'debug' : 'warn']('work failed; retrying', {
        queue: this.name,
        key,
        error,
      });
      const asked = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
      this.addAfter(key, Math.max(asked, backoff(attempt, random)));
    }
  }

  #stop(): void {
    for (const { cancel } of this.#timers.values()) cancel();
    this.#timers.clear();
    this.#waiting.clear();
    this.#addedWhileRunning.clear();
  }
}

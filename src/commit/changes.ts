import type { Ledger } from '../ledger/ledger.js';
import { Multimap } from '../ledger/multimap.js';
import type { Runtime } from '../runtime/runtime.js';

/** Lets a write wait until the ledger shows something. */
export class Changes {
  readonly #waiting = new Multimap<() => void>();

  constructor(
    ledger: Ledger,
    private readonly runtime: Runtime,
  ) {
    const wake = (about = ''): void => this.#waiting.get(about).forEach((check) => check());
    ledger.subscribe((event) => {
      if (event.of === 'release')
        wake(event.reservation.claims[0]?.split('/')[0] ?? event.reservation.pod?.namespace);
      const object = 'key' in event ? (event.previous ?? event.next) : undefined;
      if (typeof object !== 'object' || !('uid' in object)) return;
      wake(object.uid);
      if ('namespace' in object) wake(object.namespace);
    }, runtime.signal);
    runtime.signal.addEventListener('abort', () => this.#waiting.values().forEach(wake));
  }

  /**
   * Resolves when `done` holds, after `ms`, or when the term ends. `done` is asked again when an object
   * changes that has `about` as its UID or namespace.
   */
  until(about: string, done: () => boolean, ms?: number): Promise<void> {
    const { clock, signal } = this.runtime;
    if (signal.aborted || done()) return Promise.resolve();
    return new Promise((resolve) => {
      const finish = (): void => {
        cancel?.();
        this.#waiting.delete(about, check);
        resolve();
      };
      const check = (): void => {
        if (signal.aborted || done()) finish();
      };
      const cancel = ms === undefined ? undefined : clock.after(ms, finish);
      this.#waiting.add(about, check);
    });
  }
}

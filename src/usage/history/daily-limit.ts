import type { Interval } from '../../../policy/model/interval.js';
import type { Runtime } from '../../runtime/runtime.js';

export const DAY_MS = 86_400_000;

/** Counts each namespace's intervals of the present day, in UTC. */
export class DailyLimit {
  /** By page: the namespaces that were over the limit when they added to it. */
  readonly pages = new Map<number, Set<string>>();
  readonly #counts = new Map<string, number>();
  #day = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly limit: number,
  ) {}

  count({ namespace, start, merged }: Interval, page: number): void {
    const counts = this.#today();
    if (start < this.#day || merged) return;
    const count = (counts.get(namespace) ?? 0) + 1;
    counts.set(namespace, count);
    if (count > this.limit) this.pages.set(page, (this.pages.get(page) ?? new Set<string>()).add(namespace));
    if (count === this.limit + 1)
      this.runtime.log.warn('a namespace is over --history-daily-limit; its intervals are merged', {
        namespace,
      });
  }

  isOver(namespace: string): boolean {
    return (this.#today().get(namespace) ?? 0) > this.limit;
  }

  namespacesOver(): number {
    return [...this.#today().values()].filter((count) => count > this.limit).length;
  }

  #today(): Map<string, number> {
    const now = this.runtime.clock.now();
    if (now >= this.#day + DAY_MS) {
      this.#day = now - (now % DAY_MS);
      this.#counts.clear();
    }
    return this.#counts;
  }
}

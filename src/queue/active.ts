// The keys that are due, in the order of policy/queue-order.ts, with a bound on each namespace's time.
//
// A namespace whose keys have used up its share of a round waits until the others have none left. So one
// tenant's backlog delays another by no more than that share, however much older it is.
import TinyQueue from 'tinyqueue';
import { inQueueOrder, type Rank } from '../../policy/queue-order.js';

export interface Entry {
  readonly key: string;
  readonly rank: Rank;
}

export const heapOf = (entries: Entry[]): TinyQueue<Entry> =>
  new TinyQueue(entries, (a, b) => inQueueOrder(a.rank, b.rank));

const FULL_SHARES = 2;
const SMALLEST_PART = 10;

export class ActiveKeys {
  readonly #keys = new Set<string>();
  /** The time that each namespace has used in this round. */
  readonly #used = new Map<string, number>();
  #round = heapOf([]);
  #nextRound = heapOf([]);

  constructor(private readonly shareMs: number) {}

  get size(): number {
    return this.#keys.size;
  }

  has(key: string): boolean {
    return this.#keys.has(key);
  }

  push(entry: Entry): void {
    this.#keys.add(entry.key);
    this.#round.push(entry);
  }

  /** Undefined if the first key had to be put off to the next round. */
  pop(): Entry | undefined {
    if (this.#round.length === 0) {
      [this.#round, this.#nextRound] = [this.#nextRound, this.#round];
      this.#used.clear();
    }
    const entry = this.#round.pop();
    if (!entry) return undefined;
    if ((this.#used.get(entry.rank.namespace) ?? -1) >= this.#share()) {
      this.#nextRound.push(entry);
      return undefined;
    }
    this.#keys.delete(entry.key);
    return entry;
  }

  /** It shrinks with the namespaces that take part, so that a round is short though twenty have a backlog. */
  #share(): number {
    return this.shareMs / Math.min(Math.max(1, this.#used.size / FULL_SHARES), SMALLEST_PART);
  }

  charge({ rank: { namespace } }: Entry, ms: number): void {
    this.#used.set(namespace, (this.#used.get(namespace) ?? 0) + ms);
  }

  /** Once the queue is empty, nobody owes anything. */
  forgive(): void {
    this.#used.clear();
  }
}

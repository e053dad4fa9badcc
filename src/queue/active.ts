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

const MOST_PARTS = 25;

export class ActiveKeys {
  readonly #keys = new Set<string>();
  /** The time that each namespace has used in this round. */
  readonly #used = new Map<string, number>();
  readonly #byNamespace = new Map<string, TinyQueue<Entry>>();
  /** The first key of each namespace that takes part in this round, and keys that once were. */
  readonly #heads = heapOf([]);
  readonly #putOff = new Set<string>();

  constructor(private readonly roundMs: number) {}

  get size(): number {
    return this.#keys.size;
  }

  has(key: string): boolean {
    return this.#keys.has(key);
  }

  push(entry: Entry): void {
    const { namespace } = entry.rank;
    const own = this.#byNamespace.get(namespace) ?? heapOf([]);
    this.#byNamespace.set(namespace, own);
    this.#keys.add(entry.key);
    own.push(entry);
    if (own.peek() === entry) this.#heads.push(entry);
  }

  /** Undefined if the first key had to be put off to the next round, or was the first no more. */
  pop(): Entry | undefined {
    if (this.#heads.length === 0) this.#beginRound();
    const entry = this.#heads.pop();
    const own = entry && this.#byNamespace.get(entry.rank.namespace);
    if (!entry || own?.peek() !== entry) return undefined;
    const { namespace } = entry.rank;
    if (this.#putOff.has(namespace) || (this.#used.get(namespace) ?? -1) >= this.#share())
      return void this.#putOff.add(namespace);
    own.pop();
    this.#keys.delete(entry.key);
    this.#offerFirstOf(namespace);
    return entry;
  }

  #offerFirstOf(namespace: string): void {
    const first = this.#byNamespace.get(namespace)?.peek();
    if (first) this.#heads.push(first);
    else this.#byNamespace.delete(namespace);
  }

  #beginRound(): void {
    for (const namespace of this.#putOff) this.#offerFirstOf(namespace);
    this.#putOff.clear();
    this.#used.clear();
  }

  /** An equal part for each namespace that has keys, so that a round is short though twenty have a backlog. */
  #share(): number {
    return this.roundMs / Math.min(this.#byNamespace.size, MOST_PARTS);
  }

  charge({ rank: { namespace } }: Entry, ms: number): void {
    this.#used.set(namespace, (this.#used.get(namespace) ?? 0) + ms);
  }

  /** Once the queue is empty, nobody owes anything. */
  forgive(): void {
    this.#used.clear();
  }
}

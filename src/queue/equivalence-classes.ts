// Keys that wait for room with one signature would all get the same answer. When room grows only the first
// is reconciled, and the next only once that has left the class.
import type { Rank } from '../../policy/queue-order.js';
import { Multimap } from '../ledger/multimap.js';
import { type Entry, heapOf } from './active.js';

export class EquivalenceClass {
  readonly #members = new Map<string, Entry>();
  /** It keeps former members until they come first, or outnumber the rest. */
  #order = heapOf([]);

  constructor(
    readonly signature: string,
    readonly resources: readonly string[],
  ) {}

  has(key: string): boolean {
    return this.#members.has(key);
  }

  add(entry: Entry): void {
    this.#members.set(entry.key, entry);
    if (this.#order.length > 2 * this.#members.size) this.#order = heapOf([...this.#members.values()]);
    else this.#order.push(entry);
  }

  delete(key: string): void {
    this.#members.delete(key);
  }

  first(): string | undefined {
    for (let entry = this.#order.peek(); entry; entry = this.#order.peek()) {
      if (this.#members.get(entry.key) === entry) return entry.key;
      this.#order.pop();
    }
    return undefined;
  }
}

export class EquivalenceClasses {
  readonly #bySignature = new Map<string, EquivalenceClass>();
  /** Only those whose first is not enqueued already, so that a burst of events wakes a class once. */
  readonly #byResource = new Multimap<EquivalenceClass>();

  constructor(private readonly enqueue: (key: string) => void) {}

  join(key: string, rank: Rank, resources: readonly string[], own: string): EquivalenceClass {
    const signature = `${resources.join()} ${own}`;
    const group = this.#bySignature.get(signature) ?? new EquivalenceClass(signature, resources);
    this.#bySignature.set(signature, group);
    for (const resource of resources) this.#byResource.add(resource, group);
    group.add({ key, rank });
    return group;
  }

  waitingFor(resource: string): EquivalenceClass[] {
    return this.#byResource.get(resource);
  }

  wake(group: EquivalenceClass): void {
    for (const resource of group.resources) this.#byResource.delete(resource, group);
    const first = group.first();
    if (first !== undefined) this.enqueue(first);
    else if (this.#bySignature.get(group.signature) === group) this.#bySignature.delete(group.signature);
  }
}

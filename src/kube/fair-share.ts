/** A bound on all the work in flight, however many namespaces have some. */
const OVERALL = 4;

interface Lane<T> {
  readonly first: Fifo<T>;
  readonly later: Fifo<T>;
  running: number;
}

/**
 * Shares a number of workers between namespaces, in turn. Each busy namespace may have an equal part of them,
 * and a newcomer gets its part at once, on top of what the others have begun. So a namespace whose requests
 * are slow, as behind a webhook, keeps no other waiting.
 */
export class FairShare<T> {
  readonly #lanes = new Map<string, Lane<T>>();
  /** The namespaces that have something waiting, the next in turn first. */
  readonly #turns = new Set<string>();
  #running = 0;

  /** `run` must not reject. */
  constructor(
    private readonly workers: number,
    private readonly run: (item: T) => Promise<void>,
  ) {}

  /** How many of a namespace's items wait or run. */
  sizeOf(namespace: string): number {
    const lane = this.#lanes.get(namespace);
    return lane ? lane.running + lane.first.size + lane.later.size : 0;
  }

  /** Within a namespace, what goes `first` overtakes the rest. */
  add(namespace: string, item: T, first = false): void {
    const lane = this.#lanes.get(namespace) ?? { first: new Fifo<T>(), later: new Fifo<T>(), running: 0 };
    this.#lanes.set(namespace, lane);
    lane[first ? 'first' : 'later'].push(item);
    this.#turns.add(namespace);
    this.#startMore();
  }

  #startMore(): void {
    const part = Math.max(1, Math.floor(this.workers / this.#lanes.size));
    // A namespace that is added again comes round again. Each that is passed over has a worker, so few are.
    for (const namespace of this.#turns) {
      const lane = this.#lanes.get(namespace) as Lane<T>;
      if (this.#running >= OVERALL * this.workers) return;
      if (lane.running >= part) continue;
      const item = (lane.first.size > 0 ? lane.first : lane.later).shift();
      this.#turns.delete(namespace);
      if (lane.first.size + lane.later.size > 0) this.#turns.add(namespace);
      void this.#start(namespace, lane, item);
    }
  }

  async #start(namespace: string, lane: Lane<T>, item: T): Promise<void> {
    this.#running++;
    lane.running++;
    // The caller of `add` may be halfway through changing what the work reads.
    await Promise.resolve();
    await this.run(item);
    this.#running--;
    lane.running--;
    if (this.#turns.delete(namespace)) this.#turns.add(namespace);
    else if (lane.running === 0) this.#lanes.delete(namespace);
    this.#startMore();
  }
}

/** Unlike an array's, its `shift` costs the same at any length. */
class Fifo<T> {
  #incoming: T[] = [];
  #outgoing: T[] = [];

  get size(): number {
    return this.#incoming.length + this.#outgoing.length;
  }

  push(item: T): void {
    this.#incoming.push(item);
  }

  shift(): T {
    if (this.#outgoing.length === 0) [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), []];
    return this.#outgoing.pop() as T;
  }
}

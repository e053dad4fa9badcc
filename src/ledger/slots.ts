/** A node that comes back under its name gets its slot back, as the scheduler may have offered the new one. */
const KEPT_FOR_A_RETURN = 32;

export interface Slot {
  readonly index: number;
  /** How many slots had been given out before it. Until then its index may have meant another node. */
  readonly serial: number;
}

/** A small number for each node, so that a set of nodes can be a bitmap. */
export class Slots {
  readonly #present = new Map<string, Slot>();
  /** The longest gone first. */
  readonly #former = new Map<string, Slot>();
  #given = 0;

  /** Every index is below it. */
  get size(): number {
    return this.#present.size + this.#former.size;
  }

  /** Every serial so far is below it. */
  get given(): number {
    return this.#given;
  }

  of(name: string): Slot | undefined {
    return this.#present.get(name) ?? this.#former.get(name);
  }

  take(name: string): void {
    this.#present.set(name, this.of(name) ?? { index: this.#spareIndex(), serial: this.#given++ });
    this.#former.delete(name);
  }

  leave(name: string): void {
    const slot = this.#present.get(name);
    if (slot) this.#former.set(name, slot);
    this.#present.delete(name);
  }

  #spareIndex(): number {
    const [oldest] = this.#former;
    if (!oldest || this.#former.size <= KEPT_FOR_A_RETURN) return this.size;
    this.#former.delete(oldest[0]);
    return oldest[1].index;
  }
}

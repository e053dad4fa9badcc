import type { FeasibleNodes } from '../../policy/activation.js';
import type { NodeInfo } from '../../policy/model/cluster.js';
import type { Ledger } from '../ledger/ledger.js';

/** The nodes of one filter call, as a bit each: thousands of pods may wait, each with thousands of feasible nodes. */
export class NodeBitmap implements FeasibleNodes {
  readonly count: number;
  readonly #bits: Uint8Array;
  /** Nodes from this serial on were unknown to us then; they count as feasible if any unknown name was. */
  readonly #unknownFrom: number;
  readonly #hadUnknown: boolean;

  constructor(
    private readonly ledger: Ledger,
    names: readonly string[],
  ) {
    const { slots } = ledger.accounts;
    this.count = names.length;
    this.#bits = new Uint8Array(Math.ceil(slots.size / 8));
    let unknown = false;
    for (const name of names) {
      const index = slots.of(name)?.index;
      if (index === undefined) unknown = true;
      else this.#bits[index >> 3] = (this.#bits[index >> 3] ?? 0) | (1 << (index & 7));
    }
    this.#unknownFrom = slots.given;
    this.#hadUnknown = unknown;
  }

  has({ name }: NodeInfo): boolean {
    const slot = this.ledger.accounts.slots.of(name);
    if (!slot || slot.serial >= this.#unknownFrom) return this.#hadUnknown;
    return ((this.#bits[slot.index >> 3] ?? 0) & (1 << (slot.index & 7))) !== 0;
  }

  toString(): string {
    return `${this.#unknownFrom} ${this.#hadUnknown} ${Buffer.from(this.#bits).toString('latin1')}`;
  }
}

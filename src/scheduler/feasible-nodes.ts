import type { FeasibleNodes } from '../../policy/activation.js';
import type { NodeInfo } from '../../policy/model/cluster.js';
import type { Ledger } from '../ledger/ledger.js';

/** The nodes of one filter call, as a bit each: thousands of pods may wait, each with thousands of feasible nodes. */
export class NodeBitmap implements FeasibleNodes {
  readonly count: number;
  readonly #bits: Uint8Array;
  /** Nodes from this slot on were unknown to us then; they count as feasible if any unknown name was. */
  readonly #unknownFrom: number;

  constructor(
    private readonly ledger: Ledger,
    names: readonly string[],
  ) {
    const { accounts } = ledger;
    this.count = names.length;
    this.#bits = new Uint8Array(Math.ceil(accounts.slots / 8));
    let unknown = false;
    for (const name of names) {
      const slot = accounts.slotOf(name);
      if (slot === undefined) unknown = true;
      else this.#bits[slot >> 3] = (this.#bits[slot >> 3] ?? 0) | (1 << (slot & 7));
    }
    this.#unknownFrom = unknown ? accounts.slots : Infinity;
  }

  has({ name }: NodeInfo): boolean {
    const slot = this.ledger.accounts.slotOf(name) ?? Infinity;
    return slot >= this.#unknownFrom || ((this.#bits[slot >> 3] ?? 0) & (1 << (slot & 7))) !== 0;
  }

  toString(): string {
    return `${this.#unknownFrom} ${Buffer.from(this.#bits).toString('latin1')}`;
  }
}

import { isMassFailure, lastCalm } from '../../policy/claim/health.js';
import type { NodeView } from '../../policy/model/objects.js';

/** Follows how many GPU nodes are NotReady at once. */
export class Outage {
  /** Each with when it last recovered, if it has. */
  readonly #gpuNodes = new Map<string, number | undefined>();
  readonly #notReady = new Set<string>();
  #calmSince = -Infinity;

  get isMassFailure(): boolean {
    return this.#calmSince === Infinity;
  }

  /** When the last mass failure ended; Infinity during one. */
  get calmSince(): number {
    return this.#calmSince;
  }

  notReady(): IterableIterator<string> {
    return this.#notReady.values();
  }

  /** `node` is undefined when it is gone or has no GPUs. Returns whether a mass failure began or ended. */
  update(name: string, node: NodeView | undefined, now: number): boolean {
    if (node) this.#gpuNodes.set(name, node.recoveredAt);
    else this.#gpuNodes.delete(name);
    if (node?.ready === false) this.#notReady.add(name);
    else this.#notReady.delete(name);
    const failing = isMassFailure(this.#notReady.size, this.#gpuNodes.size);
    if (failing === this.isMassFailure) return false;
    this.#calmSince = failing ? Infinity : now;
    return true;
  }

  /**
   * To be called once the first list is whole. That arrives one node at a time, so what looked like a mass
   * failure halfway through it was none; and one that ended before we started shows only in the nodes.
   */
  recallPast(): void {
    if (this.isMassFailure) return;
    const recoveries = [...this.#gpuNodes.values()].filter((time) => time !== undefined);
    this.#calmSince = lastCalm(recoveries, this.#notReady.size, this.#gpuNodes.size);
  }
}

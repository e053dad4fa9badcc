import type { NodeInfo } from '../../policy/model/cluster.js';
import { isHostResource } from '../../policy/model/units.js';
import { ByName } from './by-name.js';

/** The nodes that have free GPUs, by resource name and by how many. */
export class ByFree {
  readonly #buckets = new Map<string, Map<number, ByName<NodeInfo>>>();

  /** The fullest first, and then by name. */
  *atLeast(resource: string, least: number): Generator<NodeInfo> {
    const buckets = [...(this.#buckets.get(resource) ?? [])].filter(([free]) => free >= least);
    for (const [, nodes] of buckets.sort(([a], [b]) => a - b)) yield* nodes;
  }

  total(resource: string): number {
    let sum = 0;
    for (const [free, nodes] of this.#buckets.get(resource) ?? []) sum += free * nodes.size;
    return sum;
  }

  move(info: NodeInfo, resource: string, before: number, after: number): void {
    if (before === after || isHostResource(resource)) return;
    const buckets = this.#buckets.get(resource) ?? new Map<number, ByName<NodeInfo>>();
    this.#buckets.set(resource, buckets);
    const bucket = buckets.get(before);
    if (bucket?.delete(info) && bucket.size === 0) buckets.delete(before);
    if (after > 0) buckets.set(after, (buckets.get(after) ?? new ByName<NodeInfo>()).add(info));
    if (buckets.size === 0) this.#buckets.delete(resource);
  }
}

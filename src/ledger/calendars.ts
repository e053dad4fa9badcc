import { type Entry, FOR_EVER, gainDuring } from '../../policy/model/calendar.js';
import type { Charge } from '../../policy/model/cluster.js';

const NO_ENTRIES: readonly Entry[] = [];

/** The charges that have dates, by node and resource. */
export class Calendars {
  readonly #byNode = new Map<string, Map<string, readonly Entry[]>>();
  readonly #nodes = new Set<string>();
  readonly #totals = new Map<string, number>();

  /** The nodes that have any. */
  get nodes(): ReadonlySet<string> {
    return this.#nodes;
  }

  of(node: string, resource: string): readonly Entry[] {
    return this.#byNode.get(node)?.get(resource) ?? NO_ENTRIES;
  }

  total(resource: string): number {
    return this.#totals.get(resource) ?? 0;
  }

  /** How many of the units that are free now are not free for ever. */
  booked(node: string, resource: string): number {
    return this.#nodes.has(node) ? Math.abs(gainDuring(this.of(node, resource), FOR_EVER)) : 0;
  }

  replace(uid: string, before: readonly Charge[], after: readonly Charge[]): void {
    for (const { node, resource, span } of before)
      if (span && node !== undefined && resource !== undefined) {
        const others = this.of(node, resource).filter((entry) => entry.uid !== uid);
        this.#set(node, resource, others);
      }
    for (const { node, resource, span, units } of after)
      if (span && node !== undefined && resource !== undefined)
        this.#set(node, resource, [...this.of(node, resource), { uid, units, ...span }]);
  }

  #set(node: string, resource: string, entries: readonly Entry[]): void {
    const sumOf = (some: readonly Entry[]): number => some.reduce((sum, { units }) => sum + units, 0);
    this.#totals.set(resource, this.total(resource) + sumOf(entries) - sumOf(this.of(node, resource)));
    const resources = this.#byNode.get(node) ?? new Map<string, readonly Entry[]>();
    if (entries.length > 0) resources.set(resource, entries);
    else resources.delete(resource);
    if (resources.size > 0) this.#byNode.set(node, resources);
    else this.#byNode.delete(node);
    this.#nodes[resources.size > 0 ? 'add' : 'delete'](node);
  }
}

// The cluster without some nodes, and with the sets that have left them so far. Each takes room only for its term.
import { inUse } from '../../../policy/claim/lifecycle.js';
import { allocationOf, spanOf } from '../../../policy/claim/terms.js';
import { during, type Entry, FOR_EVER, isDated } from '../../../policy/model/calendar.js';
import type { Claim } from '../../../policy/model/claim.js';
import { type Cluster, resourcesOf } from '../../../policy/model/cluster.js';
import type { Assignment } from '../../../policy/model/request.js';
import { beyond, NO_UNITS, plus, type Units } from '../../../policy/model/units.js';

export class Moves {
  readonly #rest: Cluster;
  /** Summed by node, so that a question costs no more as the moves add up. */
  readonly #taken = new Map<string, Units>();
  readonly #entries = new Map<string, { resource: string; entry: Entry }[]>();

  constructor(
    private readonly cluster: Cluster,
    drained: readonly string[],
  ) {
    this.#rest = cluster.with(drained.map((node) => ({ node, removed: true })));
  }

  add({ node, needs }: Assignment, claims: readonly Claim[]): void {
    const { cluster } = this;
    const take = (units: Units): unknown =>
      this.#taken.set(node, plus(this.#taken.get(node) ?? NO_UNITS, units));
    // An idle set takes only its shares, whatever its owner asked for when it last ran.
    if (claims.some((claim) => inUse(cluster, claim))) take(beyond(needs, resourcesOf(cluster, claims)));
    for (const claim of claims) {
      const span = spanOf(cluster, claim.className, allocationOf(claim));
      const takes = resourcesOf(cluster, [claim]);
      if (span.from === undefined) take(takes);
      if (!isDated(span)) continue;
      const entries = Object.entries(takes).map(([resource, units]) => ({
        resource,
        entry: { uid: claim.uid, units, ...span },
      }));
      this.#entries.set(node, [...(this.#entries.get(node) ?? []), ...entries]);
    }
  }

  supposed(): Cluster {
    const base = this.#rest.with(Array.from(this.#taken, ([node, takes]) => ({ node, takes })));
    if (this.#entries.size === 0) return base;
    const dated = new Set([...base.datedNodes(), ...this.#entries.keys()]);
    const calendar = (node: string, resource: string): Entry[] => [
      ...base.calendar(node, resource),
      ...(this.#entries.get(node) ?? []).flatMap((one) => (one.resource === resource ? one.entry : [])),
    ];
    return during({ ...base, calendar, datedNodes: () => dated }, () => FOR_EVER);
  }
}

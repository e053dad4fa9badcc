// `Cluster.with()`: a sparse overlay. It costs as much as its changes, however large the fleet.
import type { Change, Charge, Cluster, NodeInfo } from './cluster.js';
import { isOpen } from './objects.js';
import { NO_UNITS } from './units.js';

export function whatIf(base: Cluster, changes: readonly Change[]): Cluster {
  if (changes.length === 0) return base;
  const changed = new Map<string, NodeInfo | undefined>();
  const node = (name: string): NodeInfo | undefined =>
    changed.has(name) ? changed.get(name) : base.node(name);
  for (const change of changes) changed.set(change.node, applied(node(change.node), change));
  const cluster: Cluster = {
    ...base,
    node,
    nodes: () => Array.from(base.nodes()).flatMap(({ name }) => node(name) ?? []),
    withRoom(resource, units, onlyOpen) {
      const own = [...changed.values()].flatMap((info) =>
        info && (!onlyOpen || isOpen(info.node)) ? info : [],
      );
      return mergedByFit(resource, units, own, base.withRoom(resource, units, onlyOpen), changed);
    },
    with: (more) => whatIf(cluster, more),
  };
  return cluster;
}

/** In the order of `withRoom`: the nodes of an index, with `own` in the place of those that are `replaced`. */
export function* mergedByFit(
  resource: string,
  units: number,
  own: readonly NodeInfo[],
  index: Iterable<NodeInfo>,
  replaced: { has(name: string): boolean },
): Generator<NodeInfo> {
  const byFit = (a: NodeInfo, b: NodeInfo): number =>
    a.free(resource) - b.free(resource) || (a.name < b.name ? -1 : 1);
  const lastFirst = own
    .filter((info) => info.free(resource) >= Math.max(1, units))
    .sort((a, b) => byFit(b, a));
  for (const info of index) {
    if (replaced.has(info.name)) continue;
    for (let next = lastFirst.at(-1); next && byFit(next, info) < 0; next = lastFirst.at(-1))
      yield* lastFirst.splice(-1);
    yield info;
  }
  yield* lastFirst.reverse();
}

function applied(info: NodeInfo | undefined, change: Change): NodeInfo | undefined {
  const { frees = NO_UNITS, takes = NO_UNITS, removed } = change;
  if (!info || removed) return undefined;
  return {
    name: info.name,
    node: info.node,
    allocatable: (resource) => info.allocatable(resource),
    free: (resource) => info.free(resource) + (frees[resource] ?? 0) - (takes[resource] ?? 0),
    booked: (resource) => info.booked(resource),
  };
}

/** As if the owners of these charges were gone. Those with dates must be left out of the calendar as well. */
export function freeing(charges: readonly Charge[]): Change[] {
  return charges.flatMap(({ node, resource, units, span }) =>
    node === undefined || resource === undefined || span?.from !== undefined
      ? []
      : [{ node, frees: { [resource]: units } }],
  );
}

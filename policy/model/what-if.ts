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
    *withRoom(resource, units, onlyOpen) {
      const byFit = (a: NodeInfo, b: NodeInfo): number =>
        a.free(resource) - b.free(resource) || (a.name < b.name ? -1 : 1);
      const own = [...changed.values()]
        .filter((info): info is NodeInfo => info !== undefined && info.free(resource) >= Math.max(1, units))
        .filter(({ node }) => !onlyOpen || isOpen(node))
        .sort(byFit);
      for (const info of base.withRoom(resource, units, onlyOpen)) {
        if (changed.has(info.name)) continue;
        while (own[0] && byFit(own[0], info) < 0) yield* own.splice(0, 1);
        yield info;
      }
      yield* own;
    },
    with: (more) => whatIf(cluster, more),
  };
  return cluster;
}

function applied(info: NodeInfo | undefined, change: Change): NodeInfo | undefined {
  const { frees = NO_UNITS, takes = NO_UNITS, removed } = change;
  if (!info || removed) return undefined;
  return {
    name: info.name,
    node: info.node,
    allocatable: (resource) => info.allocatable(resource),
    free: (resource) => info.free(resource) + (frees[resource] ?? 0) - (takes[resource] ?? 0),
  };
}

/** As if the owners of these charges were gone. */
export function freeing(charges: readonly Charge[]): Change[] {
  return charges.flatMap(({ node, resource, units }) =>
    node === undefined || resource === undefined ? [] : [{ node, frees: { [resource]: units } }],
  );
}

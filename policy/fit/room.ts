// The arithmetic of room.
import { forBorrowers } from '../lending/lendable.js';
import { during, FOR_EVER, isDated } from '../model/calendar.js';
import type { Cluster, NodeInfo } from '../model/cluster.js';
import { type Assignment, claimsOf } from '../model/request.js';
import { beyond, NO_UNITS, type Units } from '../model/units.js';
import type { Demand } from './demand.js';

/** How many units a node lacks to give out `needed` more. Needing none, a set fits even where free is negative. */
export function lacks(node: NodeInfo, resource: string, needed: number): number {
  return needed > 0 ? Math.max(0, needed - node.free(resource)) : 0;
}

/** What a node would newly give out. */
export function needsOn({ units, host, held }: Demand, node: string): Units {
  return beyond({ ...units, ...host }, held.get(node) ?? NO_UNITS);
}

export function assign(demand: Demand, node: string): Assignment {
  const { cause, members, pod, attach } = demand.request;
  const granted = demand.members.flatMap(({ claim, change, allocation }) =>
    claim && (change ?? claim.phase === 'Pending') ? [[claim.key, allocation] as const] : [],
  );
  const [needs, grants] = [needsOn(demand, node), granted.length > 0 ? new Map(granted) : undefined];
  return { node, cause, claims: claimsOf(members), pod, attach, needs, span: demand.span, grants };
}

/** What would have to come free on a node. */
export function shortfall(demand: Demand, node: NodeInfo): Units {
  const needs = Object.entries(needsOn(demand, node.name));
  const missing = needs.map(([resource, needed]) => [resource, lacks(node, resource, needed)] as const);
  return Object.fromEntries(missing.filter(([, units]) => units > 0));
}

/** The free GPUs that a node would have left, or undefined if it has no room. This is filter's inner loop. */
export function leftover(demand: Demand, node: NodeInfo): number | undefined {
  const held = demand.held.size > 0 ? demand.held.get(node.name) : undefined;
  let left = 0;
  for (const resource in demand.units) {
    const units = demand.units[resource] ?? 0;
    const needed = units - (held?.[resource] ?? 0);
    // A hold rides out a dip in allocatable, but no pod can start on it meanwhile.
    if (lacks(node, resource, needed) > 0 || (held && node.allocatable(resource) < units)) return undefined;
    left += Math.max(0, node.free(resource)) - needed;
  }
  return left;
}

/**
 * Whether a reserved assignment still has its room: a card may have failed, or a pod have bypassed us.
 * Assumed reservations give way to it.
 */
export function stillHasRoom(
  cluster: Cluster,
  { node: name, needs, span = FOR_EVER, pod }: Assignment,
): boolean {
  const seen = pod?.borrows ? forBorrowers(cluster) : isDated(span) ? during(cluster, () => span) : cluster;
  return Object.entries(needs).every(([resource, needed]) => {
    const frees = { [resource]: needed + (pod?.borrows ? 0 : cluster.account(name, resource).assumed) };
    const node = seen.with([{ node: name, frees }]).node(name);
    return node !== undefined && lacks(node, resource, needed) === 0;
  });
}

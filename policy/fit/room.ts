// The arithmetic of room.
import { type Cluster, type NodeInfo, sharesOf } from '../model/cluster.js';
import { type Assignment, claimsOf } from '../model/request.js';
import { beyond, larger, NO_UNITS, type Units } from '../model/units.js';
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
  return { node, cause, claims: claimsOf(members), pod, attach, needs: needsOn(demand, node) };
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
export function stillHasRoom(cluster: Cluster, { node: name, needs, claims, cause }: Assignment): boolean {
  // A share is granted as its class has it when the claim is written, which may be more than was decided on.
  const shares = sharesOf(
    cluster,
    cause === 'adoption' ? [] : claims.filter(({ phase }) => phase === 'Pending'),
  );
  return Object.entries(larger(needs, shares)).every(([resource, needed]) => {
    const frees = { [resource]: needed + cluster.account(name, resource).assumed };
    const node = cluster.with([{ node: name, frees }]).node(name);
    return node !== undefined && lacks(node, resource, needed) === 0;
  });
}

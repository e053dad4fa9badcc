// Which earmarks a request must respect: those of whoever is ahead of it in the queue.
import type { Cluster, NodeInfo } from '../model/cluster.js';
import type { Earmark } from '../model/earmark.js';
import type { Request } from '../model/request.js';
import { NO_UNITS, plus, type Units } from '../model/units.js';
import { hasLostItsPlace, inQueueOrder, rankOfRequest } from '../queue-order.js';
import type { Demand, ResolvedMember } from './demand.js';

export const NO_EARMARKS: ReadonlyMap<string, Units> = new Map();

/** The earmark that is kept for a request. */
export function earmarkOf(cluster: Cluster, { members, pod }: Request): Earmark | undefined {
  return cluster
    .earmarks()
    .find(
      ({ users }) => users.has(pod?.uid ?? '') || members.some(({ claim }) => users.has(claim?.uid ?? '')),
    );
}

/** By node, the GPUs that it must leave free. `isOptional` if no promise to it depends on them. */
export function earmarkedAgainst(
  cluster: Cluster,
  request: Request,
  members: readonly ResolvedMember[],
  isOptional: boolean,
): ReadonlyMap<string, Units> {
  if (
    cluster.earmarks().length === 0 ||
    request.pod?.borrows ||
    (!isOptional && keepsAPromise(cluster, request, members))
  )
    return NO_EARMARKS;
  const [own, rank] = [earmarkOf(cluster, request), rankOfRequest(cluster, request)];
  const earmarked = new Map<string, Units>();
  for (const earmark of cluster.earmarks()) {
    // A hold that makes way for someone has no place in the queue.
    if (earmark === own || (request.cause !== 'room' && inQueueOrder(rank, earmark.rank) < 0)) continue;
    for (const [node, units] of earmark.nodes)
      earmarked.set(node, plus(earmarked.get(node) ?? NO_UNITS, units));
  }
  return earmarked;
}

/** An earmark never keeps an owner from starting, or a hold from leaving a node that has failed. */
function keepsAPromise(cluster: Cluster, { cause }: Request, members: readonly ResolvedMember[]): boolean {
  const hasLost = ({ claim }: ResolvedMember): boolean =>
    claim !== undefined && hasLostItsPlace(cluster, claim);
  return (
    members.every((member) => !member.change && (member.phase !== 'Pending' || hasLost(member))) &&
    (cause === 'start' || members.some((member) => member.mustLeave || hasLost(member)))
  );
}

/** Whether the units that it would newly take of a node are kept for someone else. */
export function takesEarmarked(demand: Demand, node: NodeInfo): boolean {
  const [earmarked, { pod }] = [demand.earmarked.get(node.name), demand.request];
  // Others have been evicted for it there, or it was given the room before the earmark was made.
  if (pod && (pod.nominated === node.name || demand.whole.reservationOf(pod)?.node === node.name))
    return false;
  for (const resource in earmarked) {
    const [wanted, kept] = [demand.units[resource] ?? 0, earmarked[resource] ?? 0];
    const has = demand.members
      .filter(
        ({ heldOn, change, gpuClass }) => heldOn === node.name && !change && gpuClass.resource === resource,
      )
      .reduce((sum, { count }) => sum + count, 0);
    const needed = wanted - (demand.held.get(node.name)?.[resource] ?? 0);
    if (wanted > has && node.free(resource) - needed < kept) return true;
  }
  return false;
}

// The host's CPU, memory and huge pages. A claim's share is held like its GPUs, against every pod that asks us.
import { coveredPod } from '../claim/lifecycle.js';
import { reclaimsOn } from '../claim/reclaim.js';
import type { NodeInfo } from '../model/cluster.js';
import { placeOf } from '../model/consumer.js';
import type { Demand } from './demand.js';
import { lacks } from './room.js';

export interface Shortage {
  readonly resource: string;
  readonly wanted: number;
  /** What would have to come free. */
  readonly lacks: number;
}

/** The first resource of which a node has too little. */
export function lackingResource(demand: Demand, node: NodeInfo): string | undefined {
  for (const resource in demand.host) if (shortageOf(demand, node, resource)) return resource;
  return undefined;
}

export function shortageOf(demand: Demand, node: NodeInfo, resource: string): Shortage | undefined {
  const share = demand.held.get(node.name)?.[resource] ?? 0;
  const wanted = demand.host[resource] ?? 0;
  const missing = lacks(node, resource, wanted - share);
  if (missing > 0) return { resource, wanted, lacks: missing };
  return share > 0 && node.free(resource) + node.booked(resource) < 0
    ? takenOf(demand, node, resource)
    : undefined;
}

/** On a node that is overbooked: by how much the pods there leave too little for the owner of a share. */
function takenOf(demand: Demand, node: NodeInfo, resource: string): Shortage | undefined {
  const { cluster, request, host } = demand;
  // kube-scheduler can evict for a gated pod only once that is pinned.
  if (request.pod?.gated && reclaimsOn(cluster, request) === node.name) return undefined;
  const wanted = (request.pod?.requests ?? host)[resource] ?? 0;
  const missing =
    wanted - node.free(resource) - node.booked(resource) - unusedShares(demand, node.name, resource);
  return wanted > 0 && missing > 0 ? { resource, wanted, lacks: missing } : undefined;
}

/** What is held on a node, less what other consumers' pods use of it. */
function unusedShares({ cluster, request }: Demand, node: string, resource: string): number {
  let unused = cluster.account(node, resource).held;
  for (const pod of new Set(
    cluster.objects.claims.by('node', node).map((claim) => coveredPod(cluster, claim)),
  )) {
    if (!pod || pod.uid === request.pod?.uid) continue;
    if (placeOf(pod) !== node && cluster.reservationOf(pod)?.assumed !== false) continue;
    const beyondShares = cluster.chargesOf(pod.uid).find((charge) => charge.resource === resource)?.units;
    unused -= (pod.requests[resource] ?? 0) - (beyondShares ?? 0);
  }
  return unused;
}

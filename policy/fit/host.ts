// The host's CPU, memory and huge pages. A claim's share is held like its GPUs, against every pod that asks us.
import { coveredPod } from '../claim/lifecycle.js';
import { reclaimsOn } from '../claim/reclaim.js';
import type { NodeInfo } from '../model/cluster.js';
import { placeOf } from '../model/objects.js';
import type { Demand } from './demand.js';
import { lacks } from './room.js';

/** The first resource of which a node has too little. */
export function lackingResource(demand: Demand, node: NodeInfo): string | undefined {
  const held = demand.held.get(node.name);
  for (const resource in demand.host) {
    const share = held?.[resource] ?? 0;
    if (lacks(node, resource, (demand.host[resource] ?? 0) - share) > 0) return resource;
    if (share > 0 && node.free(resource) < 0 && isTaken(demand, node, resource)) return resource;
  }
  return undefined;
}

/** On a node that is overbooked: whether the pods there leave too little for the owner of a share. */
function isTaken(demand: Demand, node: NodeInfo, resource: string): boolean {
  const { cluster, request, host } = demand;
  // kube-scheduler can evict for a gated pod only once that is pinned.
  if (request.pod?.gated && reclaimsOn(cluster, request) === node.name) return false;
  const wanted = (request.pod?.requests ?? host)[resource] ?? 0;
  return wanted > 0 && wanted > node.free(resource) + unusedShares(demand, node.name, resource);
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

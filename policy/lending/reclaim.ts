// Where to take GPUs back for a pod that has a right to room, all of which borrowers are using.
import type { Demand } from '../fit/demand.js';
import { fits } from '../fit/filters.js';
import { toleratesAll } from '../fit/taints.js';
import type { Cluster, NodeInfo } from '../model/cluster.js';
import { claimsOf, type Request } from '../model/request.js';
import { candidates } from '../plan/best-fit.js';
import { isLentOut } from './in-use.js';
import { victimsFor } from './victims.js';

const MOST_NODES_TRIED = 64;
/** The first time, kube-scheduler may have been keeping the room for a pod whose volumes were slow to bind. */
const MOST_TIMES_IN_VAIN = 2;

/** The node on which borrowers have been told to leave for a request. */
export function reclaimingOn(cluster: Cluster, { pod, members }: Request): string | undefined {
  const places = [
    pod && cluster.reservationOf(pod),
    ...claimsOf(members).map((claim) => cluster.destinationOf(claim)),
  ];
  return places.find((place) => place?.cause === 'reclaim')?.node;
}

/** Whether the demand would have this node if borrowers left, and enough of them can be made to. */
export function mayReclaim(demand: Demand, node: NodeInfo | undefined): node is NodeInfo {
  if (!node || !demand.isFeasible(node) || !fits({ ...demand, mindsBorrowers: false }, node)) return false;
  const { pod } = demand.request;
  const isTolerated = !pod || toleratesAll(pod.tolerations, node.node.taints);
  return isTolerated && victimsFor(demand, node.name) !== undefined;
}

/** Where its set holds; else, of the nodes tried least, where the fewest must leave, and those of the lowest priority. */
export function nodeToReclaim(demand: Demand): NodeInfo | undefined {
  const { cluster, request, held } = demand;
  const isWorthIt = (node: NodeInfo): boolean => isLentOut(demand, node.name) && mayReclaim(demand, node);
  const home = [...held.keys()].flatMap((name) => cluster.node(name) ?? []).find(isWorthIt);
  if (home) return home;
  for (let times = 0; times < MOST_TIMES_IN_VAIN; times++) {
    const isDue = ({ name }: NodeInfo): boolean =>
      (request.triedInVain ?? []).filter((tried) => tried === name).length === times;
    const best = cheapest(demand, (node) => isDue(node) && isWorthIt(node));
    if (best || !request.triedInVain?.length) return best;
  }
  return undefined;
}

function cheapest(demand: Demand, isCandidate: (node: NodeInfo) => boolean): NodeInfo | undefined {
  let best: { node: NodeInfo; count: number; priority: number } | undefined;
  let tried = 0;
  for (const node of candidates(demand)) {
    if (!isCandidate(node)) continue;
    const victims = victimsFor(demand, node.name) ?? [];
    const [count, priority] = [victims.length, Math.max(...victims.map((pod) => pod.priority))];
    if (!best || (count - best.count || priority - best.priority) < 0) best = { node, count, priority };
    if (++tried === MOST_NODES_TRIED) break;
  }
  return best?.node;
}

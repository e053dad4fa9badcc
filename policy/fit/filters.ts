// Whether a demand fits a node. To add a filter, write its function and add it to FILTERS: the verbs, the
// controllers, making room, `explain`, admission and `simulate` all ask `fits`. One that freeing room can satisfy
// also goes in OF_ROOM, and what it reads beyond the node goes in plan/hints.ts, so that a change wakes what waits.
import { isLentOut } from '../lending/in-use.js';
import type { NodeInfo } from '../model/cluster.js';
import type { WaitReason } from '../model/wait.js';
import { type Demand, grows } from './demand.js';
import { takesEarmarked } from './earmarked.js';
import { type Ineligibility, ineligibility, inMaintenance, unfitToStart } from './eligibility.js';
import { lackingResource } from './host.js';
import { allows } from './node-affinity.js';
import { leftover } from './room.js';

export interface FilterStatus {
  readonly reason: string;
  /**
   * For kube-scheduler, which counts refusals by their exact text and retries a pod whenever that changes.
   * So it holds no node name, no other tenant's name and no figure. It is printed after a count of nodes, so it
   * begins as the scheduler's own do.
   */
  readonly message: string;
  /** What the claims say when this is all that keeps them from a node with room. Default: `Capacity`. */
  readonly wait?: { readonly reason: WaitReason; readonly message: string };
}

type Filter = (demand: Demand, node: NodeInfo) => FilterStatus | undefined;

const FILTERS: readonly Filter[] = [
  isEligible,
  hasRoom,
  matchesNodeAffinity,
  hasHostRoom,
  isNotRejected,
  isNotEarmarked,
  isNotLent,
];

/** The filters that an empty node, kept for nobody, would pass. */
export const OF_ROOM: readonly Filter[] = [hasRoom, hasHostRoom, isNotEarmarked, isNotLent];

/** The status of the first filter that refuses the node. */
export function filterStatus(
  demand: Demand,
  node: NodeInfo,
  ignoring?: readonly Filter[],
): FilterStatus | undefined {
  for (const filter of FILTERS) {
    const status = ignoring?.includes(filter) ? undefined : filter(demand, node);
    if (status) return status;
  }
  return undefined;
}

export function fits(demand: Demand, node: NodeInfo, ignoring?: readonly Filter[]): boolean {
  return filterStatus(demand, node, ignoring) === undefined;
}

/** How many orders like this one a node would take. */
export function timesFitting(demand: Demand, node: NodeInfo): number {
  if (!fits(demand, node)) return 0;
  const earmarked = demand.earmarked.get(node.name);
  let orders = Infinity;
  for (const needs of [demand.units, demand.host])
    for (const resource in needs) {
      const free = node.free(resource) - (earmarked?.[resource] ?? 0);
      orders = Math.min(orders, Math.floor(free / (needs[resource] ?? 1)));
    }
  return orders;
}

/** The status of the node that gets furthest through the filters. */
export function nearestMiss(demand: Demand, nodes: Iterable<NodeInfo>): FilterStatus | undefined {
  let furthest: { index: number; status: FilterStatus | undefined } = { index: -1, status: undefined };
  for (const node of nodes) {
    const index = FILTERS.findIndex((filter) => filter(demand, node));
    if (index > furthest.index) furthest = { index, status: FILTERS[index]?.(demand, node) };
  }
  return furthest.status;
}

export const HELD_FOR_OTHERS = 'node(s) had too few GPUs that are neither in use nor held by GPUClaims';
export const HELD_ELSEWHERE = "node(s) didn't hold the pod's GPUClaims, which are on another node";

/** For a refusal that is the same on every node. */
export function onEveryNode(message: string): string {
  return `node(s) couldn't take the pod: ${message}`;
}

/** What kube-scheduler is told of a node that the demand does not get. */
export function refusalOn(demand: Demand, name: string): string {
  const node = demand.cluster.node(name);
  return node
    ? (filterStatus(demand, node)?.message ?? HELD_ELSEWHERE)
    : 'node(s) were not yet known to gpu-ledger';
}

const INELIGIBLE: Readonly<Record<Ineligibility | 'Evicted', string>> = {
  NotServed: "node(s) didn't offer the pod's GPU classes",
  Cordoned: 'node(s) were cordoned, so GPUClaims cannot go there',
  NotReady: 'node(s) were not ready, so GPUClaims cannot go there',
  Tainted: "node(s) had a taint that the pod's GPU class does not tolerate",
  Maintenance: 'node(s) were under GPU maintenance',
  Conflict: 'node(s) were selected by two GPU classes with one resource name',
  Evicted: "node(s) had lost the GPUs of the pod's GPUClaims",
};

const ineligible = (reason: keyof typeof INELIGIBLE): FilterStatus => ({
  reason,
  message: INELIGIBLE[reason],
});

export function isEligible({ members, now }: Demand, { name, node }: NodeInfo): FilterStatus | undefined {
  // For a raw pod, kube-scheduler judges the node's state against the pod's own tolerations.
  if (members.length === 0) return inMaintenance(node, now) ? ineligible('Maintenance') : undefined;
  for (const member of members) {
    const { gpuClass, conflicting, heldOn, mustLeave } = member;
    const here = heldOn === name;
    const reason =
      here && !grows(member) ? unfitToStart(node, gpuClass) : ineligibility(node, gpuClass, conflicting, now);
    if (reason ?? (here && mustLeave)) return ineligible(reason ?? 'Evicted');
  }
  return undefined;
}

export function hasRoom(demand: Demand, node: NodeInfo): FilterStatus | undefined {
  if (leftover(demand, node) !== undefined) return undefined;
  if (demand.request.pod?.borrows) return { reason: 'Full', message: 'node(s) had too few GPUs to lend' };
  const isRaw = demand.members.length === 0;
  return {
    reason: 'Full',
    message: isRaw ? HELD_FOR_OTHERS : "node(s) had too few free GPUs for the pod's GPUClaims",
  };
}

function matchesNodeAffinity({ rules }: Demand, { node }: NodeInfo): FilterStatus | undefined {
  if (allows(rules, node)) return undefined;
  const message =
    "The claim's nodeSelector, or the pod's own selector, affinity or volumes, allow no node with room";
  return {
    reason: 'NodeAffinity',
    message: "node(s) didn't match the node rules of the pod or of its GPUClaims",
    wait: { reason: 'NodeAffinity', message },
  };
}

export function hasHostRoom(demand: Demand, node: NodeInfo): FilterStatus | undefined {
  const resource = lackingResource(demand, node);
  if (resource === undefined) return undefined;
  const message = `No eligible node with the GPUs has enough ${resource} that is neither used nor held`;
  return {
    reason: 'HostResources',
    message: `node(s) had too little ${resource} that is neither used nor held by GPUClaims`,
    wait: { reason: 'HostResources', message },
  };
}

export function isNotRejected({ rejected }: Demand, { name }: NodeInfo): FilterStatus | undefined {
  if (rejected.size === 0 || !rejected.has(name)) return undefined;
  const message = 'Every node with room has refused the pod lately (see status.rejectedNodes)';
  return {
    reason: 'Rejected',
    message: "node(s) had refused this pod's GPUClaims lately (see their status.rejectedNodes)",
    wait: { reason: 'NodeRejected', message },
  };
}

function isNotEarmarked(demand: Demand, node: NodeInfo): FilterStatus | undefined {
  if (demand.earmarked.size === 0 || !takesEarmarked(demand, node)) return undefined;
  const message = 'The only room is earmarked for an order that is ahead in the queue';
  return {
    reason: 'Earmarked',
    message: 'node(s) had their free GPUs earmarked for an order that is ahead in the queue',
    wait: { reason: 'Earmarked', message },
  };
}

function isNotLent(demand: Demand, { name }: NodeInfo): FilterStatus | undefined {
  if (!demand.mindsBorrowers || !isLentOut(demand, name)) return undefined;
  return { reason: 'Reclaiming', message: 'node(s) had borrowers that have yet to leave' };
}

// What no amount of room would help, so that it need not be looked at whenever a GPU comes free.
import type { NodeInfo } from '../model/cluster.js';
import { type Demand, grows } from './demand.js';
import { serves } from './eligibility.js';
import { type FilterStatus, filterStatus, isNotRejected, OF_ROOM } from './filters.js';

const PASSING = [...OF_ROOM, isNotRejected];
const TOO_FEW: FilterStatus = { reason: 'Full', message: 'node(s) had too few GPUs' };
/** In the wait of a demand that is larger than any node. */
export const LARGEST_NODE = 'The largest node has';
export const IN_CONFLICT =
  'The nodes that could take it are selected by two GPUClasses with one resource name, and take no claim until an operator parts the classes';

/** Undefined if some node would take the demand, were it empty. One that only wants to keep what it holds is always worth another look. */
export function whyUnresolvable(demand: Demand): FilterStatus | undefined {
  const { cluster, held, request } = demand;
  // kube-scheduler decides when a pod that it asked about is tried again.
  if ((held.size > 0 && !demand.members.some(grows)) || typeof request.feasible === 'object')
    return undefined;
  let nearest: FilterStatus | undefined;
  for (const node of cluster.nodes()) {
    if (!isLargeEnough(demand, node)) continue;
    const status = filterStatus(demand, node, PASSING);
    if (!status) return undefined;
    if (status.wait) nearest = status;
    else if (status.reason === 'Conflict') nearest ??= forCapacity(IN_CONFLICT);
  }
  return nearest ?? tooLarge(demand);
}

export function isLargeEnough({ units }: Demand, node: NodeInfo): boolean {
  for (const resource in units) if ((units[resource] ?? 0) > node.allocatable(resource)) return false;
  return true;
}

/** What a node has of a resource, if the demand's classes select it. */
export function offeredBy({ members }: Demand, info: NodeInfo, resource: string): number {
  const isServed = members.every(
    ({ gpuClass }) => gpuClass.resource !== resource || serves(info.node, gpuClass),
  );
  return isServed ? info.allocatable(resource) : 0;
}

function tooLarge(demand: Demand): FilterStatus {
  for (const [resource, wanted] of Object.entries(demand.units)) {
    let largest = 0;
    for (const node of demand.cluster.nodes())
      if (node.allocatable(resource) > largest)
        largest = Math.max(largest, offeredBy(demand, node, resource));
    if (largest === 0 || wanted <= largest) continue;
    return forCapacity(
      `${LARGEST_NODE} ${largest} ${resource}, so ${wanted} need a GPUClaimGroup, which spans nodes`,
    );
  }
  return TOO_FEW;
}

function forCapacity(message: string): FilterStatus {
  return { ...TOO_FEW, wait: { reason: 'Capacity', message } };
}

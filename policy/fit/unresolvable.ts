// What no amount of room would help, so that it need not be looked at whenever a GPU comes free.
import type { NodeInfo } from '../model/cluster.js';
import { type Demand, grows } from './demand.js';
import { type FilterStatus, filterStatus, isNotRejected, OF_ROOM } from './filters.js';

const PASSING = [...OF_ROOM, isNotRejected];
const TOO_FEW: FilterStatus = { reason: 'Full', message: 'node has too few GPUs' };

/** Undefined if some node would take the demand, were it empty. One that only wants to keep what it holds is always worth another look. */
export function whyUnresolvable(demand: Demand): FilterStatus | undefined {
  const { cluster, held, request } = demand;
  // kube-scheduler decides when a pod that it asked about is tried again.
  if ((held.size > 0 && !demand.members.some(grows)) || typeof request.feasible === 'object')
    return undefined;
  const units = Object.entries(demand.units);
  const isLargeEnough = (node: NodeInfo): boolean =>
    units.every(([resource, wanted]) => wanted <= node.allocatable(resource));
  let nearest: FilterStatus | undefined;
  for (const node of cluster.nodes()) {
    if (!isLargeEnough(node)) continue;
    const status = filterStatus(demand, node, PASSING);
    if (!status) return undefined;
    if (status.wait ?? !nearest) nearest = status.wait ? status : TOO_FEW;
  }
  return nearest ?? tooLarge(demand);
}

function tooLarge({ cluster, units }: Demand): FilterStatus {
  for (const [resource, wanted] of Object.entries(units)) {
    let largest = 0;
    for (const node of cluster.nodes()) largest = Math.max(largest, node.allocatable(resource));
    if (largest === 0 || wanted <= largest) continue;
    const message = `The largest node has ${largest} ${resource}, so ${wanted} need a GPUClaimGroup, which spans nodes`;
    return { ...TOO_FEW, wait: { reason: 'Capacity', message } };
  }
  return TOO_FEW;
}

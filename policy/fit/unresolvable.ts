// What no amount of room would help, so that it need not be looked at whenever a GPU comes free.
import type { NodeInfo } from '../model/cluster.js';
import type { Demand } from './demand.js';
import { type FilterStatus, filterStatus, hasHostRoom, hasRoom, isNotRejected } from './filters.js';

const PASSING = [hasRoom, hasHostRoom, isNotRejected];
const TOO_LARGE: FilterStatus = { reason: 'Full', message: 'node has too few GPUs' };

/** Undefined if some node would take the demand, were it empty. A set that holds is always worth another look. */
export function whyUnresolvable(demand: Demand): FilterStatus | undefined {
  const { cluster, held, request } = demand;
  // kube-scheduler decides when a pod that it asked about is tried again.
  if (held.size > 0 || typeof request.feasible === 'object') return undefined;
  const units = Object.entries(demand.units);
  const isLargeEnough = (node: NodeInfo): boolean =>
    units.every(([resource, wanted]) => wanted <= node.allocatable(resource));
  let nearest = TOO_LARGE;
  for (const node of cluster.nodes()) {
    if (!isLargeEnough(node)) continue;
    const status = filterStatus(demand, node, PASSING);
    if (!status) return undefined;
    if (status.wait) nearest = status;
  }
  return nearest;
}

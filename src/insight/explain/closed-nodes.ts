// The nodes that an operator could open, and what they would take then.
import type { Demand } from '../../../policy/fit/demand.js';
import { fits, isEligible } from '../../../policy/fit/filters.js';
import type { NodeInfo } from '../../../policy/model/cluster.js';
import type { NodeView } from '../../../policy/model/objects.js';

const OPENINGS: Readonly<Record<string, Partial<NodeView>>> = {
  Cordoned: { cordoned: false },
  NotReady: { ready: true },
  Tainted: { taints: [] },
  Maintenance: { maintenanceUntil: undefined },
};

export interface Opened {
  /** The node as it would be. */
  readonly info: NodeInfo;
  /** Its name, and all that closes it now. */
  readonly label: string;
}

/** Undefined unless the node is closed, and would take the demand once it is open. */
export function ifOpened(demand: Demand, closed: NodeInfo): Opened | undefined {
  const reasons: string[] = [];
  let info = closed;
  for (const [reason, opening] of Object.entries(OPENINGS)) {
    if (isEligible(demand, info)?.reason !== reason) continue;
    reasons.push(reason);
    info = {
      name: closed.name,
      node: { ...info.node, ...opening },
      allocatable: (resource) => closed.allocatable(resource),
      free: (resource) => closed.free(resource),
      booked: (resource) => closed.booked(resource),
    };
  }
  // Borrowers leave by themselves.
  return reasons.length > 0 && fits({ ...demand, mindsBorrowers: false }, info)
    ? { info, label: `${closed.name} (${reasons.join(' and ')})` }
    : undefined;
}

import type { Demand } from './demand.js';
import { inMaintenance } from './eligibility.js';

/**
 * Whether a raw pod is no business of ours on a node, as we count none of its GPUs there and hold none. The node
 * may serve them through DRA, or be one that an autoscaler is only thinking of.
 */
export function isUncounted({ cluster, members, units, now }: Demand, name: string): boolean {
  const node = cluster.objects.nodes.get(name);
  if (members.length > 0 || (node && inMaintenance(node, now))) return false;
  return Object.keys(units).every((resource) => {
    const { held } = cluster.account(name, resource);
    return held === 0 && !(node && (resource in node.allocatable || resource in node.capacity));
  });
}

import type { Demand } from '../../../policy/fit/demand.js';
import { filterStatus } from '../../../policy/fit/filters.js';
import { isLargeEnough } from '../../../policy/fit/unresolvable.js';
import type { NodeInfo } from '../../../policy/model/cluster.js';
import { total } from '../../../policy/model/units.js';
import { each, type Steps } from '../steps.js';
import type { NodeGroup } from './explanation.js';

/** In the order in which they are shown: the nearest miss first. Any other follows, in its filter's words. */
const MEANINGS: Readonly<Record<string, string>> = {
  Fits: 'has room',
  Reclaiming: 'has room once borrowers have left',
  Earmarked: 'has room, but that is earmarked for an order ahead in the queue',
  Rejected: 'has room, but refused the pod lately',
  HostResources: 'has the GPUs, but too little CPU, memory or huge pages',
  NodeAffinity: "has room, but the pod's selector, affinity or volumes rule it out",
  Full: 'has too few free GPUs',
  TooSmall: 'would have too few GPUs even if it were empty',
  Cordoned: 'is cordoned',
  Maintenance: 'is under maintenance',
  NotReady: 'is not ready',
  Tainted: 'has a taint that the class does not tolerate',
  Conflict: 'is selected by two classes with one resource',
  Evicted: "has lost the claims' GPUs",
  NotServed: 'does not offer these GPUs',
};

const NAMED = 5;

export function* groupNodes(demand: Demand): Steps<NodeGroup[]> {
  const resources = Object.keys(demand.units);
  const groups = new Map(
    Object.entries(MEANINGS).map(([reason, meaning]) => [reason, { meaning, nodes: [] as NodeInfo[] }]),
  );
  if (demand.request.pod?.borrows) groups.set('Full', { meaning: 'has too few GPUs to lend', nodes: [] });
  yield* each(demand.cluster.nodes(), (info) => {
    const { reason, message = '' } = statusOn(demand, info);
    const group = groups.get(reason) ?? { meaning: message, nodes: [] };
    groups.set(reason, group);
    group.nodes.push(info);
  });
  return [...groups]
    .filter(([, { nodes }]) => nodes.length > 0)
    .map(([reason, { meaning, nodes }]) => {
      const free = (info: NodeInfo): Record<string, number> =>
        Object.fromEntries(resources.map((resource) => [resource, info.free(resource)]));
      const ranked = nodes
        .map((info) => ({ name: info.name, free: free(info) }))
        .sort((a, b) => total(b.free) - total(a.free) || (a.name < b.name ? -1 : 1));
      const most = (resource: string): number =>
        ranked.reduce((best, info) => Math.max(best, info.free[resource] ?? 0), 0);
      return {
        reason,
        meaning,
        count: nodes.length,
        nodes: ranked.slice(0, NAMED).map(({ name }) => name),
        mostFree: Object.fromEntries(resources.map((resource) => [resource, most(resource)])),
      };
    });
}

function statusOn(demand: Demand, info: NodeInfo): { reason: string; message?: string } {
  const { allocatable, cordoned, ready } = info.node;
  if (!Object.keys(demand.units).every((resource) => resource in allocatable)) return { reason: 'NotServed' };
  const status = filterStatus(demand, info) ?? { reason: 'Fits' };
  // Opening such a node would not help, so what closes it is beside the point.
  if (!['NotServed', 'Evicted'].includes(status.reason) && !isLargeEnough(demand, info))
    return { reason: 'TooSmall' };
  // The policy leaves these two to kube-scheduler when the pod is raw.
  if (demand.members.length === 0 && (cordoned || !ready))
    return { reason: cordoned ? 'Cordoned' : 'NotReady' };
  return status;
}

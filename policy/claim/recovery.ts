// A pin cannot be undone, so a launcher that cannot start where we pinned it has to be replaced.
import type { Demand } from '../fit/demand.js';
import { isEligible } from '../fit/filters.js';
import { allows } from '../fit/node-affinity.js';
import { borrowersOn } from '../lending/in-use.js';
import { type Cluster, gpuUnits } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { isEmpty } from '../model/units.js';
import type { Hint } from '../model/wait.js';
import { demandHints } from '../plan/hints.js';
import { schedule } from '../plan/schedule.js';

/** `reject-node`: if that lasts for the refusal grace, delete the pod and reject its node. */
export type Remedy = 'delete-vmi' | 'delete-pod' | 'reject-node' | { readonly waitFor: readonly Hint[] };

export function remedy(cluster: Cluster, demand: Demand, pod: Pod, pin: string): Remedy {
  const { members, request } = demand;
  const info = cluster.node(pin);
  if (members.some(({ phase, mustLeave }) => phase === 'Lost' || mustLeave)) return 'delete-vmi';
  if (!info) return { waitFor: [] };
  if (!allows(demand.rules, info.node)) return 'delete-pod';
  if (info.node.cordoned || !info.node.ready) {
    const restarts = cluster.objects.vms.get(request.vm ?? '')?.restarts === true;
    if (!restarts || members.some(({ gpuClass }) => gpuClass.onCordon === 'Stay')) return { waitFor: [] };
    const elsewhere = schedule(cluster, { ...request, feasible: ({ name }) => name !== pin });
    return elsewhere.plan ? 'delete-vmi' : { waitFor: demandHints(demand) };
  }
  const isGivingBack = (other: Pod): boolean => other.deleting && !isEmpty(gpuUnits(cluster, other));
  const excused =
    pod.nominated !== undefined ||
    borrowersOn(cluster, pin).length > 0 ||
    isEligible(demand, info) !== undefined ||
    cluster.objects.pods.by('node', pin).some(isGivingBack);
  return pod.unschedulable === undefined || excused ? { waitFor: [] } : 'reject-node';
}

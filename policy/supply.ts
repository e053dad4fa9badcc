// What a class has to offer, and what is wrong with it.
import { lostCapacity } from './claim/health.js';
import { conflictingWith, ineligibility, serves } from './fit/eligibility.js';
import type { Cluster } from './model/cluster.js';
import type { GpuClass } from './model/objects.js';
import { isManaged } from './quota/admit.js';

export type ClassProblem =
  'LostCapacity' | 'ResourceNameConflict' | 'ResourceNameNotPermitted' | 'ResourceNotManaged';

export interface Supply {
  readonly free: number;
  readonly maxFreePerNode: number;
  readonly problems: Readonly<Record<ClassProblem, boolean>>;
}

export function supplyOf(cluster: Cluster, gpuClass: GpuClass): Supply {
  const { name, resource } = gpuClass;
  const [conflicting, now] = [conflictingWith(cluster, gpuClass), cluster.now()];
  const problems = {
    LostCapacity: cluster.objects.claims.by('lost', name).length > 0,
    ResourceNameConflict: false,
    ResourceNameNotPermitted: !isPermitted(cluster, resource),
    ResourceNotManaged: !isManaged(cluster, resource),
  };
  let [free, maxFreePerNode] = [0, 0];
  for (const info of cluster.nodes()) {
    if (!serves(info.node, gpuClass)) continue;
    problems.ResourceNameConflict ||= conflicting.some((other) => serves(info.node, other));
    problems.LostCapacity ||= lostCapacity(cluster, info.node, resource) !== undefined;
    const here = ineligibility(info.node, gpuClass, conflicting, now) ? 0 : Math.max(0, info.free(resource));
    free += here;
    maxFreePerNode = Math.max(maxFreePerNode, here);
  }
  return { free, maxFreePerNode, problems };
}

/** Whether KubeVirt lets a VMI have this resource. */
export function isPermitted({ objects }: Cluster, resource: string): boolean {
  return [...objects.permits.values()].every((names) => names.includes(resource));
}

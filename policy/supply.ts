// What a class has to offer, and what is wrong with it.
import { lostCapacity } from './claim/health.js';
import { demandOf } from './fit/demand.js';
import { conflictingWith, serves } from './fit/eligibility.js';
import { timesFitting } from './fit/filters.js';
import { mayLend } from './lending/rules.js';
import type { Cluster } from './model/cluster.js';
import type { GpuClass } from './model/objects.js';
import { beyond, isEmpty } from './model/units.js';
import { orderRequest } from './plan/requests.js';
import { isManaged } from './quota/admit.js';

export type ClassProblem =
  | 'LostCapacity'
  | 'ResourceNameConflict'
  | 'ResourceNameNotPermitted'
  | 'ResourceNotManaged'
  | 'PerUnitTooLarge'
  | 'PriorityClassNotFound'
  | 'CannotLend';

export interface Supply {
  readonly free: number;
  readonly maxFreePerNode: number;
  /** Undefined for a problem with a field that the class does not set. */
  readonly problems: Readonly<Record<ClassProblem, boolean | undefined>>;
}

export function supplyOf(cluster: Cluster, gpuClass: GpuClass): Supply {
  const { name, resource, perUnit, priorityClassName } = gpuClass;
  const conflicting = conflictingWith(cluster, gpuClass);
  const nodes = [...cluster.nodes()].filter(({ node }) => serves(node, gpuClass));
  const one = demandOf(cluster, orderRequest('', name, 1));
  const isClosed = gpuClass.deleting || !isManaged(cluster, resource);
  const free = nodes.map((node) => ('reason' in one || isClosed ? 0 : timesFitting(one, node)));
  const problems = {
    LostCapacity:
      cluster.objects.claims.by('lost', name).length > 0 ||
      nodes.some(({ node }) => lostCapacity(cluster, node, resource) !== undefined),
    ResourceNameConflict: nodes.some(({ node }) => conflicting.some((other) => serves(node, other))),
    ResourceNameNotPermitted: !isPermitted(cluster, resource),
    ResourceNotManaged: !isManaged(cluster, resource),
    PerUnitTooLarge: isEmpty(perUnit)
      ? undefined
      : nodes.length > 0 && !nodes.some(({ node }) => isEmpty(beyond(perUnit, node.host))),
    CannotLend: gpuClass.lending && !mayLend(cluster),
    PriorityClassNotFound:
      priorityClassName === undefined
        ? undefined
        : cluster.knows('priorityClasses') && !cluster.objects.priorityClasses.get(priorityClassName),
  };
  return {
    free: free.reduce((sum, units) => sum + units, 0),
    maxFreePerNode: free.reduce((most, units) => Math.max(most, units), 0),
    problems,
  };
}

/** Whether KubeVirt lets a VMI have this resource. */
export function isPermitted({ objects }: Cluster, resource: string): boolean {
  return [...objects.permits.values()].every((names) => names.includes(resource));
}

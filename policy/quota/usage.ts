// The budgets that apply to a namespace, and what counts against them.
import type { Claim } from '../model/claim.js';
import type { Charge, Cluster } from '../model/cluster.js';
import type { Budget } from '../model/objects.js';
import { claimsOf, type Member, type Request } from '../model/request.js';
import { type BudgetRefusal, caps, checkBudgets, scopesAbove, TOTAL, type Usage } from './budgets.js';

export function budgetsOf({ objects }: Cluster, namespace: string): Budget[] {
  return [
    ...objects.quotas.by('scope', namespace),
    ...scopesAbove(namespace).flatMap((scope) => objects.tenants.by('scope', scope)),
  ];
}

/** By namespace and class, units that count as if they were held. */
export type Kept = ReadonlyMap<string, ReadonlyMap<string, number>>;

/** What counts against budgets, less what some requests have reserved. */
export function usageOf(cluster: Cluster, requests: readonly Request[] = [], kept: Kept = new Map()): Usage {
  const reservedBy = ({ uid, phase }: Claim): Charge[] =>
    cluster.chargesOf(uid).filter(({ column }) => phase === 'Pending' || column === 'assumed');
  const charges = requests.flatMap(({ members, pod }) => [
    ...claimsOf(members).flatMap(reservedBy),
    ...(pod ? cluster.chargesOf(pod.uid) : []),
  ]);
  const sum = (scope: string, subtree: boolean, counts: (item: string) => boolean): number => {
    let used = 0;
    for (const [item, units] of cluster.spent(scope, subtree)) if (counts(item)) used += units;
    for (const { namespace, spent, units } of charges)
      if (spent !== undefined && counts(spent) && caps({ scope, subtree }, namespace)) used -= units;
    return used;
  };
  const keptIn = (scope: string, subtree: boolean, key: string): number =>
    [...kept]
      .filter(([namespace]) => caps({ scope, subtree }, namespace))
      .flatMap(([, units]) => [...units])
      .reduce((total, [className, count]) => total + (key === TOTAL || className === key ? count : 0), 0);
  return {
    units: (scope, subtree, key) =>
      sum(scope, subtree, (item) => (key === TOTAL ? !item.includes('/') : item === key)) +
      keptIn(scope, subtree, key),
    // A nominated pod's own units already count here.
    ofResource: (scope, subtree, resource) =>
      sum(scope, subtree, (item) => (cluster.objects.classes.get(item)?.resource ?? item) === resource),
  };
}

export function budgetRefusal(
  cluster: Cluster,
  namespace: string,
  ordered: readonly Pick<Member, 'className' | 'count'>[],
  usage: Usage,
): BudgetRefusal | undefined {
  const wants = ordered.flatMap(({ className, count }) => {
    const gpuClass = cluster.objects.classes.get(className);
    return gpuClass ? { className, resource: gpuClass.resource, count } : [];
  });
  return checkBudgets({ namespace, wants }, budgetsOf(cluster, namespace), usage, cluster.settings);
}

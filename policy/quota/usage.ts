// The budgets that apply to a namespace, and what counts against them.
import type { Claim } from '../model/claim.js';
import type { Charge, Cluster } from '../model/cluster.js';
import type { Budget } from '../model/objects.js';
import { claimsOf, type Request } from '../model/request.js';
import { caps, scopesAbove, TOTAL, type Usage } from './budgets.js';

export function budgetsOf({ objects }: Cluster, namespace: string): Budget[] {
  return [
    ...objects.quotas.by('scope', namespace),
    ...scopesAbove(namespace).flatMap((scope) => objects.tenants.by('scope', scope)),
  ];
}

/**
 * What counts against budgets, less what a request has reserved; that is in every scope asked about.
 * The members of `kept` count as if they held.
 */
export function usageOf(cluster: Cluster, request?: Request, kept: readonly Request[] = []): Usage {
  const reservedBy = ({ uid, phase }: Claim): Charge[] =>
    cluster.chargesOf(uid).filter(({ column }) => phase === 'Pending' || column === 'assumed');
  const charges = [
    ...claimsOf(request?.members ?? []).flatMap(reservedBy),
    ...(request?.pod ? cluster.chargesOf(request.pod.uid) : []),
  ];
  const sum = (scope: string, subtree: boolean, counts: (item: string) => boolean): number => {
    let used = 0;
    for (const [item, units] of cluster.spent(scope, subtree)) if (counts(item)) used += units;
    for (const { spent, units } of charges) if (spent !== undefined && counts(spent)) used -= units;
    return used;
  };
  const keptIn = (scope: string, subtree: boolean, key: string): number =>
    kept
      .filter(({ namespace }) => caps({ scope, subtree }, namespace))
      .flatMap(({ members }) => members)
      .filter(({ className }) => key === TOTAL || className === key)
      .reduce((total, { count }) => total + count, 0);
  return {
    units: (scope, subtree, key) =>
      sum(scope, subtree, (item) => (key === TOTAL ? !item.includes('/') : item === key)) +
      keptIn(scope, subtree, key),
    // A nominated pod's own units already count here.
    ofResource: (scope, subtree, resource) =>
      sum(scope, subtree, (item) => (cluster.objects.classes.get(item)?.resource ?? item) === resource),
  };
}

// A pod that preempts gets its Pending claims only once its victims are gone. Their budget is kept for it meanwhile,
// as its node's units are, or the victims could be evicted for nothing.
import { consumerSet } from '../claim/attachment.js';
import { vmiOf } from '../claim/consumers.js';
import type { Claim } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import type { Budget } from '../model/objects.js';
import { claimsOf, type Request } from '../model/request.js';
import { caps } from './budgets.js';

/** The claims of nominated pods that are yet to count against these budgets, and that a request must yield to. */
export function claimsOfNominees(
  cluster: Cluster,
  { pod, members }: Request,
  budgets: readonly Pick<Budget, 'scope' | 'subtree'>[],
): Claim[] {
  const isCapped = (namespace: string): boolean => budgets.some((budget) => caps(budget, namespace));
  const claims = cluster.objects.pods
    .by('nominated', 'any')
    .filter(({ namespace, priority }) => isCapped(namespace) && priority >= (pod?.priority ?? -Infinity))
    .flatMap((nominee) => claimsOf(consumerSet(cluster, vmiOf(cluster, nominee) ?? nominee).members));
  return [...new Set(claims)].filter(
    ({ uid, phase }) =>
      phase === 'Pending' &&
      cluster.chargesOf(uid).length === 0 &&
      !members.some(({ claim }) => claim?.uid === uid),
  );
}

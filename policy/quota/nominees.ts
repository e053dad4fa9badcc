// A pod that preempts gets its Pending claims only once its victims are gone. Their budget is kept for it meanwhile,
// as its node's units are, or the victims could be evicted for nothing.
import { consumerSet } from '../claim/attachment.js';
import { vmiOf } from '../claim/consumers.js';
import type { Cluster } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { type Budget, olderFirst } from '../model/objects.js';
import type { Member, Request } from '../model/request.js';
import { caps } from './budgets.js';

/**
 * The nominated pods under these budgets that a request must yield to, each with the members that are yet to count
 * against them. Nominated pods yield by priority and then by age, so no two wait for each other.
 */
export function nomineesAhead(
  cluster: Cluster,
  request: Request,
  budgets: readonly Pick<Budget, 'scope' | 'subtree'>[],
): Request[] {
  const line = cluster.objects.pods
    .by('nominated', 'any')
    .filter(({ namespace }) => budgets.some((budget) => caps(budget, namespace)))
    .sort((a, b) => b.priority - a.priority || olderFirst(a, b))
    .map((pod) => orderOf(cluster, pod));
  const own = line.findIndex((nominee) => isSame(request, nominee));
  const least = request.pod?.priority ?? -Infinity;
  return line.filter(
    ({ pod, members }, index) => members.length > 0 && (own < 0 ? pod.priority >= least : index < own),
  );
}

function orderOf(cluster: Cluster, pod: Pod): Request & { readonly pod: Pod } {
  const { members, blocker } = consumerSet(cluster, vmiOf(cluster, pod) ?? pod);
  const isUncounted = ({ claim }: Member): boolean =>
    !claim || (claim.phase === 'Pending' && cluster.chargesOf(claim.uid).length === 0);
  return {
    namespace: pod.namespace,
    cause: 'start',
    pod,
    members: blocker ? [] : members.filter(isUncounted),
  };
}

function isSame({ namespace, pod, members }: Request, nominee: Request): boolean {
  const isShared = ({ name }: Member): boolean => members.some((member) => member.name === name);
  return pod?.uid === nominee.pod?.uid || (namespace === nominee.namespace && nominee.members.some(isShared));
}

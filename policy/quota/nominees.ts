// A pod that preempts gets its Pending claims only once its victims are gone. Their budget is kept for it meanwhile,
// as its node's units are, or the victims could be evicted for nothing.
import { consumerSet } from '../claim/attachment.js';
import { vmiOf } from '../claim/consumers.js';
import type { Cluster } from '../model/cluster.js';
import { claimKeysOf, type Pod } from '../model/consumer.js';
import { olderFirst } from '../model/objects.js';
import type { Member, Request } from '../model/request.js';
import { type Hint, ON } from '../model/wait.js';
import { caps, scopesAbove } from './budgets.js';
import { budgetRefusal, budgetsOf, type Kept, usageOf } from './usage.js';

/** A nominated pod's request, with only the members that are yet to count against budgets. */
type Nominee = Request & { readonly pod: Pod };

/** Nothing is kept for a pod that could not have it: kube-scheduler may leave that nominated for ever. */
export function keptForNominees(cluster: Cluster, request: Request): { kept: Kept; retryOn: Hint[] } {
  const kept = new Map<string, Map<string, number>>();
  const retryOn: Hint[] = [];
  for (const nominee of nomineesAhead(cluster, request)) {
    const { namespace, members, pod } = nominee;
    if (budgetRefusal(cluster, namespace, members, usageOf(cluster, [request, nominee], kept))) continue;
    const units = kept.get(namespace) ?? new Map<string, number>();
    for (const { className, count } of members) units.set(className, (units.get(className) ?? 0) + count);
    kept.set(namespace, units);
    retryOn.push(...nomineeHints(cluster, pod), ...[namespace, ...scopesAbove(namespace)].map(ON.namespace));
  }
  return { kept, retryOn };
}

/** What a request waits on while budget is kept for a pod. */
export function nomineeHints(cluster: Cluster, pod: Pod): ReturnType<typeof ON.claim>[] {
  return (claimKeysOf(vmiOf(cluster, pod) ?? pod) ?? []).map(ON.claim);
}

/** The nominated pods that share a budget with a namespace. */
export function nomineesBeside(cluster: Cluster, namespace: string): Pod[] {
  const pods = cluster.objects.pods.by('nominated', 'any');
  const budgets = pods.length > 0 ? budgetsOf(cluster, namespace) : [];
  return pods.filter((pod) => pod.namespace === namespace || budgets.some((one) => caps(one, pod.namespace)));
}

/** Those that a request must yield to. They yield by priority and then by age, so no two wait for each other. */
function nomineesAhead(cluster: Cluster, request: Request): Nominee[] {
  const line = nomineesBeside(cluster, request.namespace)
    .sort((a, b) => b.priority - a.priority || olderFirst(a, b))
    .map((pod) => orderOf(cluster, pod));
  const own = line.findIndex((nominee) => isSame(request, nominee));
  const least = request.pod?.priority ?? -Infinity;
  return line.filter(
    ({ pod, members }, index) => members.length > 0 && (own < 0 ? pod.priority >= least : index < own),
  );
}

function orderOf(cluster: Cluster, pod: Pod): Nominee {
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

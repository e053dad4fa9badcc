// Whose eviction would let a pod pass. kube-scheduler chooses victims as if evicting a consumer freed its GPUs
// and its share, but those stay held.
import { claimsAdopting } from '../claim/adoption.js';
import { claimsCovering, isWithinShares, reclaimsOn } from '../claim/reclaim.js';
import { matchesLabel } from '../fit/node-affinity.js';
import { lendsAnything } from '../lending/rules.js';
import { type Cluster, podByUid, sharesOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { type DisruptionBudget, olderFirst } from '../model/objects.js';
import type { Request } from '../model/request.js';
import type { Victims } from '../model/verbs.js';
import { freeing } from '../model/what-if.js';
import { recallRequest } from './requests.js';
import { schedule } from './schedule.js';

/** For each node on which evictions would help: the scheduler's victims, or else our own. */
export function helpfulEvictions(cluster: Cluster, request: Request, victims: Victims): Victims {
  const home = reclaimsOn(cluster, request);
  const kept = new Map<string, readonly string[]>();
  if (request.pod?.borrows || reclaimingWouldDo(cluster, request)) return kept;
  for (const [node, sent] of victims) {
    const chosen = (home ?? node) === node ? victimsOn(cluster, request, node, [...new Set(sent)]) : [];
    if (chosen.length > 0) kept.set(node, chosen);
  }
  // We saw room elsewhere, which kube-scheduler will not have. No other pod goes if borrowers would do.
  const ofBorrowers = [...kept].filter(([, uids]) => uids.every((uid) => podByUid(cluster, uid)?.borrows));
  return ofBorrowers.length > 0 ? new Map(ofBorrowers) : kept;
}

/** kube-scheduler would evict the pod of the lowest priority, which need not be a borrower. */
function reclaimingWouldDo(cluster: Cluster, request: Request): boolean {
  const { pod, members } = request;
  if (!pod || (members.length === 0 && !lendsAnything(cluster))) return false;
  const anywhere =
    members.length > 0 ? { ...request, constraints: pod, feasible: undefined } : recallRequest(pod);
  const result = schedule(cluster, {
    ...anywhere,
    makeRoom: undefined,
    despiteOtherNodes: members.length > 0,
  });
  if (result.plan || !result.reclaim) return false;
  // An owner has its own node taken back at once, even if another seems to have room.
  return (
    result.demand?.held.has(result.reclaim.node) === true ||
    !schedule(cluster, { ...anywhere, makeRoom: undefined }).plan
  );
}

function victimsOn(cluster: Cluster, request: Request, node: string, sent: string[]): string[] {
  const isBeingAdopted = (uid: string, pod = podByUid(cluster, uid)): boolean =>
    pod !== undefined && claimsAdopting(cluster, pod).length > 0;
  const helps = (uids: readonly string[]): boolean => {
    // kube-scheduler can name a pod before we hear of its Binding, and does not try again if we drop that victim.
    const charges = uids
      .filter((uid) => !isBeingAdopted(uid))
      .flatMap((uid) => cluster.chargesOf(uid))
      .filter((one) => one.node === node && (one.column === 'raw' || one.column === 'reserved'));
    const after = cluster.with(freeing(charges));
    return schedule(after, { ...request, feasible: [node], makeRoom: undefined }).plan !== undefined;
  };
  const claimsOfVictim = (uid: string, pod = podByUid(cluster, uid)) =>
    pod ? claimsCovering(cluster, pod) : [];
  const isProtected = (uid: string): boolean =>
    isWithinShares(podByUid(cluster, uid)?.requests ?? {}, sharesOf(cluster, claimsOfVictim(uid)));
  if (sent.length > 0 && !sent.some(isProtected) && helps(sent)) return sent;

  // Its other victims stay: the pod may need their CPU or their port, which only the scheduler knows.
  const others = sent.filter((uid) => claimsOfVictim(uid).length === 0 && !isBeingAdopted(uid));
  if (helps(others)) return [];
  const wouldDo = (uids: string[]): string[] | undefined =>
    uids.length > 0 && helps([...others, ...uids]) ? uids : undefined;
  // A disruption budget may be used up by a pod that is too small to help.
  let ours =
    wouldDo(evictable(cluster, request, node, others, leastImportantFirst)) ??
    wouldDo(evictable(cluster, request, node, others, largestFirst)) ??
    [];
  if (ours.length === 0) return [];
  for (const uid of ours.toReversed()) {
    const spared = ours.filter((other) => other !== uid);
    if (helps([...others, ...spared])) ours = spared;
  }
  return [...others, ...ours];
}

/** Of a pod without GPUs we keep no labels, so every budget of its namespace counts. */
type Candidate = Pick<Pod, 'uid' | 'namespace' | 'priority'> &
  Partial<Pick<Pod, 'labels' | 'deleting' | 'units'>>;

function leastImportantFirst(a: Candidate, b: Candidate): number {
  return Number(b.deleting ?? false) - Number(a.deleting ?? false) || a.priority - b.priority;
}

function largestFirst(a: Candidate, b: Candidate): number {
  const sizeOf = ({ units = {} }: Candidate): number => Math.max(0, ...Object.values(units));
  return sizeOf(b) - sizeOf(a) || leastImportantFirst(a, b);
}

/** The pods of lower priority that may all go beside `going` within their disruption budgets. */
function evictable(
  cluster: Cluster,
  request: Request,
  node: string,
  going: readonly string[],
  order: (a: Candidate, b: Candidate) => number,
): string[] {
  const { pod } = request;
  if (!pod || !cluster.knows('disruptionBudgets')) return [];
  const taken = new Map<DisruptionBudget, number>();
  const budgetsOf = ({ namespace, labels, deleting }: Candidate): DisruptionBudget[] =>
    cluster.objects.disruptionBudgets
      .by('namespace', namespace)
      .filter(
        ({ selector }) => !deleting && (!labels || selector.every((each) => matchesLabel(each, labels))),
      );
  const take = (victim: Candidate): void => {
    for (const budget of budgetsOf(victim)) taken.set(budget, (taken.get(budget) ?? 0) + 1);
  };
  const mayGo = (victim: Candidate): boolean => {
    if (budgetsOf(victim).some((budget) => (taken.get(budget) ?? 0) >= budget.disruptionsAllowed))
      return false;
    take(victim);
    return true;
  };
  const raw = cluster.objects.pods
    .by('node', node)
    .filter((other) => other.node === node && !other.claimRefs && claimsCovering(cluster, other).length === 0)
    .sort((a, b) => olderFirst(b, a));
  const ordinary = cluster.ordinaryPodsOn(node);
  for (const uid of going) {
    const victim = podByUid(cluster, uid) ?? ordinary.find((other) => other.uid === uid);
    if (victim) take(victim);
  }
  const candidates: Candidate[] = [...(reclaimsOn(cluster, request) ? ordinary : []), ...raw];
  return candidates
    .filter(({ uid, priority }) => priority < pod.priority && !going.includes(uid))
    .sort(order)
    .filter(mayGo)
    .map(({ uid }) => uid);
}

/** kube-scheduler can offer a node with no victims, yet fails the whole attempt if one comes back. */
export function withVictims(victims: Victims): Victims {
  return new Map([...victims].filter(([, uids]) => uids.length > 0));
}

// What a node's pods take of it, as kube-scheduler counts. Only this shows whether borrowers are in a pod's way.
import { waitingConsumerOf } from '../claim/sets.js';
import type { Demand } from '../fit/demand.js';
import { type Cluster, podByUid, unitsOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { claimsOf, type Request, type Reservation } from '../model/request.js';
import { NO_UNITS, plus, type Units } from '../model/units.js';

export function takenBy({ units, requests }: Pod): Units {
  return { ...units, ...requests };
}

export function sumTaken(pods: readonly Pod[]): Units {
  return pods.reduce((sum, pod) => plus(sum, takenBy(pod)), NO_UNITS);
}

/** While we cannot evict a borrower, it counts as a raw pod. */
function isLoan(cluster: Cluster, { uid }: Pod): boolean {
  return cluster.chargesOf(uid).some(({ column }) => column === 'borrowed');
}

/** Those that are bound there. */
export function borrowersOn(cluster: Cluster, node: string): Pod[] {
  return cluster.objects.pods.by('borrower', node).filter((pod) => isLoan(cluster, pod));
}

/** Those whose Binding has been sent. After a time-out kube-scheduler forgets one, and it can still land. */
function borrowersBindingTo(cluster: Cluster, node: string): Pod[] {
  return cluster.reservationsOn(node).flatMap(({ pod, assumed }) => {
    const now = pod?.borrows && !assumed ? podByUid(cluster, pod.uid) : undefined;
    return now && now.node === undefined && isLoan(cluster, now) ? now : [];
  });
}

/** Until KubeVirt has made a VMI's pod, we know only its GPUs. */
export function neededBy({ request: { pod }, units }: Demand): Units {
  return pod ? takenBy(pod) : units;
}

export function isFor({ pod, members }: Request, reservation: Reservation): boolean {
  return (
    (pod !== undefined && reservation.pod?.uid === pod.uid) ||
    claimsOf(members).some(({ key }) => reservation.claims.includes(key))
  );
}

/** The reservations on a node for pods that are about to start there, or wait for borrowers to leave. */
export function startingOn(cluster: Cluster, node: string): Reservation[] {
  return cluster.reservationsOn(node).filter(({ pod, claims, cause, assumed }) => {
    // Filter can come before our watch shows a pod, but a Binding that is in doubt can outlast it.
    const now = pod && (podByUid(cluster, pod.uid) ?? (assumed ? pod : undefined));
    const claim = cluster.objects.claims.get(claims[0] ?? '');
    if (!now)
      return cause === 'reclaim' && claim !== undefined && waitingConsumerOf(cluster, claim) !== undefined;
    return cause !== 'room' && !now.borrows && !now.deleting && (now.node ?? now.pin) === undefined;
  });
}

/** The GPUs of those that are for a VMI whose pod has yet to be made. */
export function unitsWithoutPod(cluster: Cluster, starting: readonly Reservation[]): Units {
  const keys = starting.flatMap(({ pod, claims }) => (pod ? [] : claims));
  const claims = keys.flatMap((key) => cluster.objects.claims.get(key) ?? []);
  return unitsOf(cluster, claims);
}

/** What all but the borrowers use of a node, with the pods that are pinned to it and those of `starting`. */
export function usedOn(
  cluster: Cluster,
  node: string,
  starting: readonly Reservation[],
  except?: Pod,
): Units {
  const borrowers = borrowersOn(cluster, node);
  const isOurs = (pod: Pod): boolean =>
    pod.node !== undefined || cluster.objects.claims.by('pod', pod.uid).length > 0;
  const pods = cluster.objects.pods
    .by('node', node)
    .filter((pod) => pod.uid !== except?.uid && !borrowers.includes(pod) && isOurs(pod));
  const ordinary = Object.keys(cluster.objects.nodes.get(node)?.host ?? NO_UNITS).map(
    (resource) => [resource, cluster.account(node, resource).ordinary] as const,
  );
  const ofPods = sumTaken([...pods, ...starting.flatMap(({ pod }) => pod ?? [])]);
  return plus(plus(ofPods, unitsWithoutPod(cluster, starting)), Object.fromEntries(ordinary));
}

/** By how much `used` is more than a node has, of the resources in `of`. */
export function excessOn(cluster: Cluster, node: string, used: Units, of: Iterable<string>): Units {
  const excess = Array.from(of, (resource) => {
    return [resource, (used[resource] ?? 0) - cluster.account(node, resource).allocatable] as const;
  });
  return Object.fromEntries(excess.filter(([, units]) => units > 0));
}

/**
 * Whether a pod could start on a node only once borrowers have left. Room that they have left goes first to
 * whoever they left for. Apart from that and Bindings in doubt, a node that kube-scheduler has named has room.
 */
export function isLentOut(demand: Demand, node: string): boolean {
  const { whole: cluster, request } = demand;
  const [bound, binding] = [borrowersOn(cluster, node), borrowersBindingTo(cluster, node)];
  if (bound.length + binding.length === 0) return false;
  const starting = startingOn(cluster, node);
  const own = starting.findIndex((reservation) => isFor(request, reservation));
  const ahead = starting.filter(
    ({ cause }, index) => index !== own && (cause !== 'reclaim' || own < 0 || index < own),
  );
  const seesAll = binding.length === 0 && !ahead.some(({ cause }) => cause === 'reclaim');
  if (typeof request.feasible === 'object' && seesAll) return false;
  const [needed, lent] = [neededBy(demand), sumTaken([...bound, ...binding])];
  const used = plus(plus(usedOn(cluster, node, ahead, request.pod), lent), needed);
  return Object.keys(excessOn(cluster, node, used, Object.keys(needed))).some((resource) => resource in lent);
}

// Which borrowers must leave a node. It follows from the present state, so a new leader finds the same.
import { coveredPod } from '../claim/lifecycle.js';
import type { Demand } from '../fit/demand.js';
import { heldOn } from '../model/claim.js';
import { type Cluster, isGpu, resourcesOf } from '../model/cluster.js';
import { placeOf, type Pod } from '../model/consumer.js';
import { olderFirst } from '../model/objects.js';
import type { Reservation } from '../model/request.js';
import { beyond, isEmpty, NO_UNITS, plus, type Units } from '../model/units.js';
import {
  borrowersOn,
  excessOn,
  isFor,
  neededBy,
  startingOn,
  sumTaken,
  takenBy,
  unitsWithoutPod,
  usedOn,
} from './in-use.js';
import { bookedSoon } from './lendable.js';
import { isKeptEmpty, noticeOf } from './rules.js';

/** kubelet reports a pod's end a moment after its grace has run out. */
const SLACK_MS = 10_000;
const MOST_SUBSETS_TRIED = 2000;

/** From when a borrower that has been told to stop has outstayed its grace. */
export function overstaysAt({ deletion }: Pod): number {
  return (deletion?.deadline ?? Infinity) + SLACK_MS;
}

/** One that has deleted itself with a longer grace has not. */
export function hasNotice(cluster: Cluster, pod: Pod): boolean {
  return pod.deletion !== undefined && pod.deletion.grace <= noticeOf(cluster, pod);
}

/** For the pods that wait on a node, the claims there that are kept empty, and the bookings that are about to start. */
export function victimsOn(cluster: Cluster, node: string): Pod[] {
  const starting = startingOn(cluster, node);
  const { pods, claims } = cluster.objects;
  const waiting = [
    ...starting.flatMap(({ cause, pod }) => (cause === 'reclaim' && pod) || []),
    ...pods
      .by('node', node)
      .filter((pod) => !pod.node && !pod.deleting && claims.by('pod', pod.uid).length > 0),
  ];
  const kept = keptEmptyOn(cluster, node, starting);
  const wanted = Object.keys({ ...sumTaken(waiting), ...unitsWithoutPod(cluster, starting), ...kept });
  const { candidates, missing } = shortageOn(
    cluster,
    node,
    plus(usedOn(cluster, node, starting), kept),
    wanted,
  );
  // What no eviction would free, as that of a failed card, is no reason to spare those that help.
  return fewestCovering(candidates, beyond(missing, beyond(missing, sumTaken(candidates)))) ?? [];
}

/** Whom a request would cost there. Undefined if they would not free enough, as when one outstays its grace. */
export function victimsFor(demand: Demand, node: string): Pod[] | undefined {
  const { whole: cluster, request } = demand;
  const others = startingOn(cluster, node).filter((reservation) => !isFor(request, reservation));
  const [needed, lent] = [neededBy(demand), sumTaken(borrowersOn(cluster, node))];
  const used = plus(usedOn(cluster, node, others, request.pod), needed);
  const wanted = Object.keys(needed).filter((resource) => resource in lent);
  const { candidates, missing } = shortageOn(cluster, node, used, wanted);
  // What is lacking even without borrowers is kube-scheduler's to free.
  return fewestCovering(candidates, beyond(missing, excessOn(cluster, node, used, wanted)));
}

function keptEmptyOn(cluster: Cluster, node: string, starting: readonly Reservation[]): Units {
  const held = cluster.objects.claims.by('node', node).filter((claim) => heldOn(claim) === node);
  const used = held.filter(
    (claim) =>
      placeOf(coveredPod(cluster, claim)) === node ||
      starting.some(({ claims }) => claims.includes(claim.key)),
  );
  const empty = held.filter((claim) => !used.includes(claim) && isKeptEmpty(cluster, claim));
  const booked = Object.keys(cluster.objects.nodes.get(node)?.allocatable ?? NO_UNITS)
    .filter((resource) => isGpu(cluster, resource))
    .map((resource) => [resource, bookedSoon(cluster, node, resource, [...used, ...empty])] as const);
  return plus(resourcesOf(cluster, empty), Object.fromEntries(booked.filter(([, units]) => units > 0)));
}

/** What would be missing once those that have had notice have left, and who could be given it. */
function shortageOn(
  cluster: Cluster,
  node: string,
  used: Units,
  wanted: readonly string[],
): { candidates: Pod[]; missing: Units } {
  const borrowers = borrowersOn(cluster, node);
  const staying = borrowers.filter((pod) => !hasNotice(cluster, pod) || cluster.now() >= overstaysAt(pod));
  const candidates = borrowers
    .filter((pod) => !hasNotice(cluster, pod))
    .sort((a, b) => Number(b.deleting) - Number(a.deleting) || a.priority - b.priority || olderFirst(b, a));
  return { candidates, missing: excessOn(cluster, node, plus(used, sumTaken(staying)), wanted) };
}

/** The fewest that free `missing`; of as few, the first in the order given. */
function fewestCovering(pods: readonly Pod[], missing: Units): Pod[] | undefined {
  if (!isEmpty(beyond(missing, sumTaken(pods)))) return undefined;
  let tries = MOST_SUBSETS_TRIED;
  const largest = (resource: string): number => Math.max(...pods.map((pod) => takenBy(pod)[resource] ?? 0));
  const sizes = new Map(Object.keys(missing).map((resource) => [resource, largest(resource)]));
  const search = (from: number, most: number, left: Units): Pod[] | undefined => {
    if (isEmpty(left)) return [];
    if (Object.entries(left).some(([resource, units]) => units > most * (sizes.get(resource) ?? 0)))
      return undefined;
    for (const [index, pod] of pods.entries()) {
      if (index < from || !Object.keys(left).some((resource) => resource in takenBy(pod))) continue;
      // Past the bound it is no longer the fewest, but the first that help.
      if (tries-- < 0 && most < pods.length - from) return undefined;
      const rest = search(index + 1, most - 1, beyond(left, takenBy(pod)));
      if (rest) return [pod, ...rest];
    }
    return undefined;
  };
  for (let most = 0; ; most++) {
    const victims = search(0, most, missing);
    if (victims) return victims;
  }
}

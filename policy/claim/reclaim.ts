// Taking a share back. Pods without GPUs never ask us, so they can use a held share. Its owner then gets a
// priority at admission, and kube-scheduler evicts them for it.
import { type Claim, heldOn } from '../model/claim.js';
import { type Cluster, sharesOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import type { GpuClass } from '../model/objects.js';
import { claimsOf, type Request } from '../model/request.js';
import { beyond, isEmpty, type Units } from '../model/units.js';
import { coveredPod } from './lifecycle.js';

/** The longest that a node is tainted for one pod. It covers the grace periods of ordinary victims. */
export const LONGEST_RECLAIM_MS = 180_000;

export function isWithinShares(requests: Units, shares: Units): boolean {
  return !isEmpty(shares) && isEmpty(beyond(requests, shares));
}

/** A set has the lowest priority of its classes, and none unless each has one. */
export function priorityClassOf(
  classes: readonly Pick<GpuClass, 'priorityClassName'>[],
  valueOf: (name: string) => number | undefined,
): string | undefined {
  const names = classes.map(({ priorityClassName = '' }) => priorityClassName);
  if (names.some((name) => valueOf(name) === undefined)) return undefined;
  return names.sort((a, b) => (valueOf(a) ?? 0) - (valueOf(b) ?? 0))[0];
}

/** The node on which a consumer's pod takes its share back, if it has its class's priority for that. */
export function reclaimsOn(cluster: Cluster, { pod, members }: Request): string | undefined {
  const name = pod?.priorityClassName;
  if (!pod || name === undefined) return undefined;
  const claims = claimsOf(members);
  const node = heldOn(claims[0]);
  const isEntitled =
    claims.length === members.length &&
    claims.every((claim) => !claim.isTemplate && heldOn(claim) === node) &&
    claims.some(({ className }) => cluster.objects.classes.get(className)?.priorityClassName === name) &&
    isWithinShares(pod.requests, sharesOf(cluster, claims));
  return isEntitled ? node : undefined;
}

/**
 * Whether a pod may evict before our watches show all that its bind needs. A launcher is often that early, and
 * kube-scheduler does not try again when we drop its victims.
 */
export function mayEvictEarly(cluster: Cluster, request: Request): boolean {
  const covered = claimsOf(request.members).map((claim) => coveredPod(cluster, claim));
  return (
    reclaimsOn(cluster, request) !== undefined && covered.every((pod) => !pod || pod.uid === request.pod?.uid)
  );
}

/** The claims that cover a pod where it is. */
export function claimsCovering({ objects }: Cluster, pod: Pod): Claim[] {
  return objects.claims
    .by('pod', pod.uid)
    .filter((claim) => claim.namespace === pod.namespace && heldOn(claim) === pod.node);
}

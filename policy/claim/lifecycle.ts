// When a claim is in use, when it lets go of its consumer, and when it goes itself.
import type { Claim } from '../model/claim.js';
import { type Cluster, podByUid } from '../model/cluster.js';
import { type Consumer, placeOf, type Pod } from '../model/consumer.js';
import { isNamedBy } from './attachment.js';
import { consumerAt, isReplaceable, isRunning } from './consumers.js';
import { isStray } from './members.js';

/** The consumer that a claim is attached to, if that still exists. */
export function holderOf(cluster: Cluster, claim: Claim): Consumer | undefined {
  return consumerAt(cluster, claim.namespace, claim.attachedTo);
}

/** The pod that a claim covers, if that still exists. */
export function coveredPod(cluster: Cluster, { namespace, attachedTo }: Claim): Pod | undefined {
  const pod = podByUid(cluster, attachedTo?.podUid);
  return pod?.namespace === namespace ? pod : undefined;
}

/** Whether its consumer has started on it, or is pinned to it. Such a claim is never moved to make way. */
export function inUse(cluster: Cluster, claim: Claim): boolean {
  if (!claim.attachedTo) return false;
  const pod = coveredPod(cluster, claim);
  return (pod !== undefined && placeOf(pod) === claim.node) || isRunning(holderOf(cluster, claim));
}

/** Whether all that uses a claim is a launcher that we have pinned, and could have replaced. */
export function isOnlyPinned(cluster: Cluster, claim: Claim): boolean {
  if (claim.attachedTo?.kind !== 'vmi') return false;
  const [pin, holder] = [coveredPod(cluster, claim)?.pin, holderOf(cluster, claim)];
  const waits = pin !== undefined && pin === claim.node && holder?.finished === false && !isRunning(holder);
  return waits && isReplaceable(cluster, holder);
}

/** The pods of a claim's consumer that have yet to be told to stop, at the end of its term. */
export function podsToStop(cluster: Cluster, claim: Claim): Pod[] {
  if (!claim.attachedTo) return [];
  // After a migration, a VMI runs in another pod than the one that its claim covers.
  const launchers = cluster.objects.pods.by('vmi', claim.attachedTo.uid ?? '');
  return [...new Set([coveredPod(cluster, claim), ...launchers])].filter(
    (pod): pod is Pod => pod?.namespace === claim.namespace && placeOf(pod) !== undefined && !pod.deleting,
  );
}

export type Release = 'detach' | 'detach-after-grace' | 'delete' | 'finalize';

/** How a claim lets go now, if at all. */
export function releaseOf(cluster: Cluster, claim: Claim): Release | undefined {
  // Its finalizer keeps it for as long as its consumer runs.
  if (!claim.deleting && isStray(cluster, claim)) return 'delete';
  if (claim.attachedTo) {
    const holder = holderOf(cluster, claim);
    const pod = coveredPod(cluster, claim);
    // An Expired claim stays attached only until what ran on it has stopped.
    const isStopping = (): boolean => placeOf(pod) !== undefined || podsToStop(cluster, claim).length > 0;
    if (claim.phase === 'Expired' ? isStopping() : isNeeded(claim, holder, pod)) return undefined;
    // We write a UID, and only of what we have seen. A stranger may be about to create the consumer.
    if (claim.attachedTo.uid === undefined && !holder) return 'detach-after-grace';
  }
  if (claim.deleting) return 'finalize';
  const owner = consumerAt(cluster, claim.namespace, claim.owner);
  if (claim.isTemplate && !(owner?.finished === false && isNamedBy(claim, owner))) return 'delete';
  return claim.attachedTo && 'detach';
}

/** The pod must be finished as well as its consumer, or every stop would count the GPUs twice. */
function isNeeded(claim: Claim, holder: Consumer | undefined, pod: Pod | undefined): boolean {
  if (!holder || holder.finished) return pod?.finished === false;
  return (
    isNamedBy(claim, holder) ||
    placeOf(pod) !== undefined ||
    isRunning(holder) ||
    claim.attachedTo?.uid === undefined
  );
}

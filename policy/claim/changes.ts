// Edits of a claim that is granted. What takes less is granted at once. What takes more is an order for the
// difference, and until that is granted the claim keeps all that it has.
import { type Cluster, resourceOf, unitsOf } from '../model/cluster.js';
import { wholeSecond } from '../model/interval.js';
import { type Allocation, type Claim, type Consumer, grantedOn, isGranted } from '../model/objects.js';
import { memberOf, type Request } from '../model/request.js';
import { idleRequest } from '../plan/requests.js';
import { currentPod } from './consumers.js';
import { coveredPod, holderOf, inUse } from './lifecycle.js';
import { attachedWith, idleSetOf, waitingConsumerOf } from './sets.js';
import { allocationOf, askedTerm, resizedShare, unenforceable } from './terms.js';

function askedEnd(cluster: Cluster, claim: Claim): number {
  return askedTerm(cluster, claim.namespace, memberOf(claim)).until ?? Infinity;
}

/** Whether a claim asks for something else than it has. */
export function asksForChange(cluster: Cluster, claim: Claim): boolean {
  return (
    isGranted(claim) &&
    (claim.asked.count !== claim.count || askedEnd(cluster, claim) !== (claim.until ?? Infinity))
  );
}

/** What a claim has once it has given up all that it can of what it no longer asks for; undefined for no change. */
export function reduction(cluster: Cluster, claim: Claim): Allocation | undefined {
  const count = Math.min(claim.count, Math.max(claim.asked.count, leastCount(cluster, claim)));
  const { from, until = Infinity } = askedTerm(cluster, claim.namespace, memberOf(claim));
  // An end that is set in the past does not take back time that has been held.
  const end = Math.max(until, wholeSecond(cluster.now()));
  const isShorter = end < (claim.until ?? Infinity) && (claim.until !== undefined || !unenforceable(cluster));
  if (count === claim.count && !isShorter) return undefined;
  return {
    ...allocationOf(claim),
    count,
    share: resizedShare(cluster, claim, count),
    ...(isShorter && { from, until: end }),
  };
}

/** The consumer that uses a claim, or waits for it. */
function userOf(cluster: Cluster, claim: Claim): Consumer | undefined {
  return holderOf(cluster, claim) ?? waitingConsumerOf(cluster, claim);
}

/** A claim in use keeps what its pod needs of it. */
function leastCount(cluster: Cluster, claim: Claim): number {
  const user = userOf(cluster, claim);
  const pod = coveredPod(cluster, claim) ?? (user && currentPod(cluster, user));
  if (!pod || pod.finished) return user && !user.finished ? claim.count : 0;
  const resource = resourceOf(cluster, claim) ?? '';
  const named = (user?.claimRefs ?? []).flatMap(
    ({ name }) => cluster.objects.claims.get(`${claim.namespace}/${name}`) ?? [],
  );
  const set = new Set([claim, ...attachedWith(cluster, claim), ...named]);
  const spare = (unitsOf(cluster, set)[resource] ?? 0) - (pod.units[resource] ?? 0);
  return claim.count - Math.max(0, spare);
}

/** What a claim would have with its later end; undefined if it asks for none. */
export function extension(cluster: Cluster, claim: Claim): Allocation | undefined {
  const term = askedTerm(cluster, claim.namespace, memberOf(claim));
  const isLater = (term.until ?? Infinity) > (claim.until ?? Infinity);
  return isLater ? { ...allocationOf(claim), ...term } : undefined;
}

/** What a claim would have with more units; undefined if it asks for none. */
export function growth(cluster: Cluster, claim: Claim): Allocation | undefined {
  const { count } = claim.asked;
  return count > claim.count
    ? { ...allocationOf(claim), count, share: resizedShare(cluster, claim, count) }
    : undefined;
}

/** The order for a change. An idle claim may go to another node for it, with its whole set. */
export function changeRequest(cluster: Cluster, claim: Claim, change: Allocation): Request {
  const changed = { ...memberOf(claim), count: change.count, change };
  const user = userOf(cluster, claim);
  const staysPut =
    inUse(cluster, claim) || (user !== undefined && !user.finished && claim.phase !== 'Booked');
  if (staysPut) {
    const feasible = ({ name }: { name: string }): boolean => name === grantedOn(claim);
    return { namespace: claim.namespace, cause: 'change', members: [changed], feasible };
  }
  const { claims, vm } = idleSetOf(cluster, claim);
  const set = { claims: claims.filter((other) => grantedOn(other) !== undefined), vm };
  const request = idleRequest(claim.namespace, set, 'change');
  const members = request.members.map((member) => (member.claim === claim ? changed : member));
  return { ...request, members };
}

// Edits of a claim that is granted. What takes less is granted at once. What takes more is an order for the
// difference, and until that is granted the claim keeps all that it has.
import { type Allocation, type Claim, grantedOn, isGranted } from '../model/claim.js';
import { type Cluster, resourceOf, unitsOf } from '../model/cluster.js';
import { claimKeysOf, type Consumer } from '../model/consumer.js';
import { wholeSecond } from '../model/interval.js';
import { olderFirst } from '../model/objects.js';
import { memberOf, type Request } from '../model/request.js';
import { idleRequest } from '../plan/requests.js';
import { schedule } from '../plan/schedule.js';
import { currentPod, vmOf } from './consumers.js';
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
  const isShorter =
    end < (claim.until ?? Infinity) &&
    (claim.until !== undefined || !unenforceable(cluster, coveredPod(cluster, claim)));
  if (count === claim.count && !isShorter) return undefined;
  return {
    ...allocationOf(claim),
    count,
    share: resizedShare(cluster, claim, count),
    ...(isShorter && { from, until: end }),
  };
}

/** The consumer that uses a claim, or waits for it. */
export function userOf(cluster: Cluster, claim: Claim): Consumer | undefined {
  return holderOf(cluster, claim) ?? waitingConsumerOf(cluster, claim);
}

/** A claim in use keeps what its pod needs of it. Of several that shrink, the oldest gives up its part first. */
function leastCount(cluster: Cluster, claim: Claim): number {
  const user = userOf(cluster, claim);
  const pod = coveredPod(cluster, claim) ?? (user && currentPod(cluster, user));
  if (!pod || pod.finished) return user && !user.finished ? claim.count : 0;
  const resource = resourceOf(cluster, claim) ?? '';
  const set = [claim, ...usedWith(cluster, claim)].filter((other) => resourceOf(cluster, other) === resource);
  const givenUp = set
    .filter((other) => olderFirst(other, claim) < 0)
    .reduce((sum, { count, asked }) => sum + Math.max(0, count - asked.count), 0);
  const spare = (unitsOf(cluster, set)[resource] ?? 0) - (pod.units[resource] ?? 0) - givenUp;
  return claim.count - Math.max(0, spare);
}

/** The other granted claims of its consumer, or else of its VirtualMachine. */
function usedWith(cluster: Cluster, claim: Claim): Claim[] {
  const named = claimKeysOf(userOf(cluster, claim) ?? vmOf(cluster, claim.key)) ?? [];
  const others = inUse(cluster, claim)
    ? attachedWith(cluster, claim).filter(({ node }) => node === claim.node)
    : named.flatMap((key) => cluster.objects.claims.get(key) ?? []);
  return others.filter((other) => other !== claim && isGranted(other));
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

/** The orders for a change, to be tried in turn: in place, and then, if it is idle, with its whole set anywhere. */
function changeRequests(cluster: Cluster, claim: Claim, change: Allocation): [Request, Request?] {
  const changed = { ...memberOf(claim), count: change.count, change };
  const others = usedWith(cluster, claim);
  const feasible = ({ name }: { name: string }): boolean => name === grantedOn(claim);
  const inPlace = {
    namespace: claim.namespace,
    cause: 'change',
    members: [changed],
    feasible,
    beside: others,
  } as const;
  const user = userOf(cluster, claim);
  if (inUse(cluster, claim) || (user?.finished === false && claim.phase !== 'Booked')) return [inPlace];
  const { claims, vm } = idleSetOf(cluster, claim);
  const set = { claims: claims.filter((other) => grantedOn(other) !== undefined), vm };
  const request = idleRequest(claim.namespace, set, 'change');
  const members = request.members.map((member) => (member.claim === claim ? changed : member));
  return [inPlace, { ...request, members, beside: others.filter((other) => !set.claims.includes(other)) }];
}

/** The order for a change. */
export function changeRequest(cluster: Cluster, claim: Claim, change: Allocation): Request {
  const [inPlace, anywhere] = changeRequests(cluster, claim, change);
  return anywhere && !schedule(cluster, inPlace).plan ? anywhere : inPlace;
}

// The next write of an assignment, worked out from the claims as they are now. So a retry after a conflict
// and the finishing of a predecessor's move are the same thing.
import { coveredPod } from '../../policy/claim/lifecycle.js';
import { dueTo } from '../../policy/claim/members.js';
import { stillHasRoom } from '../../policy/fit/room.js';
import { type Allocation, type Claim, grantedOn, isGranted } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { placeOf, refersTo } from '../../policy/model/consumer.js';
import type { Assignment } from '../../policy/model/request.js';
import { sameAttachment, type StatusChange } from '../api/claim-status.js';
import { FINALIZER } from '../api/keys.js';

export type Step =
  | { readonly is: 'done' }
  | { readonly is: 'failed'; readonly why: string }
  | { readonly is: 'write'; readonly claim: Claim; readonly change: StatusChange | 'finalizer' };

export const NO_ROOM = 'the node no longer has room';
const TAKEN = 'a GPUClaim was deleted, edited or taken meanwhile';

/** The claim that announces the assignment's move. */
export function carrierOf(cluster: Cluster, assignment: Assignment): Claim | undefined {
  return present(cluster, assignment).find((claim) => claim.move?.node === assignment.node);
}

/** Whether a member of the announced move has arrived. */
export function hasBegun(cluster: Cluster, assignment: Assignment): boolean {
  const members = carrierOf(cluster, assignment)?.move?.members ?? [];
  return present(cluster, assignment).some(
    (claim) => grantedOn(claim) === assignment.node && members.some(({ uid }) => uid === claim.uid),
  );
}

export function nextStep(cluster: Cluster, assignment: Assignment): Step {
  const { node, attach } = assignment;
  const write = (claim: Claim, change: StatusChange | 'finalizer'): Step => ({ is: 'write', claim, change });
  const members = present(cluster, assignment).filter((claim) => isAvailable(cluster, claim, assignment));
  const carrier = carrierOf(cluster, assignment);
  const arriving = members.filter((claim) => grantedOn(claim) !== node);
  const changing = members.filter((claim) => newGrant(claim, assignment));
  const fits = arriving.length + changing.length === 0 || stillHasRoom(cluster, assignment);
  // Once one member has moved, the rest follow even if another has dropped out.
  if (!fits || (members.length < assignment.claims.length && !hasBegun(cluster, assignment)))
    return carrier ? write(carrier, { move: null }) : { is: 'failed', why: fits ? TAKEN : NO_ROOM };

  const bare = arriving.find((claim) => !claim.deleting && !claim.finalizers.includes(FINALIZER.claim));
  if (bare) return write(bare, 'finalizer');
  if (!carrier && arriving[0] && needsAnnouncing(arriving, assignment)) {
    const moving = arriving.map((claim) => ({ name: claim.name, uid: claim.uid, from: grantedOn(claim) }));
    return write(arriving[0], { move: { node, members: moving } });
  }

  const unsettled = members.filter(
    (claim) =>
      grantedOn(claim) !== node ||
      changing.includes(claim) ||
      (attach && !sameAttachment(claim.attachedTo, attach)),
  );
  // The announcement goes last, with its carrier's own move.
  const claim = unsettled.find((other) => other !== carrier) ?? unsettled[0];
  if (!claim) return carrier ? write(carrier, { move: null }) : { is: 'done' };
  return write(claim, {
    hold: { on: node },
    grant: newGrant(claim, assignment),
    ...(attach && { attachedTo: attach }),
    move: null,
    waiting: null,
  });
}

function present({ objects }: Cluster, { claims }: Assignment): Claim[] {
  return claims.flatMap(({ key, uid }) => {
    const claim = objects.claims.get(key);
    return claim?.uid === uid ? [claim] : [];
  });
}

/** The allocation that the assignment has yet to write. */
function newGrant(claim: Claim, { grants }: Assignment): Allocation | undefined {
  const grant = grants?.get(claim.key);
  const isWritten =
    isGranted(claim) &&
    grant?.count === claim.count &&
    grant.until === claim.until &&
    grant.isBooking === (claim.phase === 'Booked');
  return isWritten ? undefined : grant;
}

function isAvailable(cluster: Cluster, claim: Claim, assignment: Assignment): boolean {
  const { node, attach } = assignment;
  if (hasChangedSince(claim, assignment)) return false;
  if (claim.phase === 'Expired' || isNoLongerDue(cluster, claim, assignment)) return false;
  const ours = attach?.uid !== undefined && refersTo(claim.attachedTo, { ...attach, uid: attach.uid });
  if (attach && claim.attachedTo && !ours) return false;
  if (claim.deleting && (attach ? !ours : grantedOn(claim) === undefined)) return false;
  return (placeOf(coveredPod(cluster, claim)) ?? node) === node;
}

/** What was decided on is no longer what it asks for, or it has lost its group or its allocation since. */
function hasChangedSince(claim: Claim, assignment: Assignment): boolean {
  const grant = newGrant(claim, assignment);
  const decided = assignment.claims.find(({ uid }) => uid === claim.uid);
  if (grant && claim.generation !== decided?.generation) return true;
  if (decided && claim.group?.uid !== decided.group?.uid) return true;
  return !isGranted(claim) && (!grant || (decided !== undefined && isGranted(decided)));
}

/** One that has been marked Lost meanwhile is placed afresh, as its node may take nothing new. */
function isNoLongerDue(cluster: Cluster, claim: Claim, assignment: Assignment): boolean {
  const isUnwritten = newGrant(claim, assignment) !== undefined || claim.phase === 'Lost';
  return assignment.cause === 'group' && isUnwritten && !dueTo(cluster, claim);
}

/**
 * A successor fences Pending and Lost claims unasked, but must be told of any other that a late write
 * could move; and it must be told of a set, to finish it.
 */
function needsAnnouncing(arriving: readonly Claim[], { cause }: Assignment): boolean {
  return (
    arriving.some((claim) => grantedOn(claim) !== undefined) || (arriving.length > 1 && cause !== 'adoption')
  );
}

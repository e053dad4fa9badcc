// The only writer of placements: reserve, write, confirm.
//
// An assignment is reserved in the ledger in the same turn of the event loop in which it was decided. Its
// claims are then written one by one (steps.ts), and after them its pod (pod-step.ts). The reservation ends
// when the ledger has the result, or when no write can land any more. A move is first announced in one
// member's status, which holds both nodes and lets anyone finish it.
import { isDeepStrictEqual } from 'node:util';
import { stillHasRoom } from '../../policy/fit/room.js';
import { grantedOn } from '../../policy/model/claim.js';
import type { Assignment, Plan } from '../../policy/model/request.js';
import { backingOff } from '../../policy/quota/admit.js';
import { holdersOf, UNTIL_RETRY_MS } from './assumed.js';
import type { Context } from './context.js';
import { isPlaced, placePod, type PodStep } from './pod-step.js';
import { carrierOf, hasBegun, nextStep } from './steps.js';
import { patchStatus, setFinalizer, type Write } from './writes.js';

/** An assignment that is not announced gives its units back after this many conflicts. */
const MOST_CONFLICTS = 8;
/** After these, a hold that must move is Lost. */
const REPEATS_FOR_A_HOLD = 4;

/** Why it failed, or undefined. */
export type Failure = string | undefined;

/**
 * Reserves a whole plan before it first yields. If it has moves, only they are written: the room that they
 * make stays reserved for the request, which is decided again when they end.
 */
export async function commit(
  context: Context,
  { assignment, moves }: Plan,
  podStep?: PodStep,
): Promise<Failure> {
  if (moves.length === 0) return carryOut(context, assignment, podStep);
  return moveFor(context, [assignment], moves);
}

/** A group's assignments are all decided by one write of its status. Its members follow when they are reconciled. */
export interface GroupCommit {
  readonly assignments: readonly Assignment[];
  readonly moves: readonly Assignment[];
  readonly write: Write;
}

export async function commitGroup(
  context: Context,
  { assignments, moves, write }: GroupCommit,
): Promise<Failure> {
  const { cluster, ledger, locks, writer, committing } = context;
  if (moves.length > 0) return moveFor(context, assignments, moves);
  for (const assignment of assignments) context.assumed.forget(holdersOf(assignment));
  const reservations = assignments.map((each) =>
    ledger.reserve({ ...each, assumed: false, ...holdersOf(each) }),
  );
  for (const reservation of reservations) committing.add(reservation);
  const isThere = ({ uid }: { uid: string }): boolean =>
    cluster.objects.claims.by('uid', uid)[0]?.deleting === false;
  const isWanted = (): boolean =>
    assignments.every((each) => stillHasRoom(cluster, each) && each.claims.every(isThere));
  return locks.exclusively([write.object.uid], async () => {
    try {
      const outcome = await writer.send({ ...write, verb: 'place' }, { isWanted });
      if (outcome.is === 'unwanted') await writer.pause(2);
      return outcome.is === 'written' ? undefined : `the grant was not written: ${outcome.is}`;
    } finally {
      for (const reservation of reservations) {
        committing.delete(reservation);
        ledger.release(reservation);
      }
    }
  });
}

async function moveFor(
  context: Context,
  assignments: readonly Assignment[],
  moves: readonly Assignment[],
): Promise<Failure> {
  const rooms = assignments.flatMap((each) => context.assumed.assume({ ...each, cause: 'room' }) ?? []);
  try {
    return (await Promise.all(moves.map((move) => carryOut(context, move)))).find(Boolean);
  } finally {
    for (const room of rooms) context.assumed.expire(room, UNTIL_RETRY_MS);
  }
}

async function carryOut(context: Context, assignment: Assignment, podStep?: PodStep): Promise<Failure> {
  const { cluster, ledger, locks, changes, writer, committing } = context;
  const { node, cause, pod, claims, grants } = assignment;
  const reservation = ledger.reserve({ node, cause, grants, assumed: false, ...holdersOf(assignment) });
  committing.add(reservation);
  try {
    const failure = await locks.exclusively(
      claims.map(({ uid }) => uid),
      async () =>
        (await writeClaims(context, assignment, podStep?.is === 'bind')) ??
        (podStep && placePod(context, assignment, podStep)),
    );
    if (podStep?.is === 'bind') podStep.report(failure);
    // The release brings the next attempt, unless it stands aside or kube-scheduler backs off.
    else if (failure !== undefined && !backingOff(cluster, [...claims, pod])) await writer.pause(2);
    if (failure === undefined && podStep && pod)
      await changes.until(pod.uid, () => isPlaced(cluster, pod, podStep));
    return failure;
  } finally {
    committing.delete(reservation);
    ledger.release(reservation);
  }
}

async function writeClaims(context: Context, assignment: Assignment, urgent: boolean): Promise<Failure> {
  const { cluster, store, writer } = context;
  context.runtime.signal.throwIfAborted();
  let wasAnnounced = assignment.cause === 'resume';
  for (let conflicts = 0; ;) {
    const step = nextStep(cluster, assignment);
    if (step.is !== 'write') return step.is === 'failed' ? step.why : undefined;
    const { claim, change } = step;
    // Going there after all would be a new decision, and the node may no longer take one.
    if (carrierOf(cluster, assignment)) wasAnnounced = true;
    else if (wasAnnounced && grantedOn(claim) !== assignment.node) return 'the move was withdrawn';
    const write = change === 'finalizer' ? setFinalizer(claim, true) : patchStatus(cluster, claim, change);
    if (!write) throw new RangeError(`a step would not change GPUClaim ${claim.key}`);
    const isWanted = (): boolean => isDeepStrictEqual(nextStep(cluster, assignment), step);
    const repeats = claim.phase === 'Pending' ? 0 : REPEATS_FOR_A_HOLD;
    const outcome = await writer.send({ ...write, verb: 'place' }, { isWanted, urgent, repeats });
    if (outcome.is === 'refused') {
      await withdraw(context, assignment);
      return `GPUClaim ${claim.name} cannot be written: ${outcome.why}`;
    }
    if (outcome.is === 'written' && store.isSuperseded('claims', claim)) continue;
    if (++conflicts >= MOST_CONFLICTS && !carrierOf(cluster, assignment))
      return `GPUClaim ${claim.name} keeps changing`;
    await writer.pause(conflicts - 1);
  }
}

/** A move of which a member has arrived stays announced, and is resumed after the back-off. */
async function withdraw({ cluster, writer }: Context, assignment: Assignment): Promise<void> {
  const carrier = carrierOf(cluster, assignment);
  const write = carrier && patchStatus(cluster, carrier, { move: null });
  if (write) await writer.send(write, { isWanted: () => !hasBegun(cluster, assignment) });
}

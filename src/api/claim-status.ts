import type { Unstartable } from '../../policy/claim/startable.js';
import {
  type Allocation,
  type Attachment,
  type Claim,
  heldOn,
  isGranted,
  type LastRun,
  type Move,
  type Phase,
  type Rejection,
} from '../../policy/model/claim.js';
import type { Condition } from '../../policy/model/objects.js';
import type { Wait } from '../../policy/model/wait.js';
import { timestamp } from '../runtime/clock.js';
import { type Statement, withConditions } from './conditions.js';
import { hostQuantities } from './host-resources.js';
import { lastRunPatch } from './last-run.js';

/** What is left out stays as it is; null removes. */
export interface StatusChange {
  /** Hold or be booked on this node, or take this phase. `Unbooked` is Pending, and first in line. */
  readonly hold?: { readonly on: string } | 'Lost' | 'Pending' | 'Unbooked' | 'Expired';
  readonly attachedTo?: Attachment | null;
  readonly move?: Move | null;
  readonly waiting?: Wait | null | undefined;
  readonly unstartable?: Unstartable | null | undefined;
  readonly rejections?: readonly Rejection[];
  readonly lastRun?: LastRun | undefined;
  /** Its first allocation, or another. */
  readonly grant?: Allocation | undefined;
  /** Store a missing allocation even if nothing else changes. Any other write stores it in passing. */
  readonly allocate?: true;
}

/** The `Waiting` condition as it is stored. */
export function waitingOf(claim: Pick<Claim, 'conditions'> | undefined): Statement | undefined {
  return claim?.conditions.find((condition) => condition.type === 'Waiting');
}

const NOT_CHANGED = 'It keeps what it has. ';

/** For a claim that is granted, and whose edit is not. */
export function changeWaitOf({ reason, message }: Wait): Wait {
  return { reason, message: `${NOT_CHANGED}${message}` };
}

export function isChangeWait(waiting: Statement | undefined): boolean {
  return waiting?.message.startsWith(NOT_CHANGED) === true;
}

/** The `Startable` condition, which is stored only while it is False. */
export function unstartableOf(claim: Claim | undefined): Condition | undefined {
  return claim?.conditions.find((condition) => condition.type === 'Startable');
}

/** A merge patch of the status, or undefined when it says all that already. */
export function statusPatch(
  claim: Claim,
  change: StatusChange,
  now: number,
  enforced: boolean,
): { status: object } | undefined {
  const attachedTo = change.attachedTo === undefined ? claim.attachedTo : (change.attachedTo ?? undefined);
  const phase = phaseAfter(claim, change, attachedTo);
  const node =
    typeof change.hold === 'object' ? change.hold.on : isGranted({ phase }) ? claim.node : undefined;
  const conditions = withConditions(claim.conditions, statements(claim, phase, node, change, enforced), now);
  const status: Record<string, unknown> = {};
  if (phase !== claim.phase || !claim.hasStatus) status.phase = phase;
  if (node !== claim.node) status.nodeName = node ?? null;
  if (typeof change.hold === 'object' && phase !== 'Booked' && node !== heldOn(claim))
    status.boundAt = timestamp(now);
  if (!sameAttachment(attachedTo, claim.attachedTo)) status.attachedTo = attachmentOnWire(attachedTo);
  Object.assign(status, memoPatch(claim, change));
  if (conditions !== claim.conditions) status.conditions = conditions;
  const allocation = allocationPatch(claim, phase, change, now);
  const edit = editPatch(claim, now);
  const isAllocating = [change.allocate, change.grant].some(Boolean);
  // What waits needs its age, even if it waits for the same as before the edit.
  const isNews = [Object.keys(status).length, isAllocating && allocation, change.waiting && edit];
  return isNews.some(Boolean) ? { status: { ...allocation, ...edit, ...status } } : undefined;
}

function editPatch({ askedAt, generation }: Claim, now: number): object | undefined {
  return askedAt === undefined ? { edit: { generation, at: timestamp(now) } } : undefined;
}

function allocationPatch(
  claim: Claim,
  phase: Phase,
  { grant }: StatusChange,
  now: number,
): object | undefined {
  const { hasAllocation, count, lastRun } = claim;
  if (!isGranted({ phase })) return hasAllocation ? { allocation: null } : undefined;
  // A hold of an earlier release may have run, which an empty record says.
  const isOld = !hasAllocation && isGranted(claim);
  const record = isOld && !lastRun && !claim.isTemplate && { lastRun: {} };
  if (!grant) return isOld ? { allocation: { count }, ...record } : undefined;
  const allocation = {
    ...allocationOnWire(grant),
    ...(isGranted(claim) && grant.count !== count && { resizedAt: timestamp(now) }),
  };
  return { allocation, ...record };
}

/** For a merge patch. */
export function allocationOnWire({ count, share, from, until }: Allocation): object {
  const timeOrNull = (time: number | undefined): string | null =>
    time === undefined ? null : timestamp(time);
  return {
    count,
    resources: hostQuantities(share) ?? null,
    from: timeOrNull(from),
    until: timeOrNull(until),
  };
}

function memoPatch(claim: Claim, { move, rejections, lastRun, waiting }: StatusChange): object {
  const moved = move ?? (move === null && claim.move);
  const rejected =
    rejections &&
    rejections !== claim.rejections &&
    JSON.stringify(rejections) !== JSON.stringify(claim.rejections);
  return {
    ...(waiting === null && claim.queuePosition !== undefined && { queuePosition: null }),
    ...(lastRun && { lastRun: lastRunPatch(lastRun, claim.lastRun) }),
    ...(moved && { move: move && moveOnWire(move) }),
    ...(rejected && { rejectedNodes: rejectionsOnWire(rejections) }),
  };
}

export function sameAttachment(a: Attachment | undefined, b: Attachment | undefined): boolean {
  return a?.kind === b?.kind && a?.name === b?.name && a?.uid === b?.uid && a?.podUid === b?.podUid;
}

function phaseAfter(claim: Claim, { hold, grant }: StatusChange, attachedTo: Attachment | undefined): Phase {
  if (typeof hold === 'string') return hold === 'Unbooked' ? 'Pending' : hold;
  if (!hold && heldOn(claim) === undefined) return claim.phase;
  if (grant?.isBooking ?? claim.phase === 'Booked') return 'Booked';
  return attachedTo ? 'Attached' : 'Bound';
}

const NOT_ENFORCED = {
  status: 'False',
  reason: 'ObserveMode',
  message: 'gpu-ledger only observes: holds are not enforced, and other pods may take these GPUs.',
};

function statements(
  claim: Claim,
  phase: Phase,
  node: string | undefined,
  change: StatusChange,
  enforced: boolean,
): Record<string, Omit<Statement, 'type'> | undefined> {
  const { waiting, unstartable, grant = claim } = change;
  const holds = phase === 'Bound' || phase === 'Attached';
  const units = `${grant.count} ${claim.className} on ${node ?? ''}`;
  const held = `It holds ${units}${enforced ? '' : ', but holds are not enforced'}.`;
  const messages: Record<Phase, string> = {
    Pending: claim.isTemplate ? "It is bound when its consumer's pod is placed." : 'It holds no GPUs yet.',
    Booked: `It has booked ${units} from ${timestamp(grant.from ?? 0)}.`,
    Bound: held,
    Attached: held,
    Lost: `Its node${node ? ` ${node}` : ''} cannot serve it.`,
    Expired: 'Its term has ended. It holds nothing, and can be deleted.',
  };
  return {
    Ready: { status: holds ? 'True' : 'False', reason: phase, message: messages[phase] },
    ...bookedStatement(claim, phase, change),
    Enforced: enforced ? undefined : NOT_ENFORCED,
    // It is about an idle hold on one node.
    ...(unstartable !== undefined && {
      Startable: unstartable ? { status: 'False', ...unstartable } : undefined,
    }),
    ...((phase !== 'Bound' || node !== claim.node) && { Startable: undefined }),
    ...(waiting !== undefined && {
      Waiting: waiting ? { status: 'True', reason: waiting.reason, message: waiting.message } : undefined,
    }),
  };
}

const BOOKED = { status: 'True', reason: 'Confirmed', message: 'Its term is confirmed.' };
const UNBOOKED = {
  status: 'False',
  reason: 'NodeFailed',
  message: 'The node of its booking has failed. It is first in line for another.',
};

/** It stays True once the term has begun, so that whoever waits for it cannot miss it. */
function bookedStatement(claim: Claim, phase: Phase, { hold }: StatusChange): object {
  if (hold === 'Unbooked') return { Booked: UNBOOKED };
  if (phase === 'Pending') return claim.isUnbooked ? {} : { Booked: undefined };
  return { Booked: phase !== 'Expired' && claim.asked.startsAt !== undefined ? BOOKED : undefined };
}

// A merge patch keeps the keys that it does not mention, so each absent one is a null.
function attachmentOnWire(attachment: Attachment | undefined): object | null {
  if (!attachment) return null;
  return {
    vmi: null,
    pod: null,
    [attachment.kind]: attachment.name,
    uid: attachment.uid ?? null,
    podUID: attachment.podUid ?? null,
  };
}

function moveOnWire({ node, members }: Move): object {
  return {
    nodeName: node,
    members: members.map(({ name, uid, from }) => ({ name, uid, ...(from && { from }) })),
  };
}

function rejectionsOnWire(rejections: readonly Rejection[]): object | null {
  if (rejections.length === 0) return null;
  return rejections.map(({ node, reason, until, digest }) => ({
    nodeName: node,
    reason,
    until: timestamp(until),
    ...(digest && { nodeState: digest }),
  }));
}

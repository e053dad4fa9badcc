import type { Unstartable } from '../../policy/claim/startable.js';
import {
  type Attachment,
  type LastRun,
  type Claim,
  type Condition,
  heldOn,
  type Move,
  type Phase,
  type Rejection,
} from '../../policy/model/objects.js';
import { NO_UNITS, type Units } from '../../policy/model/units.js';
import type { Wait } from '../../policy/model/wait.js';
import { timestamp } from '../runtime/clock.js';
import { type Statement, withConditions } from './conditions.js';
import { hostQuantities } from './host-resources.js';
import { lastRunPatch } from './last-run.js';

/** What is left out stays as it is; null removes. */
export interface StatusChange {
  /** Hold on this node, be Lost, or be Pending again. */
  readonly hold?: { readonly on: string } | 'Lost' | 'Pending';
  readonly attachedTo?: Attachment | null;
  readonly move?: Move | null;
  readonly waiting?: Wait | null;
  readonly unstartable?: Unstartable | null | undefined;
  readonly rejections?: readonly Rejection[];
  readonly lastRun?: LastRun | undefined;
  /** The share that it is granted, should it stop being Pending. */
  readonly share?: Units;
  /** Store a missing allocation even if nothing else changes. Any other write stores it in passing. */
  readonly allocate?: true;
}

/** The `Waiting` condition as it is stored. */
export function waitingOf(claim: Claim | undefined): Statement | undefined {
  return claim?.conditions.find((condition) => condition.type === 'Waiting');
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
    typeof change.hold === 'object' ? change.hold.on : phase === 'Pending' ? undefined : claim.node;
  const conditions = withConditions(claim.conditions, statements(claim, phase, node, change, enforced), now);
  const status: Record<string, unknown> = {};
  if (phase !== claim.phase || !claim.hasStatus) status.phase = phase;
  if (node !== claim.node) status.nodeName = node ?? null;
  if (typeof change.hold === 'object' && node !== heldOn(claim)) status.boundAt = timestamp(now);
  if (!sameAttachment(attachedTo, claim.attachedTo)) status.attachedTo = attachmentOnWire(attachedTo);
  Object.assign(status, memoPatch(claim, change));
  if (conditions !== claim.conditions) status.conditions = conditions;
  const allocation = allocationPatch(claim, phase, change);
  const isNews = Object.keys(status).length > 0 || (change.allocate && allocation);
  return isNews ? { status: { ...allocation, ...status } } : undefined;
}

function allocationPatch(claim: Claim, phase: Phase, { share = NO_UNITS }: StatusChange): object | undefined {
  const { hasAllocation, count, lastRun } = claim;
  if (hasAllocation === (phase !== 'Pending')) return undefined;
  if (hasAllocation) return { allocation: null };
  if (claim.phase === 'Pending') return { allocation: { count, resources: hostQuantities(share) ?? null } };
  // A hold of an earlier release may have run, which an empty record says.
  return { allocation: { count }, ...(!lastRun && !claim.isTemplate && { lastRun: {} }) };
}

function memoPatch(claim: Claim, { move, rejections, lastRun }: StatusChange): object {
  const moved = move ?? (move === null && claim.move);
  const rejected =
    rejections &&
    rejections !== claim.rejections &&
    JSON.stringify(rejections) !== JSON.stringify(claim.rejections);
  return {
    ...(lastRun && { lastRun: lastRunPatch(lastRun, claim.lastRun) }),
    ...(moved && { move: move && moveOnWire(move) }),
    ...(rejected && { rejectedNodes: rejectionsOnWire(rejections) }),
  };
}

export function sameAttachment(a: Attachment | undefined, b: Attachment | undefined): boolean {
  return a?.kind === b?.kind && a?.name === b?.name && a?.uid === b?.uid && a?.podUid === b?.podUid;
}

function phaseAfter(claim: Claim, { hold }: StatusChange, attachedTo: Attachment | undefined): Phase {
  if (typeof hold === 'string') return hold;
  if (!hold && heldOn(claim) === undefined) return claim.phase;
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
  { waiting, unstartable }: StatusChange,
  enforced: boolean,
): Record<string, Omit<Statement, 'type'> | undefined> {
  const holds = phase === 'Bound' || phase === 'Attached';
  const units = `${claim.count} ${claim.className}`;
  const pending = claim.isTemplate
    ? "It is bound when its consumer's pod is placed."
    : 'It holds no GPUs yet.';
  const message = holds
    ? `It holds ${units} on ${node ?? ''}${enforced ? '' : ', but holds are not enforced'}.`
    : phase === 'Lost'
      ? `Its node ${node ?? ''} cannot serve it.`
      : pending;
  return {
    Ready: { status: holds ? 'True' : 'False', reason: phase, message },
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

// What a tenant is told of a wait. A message is passed on only where this table says so: the others may quote
// kube-scheduler, a webhook or a parent tenant's budget, which can name or count what is not the tenant's.
import { LARGEST_NODE } from '../../../policy/fit/unresolvable.js';
import type { WaitReason } from '../../../policy/model/wait.js';
import { TOO_LARGE } from '../../../policy/plan/group.js';
import { changeWaitOf, isChangeWait } from '../../api/claim-status.js';

export interface Cause {
  readonly reason: string;
  readonly message: string;
}

interface Wording {
  /** In place of the message. Without it, the policy's own is passed on. */
  readonly instead?: string;
  /** Whether this message may be passed on all the same. */
  readonly unless?: (message: string, namespace: string) => boolean;
  /** A step that the tenant can take. */
  readonly advice: string;
}

const isOwnBudget = (message: string, namespace: string): boolean =>
  new RegExp(`ResourceQuota|the default budget|forbidden here|tenant ${namespace}(?![-\\w])`).test(message);

const ASK = 'Ask an operator';

const WAITS: Readonly<Record<WaitReason, Wording>> = {
  Capacity: { advice: `Wait for room, or order fewer GPUs or another class. ${ASK} if it lasts.` },
  Budget: {
    instead: 'It would exceed a budget that this namespace shares with others.',
    unless: isOwnBudget,
    advice: 'Delete a claim that you do not need, ask for less, or ask an operator for a larger budget.',
  },
  RawKey: {
    instead: 'A budget above this namespace limits the raw resource, and has no key for claims.',
    unless: isOwnBudget,
    advice: `${ASK} to add a key for claims to that budget.`,
  },
  BudgetsUnavailable: {
    instead: 'A budget above this namespace cannot be read.',
    unless: isOwnBudget,
    advice: `${ASK} to correct the budget.`,
  },
  NotEntitled: { advice: `${ASK} to change what the message names.` },
  ClassNotFound: { advice: 'Order again with a class that exists.' },
  ClassDeleted: { advice: 'Order another class.' },
  ResourceNotManaged: { advice: `${ASK}, or order another class.` },
  MaxCount: { advice: 'Ask for fewer GPUs, or for fewer classes.' },
  Cordoned: { advice: `${ASK} when the node takes pods again.` },
  ClaimMissing: { advice: 'Create the claim, or correct its name in the annotation.' },
  ClaimInUse: { advice: 'Stop what has the claim, or name another claim.' },
  NameTaken: { advice: 'Delete the claim that has the name, or use another name.' },
  NodeRejected: {
    instead: 'The nodes with room have refused its pod lately.',
    advice: "Mend what the claim's status.rejectedNodes names, or wait for the next try.",
  },
  NodeAffinity: {
    advice: 'Loosen the node selector or affinity, or wait for room on a node that it allows.',
  },
  NamespaceDeleted: { advice: 'Use another namespace.' },
  NotAdoptable: { advice: 'Correct the adopt annotation, or remove it to order GPUs anywhere.' },
  InvalidClaims: { advice: 'Correct the annotation, and create the pod or VM again.' },
  WriteRefused: {
    instead: 'The API server refuses the write that would place it.',
    advice: 'Show an operator its WriteRefused event.',
  },
  HostResources: {
    instead: 'The nodes that have its GPUs have too little free CPU, memory or huge pages for it.',
    advice: 'Request less of those, order fewer GPUs, or wait for room.',
  },
  Scheduler: {
    instead: 'kube-scheduler refuses the pod.',
    advice: 'Read why with kubectl describe pod, and mend what it names.',
  },
  TermNotAllowed: { advice: "Order dates that the class's spec.booking allows, or ask an operator." },
  NotStarted: { advice: 'Wait: it starts by itself on time. To start sooner, order another claim.' },
  Expired: {
    advice: "Order a new claim. If the namespace's access has ended, ask an operator to extend it.",
  },
  Earmarked: {
    instead: 'The free GPUs are kept for an order that is ahead in the queue.',
    advice: 'Wait for your turn, or order another class.',
  },
  Group: { advice: 'See what its group waits for, with explain group/NAME.' },
  Reclaiming: {
    instead: 'Its GPUs were lent while they were idle, and are being taken back.',
    advice: "Wait: that takes no longer than the class's lending.notice. Tell an operator if it does.",
  },
};

const NODE_FAULT = `${ASK} to repair the node, or to make room on another.`;

/** The causes of `Startable=False` that are no reason for waiting. */
const UNSTARTABLE: Readonly<Record<string, Wording>> = {
  Split: { instead: 'Its claims hold on different nodes.', advice: `${ASK} to make room for them on one.` },
  NotReady: { instead: 'Its node is not ready.', advice: NODE_FAULT },
  Tainted: { instead: 'Its node has a taint that its class does not tolerate.', advice: NODE_FAULT },
  NotServed: { instead: 'Its node no longer offers its class.', advice: NODE_FAULT },
};

/** A stored reason may be one of a later release. */
const UNKNOWN: Wording = { instead: 'Its conditions say more; see kubectl describe.', advice: `${ASK}.` };

const WORDINGS = new Map(Object.entries({ ...WAITS, ...UNSTARTABLE }));

export const isWaitReason = (reason: string): boolean => Object.hasOwn(WAITS, reason);

export function told({ reason, message }: Cause, namespace: string): Cause {
  const { instead, unless } = WORDINGS.get(reason) ?? UNKNOWN;
  if (instead === undefined || unless?.(message, namespace)) return { reason, message };
  const isEdit = isChangeWait({ type: 'Waiting', status: 'True', reason, message });
  const own = { reason: reason as WaitReason, message: instead };
  return isEdit ? changeWaitOf(own) : own;
}

/** The message of `Startable=False` is about a node, so it is never passed on. */
export function toldUnstartable(reason: string): Cause {
  const message = WORDINGS.get(reason)?.instead ?? 'Its node could not start its pod or VM now.';
  return { reason, message };
}

export function nextStep({ reason, message }: Cause): string {
  if (reason === 'Capacity' && message.startsWith(TOO_LARGE))
    return 'Waiting will not help. Order fewer members or GPUs, or ask an operator for more nodes.';
  if (reason === 'Capacity' && message.includes(LARGEST_NODE))
    return 'Waiting will not help. Order no more than one node has, or order a GPUClaimGroup.';
  return (WORDINGS.get(reason) ?? UNKNOWN).advice;
}

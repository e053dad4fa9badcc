import type { Claim } from './claim.js';

export const WAIT_REASONS = [
  'Capacity',
  'Budget',
  'RawKey',
  'BudgetsUnavailable',
  'NotEntitled',
  'ClassNotFound',
  'ClassDeleted',
  'ResourceNotManaged',
  'MaxCount',
  'Cordoned',
  'ClaimMissing',
  'ClaimInUse',
  'NameTaken',
  'NodeRejected',
  'NodeAffinity',
  'NamespaceDeleted',
  'NotAdoptable',
  'InvalidClaims',
  'WriteRefused',
  'HostResources',
  'Scheduler',
  'TermNotAllowed',
  'NotStarted',
  'Expired',
  'Earmarked',
  'Group',
  'Reclaiming',
] as const;

export type WaitReason = (typeof WAIT_REASONS)[number];

/**
 * Why something waits. The message names what to fix. It never names another tenant's objects, and holds
 * no figure that changes by itself: each new text is a write.
 */
export interface Wait {
  readonly reason: WaitReason;
  readonly message: string;
  /** What would end it, as the rule that caused it knows. */
  readonly retryOn?: readonly Hint[];
}

export function wait(reason: WaitReason, message: string, retryOn: readonly Hint[] = []): Wait {
  return { reason, message, retryOn };
}

/** For a pod that has its GPUs, or could have them, while kube-scheduler calls it Unschedulable. */
export function schedulerWait(
  pod: { readonly unschedulable: string | undefined } | undefined,
): Wait | undefined {
  const message = pod?.unschedulable?.slice(0, 1024);
  return message === undefined ? undefined : wait('Scheduler', `kube-scheduler refuses the pod: ${message}`);
}

/** The reason of the stored `Waiting` condition. */
export function waitReasonOf({ conditions }: Pick<Claim, 'conditions'>): string | undefined {
  return conditions.find(({ type }) => type === 'Waiting')?.reason;
}

/** All but the first say only that the nodes with room would not do, so room on another might. */
export function isAboutRoom(reason: string | undefined): boolean {
  return ['Capacity', 'Earmarked', 'HostResources', 'NodeAffinity', 'NodeRejected'].includes(reason ?? '');
}

export function waitsForRoom(object: Pick<Claim, 'conditions'>): boolean {
  return isAboutRoom(waitReasonOf(object));
}

/**
 * Whether a stored wait is still true though `next` would be given now. No hint asks for less room or for more
 * spending, as they end no wait; so a second cause can come up unnoticed.
 */
export function isStillTrue(stored: string, next: WaitReason): boolean {
  if (stored === next) return next === 'Budget' || next === 'HostResources' || next === 'Capacity';
  if (stored === 'Cordoned') return next === 'Budget';
  return isAboutRoom(stored) && (next === 'Budget' || (isAboutRoom(next) && next !== 'NodeRejected'));
}

/** A queueing hint: an event, a time, or more room. Waits with one signature would all get the same answer. */
export type Hint =
  | { readonly on: string }
  | { readonly at: number }
  | { readonly room: readonly string[]; readonly signature: string | undefined };

/** In a `room` hint: any of CPU, memory and huge pages. */
export const HOST = 'host';

/** In a `room` hint: a node has joined, opened or changed, or has more allocatable. */
export const NODES = 'nodes';

/** In a `room` hint: more can be lent, or a borrower has left. */
export const LOANS = 'loans';

const event = (type: string) => (name: string) => ({ on: `${type} ${name}` });

/** The events that a wait can ask for. Each is raised by an event handler, or by the executor. */
export const ON = {
  class: event('class'),
  /** The namespace, or a budget that caps it. */
  namespace: event('namespace'),
  /** Less counts against the namespace's budgets. */
  refund: event('refund'),
  tenants: { on: 'tenants' },
  /** Some borrower has been bound. */
  lent: { on: 'lent' },
  /** We have been given the right to evict, or have lost it. */
  permissions: { on: 'permissions' },
  /** By key: a claim has come or gone, or has another phase, node or end. */
  claim: event('claim'),
  volumeClaim: event('volumeClaim'),
  volume: event('volume'),
  /** The node, or anything on it. */
  node: event('node'),
  /** By `consumerId`: the consumer, or one of its pods. */
  consumer: event('consumer'),
  /** A write to the object has ended. */
  unlocked: event('unlocked'),
};

// The claims and groups that stand for orders. Their times are set as numbers, which no calendar bounds.
import type { Allocation, Claim } from '../../../../policy/model/claim.js';
import { type Group, memberNames } from '../../../../policy/model/group.js';
import { claimView } from '../../../api/views/claim.js';
import { groupView } from '../../../api/views/group.js';
import { DOMAIN, SIMULATED } from '../ledger.js';
import { type Order, sizeOf } from '../workload.js';

/** What an order is to the policy, which decides by that whether it is expected to leave. */
export const CLAIM_KINDS = ['template', 'dated', 'standing'] as const;
export type ClaimKind = (typeof CLAIM_KINDS)[number];

export interface Ordered {
  readonly group: Group | undefined;
  readonly claims: readonly Claim[];
}

const SHORTEST_TERM_MS = 1000;
const WAITING = [
  { type: 'Waiting', status: 'True', reason: 'Capacity', message: '', lastTransitionTime: '' },
];

/** An order in line. No two in line share a namespace, so none is held to another's share of the searches. */
export function pending(order: Order, serial: number, kind: ClaimKind): Ordered {
  const { count, replicas = 1, arrival: createdAt } = order;
  const [namespace, name] = [sizeOf(order), String(serial)];
  const spec = { className: SIMULATED, count };
  // No template makes a group, so one that is to leave must have an end.
  const hasEnd = order.duration < Infinity && (kind === 'dated' || (kind === 'template' && replicas > 1));
  const duration = hasEnd ? Math.max(order.duration, SHORTEST_TERM_MS) : undefined;
  const claim = (name: string, more: Partial<Claim>): Claim => {
    const view = claimView({ metadata: { namespace, name, uid: name }, spec }, serial);
    return Object.assign(view, { createdAt, askedAt: createdAt }, more);
  };
  const inLine = { asked: { count, duration }, conditions: WAITING };
  if (replicas === 1)
    return { group: undefined, claims: [claim(name, { ...inLine, isTemplate: kind === 'template' })] };
  const metadata = { namespace, name, uid: name };
  const view = groupView({ metadata, spec: { ...spec, replicas, topologyKey: DOMAIN } }, serial);
  return {
    group: { ...view, ...inLine, createdAt },
    claims: memberNames(view).map((member) => claim(member, { group: { name, uid: name } })),
  };
}

export function granted(claim: Claim, node: string, { from, until }: Allocation): Claim {
  return { ...claim, phase: 'Bound', node, from, until, hasAllocation: true, conditions: [] };
}

export function used(claim: Claim, isIdle: boolean): Claim {
  const attachedTo = { kind: 'pod', name: claim.name, uid: claim.uid, podUid: undefined } as const;
  return isIdle
    ? { ...claim, phase: 'Bound', attachedTo: undefined }
    : { ...claim, phase: 'Attached', attachedTo };
}

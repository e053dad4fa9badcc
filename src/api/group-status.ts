import { isDeepStrictEqual } from 'node:util';
import type { Health } from '../../policy/claim/groups.js';
import type { Group, GroupGrant, GroupPhase } from '../../policy/model/group.js';
import { timestamp } from '../runtime/clock.js';
import { allocationOnWire } from './claim-status.js';
import { withConditions } from './conditions.js';

/** All that a group's status says, but for its place in the queue. */
export interface GroupStatus extends Health {
  readonly grant: GroupGrant | undefined;
}

/** A merge patch of the status, or undefined when it says all that already. */
export function groupStatusPatch(group: Group, next: GroupStatus, now: number): object | undefined {
  const { phase, readyReplicas, wait, grant } = next;
  const isReady = phase === 'Bound' && readyReplicas === group.replicas;
  const conditions = withConditions(
    group.conditions,
    {
      Ready: { status: isReady ? 'True' : 'False', reason: phase, message: messageOf(next, isReady) },
      Waiting: wait && { status: 'True', reason: wait.reason, message: wait.message },
    },
    now,
  );
  const status = {
    ...(conditions !== group.conditions && { phase, conditions }),
    ...(readyReplicas !== group.readyReplicas && { readyReplicas }),
    ...(!isDeepStrictEqual(grant, group.grant) && grantOnWire(grant)),
    ...(phase !== 'Pending' && group.queuePosition !== undefined && { queuePosition: null }),
  };
  return Object.keys(status).length > 0 || phase !== group.phase ? { phase, ...status } : undefined;
}

function messageOf({ phase, grant }: GroupStatus, isReady: boolean): string {
  const messages: Record<GroupPhase, string> = {
    Pending: 'It holds no GPUs yet.',
    Booked: `Its members are booked from ${timestamp(grant?.allocation.from ?? 0)}.`,
    Bound: isReady ? 'Every member holds its GPUs.' : 'It is granted, and its members are being written.',
    Degraded: 'A member has no GPUs. The others keep theirs.',
    Expired: 'Its term has ended. It holds nothing, and can be deleted.',
  };
  return messages[phase];
}

function grantOnWire(grant: GroupGrant | undefined): object {
  if (!grant) return { allocation: null, grantedAt: null, domain: null, members: null };
  const { allocation, at, domain = null, members } = grant;
  return {
    allocation: { ...allocationOnWire(allocation), booked: allocation.isBooking || null },
    grantedAt: timestamp(at),
    domain,
    members: members.map(({ name, uid, node }) => ({ name, uid, nodeName: node })),
  };
}

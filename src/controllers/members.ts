import { dueTo } from '../../policy/claim/members.js';
import { spanOf } from '../../policy/claim/terms.js';
import { stillHasRoom } from '../../policy/fit/room.js';
import type { Claim } from '../../policy/model/claim.js';
import { type Cluster, unitsOf } from '../../policy/model/cluster.js';
import type { Assignment } from '../../policy/model/request.js';
import { NO_UNITS } from '../../policy/model/units.js';
import { backingOff } from '../../policy/quota/admit.js';
import type { Effect } from '../commit/executor.js';
import { patchStatus } from '../commit/writes.js';

/** Writes what a member's group has been granted for it. Undefined if it has all that. */
export function followGroup(cluster: Cluster, claim: Claim): Effect[] | undefined {
  const due = dueTo(cluster, claim);
  if (!due) return undefined;
  const refused = backingOff(cluster, [claim]);
  if (refused) return [...(refused.retryOn ?? [])];
  const { node, allocation } = due;
  const assignment: Assignment = {
    node,
    cause: 'group',
    claims: [claim],
    pod: undefined,
    attach: undefined,
    needs: claim.phase === 'Pending' ? unitsOf(cluster, [claim]) : NO_UNITS,
    span: spanOf(cluster, claim.className, allocation),
    grants: new Map([[claim.key, allocation]]),
  };
  if (stillHasRoom(cluster, assignment)) return [{ do: 'commit', plan: { assignment, moves: [] } }];
  // Its node has failed since the grant. It is then first in line for another of the domain.
  const change = allocation.isBooking
    ? ({ hold: 'Unbooked' } as const)
    : ({ hold: 'Lost', grant: allocation } as const);
  const write = patchStatus(cluster, claim, change);
  return write ? [{ do: 'write', write }] : [];
}

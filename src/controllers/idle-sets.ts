// Claims that no consumer uses or is starting with: orders are bound, and holds leave nodes that fail them.
import { adoptableBy } from '../../policy/claim/adoption.js';
import { consumerSet } from '../../policy/claim/attachment.js';
import { reasonToMove } from '../../policy/claim/health.js';
import { type IdleSet, idleSetOf, isUnderWay, peersOf, waitingConsumerOf } from '../../policy/claim/sets.js';
import { startability, UNSTARTABLE_GRACE_MS } from '../../policy/claim/startable.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Request } from '../../policy/model/request.js';
import { type Wait, wait } from '../../policy/model/wait.js';
import { demandHints } from '../../policy/plan/hints.js';
import { idleRequest } from '../../policy/plan/requests.js';
import { anchorOf } from '../../policy/plan/schedule.js';
import { type StatusChange, unstartableOf } from '../api/claim-status.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { attempt } from './place.js';
import { updateOrMarkLost } from './status.js';

interface Result {
  readonly effects: readonly Effect[];
  readonly wait?: Wait | undefined;
  /** Whether a write is under way, after which the set is reconciled again. */
  readonly isBusy?: boolean | undefined;
}

const NOTHING: Result = { effects: [] };
const CORDONED = wait('Cordoned', 'Its node is cordoned, and no other eligible node has room for its set.');

export function reconcileIdle(context: Controllers, timers: Timers, claim: Claim): Effect[] {
  const { cluster } = context;
  const { claims: all, vm } = idleSetOf(cluster, claim);
  const claims = all.filter((other) => other === claim || !adoptableBy(cluster, other));
  if (isUnderWay(cluster, claims)) return [];
  // A Lost claim that is being deleted gets no new hold.
  const granted = claims.filter(
    ({ phase, deleting }) => phase !== 'Pending' && !(phase === 'Lost' && deleting),
  );
  const move = relocate(context, timers, claim.namespace, { claims: granted, vm });
  if (move.isBusy) return [...move.effects];
  // A template claim is bound only with its consumer's set.
  const isOrdered = claims.some((other) => other.phase === 'Pending' && !other.isTemplate && !other.deleting);
  const prefers = isOrdered ? peersOf(cluster, { claims, vm })[0]?.node : undefined;
  const order = isOrdered
    ? place(context, timers, { ...idleRequest(claim.namespace, { claims, vm }, 'order'), prefers }, true)
    : NOTHING;
  if (order.isBusy) return [...move.effects, ...order.effects];
  const held = { claims: claims.filter(({ phase }) => phase === 'Bound'), vm };
  const check = keepStartable(context, timers, claim.namespace, held, move.wait === undefined);
  if (check.isBusy) return [...move.effects, ...order.effects, ...check.effects];
  const waitOf = (other: Claim): Wait | undefined => {
    const own = (other.phase === 'Pending' ? order : move).wait;
    const consumer = own ? undefined : waitingConsumerOf(cluster, other);
    return own ?? (consumer && consumerSet(cluster, consumer).blocker);
  };
  return [
    ...move.effects,
    ...order.effects,
    ...check.effects,
    ...updateOrMarkLost(cluster, claims, (other) => ({
      waiting: waitOf(other) ?? null,
      unstartable: check.unstartable,
    })),
  ];
}

/** Moves a set whose owner could not start, or else says why not. Until the grace ends, the status stays as it is. */
function keepStartable(
  context: Controllers,
  timers: Timers,
  namespace: string,
  set: IdleSet,
  mayMove: boolean,
): Result & Pick<StatusChange, 'unstartable'> {
  const { cluster } = context;
  if (set.claims.length === 0) return NOTHING;
  const request = idleRequest(namespace, set, 'startable');
  const { cause, shouldMove, retryOn } = startability(cluster, request);
  if (!cause) return { effects: retryOn, unstartable: null };
  const at = set.claims.some(unstartableOf) ? 0 : timers.since('unstartable') + UNSTARTABLE_GRACE_MS;
  const isDue = cluster.now() >= at;
  // A set that is split does not mend itself.
  const move =
    mayMove && shouldMove && (isDue || cause.reason === 'Split')
      ? place(context, timers, request, true)
      : NOTHING;
  const effects = [...retryOn, ...move.effects, ...(isDue ? [] : [{ at }])];
  return { effects, isBusy: move.isBusy, unstartable: isDue ? cause : undefined };
}

function relocate(context: Controllers, timers: Timers, namespace: string, set: IdleSet): Result {
  const reasons = set.claims.flatMap((claim) =>
    claim.phase === 'Lost' ? 'Lost' : (reasonToMove(context.cluster, claim) ?? []),
  );
  if (reasons.length === 0) return NOTHING;
  const isOnlyCrowded = reasons.every((reason) => reason === 'Crowded');
  const result = place(context, timers, idleRequest(namespace, set, 'health'), !isOnlyCrowded);
  if (!result.wait || isOnlyCrowded) return { ...result, wait: undefined };
  const mayStay = reasons.every((reason) => reason === 'Cordoned' || reason === 'Crowded');
  return mayStay && !['Cordoned', 'WriteRefused'].includes(result.wait.reason)
    ? { ...result, wait: CORDONED }
    : result;
}

function place(context: Controllers, timers: Timers, request: Request, mayMakeRoom: boolean): Result {
  const { effects, fits, wait } = attempt(context, timers, request, mayMakeRoom);
  if (!fits) return { effects, wait, isBusy: !wait };
  const { plan, demand, how } = fits;
  if (demand.members.some(({ heldOn }) => heldOn !== plan.assignment.node))
    return { effects: [{ do: 'commit', plan }], isBusy: true };
  if (how !== 'cordoned' || anchorOf(demand)) return NOTHING;
  return { effects: [...effects, ...demandHints(demand)], wait: CORDONED };
}

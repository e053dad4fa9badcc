// Claims whose start is yet to come: they are booked, kept on a node that will have room, and started on time.
import {
  bookingRequest,
  earliestAllowedStart,
  nodeToFollow,
  startInPlace,
} from '../../policy/claim/bookings.js';
import { graceEnd, mustMove, reasonToMove } from '../../policy/claim/health.js';
import { type IdleSet, isUnderWay } from '../../policy/claim/sets.js';
import { demandOf } from '../../policy/fit/demand.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { claimsOf, type Request } from '../../policy/model/request.js';
import { ON, type Wait, wait } from '../../policy/model/wait.js';
import { demandHints, volumeHints } from '../../policy/plan/hints.js';
import { schedule } from '../../policy/plan/schedule.js';
import { backingOff } from '../../policy/quota/admit.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';
import { timestamp } from '../runtime/clock.js';
import type { Controllers } from './context.js';
import { attempt } from './place.js';
import { updateStatus } from './status.js';

interface Result {
  readonly effects: readonly Effect[];
  readonly wait?: Wait | undefined;
  readonly isBusy?: boolean;
  /** Those whose node has failed, and that no other node can take. */
  readonly unbooked?: readonly Claim[];
}

const NOT_BESIDE = wait(
  'Capacity',
  "The node of its VirtualMachine's other claims cannot take it for its term.",
);

const CANNOT_START = wait('Capacity', 'Its node cannot start it now, and no other eligible node has room.');

/** `set` has the claims of one VirtualMachine, or one claim, that begin at `start`. */
export function reconcileBooking(
  context: Controllers,
  timers: Timers,
  set: IdleSet,
  start: number,
): Effect[] {
  const { cluster } = context;
  const { claims } = set;
  if (isUnderWay(cluster, claims)) return [];
  const booked = claims.filter(({ phase }) => phase === 'Booked');
  const kept = booked.length > 0 ? keep(context, timers, { ...set, claims: booked }, start) : { effects: [] };
  if (kept.isBusy) return [...kept.effects];
  const isOrdered = claims.some(({ phase, deleting }) => phase === 'Pending' && !deleting);
  const order = isOrdered ? book(context, timers, set) : { effects: [] };
  const effects = [...kept.effects, ...order.effects];
  if (order.isBusy) return effects;
  return [
    ...effects,
    ...updateStatus(cluster, claims, (claim) => ({
      waiting: (claim.phase === 'Pending' ? order : kept).wait ?? null,
      ...(kept.unbooked?.includes(claim) && { hold: 'Unbooked' }),
    })),
  ];
}

function book(context: Controllers, timers: Timers, set: IdleSet): Result {
  const { cluster } = context;
  const request = bookingRequest(cluster, set, 'order');
  const { effects, fits, wait } = attempt(context, timers, request, true);
  if (fits) return { effects: [{ do: 'commit', plan: fits.plan }], isBusy: true };
  const why =
    request.within && (wait?.reason === 'NodeAffinity' || wait?.reason === 'Capacity') ? NOT_BESIDE : wait;
  return { effects: [...effects, ...suggestStart(cluster, timers, request, why)], wait: why, isBusy: !why };
}

/** It keeps changing, so it is an event and no part of the condition. */
function suggestStart(cluster: Cluster, timers: Timers, request: Request, why: Wait | undefined): Effect[] {
  const claim = request.members.find((member) => member.claim?.phase === 'Pending')?.claim;
  if (!claim || (why?.reason !== 'Capacity' && why?.reason !== 'HostResources')) return [];
  if (claim.asked.startsAt === undefined || !timers.isNew(`earliest start ${claim.generation}`)) return [];
  const demand = demandOf(cluster, request);
  const at = 'reason' in demand ? undefined : earliestAllowedStart(demand, claim.asked.startsAt);
  const message =
    at === undefined
      ? 'As things are, no later start that could be booked would fit either.'
      : `The earliest start that would fit is ${timestamp(at)}.`;
  return [{ do: 'warn', target: targetOf(GPU_CLAIMS, claim), reason: 'EarliestStart', message }];
}

function keep(context: Controllers, timers: Timers, set: IdleSet, start: number): Result {
  const { cluster } = context;
  const { claims } = set;
  const request = bookingRequest(cluster, set, 'health');
  const reasons = claims.flatMap((claim) => reasonToMove(cluster, claim) ?? []);
  const standing = { hasFailed: reasons.some(mustMove), isDue: cluster.now() >= start };
  const followed = follow(cluster, request, nodeToFollow(cluster, set));
  if (followed.isBusy) return followed;
  const inPlace = (): Result | undefined =>
    standing.isDue ? begin(cluster, claims) : whileItHasRoom(cluster, timers, request);
  const result = (reasons.length > 0 ? undefined : inPlace()) ?? relocate(context, timers, request, standing);
  const hints = [...claims.map(({ node = '' }) => ON.node(node)), ...(standing.isDue ? [] : [{ at: start }])];
  return { ...result, effects: [...hints, ...followed.effects, ...result.effects] };
}

function relocate(
  context: Controllers,
  timers: Timers,
  request: Request,
  { hasFailed, isDue }: { readonly hasFailed: boolean; readonly isDue: boolean },
): Result {
  const claims = claimsOf(request.members);
  const { effects, fits, wait } = attempt(context, timers, request, true);
  if (fits && claims.some(({ node }) => node !== fits.plan.assignment.node))
    return { effects: [{ do: 'commit', plan: fits.plan }], isBusy: true };
  if (!fits && !wait) return { effects, isBusy: true };
  // With nowhere else to go it starts as it is, behind a cordon or split, so that it is billed and says so.
  const asItIs = isDue && !hasFailed ? beginSome(context.cluster, claims) : undefined;
  if (asItIs) return asItIs;
  const more = fits ? demandHints(fits.demand) : [];
  const why = wait ?? (isDue ? CANNOT_START : undefined);
  return { effects: [...effects, ...more], wait: why, unbooked: hasFailed ? claims : [] };
}

function follow(cluster: Cluster, request: Request, within: string | undefined): Result {
  if (within === undefined || claimsOf(request.members).every(({ node }) => node === within))
    return { effects: [] };
  const result = schedule(cluster, { ...request, within });
  return result.plan?.assignment.node === within
    ? { effects: [{ do: 'commit', plan: result.plan }], isBusy: true }
    : { effects: [ON.node(within), ...('retryOn' in result ? result.retryOn : [])] };
}

function beginSome(cluster: Cluster, claims: readonly Claim[]): Result | undefined {
  return claims
    .map(({ node }) =>
      begin(
        cluster,
        claims.filter((claim) => claim.node === node),
      ),
    )
    .find(Boolean);
}

function begin(cluster: Cluster, claims: readonly Claim[]): Result | undefined {
  const assignment = startInPlace(cluster, claims);
  const refused = backingOff(cluster, claims);
  if (!assignment || refused) return undefined;
  return { effects: [{ do: 'commit', plan: { assignment, moves: [] } }], isBusy: true };
}

/** It has the grace of a hold: labels blink, and a pod that is stopping counts as if it ran for ever. */
function whileItHasRoom(cluster: Cluster, timers: Timers, request: Request): Result | undefined {
  const feasible = claimsOf(request.members).map(({ node = '' }) => node);
  const { plan, demand } = schedule(cluster, { ...request, feasible });
  const hints = demand ? volumeHints(demand) : [];
  if (plan) return { effects: hints };
  const at = graceEnd(cluster, timers.since('no room for its term'));
  return cluster.now() < at ? { effects: [...hints, { at }] } : undefined;
}

// Claims whose start is yet to come: they are booked, kept on a node that will have room, and started on time.
import { earliestStart, startInPlace } from '../../policy/claim/bookings.js';
import { graceEnd, mustMove, reasonToMove } from '../../policy/claim/health.js';
import { type IdleSet, isUnderWay, peersNodeOf } from '../../policy/claim/sets.js';
import { demandOf } from '../../policy/fit/demand.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Claim } from '../../policy/model/objects.js';
import type { Request } from '../../policy/model/request.js';
import { ON, type Wait } from '../../policy/model/wait.js';
import { demandHints, volumeHints } from '../../policy/plan/hints.js';
import { idleRequest } from '../../policy/plan/requests.js';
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

function requestOf(cluster: Cluster, set: IdleSet, cause: Request['cause']): Request {
  return { ...idleRequest(set.claims[0]?.namespace ?? '', set, cause), prefers: peersNodeOf(cluster, set) };
}

function book(context: Controllers, timers: Timers, set: IdleSet): Result {
  const { cluster } = context;
  const request = requestOf(cluster, set, 'order');
  const { effects, fits, wait } = attempt(context, timers, request, true);
  if (fits) return { effects: [{ do: 'commit', plan: fits.plan }], isBusy: true };
  return { effects: [...effects, ...suggestStart(cluster, timers, request, wait)], wait, isBusy: !wait };
}

/** It keeps changing, so it is an event and no part of the condition. */
function suggestStart(cluster: Cluster, timers: Timers, request: Request, why: Wait | undefined): Effect[] {
  const claim = request.members.find((member) => member.claim?.phase === 'Pending')?.claim;
  if (!claim || (why?.reason !== 'Capacity' && why?.reason !== 'HostResources')) return [];
  if (claim.asked.startsAt === undefined || !timers.isNew(`earliest start ${claim.generation}`)) return [];
  const demand = demandOf(cluster, request);
  const at = 'reason' in demand ? undefined : earliestStart(cluster, demand, claim.asked.startsAt);
  const message =
    at === undefined
      ? 'As things are, no later start would fit either.'
      : `The earliest start that would fit is ${timestamp(at)}.`;
  return [{ do: 'warn', target: targetOf(GPU_CLAIMS, claim), reason: 'EarliestStart', message }];
}

function keep(context: Controllers, timers: Timers, set: IdleSet, start: number): Result {
  const { cluster } = context;
  const { claims } = set;
  const isDue = cluster.now() >= start;
  const hints: Effect[] = [
    ...claims.map(({ node }) => ON.node(node ?? '')),
    ...(isDue ? [] : [{ at: start }]),
  ];
  const reasons = claims.map((claim) => reasonToMove(cluster, claim));
  const failed = claims.filter((_, index) => mustMove(reasons[index]));
  const here = isDue && failed.length === 0 ? startInPlace(cluster, claims) : undefined;
  const begin = (): Result | undefined =>
    here && !backingOff(cluster, claims)
      ? { effects: [{ do: 'commit', plan: { assignment: here, moves: [] } }], isBusy: true }
      : undefined;
  const request = requestOf(cluster, set, 'health');
  const isCordoned = reasons.includes('Cordoned');
  if (here && !isCordoned) return begin() ?? { effects: [...(backingOff(cluster, claims)?.retryOn ?? [])] };

  // Labels blink, and a pod that is stopping still counts as if it ran for ever.
  const isUrgent = isDue || isCordoned || failed.length > 0;
  if (!isUrgent) {
    const { plan } = schedule(cluster, { ...request, feasible: claims.map(({ node }) => node ?? '') });
    if (plan || cluster.calmSince() === Infinity)
      return { effects: [...hints, ...volumesOf(cluster, request)] };
    const at = graceEnd(cluster, timers.since('no room for its term'));
    if (cluster.now() < at) return { effects: [...hints, { at }] };
  }
  const { effects, fits, wait } = attempt(context, timers, request, true);
  if (fits && claims.some(({ node }) => node !== fits.plan.assignment.node))
    return { effects: [{ do: 'commit', plan: fits.plan }], isBusy: true };
  if (!fits && !wait) return { effects, isBusy: true };
  const more = fits ? demandHints(fits.demand) : [];
  return (
    begin() ?? { effects: [...hints, ...effects, ...more], wait, unbooked: failed.length > 0 ? claims : [] }
  );
}

function volumesOf(cluster: Cluster, request: Request): Effect[] {
  const demand = demandOf(cluster, request);
  return 'reason' in demand ? [...(demand.retryOn ?? [])] : volumeHints(demand);
}

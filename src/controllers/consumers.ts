// A consumer that has yet to start: its claims are attached, its set finds a node, or it is told why not.
import { type Blocker, consumerSet, nextConsumerOf } from '../../policy/claim/attachment.js';
import { currentPod, hasStarted } from '../../policy/claim/consumers.js';
import { mustMove, reasonToMove } from '../../policy/claim/health.js';
import { inUse } from '../../policy/claim/lifecycle.js';
import { isUnderWay } from '../../policy/claim/sets.js';
import { type Claim, heldOn } from '../../policy/model/claim.js';
import type { NodeInfo } from '../../policy/model/cluster.js';
import { claimKeysOf, type Consumer, placeOf, type Pod, refersTo } from '../../policy/model/consumer.js';
import { claimsOf, type Request } from '../../policy/model/request.js';
import { schedulerWait } from '../../policy/model/wait.js';
import { requestHints } from '../../policy/plan/hints.js';
import { attachmentTo, consumerRequest } from '../../policy/plan/requests.js';
import type { Scheduled } from '../../policy/plan/schedule.js';
import { backingOff } from '../../policy/quota/admit.js';
import type { StatusChange } from '../api/claim-status.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { enqueueClaimAlone, enqueueForMovable } from './enqueue.js';
import { reconcilePinned } from './pinned-pods.js';
import { type Attempt, attempt, recallElsewhere } from './place.js';
import { updateOrMarkLost, updateStatus } from './status.js';
import { createMissing, recreateMissing } from './template-claims.js';
import { warn } from './warnings.js';

/** A VMI's pod usually follows within this, and one write can then attach the claim and name the pod. */
const POD_EXPECTED_MS = 1000;
/** A wait that a lagging watch would explain is not worth a Warning until it has lasted. */
const TRANSIENT_MS = 1000;

export function reconcileConsumer(context: Controllers, timers: Timers, consumer: Consumer): Effect[] {
  const { cluster } = context;
  if (consumer.finished || consumer.deleting) return [];
  const pod = currentPod(cluster, consumer);
  if (hasStarted(cluster, consumer)) {
    context.warned.delete(consumer.uid);
    return recreateMissing(cluster, consumer, pod);
  }
  const attachAt = pod ? 0 : timers.since(`seen ${consumer.uid}`) + POD_EXPECTED_MS;
  const { members, blocker } = consumerSet(cluster, consumer);
  enqueueIfRankChanged(context, timers, consumer, blocker);
  if (blocker) return blocked(context, timers, consumer, pod, blocker);
  const claims = claimsOf(members);
  if (isUnderWay(cluster, claims, pod)) return [];
  if (members.some((member) => !member.claim)) return createMissing(cluster, consumer, members);
  const request = consumerRequest(cluster, consumer, members, pod);
  if (pod?.pin !== undefined && claims.every((claim) => inUse(cluster, claim)))
    return reconcilePinned(context, timers, { consumer, pod, pin: pod.pin, request });
  // A template claim is bound with the pod, and needs no hold before that.
  const isUnheld = claims.some(
    (claim) => heldOn(claim) === undefined && !(claim.isTemplate && claim.phase === 'Pending'),
  );
  const started = start(context, timers, request, isUnheld);
  if (!started.fits && !started.wait) return [...started.effects];
  const isDue = cluster.now() >= attachAt;
  return [
    ...started.effects,
    ...(started.wait ? warn(context, consumer, pod, started.wait) : []),
    ...(isDue ? [] : [{ at: attachAt }]),
    ...report(context, consumer, request, started, isDue && !isUnheld),
  ];
}

/** Writing the set is left to the pod's bind where it can be: kube-scheduler knows better where the pod can run. */
function start(context: Controllers, timers: Timers, request: Request, isUnheld: boolean): Attempt {
  const { cluster } = context;
  const { pod } = request;
  const first = attempt(
    context,
    timers,
    request,
    isUnheld || (pod !== undefined && (pod.gated || !pod.gatedByOthers)),
  );
  const { fits } = first;
  if (!fits) return recall(context, request, first, isUnheld);
  const { plan, demand } = fits;
  if (pod?.gated) return { effects: [{ do: 'pin', plan }] };
  const bindIsComing = pod !== undefined && cluster.reservationOf(pod)?.cause === 'start';
  if (
    (isUnheld || demand.members.some(({ mustLeave }) => mustLeave)) &&
    !bindIsComing &&
    pod?.pin === undefined
  )
    return {
      effects: [{ do: 'commit', plan: { assignment: { ...plan.assignment, pod: undefined }, moves: [] } }],
    };
  if (!pod) return { fits, effects: requestHints(request) };
  return withRecalls(context, timers, fits, handOver(context, timers, request, pod, fits));
}

/** For a pod that fits, and has been handed over. */
function withRecalls(
  context: Controllers,
  timers: Timers,
  { plan, demand }: Scheduled,
  handed: Attempt,
): Attempt {
  const request = { ...demand.request, makeRoom: undefined };
  const effects = [...handed.effects, ...context.recalls.fits(plan.assignment, handed.effects)];
  const elsewhere =
    handed.wait?.reason === 'Scheduler' ? recallElsewhere(context, timers, request) : undefined;
  return elsewhere?.wait ? elsewhere : { ...handed, effects: [...effects, ...(elsewhere?.effects ?? [])] };
}

/** An order is bound as if nothing were lent, and a hold does not wait on a node that has failed. */
function recall(
  { cluster, recalls }: Controllers,
  request: Request,
  tried: Attempt,
  isUnheld: boolean,
): Attempt {
  const { reclaim } = tried;
  if (!reclaim) return tried;
  if (isUnheld || reclaim.claims.some((claim) => mustMove(reasonToMove(cluster, claim))))
    return { effects: [{ do: 'commit', plan: { assignment: { ...reclaim, pod: undefined }, moves: [] } }] };
  if (request.pod?.gatedByOthers) return { effects: tried.effects };
  return { ...tried, effects: [...tried.effects, ...recalls.begin(request, reclaim)] };
}

/** For a pod that fits: the next move is kube-scheduler's. */
function handOver(
  context: Controllers,
  timers: Timers,
  request: Request,
  pod: Pod,
  fits: Scheduled,
): Attempt {
  const { cluster, activations } = context;
  const { effects, isPassedOver } = activations.activate(timers, pod, fits);
  // While we activate it, the scheduler's message may be of our own refusal.
  const isActivated =
    effects.some((effect) => 'do' in effect) ||
    (cluster.reservationOf(pod)?.cause ?? 'reclaim') !== 'reclaim';
  const wait = isActivated ? undefined : schedulerWait(pod);
  if (!isPassedOver) return { fits, effects, wait };
  // It fits only nodes that kube-scheduler leaves out, so room is made among the others.
  const feasible = (node: NodeInfo): boolean => activations.stateOf(pod).feasible?.has(node) === true;
  const second = attempt(context, timers, { ...request, feasible }, true);
  return { ...second, ...(second.wait && { fits, wait }), effects: [...effects, ...second.effects] };
}

/** Attaches the claims that hold, and says on each what the consumer waits for. */
function report(
  { cluster }: Controllers,
  consumer: Consumer,
  request: Request,
  started: Attempt,
  mayAttach: boolean,
): Effect[] {
  const { pod, members } = request;
  const waiting = started.wait ?? null;
  // A claim that names a pinned pod vouches for the pin, and so reserves all of the pod's units there.
  const named = pod?.pin === undefined || started.fits?.plan.assignment.node === pod.pin ? pod : undefined;
  // A template claim holds for its pod alone, so it gives its units back while that pod cannot be placed.
  const standsAside = placeOf(pod) === undefined && backingOff(cluster, [pod]) !== undefined;
  const change = (claim: Claim): StatusChange => {
    if (standsAside && claim.isTemplate) return { waiting, hold: 'Pending', attachedTo: null };
    const podUid =
      named?.uid ?? (refersTo(claim.attachedTo, consumer) ? claim.attachedTo?.podUid : undefined);
    return {
      waiting,
      ...(mayAttach && heldOn(claim) !== undefined && { attachedTo: attachmentTo(consumer, podUid) }),
    };
  };
  const free = claimsOf(members).filter((claim) => !inUse(cluster, claim));
  return (waiting ? updateOrMarkLost : updateStatus)(cluster, free, change);
}

/** Whose a claim is depends on every other claim that its consumers name, which no event handler follows. */
function enqueueIfRankChanged(
  context: Controllers,
  timers: Timers,
  consumer: Consumer,
  blocker: Blocker | undefined,
): void {
  const keys = claimKeysOf(consumer) ?? [];
  const won = keys.filter((key) => nextConsumerOf(context.cluster, key)?.uid === consumer.uid);
  if (!timers.isNew(`rank ${consumer.uid} ${won.join()} ${blocker?.message ?? ''}`)) return;
  for (const key of keys) enqueueClaimAlone(context, key);
  if (blocker) enqueueForMovable(context, keys);
}

/** Its other claims stay as they are; they say why it waits when they are reconciled. */
function blocked(
  context: Controllers,
  timers: Timers,
  consumer: Consumer,
  pod: Pod | undefined,
  blocker: Blocker,
): Effect[] {
  if (pod && !pod.gated) context.activations.record(pod, { is: 'fitsNowhere' });
  const at =
    timers.since(`blocked ${consumer.uid} ${blocker.message}`) + (blocker.transient ? TRANSIENT_MS : 0);
  const said = context.cluster.now() >= at ? warn(context, consumer, pod, blocker) : [{ at }];
  return [...said, ...(blocker.retryOn ?? [])];
}

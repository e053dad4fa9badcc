// Schedules a set that a controller looks after.
import { isWorthClearing } from '../../policy/activation.js';
import { reclaimingOn } from '../../policy/lending/reclaim.js';
import { lendsAnything } from '../../policy/lending/rules.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import { type Assignment, claimsOf, type MakeRoom, type Request } from '../../policy/model/request.js';
import { ON, type Wait } from '../../policy/model/wait.js';
import { schedule, type Scheduled } from '../../policy/plan/schedule.js';
import { moveOffEarmark } from '../../policy/queue/clear.js';
import { holdersOf, UNTIL_RETRY_MS } from '../commit/assumed.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';

/** With both `fits` and `wait`, only kube-scheduler objects. With neither, a write is under way, after which the set is reconciled again. */
export interface Attempt {
  readonly effects: readonly Effect[];
  /** It fits as things are. Nothing has been done about that yet. */
  readonly fits?: Scheduled;
  readonly wait?: Wait | undefined;
  /** Where it goes once borrowers have left. Nothing has been done about that yet. */
  readonly reclaim?: Assignment | undefined;
}

/** A search for room looks at every node, so on a large fleet one key repeats it at most this often. */
const SEARCH_EVERY_MS = 500;
const LARGE_FLEET = 200;

export function attempt(
  context: Controllers,
  timers: Timers,
  request: Request,
  mayMakeRoom: boolean,
): Attempt {
  const { cluster, assumed, activations } = context;
  const { pod } = request;
  const holders = holdersOf({ claims: claimsOf(request.members), pod });
  if (assumed.isMakingRoomFor(holders)) return { effects: [] };
  const effects: Effect[] = [];
  const makeRoom: MakeRoom = {
    mayClear: (node) => isWorthClearing(activations.stateOf(pod), node, request.members.length === 0),
    maySearch: () => maySearch(cluster, timers, effects),
  };
  const result = schedule(cluster, {
    ...request,
    triedInVain: context.recalls.triedInVain(pod),
    makeRoom: mayMakeRoom ? makeRoom : undefined,
  });
  if (result.plan?.moves.length === 0) return { effects, fits: result as Scheduled };
  if (pod) effects.push(...fitsNowhere(context, pod, request));
  if (result.plan) return { effects: [...effects, { do: 'commit', plan: result.plan }] };
  if (result.reclaim)
    return { effects: [...effects, ...result.retryOn], wait: result.wait, reclaim: result.reclaim };
  if (!keepsRoom(cluster, request)) effects.push({ do: 'forget', holders });
  return {
    effects: [...effects, ...clearEarmark(cluster, request), ...activations.hintsFor(pod, result.retryOn)],
    wait: result.wait,
  };
}

/** For a set that fits, but only on nodes that kube-scheduler leaves out. */
function isSecondLook({ feasible, members }: Request): boolean {
  return feasible !== undefined && members.length > 0;
}

/** Whether a consumer can still start in the room that is reserved for it. It would reserve that again at once. */
function keepsRoom(cluster: Cluster, request: Request): boolean {
  if (request.cause !== 'change')
    return isSecondLook(request) && reclaimingOn(cluster, request) !== undefined;
  return claimsOf(request.members).some((claim) =>
    ['start', 'reclaim'].includes(cluster.destinationOf(claim)?.cause ?? ''),
  );
}

function fitsNowhere({ activations, recalls }: Controllers, pod: Pod, request: Request): Effect[] {
  if (!pod.gated && !isSecondLook(request)) {
    activations.record(pod, { is: 'fitsNowhere' });
    recalls.interrupt(pod);
  }
  return activations.reconsiderVictims(pod, request);
}

/** If not, it adds to `effects` when to look again. */
export function maySearch(cluster: Cluster, timers: Timers, effects: Effect[]): boolean {
  const beat = Math.floor(cluster.now() / SEARCH_EVERY_MS);
  if (cluster.objects.nodes.size < LARGE_FLEET || timers.isNew(`search ${beat}`)) return true;
  effects.push({ at: (beat + 1) * SEARCH_EVERY_MS });
  return false;
}

export function clearEarmark(cluster: Cluster, request: Request): Effect[] {
  const assignment = moveOffEarmark(cluster, request);
  return assignment ? [{ do: 'commit', plan: { assignment, moves: [] } }] : [];
}

/**
 * For a pod that fits, and that kube-scheduler refuses all the same: a node that borrowers have filled may suit it
 * better. An owner's own node is taken back at once, and any other once kube-scheduler has had time to think again.
 */
export function recallElsewhere(context: Controllers, timers: Timers, request: Request): Attempt {
  const { cluster, recalls } = context;
  const { pod } = request;
  if (!pod || !lendsAnything(cluster) || recalls.isUnderWay(pod)) return { effects: [] };
  const at = timers.since('refused though it fits') + UNTIL_RETRY_MS;
  const result = schedule(cluster, {
    ...request,
    despiteOtherNodes: true,
    triedInVain: recalls.triedInVain(pod),
  });
  const reclaim = result.plan ? undefined : result.reclaim;
  const later = [ON.lent, ...(cluster.now() < at ? [{ at }] : [])];
  if (result.plan || !reclaim || (cluster.now() < at && !result.demand?.held.has(reclaim.node)))
    return { effects: later };
  const begun = recalls.begin(request, reclaim);
  if (!begun.some((effect) => 'do' in effect)) return { effects: [...later, ...begun] };
  context.activations.record(pod, { is: 'fitsNowhere' });
  return { effects: [...result.retryOn, ...begun], wait: result.wait };
}

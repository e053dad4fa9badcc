// The scheduling cycle. The verbs, the controllers, `explain`, admission and `simulate` all call it.
import { isKubeletRefusal, rejectionsOfRequest } from '../claim/rejections.js';
import { type Demand, grows, preFilter } from '../fit/demand.js';
import { serves } from '../fit/eligibility.js';
import { type FilterStatus, filterStatus, fits, isEligible, nearestMiss } from '../fit/filters.js';
import { assign } from '../fit/room.js';
import type { Cluster, NodeInfo } from '../model/cluster.js';
import type { Assignment, Plan, Request } from '../model/request.js';
import { type Hint, NODES, type Wait, wait } from '../model/wait.js';
import { whyUnresolvable } from '../fit/unresolvable.js';
import { bestFit, candidates } from './best-fit.js';
import { demandHints, requestHints } from './hints.js';
import { pastBorrowers } from './borrowers.js';
import { makeRoom } from './make-room.js';

export interface Scheduled {
  readonly plan: Plan;
  readonly demand: Demand;
  /** `stay` and `cordoned` allow no other node; `gather` is only the best of those that fit. */
  readonly how: 'stay' | 'cordoned' | 'gather';
}

export interface Unschedulable {
  readonly plan?: undefined;
  /** Undefined when the request may have nothing on any node. */
  readonly demand: Demand | undefined;
  readonly wait: Wait;
  readonly retryOn: readonly Hint[];
  /** What it would have, were borrowers evicted for it. */
  readonly reclaim?: Assignment | undefined;
}

/** It is pure. Whoever acts on the plan must reserve it before yielding. */
export function schedule(cluster: Cluster, request: Request): Scheduled | Unschedulable {
  const result = asIfNothingWereLent(cluster, request);
  // Only a pod that is to start can find borrowers in its way.
  return request.cause === 'start' && !request.pod?.borrows && result.demand
    ? pastBorrowers(result.demand, result)
    : result;
}

function asIfNothingWereLent(cluster: Cluster, request: Request): Scheduled | Unschedulable {
  // 1. Pre-filter: the classes exist, and limits and budgets allow the units.
  const demand = preFilter(cluster, request);
  if ('reason' in demand) return { demand: undefined, wait: demand, retryOn: requestHints(request, demand) };

  // 2. A claim whose class has `onCordon: Stay` keeps its set on its cordoned node.
  const anchor = anchorOf(demand);
  if (anchor)
    return (
      stayBehindCordon(demand, anchor) ?? unschedulable(demand, [statusIfUncordoned(demand, anchor)], STAYS)
    );

  // 3. A set stays where it holds, if it fits there.
  const home = homeOf(demand);
  if (home && takes(demand, home)) return scheduled(demand, home, 'stay');

  // 4. Otherwise it is gathered on the best fit. Its pod's nominated node comes first: victims died for that.
  const best = preferredNode(demand) ?? bestFit(demand);
  if (best) return scheduled(demand, best, 'gather');

  // 5. If no node would do even empty, it waits for the nodes to change.
  const unresolvable = whyUnresolvable(demand);
  if (unresolvable) return unschedulable(demand, [unresolvable], undefined, [NODES]);

  // 6. Idle holds move out of its way. They do not for a consumer that has its GPUs behind a cordon.
  const cordoned = home && stayBehindCordon(demand, home);
  const room = cordoned && !request.idle ? undefined : makeRoom(cluster, demand);
  if (room) return scheduled(demand, room.node, 'gather', room.moves);
  if (cordoned) return cordoned;

  // 7. With nowhere else to go, it tries again where kubelet has failed its pods.
  if (rejectionsOfRequest(cluster, request).some(({ reason }) => isKubeletRefusal(reason)))
    return asIfNothingWereLent(cluster, { ...request, despiteKubelet: true });

  // 8. It waits, for whatever refused the node that came nearest.
  const misses = [nearestMiss(demand, candidates(demand)), home && statusIfUncordoned(demand, home)];
  return unschedulable(demand, misses);
}

function takes(demand: Demand, node: NodeInfo): boolean {
  return demand.isFeasible(node) && fits(demand, node);
}

function preferredNode(demand: Demand): NodeInfo | undefined {
  const { pod, prefers } = demand.request;
  const node = demand.cluster.node(pod?.nominated ?? prefers ?? '');
  return node && takes(demand, node) ? node : undefined;
}

function scheduled(
  demand: Demand,
  node: NodeInfo,
  how: Scheduled['how'],
  moves: Assignment[] = [],
): Scheduled {
  return { plan: { assignment: assign(demand, node.name), moves }, demand, how };
}

/** The cordoned node that a `Stay` claim keeps its set on. */
export function anchorOf({ members, cluster }: Demand): NodeInfo | undefined {
  for (const { gpuClass, heldOn } of members) {
    const info = gpuClass.onCordon === 'Stay' && heldOn !== undefined ? cluster.node(heldOn) : undefined;
    if (info?.node.cordoned && !members.some((other) => other.heldOn === heldOn && other.mustLeave))
      return info;
  }
  return undefined;
}

/** The one node on which the set holds units. */
function homeOf({ held, cluster }: Demand): NodeInfo | undefined {
  const [name, other] = held.keys();
  return name !== undefined && other === undefined ? cluster.node(name) : undefined;
}

function isWholeOnCordoned({ members }: Demand, { name, node }: NodeInfo): boolean {
  return (
    node.cordoned &&
    members.every((one) => one.heldOn === name && !one.mustLeave && !grows(one) && serves(node, one.gpuClass))
  );
}

function statusIfUncordoned(demand: Demand, node: NodeInfo): FilterStatus | undefined {
  return isWholeOnCordoned(demand, node) ? filterStatus(demand, node, [isEligible]) : undefined;
}

function stayBehindCordon(demand: Demand, node: NodeInfo): Scheduled | undefined {
  const possible =
    isWholeOnCordoned(demand, node) && demand.isFeasible(node) && fits(demand, node, [isEligible]);
  return possible ? scheduled(demand, node, 'cordoned') : undefined;
}

const STAYS = wait('Cordoned', 'A claim whose class has onCordon: Stay keeps its set on a cordoned node');

function unschedulable(
  demand: Demand,
  misses: (FilterStatus | undefined)[],
  otherwise?: Wait,
  room?: readonly string[],
): Unschedulable {
  const units = Object.entries(demand.units).map(([resource, count]) => `${count} ${resource}`);
  const { reason, message } =
    (misses.find((miss) => miss?.reason === 'Rejected') ?? misses.find((miss) => miss?.wait))?.wait ??
    otherwise ??
    wait('Capacity', `No eligible node has room for ${units.join(' and ')}`);
  const set = demand.members
    .filter(({ name }) => name !== '')
    .map(({ name, phase, heldOn }) => `GPUClaim ${name} (${phase}${heldOn ? `, ${heldOn}` : ''})`);
  const advice = reason === 'Cordoned' ? ' Uncordon the node.' : '';
  const text = `${message}${set.length > 0 ? `: ${set.join(', ')}` : ''}.${advice}`;
  return { demand, wait: wait(reason, text), retryOn: demandHints(demand, reason, room) };
}

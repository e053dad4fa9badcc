// Of the nodes that fit, the one that is left with the fewest free units, ties by name. That keeps whole
// nodes free for large orders. A node with a `PreferNoSchedule` taint comes after all others.
import { obstruction } from '../claim/bookings.js';
import type { Demand } from '../fit/demand.js';
import { fits } from '../fit/filters.js';
import { leftover } from '../fit/room.js';
import { tolerates } from '../fit/taints.js';
import { loanCandidates, riskOfRecall } from '../lending/lendable.js';
import type { NodeInfo } from '../model/cluster.js';

/** More units than any node has. */
const AVOIDED = 2 ** 40;
/** What a node can lend is in no index, and takes a look at each of its claims. */
const MOST_LOANS_COMPARED = 16;

export function bestFit(demand: Demand): NodeInfo | undefined {
  if (demand.request.pod?.borrows) return cheapest(demand, riskOfRecall, MOST_LOANS_COMPARED);
  return demand.span.from === undefined ? tightest(demand) : cheapest(demand, obstruction);
}

function tightest(demand: Demand): NodeInfo | undefined {
  const named = namedNodes(demand);
  // For one resource the index is in order of fit.
  const isOrdered = !named && Object.keys(demand.units).length === 1;
  let best: NodeInfo | undefined;
  let least = Infinity;
  for (const node of named ?? indexedNodes(demand)) {
    const room = leftover(demand, node);
    if (room === undefined) continue;
    const left = isAvoided(demand, node) ? room + AVOIDED : room;
    const isBetter = !best || left < least || (left === least && node.name < best.name);
    const wins = isBetter && fits(demand, node) && (named !== undefined || demand.isFeasible(node));
    if (wins) [best, least] = [node, left];
    // No later node of the index can beat one that has won, or that was no better than the set's own.
    if (isOrdered && left === room && !demand.held.has(node.name) && (wins || !isBetter)) break;
  }
  return best;
}

/** A booking goes where it is least in the way, a borrower where it can stay longest, and only then to the fullest node. */
function cheapest(
  demand: Demand,
  costsOn: (demand: Demand, node: NodeInfo) => number[],
  most = Infinity,
): NodeInfo | undefined {
  let best: { node: NodeInfo; costs: number[] } | undefined;
  let compared = 0;
  for (const node of demand.request.pod?.borrows ? loanCandidates(demand) : candidates(demand)) {
    const left = leftover(demand, node);
    if (left === undefined) continue;
    if (best && ++compared > most) break;
    const costs = [Number(isAvoided(demand, node)), ...costsOn(demand, node), left];
    const order = costs.map((cost, index) => cost - (best?.costs[index] ?? Infinity)).find(Boolean);
    const isBetter = order === undefined ? node.name < (best?.node.name ?? '') : order < 0;
    if (isBetter && fits(demand, node)) best = { node, costs };
  }
  return best?.node;
}

/** Whether the node has a `PreferNoSchedule` taint that the demand does not tolerate. */
export function isAvoided({ request: { pod }, members }: Demand, { node }: NodeInfo): boolean {
  return node.softTaints.some((taint) =>
    pod
      ? !tolerates(pod.tolerations, taint)
      : !members.every(({ gpuClass }) => tolerates(gpuClass.tolerations, taint)),
  );
}

/** The feasible nodes that may have room. */
export function candidates(demand: Demand): NodeInfo[] {
  if (demand.request.pod?.borrows) return [...loanCandidates(demand)];
  return namedNodes(demand) ?? [...indexedNodes(demand)].filter((node) => demand.isFeasible(node));
}

/** Of a few named nodes, it is quicker to look at each than to find them in the index. */
function namedNodes({ request: { feasible }, cluster, units }: Demand): NodeInfo[] | undefined {
  if (typeof feasible !== 'object') return undefined;
  const isQuicker = feasible.length * 4 < cluster.objects.nodes.size || Object.keys(units).length !== 1;
  return isQuicker
    ? feasible.map((name) => cluster.node(name)).filter((node) => node !== undefined)
    : undefined;
}

function* indexedNodes({ cluster, units, held, members }: Demand): Generator<NodeInfo> {
  for (const name of held.keys()) {
    const node = cluster.node(name);
    if (node) yield node;
  }
  const [first] = Object.entries(units);
  if (!first) return;
  for (const node of cluster.withRoom(...first, members.length > 0)) if (!held.has(node.name)) yield node;
}

/**
 * The scheduler multiplies a score by ten times our weight. At weight 10, a score of 1 beats its liking
 * for empty nodes and loses to a pod's own preferences; 10 beats both.
 */
export function bestFitScore(podHasPreferences: boolean): number {
  return podHasPreferences ? 1 : 10;
}

// The last step for a pod that is to start, once it is known to have a right to room. If borrowers are using that,
// it starts at once on another node if it can. Otherwise it waits, while they are evicted.
import { reclaimsOn } from '../claim/reclaim.js';
import type { Demand } from '../fit/demand.js';
import { earmarkedAgainst, takesEarmarked } from '../fit/earmarked.js';
import { fits, hasHostRoom } from '../fit/filters.js';
import { assign } from '../fit/room.js';
import { borrowersOn, isLentOut } from '../lending/in-use.js';
import { mayReclaim, nodeToReclaim, reclaimingOn } from '../lending/reclaim.js';
import { overstaysAt } from '../lending/victims.js';
import type { Units } from '../model/units.js';
import { LOANS, ON, wait } from '../model/wait.js';
import { bestFit } from './best-fit.js';
import { demandHints } from './hints.js';
import type { Scheduled, Unschedulable } from './schedule.js';

type Result = Scheduled | Unschedulable;

const RECLAIMING = wait('Reclaiming', 'Its GPUs were lent while they were idle, and are being taken back.');

/** The part of the fleet's nodes below which empty ones are scarce. */
const SCARCE_BELOW = 0.1;

export function pastBorrowers(asIfNone: Demand, result: Result): Result {
  const demand = mindingBorrowers(asIfNone);
  const { whole, request } = demand;
  const asItIs = { ...result, demand };
  if (!result.plan) {
    // An owner that must take its share back from other pods needs its GPUs first, or kube-scheduler evicts nobody.
    const home = reclaimsOn(whole, request);
    if (!fitsButForItsShare(demand, home)) return asItIs;
    return isLentOut(demand, home) ? reclaiming(demand, home, home) : asItIs;
  }
  const { node: name } = result.plan.assignment;
  if (result.plan.moves.length > 0) return asItIs;
  if (result.how === 'cordoned') return isLentOut(demand, name) ? reclaiming(demand, name, name) : asItIs;

  // It stays with the node that borrowers have been told to leave.
  const begun = isAsked(demand) ? undefined : demand.cluster.node(reclaimingOn(whole, request) ?? '');
  if (mayReclaim(demand, begun)) {
    if (isLentOut(demand, begun.name)) return reclaiming(demand, begun.name, begun.name);
    return begun.name === name ? asItIs : gathered(demand, begun.name);
  }
  return chooseAnew(asItIs, name);
}

function chooseAnew(asItIs: Result & { readonly demand: Demand }, name: string): Result {
  const { demand } = asItIs;
  const { request } = demand;
  const node = demand.cluster.node(name);
  const isClear = !isLentOut(demand, name) && !(node && takesEarmarked(demand, node));
  if (isClear && !request.despiteOtherNodes) return asItIs;
  const other = request.despiteOtherNodes ? undefined : bestFit(demand);
  if (other) return gathered(demand, other.name);
  const target = isAsked(demand) ? undefined : nodeToReclaim(demand)?.name;
  return isClear && target === undefined ? asItIs : reclaiming(demand, target ?? name, target);
}

function fitsButForItsShare(demand: Demand, name: string | undefined): name is string {
  const node = demand.cluster.node(name ?? '');
  return node !== undefined && fits({ ...demand, mindsBorrowers: false }, node, [hasHostRoom]);
}

/** Whether kube-scheduler asks. Only a controller evicts. */
function isAsked({ request }: Demand): boolean {
  return typeof request.feasible === 'object';
}

/** An owner may start on earmarked units, or break up a scarce empty node; but not just to spare a borrower. */
function mindingBorrowers(asIfNone: Demand): Demand {
  const demand = { ...asIfNone, mindsBorrowers: true };
  const { whole, request, members, held } = demand;
  const lent = [...held.keys()].filter((name) => whole.objects.pods.by('borrower', name).length > 0);
  if (lent.length === 0) return demand;
  const anywhere = { ...demand, request: { ...request, feasible: undefined }, isFeasible: () => true };
  const home = lent.find(
    (name) => isLentOut(anywhere, name) && mayReclaim(anywhere, demand.cluster.node(name)),
  );
  if (home === undefined) return demand;
  const earmarked = earmarkedAgainst(whole, request, members, true);
  return { ...demand, earmarked: new Map([...earmarked, ...scarceEmptyNodes(demand, home)]) };
}

/** The largest orders need them. One may go to a set whose own node would then have as many GPUs free. */
function scarceEmptyNodes({ whole, units, held }: Demand, home: string): [string, Units][] {
  const most = whole.objects.nodes.size * SCARCE_BELOW;
  return Object.keys(units).flatMap((resource) => {
    const freed = (whole.node(home)?.free(resource) ?? 0) + (held.get(home)?.[resource] ?? 0);
    const empty: [string, Units][] = [];
    for (const node of whole.withRoom(resource, freed + 1, true)) {
      const all = node.allocatable(resource);
      if (node.free(resource) === all && empty.push([node.name, { [resource]: all }]) >= most) return [];
    }
    return empty;
  });
}

function gathered(demand: Demand, node: string): Scheduled {
  return { plan: { assignment: assign(demand, node), moves: [] }, demand, how: 'gather' };
}

/** `target` is where borrowers are to be evicted, if that would help anywhere. */
function reclaiming(demand: Demand, watched: string, target: string | undefined): Unschedulable {
  const overstays = borrowersOn(demand.whole, watched).map(overstaysAt);
  const retryOn = [
    ...demandHints({ ...demand, isUnique: true }),
    { room: [LOANS], signature: undefined },
    ON.node(watched),
    ...overstays.filter((at) => at > demand.now && at < Infinity).map((at) => ({ at })),
  ];
  const reclaim = target === undefined || isAsked(demand) ? undefined : assign(demand, target);
  return { demand, wait: RECLAIMING, retryOn, reclaim };
}

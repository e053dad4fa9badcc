// Making room: idle holds cost nothing to move. `movable.ts` says which may.
import { type Demand, preFilter } from '../fit/demand.js';
import { fits, hasHostRoom, hasRoom } from '../fit/filters.js';
import { assign, shortfall } from '../fit/room.js';
import { type Change, type Cluster, type NodeInfo, resourcesOf } from '../model/cluster.js';
import { isOpen } from '../model/objects.js';
import { type Assignment, claimsOf, type Request } from '../model/request.js';
import { beyond, isEmpty, NO_UNITS, plus, total, type Units } from '../model/units.js';
import { bestFit } from './best-fit.js';
import { movableSets } from './movable.js';

const MOST_MOVES = 8;
/** Bounds the work for one order on a large fleet. The nodes that lack least are tried first. */
const MOST_NODES_TRIED = 64;
/** A set that has nowhere to go has looked at every node, and tenants can make many such sets. */
const MOST_NODES_SEARCHED = 100_000;

interface Movable {
  readonly request: Request;
  readonly units: Units;
}

/** A node on which a demand would fit after moving some idle sets off it, and those moves. */
export function makeRoom(
  cluster: Cluster,
  demand: Demand,
): { node: NodeInfo; moves: Assignment[] } | undefined {
  const { request } = demand;
  if (!request.makeRoom || !cluster.settings.compaction || cluster.calmSince() === Infinity) return undefined;
  if (!enoughIsFree(cluster, demand) || request.makeRoom.maySearch?.() === false) return undefined;
  const targets = [...demand.cluster.nodes()]
    .filter((node) => demand.isFeasible(node) && request.makeRoom?.mayClear?.(node) !== false)
    .filter((node) => fits(demand, node, [hasRoom, hasHostRoom]))
    .map((node) => ({ node, missing: shortfall(demand, node) }))
    .filter(({ missing }) => !isEmpty(missing))
    .sort((a, b) => total(a.missing) - total(b.missing) || (a.node.name < b.node.name ? -1 : 1));
  let tried = 0;
  const budget = { searches: MOST_NODES_SEARCHED / cluster.objects.nodes.size };
  for (const { node, missing } of targets) {
    const sets = movableSets(cluster, node.name, request).map((set) => ({
      request: set,
      units: resourcesOf(cluster, claimsOf(set.members)),
    }));
    const movable = sets.reduce((sum, set) => plus(sum, set.units), NO_UNITS);
    if (!isEmpty(beyond(missing, movable))) continue;
    const moves = clear(cluster, node.name, missing, sets, budget);
    const freed =
      moves?.map(({ claims }) => ({ node: node.name, frees: resourcesOf(cluster, claims) })) ?? [];
    const cleared = demand.cluster.with(freed).node(node.name);
    if (moves && cleared && fits(demand, cleared)) return { node, moves };
    if (++tried === MOST_NODES_TRIED || budget.searches <= 0) break;
  }
  return undefined;
}

/** Moves gather free units, and make none. */
function enoughIsFree(cluster: Cluster, { units, held, members }: Demand): boolean {
  const usable = [...held].filter(([name]) => {
    const node = cluster.objects.nodes.get(name);
    return node && isOpen(node);
  });
  return Object.entries(units).every(([resource, wanted]) => {
    const mostHeld = Math.max(0, ...usable.map(([, each]) => each[resource] ?? 0));
    return cluster.totalFree(resource, members.length > 0) + mostHeld >= wanted;
  });
}

function clear(
  cluster: Cluster,
  node: string,
  missing: Units,
  sets: Movable[],
  budget: { searches: number },
): Assignment[] | undefined {
  const moves: Assignment[] = [];
  const changes: Change[] = [{ node, removed: true }];
  for (let left = missing; !isEmpty(left);) {
    const set = takeMostHelpful(sets, left);
    if (!set || moves.length === MOST_MOVES || budget.searches <= 0) return undefined;
    const demand = preFilter(cluster.with(changes), set.request);
    const to = 'reason' in demand ? undefined : bestFit(demand);
    if (!to) budget.searches--;
    if ('reason' in demand || !to) continue;
    moves.push(assign(demand, to.name));
    changes.push({ node: to.name, takes: set.units });
    left = beyond(left, set.units);
  }
  return moves;
}

/** Takes out the set that frees most of what is missing; of equals the smallest, which is easiest to house. */
function takeMostHelpful(sets: Movable[], missing: Units): Movable | undefined {
  const stillMissing = (set: Movable): number => total(beyond(missing, set.units));
  sets.sort((a, b) => stillMissing(a) - stillMissing(b) || total(a.units) - total(b.units));
  const set = sets.shift();
  return set && stillMissing(set) < total(missing) ? set : undefined;
}

// Making room: idle holds cost nothing to move. `movable.ts` says which may.
import { allocationOf, spanOf } from '../claim/terms.js';
import { type Demand, demandOf, preFilter } from '../fit/demand.js';
import { fits, OF_ROOM } from '../fit/filters.js';
import { assign, lacks, shortfall } from '../fit/room.js';
import { isAfresh } from '../fit/view.js';
import { overlaps } from '../model/calendar.js';
import { isGranted, isUnused } from '../model/claim.js';
import { type Change, type Cluster, type NodeInfo, resourcesOf, unitsOf } from '../model/cluster.js';
import { isOpen } from '../model/objects.js';
import { type Assignment, claimsOf, type Request } from '../model/request.js';
import { beyond, isEmpty, NO_UNITS, plus, total, type Units } from '../model/units.js';
import { bestFit } from './best-fit.js';
import { movableSets } from './movable.js';

const MOST_MOVES = 8;
/** Bounds the work for one order on a large fleet. The nodes that lack least are tried first. */
const MOST_NODES_TRIED = 64;
const MOST_NODES_LOOKED_AT = 512;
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
  if (!mayMakeRoom(cluster, demand)) return undefined;
  let tried = 0;
  const budget = { searches: MOST_NODES_SEARCHED / cluster.objects.nodes.size };
  for (const node of targetsOf(demand)) {
    const missing = shortfall(demand, node);
    const sets = movableSets(cluster, node.name, request)
      .map((set) => ({ request: set, units: resourcesOf(cluster, claimsOf(set.members)) }))
      .filter((set) => isInTheWay(cluster, set.request, demand));
    const movable = sets.reduce((sum, set) => plus(sum, set.units), NO_UNITS);
    if (!isEmpty(beyond(missing, movable))) continue;
    const moves = clear(demand, node.name, sets, budget);
    if (moves) return { node, moves };
    if (++tried === MOST_NODES_TRIED || budget.searches <= 0) break;
  }
  return undefined;
}

export function mayMakeRoom(cluster: Cluster, demand: Demand): boolean {
  const { makeRoom: allowed } = demand.request;
  if (
    !allowed ||
    demand.request.pod?.borrows ||
    !cluster.settings.compaction ||
    cluster.calmSince() === Infinity
  )
    return false;
  return enoughIsFree(cluster, demand) && allowed.maySearch?.() !== false;
}

/** The nodes that lack least come first. It looks at every node, so it builds nothing for one that is of no use. */
function targetsOf(demand: Demand): NodeInfo[] {
  const { cluster, request, units, host, held } = demand;
  const needs = Object.entries({ ...units, ...host });
  const targets: { node: NodeInfo; missing: number }[] = [];
  const among = request.makeRoom?.among?.flatMap((name) => cluster.node(name) ?? []);
  for (const node of among ?? cluster.nodes()) {
    const has = held.get(node.name) ?? NO_UNITS;
    let [missing, missingGpus] = [0, 0];
    for (const [resource, wanted] of needs) {
      const lacking = lacks(node, resource, wanted - (has[resource] ?? 0));
      missing += lacking;
      if (resource in units) missingGpus += lacking;
    }
    if (missing === 0) continue;
    const idle = idleUnitsOn(cluster, node.name);
    if (idle === 0 || idle < missingGpus || !demand.isFeasible(node)) continue;
    if (request.makeRoom?.mayClear?.(node) !== false && fits(demand, node, OF_ROOM))
      targets.push({ node, missing });
  }
  targets.sort((a, b) => a.missing - b.missing || (a.node.name < b.node.name ? -1 : 1));
  return targets.slice(0, MOST_NODES_LOOKED_AT).map(({ node }) => node);
}

export function idleUnitsOn({ objects }: Cluster, node: string): number {
  let idle = 0;
  for (const claim of objects.claims.by('node', node)) if (isUnused(claim)) idle += claim.count;
  return idle;
}

/** Moves gather free units, and make none. Units with dates may be free for a time. */
function enoughIsFree(cluster: Cluster, { units, held, members }: Demand): boolean {
  // The cluster's total has the units of a set that is scheduled afresh as taken.
  const own = isAfresh(members) ? unitsOf(cluster, claimsOf(members).filter(isGranted)) : NO_UNITS;
  const usable = [...held].filter(([name]) => {
    const node = cluster.objects.nodes.get(name);
    return node && isOpen(node);
  });
  return Object.entries(units).every(([resource, wanted]) => {
    const mostHeld = Math.max(0, ...usable.map(([, each]) => each[resource] ?? 0));
    return (
      cluster.totalFree(resource, members.length > 0) +
        cluster.datedUnits(resource) +
        mostHeld +
        (own[resource] ?? 0) >=
      wanted
    );
  });
}

function isInTheWay(cluster: Cluster, { members }: Request, { span }: Demand): boolean {
  return claimsOf(members).some((claim) =>
    overlaps(spanOf(cluster, claim.className, allocationOf(claim)), span),
  );
}

function clear(
  demand: Demand,
  name: string,
  sets: Movable[],
  budget: { searches: number },
): Assignment[] | undefined {
  const { whole: cluster } = demand;
  const after = (moves: readonly Assignment[]): { missing: Units; isClear: boolean } => {
    const without = [...(demand.request.without ?? []), ...moves.flatMap(({ claims }) => claims)];
    const then = demandOf(cluster, { ...demand.request, without });
    const node = 'reason' in then ? undefined : then.cluster.node(name);
    if ('reason' in then || !node) return { missing: NO_UNITS, isClear: false };
    return { missing: shortfall(then, node), isClear: fits(then, node) };
  };
  let moves: Assignment[] = [];
  const changes: Change[] = [{ node: name, removed: true }];
  const feasible = (node: NodeInfo): boolean => demand.request.makeRoom?.keepClear?.has(node.name) !== true;
  let state = after(moves);
  while (!isEmpty(state.missing)) {
    const set = takeMostHelpful(sets, state.missing);
    if (!set || moves.length === MOST_MOVES || budget.searches <= 0) return undefined;
    const own = preFilter(cluster.with(changes), { ...set.request, feasible });
    const to = 'reason' in own ? undefined : bestFit(own);
    if (!to) budget.searches--;
    if ('reason' in own || !to) continue;
    moves.push(assign(own, to.name));
    changes.push({ node: to.name, takes: set.units });
    state = after(moves);
  }
  if (!state.isClear) return undefined;
  // A claim whose term is not when the node is fullest frees nothing.
  for (const move of cluster.datedNodes().has(name) ? moves : []) {
    const fewer = moves.filter((other) => other !== move);
    if (after(fewer).isClear) moves = fewer;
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

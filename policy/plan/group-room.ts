// Making room for a group: member by member, as for an order, in the domains that lack least.
import { type Demand, demandOf } from '../fit/demand.js';
import { fits, OF_ROOM, timesFitting } from '../fit/filters.js';
import { type Change, type NodeInfo, resourcesOf } from '../model/cluster.js';
import type { Assignment } from '../model/request.js';
import { domainsOf, type Shape } from './domains.js';
import type { Placement } from './group.js';
import { idleUnitsOn, makeRoom, mayMakeRoom } from './make-room.js';

const MOST_DOMAINS_TRIED = 3;
const MOST_MOVES = 64;
/** Beyond two for each member that lacks a node. */
const SPARE_TARGETS = 8;

interface Candidate {
  readonly domain: string;
  /** A node for each member that fits as things are. */
  readonly fitting: readonly string[];
  /** The nodes that would take another member without their idle holds. Those that lack least come first. */
  readonly targets: readonly string[];
}

export function makeRoomForGroup(one: Demand, shape: Shape): Placement | undefined {
  const { whole, units } = one;
  const [resource = '', count = 1] = Object.entries(units)[0] ?? [];
  if (!mayMakeRoom(whole, { ...one, units: { [resource]: count * shape.replicas } })) return undefined;
  const domains = [...domainsOf(one.cluster.nodes(), shape)]
    .map(([domain, nodes]) => ({ domain, nodes, fitting: fittingOn(one, shape, nodes) }))
    .sort((a, b) => b.fitting.length - a.fitting.length || (a.domain < b.domain ? -1 : 1));
  let tried = 0;
  for (const { domain, nodes, fitting } of domains) {
    const targets = targetsAmong(one, nodes, shape.replicas - fitting.length);
    if (!targets) continue;
    const placement = clear(one, shape, { domain, fitting, targets });
    if (placement || ++tried === MOST_DOMAINS_TRIED) return placement;
  }
  return undefined;
}

/** Most nodes are too full, which is quicker to see than what the filters say. */
function membersOn(one: Demand, node: NodeInfo): number {
  for (const resource in one.units) if (node.free(resource) < (one.units[resource] ?? 0)) return 0;
  return timesFitting(one, node);
}

function fittingOn(one: Demand, { replicas }: Shape, nodes: readonly NodeInfo[]): string[] {
  const fitting: string[] = [];
  for (const node of nodes)
    for (let left = Math.min(membersOn(one, node), replicas); left > 0; left--) fitting.push(node.name);
  return fitting;
}

/** Undefined if they could not take the members that lack a node. */
function targetsAmong(one: Demand, nodes: readonly NodeInfo[], lacking: number): string[] | undefined {
  if (lacking > MOST_MOVES) return undefined;
  const [resource = '', count = 1] = Object.entries(one.units)[0] ?? [];
  const targets: { name: string; left: number; more: number }[] = [];
  for (const node of nodes) {
    const idle = idleUnitsOn(one.whole, node.name);
    const left = node.free(resource) - membersOn(one, node) * count;
    const more = idle > 0 ? Math.floor((left + idle) / count) : 0;
    if (more > 0 && fits(one, node, OF_ROOM)) targets.push({ name: node.name, left, more });
  }
  if (targets.reduce((sum, { more }) => sum + more, 0) < lacking) return undefined;
  targets.sort((a, b) => b.left - a.left || (a.name < b.name ? -1 : 1));
  return targets.slice(0, 2 * lacking + SPARE_TARGETS).map(({ name }) => name);
}

function clear(
  one: Demand,
  { replicas }: Shape,
  { domain, fitting, targets }: Candidate,
): Placement | undefined {
  const { whole, request } = one;
  const takes = { ...one.units, ...one.host };
  const nodes = [...fitting];
  const changes: Change[] = nodes.map((node) => ({ node, takes }));
  const moves: Assignment[] = [];
  const without = (request.without ?? []).filter(({ uid }) => whole.chargesOf(uid).length > 0);
  // Each target is cleared for as many members as it will take, and then the next.
  for (let index = 0; nodes.length < replicas;) {
    const target = targets[index];
    if (target === undefined || moves.length > MOST_MOVES) return undefined;
    const moved = moves
      .filter((move) => move.claims.some(({ node }) => node === target))
      .flatMap(({ claims }) => claims);
    const cluster = whole.with(changes);
    const next = demandOf(cluster, {
      ...request,
      without: [...without, ...moved],
      makeRoom: {
        among: [target],
        // The tightest place for a hold is often the very node that the next member needs.
        keepClear: new Set(targets.slice(index, index + replicas - nodes.length)),
        mayMove: (claim) => !moved.includes(claim) && request.makeRoom?.mayMove?.(claim) !== false,
      },
    });
    const node = 'reason' in next ? undefined : next.cluster.node(target);
    if ('reason' in next || !node) return undefined;
    const more = fits(next, node) ? [] : makeRoom(cluster, next)?.moves;
    if (!more) index++;
    else {
      nodes.push(target);
      moves.push(...more);
      changes.push(
        { node: target, takes },
        ...more.map((move) => ({ node: move.node, takes: resourcesOf(whole, move.claims) })),
      );
    }
  }
  return { domain, nodes, moves };
}

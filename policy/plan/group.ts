// The scheduling cycle of a group: every member gets a node of one domain, or none does.
import { constraintsOfAll } from '../claim/last-run.js';
import { type Demand, demandOf } from '../fit/demand.js';
import { NO_EARMARKS } from '../fit/earmarked.js';
import { filterStatus, fits, OF_ROOM, timesFitting } from '../fit/filters.js';
import { assign } from '../fit/room.js';
import { IN_CONFLICT, isLargeEnough } from '../fit/unresolvable.js';
import type { Allocation } from '../model/claim.js';
import type { Cluster, NodeInfo } from '../model/cluster.js';
import { type Group, memberNames, membersOf } from '../model/group.js';
import { type Assignment, claimsOf, type Request } from '../model/request.js';
import { isEmpty, NO_UNITS } from '../model/units.js';
import { NODES, type Wait, wait } from '../model/wait.js';
import { admit, backingOff } from '../quota/admit.js';
import { isAvoided } from './best-fit.js';
import { domainsOf, type Shape } from './domains.js';
import { makeRoomForGroup } from './group-room.js';
import { demandHints, requestHints } from './hints.js';
import type { Unschedulable } from './schedule.js';

/** How the wait of a group begins that no domain could take if it were empty. */
export const TOO_LARGE = 'It is larger than';

const SUITS_NO_NODE = wait(
  'NodeAffinity',
  'No node suits the group and every VirtualMachine that names a member. Give them the same selector, affinity and zone of volumes, or name the members once the group is granted.',
);

/** Its members are all alike. */
export interface GroupRequest extends Request, Shape {
  /** Undefined for one that has yet to be created. */
  readonly group: Group | undefined;
}

/** It is reserved whole. */
export interface GroupPlan {
  /** One for each member, in their order. */
  readonly assignments: readonly Assignment[];
  readonly moves: readonly Assignment[];
  readonly domain: string | undefined;
  readonly allocation: Allocation;
}

/** A node for each member. */
export interface Placement {
  readonly domain: string;
  readonly nodes: readonly string[];
  readonly moves: readonly Assignment[];
}

export function groupRequest(cluster: Cluster, group: Group): GroupRequest {
  const { namespace, className, asked, selector, replicas, topologyKey } = group;
  const claims = new Map(membersOf(cluster, group).map((claim) => [claim.name, claim]));
  const members = memberNames(group).map((name) => ({
    name,
    className,
    count: asked.count,
    claim: claims.get(name),
    selector,
    asked,
  }));
  const constraints = constraintsOfAll(cluster, [...claims.values()]);
  return { namespace, cause: 'group', members, constraints, group, replicas, topologyKey };
}

/** For a group that has yet to be created, from the order of one member. */
export function groupOrderRequest(order: Request, shape: Shape): GroupRequest {
  const members = memberNames({ name: 'new', ...shape }).flatMap((name) =>
    order.members.map((member) => ({ ...member, name })),
  );
  return { ...order, cause: 'group', members, group: undefined, ...shape };
}

/** It is pure. `demand` is that of one member. */
export function scheduleGroup(
  cluster: Cluster,
  request: GroupRequest,
): { readonly plan: GroupPlan; readonly demand: Demand } | Unschedulable {
  // 1. Pre-filter. Budgets see all members at once.
  const refuse = (why: Wait): Unschedulable => ({
    demand: undefined,
    wait: why,
    retryOn: requestHints({ ...request, members: request.members.slice(0, 1) }, why),
  });
  const [first, ...others] = request.members;
  const one = demandOf(cluster, { ...request, members: first ? [first] : [], without: claimsOf(others) });
  if ('reason' in one) return refuse(one);
  const [member] = one.members;
  if (!member) throw new RangeError('a group has at least one member');
  const members = request.members.map(({ name, claim }) => ({ ...member, name, claim }));
  const refusal = admit(cluster, request, members, NO_UNITS) ?? backingOff(cluster, [request.group]);
  if (refusal) return refuse(refusal);
  const planned = ({ domain, nodes, moves }: Placement): { plan: GroupPlan; demand: Demand } => {
    const assignments = members.map((each, index) =>
      assign({ ...one, members: [each], request: { ...one.request, members: [each] } }, nodes[index] ?? ''),
    );
    const named = request.topologyKey === undefined ? undefined : domain;
    return { plan: { assignments, moves, domain: named, allocation: member.allocation }, demand: one };
  };
  const waiting = (why: Wait, only?: readonly string[]): Unschedulable => ({
    demand: one,
    wait: why,
    retryOn: demandHints(one, JSON.stringify([why.reason, request.replicas, request.topologyKey]), only),
  });

  // 2. It takes the domain that it fits most tightly.
  const tightest = tightestDomain(one, request);
  if (tightest) return planned(tightest);

  // 3. If no domain would do even empty, it waits for the nodes to change.
  const never = whyNever(one, request);
  if (never) return waiting(never, [NODES]);

  // 4. Idle holds move out of its way, or else it waits.
  const cleared = makeRoomForGroup(one, request);
  return cleared ? planned(cleared) : waiting(whyNotNow(one, request));
}

/** Of the domains that need the fewest nodes with a `PreferNoSchedule` taint, the one with the fewest free GPUs. */
function tightestDomain(one: Demand, shape: Shape): Placement | undefined {
  const [resource = '', count = 1] = Object.entries(one.units)[0] ?? [];
  let best: (Placement & { avoided: number; free: number }) | undefined;
  for (const [domain, all] of domainsOf(one.cluster.withRoom(resource, count, true), shape)) {
    const usable = all.filter((node) => fits(one, node));
    const isLast = (node: NodeInfo): boolean => isAvoided(one, node);
    const chosen = fill(one, [...usable.filter((node) => !isLast(node)), ...usable.filter(isLast)], shape);
    if (chosen.length < shape.replicas) continue;
    const avoided = chosen.filter(isLast).length;
    const free = usable.reduce((sum, node) => sum + node.free(resource), 0);
    if (!best || (avoided - best.avoided || free - best.free || (domain < best.domain ? -1 : 1)) < 0)
      best = { domain, nodes: chosen.map(({ name }) => name), moves: [], avoided, free };
  }
  return best;
}

/** A node for each member that fits on these, taken in turn. */
function fill(one: Demand, nodes: readonly NodeInfo[], { replicas }: Shape): NodeInfo[] {
  const chosen: NodeInfo[] = [];
  for (const node of nodes) {
    if (chosen.length === replicas) break;
    chosen.push(...Array<NodeInfo>(Math.min(timesFitting(one, node), replicas - chosen.length)).fill(node));
  }
  return chosen;
}

function whyNever(one: Demand, shape: Shape): Wait | undefined {
  const { replicas, topologyKey } = shape;
  const [resource = '', count = 1] = Object.entries(one.units)[0] ?? [];
  const offering = [...one.cluster.nodes()].filter((node) => node.allocatable(resource) > 0);
  const domains = domainsOf(offering, shape);
  if (topologyKey !== undefined && offering.length > 0 && domains.size === 0)
    return wait(
      'NodeAffinity',
      `No node with ${resource} has the label ${topologyKey}, which is its topologyKey.`,
    );
  let most = 0;
  for (const nodes of domains.values()) {
    let members = 0;
    for (const node of nodes) {
      if (fits(one, node, OF_ROOM)) members += Math.floor(node.allocatable(resource) / count);
      if (members >= replicas) return undefined;
    }
    most = Math.max(most, members);
  }
  const isShared = (node: NodeInfo): boolean =>
    isLargeEnough(one, node) && filterStatus(one, node)?.reason === 'Conflict';
  if (most === 0 && offering.some(isShared)) return wait('Capacity', `${IN_CONFLICT}.`);
  const isUnsuited = (node: NodeInfo): boolean =>
    isLargeEnough(one, node) && filterStatus(one, node, OF_ROOM)?.reason === 'NodeAffinity';
  if (most === 0 && one.request.constraints && offering.some(isUnsuited)) return SUITS_NO_NODE;
  const where = topologyKey === undefined ? 'the fleet' : `the largest domain of ${topologyKey}`;
  const message = `${TOO_LARGE} ${where}, whose eligible nodes would take ${most} of its ${replicas} members of ${count} ${resource} if they were empty.`;
  return wait('Capacity', message);
}

function whyNotNow(one: Demand, shape: Shape): Wait {
  const units = Object.entries(one.units).map(([resource, count]) => `${count} ${resource}`);
  const what = `${shape.replicas} members of ${units.join()}`;
  const where = shape.topologyKey === undefined ? '' : ` in one domain of ${shape.topologyKey}`;
  const unmarked = { ...one, earmarked: NO_EARMARKS };
  if (one.earmarked.size > 0 && tightestDomain(unmarked, shape))
    return wait(
      'Earmarked',
      `The room for ${what}${where} is earmarked for an order that is ahead in the queue.`,
    );
  if (!isEmpty(one.host) && tightestDomain({ ...unmarked, host: NO_UNITS }, shape))
    return wait('HostResources', `The nodes with GPUs for ${what}${where} have too little CPU or memory.`);
  return wait('Capacity', `There is no room for ${what}${where}.`);
}

// Where to earmark: on the nodes that should be clear soonest.
import { type Demand, demandOf } from '../fit/demand.js';
import { fits, OF_ROOM } from '../fit/filters.js';
import { lacks } from '../fit/room.js';
import { toleratesAll } from '../fit/taints.js';
import { firstTimeWith } from '../model/calendar.js';
import { type Claim, heldOn } from '../model/claim.js';
import { type Cluster, type NodeInfo, resourceOf } from '../model/cluster.js';
import { claimsOf, type Request } from '../model/request.js';
import { times, type Units } from '../model/units.js';
import { domainsOf, type Shape } from '../plan/domains.js';
import { movableSets } from '../plan/movable.js';

/** A guess at how long a pod with no known end goes on, or an idle hold takes to find room for one unit. */
const UNKNOWN_MS = 3_600_000;
/** They bound the work on a large fleet. The nodes that lack least are looked at first. */
const MOST_NODES_LOOKED_AT = 512;
const MOST_NODES_SEARCHED = 20_000;

/** Units that are expected to leave a node, at a time that no calendar knows. */
interface Leaver {
  readonly units: number;
  readonly takesMs: number;
}

interface Budget {
  searches: number;
}

/** Raw pods, template claims, and idle holds that can move. The largest come first. */
function leaversOn(
  { whole: cluster, request }: Demand,
  node: string,
  resource: string,
  budget: Budget = { searches: MOST_NODES_SEARCHED },
): Leaver[] {
  const { pods, claims } = cluster.objects;
  const isEndless = (claim: Claim): boolean =>
    heldOn(claim) === node && claim.until === undefined && resourceOf(cluster, claim) === resource;
  const raw = pods
    .by('node', node)
    .flatMap(({ uid }) => cluster.chargesOf(uid))
    .filter((charge) => charge.resource === resource && charge.column === 'raw');
  const held = claims.by('node', node).filter(isEndless);
  const going = held.filter(
    (claim) => claim.isTemplate || (cluster.destinationOf(claim)?.node ?? node) !== node,
  );
  const { reserved, assumed } = cluster.account(node, resource);
  const mayMove = cluster.settings.compaction && held.some(({ phase }) => phase === 'Bound');
  const idle = (mayMove ? movableSets(cluster, node, request) : [])
    .filter((set) => hasAnotherNode(cluster, set, node, budget))
    .flatMap((set) => claimsOf(set.members).filter((claim) => isEndless(claim) && !going.includes(claim)));
  return [
    // Whether what is on its way will stay is known when it has arrived.
    ...[...raw.map(({ units }) => units), ...going.map(({ count }) => count), reserved + assumed]
      .filter((units) => units > 0)
      .map((units) => ({ units, takesMs: UNKNOWN_MS })),
    ...idle.map(({ count }) => ({ units: count, takesMs: count * UNKNOWN_MS })),
  ].sort((a, b) => b.units / b.takesMs - a.units / a.takesMs);
}

function hasAnotherNode(cluster: Cluster, set: Request, from: string, budget: Budget): boolean {
  const demand = demandOf(cluster, set);
  if ('reason' in demand) return false;
  for (const node of cluster.nodes()) {
    if (--budget.searches < 0) return false;
    if (node.name !== from && mostMembersOn(demand, node) > 0) return true;
  }
  return false;
}

/** The holds that are in use and have no end. */
function stayingOn({ whole, members }: Demand, { name }: NodeInfo): Claim[] {
  return whole.objects.claims
    .by('node', name)
    .filter((one) => one.phase === 'Attached' && !one.isTemplate && one.until === undefined)
    .filter((one) => !members.some(({ claim }) => claim === one));
}

/** How many times a node would take the demand, were it cleared. */
export function mostMembersOn(demand: Demand, node: NodeInfo): number {
  let most = Infinity;
  for (const resource in demand.units)
    most = Math.min(most, Math.floor(node.allocatable(resource) / (demand.units[resource] ?? 1)));
  // Pods without GPUs are not expected to leave.
  for (const resource in demand.host) {
    const shares = stayingOn(demand, node).reduce((sum, { share }) => sum + (share[resource] ?? 0), 0);
    const left = node.allocatable(resource) - demand.whole.account(node.name, resource).ordinary - shares;
    most = Math.min(most, Math.floor(left / (demand.host[resource] ?? 1)));
  }
  if (most <= 0 || !fits(demand, node, OF_ROOM) || !demand.isFeasible(node)) return 0;
  const { pod } = demand.request;
  return !pod || toleratesAll(pod.tolerations, node.node.taints) ? most : 0;
}

/** How long until a node has `wanted` free for as long as the demand lasts. Infinity if it is not expected to. */
export function expectedWait(demand: Demand, name: string, wanted: Units, budget?: Budget): number {
  const { whole, span, now, held } = demand;
  const node = whole.node(name);
  if (!node) return Infinity;
  const waits = Object.entries(wanted).map(([resource, units]) => {
    let needed = units - (held.get(name)?.[resource] ?? 0) - node.free(resource) - node.booked(resource);
    const onCalendar = (): number =>
      firstTimeWith(whole.calendar(name, resource), needed, now, span.until - now) - now;
    let [shortest, spent] = [onCalendar(), 0];
    for (const leaver of shortest > 0 ? leaversOn(demand, name, resource, budget) : []) {
      [needed, spent] = [needed - leaver.units, spent + leaver.takesMs];
      shortest = Math.min(shortest, Math.max(spent, onCalendar()));
    }
    return shortest;
  });
  return Math.max(...waits);
}

interface Seat {
  readonly node: NodeInfo;
  /** Of how many members on that node it is the last. */
  readonly members: number;
  readonly cost: number;
}

/** By node, what to earmark for a demand, or for so many of it in one domain. */
export function shortestWait(demand: Demand, shape: Shape): Map<string, Units> | undefined {
  const { replicas } = shape;
  const budget = { searches: MOST_NODES_SEARCHED };
  const cheapest = (seats: Seat[]): Seat[] =>
    seats.sort((a, b) => a.cost - b.cost || a.members - b.members || (a.node.name < b.node.name ? -1 : 1));
  const sum = (seats: readonly Seat[]): number =>
    seats.slice(0, replicas).reduce((all, { cost }) => all + cost, 0);
  const domains = [...domainsOf(demand.whole.nodes(), shape).values()]
    .map((nodes) => cheapest(nodes.flatMap((node) => seatsOn(demand, node, replicas))))
    .filter((seats) => seats.length >= replicas)
    .sort((a, b) => sum(a) - sum(b));
  let left = MOST_NODES_LOOKED_AT + replicas;
  let best: { seats: Seat[]; longest: number } | undefined;
  for (const all of domains) {
    if (left < replicas) break;
    const looked = all.slice(0, left);
    left -= looked.length;
    // Of equal waits, the node that lacks fewer units goes first.
    const timed = looked.map(({ node, members, cost }) => ({
      node,
      members,
      cost: cost + expectedWait(demand, node.name, times(demand.units, members), budget),
    }));
    const seats = cheapest(timed.filter(({ cost }) => cost < Infinity)).slice(0, replicas);
    const longest = seats[replicas - 1]?.cost ?? Infinity;
    if (longest < (best?.longest ?? Infinity)) best = { seats, longest };
  }
  return best && new Map(best.seats.map(({ node, members }) => [node.name, times(demand.units, members)]));
}

/** Each costs the units that the node lacks for it. */
function seatsOn(demand: Demand, node: NodeInfo, most: number): Seat[] {
  const seats: Seat[] = [];
  const fitting = Math.min(most, mostMembersOn(demand, node));
  const staying = fitting > 0 ? stayingOn(demand, node) : [];
  for (let members = 1; members <= fitting; members++) {
    let cost = 0;
    for (const resource in demand.units) {
      const wanted = members * (demand.units[resource] ?? 0);
      const stays = staying.reduce(
        (units, claim) => units + (resourceOf(demand.whole, claim) === resource ? claim.count : 0),
        0,
      );
      if (wanted > node.allocatable(resource) - stays) return seats;
      cost += lacks(node, resource, wanted);
    }
    seats.push({ node, members, cost });
  }
  return seats;
}

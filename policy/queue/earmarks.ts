// Earmarks, against starvation. In a class with `reserveAfter`, the first in line that has waited that long keeps
// the units that come free on some nodes from everyone behind it. So does a Lost claim that cannot be rebound yet.
// They follow from the objects and their ages. Only the choice of nodes is remembered, so that it is not given up.
import { coveredPod, inUse } from '../claim/lifecycle.js';
import { attachedWith } from '../claim/sets.js';
import { startOf } from '../claim/terms.js';
import { type Demand, demandOf } from '../fit/demand.js';
import type { Claim } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { isWaiting } from '../model/consumer.js';
import type { Earmark } from '../model/earmark.js';
import type { GpuClass } from '../model/objects.js';
import { claimsOf, memberOf, type Request } from '../model/request.js';
import type { Units } from '../model/units.js';
import { isAboutRoom } from '../model/wait.js';
import { whatIf } from '../model/what-if.js';
import { bestFit } from '../plan/best-fit.js';
import { ALONE, type Shape } from '../plan/domains.js';
import { groupRequest, scheduleGroup } from '../plan/group.js';
import { schedule } from '../plan/schedule.js';
import { inQueueOrder } from '../queue-order.js';
import { lineOf, requestOf, type Waiter, waiterOf } from './line.js';
import { expectedWait, mostMembersOn, shortestWait } from './shortest-wait.js';

const LONGEST_SPARE_MS = 3_600_000;
/** An earmark that is this many times as old as `reserveAfter` is worth an alert. */
export const OVERDUE_FACTOR = 10;
/** In one round. Each of these looks at every node, and one tenant's hopeless orders must not use up the others' turns. */
const MOST_SEARCHES = 8;
const MOST_SEARCHES_OF_A_NAMESPACE = 2;

/** After a holder has had its room and left it unused, as when kube-scheduler refuses the pod. */
const UNUSED_MS = 600_000;

interface PassedOver {
  readonly until: number;
  /** For one that no node could be cleared for: that lasts for as long as nothing changes. */
  readonly revision?: number;
}

export interface Earmarking {
  readonly earmarks: readonly Earmark[];
  /** By UID: those that are passed over for a while, so that the next in line has its turn. */
  readonly passedOver: ReadonlyMap<string, PassedOver>;
  /** When they would change with no object changing. */
  readonly changesAt: number;
}

export const NO_EARMARKING: Earmarking = { earmarks: [], passedOver: new Map(), changesAt: Infinity };

interface Round {
  readonly base: Cluster;
  readonly previous: Earmarking;
  readonly earmarks: Earmark[];
  readonly passedOver: Map<string, PassedOver>;
  readonly deadlines: number[];
}

export function nextEarmarks(base: Cluster, previous: Earmarking): Earmarking {
  const { classes } = base.objects;
  const lasts = ({ until, revision }: PassedOver): boolean =>
    base.now() < until || revision === base.revision();
  const passedOver = new Map([...previous.passedOver].filter(([, entry]) => lasts(entry)));
  const round: Round = { base, previous, earmarks: [], passedOver, deadlines: [] };
  const reserving = [...classes.values()].filter(({ reserveAfter }) => reserveAfter !== undefined);
  for (const gpuClass of reserving) keepSpares(round, gpuClass);
  for (const gpuClass of reserving) earmarkForFirst(round, gpuClass);
  const changesAt = round.deadlines.reduce((a, b) => Math.min(a, b), Infinity);
  return { earmarks: round.earmarks, passedOver, changesAt };
}

/** The cluster with what has been earmarked so far as taken. */
function viewOf({ base, earmarks }: Round): Cluster {
  const bare: Cluster = { ...base, earmarks: () => [], with: (changes) => whatIf(bare, changes) };
  return bare.with(earmarks.flatMap(({ nodes }) => Array.from(nodes, ([node, takes]) => ({ node, takes }))));
}

function earlier({ previous }: Round, { object }: Waiter, isSpare: boolean): Earmark | undefined {
  return previous.earmarks.find(
    (earmark) => earmark.holder.uid === object.uid && earmark.isSpare === isSpare,
  );
}

function hasEarmark({ earmarks }: Round, uid: string): boolean {
  return earmarks.some(({ users }) => users.has(uid));
}

function add(
  round: Round,
  waiter: Waiter,
  request: Pick<Request, 'members' | 'pod'>,
  part: Pick<Earmark, 'className' | 'isSpare' | 'nodes' | 'fitsSince'>,
): void {
  const { key, namespace, name, uid } = waiter.object;
  const users = [waiter.object, ...claimsOf(request.members), ...(request.pod ? [request.pod] : [])];
  round.earmarks.push({
    ...part,
    holder: { kind: waiter.kind, key, namespace, name, uid },
    users: new Set(users.map((user) => user.uid)),
    rank: waiter.rank,
    since: earlier(round, waiter, part.isSpare)?.since ?? round.base.now(),
  });
}

/** The nodes of an earmark, if they can all still be cleared. */
function stillGood(demand: Demand, shape: Shape, earmark: Earmark | undefined): Earmark['nodes'] | undefined {
  const domains = new Set<string | undefined>();
  const isGood = ([name, units]: [string, Units]): boolean => {
    const node = demand.whole.node(name);
    domains.add(shape.topologyKey === undefined ? '' : node?.node.labels[shape.topologyKey]);
    return (
      node !== undefined && mostMembersOn(demand, node) > 0 && expectedWait(demand, name, units) < Infinity
    );
  };
  const kept = [...(earmark?.nodes.values() ?? [])];
  const isAsAsked = Object.entries(demand.units).every(
    ([resource, units]) =>
      kept.reduce((sum, each) => sum + (each[resource] ?? 0), 0) === units * shape.replicas,
  );
  return earmark &&
    isAsAsked &&
    [...earmark.nodes].every(isGood) &&
    domains.size === 1 &&
    !domains.has(undefined)
    ? earmark.nodes
    : undefined;
}

function spareEnd({ objects }: Cluster, claim: Claim): number {
  const lostAt = Date.parse(claim.conditions.find(({ type }) => type === 'Ready')?.lastTransitionTime ?? '');
  const isDead = objects.nodes.get(claim.node ?? '')?.ready !== true;
  return isDead && !claim.deleting && !claim.isTemplate && lostAt ? lostAt + LONGEST_SPARE_MS : 0;
}

function keepSpares(round: Round, { name: className }: GpuClass): void {
  const { base } = round;
  const lost = base.objects.claims
    .by('lost', className)
    .filter((claim) => inUse(base, claim) && base.now() < spareEnd(base, claim))
    .map((claim) => ({ ...waiterOf(base, claim), claim }))
    .sort((a, b) => inQueueOrder(a.rank, b.rank));
  let searches = MOST_SEARCHES;
  for (const waiter of lost) {
    const { claim } = waiter;
    round.deadlines.push(spareEnd(base, claim));
    if (hasEarmark(round, claim.uid)) continue;
    const members = attachedWith(base, claim)
      .filter(({ phase }) => phase === 'Lost')
      .map(memberOf);
    const request = { namespace: claim.namespace, cause: 'health', members } as const;
    const demand = demandOf(viewOf(round), { ...request, constraints: coveredPod(base, claim) });
    if ('reason' in demand) continue;
    const [kept, best] = [stillGood(demand, ALONE, earlier(round, waiter, true)), bestFit(demand)];
    const isReady = [...(kept ?? [])].some(([name, units]) => expectedWait(demand, name, units) === 0);
    const nodes =
      best && !isReady
        ? new Map([[best.name, demand.units]])
        : (kept ?? (searches-- > 0 ? shortestWait(demand, ALONE) : undefined));
    if (nodes) add(round, waiter, request, { className, isSpare: true, nodes, fitsSince: undefined });
  }
}

/** Orders for the present only: a booking waits for its calendar, and an edit keeps what it has. */
function mayEarmark(cluster: Cluster, waiter: Waiter): boolean {
  if (waiter.object.deleting) return false;
  if (waiter.kind === 'pod') return isWaiting(waiter.object);
  if (waiter.kind === 'group')
    return waiter.object.phase === 'Pending' && (waiter.object.asked.startsAt ?? 0) <= cluster.now();
  const { object: claim } = waiter;
  const isUnplaced = claim.phase === 'Pending' || (claim.phase === 'Lost' && !inUse(cluster, claim));
  return isUnplaced && startOf(cluster, claim) === undefined && claim.adopt === undefined;
}

/** The line, and the last holder, which leaves the line when it fits and has yet to take its room. */
function candidates({ base, previous }: Round, gpuClass: GpuClass): Waiter[] {
  const line = lineOf(base, gpuClass);
  const { holder } = previous.earmarks.find((one) => one.className === gpuClass.name && !one.isSpare) ?? {};
  const last = holder && base.objects[`${holder.kind}s`].get(holder.key);
  if (!last || last.uid !== holder.uid || line.some(({ object }) => object === last)) return line;
  return [...line, waiterOf(base, last)].sort((a, b) => inQueueOrder(a.rank, b.rank));
}

function earmarkForFirst(round: Round, gpuClass: GpuClass): void {
  const { base, passedOver, deadlines } = round;
  const searches: string[] = [];
  for (const waiter of candidates(round, gpuClass)) {
    const { uid, namespace } = waiter.object;
    const startsAt = waiter.kind === 'pod' ? 0 : (waiter.object.asked.startsAt ?? 0);
    const due = Math.max(waiter.rank.createdAt + (gpuClass.reserveAfter ?? Infinity), startsAt);
    const passed = passedOver.get(uid);
    if (due > base.now()) deadlines.push(due);
    if (passed && passed.revision !== base.revision()) deadlines.push(passed.until);
    if (due > base.now() || passed || !mayEarmark(base, waiter) || hasEarmark(round, uid)) continue;
    const isSpent =
      searches.length >= MOST_SEARCHES ||
      searches.filter((other) => other === namespace).length >= MOST_SEARCHES_OF_A_NAMESPACE;
    if (isSpent && !earlier(round, waiter, false)) {
      deadlines.push(base.now());
      continue;
    }
    searches.push(namespace);
    if (earmarkFor(round, gpuClass.name, waiter)) return;
    // Long enough for all the others to be looked at before it is again.
    const until = base.now() + 1000 + 250 * passedOver.size;
    if (!passedOver.has(uid)) passedOver.set(uid, { until, revision: base.revision() });
  }
}

function scheduleOf(
  cluster: Cluster,
  waiter: Waiter,
): { request: Request; shape: Shape; result: ReturnType<typeof schedule | typeof scheduleGroup> } {
  if (waiter.kind === 'group') {
    const request = groupRequest(cluster, waiter.object);
    return { request, shape: request, result: scheduleGroup(cluster, request) };
  }
  const request = requestOf(cluster, waiter.object);
  return { request, shape: ALONE, result: schedule(cluster, request) };
}

function earmarkFor(round: Round, className: string, waiter: Waiter): boolean {
  const cluster = viewOf(round);
  const { request, shape, result } = scheduleOf(cluster, waiter);
  const last = earlier(round, waiter, false);
  // It keeps its earmark while borrowers leave, and until it has taken the room.
  const hasRoom = result.plan !== undefined || result.wait.reason === 'Reclaiming';
  if (!result.demand || (hasRoom ? !last : !isAboutRoom(result.wait.reason))) return false;
  const fitsSince = result.plan && (last?.fitsSince ?? cluster.now());
  if (fitsSince !== undefined) {
    const end = fitsSince + cluster.settings.refusalGrace;
    round.deadlines.push(cluster.now() < end ? end : end + UNUSED_MS);
    if (cluster.now() >= end) {
      round.passedOver.set(waiter.object.uid, { until: end + UNUSED_MS });
      return false;
    }
  }
  const nodes = stillGood(result.demand, shape, last) ?? shortestWait(result.demand, shape);
  if (nodes) add(round, waiter, request, { className, isSpare: false, nodes, fitsSince });
  return nodes !== undefined;
}

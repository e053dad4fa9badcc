// Earmarks, against starvation. In a class with `reserveAfter`, the first in line that has waited that long keeps
// the units that come free on some nodes from everyone behind it. So does a Lost claim that cannot be rebound yet.
// They follow from the objects and their ages. Only the choice of nodes is remembered, so that it is not given up.
import { coveredPod, inUse } from '../claim/lifecycle.js';
import { attachedWith } from '../claim/sets.js';
import { startOf } from '../claim/terms.js';
import { type Demand, demandOf } from '../fit/demand.js';
import type { Cluster } from '../model/cluster.js';
import type { Earmark } from '../model/earmark.js';
import { type Claim, type GpuClass, isWaiting, waitReasonOf } from '../model/objects.js';
import { claimsOf, memberOf, type Request } from '../model/request.js';
import type { Units } from '../model/units.js';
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
/** Each of these looks at every node. One tenant's hopeless orders must not use up the others' turns. */
const MOST_SEARCHES = 8;
const MOST_SEARCHES_OF_A_NAMESPACE = 2;

export interface Earmarking {
  readonly earmarks: readonly Earmark[];
  /** The UIDs of holders that had their room and left it unused, as when kube-scheduler refuses the pod. */
  readonly passedOver: ReadonlySet<string>;
  /** When they would change with no object changing. */
  readonly changesAt: number;
}

export const NO_EARMARKING: Earmarking = { earmarks: [], passedOver: new Set(), changesAt: Infinity };

interface Round {
  readonly base: Cluster;
  readonly previous: Earmarking;
  readonly earmarks: Earmark[];
  readonly passedOver: Set<string>;
  readonly deadlines: number[];
}

export function nextEarmarks(base: Cluster, previous: Earmarking): Earmarking {
  const { claims, pods, classes } = base.objects;
  const isThere = (uid: string): boolean =>
    isWaiting(pods.by('uid', uid)[0]) || claims.by('uid', uid)[0]?.phase === 'Pending';
  const passedOver = new Set([...previous.passedOver].filter(isThere));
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
  const line = lineOf(base, gpuClass).filter(
    ({ kind, object }) => kind === 'pod' || waitReasonOf(object) !== 'HostResources',
  );
  const { holder } = previous.earmarks.find((one) => one.className === gpuClass.name && !one.isSpare) ?? {};
  const last = holder && base.objects[`${holder.kind}s`].get(holder.key);
  if (!last || last.uid !== holder.uid || line.some(({ object }) => object === last)) return line;
  return [...line, waiterOf(base, last)].sort((a, b) => inQueueOrder(a.rank, b.rank));
}

function earmarkForFirst(round: Round, gpuClass: GpuClass): void {
  const { base } = round;
  const searches: string[] = [];
  const tried = new Set<string>();
  for (const waiter of candidates(round, gpuClass)) {
    const { uid, namespace } = waiter.object;
    const startsAt = waiter.kind === 'pod' ? 0 : (waiter.object.asked.startsAt ?? 0);
    const due = Math.max(waiter.rank.createdAt + (gpuClass.reserveAfter ?? Infinity), startsAt);
    if (due > base.now()) round.deadlines.push(due);
    if (due > base.now() || !mayEarmark(base, waiter) || round.passedOver.has(uid) || hasEarmark(round, uid))
      continue;
    if (!earlier(round, waiter, false)) {
      const isSpent =
        searches.length >= MOST_SEARCHES ||
        searches.filter((other) => other === namespace).length >= MOST_SEARCHES_OF_A_NAMESPACE;
      if (isSpent || tried.has(likeness(waiter)) || isOversize(base, gpuClass, waiter)) continue;
      tried.add(likeness(waiter));
      searches.push(namespace);
    }
    if (earmarkFor(round, gpuClass.name, waiter)) return;
  }
}

/** Equal for those that would, as a rule, get the same answer. */
function likeness({ kind, object }: Waiter): string {
  if (kind === 'pod') return JSON.stringify([object.namespace, object.units, object.rules.selector]);
  const shape = kind === 'group' && [object.replicas, object.topologyKey];
  return JSON.stringify([object.namespace, object.asked.count, object.selector, shape]);
}

const largest = new WeakMap<GpuClass, { readonly revision: number; readonly units: number }>();

function isOversize(cluster: Cluster, gpuClass: GpuClass, { kind, object }: Waiter): boolean {
  let known = largest.get(gpuClass);
  if (known?.revision !== cluster.revision()) {
    let units = 0;
    for (const node of cluster.nodes()) units = Math.max(units, node.allocatable(gpuClass.resource));
    largest.set(gpuClass, (known = { revision: cluster.revision(), units }));
  }
  return (kind === 'pod' ? (object.units[gpuClass.resource] ?? 0) : object.asked.count) > known.units;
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
  if (!result.demand || (result.plan ? !last : result.wait.reason !== 'Capacity')) return false;
  const fitsSince = result.plan && (last?.fitsSince ?? cluster.now());
  if (fitsSince !== undefined) {
    const end = fitsSince + cluster.settings.refusalGrace;
    if (cluster.now() >= end) return !round.passedOver.add(waiter.object.uid);
    round.deadlines.push(end);
  }
  const nodes = stillGood(result.demand, shape, last) ?? shortestWait(result.demand, shape);
  if (nodes) add(round, waiter, request, { className, isSpare: false, nodes, fitsSince });
  return nodes !== undefined;
}

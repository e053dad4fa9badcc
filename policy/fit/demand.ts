// Pre-filter: what a request needs of a node, worked out once for all the nodes that are then filtered.
import { mustMove, reasonToMove } from '../claim/health.js';
import { rejectionsOfRequest } from '../claim/rejections.js';
import { allocationFor, spanOfSet } from '../claim/terms.js';
import { isDated, type Span } from '../model/calendar.js';
import { type Allocation, grantedOn, type Phase } from '../model/claim.js';
import { type Cluster, gpuUnits, type NodeInfo, resourcesOf, unitsOf } from '../model/cluster.js';
import type { NodeRules } from '../model/node-rules.js';
import { type GpuClass, isOpen } from '../model/objects.js';
import { claimsOf, type Member, type Request } from '../model/request.js';
import { beyond, isEmpty, larger, NO_UNITS, plus, type Units } from '../model/units.js';
import type { Wait } from '../model/wait.js';
import { admit, backingOff, classNotFound } from '../quota/admit.js';
import { earmarkedAgainst, earmarkOf } from './earmarked.js';
import { conflictingWith } from './eligibility.js';
import { rulesOf } from './rules.js';
import { isAfresh, viewOf } from './view.js';

export interface ResolvedMember extends Member {
  readonly gpuClass: GpuClass;
  readonly conflicting: readonly GpuClass[];
  readonly phase: Phase;
  /** What it would have. */
  readonly allocation: Allocation;
  /** Where it holds, or is booked. */
  readonly heldOn: string | undefined;
  /** Whether its node cannot keep it. */
  readonly mustLeave: boolean;
}

export interface Demand {
  readonly request: Request;
  /** As the request sees it: its own reservation is room, and so is the nomination of a pod that it outranks. */
  readonly cluster: Cluster;
  /** The cluster as it is, whose `free` is what is free for ever. */
  readonly whole: Cluster;
  readonly now: number;
  /** For how long it takes its units. */
  readonly span: Span;
  readonly members: readonly ResolvedMember[];
  /** The set's units, and the pod's units that it does not cover. */
  readonly units: Units;
  /** Of the host: the set's shares, or what its pod asks where that is more. */
  readonly host: Units;
  /** By node, the units and the shares that the set holds. */
  readonly held: ReadonlyMap<string, Units>;
  readonly rules: NodeRules;
  /** The nodes that have refused the set's pod. */
  readonly rejected: ReadonlySet<string>;
  /** By node, the GPUs that are kept for those ahead of it in the queue. */
  readonly earmarked: ReadonlyMap<string, Units>;
  /** Whether it has units or an earmark on a node, or has been refused by one, so that no other is like it. */
  readonly isUnique: boolean;
  /** Whether a node is refused while borrowers use its room. To an order they do not exist. */
  readonly mindsBorrowers: boolean;
  isFeasible(node: NodeInfo): boolean;
}

/** Hashing thousands of names costs more than a few searches through them, and one search is the rule. */
const SEARCHES_BEFORE_HASHING = 8;

/** The demand, or why the request may have nothing on any node. */
export function preFilter(cluster: Cluster, request: Request): Demand | Wait {
  const demand = demandOf(cluster, request);
  if ('reason' in demand) return demand;
  const { members, units } = demand;
  const uncovered = request.pod ? beyond(units, unitsOf(cluster, members)) : NO_UNITS;
  return (
    admit(cluster, request, members, uncovered) ??
    backingOff(cluster, [...claimsOf(members), request.pod]) ??
    demand
  );
}

/** The demand, whether or not limits and budgets allow it. */
export function demandOf(cluster: Cluster, request: Request): Demand | Wait {
  const { pod } = request;
  const members: ResolvedMember[] = [];
  for (const each of request.members) {
    const member = resolve(cluster, request, each);
    if (!member) return classNotFound(each.className);
    members.push(member);
  }
  const held = heldBy(cluster, members);
  const rejected = new Set(rejectionsOfRequest(cluster, request).map(({ node }) => node));
  const shares = members.reduce((sum, { allocation }) => plus(sum, allocation.share), NO_UNITS);
  const claimed = unitsOf(cluster, members);
  const units = larger(claimed, pod ? gpuUnits(cluster, pod) : NO_UNITS);
  const host = larger(shares, (pod ?? request.constraints)?.requests ?? NO_UNITS);
  const span = spanOfSet(cluster, members);
  // What a pod asks beyond its claims is raw, and has no end.
  const endless = pod && isDated(span) ? beyond({ ...units, ...host }, { ...claimed, ...shares }) : NO_UNITS;
  const view = viewOf(cluster, request, span, endless);
  const isAlike = held.size === 0 || (!isAfresh(members) && isLeaving(cluster, request, held));
  return {
    request,
    cluster: view.cluster,
    whole: cluster,
    now: cluster.now(),
    members,
    units,
    host,
    span,
    held,
    rules: rulesOf(cluster, request, [...held.keys()]),
    rejected,
    // What a pod asks beyond its claims was never promised.
    earmarked: earmarkedAgainst(cluster, request, members, !isEmpty(beyond(units, claimed))),
    isUnique: view.isOwn || rejected.size > 0 || !isAlike || earmarkOf(cluster, request) !== undefined,
    mindsBorrowers: false,
    isFeasible: feasibility(request),
  };
}

function heldBy(cluster: Cluster, members: readonly ResolvedMember[]): Demand['held'] {
  const held = new Map<string, Units>();
  const counts = !isAfresh(members);
  for (const { heldOn, claim } of members) {
    if (heldOn === undefined || !claim) continue;
    held.set(heldOn, counts ? plus(held.get(heldOn) ?? NO_UNITS, resourcesOf(cluster, [claim])) : NO_UNITS);
  }
  return held;
}

/** Idle sets on a cordoned or failed node all look at the same other nodes. */
function isLeaving({ objects }: Cluster, { idle }: Request, held: Demand['held']): boolean {
  const [name = '', other] = held.keys();
  const node = objects.nodes.get(name);
  return idle === true && other === undefined && !(node && isOpen(node));
}

function resolve(cluster: Cluster, request: Request, member: Member): ResolvedMember | undefined {
  const { name, className, count, claim, change } = member;
  const gpuClass = cluster.objects.classes.get(className);
  if (!gpuClass) return undefined;
  // A claim that is being written is judged as it is about to be.
  const to = claim && cluster.destinationOf(claim);
  const arrives = to?.assumed === false;
  const reason = claim && !arrives ? reasonToMove(cluster, claim) : undefined;
  return {
    name,
    className,
    count,
    claim,
    change,
    allocation: allocationFor(cluster, request.namespace, member),
    gpuClass,
    conflicting: conflictingWith(cluster, gpuClass),
    phase: arrives ? 'Bound' : (claim?.phase ?? 'Pending'),
    heldOn: arrives ? to.node : grantedOn(claim),
    mustLeave: mustMove(reason) || (request.idle === true && reason === 'Crowded'),
  };
}

/** Whether it is a granted claim that asks for more units. */
export function grows({ claim, change }: Member): boolean {
  return (change?.count ?? 0) > (claim?.count ?? Infinity);
}

function feasibility({ feasible = () => true }: Request): Demand['isFeasible'] {
  if (typeof feasible === 'function') return feasible;
  let searches = 0;
  let index: ReadonlySet<string> | undefined;
  return ({ name }) =>
    ++searches <= SEARCHES_BEFORE_HASHING ? feasible.includes(name) : (index ??= new Set(feasible)).has(name);
}

// Pre-filter: what a request needs of a node, worked out once for all the nodes that are then filtered.
import { mustMove, reasonToMove } from '../claim/health.js';
import { rejectionsOfRequest } from '../claim/rejections.js';
import { type Cluster, gpuUnits, type NodeInfo, unitsOf } from '../model/cluster.js';
import { ANY_NODE, type NodeRules } from '../model/node-rules.js';
import { type GpuClass, heldOn, type Phase } from '../model/objects.js';
import { claimsOf, type Member, type Request } from '../model/request.js';
import { beyond, NO_UNITS, plus, type Units } from '../model/units.js';
import type { Wait } from '../model/wait.js';
import { freeing } from '../model/what-if.js';
import { admit, backingOff, classNotFound } from '../quota/admit.js';
import { conflictingWith } from './eligibility.js';

export interface ResolvedMember extends Member {
  readonly gpuClass: GpuClass;
  readonly conflicting: readonly GpuClass[];
  readonly phase: Phase;
  readonly heldOn: string | undefined;
  /** Whether its node cannot keep it. */
  readonly mustLeave: boolean;
}

export interface Demand {
  readonly request: Request;
  /** As the request sees it: its own reservation is room, and so is the nomination of a pod that it outranks. */
  readonly cluster: Cluster;
  readonly now: number;
  readonly members: readonly ResolvedMember[];
  /** The set's units, and the pod's units that it does not cover. */
  readonly units: Units;
  /** By node, the units that the set holds. */
  readonly held: ReadonlyMap<string, Units>;
  readonly rules: NodeRules;
  /** The nodes that have refused the set's pod. */
  readonly rejected: ReadonlySet<string>;
  /** Whether it has units on some node, or has been refused by one, so that no other demand is like it. */
  readonly isUnique: boolean;
  isFeasible(node: NodeInfo): boolean;
}

/** Hashing thousands of names costs more than a few searches through them, and one search is the rule. */
const SEARCHES_BEFORE_HASHING = 8;

/** The demand, or why the request may have nothing on any node. */
export function preFilter(cluster: Cluster, request: Request): Demand | Wait {
  const { pod } = request;
  const members: ResolvedMember[] = [];
  const held = new Map<string, Units>();
  for (const each of request.members) {
    const member = resolve(cluster, each, request.idle ?? false);
    if (!member) return classNotFound(each.className);
    members.push(member);
    if (member.heldOn !== undefined)
      held.set(member.heldOn, plus(held.get(member.heldOn) ?? NO_UNITS, unitsOf(cluster, [member])));
  }
  const claims = claimsOf(members);
  const claimed = unitsOf(cluster, members);
  const uncovered = pod ? beyond(gpuUnits(cluster, pod), claimed) : NO_UNITS;
  const refusal = admit(cluster, request, members, uncovered) ?? backingOff(cluster, [...claims, pod]);
  if (refusal) return refusal;

  const outranked = pod
    ? cluster.objects.pods.by('nominated', 'any').filter((other) => other.priority < pod.priority)
    : [];
  const credit = freeing([
    ...[...claims, ...outranked]
      .flatMap(({ uid }) => cluster.chargesOf(uid))
      .filter(({ column }) => column === 'assumed'),
    ...(pod ? cluster.chargesOf(pod.uid) : []),
  ]);
  const rejected = new Set(rejectionsOfRequest(cluster, request).map(({ node }) => node));
  return {
    request,
    cluster: cluster.with(credit),
    now: cluster.now(),
    members,
    units: plus(claimed, uncovered),
    held,
    rules: rulesOf(cluster, request),
    rejected,
    isUnique: held.size + credit.length + rejected.size > 0,
    isFeasible: feasibility(request),
  };
}

function resolve(cluster: Cluster, member: Member, idle: boolean): ResolvedMember | undefined {
  const { name, className, count, claim } = member;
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
    gpuClass,
    conflicting: conflictingWith(cluster, gpuClass),
    phase: arrives ? 'Bound' : (claim?.phase ?? 'Pending'),
    heldOn: arrives ? to.node : heldOn(claim),
    mustLeave: mustMove(reason) || (idle && reason === 'Crowded'),
  };
}

/** An unbound volume limits nothing. */
function rulesOf({ objects }: Cluster, { namespace, constraints }: Request): NodeRules {
  if (!constraints) return ANY_NODE;
  const { rules, volumes } = constraints;
  const reachable = volumes.flatMap((name) => {
    const volume = objects.volumeClaims.get(`${namespace}/${name}`);
    const terms = volume === undefined ? undefined : objects.volumes.get(volume);
    return terms ? [terms] : [];
  });
  return reachable.length > 0 ? { ...rules, required: [...rules.required, ...reachable] } : rules;
}

function feasibility({ feasible = () => true }: Request): Demand['isFeasible'] {
  if (typeof feasible === 'function') return feasible;
  let searches = 0;
  let index: ReadonlySet<string> | undefined;
  return ({ name }) =>
    ++searches <= SEARCHES_BEFORE_HASHING ? feasible.includes(name) : (index ??= new Set(feasible)).has(name);
}

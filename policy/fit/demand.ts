// Pre-filter: what a request needs of a node, worked out once for all the nodes that are then filtered.
import { mustMove, reasonToMove } from '../claim/health.js';
import { rejectionsOfRequest } from '../claim/rejections.js';
import { type Cluster, gpuUnits, type NodeInfo, resourcesOf, sharesOf, unitsOf } from '../model/cluster.js';
import { ANY_NODE, type NodeRules, type NodeSelectorTerm, requirementsOf } from '../model/node-rules.js';
import { type GpuClass, heldOn, isOpen, type Phase } from '../model/objects.js';
import { claimsOf, type Member, type Request } from '../model/request.js';
import { beyond, larger, NO_UNITS, plus, type Units } from '../model/units.js';
import type { Wait } from '../model/wait.js';
import { freeing } from '../model/what-if.js';
import { admit, backingOff, classNotFound } from '../quota/admit.js';
import { conflictingWith } from './eligibility.js';
import { isWithinLimits } from './node-affinity.js';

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
  /** Of the host: the set's shares, or what its pod asks where that is more. */
  readonly host: Units;
  /** By node, the units and the shares that the set holds. */
  readonly held: ReadonlyMap<string, Units>;
  readonly rules: NodeRules;
  /** The nodes that have refused the set's pod. */
  readonly rejected: ReadonlySet<string>;
  /** Whether it has units on a node that it may use, or has been refused by one, so that no other is like it. */
  readonly isUnique: boolean;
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
  const held = new Map<string, Units>();
  for (const each of request.members) {
    const member = resolve(cluster, each, request.idle ?? false);
    if (!member) return classNotFound(each.className);
    members.push(member);
    if (member.heldOn !== undefined)
      held.set(
        member.heldOn,
        plus(held.get(member.heldOn) ?? NO_UNITS, resourcesOf(cluster, [member.claim ?? member])),
      );
  }
  const claims = claimsOf(members);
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
  const shares = sharesOf(
    cluster,
    members.map((member) => member.claim ?? member),
  );
  return {
    request,
    cluster: cluster.with(credit),
    now: cluster.now(),
    members,
    units: larger(unitsOf(cluster, members), pod ? gpuUnits(cluster, pod) : NO_UNITS),
    host: larger(shares, (pod ?? request.constraints)?.requests ?? NO_UNITS),
    held,
    rules: rulesOf(cluster, request, held),
    rejected,
    isUnique: credit.length + rejected.size > 0 || (held.size > 0 && !isLeaving(cluster, request, held)),
    isFeasible: feasibility(request),
  };
}

/** Idle sets on a cordoned or failed node all look at the same other nodes. */
function isLeaving({ objects }: Cluster, { idle }: Request, held: Demand['held']): boolean {
  const [name = '', other] = held.keys();
  const node = objects.nodes.get(name);
  return idle === true && other === undefined && !(node && isOpen(node));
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

/** Those of the pod, of its volumes, and of the claims themselves. */
function rulesOf({ objects }: Cluster, request: Request, held: Demand['held']): NodeRules {
  const { namespace, constraints, members, idle } = request;
  const isReadable = !constraints || isWithinLimits(constraints);
  const { rules = ANY_NODE, volumes = [] } = (isReadable ? constraints : undefined) ?? {};
  const more: (readonly NodeSelectorTerm[])[] = [];
  // Rules that are too large are left to kube-scheduler, and an idle hold stays where it is.
  if (!isReadable && idle && held.size > 0)
    more.push(
      Array.from(held.keys(), (name) => ({ matchFields: requirementsOf({ 'metadata.name': name }) })),
    );
  for (const name of volumes) {
    const { volume = '', selectedNode } = objects.volumeClaims.get(`${namespace}/${name}`) ?? {};
    const terms = objects.volumes.get(volume);
    if (terms) more.push(terms);
    if (selectedNode) more.push([{ matchFields: requirementsOf({ 'metadata.name': selectedNode }) }]);
  }
  for (const { claim, selector = claim?.selector } of members) {
    const matchExpressions = requirementsOf(selector ?? {});
    if (matchExpressions.length > 0) more.push([{ matchExpressions }]);
  }
  return more.length > 0 ? { ...rules, required: [...rules.required, ...more] } : rules;
}

function feasibility({ feasible = () => true }: Request): Demand['isFeasible'] {
  if (typeof feasible === 'function') return feasible;
  let searches = 0;
  let index: ReadonlySet<string> | undefined;
  return ({ name }) =>
    ++searches <= SEARCHES_BEFORE_HASHING ? feasible.includes(name) : (index ??= new Set(feasible)).has(name);
}

// All that a rule may read. The ledger provides it; whatever takes only this changes nothing.
import type { Entry, Span } from './calendar.js';
import type { Claim, Rejection } from './claim.js';
import type { OrdinaryPod, Pod, Vm, Vmi } from './consumer.js';
import type { Earmark } from './earmark.js';
import type { Group } from './group.js';
import type { Recording } from './interval.js';
import type { NodeSelectorTerm } from './node-rules.js';
import type {
  Budget,
  DisruptionBudget,
  GpuClass,
  NamespaceView,
  NodeView,
  PriorityClass,
  Quota,
  VolumeClaim,
} from './objects.js';
import type { Cause, Reservation } from './request.js';
import type { Settings } from './settings.js';
import { NO_UNITS, plus, times, type Units } from './units.js';

/** The objects of one kind by key, with indexes so that no question needs a scan. */
export interface Rows<V, I extends string = never> {
  readonly size: number;
  get(key: string): V | undefined;
  values(): IterableIterator<V>;
  by(index: I, value: string): V[];
}

/**
 * `granted` is the namespace of a claim that has an allocation; `consumer` a `consumerId`; `moving` the UID of any
 * member of the move that the claim announces; `waiting` the class of one that waits for room; `group` the UID
 * of its group. `positioned` has those with a `queuePosition` under `any`.
 */
export type ClaimIndex =
  | 'uid'
  | 'node'
  | 'class'
  | 'lost'
  | 'granted'
  | 'namespace'
  | 'pod'
  | 'consumer'
  | 'moving'
  | 'waiting'
  | 'positioned'
  | 'group';
/**
 * `node` is where it is bound or pinned; `claim` the key of a claim that it names as a consumer; `unschedulable` a
 * resource that it asks for, while kube-scheduler calls it that; `borrower` the node of an unfinished one.
 */
export type PodIndex = 'uid' | 'node' | 'nominated' | 'vmi' | 'claim' | 'unschedulable' | 'borrower';

export interface Objects {
  readonly nodes: Rows<NodeView>;
  readonly classes: Rows<GpuClass, 'resource'>;
  readonly claims: Rows<Claim, ClaimIndex>;
  readonly groups: Rows<Group, 'class' | 'namespace'>;
  readonly pods: Rows<Pod, PodIndex>;
  readonly vmis: Rows<Vmi, 'claim'>;
  readonly vms: Rows<Vm, 'claim'>;
  readonly namespaces: Rows<NamespaceView>;
  readonly quotas: Rows<Quota, 'scope'>;
  readonly tenants: Rows<Budget, 'scope'>;
  readonly volumeClaims: Rows<VolumeClaim>;
  readonly volumes: Rows<readonly NodeSelectorTerm[]>;
  /** The resource names that each KubeVirt object permits. */
  readonly permits: Rows<readonly string[]>;
  readonly disruptionBudgets: Rows<DisruptionBudget, 'namespace'>;
  readonly priorityClasses: Rows<PriorityClass>;
}

/** A node that exists, with its counts. */
export interface NodeInfo {
  readonly name: string;
  readonly node: NodeView;
  allocatable(resource: string): number;
  /** For ever, unless this is the view of `during`. It may be negative. */
  free(resource: string): number;
  /** How many fewer that is than are free now. */
  booked(resource: string): number;
}

/** An assumed reservation has no write behind it. Borrowed units are in another column too, or else free. */
export type Column = 'held' | 'raw' | 'reserved' | 'assumed' | 'borrowed';

/** The units of one resource on one node. */
export interface Account extends Readonly<Record<Column, number>> {
  /** What the pods without GPUs request. */
  readonly ordinary: number;
  /** Of the units that are free now, those that bookings will need. */
  readonly booked: number;
  /** Less the devices that the node's agent calls unhealthy. */
  readonly allocatable: number;
  /** Since when `allocatable` has been below `held`. */
  readonly shortSince: number | undefined;
}

/** Units that a claim or a pod takes. A Lost claim's have no node, and count against budgets only. */
export interface Charge {
  readonly node: string | undefined;
  /** Undefined, like the node, while a claim's class does not exist. */
  readonly resource: string | undefined;
  readonly column: Column;
  readonly units: number;
  readonly namespace: string;
  /** What it counts as in budgets, if at all: a class, or the resource itself. */
  readonly spent: string | undefined;
  /** Without one it lasts for ever. One that has yet to begin is in the calendar, and in no column. */
  readonly span?: Span | undefined;
}

/** Where a reservation, an announced move or its group's grant is taking a claim. */
export interface Destination {
  readonly node: string;
  readonly from: string | undefined;
  readonly assumed: boolean;
  readonly cause: Cause;
}

/** Something to suppose of a node. */
export interface Change {
  readonly node: string;
  readonly frees?: Units;
  readonly takes?: Units;
  readonly removed?: true;
}

export interface Cluster {
  readonly settings: Settings;
  readonly objects: Objects;
  now(): number;
  /** It changes with every object. */
  revision(): number;

  node(name: string): NodeInfo | undefined;
  nodes(): Iterable<NodeInfo>;
  /**
   * The nodes that have at least one unit and at least `units` free: the fullest first, then by name. `onlyOpen`
   * leaves out those that are cordoned or NotReady.
   */
  withRoom(resource: string, units: number, onlyOpen?: boolean): Iterable<NodeInfo>;
  /** The one "what if". It changes what the three above answer, and nothing else. */
  with(changes: readonly Change[]): Cluster;

  account(node: string, resource: string): Account;
  calendar(node: string, resource: string): readonly Entry[];
  /** The names of the nodes that have anything in a calendar. */
  datedNodes(): ReadonlySet<string>;
  /** The sum of all calendars' entries. */
  datedUnits(resource: string): number;
  totalFree(resource: string, onlyOpen?: boolean): number;
  /** What counts against a namespace's budgets, by class or resource name. Only the second has a slash. */
  spent(scope: string, subtree: boolean): ReadonlyMap<string, number>;
  chargesOf(uid: string): readonly Charge[];
  /** It looks at every pod without GPUs in the cluster. */
  ordinaryPodsOn(node: string): OrdinaryPod[];
  destinationOf(claim: Claim): Destination | undefined;
  reservationOf(pod: Pod): Reservation | undefined;
  /** The oldest first. */
  reservationsOn(node: string): readonly Reservation[];
  earmarks(): readonly Earmark[];

  /** When the last mass failure ended; Infinity during one. */
  calmSince(): number;
  /** Since when the node of a hold has not served it. */
  unservedSince(claim: Claim): number | undefined;
  /** False while these are served but cannot be read: that is not the same as having none. */
  knows(kind: 'tenants' | 'groups' | 'disruptionBudgets' | 'priorityClasses'): boolean;
  /** Whether the API server lets us stop a claim's consumer. */
  mayEvict(): boolean;
  /** When to try again to place an object, by UID, if the API server has refused that lately. */
  retryAt(uid: string): number | undefined;
  /** By `claim/UID` and `vm/KEY`: those yet to be written, or whose template claims went with their VMI. */
  readonly rejections: ReadonlyMap<string, readonly Rejection[]>;
  /** Only a leader has one. */
  readonly recording?: () => Recording | undefined;
}

type HasObjects = Pick<Cluster, 'objects'>;

export function podByUid({ objects }: HasObjects, uid: string | undefined): Pod | undefined {
  return uid === undefined ? undefined : objects.pods.by('uid', uid)[0];
}

export function isGpu({ objects }: HasObjects, resource: string): boolean {
  return objects.classes.by('resource', resource).length > 0;
}

export function gpuUnits(cluster: HasObjects, pod: Pod): Units {
  return Object.fromEntries(Object.entries(pod.units).filter(([resource]) => isGpu(cluster, resource)));
}

/** Undefined while the class does not exist. */
export function resourceOf({ objects }: HasObjects, claim: { className: string }): string | undefined {
  return objects.classes.get(claim.className)?.resource;
}

/** What some claims add up to. */
export function unitsOf(cluster: HasObjects, claims: Iterable<{ className: string; count: number }>): Units {
  const units: Record<string, number> = {};
  for (const claim of claims) {
    const resource = resourceOf(cluster, claim);
    if (resource !== undefined) units[resource] = (units[resource] ?? 0) + claim.count;
  }
  return units;
}

interface HasClasses {
  readonly objects: { readonly classes: { get(name: string): Pick<GpuClass, 'perUnit'> | undefined } };
}

/** A claim, or one that has yet to be made. */
type Sized = Pick<Claim, 'className' | 'count'> & Partial<Pick<Claim, 'phase' | 'share'>>;

/** A claim's share of the host. It is granted with the hold, so editing the class changes none. */
export function shareOf({ objects }: HasClasses, { className, count, phase, share }: Sized): Units {
  if (share && phase !== 'Pending') return share;
  return times(objects.classes.get(className)?.perUnit ?? NO_UNITS, count);
}

export function sharesOf(cluster: HasClasses, claims: readonly Sized[]): Units {
  return claims.reduce((sum, claim) => plus(sum, shareOf(cluster, claim)), NO_UNITS);
}

/** The units and the shares of some claims. */
export function resourcesOf(cluster: HasObjects, claims: readonly Sized[]): Units {
  return plus(unitsOf(cluster, claims), sharesOf(cluster, claims));
}

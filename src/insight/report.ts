// The JSON of GET /ledger. Programs rely on these names: add to them, never rename. An added one is optional,
// since `status --url` may be reading an older server. Lists are sorted, so equal states give equal lists.
import type { Phase } from '../../policy/model/claim.js';
import type { GroupPhase } from '../../policy/model/group.js';
import type { Units } from '../../policy/model/units.js';
import type { GpuDevice } from '../api/objects.js';

export interface Counts {
  readonly allocatable: number;
  readonly held: number;
  readonly raw: number;
  readonly reserved: number;
  /** Negative on an overbooked node. */
  readonly free: number;
  /** Of the free units, those that bookings will need. Absent if none. */
  readonly booked?: number;
  /** Of all the above, those that borrowers use. It is no part of their sum. */
  readonly borrowed?: number;
}

/** Of `cpu` in thousandths of a core, and of `memory` and `hugepages-*` in bytes. Those up to `free` add up to the first. */
export interface HostCounts {
  readonly allocatable: number;
  /** By all pods on the node but borrowers, less what their claims' shares cover. */
  readonly requested: number;
  /** As claims' shares, whether or not their consumers run. */
  readonly held: number;
  readonly reserved: number;
  /** Negative where pods have taken what is held. */
  readonly free: number;
  /** Of what is free, what the shares of bookings will need. Absent if nothing. */
  readonly booked?: number;
  /** Of what is free or held, what borrowers request. Absent if nothing. */
  readonly borrowed?: number;
}

/**
 * Why a node takes nothing new, or needs a look. `Gone` was deleted. `Tainted` has a taint that one of its classes
 * does not tolerate. `Conflict` is selected by two classes with the same resource.
 */
export type NodeFlag =
  'Gone' | 'NotReady' | 'Cordoned' | 'Tainted' | 'Maintenance' | 'Conflict' | 'Overbooked' | 'FailedCard';

export interface NodeRow {
  readonly name: string;
  readonly resources: Readonly<Record<string, Counts>>;
  /** Of the held units of each resource, those of Bound claims, which no consumer uses. */
  readonly idle: Readonly<Record<string, number>>;
  /** The classes that it serves. */
  readonly classes: readonly string[];
  /** The resources of which it takes new claims. */
  readonly open: readonly string[];
  readonly flags: readonly NodeFlag[];
  /** Of the free units of each resource, those that new orders could have, each with its share. */
  readonly orderable?: Units;
  readonly host?: Readonly<Record<string, HostCounts>>;
  /** The keys of the taints that keep pods out. */
  readonly taints?: readonly string[];
  /** Present while it has the flag `Maintenance`. */
  readonly maintenanceUntil?: string | undefined;
  /** Present if an earmark that the filters keep is on it. */
  readonly earmarked?: true | undefined;
  /** Present when the node's agent reports. */
  readonly cards?: readonly GpuDevice[] | undefined;
}

export interface AskedRow {
  readonly count: number;
  readonly startsAt?: string | undefined;
  readonly endsAt?: string | undefined;
  readonly durationSeconds?: number | undefined;
}

export interface ClaimRow {
  readonly namespace: string;
  readonly name: string;
  readonly className: string;
  /** What it is granted or, while it is granted nothing, what it asks for. */
  readonly count: number;
  readonly phase: Phase;
  /** Present once it is deleted. It holds what its phase says until it is gone. */
  readonly terminating?: true | undefined;
  /** The term that it is granted. Of an Expired claim, when it ended. */
  readonly from?: string | undefined;
  readonly until?: string | undefined;
  /** Its spec, if that has dates or another count. */
  readonly asked?: AskedRow | undefined;
  readonly nodeName?: string | undefined;
  /** `vmi/NAME` or `pod/NAME`. */
  readonly attachedTo?: string | undefined;
  readonly createdAt: string;
  /** The name of the group that it is a member of. */
  readonly group?: string | undefined;
  /** The share of the host that it is granted, if any. */
  readonly share?: Units | undefined;
  /** Its `Startable` condition, while that is False. */
  readonly unstartable?:
    { readonly reason: string; readonly message: string; readonly since: string } | undefined;
}

export interface GroupRow {
  readonly namespace: string;
  readonly name: string;
  readonly className: string;
  /** Of each member. */
  readonly count: number;
  readonly replicas: number;
  readonly readyReplicas: number;
  readonly phase: GroupPhase;
  readonly terminating?: true | undefined;
  readonly topologyKey?: string | undefined;
  readonly domain?: string | undefined;
  /** The term that it is granted. */
  readonly from?: string | undefined;
  readonly until?: string | undefined;
  readonly queuePosition?: number | undefined;
  /** Of its `Waiting` condition. */
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly createdAt: string;
}

export interface EarmarkRow {
  readonly className: string;
  /** Whom it is kept for, as `explain` takes it. */
  readonly namespace: string;
  readonly object: string;
  /** Whether that is a Lost claim whose pod has yet to be cleared from a dead node. */
  readonly spare: boolean;
  /** Since when this process has known it. */
  readonly since: string;
  /** Whether it is old enough for the alert. */
  readonly overdue: boolean;
  /** On each, the GPUs that it needs, and how many of them are free so far. */
  readonly nodes: readonly { readonly name: string; readonly count: number; readonly free: number }[];
}

/** A pod's units of one resource that no claim covers. */
export interface RawPodRow {
  readonly namespace: string;
  readonly name: string;
  readonly nodeName: string;
  readonly resourceName: string;
  readonly count: number;
  /** Of these, the units that it got through claims which are now Lost. Absent if none. */
  readonly lost?: number;
}

export interface BorrowerRow extends RawPodRow {
  /** When its grace ends, once it has been told to stop. */
  readonly stopsBy?: string | undefined;
  /** Whether it has outstayed that. */
  readonly overdue: boolean;
}

export const UNIT_STATES = [
  'inUse',
  'idle',
  'raw',
  'reserved',
  'booked',
  'free',
  'unavailable',
  'overbooked',
] as const;

/**
 * Nobody has `booked` units now, but a booking will need them. `unavailable` ones are free on a node that takes
 * nothing new or lacks their share, or are earmarked. `overbooked` ones are given out but not there, so
 * each of them is also in use, idle or raw.
 */
export type UnitState = (typeof UNIT_STATES)[number];

/** A class's GPUs from one time until the next step. A term includes its turnaround. */
export interface TimelineStep {
  /** Absent for the present. */
  readonly from?: string | undefined;
  /** Held, raw or reserved now, and still then. */
  readonly taken: number;
  /** By the bookings whose term it is. */
  readonly booked: number;
  /** On the nodes that take new claims now. */
  readonly free: number;
}

export interface ClassRow {
  readonly name: string;
  readonly displayName?: string | undefined;
  readonly mode: string;
  readonly resourceName: string;
  readonly nodes: number;
  readonly allocatable: number;
  readonly units: Readonly<Record<UnitState, number>>;
  /** Of those units, the ones that borrowers use. Each is in one of the states too. */
  readonly borrowed?: number;
  /** The largest order that fits on one node now, with no hold moved. */
  readonly largestOrder: number;
  /** The types of its conditions that are true. */
  readonly problems: readonly string[];
  readonly perUnit?: Units | undefined;
  readonly priorityClassName?: string | undefined;
  /** Present while something on its nodes has a date. */
  readonly timeline?: readonly TimelineStep[] | undefined;
}

export interface BudgetRow {
  /** The object that sets the limit, such as `ResourceQuota gpus`. */
  readonly source: string;
  /** A class, `total`, or a raw resource name. */
  readonly key: string;
  /** For a Cozystack tenant, the use of its whole subtree. */
  readonly used: number;
  /** Absent when the key cannot be read. */
  readonly limit?: number | undefined;
}

export interface TenantRow {
  readonly namespace: string;
  readonly inUse: number;
  readonly idle: number;
  readonly lost: number;
  /** Less what `lost` counts, for a pod that outlives the hold of its claim. */
  readonly raw: number;
  readonly pending: number;
  /** Of its Booked claims. Absent if none. */
  readonly booked?: number;
  /** By its pods, against no budget. Absent if none. */
  readonly borrowed?: number;
  readonly budgets: readonly BudgetRow[];
}

export interface WaitRow {
  readonly namespace: string;
  /** `claim/NAME`, `group/NAME`, `vmi/NAME` or `pod/NAME`, as `explain` takes it. */
  readonly object: string;
  /** The standing claims that a consumer waits for, and that have no row of their own. Absent if none. */
  readonly claims?: readonly string[] | undefined;
  /** Of the object or of those claims, whichever has waited longest. */
  readonly since: string;
  readonly reason: string;
  readonly message: string;
  /** As the status of its claim or group has it: for the first few of a class, and a little late. */
  readonly queuePosition?: number | undefined;
}

export interface DecisionRow {
  readonly time: string;
  readonly action: string;
  readonly namespace: string;
  readonly object: string;
  readonly nodeName?: string | undefined;
  /** The node that a claim has left for that one. */
  readonly fromNodeName?: string | undefined;
  readonly message: string;
}

export interface Notice {
  readonly severity: 'fault' | 'warning';
  readonly message: string;
}

export type Listed = 'nodes' | 'claims' | 'rawPods' | 'tenants' | 'waiting';

/** The lists that are paged by a parameter such as `claimsOffset`. That of the nodes is `offset`. */
export const PAGED = [
  'claims',
  'rawPods',
  'tenants',
  'waiting',
  'unstartable',
  'groups',
  'earmarks',
  'borrowers',
  'decisions',
] as const;

export type Paged = (typeof PAGED)[number];

export interface Report {
  readonly leader: boolean;
  /** False until every watch has been read: the lists are then incomplete. */
  readonly ready: boolean;
  readonly mode: 'enforce' | 'observe';
  readonly time: string;
  readonly notices: readonly Notice[];
  readonly classes: readonly ClassRow[];
  readonly nodes: readonly NodeRow[];
  readonly claims: readonly ClaimRow[];
  readonly groups?: readonly GroupRow[];
  readonly earmarks?: readonly EarmarkRow[];
  readonly rawPods: readonly RawPodRow[];
  readonly borrowers?: readonly BorrowerRow[];
  readonly tenants: readonly TenantRow[];
  /** Oldest first. */
  readonly waiting: readonly WaitRow[];
  /** The claims whose owners could not start. */
  readonly unstartable?: readonly ClaimRow[];
  /** Newest first. Only the leader has any. */
  readonly decisions: readonly DecisionRow[];
  /** The length of each list before `limit` and `offset` cut it. */
  readonly totals: Readonly<Record<Listed, number> & Partial<Record<Paged, number>>>;
}

export interface Narrowing {
  readonly node?: string | undefined;
  readonly class?: string | undefined;
  readonly namespace?: string | undefined;
  /** Parts of names. It picks rows, and changes no figure in them. */
  readonly search?: string | undefined;
  /** Only the nodes that have a flag. */
  readonly flagged?: boolean | undefined;
  /** The most rows of each list. */
  readonly limit?: number | undefined;
  /** The nodes to skip. */
  readonly offset?: number | undefined;
  /** The rows to skip of each other list. */
  readonly offsets?: Readonly<Partial<Record<Paged, number | undefined>>>;
}

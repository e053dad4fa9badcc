// What all objects have, and what the rules know of those that an operator keeps. Times are milliseconds since the epoch.
import type { Labels, Requirement, Taint, Toleration } from './node-rules.js';
import type { Units } from './units.js';

export interface Aged {
  readonly createdAt: number;
  /** The order in which we first saw objects; it breaks ties, since creation times are whole seconds. */
  readonly arrival: number;
}

export interface Identity extends Aged {
  /** `namespace/name`, or the name alone. */
  readonly key: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly version: string;
  readonly deleting: boolean;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason: string;
  readonly message: string;
  readonly lastTransitionTime: string;
}

/** Durations: how long a hold must have been idle, and how long a borrower gets to stop. */
export type Lending = Readonly<Record<'afterIdle' | 'notice', number>>;

export interface GpuClass extends Identity {
  readonly displayName: string | undefined;
  readonly resource: string;
  readonly mode: 'passthrough' | 'vgpu';
  /** The most units that one consumer may have; Infinity for no limit. */
  readonly maxCount: number;
  readonly onCordon: 'Move' | 'Stay';
  readonly selector: Labels;
  readonly tolerations: readonly Toleration[];
  /** The share of the host that comes with each unit. */
  readonly perUnit: Units;
  /** The priority with which a consumer takes its share back. */
  readonly priorityClassName: string | undefined;
  /** Durations. Without `maxAdvance` it takes no bookings. */
  readonly booking: Readonly<Record<'maxAdvance' | 'maxDuration' | 'turnaround', number | undefined>>;
  /** Undefined if it lends nothing. */
  readonly lending: Lending | undefined;
  /** How long the first in line waits before it earmarks a node. Undefined for never. */
  readonly reserveAfter: number | undefined;
  readonly finalizers: readonly string[];
  readonly status: {
    readonly free: number | undefined;
    readonly maxFreePerNode: number | undefined;
    readonly conditions: readonly Condition[];
  };
}

export interface NodeView {
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  /** Only those that keep pods out, are not ours, and do not merely mirror `ready` or `cordoned`. */
  readonly taints: readonly Taint[];
  /** Those with the effect `PreferNoSchedule`. */
  readonly softTaints: readonly Taint[];
  /** Whether it has our taint, for a consumer that is taking its share back. */
  readonly isReclaiming: boolean;
  /** Of extended resources. */
  readonly allocatable: Units;
  /** Its allocatable CPU, memory and huge pages. */
  readonly host: Units;
  /** Unlike `allocatable`, it includes devices that kubelet knows to have failed. */
  readonly capacity: Units;
  readonly ready: boolean;
  readonly readyChangedAt: number;
  /** When it became Ready, unless it is not, or that was on joining the cluster. */
  readonly recoveredAt: number | undefined;
  readonly cordoned: boolean;
  readonly maintenanceUntil: number | undefined;
  /** Whether the node has a maintenance annotation that is not a time. */
  readonly maintenanceUnreadable: boolean;
  /** Who set the annotation that keeps the autoscaler away, if anyone. */
  readonly scaleDownGuard: 'ours' | 'theirs' | undefined;
  /** The same, for Karpenter's annotation. */
  readonly disruptionGuard?: 'ours' | 'theirs' | undefined;
  /** Changes with allocatable, taints and the Ready condition. */
  readonly digest: string;
  readonly version: string;
}

export interface VolumeClaim {
  /** The volume that it is bound to. */
  readonly volume: string | undefined;
  /** Until then, the node for which kube-scheduler is having one provisioned. */
  readonly selectedNode: string | undefined;
}

export interface DisruptionBudget {
  readonly namespace: string;
  /** The pods that it covers meet all of these. */
  readonly selector: readonly Requirement[];
  readonly disruptionsAllowed: number;
}

export interface PriorityClass {
  readonly value: number;
  readonly isDefault: boolean;
}

export interface NamespaceView {
  readonly name: string;
  readonly deleting: boolean;
  readonly vgpuEntitled: boolean;
  readonly mayBorrow: boolean;
  /** When its claims end, and after which it gets no GPU. */
  readonly accessUntil: number | undefined;
  /** That of its standing claims and groups, and the most that its pods have in our queue. */
  readonly priority: number | undefined;
  readonly uid: string;
  /** The text of each of those annotations that is written, but cannot be read. */
  readonly unreadable: { readonly accessUntil?: string; readonly priority?: string } | undefined;
}

/** The GPU keys of one ResourceQuota or one tenant. */
export interface Budget {
  /** For messages: `ResourceQuota gpus`, `tenant tenant-acme`. */
  readonly owner: string;
  /** The namespace that it caps. */
  readonly scope: string;
  /** Whether the namespaces below `scope` count too. */
  readonly subtree: boolean;
  /** By class name, or `total`. */
  readonly limits: Readonly<Record<string, number>>;
  /** The keys whose value is not a whole number. */
  readonly unreadable: readonly string[];
  /** By resource name. */
  readonly rawLimits: Readonly<Record<string, number>>;
}

export interface Quota extends Budget, Pick<Identity, 'key' | 'name' | 'namespace' | 'uid' | 'version'> {
  /** Our keys in `spec.hard`, as they are written, each with its figure in `status.used`. */
  readonly keys: readonly { key: string; className: string; used: number | undefined }[];
}

export function olderFirst(a: Aged, b: Aged): number {
  return a.createdAt - b.createdAt || a.arrival - b.arrival;
}

/** No claim goes to a node that is not. */
export function isOpen({ ready, cordoned }: NodeView): boolean {
  return ready && !cordoned;
}

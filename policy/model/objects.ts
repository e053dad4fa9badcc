// What the rules know of each object. Times are milliseconds since the epoch.
import type { Interval } from './interval.js';
import type { Labels, NodeRules, Requirement, Taint, Toleration } from './node-rules.js';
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

export type Phase = 'Pending' | 'Booked' | 'Bound' | 'Attached' | 'Lost' | 'Expired';
export type ConsumerKind = 'vmi' | 'pod';

export interface ConsumerRef {
  readonly kind: ConsumerKind;
  readonly name: string;
  /** We always write it, so one without was written by someone else. */
  readonly uid: string | undefined;
}

export interface Attachment extends ConsumerRef {
  /** The one pod that the claim covers. */
  readonly podUid: string | undefined;
}

export interface Move {
  readonly node: string;
  readonly members: readonly {
    readonly name: string;
    readonly uid: string;
    readonly from: string | undefined;
  }[];
}

export interface Rejection {
  readonly node: string;
  readonly reason: string;
  readonly until: number;
  /** The node's digest when it refused. */
  readonly digest: string | undefined;
}

/** The parts of a VirtualMachine's template, in a form that shows which of them has been edited. */
export interface TemplateDigest {
  readonly selectorKeys: readonly string[];
  readonly affinity: string;
  readonly volumes: string;
  readonly resources: string;
}

/** What limited the last pod that a claim covered. */
export interface LastRun extends Constrained {
  /** `vm/NAME`, `vmi/NAME` or `pod/NAME`. Undefined for a hold of a release that remembered nothing. */
  readonly consumer: string | undefined;
  readonly template: TemplateDigest | undefined;
  /** Whether its rules and volumes were too large to keep. */
  readonly incomplete: boolean;
}

/** What a claim's spec asks for. */
export interface Asked {
  readonly count: number;
  readonly startsAt?: number | undefined;
  readonly endsAt?: number | undefined;
  readonly duration?: number | undefined;
}

/** What a claim is granted. Only this is charged, billed and turned into devices. */
export interface Allocation {
  readonly count: number;
  /** Of the host. */
  readonly share: Units;
  /** Only a claim with dates has these. */
  readonly from: number | undefined;
  readonly until: number | undefined;
  /** Whether it has yet to begin. */
  readonly isBooking: boolean;
}

export interface Claim extends Identity, Pick<Allocation, 'from' | 'until'> {
  readonly asked: Asked;
  readonly generation: number;
  /** Its age in the queue, which an edit restarts. Undefined until its status has caught up with one. */
  readonly askedAt: number | undefined;
  /** Whether it is Pending because the node of its booking has failed. */
  readonly isUnbooked: boolean;
  readonly className: string;
  readonly selector: Labels;
  /** What it is granted: its allocation. Only while it has none is this what its spec asks for. */
  readonly count: number;
  /** False for a hold that an earlier release stored; that is granted its spec. */
  readonly hasAllocation: boolean;
  /** The share of the host that it is granted. See `shareOf` for a Pending claim's. */
  readonly share: Units;
  readonly lastRun: LastRun | undefined;
  /** The name of the one VirtualMachine that may use it, if it is annotated so. */
  readonly vm: string | undefined;
  readonly phase: Phase;
  /** False until a status is written; the phase is then Pending. */
  readonly hasStatus: boolean;
  /** Where it holds or is booked, or for a Lost claim where it last held. */
  readonly node: string | undefined;
  readonly attachedTo: Attachment | undefined;
  readonly boundAt: number | undefined;
  /** The start of the present hold, which a move does not change. */
  readonly heldSince: number | undefined;
  /** Its last interval, and those before it that may not be in the history yet. */
  readonly intervals: readonly Interval[];
  readonly deletedAt: number | undefined;
  readonly move: Move | undefined;
  readonly rejections: readonly Rejection[];
  readonly conditions: readonly Condition[];
  readonly finalizers: readonly string[];
  readonly isTemplate: boolean;
  /** The consumer that a template claim was made for. */
  readonly owner: ConsumerRef | undefined;
  /** The group that it is marked as a member of. A restored member has lost the UID. */
  readonly group: { readonly name: string; readonly uid: string | undefined } | undefined;
  readonly queuePosition: number | undefined;
  /** False keeps its GPUs empty while it is idle. */
  readonly lend: boolean;
  /** The text of the adoption annotation. */
  readonly adopt: string | undefined;
}

/** One entry of the claims annotation, with the name of its claim. */
export interface ClaimRef {
  readonly name: string;
  readonly template: { readonly className: string; readonly count: number } | undefined;
}

/** What limits the nodes of a pod, or of the pod that a VM will have. */
export interface Constrained {
  readonly rules: NodeRules;
  /** The names of its PersistentVolumeClaims. */
  readonly volumes: readonly string[];
  /** Of the host. A VM's and a VMI's leave out what KubeVirt adds for its own processes. */
  readonly requests: Units;
}

interface Annotated extends Identity, Constrained {
  /** Undefined without the claims annotation; empty when it is malformed. */
  readonly claimRefs: readonly ClaimRef[] | undefined;
  readonly malformed: string | undefined;
  readonly finished: boolean;
}

export interface Pod extends Annotated {
  readonly kind: 'pod';
  readonly units: Units;
  readonly node: string | undefined;
  readonly priority: number;
  readonly priorityClassName: string | undefined;
  /** Until it is bound. */
  readonly tolerations: readonly Toleration[];
  /** Once it is bound, if it names no claim: disruption budgets select by them. */
  readonly labels: Labels;
  /** kubelet's reason and message, if it refused to admit the pod. */
  readonly notAdmitted: string | undefined;
  readonly nominated: string | undefined;
  /** The node that our gate sent it to. `rules` are its own, without the pin. */
  readonly pin: string | undefined;
  readonly gated: boolean;
  /** Whether someone else's scheduling gate keeps it from kube-scheduler. */
  readonly gatedByOthers: boolean;
  /** The VMI that it names as its controller. */
  readonly vmi: { readonly name: string; readonly uid: string } | undefined;
  readonly isMigrationTarget: boolean;
  /** Whether it asks for a loan, or has one. */
  readonly borrows: boolean;
  /** For a borrower: whether it has a required pod anti-affinity or a host port. */
  readonly keepsOthersOut: boolean;
  /** Once it has been told to stop. */
  readonly deletion: { readonly deadline: number; readonly grace: number } | undefined;
  /** Whether a ReplicaSet controls it. */
  readonly isReplica: boolean;
  /** Whether it has preferred affinity or spread constraints. */
  readonly hasPreferences: boolean;
  readonly boundByUs: boolean;
  readonly scheduledAt: number | undefined;
  /** When its last container ended, if it has finished and says so. */
  readonly finishedAt: number | undefined;
  /** The scheduler's message, while it calls the pod Unschedulable. */
  readonly unschedulable: string | undefined;
}

/** All that we keep of a bound, unfinished pod that has nothing to do with GPUs. */
export interface OrdinaryPod {
  readonly uid: string;
  readonly namespace: string;
  readonly node: string;
  readonly priority: number;
  readonly requests: Units;
}

export interface Vmi extends Annotated {
  readonly kind: 'vmi';
  /** Whether it has got past Scheduling. */
  readonly running: boolean;
  readonly activePods: readonly string[];
  /** The name of its VirtualMachine. */
  readonly vm: string | undefined;
}

export type Consumer = Pod | Vmi;

export interface Vm extends Identity, Constrained {
  /** The standing claims that its template names. */
  readonly claimNames: readonly string[];
  /** Whether KubeVirt starts it again when its VMI or its launcher is deleted. */
  readonly restarts: boolean;
  readonly template: TemplateDigest;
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

/** The node on which a claim holds units. */
export function heldOn(claim: Claim | undefined): string | undefined {
  return claim?.phase === 'Bound' || claim?.phase === 'Attached' ? claim.node : undefined;
}

/** The node on which a claim holds units, or has them booked. */
export function grantedOn(claim: Claim | undefined): string | undefined {
  return claim?.phase === 'Booked' ? claim.node : heldOn(claim);
}

/** Whether it has units on a node, now or later, and no consumer. Only such a claim moves to make room. */
export function isUnused({ phase }: Pick<Claim, 'phase'>): boolean {
  return phase === 'Bound' || phase === 'Booked';
}

/** Whether it has an allocation, and so counts against budgets. */
export function isGranted({ phase }: Pick<Claim, 'phase'>): boolean {
  return phase !== 'Pending' && phase !== 'Expired';
}

export function refersTo(
  ref: ConsumerRef | undefined,
  consumer: Pick<Consumer, 'kind' | 'name' | 'uid'>,
): boolean {
  return (
    ref?.kind === consumer.kind && ref.name === consumer.name && (ref.uid ?? consumer.uid) === consumer.uid
  );
}

/** A pod that names a VMI as owner goes by that VMI's annotation, never its own. */
export function isConsumer(object: Consumer): boolean {
  return (
    object.claimRefs !== undefined && (object.kind === 'vmi' || (!object.vmi && !object.isMigrationTarget))
  );
}

/** The node that an unfinished pod is on, or can only go to. */
export function placeOf(pod: Pod | undefined): string | undefined {
  return pod && !pod.finished ? (pod.node ?? pod.pin) : undefined;
}

/** Names a consumer among all pods and VMIs. */
export function consumerId(namespace: string, { kind, name }: Pick<ConsumerRef, 'kind' | 'name'>): string {
  return `${kind}/${namespace}/${name}`;
}

/** The keys of the claims that a consumer or a VirtualMachine names. */
export function claimKeysOf(object: Consumer | Vm | undefined): string[] | undefined {
  if (object && 'claimNames' in object) return object.claimNames.map((name) => `${object.namespace}/${name}`);
  return object && isConsumer(object)
    ? object.claimRefs?.map(({ name }) => `${object.namespace}/${name}`)
    : undefined;
}

/** No claim goes to a node that is not. */
export function isOpen({ ready, cordoned }: NodeView): boolean {
  return ready && !cordoned;
}

/** The reason of the stored `Waiting` condition. */
export function waitReasonOf({ conditions }: Pick<Claim, 'conditions'>): string | undefined {
  return conditions.find(({ type }) => type === 'Waiting')?.reason;
}

/** All but the first say only that the nodes with room would not do, so room on another might. */
export function isAboutRoom(reason: string | undefined): boolean {
  return ['Capacity', 'Earmarked', 'HostResources', 'NodeAffinity', 'NodeRejected'].includes(reason ?? '');
}

export function waitsForRoom(object: Pick<Claim, 'conditions'>): boolean {
  return isAboutRoom(waitReasonOf(object));
}

/** Whether a pod still wants a node. */
export function isWaiting(pod: Pod | undefined): pod is Pod {
  return pod !== undefined && pod.node === undefined && !pod.deleting && !pod.finished;
}

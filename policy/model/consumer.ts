// What the rules know of pods, VMIs and VirtualMachines.
import type { Labels, NodeRules, Toleration } from './node-rules.js';
import type { Identity } from './objects.js';
import type { Units } from './units.js';

export type ConsumerKind = 'vmi' | 'pod';

export interface ConsumerRef {
  readonly kind: ConsumerKind;
  readonly name: string;
  /** We always write it, so one without was written by someone else. */
  readonly uid: string | undefined;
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

/** The parts of a VirtualMachine's template, in a form that shows which of them has been edited. */
export interface TemplateDigest {
  readonly selectorKeys: readonly string[];
  readonly affinity: string;
  readonly volumes: string;
  readonly resources: string;
}

export interface Vm extends Identity, Constrained {
  /** The standing claims that its template names. */
  readonly claimNames: readonly string[];
  /** Whether KubeVirt starts it again when its VMI or its launcher is deleted. */
  readonly restarts: boolean;
  readonly template: TemplateDigest;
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

/** Whether a pod still wants a node. */
export function isWaiting(pod: Pod | undefined): pod is Pod {
  return pod !== undefined && pod.node === undefined && !pod.deleting && !pod.finished;
}

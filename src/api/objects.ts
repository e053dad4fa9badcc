// The objects that we read and write, as they are on the wire. Of a neighbour's kinds, only what we use.
import type * as k8s from '@kubernetes/client-node';
import type { Interval } from '../../policy/model/interval.js';
import type { KubeObject, ObjectMeta, Raw } from '../kube/objects.js';

export type Pod = Raw<k8s.V1Pod>;
export type PodSpec = Raw<k8s.V1PodSpec>;
export type Node = Raw<k8s.V1Node>;
export type Namespace = Raw<k8s.V1Namespace>;
export type ResourceQuota = Raw<k8s.V1ResourceQuota>;
export type PersistentVolume = Raw<k8s.V1PersistentVolume>;
export type PersistentVolumeClaim = Raw<k8s.V1PersistentVolumeClaim>;
export type PodDisruptionBudget = Raw<k8s.V1PodDisruptionBudget>;
export type PriorityClass = Raw<k8s.V1PriorityClass>;
export type Quantities = Record<string, string | number>;
export type Condition = Raw<k8s.V1Condition>;

export interface GpuClassObject extends KubeObject {
  spec: {
    vendor: string;
    model: string;
    displayName?: string;
    mode: 'passthrough' | 'vgpu';
    profile?: string;
    memory?: string | number;
    maxCount?: number;
    onCordon?: 'Move' | 'Stay';
    nodeSelector?: Record<string, string>;
    tolerations?: k8s.V1Toleration[];
    perUnit?: Quantities;
    priorityClassName?: string;
    booking?: { maxAdvance?: string; maxDuration?: string; turnaround?: string };
    reserveAfter?: string;
    lending?: { afterIdle?: string; notice?: string };
    source: { devicePlugin: { resourceName: string } };
  };
  status?: { free?: number; maxFreePerNode?: number; conditions?: Condition[] };
}

export interface GpuClaimStatus {
  phase?: 'Pending' | 'Booked' | 'Bound' | 'Attached' | 'Lost' | 'Expired';
  nodeName?: string;
  /** What is granted. It means nothing while the claim is Pending. */
  allocation?: { count: number; resources?: Quantities; from?: string; until?: string; resizedAt?: string };
  /** When we first saw the latest edit of its spec. */
  edit?: { generation: number; at: string };
  queuePosition?: number;
  /** A new leader changes it, so that its predecessor's late writes conflict. */
  fence?: string;
  /** What limited the last pod that it covered. Empty for a hold of a release that remembered nothing. */
  lastRun?: {
    consumer?: string;
    nodeSelector?: Record<string, string>;
    nodeSelectorTerms?: k8s.V1NodeSelectorTerm[];
    volumes?: string[];
    requests?: Quantities;
    template?: { selectorKeys?: string[]; affinity: string; volumes: string; resources: string };
    incomplete?: boolean;
  };
  /** One of `vmi` and `pod`, with the consumer's UID and that of the pod that the claim covers. */
  attachedTo?: { vmi?: string; pod?: string; uid?: string; podUID?: string };
  boundAt?: string;
  heldSince?: string;
  intervals?: ClaimInterval[];
  /** An announced move: the claims of this namespace that are on their way to `nodeName`. */
  move?: { nodeName: string; members: { name: string; uid: string; from?: string }[] };
  /** `nodeState` is a digest of what the node looked like; the rejection ends when that changes. */
  rejectedNodes?: { nodeName: string; reason: string; until: string; nodeState?: string }[];
  conditions?: Condition[];
}

export interface GpuClaimObject extends KubeObject {
  spec: {
    className: string;
    count: number;
    nodeSelector?: Record<string, string>;
    startsAt?: string;
    endsAt?: string;
    duration?: string;
    lend?: boolean;
  };
  status?: GpuClaimStatus;
}

export interface GpuClaimGroupObject extends KubeObject {
  spec: GpuClaimObject['spec'] & { replicas: number; topologyKey?: string };
  status?: {
    phase?: 'Pending' | 'Booked' | 'Bound' | 'Degraded' | 'Expired';
    readyReplicas?: number;
    domain?: string;
    grantedAt?: string;
    /** Of each member. */
    allocation?: { count: number; resources?: Quantities; from?: string; until?: string; booked?: boolean };
    members?: { name: string; uid: string; nodeName: string }[];
    queuePosition?: number;
    fence?: string;
    conditions?: Condition[];
  };
}

export type WireInterval = Omit<Interval, 'start' | 'end'> & { start: string; end?: string };
/** Less what the claim says itself. */
export type ClaimInterval = Omit<WireInterval, 'kind' | 'namespace' | 'name' | 'uid' | 'className'> & {
  booked?: boolean;
};

export interface GpuHistoryObject extends KubeObject {
  /** The history is whole from this time on. */
  since: string;
  /** Intervals that ended up to this time may be in the database. */
  movedUntil?: string;
  intervals?: WireInterval[];
}

export interface GpuDevice {
  pciAddress: string;
  function: 'whole' | 'pf' | 'vf';
  model?: string;
  vfs?: number;
  profile?: string;
  resourceName?: string;
  healthy?: boolean;
  allocatable?: boolean;
  usedBy?: { namespace: string; pod: string };
}

export interface GpuNodeObject extends KubeObject {
  status?: { resourceNames?: string[]; devices?: GpuDevice[]; conditions?: Condition[] };
}

export interface VmiDevice {
  name: string;
  deviceName?: string;
}

export interface VmiSpec {
  domain?: {
    cpu?: { dedicatedCpuPlacement?: boolean };
    memory?: { guest?: string; hugepages?: { pageSize?: string } };
    resources?: { requests?: Quantities };
    devices?: { gpus?: VmiDevice[]; hostDevices?: VmiDevice[] };
  };
  nodeSelector?: Record<string, string>;
  affinity?: k8s.V1Affinity;
  tolerations?: k8s.V1Toleration[];
  schedulerName?: string;
  volumes?: { name: string; persistentVolumeClaim?: { claimName: string }; dataVolume?: { name: string } }[];
}

export interface VmiObject extends KubeObject {
  spec?: VmiSpec;
  status?: { phase?: string; nodeName?: string; activePods?: Record<string, string> };
}

export interface VmObject extends KubeObject {
  spec?: {
    runStrategy?: string;
    running?: boolean;
    instancetype?: { name?: string };
    template?: { metadata?: ObjectMeta; spec?: VmiSpec };
  };
  status?: { printableStatus?: string; created?: boolean; ready?: boolean };
}

export interface KubeVirtObject extends KubeObject {
  spec?: {
    configuration?: {
      permittedHostDevices?: Partial<
        Record<'pciHostDevices' | 'mediatedDevices' | 'usb', { resourceName?: string }[]>
      >;
    };
  };
}

export interface HelmReleaseObject extends KubeObject {
  spec?: { values?: { resourceQuotas?: unknown } | null };
}

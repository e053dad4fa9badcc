import type { Kind, KubeObject } from '../kube/objects.js';
import { API_VERSION } from './keys.js';
import type * as o from './objects.js';

export function namespacedKind<T extends KubeObject>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Kind<T> {
  return { apiVersion, kind, plural, namespaced: true };
}

export function clusterKind<T extends KubeObject>(
  apiVersion: string,
  kind: string,
  plural?: string,
): Kind<T> {
  return { ...namespacedKind<T>(apiVersion, kind, plural), namespaced: false };
}

export const PODS = namespacedKind<o.Pod>('v1', 'Pod');
export const NODES = clusterKind<o.Node>('v1', 'Node');
export const NAMESPACES = clusterKind<o.Namespace>('v1', 'Namespace');
export const RESOURCE_QUOTAS = namespacedKind<o.ResourceQuota>('v1', 'ResourceQuota');
export const VOLUMES = clusterKind<o.PersistentVolume>('v1', 'PersistentVolume');
export const VOLUME_CLAIMS = namespacedKind<o.PersistentVolumeClaim>('v1', 'PersistentVolumeClaim');
export const DISRUPTION_BUDGETS = namespacedKind<o.PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget');
export const PRIORITY_CLASSES = clusterKind<o.PriorityClass>(
  'scheduling.k8s.io/v1',
  'PriorityClass',
  'priorityclasses',
);
export const CRDS = clusterKind('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

export const GPU_CLASSES = clusterKind<o.GpuClassObject>(API_VERSION, 'GPUClass', 'gpuclasses');
export const GPU_CLAIMS = namespacedKind<o.GpuClaimObject>(API_VERSION, 'GPUClaim');
export const GPU_CLAIM_GROUPS = namespacedKind<o.GpuClaimGroupObject>(API_VERSION, 'GPUClaimGroup');
export const GPU_NODES = clusterKind<o.GpuNodeObject>(API_VERSION, 'GPUNode');
export const GPU_HISTORIES = clusterKind<o.GpuHistoryObject>(API_VERSION, 'GPUHistory', 'gpuhistories');

export const VMS = namespacedKind<o.VmObject>('kubevirt.io/v1', 'VirtualMachine');
export const VMIS = namespacedKind<o.VmiObject>('kubevirt.io/v1', 'VirtualMachineInstance');
export const KUBEVIRTS = namespacedKind<o.KubeVirtObject>('kubevirt.io/v1', 'KubeVirt');
export const HELM_RELEASES = namespacedKind<o.HelmReleaseObject>('helm.toolkit.fluxcd.io/v2', 'HelmRelease');

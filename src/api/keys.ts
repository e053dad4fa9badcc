// Every name that we share with the Cozystack platform.
import { GROUP, MAY_BORROW_LABEL, quotaKey, VGPU_LABEL } from '../../policy/model/names.js';

export { GROUP, quotaKey };
export const API_VERSION = `${GROUP}/v1alpha1`;

export const ANNOTATION = {
  /** On a VM's template, a VMI or a pod: the claims that it uses. */
  claims: `${GROUP}/claims`,
  /** On a VM's template, a VMI or a pod, from its creation: `true` if it borrows idle GPUs, and may be evicted. */
  borrow: `${GROUP}/borrow`,
  /** On a claim: `vmi/NAME` or `pod/NAME`, the running consumer whose GPUs it takes over. */
  adopt: `${GROUP}/adopt`,
  /** On a claim: the name of the one VirtualMachine that may use it. */
  vm: `${GROUP}/vm`,
  /** On a namespace: the RFC 3339 time at which its claims end, and after which it gets no GPU. */
  accessUntil: `${GROUP}/access-until`,
  /** On a namespace: an integer on the scale of pod priorities, for its place in the queue. */
  priority: `${GROUP}/priority`,
  /** On a node: until this RFC 3339 time it takes nothing new and loses nothing. */
  maintenanceUntil: `${GROUP}/maintenance-until`,
  /** On a waiting pod: changed to make kube-scheduler try it again, and to fence an earlier leader. */
  nudge: `${GROUP}/nudge`,
  /** On a claim: stands in for `status.fence` where that cannot be written. */
  fence: `${GROUP}/fence`,
  /** On a pod that we bound; its value is `gpu-ledger`. */
  boundBy: `${GROUP}/bound-by`,
  /** On a pod that we pinned: the node. */
  pinnedTo: `${GROUP}/pinned-to`,
  /** On a node: the autoscaler annotation beside it is ours to remove. */
  scaleDownGuard: `${GROUP}/scale-down-guard`,
  scaleDownDisabled: 'cluster-autoscaler.kubernetes.io/scale-down-disabled',
  /** On a node: Karpenter's annotation beside it is ours to remove. */
  disruptionGuard: `${GROUP}/disruption-guard`,
  doNotDisrupt: 'karpenter.sh/do-not-disrupt',
} as const;

/** For each autoscaler: our mark, and the annotation that keeps it from a node. */
export const GUARDS = {
  scaleDownGuard: [ANNOTATION.scaleDownGuard, ANNOTATION.scaleDownDisabled],
  disruptionGuard: [ANNOTATION.disruptionGuard, ANNOTATION.doNotDisrupt],
} as const;

export const LABEL = {
  /** On a consumer, by Cozystack's charts. Only the annotation counts. */
  claimReference: `${GROUP}/claim-reference`,
  /** On a claim that was made from a `claimTemplate`. */
  templateClaim: `${GROUP}/template-claim`,
  /** On a claim: the name of the GPUClaimGroup that it is a member of. */
  group: `${GROUP}/group`,
  /** On a pod that we may have to evict: the longest grace with which it may be deleted. */
  maxGrace: `${GROUP}/max-grace-seconds`,
  /** On a namespace: `true` if its pods may borrow. */
  mayBorrow: MAY_BORROW_LABEL,
  vgpuEntitlement: VGPU_LABEL,
  applicationKind: 'apps.cozystack.io/application.kind',
  migrationTarget: 'kubevirt.io/migrationJobUID',
  karpenterPool: 'karpenter.sh/nodepool',
  excludeFromBackup: 'velero.io/exclude-from-backup',
} as const;

export const FINALIZER = {
  /** A deleted claim keeps its hold until no consumer uses it, and stays until its history is stored. */
  claim: `${GROUP}/claim-protection`,
  /** A deleted class stays until its last granted claim is gone. */
  class: `${GROUP}/class-protection`,
} as const;

/** On a node, while a consumer takes its share back: it keeps other schedulers' pods from the room. */
export const RECLAIMING_TAINT = { key: `${GROUP}/reclaiming`, effect: 'NoSchedule' } as const;

export const SCHEDULING_GATE = `${GROUP}/claims`;

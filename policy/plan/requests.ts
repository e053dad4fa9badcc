// The request that each kind of object puts to `schedule`.
import { consumerSet } from '../claim/attachment.js';
import { currentPod, vmiOf } from '../claim/consumers.js';
import { ownerConstraints } from '../claim/last-run.js';
import type { IdleSet } from '../claim/sets.js';
import { toleratesAll } from '../fit/taints.js';
import type { Asked, Attachment } from '../model/claim.js';
import { type Cluster, gpuUnits, type NodeInfo } from '../model/cluster.js';
import type { Consumer, Pod } from '../model/consumer.js';
import { GROUP } from '../model/names.js';
import type { Labels } from '../model/node-rules.js';
import { isOpen } from '../model/objects.js';
import { type Cause, claimsOf, type Member, memberOf, type Request } from '../model/request.js';
import { isEmpty } from '../model/units.js';

export const BORROWS_AND_CLAIMS = `a borrower names no claim; remove the annotation ${GROUP}/borrow or ${GROUP}/claims`;

export function attachmentTo({ kind, name, uid }: Consumer, podUid: string | undefined): Attachment {
  return { kind, name, uid, podUid };
}

/** For a claim that has yet to be created. Without a name, a wait's message does not speak of it. */
export function orderRequest(
  namespace: string,
  className: string,
  count: number,
  selector?: Labels,
  dates?: Omit<Asked, 'count'>,
  name = '',
): Request {
  return {
    namespace,
    cause: 'order',
    members: [{ name, className, count, claim: undefined, selector, asked: { count, ...dates } }],
    makeRoom: {},
  };
}

export function idleRequest(namespace: string, { claims, vm }: IdleSet, cause: Cause): Request {
  const constraints = ownerConstraints(claims, vm);
  return { namespace, cause, members: claims.map(memberOf), constraints, vm: vm?.key, idle: true };
}

export function consumerRequest(
  cluster: Cluster,
  consumer: Consumer,
  members: readonly Member[],
  pod: Pod | undefined,
): Request {
  const { namespace } = consumer;
  const vm = consumer.kind === 'vmi' && consumer.vm !== undefined ? `${namespace}/${consumer.vm}` : undefined;
  const attach = attachmentTo(consumer, pod?.uid);
  // A starting pod goes by its own rules. Until KubeVirt has made it, it will be like the last one.
  const owner = cluster.objects.vms.get(vm ?? '');
  const constraints = pod ?? ownerConstraints(owner ? claimsOf(members) : [], owner, consumer);
  return { namespace, cause: 'start', members, pod, attach, constraints, vm };
}

/** A raw pod may tolerate a cordon, so a closed node counts if kube-scheduler has offered it. */
export function rawRequest(pod: Pod, wasOffered?: (node: NodeInfo) => boolean): Request {
  const feasible = (info: NodeInfo): boolean => isOpen(info.node) || wasOffered?.(info) === true;
  return { namespace: pod.namespace, cause: 'start', members: [], pod, constraints: pod, feasible };
}

/** The same, for taking GPUs back: room on a node whose taints it does not tolerate is no reason to spare a borrower. */
export function recallRequest(pod: Pod, wasOffered?: (node: NodeInfo) => boolean): Request {
  const feasible = (info: NodeInfo): boolean =>
    wasOffered?.(info) === true || (isOpen(info.node) && toleratesAll(pod.tolerations, info.node.taints));
  return { ...rawRequest(pod), feasible };
}

/** What a pod that wants a node is to us: nothing, or a raw pod or a consumer's, which we may refuse outright. */
export type PodRequest =
  | { readonly is: 'unaccounted' }
  | { readonly is: 'refused'; readonly message: string }
  | {
      readonly is: 'request';
      readonly request: Request;
      /** What our watches have yet to show. Filter may go on without it; bind may not. */
      readonly unseen: string | undefined;
      /** Whether that is usual in a pod's first moments, and so is not why the pod waits. */
      readonly isLag: boolean;
      /** Whether all that is unseen is ours to make. */
      readonly isSure: boolean;
    };

/** For the verbs. kube-scheduler has applied the pod's own rules to the nodes that it names. */
export function podRequest(cluster: Cluster, pod: Pod, feasible: readonly string[] = []): PodRequest {
  const { consumer, unseen, isLag = false } = consumerOf(cluster, pod);
  if (!consumer?.claimRefs) {
    // A borrower that was let through would be evicted for its CPU, and come back at once.
    if (isEmpty(pod.borrows ? pod.units : gpuUnits(cluster, pod))) return { is: 'unaccounted' };
    const request: Request = { namespace: pod.namespace, cause: 'start', members: [], pod, feasible };
    return { is: 'request', request, unseen, isLag, isSure: unseen === undefined };
  }
  if (pod.borrows) return { is: 'refused', message: BORROWS_AND_CLAIMS };
  if (consumer.finished || consumer.deleting)
    return { is: 'refused', message: `${consumer.kind}/${consumer.name} has ended, or is being deleted` };
  const { members, blocker } = consumerSet(cluster, consumer);
  if (blocker && !blocker.transient) return { is: 'refused', message: blocker.message };
  const unmade = members.find((member) => !member.claim);
  const doubt = blocker?.message ?? unseen;
  return {
    is: 'request',
    request: { ...consumerRequest(cluster, consumer, members, pod), constraints: undefined, feasible },
    unseen: doubt ?? (unmade && `GPUClaim ${unmade.name} has yet to be made from its claimTemplate`),
    isLag: !blocker && (unseen === undefined ? unmade !== undefined : isLag),
    isSure: doubt === undefined,
  };
}

function consumerOf(cluster: Cluster, pod: Pod): { consumer?: Consumer; unseen?: string; isLag?: boolean } {
  if (pod.isMigrationTarget) return {};
  if (!pod.vmi) return { consumer: pod };
  const vmi = vmiOf(cluster, pod);
  if (!vmi) {
    // Until the VMI shows, the pod's copy of its annotation serves as a hint.
    const hint = {
      ...pod,
      ...pod.vmi,
      kind: 'vmi',
      running: false,
      activePods: [],
      vm: pod.vmi.name,
    } as const;
    return {
      consumer: hint,
      unseen: `the pod's VirtualMachineInstance ${pod.vmi.name} does not exist`,
      isLag: true,
    };
  }
  const current = vmi.claimRefs ? currentPod(cluster, vmi) : pod;
  if (current?.uid === pod.uid) return { consumer: vmi };
  const unseen = current
    ? `the GPUClaims of VirtualMachineInstance ${vmi.name} serve one pod at a time, and another has them`
    : `VirtualMachineInstance ${vmi.name} does not list this pod in status.activePods`;
  return { consumer: vmi, unseen, isLag: !current };
}

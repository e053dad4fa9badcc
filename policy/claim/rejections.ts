// The nodes that have refused a set's pod, and that placement therefore skips.
import type { Claim, Rejection } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { claimsOf, type Request } from '../model/request.js';

export const REJECTION_MS = 600_000;
const LONGEST_REASON = 1024;

/** Whether a pod's `status.reason`, or a rejection's, says that kubelet refused to admit the pod. */
export function isKubeletRefusal(reason: string): boolean {
  return /^(UnexpectedAdmissionError|TopologyAffinityError|OutOf)/.test(reason);
}

/** Its end is in whole seconds, as a status stores it. */
export function newRejection(cluster: Cluster, node: string, reason: string): Rejection {
  const until = Math.ceil(cluster.now() / 1000) * 1000 + REJECTION_MS;
  return {
    node,
    reason: reason.slice(0, LONGEST_REASON),
    until,
    digest: cluster.objects.nodes.get(node)?.digest,
  };
}

/** A rejection ends with its time, or when its node is no longer as it was. */
export function unexpired(cluster: Cluster, rejections: readonly Rejection[]): Rejection[] {
  return rejections.filter(({ node: name, until, digest }) => {
    const node = cluster.objects.nodes.get(name);
    return cluster.now() < until && node !== undefined && (digest ?? node.digest) === node.digest;
  });
}

/** Those of a claim that still stand, written or not. */
export function rejectionsOf(cluster: Cluster, claim: Claim): readonly Rejection[] {
  const remembered = cluster.rejections.get(`claim/${claim.uid}`) ?? [];
  if (claim.rejections.length + remembered.length === 0) return claim.rejections;
  const written = claim.rejections.filter(({ node }) => !remembered.some((other) => other.node === node));
  return unexpired(cluster, [...written, ...remembered]);
}

export function rejectionsOfRequest(cluster: Cluster, { members, vm, despiteKubelet }: Request): Rejection[] {
  const ofVm = vm === undefined ? [] : unexpired(cluster, cluster.rejections.get(`vm/${vm}`) ?? []);
  const all = [...claimsOf(members).flatMap((claim) => rejectionsOf(cluster, claim)), ...ofVm];
  return despiteKubelet ? all.filter(({ reason }) => !isKubeletRefusal(reason)) : all;
}

// Remembers which nodes have refused a set's pod. The next write of each claim's status stores that.
import { vmiOf } from '../../policy/claim/consumers.js';
import { newRejection, REJECTION_MS, unexpired } from '../../policy/claim/rejections.js';
import type { Claim, Rejection } from '../../policy/model/claim.js';
import { claimKeysOf, type Pod } from '../../policy/model/consumer.js';
import type { Controllers } from './context.js';
import { enqueueClaim } from './enqueue.js';

/** Template claims go with the failed VMI, so the VirtualMachine remembers too. */
function keysOf(claims: readonly Claim[], vm: string | undefined): string[] {
  return [...claims.map(({ uid }) => `claim/${uid}`), ...(vm === undefined ? [] : [`vm/${vm}`])];
}

export function reject(
  context: Controllers,
  claims: readonly Claim[],
  vm: string | undefined,
  rejection: Rejection,
): void {
  const { cluster, rejections } = context;
  for (const key of keysOf(claims, vm)) {
    const others = unexpired(cluster, rejections.get(key) ?? []).filter(
      ({ node }) => node !== rejection.node,
    );
    rejections.set(key, [...others, rejection]);
  }
  for (const { key } of claims) enqueueClaim(context, key);
}

/** One failure at kubelet's admission may be a race. The second on one node rejects that. */
export function onNotAdmitted(context: Controllers, pod: Pod, node: string, reason: string): void {
  const { cluster, notAdmitted } = context;
  const consumer = vmiOf(cluster, pod) ?? pod;
  const named = (claimKeysOf(consumer) ?? []).flatMap((key) => cluster.objects.claims.get(key) ?? []);
  const claims = [...new Set([...named, ...cluster.objects.claims.by('pod', pod.uid)])];
  const vm = pod.vmi && `${pod.namespace}/${pod.vmi.name}`;
  const keys = keysOf(claims, vm).map((key) => `${key} ${node}`);
  const isSecond = keys.some((key) => cluster.now() - (notAdmitted.get(key) ?? -Infinity) < REJECTION_MS);
  for (const key of keys) notAdmitted.set(key, cluster.now());
  if (isSecond) reject(context, claims, vm, newRejection(cluster, node, reason));
}

/** A rejection that a change of its node has ended must not come back when that is undone. */
export function forgetEndedRejections({ cluster, rejections }: Controllers): void {
  for (const [key, remembered] of rejections) {
    const left = unexpired(cluster, remembered);
    if (left.length === 0) rejections.delete(key);
    else rejections.set(key, left);
  }
}

// Enqueues whatever has a stake in an object.
import { consumersNaming, vmiOf } from '../../policy/claim/consumers.js';
import { isUnused } from '../../policy/model/claim.js';
import { podByUid, resourceOf } from '../../policy/model/cluster.js';
import { claimKeysOf, type Consumer } from '../../policy/model/consumer.js';
import { NODES, ON } from '../../policy/model/wait.js';
import { freeIn } from '../ledger/accounts.js';
import { KEY } from '../queue/keys.js';
import type { Controllers } from './context.js';

/** The claim and the consumers that name it. */
export function enqueueClaim(context: Controllers, key: string): void {
  enqueueClaimAlone(context, key);
  for (const consumer of consumersNaming(context.cluster, key)) context.queue.add(KEY.consumer(consumer));
}

/** The keys of a claim and of those that a VirtualMachine names beside it. */
export function withPeers({ cluster }: Controllers, key: string): string[] {
  return [key, ...cluster.objects.vms.by('claim', key).flatMap((vm) => claimKeysOf(vm) ?? [])];
}

/** The claim, those that may be in one set with it, and the claim that announces its move. */
export function enqueueClaimAlone(context: Controllers, key: string): void {
  const {
    cluster: { objects },
    queue,
  } = context;
  for (const peer of withPeers(context, key)) queue.add(KEY.claim(peer));
  for (const carrier of objects.claims.by('moving', objects.claims.get(key)?.uid ?? ''))
    queue.add(KEY.claim(carrier.key));
}

/**
 * The consumer, which need not exist any more, and the claims that it names or has. Thousands of others may
 * name them too; reconciling a claim enqueues the one that gets it.
 */
export function enqueueConsumer(
  context: Controllers,
  consumer: Pick<Consumer, 'kind' | 'key'>,
  views: readonly (Consumer | undefined)[],
): void {
  const { cluster, queue } = context;
  const id = KEY.consumer(consumer);
  queue.add(id);
  queue.notify(ON.consumer(id));
  const attached = cluster.objects.claims.by('consumer', id).map((claim) => claim.key);
  for (const key of new Set([...attached, ...views.flatMap((view) => claimKeysOf(view) ?? [])]))
    enqueueClaimAlone(context, key);
}

/** Whatever waits for room that these claims, if they are idle holds, may now be free to make by moving. */
export function enqueueForMovable({ cluster, queue }: Controllers, keys: readonly string[]): void {
  for (const key of keys) {
    const claim = cluster.objects.claims.get(key);
    const resource = claim && isUnused(claim) ? resourceOf(cluster, claim) : undefined;
    if (resource !== undefined) queue.roomGrew(resource);
  }
}

/** Whatever waits for room, after a rare change that could free a hold of any class to move. */
export function enqueueForAnyRoom({ cluster, queue }: Controllers): void {
  for (const { resource } of cluster.objects.classes.values()) queue.roomGrew(resource);
}

/** What stood aside gets its place in the queue back, and a hold that did may be moved out of the way again. */
export function enqueueAfterBackoff(context: Controllers, uid: string): void {
  const { cluster, queue } = context;
  const pod = podByUid(cluster, uid);
  for (const { key } of cluster.objects.claims.by('uid', uid)) {
    enqueueClaim(context, key);
    queue.notify(ON.claim(key));
  }
  for (const group of cluster.objects.groups.values()) if (group.uid === uid) queue.add(KEY.group(group.key));
  if (pod) queue.add(KEY.consumer(vmiOf(cluster, pod) ?? pod));
  enqueueForAnyRoom(context);
}

export function enqueueClaimsOn(context: Controllers, node: string): void {
  for (const claim of context.cluster.objects.claims.by('node', node)) enqueueClaim(context, claim.key);
}

/** There, which holds must leave and which owners can start depends on which others are in use or leaving. */
export function enqueueIfOverbooked(context: Controllers, node: string | undefined): void {
  if (node !== undefined && [...context.accounts.on(node).values()].some((account) => freeIn(account) < 0))
    enqueueClaimsOn(context, node);
}

/** The claims on a node, and whatever waits for room that the node might now have. */
export function enqueueForNode(context: Controllers, name: string): void {
  const { cluster, queue } = context;
  enqueueClaimsOn(context, name);
  const resources = Object.keys(cluster.objects.nodes.get(name)?.allocatable ?? {});
  for (const resource of resources.length > 0 ? [NODES, ...resources] : []) queue.roomGrew(resource);
  queue.notify(ON.node(name));
  context.enqueueClasses();
}

/** Every key that can have something to do, for the start of a term and for the resync. */
export function allKeys({ cluster: { objects } }: Controllers): string[] {
  const pods = [...objects.pods.values()].filter(
    (pod) => pod.claimRefs ?? (pod.borrows || pod.node === undefined),
  );
  return [
    ...Array.from(objects.nodes.values(), ({ name }) => KEY.node(name)),
    ...[...objects.namespaces.values()].flatMap((each) => (each.unreadable ? KEY.namespace(each.name) : [])),
    ...Array.from(objects.quotas.values(), ({ key }) => KEY.quota(key)),
    ...Array.from(objects.groups.values(), ({ key }) => KEY.group(key)),
    ...Array.from(objects.claims.values(), ({ key }) => KEY.claim(key)),
    ...[...[...objects.vmis.values()].filter((vmi) => vmi.claimRefs), ...pods].map(KEY.consumer),
  ];
}

/** Whether a node's borrowers must leave depends on every claim and pod there. */
export function enqueueBorrowersOn({ cluster, queue }: Controllers, node: string | undefined): void {
  if (node !== undefined && cluster.objects.pods.by('borrower', node).length > 0) queue.notify(ON.node(node));
}

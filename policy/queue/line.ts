// Who waits for room in a class, in the order of the queue.
import { consumerSet } from '../claim/attachment.js';
import { currentPod } from '../claim/consumers.js';
import { idleSetOf, startingConsumerOf } from '../claim/sets.js';
import type { Claim } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import type { Rank } from '../model/earmark.js';
import type { Group } from '../model/group.js';
import type { GpuClass } from '../model/objects.js';
import type { Request } from '../model/request.js';
import { waitsForRoom } from '../model/wait.js';
import { consumerRequest, idleRequest, podRequest, rawRequest } from '../plan/requests.js';
import { inQueueOrder, rankOf } from '../queue-order.js';

export type Waiter = { readonly rank: Rank } & (
  | { readonly kind: 'claim'; readonly object: Claim }
  | { readonly kind: 'group'; readonly object: Group }
  | { readonly kind: 'pod'; readonly object: Pod }
);

/** A longer line would be rewritten whenever its first is served. */
const POSITIONS_SHOWN = 20;

export function waiterOf(cluster: Cluster, object: Claim | Group | Pod): Waiter {
  if ('replicas' in object) return { kind: 'group', object, rank: rankOf(cluster, object) };
  if ('kind' in object) return { kind: 'pod', object, rank: rankOf(cluster, object) };
  return { kind: 'claim', object, rank: rankOf(cluster, startingConsumerOf(cluster, object) ?? object) };
}

/**
 * Claims and groups by what their status says, and the raw pods that kube-scheduler has given up on for now. Each
 * is ranked when it is reached, so a long line can be gone through in slices.
 */
export function* waitersOf(cluster: Cluster, { name, resource }: GpuClass): Generator<Waiter> {
  const { claims, groups, pods } = cluster.objects;
  for (const claim of claims.by('waiting', name)) yield waiterOf(cluster, claim);
  for (const group of groups.by('class', name))
    if (group.phase === 'Pending' && waitsForRoom(group)) yield waiterOf(cluster, group);
  for (const pod of pods.by('unschedulable', resource)) if (isRaw(cluster, pod)) yield waiterOf(cluster, pod);
}

function isRaw(cluster: Cluster, pod: Pod): boolean {
  const asked = podRequest(cluster, pod);
  return (
    !pod.borrows && asked.is === 'request' && asked.request.members.length === 0 && asked.unseen === undefined
  );
}

export function lineOf(cluster: Cluster, gpuClass: GpuClass): Waiter[] {
  return [...waitersOf(cluster, gpuClass)].sort((a, b) => inQueueOrder(a.rank, b.rank));
}

/** Puts a waiter in its place, if that is among the first of a line, which show their positions. */
export function addToHead(head: Waiter[], waiter: Waiter): void {
  head.splice(head.findLastIndex(({ rank }) => inQueueOrder(rank, waiter.rank) <= 0) + 1, 0, waiter);
  head.length = Math.min(head.length, POSITIONS_SHOWN);
}

/** The claims and groups whose `status.queuePosition` is wrong, each with the right one. */
export function wrongPositions(
  { objects: { claims, groups } }: Cluster,
  heads: readonly (readonly Waiter[])[],
): [Claim | Group, number | undefined][] {
  const positions = new Map<string, [Claim | Group, number | undefined]>();
  for (const object of [...claims.by('positioned', 'any'), ...groups.values()])
    positions.set(object.uid, [object, undefined]);
  for (const [index, waiter] of heads.flatMap((head) => [...head.entries()]))
    if (waiter.kind !== 'pod') positions.set(waiter.object.uid, [waiter.object, index + 1]);
  return [...positions.values()].filter(([object, position]) => object.queuePosition !== position);
}

/** What a raw pod, or the set of a claim that nothing uses yet, asks for. */
export function requestOf(cluster: Cluster, object: Claim | Pod): Request {
  if ('kind' in object) return rawRequest(object);
  const consumer = startingConsumerOf(cluster, object);
  if (!consumer) return idleRequest(object.namespace, idleSetOf(cluster, object), 'order');
  const { members } = consumerSet(cluster, consumer);
  return consumerRequest(cluster, consumer, members, currentPod(cluster, consumer));
}

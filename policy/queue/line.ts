// Who waits for room in a class, in the order of the queue.
import { consumerSet } from '../claim/attachment.js';
import { currentPod } from '../claim/consumers.js';
import { idleSetOf, startingConsumerOf } from '../claim/sets.js';
import type { Cluster } from '../model/cluster.js';
import type { Rank } from '../model/earmark.js';
import type { Group } from '../model/group.js';
import { type Claim, type GpuClass, type Pod, waitsForRoom } from '../model/objects.js';
import type { Request } from '../model/request.js';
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

/** Claims and groups by what their status says, and the raw pods that kube-scheduler has given up on for now. */
export function lineOf(cluster: Cluster, { name, resource }: GpuClass): Waiter[] {
  const { claims, groups, pods } = cluster.objects;
  const isRaw = (pod: Pod): boolean => {
    const asked = podRequest(cluster, pod);
    return (
      !pod.borrows &&
      asked.is === 'request' &&
      asked.request.members.length === 0 &&
      asked.unseen === undefined
    );
  };
  return [
    ...claims.by('waiting', name),
    ...groups.by('class', name).filter((group) => group.phase === 'Pending' && waitsForRoom(group)),
    ...pods.by('unschedulable', resource).filter(isRaw),
  ]
    .map((object) => waiterOf(cluster, object))
    .sort((a, b) => inQueueOrder(a.rank, b.rank));
}

/** The claims and groups whose `status.queuePosition` is wrong, each with the right one. */
export function wrongPositions(cluster: Cluster): [Claim | Group, number | undefined][] {
  const { classes, claims, groups } = cluster.objects;
  const positions = new Map<Claim | Group, number | undefined>();
  for (const object of [...claims.by('positioned', 'any'), ...groups.values()])
    positions.set(object, undefined);
  for (const gpuClass of classes.values())
    for (const [index, waiter] of lineOf(cluster, gpuClass).slice(0, POSITIONS_SHOWN).entries())
      if (waiter.kind !== 'pod') positions.set(waiter.object, index + 1);
  return [...positions].filter(([object, position]) => object.queuePosition !== position);
}

/** What a raw pod, or the set of a claim that nothing uses yet, asks for. */
export function requestOf(cluster: Cluster, object: Claim | Pod): Request {
  if ('kind' in object) return rawRequest(object);
  const consumer = startingConsumerOf(cluster, object);
  if (!consumer) return idleRequest(object.namespace, idleSetOf(cluster, object), 'order');
  const { members } = consumerSet(cluster, consumer);
  return consumerRequest(cluster, consumer, members, currentPod(cluster, consumer));
}

// The order in which everything that waits is looked at, and so who gets room first.
import { consumerAt, priorityOf } from './claim/consumers.js';
import type { Claim } from './model/claim.js';
import type { Cluster } from './model/cluster.js';
import { claimKeysOf, type Consumer } from './model/consumer.js';
import type { Rank } from './model/earmark.js';
import { type Group, groupOf } from './model/group.js';
import { type Identity, olderFirst } from './model/objects.js';
import { claimsOf, type Request } from './model/request.js';

export type { Rank };

const TIER = {
  /** Announced moves, and whatever asks for no room, such as a node. */
  first: 0,
  /** Lost claims, bookings whose node has failed, and members that a granted group lacks. */
  lost: 1,
  ordinary: 2,
  /** The API server has refused to let us place it, and may well again. */
  refused: 3,
  borrower: 4,
};

export function rankOf(cluster: Cluster, object: Claim | Consumer | Group | undefined): Rank {
  if (!object || ('move' in object && object.move))
    return { tier: TIER.first, namespace: object?.namespace ?? '', priority: 0, createdAt: 0, arrival: 0 };
  if ('kind' in object) return rankOfConsumer(cluster, object);
  if ('replicas' in object) return ranked(cluster, object, object.createdAt, []);
  const owner = consumerAt(cluster, object.namespace, object.owner);
  if (owner) return rankOfConsumer(cluster, owner);
  const group = groupOf(cluster, object);
  if (group && !group.grant) return rankOf(cluster, group);
  return ranked(cluster, object, object.askedAt ?? cluster.now(), [object]);
}

/** An order does not lose its place by being named, so a consumer has that if it is better than its own. */
function rankOfConsumer(cluster: Cluster, consumer: Consumer): Rank {
  const claims = (claimKeysOf(consumer) ?? []).flatMap((key) => cluster.objects.claims.get(key) ?? []);
  // Any tenant may name any PriorityClass.
  const cap = cluster.objects.namespaces.get(consumer.namespace)?.priority ?? Infinity;
  const priority = Math.min(priorityOf(cluster, consumer), cap);
  const own = { ...ranked(cluster, consumer, consumer.createdAt, claims), priority };
  if (consumer.kind === 'pod' && consumer.borrows)
    // One that is bound is looked at only to be evicted, and someone is waiting for that.
    return { ...own, tier: consumer.node === undefined ? TIER.borrower : TIER.first };
  return claims
    .filter(({ phase, isTemplate }) => phase === 'Pending' && !isTemplate)
    .map((claim) => ({ ...rankOf(cluster, claim), tier: own.tier }))
    .reduce(first, own);
}

function ranked(cluster: Cluster, object: Identity, createdAt: number, claims: readonly Claim[]): Rank {
  const { namespace, arrival } = object;
  const isRefused = [object, ...claims].some(({ uid }) => cluster.retryAt(uid) !== undefined);
  const hasLost = claims.some((claim) => hasLostItsPlace(cluster, claim));
  const tier = isRefused ? TIER.refused : hasLost ? TIER.lost : TIER.ordinary;
  const priority = cluster.objects.namespaces.get(namespace)?.priority ?? 0;
  return { tier, namespace, priority, createdAt, arrival };
}

export function hasLostItsPlace(cluster: Cluster, claim: Claim): boolean {
  const { phase, isUnbooked } = claim;
  return phase === 'Lost' || isUnbooked || (phase === 'Pending' && Boolean(groupOf(cluster, claim)?.grant));
}

/** That of whoever asks. What has yet to be created, and the edit of a group, are the youngest. */
export function rankOfRequest(cluster: Cluster, { namespace, members, pod, attach }: Request): Rank {
  const isChange = members.some(({ change }) => change);
  const claims = claimsOf(isChange ? members.filter(({ change }) => change) : members);
  const consumer = consumerAt(cluster, namespace, attach) ?? pod;
  if (consumer) return rankOf(cluster, consumer);
  if (claims.length > 0 && !(isChange && claims[0]?.group))
    return claims.map((claim) => rankOf(cluster, claim)).reduce(first);
  const priority = cluster.objects.namespaces.get(namespace)?.priority ?? 0;
  return { tier: TIER.ordinary, namespace, priority, createdAt: cluster.now(), arrival: Infinity };
}

/** Lower tiers go first; within a tier the highest priority, and then the oldest. */
export function inQueueOrder(a: Rank, b: Rank): number {
  return a.tier - b.tier || b.priority - a.priority || olderFirst(a, b);
}

function first(a: Rank, b: Rank): Rank {
  return inQueueOrder(b, a) < 0 ? b : a;
}

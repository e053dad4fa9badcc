// The order in which everything that waits is looked at, and so who gets room first.
import { priorityOf } from './claim/consumers.js';
import type { Cluster } from './model/cluster.js';
import { type Aged, type Claim, claimKeysOf, type Consumer, olderFirst } from './model/objects.js';

const TIER = {
  /** Announced moves, and whatever asks for no room, such as a node. */
  first: 0,
  lost: 1,
  ordinary: 2,
  /** The API server has refused to let us place it, and may well again. */
  refused: 3,
};

export interface Rank extends Aged {
  readonly tier: number;
  /** Whose time it takes. Empty for what belongs to no tenant. */
  readonly namespace: string;
  /** A claim has none of its own, and counts as a pod with no priority class. */
  readonly priority: number;
}

export function rankOf(cluster: Cluster, object: Claim | Consumer | undefined): Rank {
  if (!object || ('move' in object && object.move))
    return { tier: TIER.first, namespace: object?.namespace ?? '', priority: 0, createdAt: 0, arrival: 0 };
  const { namespace, createdAt, arrival } = object;
  const priority = 'kind' in object ? priorityOf(cluster, object) : 0;
  const claims =
    'kind' in object
      ? (claimKeysOf(object) ?? []).flatMap((key) => cluster.objects.claims.get(key) ?? [])
      : [object];
  if ([object, ...claims].some(({ uid }) => cluster.retryAt(uid) !== undefined))
    return { tier: TIER.refused, namespace, priority, createdAt, arrival };
  return {
    tier: claims.some(({ phase }) => phase === 'Lost') ? TIER.lost : TIER.ordinary,
    namespace,
    priority,
    createdAt,
    arrival,
  };
}

/** Lower tiers go first; within a tier the highest priority, and then the oldest. */
export function inQueueOrder(a: Rank, b: Rank): number {
  return a.tier - b.tier || b.priority - a.priority || olderFirst(a, b);
}

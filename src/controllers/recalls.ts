// Calls loans in for a pod that waits. That is a reservation with the cause `reclaim`, from which the node's
// borrowers find that they must leave. It keeps the room for the pod until kube-scheduler has had its chance.
import { LRUCache } from 'lru-cache';
import { reclaimingOn } from '../../policy/lending/reclaim.js';
import { DEFAULT_LENDING, lendingOf } from '../../policy/lending/rules.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { heldOn } from '../../policy/model/objects.js';
import type { Assignment, Request } from '../../policy/model/request.js';
import { ON } from '../../policy/model/wait.js';
import { UNTIL_RETRY_MS } from '../commit/assumed.js';
import type { Effect } from '../commit/executor.js';
import { backoff } from '../kube/backoff.js';

const BACKOFF = { firstMs: 60_000, maxMs: 3_600_000 };

/** An owner needs no back-off: it evicts only from what it holds, and nobody is lent that while it waits. */
export class Recalls {
  /** By the UID of a pod that is no owner's: where borrowers left for it, and since when it has had the room. */
  readonly #byPod = new LRUCache<string, { readonly node: string; fitsSince?: number }>({ max: 8192 });
  /** By namespace: how often borrowers have left in vain, and until when no more do. */
  readonly #inVain = new LRUCache<string, { readonly count: number; readonly until: number }>({ max: 4096 });

  constructor(private readonly cluster: Cluster) {}

  /** Until when no borrower is evicted for a request; undefined if one may be now. */
  backsOffUntil(request: Request): number | undefined {
    const until = isOwner(request) ? 0 : (this.#inVain.get(request.namespace)?.until ?? 0);
    return until > this.cluster.now() && reclaimingOn(this.cluster, request) === undefined
      ? until
      : undefined;
  }

  begin(request: Request, assignment: Assignment): Effect[] {
    const { cluster } = this;
    const { pod } = request;
    const { node } = assignment;
    const at = this.backsOffUntil(request);
    if (at !== undefined) return [{ at }];
    if (pod && !isOwner(request)) this.#byPod.set(pod.uid, { node });
    const isBegun =
      reclaimingOn(cluster, request) === node && (!pod || cluster.reservationOf(pod) !== undefined);
    const notices = Object.keys(cluster.objects.nodes.get(node)?.allocatable ?? {}).map(
      (resource) => (lendingOf(cluster, resource) ?? DEFAULT_LENDING).notice,
    );
    return isBegun ? [] : [reserve(assignment, Math.max(...notices) + refusalGraceOf(cluster))];
  }

  /** For a pod that fits, and that kube-scheduler has yet to bind. `begun` is what has been done about that. */
  fits(assignment: Assignment, begun: readonly Effect[]): Effect[] {
    const { cluster } = this;
    const { pod, node } = assignment;
    const recall = pod && this.#byPod.get(pod.uid);
    if (!pod || !recall) return [];
    const now = cluster.now();
    const isReserved =
      cluster.reservationOf(pod) !== undefined || begun.some((effect) => 'assignment' in effect);
    const at = (recall.fitsSince ??= now) + refusalGraceOf(cluster);
    if (now < at)
      return [{ at }, ...(isReserved || node !== recall.node ? [] : [reserve(assignment, at - now)])];
    this.#byPod.delete(pod.uid);
    const last = this.#inVain.get(pod.namespace);
    const count = last && now < last.until + BACKOFF.maxMs ? last.count : 0;
    this.#inVain.set(pod.namespace, { count: count + 1, until: now + backoff(count, () => 0, BACKOFF) });
    return [ON.node(node), { do: 'forget', holders: { claims: [], pod } }];
  }
}

/** Until kube-scheduler has sat out its back-off, its last refusal says nothing. */
export function refusalGraceOf({ settings }: Cluster): number {
  return Math.max(settings.refusalGrace, UNTIL_RETRY_MS);
}

function isOwner({ members }: Request): boolean {
  return members.some(({ claim }) => heldOn(claim) !== undefined);
}

function reserve(assignment: Assignment, ms: number): Effect {
  return { do: 'assume', assignment: { ...assignment, cause: 'reclaim' }, ms };
}

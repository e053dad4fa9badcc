// Calls loans in for a pod that waits. That is a reservation with the cause `reclaim`, from which the node's
// borrowers find that they must leave. It keeps the room for the pod until kube-scheduler has had its chance.
import { LRUCache } from 'lru-cache';
import { isUnderWay } from '../../policy/claim/sets.js';
import { reclaimingOn } from '../../policy/lending/reclaim.js';
import { DEFAULT_LENDING, lendingOf } from '../../policy/lending/rules.js';
import { heldOn } from '../../policy/model/claim.js';
import { type Cluster, isGpu } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import type { Assignment, Request } from '../../policy/model/request.js';
import { UNTIL_RETRY_MS } from '../commit/assumed.js';
import type { Effect } from '../commit/executor.js';
import { backoff } from '../kube/backoff.js';

const BACKOFF = { firstMs: 60_000, maxMs: 3_600_000 };

interface Recall {
  readonly namespace: string;
  /** Where borrowers have left for it, until it has had its chance there. */
  node: string | undefined;
  /** Since when it has had the room. */
  fitsSince: number | undefined;
  readonly triedInVain: string[];
}

/** An owner needs no back-off for what it holds: nobody is lent that while it waits. */
export class Recalls {
  /** By the UID of a pod that has had borrowers evicted from more than its own holds. */
  readonly #byPod = new LRUCache<string, Recall>({ max: 8192 });
  /** By namespace: how often borrowers have left in vain, and until when no more do. */
  readonly #inVain = new LRUCache<string, { readonly count: number; readonly until: number }>({ max: 4096 });

  constructor(private readonly cluster: Cluster) {}

  triedInVain(pod: Pod | undefined): readonly string[] | undefined {
    return this.#byPod.get(pod?.uid ?? '')?.triedInVain;
  }

  begin(request: Request, assignment: Assignment): Effect[] {
    const { cluster } = this;
    const { pod, namespace } = request;
    const { node } = assignment;
    const isBegun = reclaimingOn(cluster, request) === node;
    if (!isOwn(cluster, assignment)) {
      const at = this.#inVain.get(namespace)?.until ?? 0;
      if (!pod || (at > cluster.now() && !isBegun)) return pod ? [{ at }] : [];
      const triedInVain = this.#byPod.get(pod.uid)?.triedInVain ?? [];
      this.#byPod.set(pod.uid, { namespace, node, fitsSince: undefined, triedInVain });
    }
    if (isBegun && (!pod || cluster.reservationOf(pod) !== undefined)) return [];
    const notices = Object.keys(cluster.objects.nodes.get(node)?.allocatable ?? {}).map(
      (resource) => (lendingOf(cluster, resource) ?? DEFAULT_LENDING).notice,
    );
    return [reserve(assignment, Math.max(...notices) + refusalGraceOf(cluster))];
  }

  /** Whether borrowers have left for a pod, which has yet to have its chance. */
  isUnderWay(pod: Pod): boolean {
    return this.#byPod.get(pod.uid)?.node !== undefined;
  }

  /** For a pod that fits, and that kube-scheduler has yet to bind. `begun` is what has been done about that. */
  fits(assignment: Assignment, begun: readonly Effect[]): Effect[] {
    const { cluster } = this;
    const { pod, node } = assignment;
    const recall = pod && this.#byPod.get(pod.uid);
    if (!pod || recall?.node === undefined || isUnderWay(cluster, [], pod)) return [];
    const now = cluster.now();
    const isReserved =
      cluster.reservationOf(pod) !== undefined || begun.some((effect) => 'assignment' in effect);
    const at = (recall.fitsSince ??= now) + refusalGraceOf(cluster);
    if (now < at)
      return [{ at }, ...(isReserved || node !== recall.node ? [] : [reserve(assignment, at - now)])];
    recall.triedInVain.push(recall.node);
    return [{ at: this.#backOff(recall) }, { do: 'forget', holders: { claims: [], pod } }];
  }

  /** For a pod that fits nowhere any more, or whose Binding has failed: its chance begins anew. */
  interrupt(pod: Pod): void {
    const recall = this.#byPod.get(pod.uid);
    if (recall) recall.fitsSince = undefined;
  }

  /** For a pod that no longer waits. */
  end({ uid, node }: Pod): void {
    const recall = this.#byPod.get(uid);
    this.#byPod.delete(uid);
    if (recall?.node !== undefined && node === undefined) this.#backOff(recall);
  }

  #backOff(recall: Recall): number {
    const [now, last] = [this.cluster.now(), this.#inVain.get(recall.namespace)];
    const count = last && now < last.until + BACKOFF.maxMs ? last.count : 0;
    const until = now + backoff(count, () => 0, BACKOFF);
    this.#inVain.set(recall.namespace, { count: count + 1, until });
    recall.node = undefined;
    return until;
  }
}

/** Until kube-scheduler has sat out its back-off, its last refusal says nothing. */
export function refusalGraceOf({ settings }: Cluster): number {
  return Math.max(settings.refusalGrace, UNTIL_RETRY_MS);
}

function isOwn(cluster: Cluster, { node, claims, needs }: Assignment): boolean {
  return (
    claims.some((claim) => heldOn(claim) === node) && !Object.keys(needs).some((name) => isGpu(cluster, name))
  );
}

function reserve(assignment: Assignment, ms: number): Effect {
  return { do: 'assume', assignment: { ...assignment, cause: 'reclaim' }, ms };
}

// Filter, prioritize and preempt. They write nothing and wait for nothing.
import { LRUCache } from 'lru-cache';
import { vmiOf } from '../../policy/claim/consumers.js';
import { mayEvictEarly } from '../../policy/claim/reclaim.js';
import type { Demand } from '../../policy/fit/demand.js';
import { fits, HELD_ELSEWHERE, onEveryNode, refusalOn } from '../../policy/fit/filters.js';
import { isUncounted } from '../../policy/fit/uncounted.js';
import { podByUid } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import { type Assignment, claimsOf } from '../../policy/model/request.js';
import type { Filtered, Score, Victims } from '../../policy/model/verbs.js';
import { bestFitScore } from '../../policy/plan/best-fit.js';
import { helpfulEvictions, withVictims } from '../../policy/plan/preempt.js';
import { type PodRequest, podRequest } from '../../policy/plan/requests.js';
import { schedule } from '../../policy/plan/schedule.js';
import { UNTIL_BIND_MS } from '../commit/assumed.js';
import type { Context } from '../commit/context.js';
import type { LedgerEvent } from '../ledger/ledger.js';
import { KEY } from '../queue/keys.js';
import type { SchedulingQueue } from '../queue/queue.js';
import type { Activations } from './activations.js';
import { NodeBitmap } from './feasible-nodes.js';
import type { Reclaims } from './reclaims.js';
import { VolumeBindings } from './volume-binding.js';

/** What filter has found, before anything is made of it. */
export type FilterResult =
  | { readonly is: 'unaccounted' }
  /** `isNarrowed` if other nodes might have done too. It has no assignment where we count nothing. */
  | {
      readonly is: 'passed';
      readonly nodes: readonly string[];
      readonly assignment?: Assignment;
      readonly isNarrowed?: boolean;
    }
  /** `diverted` is only for this call: see `#isDiversion`. */
  | { readonly is: 'refused' | 'diverted'; readonly reasonOn: (node: string) => string };

/** The second call of one scheduling cycle comes well within this. */
const SAME_CYCLE_MS = 900;
const EVICTION_MS = 30_000;
/** How much later than us kube-scheduler may hear of an uncordon. */
const UNCORDON_LAG_MS = 2000;

export class Filter {
  readonly #volumes: VolumeBindings;
  readonly #divertedAt = new LRUCache<string, number>({ max: 256 });
  readonly #uncordonedAt = new LRUCache<string, number>({ max: 1024 });
  /** By the UID of a victim that we agreed to. */
  readonly #evictions = new LRUCache<string, { pod: Pod; node: string; until: number }>({ max: 2048 });

  constructor(
    private readonly context: Context,
    private readonly queue: SchedulingQueue,
    private readonly activations: Activations,
    private readonly reclaims: Reclaims,
  ) {
    this.#volumes = new VolumeBindings(context);
    context.ledger.subscribe((event) => this.#onEvent(event), context.runtime.signal);
  }

  run(pod: Pod, nodes: readonly string[]): FilterResult {
    const { cluster } = this.context;
    const asked = this.#requestOf(pod, nodes);
    if (asked.is !== 'request')
      return asked.is === 'refused' ? { is: 'refused', reasonOn: () => onEveryNode(asked.message) } : asked;
    const result = schedule(cluster, asked.request);
    const { demand } = result;
    if (!demand)
      return { is: 'refused', reasonOn: () => onEveryNode('wait' in result ? result.wait.message : '') };
    if (this.#isDiversion(pod, nodes, demand)) return { is: 'diverted', reasonOn: () => HELD_ELSEWHERE };
    if (this.#homeIsReopening(demand, nodes)) return { is: 'refused', reasonOn: () => HELD_ELSEWHERE };
    if (!result.plan) {
      const uncounted = nodes.filter((name) => isUncounted(demand, name));
      if (uncounted.length > 0) return { is: 'passed', nodes: uncounted };
      const cause = asked.unseen === undefined || asked.isLag ? undefined : onEveryNode(asked.unseen);
      return { is: 'refused', reasonOn: (node) => cause ?? refusalOn(demand, node) };
    }
    const { assignment } = result.plan;
    // Passing one node saves the scheduler its scoring, which only a pod with preferences needs. But an extender
    // after us may refuse that node, so a pod that comes back is passed them all.
    const isNarrowed = result.how === 'stay' || (cluster.settings.narrowFilter && !pod.hasPreferences);
    if (result.how === 'cordoned' || (isNarrowed && !this.activations.wasNarrowed(pod)))
      return { is: 'passed', nodes: [assignment.node], assignment, isNarrowed: nodes.length > 1 };
    const fitting = nodes.filter((name) => {
      const node = demand.cluster.node(name);
      return (node !== undefined && fits(demand, node)) || isUncounted(demand, name);
    });
    return { is: 'passed', nodes: fitting, assignment };
  }

  /** Acts on what `run` found, and answers kube-scheduler. */
  enforce(pod: Pod, nodes: readonly string[], result: FilterResult): Filtered {
    const { ledger, assumed } = this.context;
    if (result.is === 'unaccounted') return { passed: nodes, refused: new Map() };
    if (result.is === 'passed') {
      this.activations.passed(pod, result.isNarrowed ?? false);
      this.#volumes.passed(pod);
      // With one node left, kube-scheduler skips prioritize.
      if (result.assignment && result.nodes.length === 1) assumed.assume(result.assignment, UNTIL_BIND_MS);
      return { passed: result.nodes, refused: new Map() };
    }
    const refused = new Map(nodes.map((node) => [node, result.reasonOn(node)]));
    if (result.is === 'refused') {
      this.activations.record(pod, { is: 'refused', feasible: new NodeBitmap(ledger, nodes) });
      this.#volumes.refused(pod);
      if (ledger.reservations.ofPod(pod.uid)?.cause !== 'reclaim') assumed.forget({ claims: [], pod });
      this.#enqueue(pod);
    }
    return { passed: [], refused };
  }

  prioritize(pod: Pod, nodes: readonly string[]): Score[] {
    const asked = this.#requestOf(pod, nodes);
    const result = asked.is === 'request' ? schedule(this.context.cluster, asked.request) : undefined;
    if (!result?.plan) return [];
    const { assignment } = result.plan;
    this.context.assumed.assume(assignment, UNTIL_BIND_MS);
    return [{ node: assignment.node, score: bestFitScore(pod.hasPreferences && result.how === 'gather') }];
  }

  preempt(pod: Pod, victims: Victims): Victims {
    const { cluster } = this.context;
    const asked = this.#requestOf(pod);
    if (asked.is === 'unaccounted') return withVictims(victims);
    // Nobody is evicted for a pod that bind may refuse, except from its own share.
    const isOpen =
      asked.is === 'request' && (this.#willBeSeen(asked) || mayEvictEarly(cluster, asked.request));
    const kept: Victims = isOpen ? helpfulEvictions(cluster, asked.request, victims) : new Map();
    const until = cluster.now() + EVICTION_MS;
    for (const [node, uids] of kept) for (const uid of uids) this.#evictions.set(uid, { pod, node, until });
    for (const node of kept.keys()) this.reclaims.begin(pod, node);
    if (kept.size === 0 && victims.size > 0) {
      this.activations.record(pod, { is: 'victimsDropped', victims });
      this.#enqueue(pod);
    }
    return kept;
  }

  /** Preempt usually comes before a template's claim is made, and may not come again. */
  #willBeSeen({ request, unseen, isSure }: PodRequest & { is: 'request' }): boolean {
    const isRefused = this.context.backoffs.retryAt('create', request.attach?.uid ?? '') !== undefined;
    return unseen === undefined || (isSure && !isRefused);
  }

  #onEvent(event: LedgerEvent): void {
    if (event.of === 'pods' && event.previous && (event.next?.deleting ?? true))
      this.#onEnding(event.previous);
    if (event.of === 'nodes' && event.previous?.cordoned && !event.next?.cordoned)
      this.#uncordonedAt.set(event.key, this.context.cluster.now());
  }

  /** A victim can be gone before the nomination shows. No order may take its units or the budget in between. */
  #onEnding(victim: Pod): void {
    const { cluster, assumed } = this.context;
    const eviction = this.#evictions.get(victim.uid);
    if (!eviction) return;
    this.#evictions.delete(victim.uid);
    const pod = podByUid(cluster, eviction.pod.uid);
    if (!pod || cluster.now() > eviction.until || (pod.node ?? pod.nominated) !== undefined) return;
    const asked = this.#requestOf(pod);
    const members = asked.is === 'request' && asked.isSure ? claimsOf(asked.request.members) : [];
    const claims = members.filter(({ phase }) => phase === 'Pending');
    assumed.assume({ node: eviction.node, claims, pod, cause: 'start' }, UNTIL_BIND_MS);
  }

  #requestOf(pod: Pod, nodes?: readonly string[]): PodRequest {
    const asked = podRequest(this.context.cluster, pod, nodes);
    const isInVain =
      asked.is === 'request' && asked.unseen !== undefined && this.activations.stateOf(pod).bindTimedOut;
    return isInVain ? { is: 'refused', message: asked.unseen } : asked;
  }

  /**
   * A nominated node is first offered alone. If the set is good elsewhere, refuse it once: all feasible
   * nodes follow in the same cycle, and that may be the same node alone.
   */
  #isDiversion(pod: Pod, nodes: readonly string[], { held, request }: Demand): boolean {
    const { cluster } = this.context;
    if (pod.nominated === undefined || held.size === 0) return false;
    const divertedAt = this.#divertedAt.get(pod.uid) ?? -Infinity;
    this.#divertedAt.delete(pod.uid);
    if (nodes.length !== 1 || nodes[0] !== pod.nominated || cluster.now() - divertedAt < SAME_CYCLE_MS)
      return false;
    const result = schedule(cluster, { ...request, feasible: undefined });
    if (!result.plan || result.how !== 'stay' || result.plan.assignment.node === pod.nominated) return false;
    this.#divertedAt.set(pod.uid, cluster.now());
    return true;
  }

  /** A `Stay` claim that has waited out a cordon must not leave in the moment after it. */
  #homeIsReopening({ members, now }: Demand, nodes: readonly string[]): boolean {
    return members.some(
      ({ gpuClass, heldOn }) =>
        gpuClass.onCordon === 'Stay' &&
        heldOn !== undefined &&
        (this.#uncordonedAt.get(heldOn) ?? -Infinity) > now - UNCORDON_LAG_MS &&
        !nodes.includes(heldOn),
    );
  }

  #enqueue(pod: Pod): void {
    const vmi = vmiOf(this.context.cluster, pod);
    this.queue.add(KEY.consumer(vmi?.claimRefs ? vmi : pod));
  }
}

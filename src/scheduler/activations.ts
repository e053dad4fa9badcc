// Keeps each waiting pod's state, and turns the transitions of policy/activation.ts into effects.
import { LRUCache } from 'lru-cache';
import {
  NEW_POD,
  type PodEvent,
  type PodState,
  signatureOf,
  type Transition,
  transition,
} from '../../policy/activation.js';
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/objects.js';
import type { Request } from '../../policy/model/request.js';
import { type Hint, ON } from '../../policy/model/wait.js';
import { demandHints } from '../../policy/plan/hints.js';
import { helpfulEvictions } from '../../policy/plan/preempt.js';
import { schedule, type Scheduled } from '../../policy/plan/schedule.js';
import { UNTIL_RETRY_MS } from '../commit/assumed.js';
import type { Effect } from '../commit/executor.js';
import { backoff } from '../kube/backoff.js';
import type { Timers } from '../queue/queue.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

/**
 * Pods that kube-scheduler will not put on a node must not keep an order from it one after another. So after
 * a reservation there has gone unused, for this long none is made on a guess, or for that namespace.
 */
const UNUSED_MS = 60_000;
const UNSEEN_POD_MS = 120_000;

export class Activations {
  readonly #states = new Map<string, PodState>();
  /** When a reservation last went unused, by `NODE` and by `NODE/NAMESPACE`. */
  readonly #unusedAt = new LRUCache<string, number>({ max: 4096 });

  constructor(
    private readonly cluster: Cluster,
    private readonly runtime: Runtime,
  ) {}

  knows(pod: Pod): boolean {
    return this.#states.has(pod.uid);
  }

  stateOf(pod: Pod | undefined): PodState {
    return (pod && this.#states.get(pod.uid)) ?? NEW_POD;
  }

  forget(uid: string): void {
    this.#states.delete(uid);
  }

  record(pod: Pod, event: PodEvent): Transition {
    const { clock, signal } = this.runtime;
    const result = transition(this.stateOf(pod), event);
    if (!this.knows(pod)) {
      if (event.is === 'passed' || event.is === 'fits') return result;
      // No watch event will tell us of the end of a pod that has ended already.
      const isWaiting = (current = podByUid(this.cluster, pod.uid)): boolean =>
        current !== undefined && !current.node;
      if (!isWaiting())
        void sleep(clock, UNSEEN_POD_MS, signal).then(() => isWaiting() || this.forget(pod.uid));
    }
    this.#states.set(pod.uid, result.state);
    return result;
  }

  /** Nudges the pod if the evictions that preempt dropped would now let it pass. */
  reconsiderVictims(pod: Pod, request: Request): Effect[] {
    const { victims } = this.stateOf(pod);
    if (!victims || helpfulEvictions(this.cluster, request, victims).size === 0) return [];
    this.record(pod, { is: 'victimsWouldHelp' });
    return [{ do: 'nudge', pod }];
  }

  /** Keeps a pod out of the equivalence class of those that the same room would not activate. */
  hintsFor(pod: Pod | undefined, hints: readonly Hint[]): Hint[] {
    const own = signatureOf(this.stateOf(pod));
    return hints.map((hint) =>
      'room' in hint
        ? { room: hint.room, signature: hint.signature && own && `${own} ${hint.signature}` }
        : hint,
    );
  }

  /** For a pod that fits: if that is news to kube-scheduler, reserve the room and nudge it. */
  activate(
    timers: Timers,
    pod: Pod,
    { plan, demand, how }: Scheduled,
  ): { effects: Effect[]; isPassedOver?: boolean } {
    const { cluster } = this;
    // Room that has been made for a pod is no activation yet.
    if (pod.gatedByOthers || (cluster.reservationOf(pod)?.cause ?? 'room') !== 'room') return { effects: [] };
    const { phase, feasible, resamples } = this.stateOf(pod);
    const inNamespace = (node: string): string => `${node}/${pod.namespace}`;
    if (phase.is === 'activated')
      for (const key of [phase.node, inNamespace(phase.node)]) this.#unusedAt.set(key, cluster.now());
    const amongFeasible =
      feasible &&
      schedule(cluster, { ...demand.request, makeRoom: undefined, feasible: (node) => feasible.has(node) });
    const { state, nudge, next } = this.record(pod, {
      is: 'fits',
      best: how === 'cordoned' ? undefined : plan.assignment.node,
      bestFeasible: amongFeasible?.plan?.assignment.node,
      isMarked: pod.unschedulable !== undefined,
      mayReserve: (node, isGuess) =>
        cluster.now() >= (this.#unusedAt.get(isGuess ? node : inNamespace(node)) ?? -Infinity) + UNUSED_MS,
    });
    const effects: Effect[] = nudge ? [{ do: 'nudge', pod }] : [];
    if (state.phase.is === 'activated')
      return {
        effects: [{ do: 'assume', assignment: (amongFeasible?.plan ?? plan).assignment }, ...effects],
      };
    if (next === 'activate') return { effects: [...effects, { at: cluster.now() + UNTIL_RETRY_MS }] };
    if (next === undefined) return { effects };
    if (next === 'resample') {
      const at =
        timers.since(`resample ${resamples}`) + backoff(resamples, () => 0, { firstMs: 500, maxMs: 10_000 });
      if (cluster.now() >= at) this.record(pod, { is: 'resampled' });
      effects.push(cluster.now() < at ? { at } : { do: 'nudge', pod });
    }
    if (demand.members.length > 0) effects.push(ON.node(plan.assignment.node));
    if (next === 'passedOver' && demand.members.length > 0) return { effects, isPassedOver: true };
    return { effects: [...effects, ...this.hintsFor(pod, demandHints(demand))] };
  }
}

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
import type { Pod } from '../../policy/model/consumer.js';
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

  /** The pods that filter has passed one node of several, and whether they have been nudged since. */
  readonly #narrowed = new LRUCache<string, boolean>({ max: 8192 });

  constructor(
    private readonly cluster: Cluster,
    private readonly runtime: Runtime,
  ) {}

  knows(pod: Pod): boolean {
    return this.#states.has(pod.uid) || this.#mayBeVetoed(pod);
  }

  passed(pod: Pod, isNarrowed: boolean): void {
    this.record(pod, { is: 'passed' });
    if (isNarrowed || this.wasNarrowed(pod)) this.#narrowed.set(pod.uid, !isNarrowed);
  }

  /** Whether one node was passed, and kube-scheduler then found none. A failed bind is no reason to pass more. */
  wasNarrowed(pod: Pod): boolean {
    return this.#narrowed.get(pod.uid) === true || this.#mayBeVetoed(pod);
  }

  /** Whether an extender after us may have refused the one node that we passed. */
  #mayBeVetoed(pod: Pod): boolean {
    return pod.unschedulable !== undefined && this.#narrowed.get(pod.uid) === false;
  }

  stateOf(pod: Pod | undefined): PodState {
    return (pod && this.#states.get(pod.uid)) ?? NEW_POD;
  }

  forget(uid: string): void {
    this.#states.delete(uid);
    this.#narrowed.delete(uid);
  }

  record(pod: Pod, event: PodEvent): Transition {
    const { clock, signal } = this.runtime;
    const result = transition(this.stateOf(pod), event);
    if (!this.#states.has(pod.uid)) {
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
    if (!victims) return [];
    // Nothing need come free for that: a victim's claim may be Lost, or a raw pod be bound that we could name.
    if (helpfulEvictions(this.cluster, request, victims).size === 0) return [...victims.keys()].map(ON.node);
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
  activate(timers: Timers, pod: Pod, fits: Scheduled): { effects: Effect[]; isPassedOver?: boolean } {
    const { plan, demand } = fits;
    // Room that has been made or taken back for a pod is no activation yet.
    if (pod.gatedByOthers || !['room', 'reclaim'].includes(this.cluster.reservationOf(pod)?.cause ?? 'room'))
      return { effects: [] };
    const isVetoed = this.#mayBeVetoed(pod);
    if (isVetoed) this.#narrowed.set(pod.uid, true);
    const { state, nudge, next } = this.record(pod, this.#fitsEvent(pod, fits));
    const effects: Effect[] = nudge || isVetoed ? [{ do: 'nudge', pod }] : [];
    if (state.phase.is === 'activated')
      return {
        effects: [{ do: 'assume', assignment: { ...plan.assignment, node: state.phase.node } }, ...effects],
      };
    if (next === 'activate') return { effects: [...effects, { at: this.cluster.now() + UNTIL_RETRY_MS }] };
    if (next === undefined) return { effects };
    if (next === 'resample') effects.push(this.#resample(timers, pod));
    // Should the best node fill up or close, the next best may be worth a guess.
    if (demand.members.length > 0 || state.phase.is === 'unschedulable')
      effects.push(ON.node(plan.assignment.node));
    if (next === 'passedOver' && demand.members.length > 0) return { effects, isPassedOver: true };
    return { effects: [...effects, ...this.hintsFor(pod, demandHints(demand))] };
  }

  #fitsEvent(pod: Pod, { plan, demand, how }: Scheduled): PodEvent {
    const { phase, feasible } = this.stateOf(pod);
    const now = this.cluster.now();
    const keyOf = (node: string, isGuess: boolean): string => (isGuess ? node : `${node}/${pod.namespace}`);
    // It is still here, so its reservation has gone unused.
    if (phase.is === 'activated')
      for (const isGuess of [true, false]) this.#unusedAt.set(keyOf(phase.node, isGuess), now);
    const amongFeasible = feasible && {
      ...demand.request,
      makeRoom: undefined,
      feasible: feasible.has.bind(feasible),
    };
    return {
      is: 'fits',
      best: how === 'cordoned' ? undefined : plan.assignment.node,
      bestFeasible: amongFeasible && schedule(this.cluster, amongFeasible).plan?.assignment.node,
      isMarked: pod.unschedulable !== undefined,
      mayReserve: (node, isGuess) =>
        now >= (this.#unusedAt.get(keyOf(node, isGuess)) ?? -Infinity) + UNUSED_MS,
    };
  }

  #resample(timers: Timers, pod: Pod): Effect {
    const { resamples } = this.stateOf(pod);
    const at =
      timers.since(`resample ${resamples}`) + backoff(resamples, () => 0, { firstMs: 500, maxMs: 10_000 });
    if (this.cluster.now() < at) return { at };
    this.record(pod, { is: 'resampled' });
    return { do: 'nudge', pod };
  }
}

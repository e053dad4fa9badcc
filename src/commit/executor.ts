// Carries out what the controllers return. It owns the locks, keeps to the back-offs, and in observe mode
// holds back whatever would reroute or delete a tenant's workload.
import { isDeepStrictEqual } from 'node:util';
import { podByUid } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import type { Assignment, Plan } from '../../policy/model/request.js';
import { type Hint, ON } from '../../policy/model/wait.js';
import type { EventTarget } from '../kube/events.js';
import type { Holders } from '../ledger/reservations.js';
import type { SchedulingQueue } from '../queue/queue.js';
import { holdersOf, UNTIL_RETRY_MS } from './assumed.js';
import { commit, commitGroup, type GroupCommit } from './commit.js';
import { type Context, inBackground } from './context.js';
import { about, type Decision } from './journal.js';
import type { Outcome } from './writer.js';
import { bumpPod, type Write } from './writes.js';

interface WriteAction {
  readonly do: 'write';
  readonly write: Write;
  /** What follows once its outcome is known. */
  readonly then?: (outcome: Outcome) => Effect[];
  /** Set if it deletes a tenant's workload: what observe mode does instead. */
  readonly ifObserving?: () => Effect[];
}

/** What to write, or when to look again. */
export type Effect =
  | Hint
  | WriteAction
  | { readonly do: 'commit' | 'pin'; readonly plan: Plan }
  | { readonly do: 'grant'; readonly plan: GroupCommit }
  | { readonly do: 'assume'; readonly assignment: Assignment; readonly ms?: number }
  | { readonly do: 'forget'; readonly holders: Holders }
  | { readonly do: 'nudge'; readonly pod: Pod }
  | { readonly do: 'warn'; readonly target: EventTarget; readonly reason: string; readonly message: string }
  | { readonly do: 'record'; readonly decision: Omit<Decision, 'time'> };

/** Until the ledger shows a write's result, reconciling would only send it again. */
const CONFIRM_WITHIN_MS = 30_000;

export class Executor {
  /** By key: its write that is under way, and whether its latest reconcile still asked for that. */
  readonly #underWay = new Map<string, { readonly write: Write; wanted: boolean }>();
  /** How many writes, plans and nudges it has begun, less those that it could have done without. */
  begun = 0;

  constructor(
    private readonly context: Context,
    private readonly queue: SchedulingQueue,
  ) {}

  /** Begins the actions of one reconcile, reserving before it returns, and returns the hints. */
  execute(key: string, effects: readonly Effect[]): Hint[] {
    const earlier = this.#underWay.get(key);
    if (earlier)
      earlier.wanted = effects.some((effect) => 'write' in effect && isSame(effect.write, earlier.write));
    return this.#all(key, effects);
  }

  #all(key: string, effects: readonly Effect[]): Hint[] {
    return effects.flatMap((effect) => ('do' in effect ? (this.#begin(key, effect) ?? []) : effect));
  }

  #begin(key: string, action: Exclude<Effect, Hint>): Hint[] | undefined {
    const { cluster, assumed, events, journal } = this.context;
    const observing = cluster.settings.mode === 'observe';
    if (action.do === 'write')
      return observing && action.ifObserving
        ? this.#all(key, action.ifObserving())
        : this.#write(key, action);
    if (action.do === 'commit') this.#commit(key, action.plan, false);
    else if (action.do === 'pin' && !observing) this.#commit(key, action.plan, true);
    else if (action.do === 'grant') this.#grant(key, action.plan);
    else if (action.do === 'assume') this.#assume(action.assignment, action.ms);
    else if (action.do === 'forget') assumed.forget(action.holders);
    else if (action.do === 'nudge') this.#nudge(action.pod);
    else if (action.do === 'warn') events.record(action.target, 'Warning', action.reason, action.message);
    else if (action.do === 'record') journal.record(action.decision);
    return undefined;
  }

  #commit(key: string, plan: Plan, pin: boolean): void {
    // An announced move is asked for again and again while it is being carried out.
    if (
      this.context.ledger.reservations.overlapping(holdersOf(plan.assignment)).some(({ assumed }) => !assumed)
    )
      return;
    this.begun++;
    const work = commit(this.context, plan, pin ? { is: 'pin' } : undefined);
    inBackground(this.context, plan.moves.length > 0 ? work.then(() => this.queue.add(key)) : work);
  }

  #assume(assignment: Assignment, ms = UNTIL_RETRY_MS): void {
    this.context.assumed.assume(assignment, ms);
    // An owner's takes no units, so no account tells the node's borrowers of it.
    if (assignment.cause === 'reclaim') this.queue.notify(ON.node(assignment.node));
  }

  #grant(key: string, plan: GroupCommit): void {
    this.begun++;
    inBackground(
      this.context,
      commitGroup(this.context, plan).then(() => this.queue.add(key)),
    );
  }

  /** A failed write is not repeated from here: the key is reconciled again, and decides afresh. */
  #write(key: string, { write, then }: WriteAction): Hint[] {
    const { locks, writer, store, changes } = this.context;
    const { table, object } = write;
    const unlocked = ON.unlocked(object.uid);
    const at = this.#retryAt(write);
    if (at !== undefined || locks.isTaken(object.uid))
      return at === undefined ? [unlocked] : [unlocked, { at }];
    const underWay = { write, wanted: true };
    this.#underWay.set(key, underWay);
    if (!write.isOptional) this.begun++;
    const run = async (): Promise<void> => {
      const isWanted = (): boolean => underWay.wanted && this.queue.isCurrent(key);
      const outcome = await writer.send(write, { isWanted });
      if (this.#underWay.get(key) === underWay) this.#underWay.delete(key);
      this.#all(key, then?.(outcome) ?? []);
      if (outcome.is === 'refused' || outcome.is === 'unwanted' || write.unconditional) return;
      await changes.until(object.uid, () => store.isSuperseded(table, object), CONFIRM_WITHIN_MS);
    };
    inBackground(this.context, locks.exclusively([object.uid], run));
    return [unlocked];
  }

  /** No later reconcile would ask for it again, so it is repeated for as long as the pod waits. */
  #nudge(pod: Pod): void {
    const { cluster, writer, journal } = this.context;
    const write = bumpPod('nudge', pod);
    if (this.#retryAt(write) !== undefined) return;
    this.begun++;
    const send = async (): Promise<void> => {
      const isWanted = (): boolean => {
        const current = podByUid(cluster, pod.uid);
        return current !== undefined && current.node === undefined;
      };
      if ((await writer.send(write, { isWanted, urgent: true })).is === 'written')
        journal.record({ ...about('pod', pod), action: 'Nudged', message: 'It could fit now.' });
    };
    inBackground(this.context, send());
  }

  #retryAt({ verb, object }: Write): number | undefined {
    const at = this.context.backoffs.retryAt(verb, object.uid);
    return at !== undefined && at > this.context.cluster.now() ? at : undefined;
  }
}

function isSame(a: Write, b: Write): boolean {
  return a.verb === b.verb && a.object.uid === b.object.uid && isDeepStrictEqual(a.change, b.change);
}

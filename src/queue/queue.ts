// The scheduling queue: the one ordered list of what needs a decision, and of what waits.
//
// A key is enqueued by an event handler, and reconciled in the order of policy/queue-order.ts. Reconciling
// decides at once, and returns the hints that should bring the next time: an event, a deadline, or room.
// Keys that wait for room are woken by equivalence class.
//
// What waits is placed before the next request can take its room, as the queue runs in a microtask. A backlog
// is the exception: it is worked off in slices, with requests served in between, and shared between namespaces.
import type { Hint } from '../../policy/model/wait.js';
import type { Rank } from '../../policy/queue-order.js';
import { Multimap } from '../ledger/multimap.js';
import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { Slice, sliceOf } from '../runtime/slices.js';
import { ActiveKeys, type Entry } from './active.js';
import { type EquivalenceClass, EquivalenceClasses } from './equivalence-classes.js';

/** A key's memory from one reconcile to the next. Whatever a reconcile does not ask about again is forgotten. */
export interface Timers {
  /** When the unbroken run of reconciles that asked about `fact` began. */
  since(fact: string): number;
  /** Whether the reconcile before did not ask about `fact`. */
  isNew(fact: string): boolean;
}

export interface Reconciler {
  rank(key: string): Rank;
  /** It decides and reserves without yielding, and leaves its writes running. */
  reconcile(key: string, timers: Timers): readonly Hint[];
}

interface Waiting {
  readonly events: readonly string[];
  readonly facts: ReadonlyMap<string, number>;
  readonly group: EquivalenceClass | undefined;
  readonly cancel: Cancel | undefined;
}

/** Keys that keep enqueueing each other must let the rest have their turn. */
const MOST_RECONCILES_IN_A_ROW = 8;
const RETRY_MS = 100;
/** The time in which each namespace with a backlog has a turn. */
const SLICES_A_ROUND = 10;
const RANKED_AT_A_TIME = 256;

export class SchedulingQueue {
  readonly #added = new Set<string>();
  readonly #roomGrew = new Set<string>();
  readonly #active: ActiveKeys;
  readonly #slice: Slice;
  readonly #waiting = new Map<string, Waiting>();
  readonly #byEvent = new Multimap();
  readonly #classes = new EquivalenceClasses((key) => this.#added.add(key));
  /** How often each key has been reconciled since the queue was last empty. */
  readonly #counts = new Map<string, number>();
  #reconciler: Reconciler | undefined;
  #scheduled = false;
  #isResting = false;

  constructor(private readonly runtime: Runtime) {
    this.#slice = new Slice(runtime);
    this.#active = new ActiveKeys(SLICES_A_ROUND * sliceOf(runtime));
    runtime.signal.addEventListener('abort', () => {
      for (const { cancel } of this.#waiting.values()) cancel?.();
    });
  }

  /** Reconciles the first slice before it returns. */
  start(reconciler: Reconciler): void {
    this.#reconciler = reconciler;
    this.#pass();
  }

  /** Keys are kept until the next `start`. */
  pause(): void {
    this.#reconciler = undefined;
  }

  /** Whether it runs, and has nothing to do. */
  get isIdle(): boolean {
    return this.#reconciler !== undefined && !this.#scheduled && !this.#slice.isOver;
  }

  /** Whether the key's last reconcile knew all that has happened to it. */
  isCurrent(key: string): boolean {
    return this.#reconciler !== undefined && !this.#added.has(key) && !this.#active.has(key);
  }

  add(key: string): void {
    this.#added.add(key);
    this.#schedule();
  }

  /** Enqueues the keys that wait for an event. */
  notify({ on }: { readonly on: string }): void {
    for (const key of this.#byEvent.get(on)) this.add(key);
  }

  roomGrew(resource: string): void {
    this.#roomGrew.add(resource);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    void Promise.resolve().then(() => this.#pass());
  }

  #pass(): void {
    this.#scheduled = true;
    while (!this.#slice.isOver) if (!this.#step()) return void (this.#scheduled = false);
    if (this.#isResting) return;
    this.#isResting = true;
    this.#slice.inTheNext(() => {
      this.#isResting = false;
      this.#pass();
    });
  }

  /** False if there was nothing to do. Nothing is reconciled before all that was added has its place. */
  #step(): boolean {
    const reconciler = this.#reconciler;
    if (!reconciler || this.runtime.signal.aborted) return false;
    if (this.#roomGrew.size + this.#added.size + this.#active.size === 0) {
      this.#active.forgive();
      this.#counts.clear();
      return false;
    }
    this.#slice.enter();
    for (const resource of this.#roomGrew)
      for (const group of this.#classes.waitingFor(resource)) this.#classes.wake(group);
    this.#roomGrew.clear();
    let ranked = 0;
    for (const key of this.#added) {
      if (++ranked % RANKED_AT_A_TIME === 0 && this.#slice.isOver) return true;
      this.#added.delete(key);
      if (!this.#active.has(key)) this.#active.push({ key, rank: reconciler.rank(key) });
    }
    const entry = this.#active.pop();
    if (entry) this.#take(entry, reconciler);
    return true;
  }

  #take(entry: Entry, reconciler: Reconciler): void {
    const { clock } = this.runtime;
    const { key, rank } = entry;
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    if (count === MOST_RECONCILES_IN_A_ROW + 1)
      clock.after(RETRY_MS, () => {
        this.#counts.delete(key);
        this.add(key);
      });
    if (count > MOST_RECONCILES_IN_A_ROW) return;
    const began = clock.monotonic();
    this.#reconcile(key, rank, reconciler);
    this.#active.charge(entry, clock.monotonic() - began);
  }

  #reconcile(key: string, rank: Rank, reconciler: Reconciler): void {
    const { clock, log } = this.runtime;
    const before = this.#stopWaiting(key);
    const facts = new Map<string, number>();
    const since = (fact: string): number => {
      facts.set(fact, facts.get(fact) ?? before?.facts.get(fact) ?? clock.now());
      return facts.get(fact) as number;
    };
    let hints: readonly Hint[];
    try {
      hints = reconciler.reconcile(key, { since, isNew: (fact) => (since(fact), !before?.facts.has(fact)) });
    } catch (error) {
      log.error('cannot decide; trying again', { subject: key, error });
      hints = [{ at: clock.now() + 50 * RETRY_MS }];
    }
    if (hints.length + facts.size > 0) this.#wait(key, rank, hints, facts);
    if (before?.group && !before.group.has(key)) this.#classes.wake(before.group);
  }

  #wait(key: string, rank: Rank, hints: readonly Hint[], facts: Waiting['facts']): void {
    const { clock } = this.runtime;
    const events = hints.flatMap((hint) => ('on' in hint ? hint.on : []));
    const due = Math.min(...hints.map((hint) => ('at' in hint ? hint.at : Infinity)));
    const cancel =
      due < Infinity ? clock.after(Math.max(1, due - clock.now()), () => this.add(key)) : undefined;
    for (const event of events) this.#byEvent.add(event, key);
    const rooms = hints.filter((hint) => 'room' in hint);
    // Nobody else can answer for a key that waits for two things.
    const signature = (rooms.length === 1 ? rooms[0]?.signature : undefined) ?? key;
    const resources = [...new Set(rooms.flatMap(({ room }) => room))].sort();
    const group = rooms[0] && this.#classes.join(key, rank, resources, signature);
    this.#waiting.set(key, { events, facts, group, cancel });
  }

  #stopWaiting(key: string): Waiting | undefined {
    const waiting = this.#waiting.get(key);
    if (!waiting) return undefined;
    this.#waiting.delete(key);
    waiting.cancel?.();
    waiting.group?.delete(key);
    for (const event of waiting.events) this.#byEvent.delete(event, key);
    return waiting;
  }
}

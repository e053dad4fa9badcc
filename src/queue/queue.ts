// The scheduling queue: the one ordered list of what needs a decision, and of what waits.
//
// A key is enqueued by an event handler, and reconciled in the order of policy/queue-order.ts. Reconciling
// decides at once, and returns the hints that should bring the next time: an event, a deadline, or room.
// Keys that wait for room with one signature form an equivalence class. When room grows only its first is
// reconciled, and the next only once that has left the class.
import TinyQueue from 'tinyqueue';
import type { Hint } from '../../policy/model/wait.js';
import { inQueueOrder, type Rank } from '../../policy/queue-order.js';
import { Multimap } from '../ledger/multimap.js';
import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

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

interface EquivalenceClass {
  readonly signature: string;
  readonly resources: readonly string[];
  readonly members: Map<string, Rank>;
}

interface Waiting {
  readonly events: readonly string[];
  readonly facts: ReadonlyMap<string, number>;
  readonly group: EquivalenceClass | undefined;
  readonly cancel: Cancel | undefined;
}

/** Keys that keep enqueueing each other must not hold the event loop. */
const MOST_RECONCILES_A_PASS = 8;
const RETRY_MS = 100;

export class SchedulingQueue {
  readonly #added = new Set<string>();
  readonly #roomGrew = new Set<string>();
  readonly #waiting = new Map<string, Waiting>();
  readonly #byEvent = new Multimap();
  readonly #classes = new Map<string, EquivalenceClass>();
  readonly #byResource = new Multimap<EquivalenceClass>();
  #reconciler: Reconciler | undefined;
  #scheduled = false;

  constructor(private readonly runtime: Runtime) {
    runtime.signal.addEventListener('abort', () => {
      for (const { cancel } of this.#waiting.values()) cancel?.();
    });
  }

  /** Reconciles what has been enqueued so far before it returns. */
  start(reconciler: Reconciler): void {
    this.#reconciler = reconciler;
    this.#pass();
  }

  /** Keys are kept until the next `start`. */
  pause(): void {
    this.#reconciler = undefined;
  }

  get isPaused(): boolean {
    return this.#reconciler === undefined;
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

  // A microtask: what waits is placed before the next request can take the room.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    void Promise.resolve().then(() => this.#pass());
  }

  #pass(): void {
    const heap = new TinyQueue<{ key: string; rank: Rank }>([], (a, b) => inQueueOrder(a.rank, b.rank));
    const queued = new Set<string>();
    const counts = new Map<string, number>();
    this.#scheduled = true;
    while (this.#reconciler && !this.runtime.signal.aborted) {
      for (const resource of this.#roomGrew)
        for (const group of this.#byResource.get(resource)) this.#addFirst(group);
      this.#roomGrew.clear();
      for (const key of this.#added) {
        if (!queued.has(key)) heap.push({ key, rank: this.#reconciler.rank(key) });
        queued.add(key);
      }
      this.#added.clear();
      const next = heap.pop();
      if (!next) break;
      queued.delete(next.key);
      const count = (counts.get(next.key) ?? 0) + 1;
      counts.set(next.key, count);
      if (count <= MOST_RECONCILES_A_PASS) this.#reconcile(next.key, next.rank, this.#reconciler);
      else this.runtime.clock.after(RETRY_MS, () => this.add(next.key));
    }
    this.#scheduled = false;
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
    if (before?.group && !before.group.members.has(key)) this.#addFirst(before.group);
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
    const group =
      rooms[0] && this.#classOf([...new Set(rooms.flatMap(({ room }) => room))].sort(), signature);
    group?.members.set(key, rank);
    this.#waiting.set(key, { events, facts, group, cancel });
  }

  #stopWaiting(key: string): Waiting | undefined {
    const waiting = this.#waiting.get(key);
    if (!waiting) return undefined;
    this.#waiting.delete(key);
    waiting.cancel?.();
    waiting.group?.members.delete(key);
    for (const event of waiting.events) this.#byEvent.delete(event, key);
    return waiting;
  }

  #classOf(resources: readonly string[], own: string): EquivalenceClass {
    const signature = `${resources.join()} ${own}`;
    const group = this.#classes.get(signature) ?? { signature, resources, members: new Map<string, Rank>() };
    this.#classes.set(signature, group);
    for (const resource of resources) this.#byResource.add(resource, group);
    return group;
  }

  #addFirst(group: EquivalenceClass): void {
    let first: [string, Rank] | undefined;
    for (const member of group.members) if (!first || inQueueOrder(member[1], first[1]) < 0) first = member;
    if (first) return void this.#added.add(first[0]);
    this.#classes.delete(group.signature);
    for (const resource of group.resources) this.#byResource.delete(resource, group);
  }
}

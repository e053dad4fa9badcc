// Replays a workload in which owners stop and start, and borrowers use what they leave. Times are in milliseconds.
import type { Pod } from '../../../../policy/model/consumer.js';
import type { Setup } from '../ledger.js';
import type { Order, Period } from '../workload.js';
import { LendingFleet } from './fleet.js';
import { Timeline } from './timeline.js';

/** Jobs that are all alike. One that ends or is evicted is followed by another. */
export interface Borrowers {
  /** How many run or wait at any time. Infinity for always enough. */
  readonly number: number;
  readonly gpus: number;
  readonly duration: number;
  /** Undefined if they save nothing before their end. */
  readonly checkpointEvery: number | undefined;
}

export interface Totals {
  refused: number;
  starts: number;
  delayedStarts: number;
  longestDelay: number;
  evictions: number;
  /** Like the next two, in GPU-milliseconds. */
  owned: number;
  borrowed: number;
  lost: number;
}

/** `orders` are in the order of their arrival. Time stops at the last, as the fleet's emptying says nothing. */
export function replayLending(orders: readonly Order[], setup: Setup, borrowers: Borrowers): Totals {
  const replay = new Replay(setup, borrowers, orders[0]?.arrival ?? 0);
  for (const order of orders) replay.arrive(order);
  replay.settle();
  return replay.totals;
}

class Replay {
  readonly totals: Totals = {
    refused: 0,
    starts: 0,
    delayedStarts: 0,
    longestDelay: 0,
    evictions: 0,
    owned: 0,
    borrowed: 0,
    lost: 0,
  };
  readonly #timeline: Timeline;
  readonly #fleet: LendingFleet;
  /** By the key of their claim, the owners' pods that have yet to start. */
  readonly #waiting = new Map<string, Pod>();
  /** The UIDs of the borrowers that run. */
  readonly #running = new Set<string>();

  constructor(
    setup: Setup,
    private readonly borrowers: Borrowers,
    start: number,
  ) {
    this.#timeline = new Timeline(start);
    this.#fleet = new LendingFleet(setup, this.#timeline, (pod, deadline) => {
      this.totals.evictions++;
      this.#timeline.at(deadline, () => this.#endBorrower(pod, this.#unsaved(pod)));
    });
  }

  /** What ends at an instant goes before what arrives then, and pods start last. */
  arrive(order: Order): void {
    const { arrival, duration, count } = order;
    while (this.#timeline.now < arrival) {
      this.settle();
      this.#advanceTo(Math.min(this.#timeline.next, arrival));
    }
    const key = this.#fleet.order(count);
    if (key === undefined) this.totals.refused++;
    else this.#runOwner(key, runsOf(order).values(), arrival + duration);
    this.#timeline.advanceTo(arrival);
  }

  /** Starts the owners that can, and then the borrowers. */
  settle(): void {
    const { totals } = this;
    const { now } = this.#timeline;
    for (const [key, pod] of this.#waiting) {
      totals.longestDelay = Math.max(totals.longestDelay, now - pod.createdAt);
      if (this.#fleet.tryToStart(key, pod)) this.#waiting.delete(key);
      else if (pod.createdAt === now) totals.delayedStarts++;
    }
    const { number, gpus, duration } = this.borrowers;
    while (this.#running.size < number) {
      const pod = this.#fleet.lend(gpus, number === Infinity);
      if (!pod) return;
      this.#running.add(pod.uid);
      this.#timeline.at(now + duration, () => this.#endBorrower(pod, 0));
    }
  }

  #advanceTo(time: number): void {
    const elapsed = time - this.#timeline.now;
    this.totals.owned += elapsed * this.#fleet.inUse.owners;
    this.totals.borrowed += elapsed * this.#fleet.inUse.borrowers;
    this.#timeline.advanceTo(time);
  }

  #runOwner(key: string, runs: Iterator<Period, undefined>, end: number): void {
    const { value: run } = runs.next();
    if (!run) return this.#timeline.at(end, () => this.#fleet.release(key));
    this.#timeline.at(run[0], () => {
      const pod = this.#fleet.createOwner(key);
      this.totals.starts++;
      this.#waiting.set(key, pod);
      this.#timeline.at(run[1], () => {
        if (this.#waiting.delete(key))
          this.totals.longestDelay = Math.max(this.totals.longestDelay, run[1] - run[0]);
        this.#fleet.stopOwner(key, pod);
        this.#runOwner(key, runs, end);
      });
    });
  }

  /** An evicted job that finishes within its notice has ended already, and loses nothing. */
  #endBorrower(pod: Pod, unsaved: number): void {
    if (!this.#running.delete(pod.uid)) return;
    this.totals.lost += unsaved * this.borrowers.gpus;
    this.#fleet.remove(pod);
  }

  #unsaved({ createdAt }: Pod): number {
    return (this.#timeline.now - createdAt) % (this.borrowers.checkpointEvery ?? Infinity);
  }
}

/** When an order's owner runs. Idle periods may overlap, and come in any order. */
function runsOf({ arrival, duration, idle }: Order): Period[] {
  const stops = idle.filter(([from, to]) => from < to).sort(([a], [b]) => a - b);
  const runs: Period[] = [];
  let start = 0;
  for (const [from, to] of [...stops, [duration, duration] as const]) {
    if (start < from) runs.push([arrival + start, arrival + from]);
    start = Math.max(start, to);
  }
  return runs;
}

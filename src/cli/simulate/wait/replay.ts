// Replays a workload in which an order waits until it is placed, and lasts its duration from then.
import TinyQueue from 'tinyqueue';
import type { Setup } from '../ledger.js';
import { isIdle, type Order, sizeOf } from '../workload.js';
import { QueueingFleet } from './fleet.js';
import { type ClaimKind, type Ordered, pending } from './objects.js';

export interface Scenario extends Setup {
  readonly claims: ClaimKind;
}

/**
 * The orders of one size, oldest first. None can pass another, so the ledger has only the first that waits, and
 * a long queue costs no more than a short one.
 */
export interface Lane {
  readonly orders: { readonly order: Order; readonly serial: number }[];
  /** Of those that have been placed. */
  readonly waits: number[];
  /** How many still waited once the last order had arrived. */
  waitingAtEnd: number;
  first?: Ordered | undefined;
}

export interface Replayed {
  /** By size. */
  readonly lanes: ReadonlyMap<string, Lane>;
  /** The part of the fleet that was held, as a mean from the first arrival to the last. */
  readonly held: number;
  readonly moves: number;
}

interface Running {
  /** Its `arrival` is when it was placed. */
  readonly order: Order;
  readonly objects: Ordered;
  /** When it next stops, starts or ends. */
  readonly at: number;
}

/** `orders` are in the order of their arrival. */
export function replayWaiting(orders: readonly Order[], scenario: Scenario): Replayed {
  const replay = new Replay(scenario, orders[0]?.arrival ?? 0);
  for (const [serial, order] of orders.entries()) replay.arrive(order, serial);
  const held = replay.held();
  for (const lane of replay.lanes.values()) lane.waitingAtEnd = lane.orders.length - lane.waits.length;
  // Cutting the waits off here would hide the longest.
  replay.runUntil(Infinity);
  return { lanes: replay.lanes, held, moves: replay.fleet.moves };
}

class Replay {
  readonly fleet: QueueingFleet;
  readonly lanes = new Map<string, Lane>();
  readonly #running = new TinyQueue<Running>([], (a, b) => a.at - b.at);
  #waiting = 0;
  #freeTime = 0;

  constructor(
    private readonly scenario: Scenario,
    private readonly start: number,
  ) {
    this.fleet = new QueueingFleet(scenario);
    this.fleet.now = start;
  }

  held(): number {
    const span = this.fleet.now - this.start;
    const free = span > 0 ? this.#freeTime / span : this.fleet.free;
    return 1 - free / (this.scenario.nodes * this.scenario.gpusPerNode);
  }

  /** What ends at an instant goes before what arrives then. */
  arrive(order: Order, serial: number): void {
    this.runUntil(order.arrival);
    this.#advance(order.arrival);
    const lane = this.lanes.get(sizeOf(order)) ?? { orders: [], waits: [], waitingAtEnd: 0 };
    this.lanes.set(sizeOf(order), lane);
    lane.orders.push({ order, serial });
    this.#waiting++;
    if (lane.first) return;
    this.#enterNext(lane);
    this.#settle();
  }

  runUntil(time: number): void {
    const next = (): number => Math.min(this.#running.peek()?.at ?? Infinity, this.fleet.changesAt);
    for (let at = next(); at <= time && at < Infinity; at = next()) {
      if (time === Infinity && this.#waiting === 0) return;
      this.#advance(at);
      while (this.#running.peek()?.at === at) this.#run(this.#running.pop() as Running);
      if (this.#waiting > 0) this.#settle();
    }
  }

  #advance(time: number): void {
    this.#freeTime += (time - this.fleet.now) * this.fleet.free;
    this.fleet.now = time;
  }

  #enterNext(lane: Lane): void {
    const next = lane.orders[lane.waits.length];
    lane.first = next && pending(next.order, next.serial, this.scenario.claims);
    if (lane.first) this.fleet.add(lane.first);
  }

  #settle(): void {
    this.fleet.settle((size) => {
      const lane = this.lanes.get(size);
      const order = lane?.orders[lane.waits.length]?.order;
      if (!lane?.first || !order) throw new RangeError(`no order of ${size} was waiting`);
      lane.waits.push(this.fleet.now - order.arrival);
      this.#waiting--;
      const idle = this.scenario.claims === 'standing' ? order.idle : [];
      this.#run({ order: { ...order, arrival: this.fleet.now, idle }, objects: lane.first });
      this.#enterNext(lane);
    });
  }

  /** Brings a hold up to date, and notes when it next changes. */
  #run({ order, objects }: Omit<Running, 'at'>): void {
    const { now } = this.fleet;
    const end = order.arrival + order.duration;
    if (end <= now) return this.fleet.remove(objects);
    this.fleet.setIdle(objects, isIdle(order, now));
    const changes = order.idle.flat().map((offset) => order.arrival + offset);
    const at = Math.min(end, ...changes.filter((time) => time > now));
    if (at < Infinity) this.#running.push({ order, objects, at });
  }
}

import type { Cancel, Clock } from '../../src/runtime/clock.js';

interface Timer {
  readonly due: number;
  run: (() => void) | undefined;
}

const EPOCH = Date.parse('2030-01-01T00:00:00Z');
const MOST_TIMERS_AT_ONE_INSTANT = 100_000;

/** Resolves once every promise that can settle without a timer has. */
async function flush(): Promise<void> {
  // A tick queued from a microtask runs only when no microtask is left.
  await undefined;
  await new Promise((resolve) => process.nextTick(resolve));
}

/** Time that passes only when asked to. Timers run by due time, then in the order they were set. */
export class VirtualClock implements Clock {
  #elapsed = 0;
  /** Latest first, so that the next one is popped. */
  readonly #timers: Timer[] = [];

  constructor(private readonly start = EPOCH) {}

  now(): number {
    return this.start + this.#elapsed;
  }

  monotonic(): number {
    return this.#elapsed;
  }

  after(ms: number, run: () => void): Cancel {
    const timer: Timer = { due: this.#elapsed + (ms > 0 ? Math.ceil(ms) : 0), run };
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#timers[middle]!.due > timer.due) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, timer);
    return () => (timer.run = undefined);
  }

  /** How many timers are set. */
  get pending(): number {
    return this.#timers.filter((timer) => timer.run).length;
  }

  /** Lets `ms` pass, flushing promises after each timer. A timer that throws rejects this. */
  async advance(ms = 0): Promise<void> {
    await this.#runUntil(() => false, ms);
  }

  /** Lets time pass until `condition` holds, and rejects if that takes more than `withinMs`. */
  async until(condition: () => unknown, withinMs = 600_000): Promise<void> {
    if (await this.#runUntil(condition, withinMs)) return;
    throw new Error(`not within ${withinMs} ms of virtual time: ${String(condition)}`);
  }

  /** Lets time pass until `promise` settles, and gives its result. */
  async run<T>(promise: Promise<T>, withinMs?: number): Promise<T> {
    let settled = false;
    const settle = () => (settled = true);
    promise.then(settle, settle);
    await this.until(() => settled, withinMs);
    return promise;
  }

  async #runUntil(condition: () => unknown, ms: number): Promise<boolean> {
    const end = this.#elapsed + ms;
    let atThisInstant = 0;
    await flush();
    while (!condition()) {
      const timer = this.#nextDue(end);
      if (!timer) {
        this.#elapsed = end;
        return Boolean(condition());
      }
      atThisInstant = timer.due === this.#elapsed ? atThisInstant + 1 : 0;
      if (atThisInstant > MOST_TIMERS_AT_ONE_INSTANT) throw new Error('timers keep time from passing');
      this.#elapsed = timer.due;
      timer.run!();
      await flush();
    }
    return true;
  }

  #nextDue(end: number): Timer | undefined {
    while ((this.#timers.at(-1)?.due ?? Infinity) <= end) {
      const timer = this.#timers.pop()!;
      if (timer.run) return timer;
    }
    return undefined;
  }
}

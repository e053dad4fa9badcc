import TinyQueue from 'tinyqueue';

interface Timer {
  readonly at: number;
  readonly serial: number;
  readonly run: () => void;
}

/** Simulated time. Timers for the same instant run in the order in which they were set. */
export class Timeline {
  readonly #timers = new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.serial - b.serial);
  #serial = 0;

  constructor(public now: number) {}

  get next(): number {
    return this.#timers.peek()?.at ?? Infinity;
  }

  at(at: number, run: () => void): void {
    if (at < Infinity) this.#timers.push({ at, serial: this.#serial++, run });
  }

  /** `time` is no later than `next`. */
  advanceTo(time: number): void {
    this.now = time;
    while (this.next <= time) this.#timers.pop()?.run();
  }
}

// The event loop that builds reports also answers the scheduler. So reports get short slices of it, and a
// bounded share of its time, however many callers poll.
import type { Clock } from '../runtime/clock.js';
import type { Steps } from './steps.js';

const SLICE_MS = 2;
/** After each slice the loop is left alone for this many times as long. */
const REST = 3;
/** No step counts for more: it seems long when the process was frozen in it. */
const LONGEST_MS = 250;

interface Job {
  readonly steps: Steps<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

interface Lane {
  readonly jobs: Job[];
  /** The milliseconds that its jobs have had. */
  used: number;
}

export type Run = <T>(steps: Steps<T>) => Promise<T>;

export class Pacer {
  readonly #lanes: Lane[] = [];
  /** What the lane that ran last had used before. */
  #level = 0;
  #isDue = false;
  #restsUntil = -Infinity;

  constructor(private readonly clock: Clock) {}

  /** Busy lanes get equal time, however long their steps are. The jobs of one lane take turns. */
  lane(): Run {
    const lane: Lane = { jobs: [], used: 0 };
    this.#lanes.push(lane);
    return (steps) =>
      new Promise((resolve, reject) => {
        // Time that it did not want is not saved up.
        lane.used = Math.max(lane.used, this.#level);
        lane.jobs.push({ steps, resolve: resolve as Job['resolve'], reject });
        this.#schedule();
      });
  }

  #next(): Lane | undefined {
    let next: Lane | undefined;
    for (const lane of this.#lanes)
      if (lane.jobs.length > 0 && lane.used < (next?.used ?? Infinity)) next = lane;
    return next;
  }

  #schedule(): void {
    if (this.#isDue || !this.#next()) return;
    this.#isDue = true;
    this.clock.after(Math.max(0, this.#restsUntil - this.clock.monotonic()), () => this.#slice());
  }

  #slice(): void {
    const began = this.clock.monotonic();
    let now = began;
    for (let lane = this.#next(); lane && now - began < SLICE_MS; lane = this.#next()) {
      const before = now;
      advance(lane.jobs);
      now = this.clock.monotonic();
      this.#level = lane.used;
      lane.used += Math.min(now - before, LONGEST_MS);
    }
    this.#restsUntil = now + REST * Math.min(now - began, LONGEST_MS);
    this.#isDue = false;
    this.#schedule();
  }
}

function advance(jobs: Job[]): void {
  const job = jobs.shift() as Job;
  try {
    const step = job.steps.next();
    if (step.done) job.resolve(step.value);
    else jobs.push(job);
  } catch (error) {
    job.reject(error);
  }
}

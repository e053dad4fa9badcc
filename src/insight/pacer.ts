// The event loop that builds reports also answers the scheduler. So reports get short slices of it, and a
// bounded share of its time, however many callers poll.
import type { Clock } from '../runtime/clock.js';
import type { Steps } from './steps.js';

const SLICE_MS = 2;
/** After each slice the loop is left alone for this many times as long. */
const REST = 3;
/** A slice seems long when the process was frozen in it. */
const LONGEST_REST_MS = 1000;

interface Job {
  readonly steps: Steps<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export class Pacer {
  readonly #jobs: Job[] = [];
  #isDue = false;
  #restsUntil = -Infinity;

  constructor(private readonly clock: Clock) {}

  /** Jobs take turns, so that a short one does not wait for the end of a long one. */
  run<T>(steps: Steps<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#jobs.push({ steps, resolve: resolve as Job['resolve'], reject });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#isDue || this.#jobs.length === 0) return;
    this.#isDue = true;
    this.clock.after(Math.max(0, this.#restsUntil - this.clock.monotonic()), () => this.#slice());
  }

  #slice(): void {
    const began = this.clock.monotonic();
    for (let job = this.#jobs.shift(); job; job = this.#jobs.shift()) {
      try {
        const step = job.steps.next();
        if (step.done) job.resolve(step.value);
        else this.#jobs.push(job);
      } catch (error) {
        job.reject(error);
      }
      if (this.clock.monotonic() - began >= SLICE_MS) break;
    }
    const ended = this.clock.monotonic();
    this.#restsUntil = ended + Math.min(REST * (ended - began), LONGEST_REST_MS);
    this.#isDue = false;
    this.#schedule();
  }
}

import { backoff } from '../../kube/backoff.js';
import { WorkQueue } from '../../kube/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Strings } from '../record.js';
import type { MetricsEndpoint } from './metrics-url.js';
import { querySizes, type Sizes } from './size-query.js';

export interface Question {
  readonly endpoint: MetricsEndpoint;
  readonly buckets: readonly string[];
}

export interface PollerOptions {
  /** What a monitor has to ask; undefined when it has no buckets or no endpoint. */
  question(monitorKey: string): Question | undefined;
  onSizes(monitorKey: string): void;
  onFailure(monitorKey: string, error: string): void;
}

interface Poll {
  /** The question, as text. */
  readonly asked: string;
  readonly due: number;
  readonly failures: number;
  readonly sizes: Sizes | undefined;
}

const INTERVAL_MS = 60_000;
const RETRY = { firstMs: 5000, maxMs: INTERVAL_MS };

/** Reads each monitor's bucket sizes once a minute, and at once when its buckets change. */
export class SizePoller {
  readonly #queue: WorkQueue;
  readonly #polls = new Map<string, Poll>();

  constructor(
    private readonly runtime: Runtime,
    private readonly options: PollerOptions,
  ) {
    // One request a monitor bounds the work; any lower limit would let a slow endpoint delay the others.
    this.#queue = new WorkQueue(runtime, 'bucket-sizes', (key) => this.#work(key), { concurrency: Infinity });
  }

  enqueue(monitorKey: string): void {
    this.#queue.add(monitorKey);
  }

  sizesOf(monitorKey: string, bucket: string): Strings | undefined {
    return this.#polls.get(monitorKey)?.sizes?.get(bucket);
  }

  async #work(key: string): Promise<void> {
    const { clock, random, signal } = this.runtime;
    const question = this.options.question(key);
    if (!question) return void this.#polls.delete(key);
    const buckets = [...new Set(question.buckets)].sort();
    const asked = JSON.stringify([question.endpoint.base, buckets]);
    const last = this.#polls.get(key);
    const early = last?.asked === asked ? last.due - clock.monotonic() : 0;
    if (early > 0) {
      this.#queue.addAfter(key, early);
      return;
    }

    const result = await querySizes(this.runtime, question.endpoint, buckets);
    if (signal.aborted) return;
    const failures = 'error' in result ? (last?.failures ?? 0) + 1 : 0;
    const pause = failures > 0 ? backoff(failures - 1, random, RETRY) : INTERVAL_MS;
    const sizes = 'sizes' in result ? result.sizes : last?.sizes;
    this.#polls.set(key, { asked, due: clock.monotonic() + pause, failures, sizes });
    this.#queue.addAfter(key, pause);
    if ('error' in result) this.options.onFailure(key, result.error);
    else this.options.onSizes(key);
  }
}

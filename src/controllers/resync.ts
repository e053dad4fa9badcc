// The net under the event handlers and the hints: now and then every key is reconciled unasked. Whatever that
// begins should have been begun by an event, so it is counted, and anything but 0 is a bug of ours.
import type { Executor } from '../commit/executor.js';
import type { Reconciler } from '../queue/queue.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Controllers } from './context.js';
import { allKeys } from './enqueue.js';
import { forgetEndedRejections } from './rejections.js';

const EVERY_MS = 300_000;
const SLICE = { keys: 20, pauseMs: 10 };

export class Resync {
  #unasked: string | undefined;

  constructor(
    private readonly controllers: Controllers,
    private readonly executor: Executor,
    private readonly runtime: Runtime,
    private readonly onMissedEvent: () => void,
  ) {
    void (async () => {
      while (await this.#pause(EVERY_MS * (1 + runtime.random() / 5))) await this.run();
    })();
  }

  async run(): Promise<void> {
    forgetEndedRejections(this.controllers);
    const { queue } = this.controllers;
    for (const [index, key] of allKeys(this.controllers).entries()) {
      if (index % SLICE.keys === 0 && !(await this.#pause(SLICE.pauseMs))) return;
      // What a busy queue does next, or a paused one on resuming, may have been asked for.
      while (!queue.isIdle) if (!(await this.#pause(SLICE.pauseMs))) return;
      this.#unasked = key;
      queue.add(key);
      await Promise.resolve();
      this.#unasked = undefined;
    }
  }

  watching(reconciler: Reconciler): Reconciler {
    const reconcile: Reconciler['reconcile'] = (key, timers) => {
      const before = this.executor.begun;
      const isUnasked = this.#unasked === key;
      this.#unasked = undefined;
      const hints = reconciler.reconcile(key, timers);
      if (!isUnasked || this.executor.begun === before) return hints;
      this.runtime.log.error('the resync found work that no event had brought up', { key });
      this.onMissedEvent();
      return hints;
    };
    return { ...reconciler, reconcile };
  }

  async #pause(ms: number): Promise<boolean> {
    await sleep(this.runtime.clock, ms, this.runtime.signal);
    return !this.runtime.signal.aborted;
  }
}

// Keeps the history in the cluster small: by moving it to the database, by merging, and by retention.
import { mergeShort } from '../../../policy/history/merge.js';
import type { Interval } from '../../../policy/model/interval.js';
import { hasStatus } from '../../kube/api.js';
import { sleep } from '../../runtime/clock.js';
import { messageOf, type Runtime } from '../../runtime/runtime.js';
import { DAY_MS } from './daily-limit.js';
import type { Database } from './database.js';
import type { Pages } from './pages.js';
import type { Recorder } from './recorder.js';

const EVERY_MS = 5000;
const EXPIRE_EVERY_MS = 3_600_000;
/** A reader that has seen an interval in its claim has finished by then, and cannot count it again merged. */
const MERGE_AFTER_MS = 600_000;

export class Housekeeping {
  /** Since when every round has failed. */
  failingSince: number | undefined;
  #lastError: string | undefined;
  #expiredAt = -Infinity;
  #mergedAt: number;

  /** A `retention` of 0 keeps everything. */
  constructor(
    private readonly recorder: Recorder,
    private readonly runtime: Runtime,
    private readonly retention: number,
    private readonly database: Database | undefined,
  ) {
    this.#mergedAt = runtime.clock.now();
  }

  /** Until the term ends. */
  async run(): Promise<void> {
    const { clock, signal, log } = this.runtime;
    for (;;) {
      await sleep(clock, this.database ? EVERY_MS : 12 * EVERY_MS, signal);
      if (signal.aborted) return;
      try {
        if (this.recorder.pages) await this.#round(this.recorder.pages, clock.now());
        this.failingSince = this.#lastError = undefined;
      } catch (error) {
        // The recorder wrote the same page.
        if (hasStatus(error, 409)) continue;
        this.failingSince ??= clock.now();
        if (messageOf(error) !== this.#lastError)
          log.warn('cannot move or expire usage history; it stays in the cluster', { error });
        this.#lastError = messageOf(error);
      }
    }
  }

  async #round(pages: Pages, now: number): Promise<void> {
    // What the database may already have must not be merged, or it would count twice.
    if (this.database) await this.#move(pages, this.database);
    else if (now >= this.#mergedAt + MERGE_AFTER_MS) await this.#merge(pages, now);
    if (this.retention > 0 && now >= this.#expiredAt + EXPIRE_EVERY_MS) {
      await this.#expire(pages, now - this.retention);
      this.#expiredAt = now;
    }
  }

  async #move(pages: Pages, database: Database): Promise<void> {
    for (const number of endedBefore(pages, Infinity)) {
      const moving = (await pages.intervalsOf(number)).filter((interval) => pages.isRemovable(interval));
      await database.insert(moving);
      const last = Math.max(0, ...moving.map(({ end = 0 }) => end));
      await pages.mark('movedUntil', Math.ceil(last / DAY_MS) * DAY_MS);
      const ids = new Set(moving.map(({ id }) => id));
      await pages.shrink(number, (intervals) => intervals.filter(({ id }) => !ids.has(id)));
    }
  }

  async #merge(pages: Pages, now: number): Promise<void> {
    const { recorder } = this;
    for (const [number, namespaces] of recorder.limit.pages) {
      if (!pages.mayShrink(number)) continue;
      await pages.shrink(number, (intervals) => {
        const theirs = intervals.filter(({ namespace }) => namespaces.has(namespace));
        const isDue = (interval: Interval): boolean =>
          (interval.end ?? now) + MERGE_AFTER_MS <= now &&
          pages.isRemovable(interval) &&
          !recorder.exists(interval.uid);
        const due = theirs.filter(isDue);
        if (theirs.every((each) => isDue(each) || each.start < now - DAY_MS))
          recorder.limit.pages.delete(number);
        return [...intervals.filter((interval) => !due.includes(interval)), ...mergeShort(due)];
      });
    }
    this.#mergedAt = now;
  }

  async #expire(pages: Pages, cutoff: number): Promise<void> {
    // The mark goes first, so that no reader takes a period with holes for a whole one.
    await pages.mark('since', cutoff);
    for (const number of endedBefore(pages, cutoff))
      await pages.shrink(number, (intervals) =>
        intervals.filter((interval) => (interval.end ?? cutoff) >= cutoff || !pages.isRemovable(interval)),
      );
    await this.database?.deleteEndedBefore(cutoff);
  }
}

function endedBefore(pages: Pages, time: number): number[] {
  return [...pages.summaries].flatMap(([number, { earliestEnd }]) =>
    earliestEnd < time && pages.mayShrink(number) ? number : [],
  );
}

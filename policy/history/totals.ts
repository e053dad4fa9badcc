// GPU-seconds, added up by period. They are whole numbers, so the parts of any split add up to the whole.
import type { Interval, IntervalKind } from '../model/interval.js';

/** What time is added up by. The last three are empty unless they were asked for. */
export interface Group extends Pick<Interval, 'namespace' | 'className' | 'state'> {
  readonly kind: IntervalKind;
  readonly name: string;
  readonly uid: string;
  readonly node: string;
}

export interface Detail {
  readonly claim: boolean;
  readonly node: boolean;
}

export interface Total extends Group {
  readonly from: number;
  readonly to: number;
  gpuSeconds: number;
}

/**
 * Intervals of one group that begin in the same period and end in the same period. `starts` and `ends` are the
 * sums of count × seconds after the first cut, which is all that is needed to share them out.
 */
export interface Bundle extends Group {
  readonly first: number;
  readonly last: number;
  readonly count: number;
  readonly starts: number;
  readonly ends: number;
}

export class Totals {
  readonly #totals = new Map<string, Total>();

  /** `cuts` are ascending whole seconds: the start of each period, and the end of the last. */
  constructor(
    readonly cuts: readonly number[],
    readonly detail: Detail,
  ) {}

  get size(): number {
    return this.#totals.size;
  }

  values(): Total[] {
    return [...this.#totals.values()];
  }

  /** One that is still open counts until `now`. */
  add(interval: Interval, now: number): void {
    const { cuts, detail } = this;
    const [from = 0, to = 0] = [cuts[0], cuts.at(-1)];
    const [start, end] = [Math.max(interval.start, from), Math.min(interval.end ?? now, to)];
    if (start >= end) return;
    const { namespace, className, kind, state, count } = interval;
    this.addBundle({
      namespace,
      className,
      kind,
      state,
      name: detail.claim ? interval.name : '',
      uid: detail.claim ? interval.uid : '',
      node: detail.node ? interval.node : '',
      first: cuts.findLastIndex((cut) => cut <= start),
      last: cuts.findLastIndex((cut) => cut < end),
      count,
      starts: count * ((start - from) / 1000),
      ends: count * ((end - from) / 1000),
    });
  }

  addBundle(bundle: Bundle): void {
    const { namespace, className, kind, state, name, uid, node, first, last, count, starts, ends } = bundle;
    const weighted = (time: number): number => count * ((time - (this.cuts[0] ?? 0)) / 1000);
    for (let period = first; period <= last; period++) {
      const [from = 0, to = 0] = [this.cuts[period], this.cuts[period + 1]];
      const key = [period, namespace, className, kind, state, name, uid, node].join('/');
      let total = this.#totals.get(key);
      if (!total) {
        total = { namespace, className, kind, state, name, uid, node, from, to, gpuSeconds: 0 };
        this.#totals.set(key, total);
      }
      total.gpuSeconds +=
        (period === last ? ends : weighted(to)) - (period === first ? starts : weighted(from));
    }
  }
}

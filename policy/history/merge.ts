// Giving up detail, but no held time, when there are too many short intervals to keep.
import type { Interval } from '../model/interval.js';

/** Every time zone's days begin on a quarter of an hour, so no bill by day or month changes. */
const QUARTER_MS = 900_000;
const SHORT_MS = 3_600_000;

/**
 * Replaces the short, closed intervals of each namespace, class, kind and state by at most two for each
 * quarter of an hour, with the same GPU-seconds. They name no object and no node.
 */
export function mergeShort(intervals: readonly Interval[]): readonly Interval[] {
  const kept: Interval[] = [];
  const sums = new Map<string, { first: Interval; quarter: number; gpuMs: number }>();
  for (const interval of intervals) {
    const { namespace, className, kind, state, count, start, end = Infinity } = interval;
    if (end - start > SHORT_MS) {
      kept.push(interval);
      continue;
    }
    for (let quarter = start - (start % QUARTER_MS); quarter < end; quarter += QUARTER_MS) {
      const key = [namespace, className, kind, state, quarter].join('/');
      const sum = sums.get(key) ?? { first: interval, quarter, gpuMs: 0 };
      sum.gpuMs += count * (Math.min(end, quarter + QUARTER_MS) - Math.max(start, quarter));
      sums.set(key, sum);
    }
  }
  const merged = [...sums.values()].flatMap(({ first, quarter, gpuMs }) => {
    const { namespace, className, kind, state } = first;
    // An interval is the first of at most one sum in each quarter, and is used up by it.
    const series = `${first.id}-${quarter / QUARTER_MS}`;
    const shared = { kind, namespace, name: '', uid: '', className, node: '', state, merged: true } as const;
    return [
      { id: `${series}.0`, count: Math.floor(gpuMs / QUARTER_MS), end: quarter + QUARTER_MS },
      { id: `${series}.1`, count: 1, end: quarter + (gpuMs % QUARTER_MS) },
    ]
      .filter(({ count, end }) => count > 0 && end > quarter)
      .map((part) => ({ ...shared, ...part, start: quarter, cause: 'merged' }));
  });
  return kept.length + merged.length < intervals.length ? [...kept, ...merged] : intervals;
}

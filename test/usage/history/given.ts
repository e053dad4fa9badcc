import { Totals } from '../../../policy/history/totals.js';
import { intervalOnWire } from '../../../src/api/intervals.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { PAGE_SIZE, pageName } from '../../../src/usage/history/pages.js';
import { Dice } from '../../support/random.js';

export const at = (text: string) => Date.parse(text);
export const DECEMBER = at('2026-12-01T00:00:00Z');

export function interval(start, end, more = {}) {
  const what = { kind: 'claim', namespace: 'acme', name: 'train', uid: 'u', className: 'l40s' };
  return { id: 'u.0', ...what, count: 2, node: 'n1', state: 'used', start, end, ...more };
}

/** Closed intervals of some tenants, which begin within `days` and last up to `longest` seconds. */
export function* manyIntervals(
  count: number,
  from: number,
  { days = 31, longest = 86_400, tenants = 5 } = {},
) {
  const dice = new Dice(count);
  for (let index = 0; index < count; index++) {
    const start = from + 1000 * Math.floor((index / count) * days * 86_400);
    const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
    const isIdle = dice.chance(0.35);
    yield interval(start, start + 1000 * dice.between(1, longest), {
      id: `${uid}.0`,
      uid,
      name: `job-${index % 20}`,
      namespace: `tenant-${dice.between(1, dice.between(1, tenants))}`,
      className: dice.pick(['l40s', 'h100']),
      kind: isIdle ? 'claim' : dice.pick(['claim', 'raw']),
      node: `gpu-${dice.between(1, 4)}`,
      count: dice.between(1, 8),
      state: isIdle ? 'idle' : 'used',
      cause: 'deleted',
    });
  }
}

/** GPUHistory objects, as the recorder would have left them. */
export function pagesOf(intervals, since: number) {
  return Array.from({ length: Math.ceil(intervals.length / PAGE_SIZE) }, (_, number) => ({
    metadata: { name: pageName(number) },
    since: timestamp(since),
    intervals: intervals.slice(number * PAGE_SIZE, (number + 1) * PAGE_SIZE).map(intervalOnWire),
  }));
}

export function totalsOf(intervals, cuts, detail = { claim: true, node: true }) {
  const totals = new Totals(
    [...new Set<number>(cuts)].sort((a, b) => a - b),
    detail,
  );
  for (const each of intervals) totals.add(each, Infinity);
  return totals.values();
}

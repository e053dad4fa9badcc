import { expect, test } from '@jest/globals';
import { mergeShort } from '../../../policy/history/merge.js';
import { DECEMBER, interval, manyIntervals, totalsOf } from '../../usage/history/given.js';

const QUARTER = 900_000;

test('merging keeps the GPU-seconds of every tenant, class, kind and state in every quarter of an hour', () => {
  const many = [...manyIntervals(3000, DECEMBER, { days: 0.1, longest: 4000, tenants: 2 })];
  const merged = mergeShort(many);
  const cuts = Array.from({ length: 20 }, (_, index) => DECEMBER + index * QUARTER);
  const sums = (all) =>
    totalsOf(all, cuts, { claim: false, node: false })
      .map((total) => JSON.stringify(total))
      .sort();
  expect(sums(merged)).toEqual(sums(many));
  expect(merged.length).toBeLessThan(many.length / 4);
  expect(new Set(merged.map(({ id }) => id)).size).toBe(merged.length);
});

test.each([
  ['open', [interval(0, undefined), interval(1000, undefined), interval(2000, undefined)]],
  ['long', [0, 1, 2].map(() => interval(0, 5 * QUARTER))],
  ['no fewer when merged', [interval(1000, 2 * QUARTER)]],
])('intervals that are %s stay as they are', (_what, intervals) => {
  expect(mergeShort(intervals)).toEqual(intervals);
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { billOf } from '../../../src/usage/billing/bill.js';
import { daysOf } from '../../../src/usage/billing/period.js';
import { readUsageQuestion } from '../../../src/usage/billing/question.js';
import { at, interval, totalsOf } from '../../usage/history/given.js';

// From February to November, so that month ends and both changes of the clocks are inside.
const [FIRST, LAST] = [at('2026-02-15T00:00:00Z'), at('2026-11-15T00:00:00Z')];
const time = fc.integer({ min: FIRST / 1000, max: LAST / 1000 }).map((seconds) => seconds * 1000);
const intervals = fc.array(
  fc
    .tuple(
      time,
      fc.option(time, { nil: undefined }),
      fc.integer({ min: 1, max: 8 }),
      fc.constantFrom('idle', 'used'),
    )
    .map(([a, b, count, state]) => interval(Math.min(a, b ?? a), b && Math.max(a, b), { count, state })),
  { maxLength: 8 },
);
const sum = (rows) => rows.reduce((total, { gpuSeconds }) => total + gpuSeconds, 0);
const overlap = (all, from, to) =>
  sum(
    all.map(({ count, start, end = to }) => ({
      gpuSeconds: (count * Math.max(0, Math.min(end, to) - Math.max(start, from))) / 1000,
    })),
  );

test('each part of any split has what overlaps it, and the parts add up to the whole', () => {
  fc.assert(
    fc.property(intervals, fc.uniqueArray(time, { minLength: 2, maxLength: 8 }), (all, times) => {
      const cuts = times.toSorted((a, b) => a - b);
      const totals = totalsOf(all, cuts);
      for (const [index, to] of cuts.slice(1).entries())
        expect(sum(totals.filter((total) => total.to === to))).toBe(overlap(all, cuts[index], to));
      expect(sum(totals)).toBe(sum(totalsOf(all, [cuts[0], cuts.at(-1)])));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('in any time zone, days add up to their month, and months to the whole', () => {
  const zones = fc.constantFrom(
    'UTC',
    'Europe/Berlin',
    'America/Santiago',
    'Australia/Lord_Howe',
    'Asia/Kathmandu',
  );
  fc.assert(
    fc.property(intervals, zones, (all, timezone) => {
      const rowsOf = (asked) => {
        const question = readUsageQuestion({ timezone, ...asked }, LAST);
        const days = asked.by === 'day' ? daysOf(question).keys() : [];
        return billOf(question, totalsOf(all, [question.from, ...days, question.to])).rows;
      };
      const months = ['03', '04', '05', '06', '07', '08', '09', '10'].map((month) => {
        const whole = sum(rowsOf({ month: `2026-${month}` }));
        expect(sum(rowsOf({ month: `2026-${month}`, by: 'day' }))).toBe(whole);
        return { gpuSeconds: whole };
      });
      expect(sum(months)).toBe(sum(rowsOf({ from: '2026-03-01', to: '2026-11-01' })));
    }),
    { seed: 1, numRuns: 20 },
  );
});

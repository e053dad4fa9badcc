import { expect, test } from '@jest/globals';
import { timestamp } from '../../../src/runtime/clock.js';
import { daysOf, readPeriod } from '../../../src/usage/billing/period.js';
import { readHistoryQuestion, readUsageQuestion } from '../../../src/usage/billing/question.js';

const NOW = Date.parse('2026-12-31T23:30:00Z');
const berlin = { timezone: 'Europe/Berlin' };

test.each([
  [{}, '2026-12-01T00:00:00Z 2027-01-01T00:00:00Z'],
  [berlin, '2026-12-31T23:00:00Z 2027-01-31T23:00:00Z'],
  [{ ...berlin, month: '2026-03' }, '2026-02-28T23:00:00Z 2026-03-31T22:00:00Z'],
  [
    { ...berlin, from: '2026-12-01', to: '2026-12-08T12:00:00Z' },
    '2026-11-30T23:00:00Z 2026-12-08T12:00:00Z',
  ],
  [{ from: '2026-10-05 09:30' }, '2026-10-05T09:30:00Z 2027-01-01T00:00:00Z'],
  [{ to: '2026-11-01' }, '2026-10-01T00:00:00Z 2026-11-01T00:00:00Z'],
])('the period of %j', (asked, expected) => {
  const { from, to } = readPeriod(asked, NOW);
  expect([from, to].map(timestamp).join(' ')).toBe(expected);
});

test('the days on which the clocks change have 23 and 25 hours', () => {
  const hours = (from, to) => {
    const [first, second] = daysOf(readPeriod({ ...berlin, from, to }, NOW)).keys();
    return (second - first) / 3_600_000;
  };
  expect([hours('2026-03-29', '2026-03-31'), hours('2026-10-25', '2026-10-27')]).toEqual([23, 25]);
});

test.each([
  [{ month: '2026-13' }, /month "2026-13" is not a month/],
  [{ month: '12/2026' }, /is not a month; write one such as 2026-12/],
  [{ from: '2026-02-30' }, /from "2026-02-30" is not a date/],
  [{ to: '' }, /to "" is not a date/],
  [{ to: '01/02/2026' }, /to "01\/02\/2026" is not a date/],
  [{ timezone: 'Berlin' }, /timezone "Berlin" is not a time zone/],
  [{ ...berlin, from: '2026-03-29T02:30' }, /skipped or repeated .* add its offset/],
  [{ from: '2026-12-02', to: '2026-12-02' }, /from must be before to/],
  [{ month: '2026-12', from: '2026-12-01' }, /not both/],
  [{ by: 'namespace,colour' }, /by "colour" is none of day, namespace/],
])('%j is refused with its cause', (asked, message) => {
  expect(() => readUsageQuestion(asked, NOW)).toThrow(message);
});

test('history is asked for a moment, a period, or all of a claim', () => {
  expect(readHistoryQuestion({ at: '2026-12-31T23:30:00Z' }, 0)).toMatchObject({ from: NOW, to: NOW + 1000 });
  expect(readHistoryQuestion({ claim: 'a', namespace: 'acme' }, NOW)).toMatchObject({ from: 0, name: 'a' });
  expect(() => readHistoryQuestion({ claim: 'a' }, NOW)).toThrow('a claim needs its namespace');
  expect(() => readHistoryQuestion({ at: '2026-12-01', month: '2026-12' }, NOW)).toThrow('not both');
});

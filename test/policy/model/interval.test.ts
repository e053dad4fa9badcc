import { expect, test } from '@jest/globals';
import { closed, isNews, nextId, seriesOf } from '../../../policy/model/interval.js';

const open = (id) => ({ id, start: 5000 });
const ended = (id) => ({ ...open(id), end: 9000 });

test.each([
  ['the first of its series', open('u.0'), undefined, true],
  ['the end of the open one', ended('u.0'), open('u.0'), true],
  ['the same again', open('u.0'), open('u.0'), false],
  ['one that has ended, as it was before', open('u.0'), ended('u.0'), false],
  ['a later one, counted as a number', open('u.10'), ended('u.9'), true],
  ['an earlier one', ended('u.1'), open('u.2'), false],
])('whether an interval is news when it is %s', (_, interval, known, verdict) => {
  expect(isNews(interval, known)).toBe(verdict);
});

test.each([
  ['in whole seconds', 7999, 7000],
  ['never before its start', 1000, 5000],
])('an interval ends %s', (_, at, end) => {
  expect(closed(open('u.0'), at, 'Released').end).toBe(end);
});

test('a series may have dots in its name, and counts from 0', () => {
  const series = 'u/nvidia.com/L40S';
  const first = nextId(series, undefined);
  expect([first, nextId(series, open(first)), seriesOf(open(first))]).toEqual([
    `${series}.0`,
    `${series}.1`,
    series,
  ]);
});

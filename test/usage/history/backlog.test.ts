import { expect, test } from '@jest/globals';
import { Backlog } from '../../../src/usage/history/backlog.js';
import { DECEMBER, manyIntervals, totalsOf } from './given.js';

test('a huge backlog is merged with no time lost, but for what a write may have stored', () => {
  const many = [...manyIntervals(50_000, DECEMBER, { days: 1, longest: 60 })];
  const backlog = new Backlog();
  for (const each of many.slice(1)) backlog.add(each, 0);
  const [offered] = backlog.offer(1);
  expect(backlog.mergeIfLarge(() => true, 0)).toBe(false);
  backlog.add(many[0], 0);
  expect(backlog.mergeIfLarge(() => true, 0)).toBe(true);

  const left = backlog.offer(Infinity).flatMap((uid) => backlog.of(uid));
  const sum = (all) =>
    totalsOf(all, [DECEMBER, 2 * DECEMBER]).reduce((total, { gpuSeconds }) => total + gpuSeconds, 0);
  expect([sum(left), backlog.size, backlog.of(offered)]).toEqual([sum(many), left.length, [many[1]]]);
  expect(left.length).toBeLessThan(6000);
});

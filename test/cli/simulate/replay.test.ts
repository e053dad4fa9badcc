import { expect, test } from '@jest/globals';
import { compare } from '../../../src/cli/simulate/compare.js';
import { generateWorkload } from '../../../src/cli/simulate/generate.js';
import { isIdle, type Period } from '../../../src/cli/simulate/workload.js';

const order = (arrival, count, duration = 100, idle: Period[] = []) => ({
  className: '',
  arrival,
  count,
  duration,
  idle,
});
const onTwoNodes = (...orders) => compare(orders, () => ({ nodes: 2, gpusPerNode: 4 }))[0]!;
const column = ({ strategies }, field) => strategies.map((outcome) => outcome[field]);

test('spreading small orders strands the room that a large one needs', () => {
  const result = onTwoNodes(order(0, 1), order(0, 1), order(10, 4));
  expect(column(result, 'strategy')).toEqual(['spread', 'best-fit', 'best-fit-with-moves']);
  expect(column(result, 'largeRefusedPercent')).toEqual([100, 0, 0]);
  expect(column(result, 'strandedGpus')).toEqual([6, 2, 2]);
  expect(column(result, 'heldPercent')).toEqual([25, 25, 25]);
});

test.each([
  ['while it is idle', 4, 1],
  ['but not once it runs again', 3, 0],
])('a hold moves to make room %s', (_name, idleUntil, moves) => {
  const result = onTwoNodes(order(0, 1), order(0, 3, 3), order(2, 1, 100, [[1, idleUntil]]), order(5, 4));
  expect(result.strategies.slice(1)).toMatchObject([
    { largeRefused: 1, moves: 0 },
    { largeRefused: 1 - moves, moves },
  ]);
});

test('a full fleet and an order larger than a node are not counted against packing', () => {
  const result = onTwoNodes(order(0, 5), order(1, 4), order(2, 2), order(3, 4));
  expect(result).toMatchObject({
    large: 4,
    oversized: 1,
    strategies: Array(3).fill({ refused: 2, largeWithEnoughFree: 1, largeRefused: 0 }),
  });
});

test('what ends at an instant makes room for what arrives then, in whatever order the rows are', () => {
  expect(column(onTwoNodes(order(5, 4), order(0, 4, 0), order(0, 4, 5), order(0, 4)), 'refused')).toEqual([
    0, 0, 0,
  ]);
});

test('a generated workload follows its seed, mix, ceiling and idle share', () => {
  const recipe = {
    seed: 7,
    orders: 3000,
    mix: [
      { count: 1, weight: 3 },
      { count: 8, weight: 1 },
    ],
    ceiling: 100,
    idleShare: 0.4,
  };
  const orders = generateWorkload(recipe);
  expect(generateWorkload(recipe)).toEqual(orders);
  expect(generateWorkload({ ...recipe, seed: 8 })).not.toEqual(orders);
  expect(orders.filter(({ count }) => count === 8).length / orders.length).toBeCloseTo(0.25, 1);

  const liveAt = (now) =>
    orders.filter(({ arrival, duration }) => arrival <= now && now < arrival + duration);
  const wanted = orders.map(({ arrival }) => liveAt(arrival).reduce((sum, { count }) => sum + count, 0));
  expect(Math.max(...wanted)).toBe(100);
  const idle = orders.flatMap(({ arrival }) => liveAt(arrival).map((live) => isIdle(live, arrival)));
  expect(idle.filter(Boolean).length / idle.length).toBeCloseTo(0.4, 1);
});

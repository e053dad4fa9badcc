import { expect, test } from '@jest/globals';
import { parseOrders } from '../../../src/cli/simulate/csv/orders.js';
import { mix } from '../../../src/cli/simulate/flags.js';
import { generateArrivals } from '../../../src/cli/simulate/generate.js';
import { compareWaits } from '../../../src/cli/simulate/wait/compare.js';

const HOUR = 3_600_000;
const order = (arrival, count, hours, more = {}) => ({
  className: '',
  arrival: arrival * HOUR,
  count,
  duration: hours * HOUR,
  idle: [],
  ...more,
});
const waitsOn = (nodes, orders, options = {}) =>
  compareWaits(orders, () => ({ nodes, gpusPerNode: 4 }), {
    claims: 'template',
    reserveAfter: [HOUR],
    ...options,
  })[0]!;
/** In hours, of the largest size: without earmarks, and with them. */
const longest = ({ runs }) => runs.map(({ sizes }) => sizes.at(-1).longestSeconds / 3600);
/** One arrives each hour and lasts two, so the node is never empty before hour 21. */
const stream = Array.from({ length: 20 }, (_, hour) => order(hour, 1, 2));

test('an order waits for room, and its duration runs from when it is placed', () => {
  const { runs, demandPercent } = waitsOn(1, [
    order(8, 4, 1),
    order(0, 4, 5),
    order(1, 4, 5),
    order(2, 4, 5),
  ]);
  expect(runs[0]).toEqual({
    reserveAfterSeconds: null,
    heldPercent: 100,
    moves: 0,
    sizes: [
      {
        count: 4,
        replicas: 1,
        orders: 4,
        medianSeconds: 4 * 3600,
        p95Seconds: 8 * 3600,
        longestSeconds: 8 * 3600,
        waitingAtEnd: 2,
        neverPlaced: 0,
      },
    ],
  });
  expect(demandPercent).toBe(200);
});

test('the oldest order that fits goes first, whatever its size', () => {
  const { runs } = waitsOn(1, [order(0, 4, 5), order(1, 3, 2), order(2, 2, 1), order(3, 3, 1)]);
  expect(runs[0]!.sizes.map(({ longestSeconds }) => longestSeconds! / 3600)).toEqual([5, 5, 0]);
});

test.each([
  ['template', [20.5, 2.5, 5.5]],
  ['dated', [20.5, 2.5, 5.5]],
  // They are in use and have no end, so no node could be cleared of them.
  ['standing', [20.5, 20.5, 20.5]],
])('behind a stream of %s claims, a large order waits %j hours', (claims, hours) => {
  const options = { claims, reserveAfter: [HOUR, 4 * HOUR] };
  expect(longest(waitsOn(1, [...stream, order(0.5, 4, 1)], options))).toEqual(hours);
});

test('GPUs that an earmark keeps empty are not held', () => {
  const { runs } = waitsOn(1, [order(0, 1, 10), order(0, 4, 1), order(2, 3, 6), order(8, 1, 1)]);
  expect(runs.map(({ heldPercent }) => heldPercent)).toEqual([81.25, 25]);
});

test('with known ends, the node that is clear first is earmarked', () => {
  const holds = [order(0, 3, 50), order(0, 2, 5), order(0, 1, 50), order(0, 1, 4), order(0, 4, 1)];
  const orders = [...holds, order(4.5, 2, 100)];
  expect(longest(waitsOn(2, orders, { claims: 'dated' }))).toEqual([50, 5]);
});

test('idle holds leave an earmarked node one by one', () => {
  const idle = { idle: [[0, 100 * HOUR]] };
  const holds = [order(0, 2, 100, idle), order(0, 2, 100, idle), order(0, 2, 3), order(0, 2, 6)];
  const orders = [...holds, order(1, 4, 1), order(2, 2, 50), order(2, 2, 50)];
  const result = waitsOn(2, orders, { claims: 'standing' });
  expect(longest(result)).toEqual([55, 5]);
  expect(result.runs.map(({ moves }) => moves)).toEqual([0, 2]);
});

test.each([
  [undefined, 0],
  [2, 7],
])('with domains of %s nodes, a group waits %d hours for all its members', (nodesPerDomain, hours) => {
  const holds = [order(0, 4, 1), order(0, 4, 9), order(0, 4, 20)];
  const result = waitsOn(4, [...holds, order(2, 4, 1, { replicas: 2 })], { nodesPerDomain });
  expect(longest(result)).toEqual([hours, hours]);
});

test('a group earmarks the nodes that it needs', () => {
  expect(longest(waitsOn(2, [...stream, order(0.5, 4, 1, { replicas: 2 })]))).toEqual([20.5, 2.5]);
});

test('what can never fit is counted, and keeps nobody waiting', () => {
  const orders = [order(0, 1, Infinity), order(0, 5, 1), order(0, 4, 1, { replicas: 3 }), order(5, 4, 1)];
  for (const { sizes } of waitsOn(2, orders).runs) {
    expect(sizes.map(({ neverPlaced }) => neverPlaced)).toEqual([0, 0, 1, 1]);
    expect(sizes.map(({ p95Seconds }) => p95Seconds)).toEqual([0, 0, null, null]);
  }
});

test.each(['template', 'dated', 'standing'])('a generated workload of %s claims is all placed', (claims) => {
  const recipe = { seed: 1, orders: 80, mix: mix('1=6,2=2,4=1,2x4=1'), idleShare: 0.4 };
  const { demandPercent, runs } = waitsOn(4, generateArrivals(recipe, 0.8 * 16), { claims });
  expect(demandPercent).toBe(80);
  for (const { sizes } of runs)
    expect(sizes.reduce((placed, { orders, neverPlaced }) => placed + orders - neverPlaced, 0)).toBe(80);
});

test('a class with too many sizes is refused', () => {
  const orders = Array.from({ length: 65 }, (_, index) => order(0, index + 1, 1));
  expect(() => waitsOn(1, orders)).toThrow('at most 64 sizes of order in a class; this one has 65');
});

test('only orders that wait have replicas', () => {
  const csv = 'arrival;duration (h);count;Replicas\n0;1;8;4\n0;1;8;\n0;1;8;2,0';
  expect(parseOrders(csv, { wait: true }).map(({ replicas }) => replicas)).toEqual([4, 1, 2]);
  expect(parseOrders(`${csv}\n0;1;8;many`).filter((each) => 'replicas' in each)).toEqual([]);
});

test.each([
  ['0,1h,8,0', 'line 2: replicas "0" must be a whole number from 1 to 256'],
  ['0,1h,8,257', 'line 2: replicas "257" must be'],
  ['0,1h,8,1.5', 'line 2: replicas "1.5" must be'],
  ['0,5,8,1', 'line 2: duration "5" has no unit, which --wait needs; pass --time-unit'],
])('the row %s is refused', (row, message) => {
  expect(() => parseOrders(`arrival,duration,count,replicas\n${row}`, { wait: true })).toThrow(message);
});

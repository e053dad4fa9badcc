import { beforeAll, describe, expect, test } from '@jest/globals';
import { DEFAULT_LENDING } from '../../../policy/lending/rules.js';
import { parseOrders } from '../../../src/cli/simulate/csv/orders.js';
import { mix } from '../../../src/cli/simulate/flags.js';
import { generateWorkload, inMilliseconds } from '../../../src/cli/simulate/generate.js';
import { compareLending } from '../../../src/cli/simulate/lend/compare.js';

const HOUR = 3_600_000;
const JOBS = { number: Infinity, gpus: 1, duration: 100 * HOUR, checkpointEvery: undefined };

/** The last order is too large, and only ends the replay at hour 10. A notice of 1h keeps the sums round. */
function tenHours(rows, { nodes = 1, afterIdle = HOUR, notice = HOUR, ...jobs } = {} as object) {
  const orders = parseOrders(['arrival,duration,count,idle', ...rows, '10h,1h,9,'].join('\n'));
  const fleet = () => ({ nodes, gpusPerNode: 4 });
  return compareLending(orders, fleet, { afterIdle, notice }, { ...JOBS, ...jobs })[0]!;
}
const STOPS_ONCE = ['0,20h,4,2h-6h'];

test('a hold is lent after afterIdle, and its owner waits for the notice', () => {
  const { withoutLending, withLending } = tenHours(STOPS_ONCE);
  expect(withoutLending).toMatchObject({ inUsePercent: 60, starts: 2, delayedStarts: 0, evictions: 0 });
  expect(withLending).toEqual({
    inUsePercent: 90,
    ownersPercent: 50,
    borrowersPercent: 40,
    lostPercent: 40,
    refused: 1,
    starts: 2,
    delayedStarts: 1,
    longestDelaySeconds: 3600,
    evictions: 4,
    borrowedGpuHours: 16,
    lostGpuHours: 16,
  });
});

test.each([
  ['afterIdle outlasts the stop', { afterIdle: 5 * HOUR }, [0, 0, 0]],
  ['afterIdle is 0', { afterIdle: 0 }, [20, 4, 20]],
  ['they save their work', { checkpointEvery: 1.5 * HOUR }, [16, 4, 4]],
  ['earlier jobs have finished', { duration: 2.5 * HOUR }, [16, 4, 6]],
  ['they finish within the notice', { duration: 3.5 * HOUR }, [14, 4, 0]],
  ['there is one', { number: 1 }, [4, 1, 4]],
  ['they leave a remainder', { gpus: 3 }, [12, 1, 12]],
  ['they fit no node', { gpus: 5 }, [0, 0, 0]],
])('GPU-hours borrowed, evictions and GPU-hours lost when %s', (_, options, expected) => {
  const { borrowedGpuHours, evictions, lostGpuHours } = tenHours(STOPS_ONCE, options).withLending;
  expect([borrowedGpuHours, evictions, lostGpuHours]).toEqual(expected);
});

test('an order gets GPUs that are lent, and only as many borrowers leave as it needs', () => {
  const { withLending } = tenHours(['0,20h,1,', '2h,20h,2,']);
  expect(withLending).toMatchObject({ inUsePercent: 100, refused: 1, evictions: 2, lostGpuHours: 6 });
});

test('a few borrowers take free GPUs before held ones', () => {
  const { withLending } = tenHours(['0,20h,4,0h-6h'], { nodes: 2, number: 4, afterIdle: 0 });
  expect(withLending).toMatchObject({ borrowedGpuHours: 40, evictions: 0, delayedStarts: 0 });
});

test('an owner that stops while it waits has waited until then', () => {
  const { withLending } = tenHours(['0,20h,4,0h-6h 6.5h-20h']);
  expect(withLending).toMatchObject({ ownersPercent: 0, delayedStarts: 1, longestDelaySeconds: 1800 });
});

test('idle periods may overlap, touch and come in any order', () => {
  expect(tenHours(['0,20h,4,5h-6h 2h-5h 3h-4h 8h-8h'])).toEqual(tenHours(STOPS_ONCE));
});

test('orders that all arrive at once have no mean use', () => {
  expect(tenHours(['10h,1h,1,']).withLending).toMatchObject({ inUsePercent: null, refused: 1, starts: 1 });
});

test('what would take too long is refused before it is replayed', () => {
  expect(() => tenHours(STOPS_ONCE, { nodes: 5000 })).toThrow('at most 16384 GPUs');
  expect(() => tenHours(STOPS_ONCE, { nodes: 100, duration: 1000 })).toThrow('Raise --borrower-duration');
});

test('a file’s times need a unit', () => {
  expect(() => parseOrders('arrival,duration,count\n0,1,1', { lend: true })).toThrow('which --lend needs');
});

describe("with the command's defaults: 40% of holds idle, and enough borrowers", () => {
  let results;
  beforeAll(() => {
    const recipe = { orders: 1000, mix: mix('1=55,2=20,4=15,8=10'), ceiling: 460, idleShare: 0.4 };
    results = compareLending(
      generateWorkload({ seed: 1, ...recipe }).map(inMilliseconds),
      () => ({ nodes: 64, gpusPerNode: 8 }),
      DEFAULT_LENDING,
      { ...JOBS, duration: 4 * HOUR },
    );
  });

  test('at least 90% of the fleet is in use, and no owner waits longer than the notice', () => {
    for (const { withoutLending, withLending } of results) {
      expect(withoutLending.inUsePercent).toBeLessThan(60);
      expect(withLending.inUsePercent).toBeGreaterThanOrEqual(90);
      expect(withLending.longestDelaySeconds).toBe(30);
    }
  });

  test('no more orders are refused than without lending', () => {
    const refused = (run) => results.reduce((sum, result) => sum + result[run].refused, 0);
    expect(refused('withLending')).toBeLessThanOrEqual(refused('withoutLending'));
  });
});

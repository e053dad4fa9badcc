import { expect, test } from '@jest/globals';
import { victimsOn } from '../../../policy/lending/victims.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { borrower, pod } from '../../cases/consumers.js';
import { claim, HOUR, lending, node } from '../../cases/things.js';
import { given, names, NOW, reclaiming } from '../given.js';

const on = (name: string, count = 1) => borrower(name, count).runningOn('n1');
const stopping = (ms: number, deletionGracePeriodSeconds = 30) => ({
  metadata: { deletionTimestamp: timestamp(NOW + ms), deletionGracePeriodSeconds },
});
const owner = [claim('a', 2).on('n1'), pod('p').with('a'), reclaiming('n1', ['a'], 'p')];

test.each([
  ['nobody for an idle hold', [claim('a', 4).on('n1'), on('x', 4)], []],
  ['one large borrower rather than two small', [owner, on('x', 2), on('y'), on('z')], ['x']],
  ['the youngest', [owner, on('w'), on('x'), on('y'), on('z')], ['z', 'y']],
  ['the lowest in priority', [owner, on('x', 2), on('y', 2).urgent()], ['x']],
  ['nobody more while enough are leaving', [owner, on('x', 2).set(stopping(5000)), on('y', 2)], []],
  [
    'another, once that one has outstayed its grace',
    [owner, on('x', 2).set(stopping(-HOUR)), on('y', 2)],
    ['y'],
  ],
  [
    'first one that has given itself a long grace',
    [owner, on('x', 2).set(stopping(HOUR, 3600)), on('y', 2)],
    ['x'],
  ],
  ['enough for a claim that is kept empty', [claim('a').on('n1').keptEmpty(), on('x', 2), on('y', 2)], ['y']],
  ['enough for a booking within the notice', [claim('a').on('n1').term(10_000), on('x', 4)], ['x']],
  ['nobody for a later one', [claim('a').on('n1').term(HOUR), on('x', 4)], []],
  ['nobody for a failed card alone', [on('x', 4), on('y')], []],
])('of a node of four, the victims are %s', (_, parts, victims) => {
  expect(names(victimsOn(given(lending(), node('n1', 4), parts.flat()).cluster, 'n1'))).toEqual(victims);
});

test('among many borrowers of mixed sizes, the search is bounded and still frees enough', () => {
  const many = Array.from({ length: 60 }, (_, index) => on(`b${index}`, index === 0 ? 5 : 1));
  const large = [claim('a', 40).on('n1'), pod('p').with('a'), reclaiming('n1', ['a'], 'p')];
  const victims = victimsOn(given(lending(), node('n1', 64), many, large).cluster, 'n1');
  expect(victims.reduce((sum, { units }) => sum + Object.values(units)[0], 0)).toBe(40);
});

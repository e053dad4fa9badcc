import { expect, test } from '@jest/globals';
import { asksForChange, changeRequest, extension, growth, reduction } from '../../../policy/claim/changes.js';
import { schedule } from '../../../policy/plan/schedule.js';
import { pod, vm, vmi } from '../../cases/consumers.js';
import { claim, HOUR, node } from '../../cases/things.js';
import { given, NOW } from '../given.js';

/** It has 4, and asks for `count`. */
const asking = (count) => claim('a', count).on('n1').granted(undefined, 4);
const endingIn = (ms) => claim('a').on('n1').term(-HOUR, HOUR).endingIn(ms);
const summary = (allocation) => allocation && [allocation.count, (allocation.until - NOW) / HOUR || 0];

test.each([
  ['nothing', [asking(4)], {}],
  ['more', [asking(6)], { growth: [6, 0] }],
  ['fewer, idle', [asking(1)], { reduction: [1, 0] }],
  [
    'fewer than its pod uses',
    [asking(1), pod('p').with('a').asking(3).runningOn('n1')],
    { reduction: [3, 0] },
  ],
  ['fewer than a pod that waits', [asking(1), pod('p').with('a').asking(3)], { reduction: [3, 0] }],
  [
    'fewer, where another claim makes up for it',
    [asking(1), claim('b', 2).on('n1'), pod('p').with('a', 'b').asking(4).runningOn('n1')],
    { reduction: [2, 0] },
  ],
  ['a later end', [endingIn(2 * HOUR)], { extension: [1, 2] }],
  ['an earlier end', [endingIn(HOUR / 2)], { reduction: [1, 0.5] }],
  ['an end in the past', [endingIn(-HOUR / 2)], { reduction: [1, 0] }],
])('a claim that asks for %s', (_, things, expected) => {
  const { cluster, claim } = given(node('n1', 8), things);
  const changes = Object.entries({ reduction, extension, growth }).map(([name, of]) => [
    name,
    summary(of(cluster, claim('a'))),
  ]);
  expect(Object.fromEntries(changes)).toEqual(expected);
  expect(asksForChange(cluster, claim('a'))).toBe(Object.keys(expected).length > 0);
});

test('nothing is taken from a VMI whose pod has yet to be made', () => {
  const { cluster, claim } = given(node('n1', 8), asking(1), vmi('v').with('a'));
  expect(reduction(cluster, claim('a'))).toBeUndefined();
});

test.each([
  ['in place', [node('n1', 6)], 'n1'],
  ['on another node', [node('n1', 5), node('n2', 6)], 'n2'],
  ['not behind a cordon', [node('n1', 6).cordoned()], undefined],
  [
    'only with its set',
    [node('n1', 5), node('n2', 6), claim('b').on('n1'), vm('v').with('a', 'b').stopped()],
    undefined,
  ],
  [
    'not elsewhere while it is in use',
    [node('n1', 5), node('n2', 6), pod('p').with('a').asking(4).runningOn('n1')],
    undefined,
  ],
  [
    'nor while a consumer waits for it',
    [node('n1', 5), node('n2', 6), pod('p').with('a').asking(4)],
    undefined,
  ],
])('it grows %s', (_, things, expected) => {
  const { cluster, claim } = given(asking(6), things);
  const request = changeRequest(cluster, claim('a'), growth(cluster, claim('a')));
  expect(schedule(cluster, request).plan?.assignment.node).toBe(expected);
});

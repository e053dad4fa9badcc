import { expect, test } from '@jest/globals';
import { earliestStart, startInPlace } from '../../../policy/claim/bookings.js';
import { schedule } from '../../../policy/plan/schedule.js';
import { rawPod } from '../../cases/consumers.js';
import { bookableClass, claim, HOUR, node } from '../../cases/things.js';
import { after, given, NOW } from '../given.js';
import { demandOf, idle } from '../requests.js';

const terms = bookableClass({ turnaround: '1h' }, { perUnit: { cpu: '1' } });
const order = () =>
  claim('b')
    .startingIn(5 * HOUR)
    .lasting('2h');
const held = (name, on, from, until) =>
  claim(name)
    .on(on)
    .term(from * HOUR, until && until * HOUR);

test.each([
  ['behind a term, rather than on free units', [held('x', 'n2', -1, 1)], 'n2'],
  ['behind the term that ends last', [held('x', 'n1', -1, 1), held('y', 'n2', -1, 4)], 'n2'],
  ['before another booking, whose units are lost to long orders anyway', [held('x', 'n2', 9, 12)], 'n2'],
  ['not behind one whose turnaround reaches into it', [held('x', 'n1', -1, 4.5)], 'n2'],
  ['nowhere behind holds with no end', [held('x', 'n1', -1), rawPod('raw').runningOn('n2')], undefined],
])('a booking goes %s', (_, things, expected) => {
  const world = given(terms, node('n1', 1), node('n2', 1), things, order());
  expect(schedule(world.cluster, idle('b')(world)).plan?.assignment.node).toBe(expected);
});

test.each([
  ['an empty node', [node('n1', 1)], 5],
  ['a term that ends', [node('n1', 1), held('x', 'n1', -1, 7)], 8],
  ['too short a gap', [node('n1', 1), held('x', 'n1', -1, 7), held('y', 'n1', 10, 12)], 13],
  [
    'the sooner of two nodes',
    [node('n1', 1), node('n2', 1), held('x', 'n1', -1, 9), held('y', 'n2', -1, 7)],
    8,
  ],
  ['a cordoned node', [node('n1', 1).cordoned()], undefined],
  ['a hold with no end', [node('n1', 1), held('x', 'n1', -1)], undefined],
  [
    'CPU that comes free later',
    [node('n1', 2).having({ cpu: '1' }), held('x', 'n1', -1, 7).granted({ cpu: '1' })],
    8,
  ],
])('the earliest start with %s', (_, things, hours) => {
  const world = given(terms, things, order());
  const start = earliestStart(world.cluster, demandOf(world, idle('b')), NOW + 5 * HOUR);
  expect(start && (start - NOW) / HOUR).toBe(hours);
});

test.each([
  ['its GPUs are free', [node('n1', 1)], true],
  ['a later booking would be short', [node('n1', 1), held('later', 'n1', 2, 9)], true],
  ['its node is cordoned', [node('n1', 1).cordoned()], true],
  ['its node is down', [node('n1', 1).notReadyFor(0)], false],
  ['a pod still has its GPUs', [node('n1', 1), rawPod('raw').runningOn('n1')], false],
  ['an earlier term has yet to be ended', [node('n1', 1), held('x', 'n1', -9, -5)], false],
])('a booking that is due, when %s', (_, things, starts) => {
  const world = given(terms, things, held('b', 'n1', 1, 9), after(HOUR));
  expect(startInPlace(world.cluster, [world.claim('b')]) !== undefined).toBe(starts);
});

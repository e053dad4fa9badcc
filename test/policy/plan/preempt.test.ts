import { expect, test } from '@jest/globals';
import { helpfulEvictions } from '../../../policy/plan/preempt.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, givenUid, node } from '../../cases/things.js';
import { given, nominatedFor } from '../given.js';
import { start } from '../requests.js';

const raw = (name, on = 'n1') => rawPod(name).runningOn(on);
const consumer = [claim('a').on('n1'), pod('x').with('a').runningOn('n1')];

test.each([
  ['evicting a raw pod frees its unit', [raw('x'), raw('y')], 1, ['x'], true],
  ['evicting a consumer frees nothing', [...consumer, raw('y')], 1, ['x'], false],
  [
    'but for what its claim does not cover',
    [claim('a').on('n1'), pod('x').with('a').asking(2).runningOn('n1')],
    1,
    ['x'],
    true,
  ],
  ['victims add up', [raw('x'), raw('y')], 2, ['x', 'y'], true],
  ['too few do not help', [raw('x'), raw('y')], 2, ['x'], false],
  ['one that is named twice counts once', [raw('x'), raw('y')], 2, ['x', 'x'], false],
  [
    'one that is only nominated there does not count',
    [rawPod('x').set(nominatedFor('n1')), raw('y')],
    1,
    ['x'],
    false,
  ],
  ['nor does one that we do not know', [raw('x'), raw('y')], 1, ['unknown'], false],
  ['no hold is moved to help', [claim('a').on('n1'), raw('x')], 2, ['x'], false],
])('on a full node of 2, %s', (_, things, count, evicted, helps) => {
  const world = given(node('n1', 2), node('n2', 8), things, rawPod('p', count));
  const victims = new Map([['n1', evicted.map((name) => givenUid('Pod', name))]]);
  expect(helpfulEvictions(world.cluster, start('p', { makeRoom: {} })(world), victims)).toEqual(
    helps ? victims : new Map(),
  );
});

import { expect, test } from '@jest/globals';
import { helpfulEvictions } from '../../../policy/plan/preempt.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, disruptionBudget, givenUid, node } from '../../cases/things.js';
import { deleting, given, nominatedFor, reserved } from '../given.js';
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
  [
    'nor does evicting one whose Lost claim is about to hold again',
    [claim('a').lostOn('n1'), pod('x').with('a').runningOn('n1'), raw('y')],
    1,
    ['x'],
    false,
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
  [
    'one whose Binding we have yet to hear of does',
    [rawPod('x'), reserved('n1', [], 'x'), raw('y')],
    1,
    ['x'],
    true,
  ],
  ['one that we do not know does not', [raw('x'), raw('y')], 1, ['unknown'], false],
  ['no hold is moved to help', [claim('a').on('n1'), raw('x')], 2, ['x'], false],
])('on a full node of 2, %s', (_, things, count, evicted, helps) => {
  const world = given(node('n1', 2), node('n2', 8), things, rawPod('p', count));
  const victims = new Map([['n1', evicted.map((name) => givenUid('Pod', name))]]);
  expect(helpfulEvictions(world.cluster, start('p', { makeRoom: {} })(world), victims)).toEqual(
    helps ? victims : new Map(),
  );
});

const batch = (name) => raw(name).labelled({ app: 'batch' });
const web = pod('web').needing({ cpu: '1' }).runningOn('n1');

test.each([
  ['the youngest raw pod', [raw('y'), raw('z')], 1, ['x'], ['z']],
  ['the same, if it was sent none', [raw('y'), raw('z')], 1, [], ['z']],
  ['the lowest priority before the youngest', [raw('y'), raw('z').urgent(1)], 1, ['x'], ['y']],
  ['one that is leaving before either', [raw('y').urgent(1).set(deleting), raw('z')], 1, ['x'], ['y']],
  ['as many as are needed', [raw('y'), raw('z')], 2, ['x'], ['z', 'y']],
  ['none, if all would be too few', [raw('y'), raw('z')], 3, ['x'], undefined],
  ['none of its own priority', [raw('y').urgent(), raw('z').urgent()], 1, ['x'], undefined],
  ["the scheduler's other victims too", [web, raw('y'), raw('z')], 1, ['x', 'web'], ['web', 'z']],
  ['one that no budget keeps', [raw('y'), batch('z'), disruptionBudget('batch', 0)], 1, ['x'], ['y']],
  [
    'one of two that share a budget of one',
    [batch('y'), batch('z'), disruptionBudget('batch', 1)],
    1,
    ['x'],
    ['z'],
  ],
  ['but not both', [batch('y'), batch('z'), disruptionBudget('batch', 1)], 2, ['x'], undefined],
  [
    'none while budgets cannot be read',
    [raw('y'), raw('z'), { knows: (kind) => kind !== 'disruptionBudgets' }],
    1,
    ['x'],
    undefined,
  ],
  ['none, if nobody has to go', [raw('y')], 1, [], undefined],
])('in place of a consumer on a node of 3, we name %s', (_, things, count, sent, named) => {
  const world = given(node('n1', 3), consumer, things, rawPod('p', count).urgent());
  const uids = (names) => names?.map((name) => givenUid('Pod', name));
  const kept = helpfulEvictions(world.cluster, start('p')(world), new Map([['n1', uids(sent)]]));
  expect(kept.get('n1')).toEqual(uids(named));
});

test('a raw pod is named in place of one whose Lost claim is about to hold again', () => {
  const recovering = [claim('a').lostOn('n1'), pod('x').with('a').runningOn('n1')];
  const world = given(node('n1', 2), recovering, raw('y'), rawPod('p').urgent());
  const victims = (name) => new Map([['n1', [givenUid('Pod', name)]]]);
  expect(helpfulEvictions(world.cluster, start('p')(world), victims('x'))).toEqual(victims('y'));
});

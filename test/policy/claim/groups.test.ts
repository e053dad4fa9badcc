import { expect, test } from '@jest/globals';
import { extendGroup, groupTerm, healthOf, lackOf } from '../../../policy/claim/groups.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { bookableClass, claim, group, HOUR, member, node } from '../../cases/things.js';
import { after, backingOffUntil, deleting, given, NOW } from '../given.js';

const holding = member('g-0').on('n1');

test.each([
  ['nothing', [member('g-1')], undefined, undefined],
  ['a member to create', [], 'ClaimMissing', 'g-1'],
  ['a name', [claim('g-1')], 'NameTaken', undefined],
  ['a member that has yet to go', [member('g-1').set(deleting)], 'ClaimInUse', undefined],
])('a group lacks %s', (_, things, reason, missing) => {
  const world = given(group('g', 2), member('g-0'), things);
  const lack = lackOf(world.cluster, world.group('g'));
  expect([lack?.wait.reason, lack?.missing]).toEqual([reason, missing]);
});

test.each([
  ['holds', [member('g-1').on('n2')], 'Bound', 2],
  ['has yet to be written', [member('g-1')], 'Bound', 1],
  ['cannot be written', [member('g-1'), backingOffUntil('g-1', NOW)], 'Degraded', 1],
  ['is Lost', [member('g-1').lostOn('n2')], 'Degraded', 1],
  ['is missing', [], 'Degraded', 1],
])('a granted group whose second member %s', (_, things, phase, readyReplicas) => {
  const world = given(group('g', 2).grantedOn(['n1', 'n2']), holding, things);
  expect(healthOf(world.cluster, world.group('g'))).toMatchObject({ phase, readyReplicas });
});

test('a duration counts from the grant', () => {
  const world = given(group('g', 1).grantedOn(['n1']).lasting('2h'), after(HOUR));
  expect(groupTerm(world.cluster, world.group('g'))).toEqual({ from: NOW, until: NOW + 2 * HOUR });
});

test.each([
  [3, { assignments: [{ node: 'n1', claims: { length: 2 } }] }],
  [2, { wait: { reason: 'Capacity' } }],
])('members that share a node of %i are extended together past a booking', (units, result) => {
  const members = ['g-0', 'g-1'].map((name) => member(name).on('n1').term(0, HOUR));
  const owner = group('g', 2).grantedOn(['n1', 'n1'], { allocation: { until: timestamp(NOW + HOUR) } });
  const world = given(
    bookableClass(),
    node('n1', units),
    owner,
    members,
    claim('next')
      .on('n1')
      .term(2 * HOUR),
  );
  expect(extendGroup(world.cluster, world.group('g'), NOW + 3 * HOUR)).toMatchObject(result);
});

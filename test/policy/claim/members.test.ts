import { expect, test } from '@jest/globals';
import { dueTo, groupRefusal, isStray, stands } from '../../../policy/claim/members.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { group, HOUR, member, node } from '../../cases/things.js';
import { deleting, given, NOW } from '../given.js';

const granted = (until?: number) =>
  group('g', 2).grantedOn(['n1', 'n2'], { allocation: { until: until && timestamp(NOW + until) } });
const remade = (name = 'g-0') => member(name).set({ metadata: { uid: `new ${name}` } });

test.each([
  ['its node, while it is Pending', [granted(), member('g-0')], { node: 'n1' }],
  ['nothing once it holds', [granted(), member('g-0').on('n2').granted()], undefined],
  ['nothing if it was made again', [granted(), remade()], undefined],
  ['nothing while it is being deleted', [granted(), member('g-0').set(deleting)], undefined],
  [
    'a later end, where it is',
    [granted(2 * HOUR), member('g-0').on('n2').term(0, HOUR)],
    { node: 'n2', allocation: { until: NOW + 2 * HOUR } },
  ],
])('a member is due %s', (_, things, due) => {
  const world = given(node('n1', 1), node('n2', 1), things);
  expect([dueTo(world.cluster, world.claim('g-0'))]).toMatchObject([due]);
  if (due) expect(world.node(due.node).free('nvidia.com/L40S')).toBe(0);
});

test.each([
  ['beside one that holds', [granted(), remade(), member('g-1').on('n2')], true],
  ['of a grant with no member left', [granted(), remade(), remade('g-1')], false],
  ['of a Pending group', [group('g', 2), member('g-0')], false],
])('whether a member may be placed alone: %s', (_, things, may) => {
  const world = given(things);
  expect(stands(world.cluster, world.group('g'))).toBe(may);
  expect(groupRefusal(world.cluster, world.claim('g-0'))?.reason).toBe(may ? undefined : 'Group');
});

test.each([
  ['whose group is gone', [member('g-0')], true],
  ['whose group cannot be read', [member('g-0'), { knows: () => false }], false],
  ['whose count was edited', [group('g', 2), member('g-0', 2)], true],
  ['that holds while its group does not', [group('g', 2), member('g-0').on('n1')], true],
  ['that waits with its group', [group('g', 2), member('g-0')], false],
])('whether a member is a stray: one %s', (_, things, expected) => {
  const world = given(things);
  expect(isStray(world.cluster, world.claim('g-0'))).toBe(expected);
});

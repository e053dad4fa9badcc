import { expect, test } from '@jest/globals';
import { askedOf, groupOf, membersOf, selectorOf } from '../../../policy/model/group.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { claim, group, HOUR, member } from '../../cases/things.js';
import { given, names, NOW } from '../given.js';

const inRackA = (more = {}) =>
  group('g', 2)
    .within('rack')
    .grantedOn(['n1', 'n2'], { domain: 'a', ...more });

test("a member is a claim with the group's name in its label, and its UID as owner", () => {
  const stale = member('g-1').set({ metadata: { ownerReferences: null } });
  const world = given(group('g', 3), member('g-0'), stale, claim('g-2'));
  expect(names(membersOf(world.cluster, world.group('g')))).toEqual(['g-0']);
  expect(['g-0', 'g-1', 'g-2'].map((name) => groupOf(world.cluster, world.claim(name))?.name)).toEqual([
    'g',
    undefined,
    undefined,
  ]);
});

test.each([
  ['a Pending group', group('g', 2).within('rack'), { zone: 'z' }],
  ['a granted group', inRackA(), { zone: 'z', rack: 'a' }],
])('the selector of a member of %s', (_, owner, selector) => {
  const world = given(owner, member('g-0').selecting({ zone: 'z' }));
  expect(selectorOf(world.cluster, world.claim('g-0'))).toEqual(selector);
});

test.each([
  ['that its group asks for', group('g', 2).endingIn(HOUR), NOW + HOUR],
  [
    'that its group has',
    inRackA({ allocation: { until: timestamp(NOW + HOUR) } }).endingIn(9 * HOUR),
    NOW + HOUR,
  ],
  ['that has passed, once its group has expired', group('g', 2).set({ status: { phase: 'Expired' } }), 0],
])('a member asks for the end %s', (_, owner, endsAt) => {
  const world = given(owner, member('g-0').endingIn(5 * HOUR));
  expect(askedOf(world.cluster, world.claim('g-0')).endsAt).toBe(endsAt);
});

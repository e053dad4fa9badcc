import { expect, test } from '@jest/globals';
import { heldOn, isUnused } from '../../../policy/model/claim.js';
import { claim } from '../../cases/things.js';
import { given } from '../given.js';

test.each([
  ['Pending', claim('a'), undefined],
  ['Bound', claim('a').on('n1'), 'n1'],
  ['Attached', claim('a').on('n1').attachedTo('v'), 'n1'],
  ['Lost', claim('a').lostOn('n1'), undefined],
])('where a claim holds when it is %s', (_, thing, place) => {
  expect(heldOn(given(thing).claim('a'))).toBe(place);
});

test('only a Bound or a Booked claim is unused', () => {
  const phases = ['Pending', 'Booked', 'Bound', 'Attached', 'Lost', 'Expired'];
  expect(phases.filter((phase) => isUnused({ phase }))).toEqual(['Booked', 'Bound']);
});

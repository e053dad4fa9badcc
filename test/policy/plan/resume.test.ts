import { expect, test } from '@jest/globals';
import { resumption } from '../../../policy/plan/resume.js';
import { budget, claim, node } from '../../cases/things.js';
import { announcing, given, L40S } from '../given.js';

const a = () =>
  claim('a')
    .on('n1')
    .set(announcing('n2', { a: 'n1', b: 'n1' }));

test.each([
  ['both claims have yet to move', [a(), claim('b', 2).on('n1')], 'a b', 3, true],
  ['one has arrived', [a(), claim('b', 2).on('n2')], 'a b', 1, true],
  ['one is gone', [a()], 'a', 1, true],
  ["one is another tenant's", [a(), claim('b').on('n1').of('other')], 'a', 1, true],
  ['a move needs no budget', [budget({ l40s: 0 }), a(), claim('b').on('n1')], 'a b', 2, true],
  ['a Pending member just fits its budget', [budget({ l40s: 2 }), a(), claim('b')], 'a b', 2, true],
  ['its budget has been given away', [budget({ l40s: 1 }), a(), claim('b')], 'a b', 2, false],
  ["a member's class is gone", [a(), claim('b', 1, 'a100').on('n1')], 'a b', 1, false],
])('what is left of a move when %s', (_, things, claims, units, allowed) => {
  const world = given(node('n1', 4), node('n2', 4), things);
  const members = claims.split(' ').map((name) => ({ name }));
  expect(resumption(world.cluster, world.claim('a'))).toMatchObject({
    rest: { node: 'n2', cause: 'resume', claims: members, needs: { [L40S]: units } },
    allowed,
  });
});

test('a claim that announces no move has nothing to resume', () => {
  const world = given(claim('a').on('n1'));
  expect(resumption(world.cluster, world.claim('a'))).toBeUndefined();
});

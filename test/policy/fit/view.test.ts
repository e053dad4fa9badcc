import { expect, test } from '@jest/globals';
import { changeRequest, growth } from '../../../policy/claim/changes.js';
import { pod } from '../../cases/consumers.js';
import { bookableClass, claim, HOUR, node } from '../../cases/things.js';
import { assumed, given, L40S } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const booking = () =>
  claim('b', 3)
    .on('n1')
    .term(5 * HOUR, 9 * HOUR, 3);
const short = () => claim('a').lasting('1h');
const growing = ({ cluster, claim }) => changeRequest(cluster, claim('a'), growth(cluster, claim('a')));
const without = (world) => order(1, 'l40s', { without: [world.claim('b')] })(world);

test.each([
  ['an order with no end', [booking()], order(), 1],
  ['one that ends in time', [booking(), short()], idle('a'), 4],
  [
    'its pod, which asks for more than its claim',
    [booking(), short(), pod('p').with('a').asking(2)],
    start('p'),
    1,
  ],
  ['the booking itself', [booking()], idle('b'), 4],
  ['an order for which the booking would move', [booking()], without, 4],
  ['a hold', [claim('a', 2).on('n1')], idle('a'), 2],
  ['a hold that grows', [claim('a', 3).on('n1').granted(undefined, 2)], growing, 4],
  ['an order with room kept for it', [claim('a'), assumed('n1', ['a'])], idle('a'), 4],
])('what is free of 4 as %s sees it', (_, things, ask, free) => {
  const world = given(bookableClass(), node('n1', 4), things);
  expect(demandOf(world, ask).cluster.node('n1').free(L40S)).toBe(free);
});

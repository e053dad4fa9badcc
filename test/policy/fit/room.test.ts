import { expect, test } from '@jest/globals';
import { leftover, needsOn, shortfall, stillHasRoom } from '../../../policy/fit/room.js';
import { total } from '../../../policy/model/units.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { assumed, given, L40S, reserved } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const a = (count) => claim('a', count).on('n1');
const bypassing = (count) => rawPod('raw', count).runningOn('n1');

test.each([
  ['an order leaves some', [], order(3), 3, 0, 1],
  ['an order fits exactly', [], order(4), 4, 0, 0],
  ['an order is one too large', [], order(5), 5, 1, undefined],
  ['an order must also make up for overbooking', [bypassing(5)], order(1), 1, 2, undefined],
  ['a hold needs nothing', [a(3)], idle('a'), 0, 0, 1],
  ['a hold fits an overbooked node', [a(3), bypassing(2)], idle('a'), 0, 0, 0],
  ['a hold cannot start on more than is allocatable', [a(5)], idle('a'), 0, 0, undefined],
  ['a hold elsewhere needs it all', [claim('a', 3).on('n2')], idle('a'), 3, 0, 1],
  ['a pod needs what its claim does not cover', [a(1), pod('p').with('a').asking(3)], start('p'), 2, 0, 1],
  ['both resources count', [pod('p').with(template(1), template(1, 'h100'))], start('p'), 2, 0, 4],
  [
    'either resource may be short',
    [pod('p').with(template(1), template(3, 'h100'))],
    start('p'),
    4,
    1,
    undefined,
  ],
])('needed, missing and left on a node of 4 and 2: %s', (_, things, ask, needed, missing, left) => {
  const world = given(node('n1', 4, { h100: 2 }), things);
  const [demand, n1] = [demandOf(world, ask), world.node('n1')];
  expect([total(needsOn(demand, 'n1')), total(shortfall(demand, n1)), leftover(demand, n1)]).toEqual([
    needed,
    missing,
    left,
  ]);
});

const allocatable = (count) => (world) =>
  world.ledger.put('nodes', 'n1', count && { ...world.node('n1').node, allocatable: { [L40S]: count } });

test.each([
  ['nothing has happened', [], true],
  ['a spare card has failed', [allocatable(2)], true],
  ['one more has failed', [allocatable(1)], false],
  ['the node is gone', [allocatable(undefined)], false],
  ['an assumed reservation overlaps it, and gives way', [rawPod('p', 3), assumed('n1', [], 'p')], true],
])('a reservation of 2 on a node of 3 still has room when %s', (_, things, verdict) => {
  const { cluster } = given(node('n1', 3), claim('a', 2), reserved('n1', ['a']), things);
  expect(stillHasRoom(cluster, { node: 'n1', needs: { [L40S]: 2 }, claims: [] })).toBe(verdict);
});

import { expect, test } from '@jest/globals';
import { assign } from '../../../policy/fit/room.js';
import { makeRoom } from '../../../policy/plan/make-room.js';
import { pod, rawPod, template, vm } from '../../cases/consumers.js';
import { claim, nameIs, node } from '../../cases/things.js';
import { backingOffUntil, given, L40S, massFailure, names, NOW, settings } from '../given.js';
import { demandOf, order, start } from '../requests.js';

const hold = (name, on, count = 1) => claim(name, count).on(on);
const busy = (on, count) => rawPod(`on-${on}`, count).runningOn(on);
const split = [node('n1', 2), node('n2', 2), hold('a', 'n1'), hold('b', 'n2')];
const asking = (count, options) => order(count, 'l40s', options);

function outcome(things, ask) {
  const world = given(things);
  const room = makeRoom(world.cluster, demandOf(world, ask));
  return (
    room &&
    [room.node.name, ...room.moves.map((move) => `${names(move.claims).join('+')}>${move.node}`)].join(' ')
  );
}

test.each([
  ['of equal nodes, the first by name is cleared', split, order(2), 'n1 a>n2'],
  [
    'the node that lacks least is cleared',
    [node('n1', 4), node('n2', 4), hold('a', 'n1', 2), hold('b', 'n2')],
    order(4),
    'n2 b>n1',
  ],
  [
    'a hold moves to its best fit',
    [node('n1', 4), node('n2', 3), node('n3', 2), hold('a', 'n1')],
    order(4),
    'n1 a>n3',
  ],
  [
    'the smallest set that is enough moves',
    [node('n1', 7), node('n2', 2), node('n3', 1), hold('a', 'n1', 2), hold('b', 'n1'), busy('n1', 2)],
    order(3),
    'n1 b>n3',
  ],
  [
    'one large set moves before two small ones',
    [node('n1', 5), node('n2', 2), hold('a', 'n1', 2), hold('b', 'n1'), hold('c', 'n1')],
    order(3),
    'n1 a>n2',
  ],
  [
    'a set with nowhere to go is skipped, and no unit is given twice',
    [node('n1', 5), node('n2', 1), node('n3', 1), hold('a', 'n1', 2), hold('b', 'n1'), hold('c', 'n1')],
    order(3),
    'n1 c>n2 b>n3',
  ],
  [
    'a hold of another resource is left alone',
    [node('n1', 2, { h100: 1 }), node('n2', 1, { h100: 1 }), hold('a', 'n1'), claim('h', 1, 'h100').on('n1')],
    order(2),
    'n1 a>n2',
  ],
  [
    "a stopped VM's hold goes only where the VM can",
    [...split, vm('v').with('a').requiring(nameIs('n1'))],
    order(2),
    'n2 b>n1',
  ],
  ['a hold that is backing off stays', [...split, backingOffUntil('a', NOW + 1)], order(2), 'n2 b>n1'],
  ['only a feasible node is cleared', split, asking(2, { feasible: ['n2'] }), 'n2 b>n1'],
  [
    'only one that the request finds worth it',
    split,
    asking(2, { makeRoom: { mayClear: ({ name }) => name === 'n2' } }),
    'n2 b>n1',
  ],
  [
    'only one that the other filters pass',
    [...split, pod('p').with(template(2)).requiring(nameIs('n2'))],
    start('p', { makeRoom: {} }),
    'n2 b>n1',
  ],
  [
    'a set counts what it holds already',
    [node('n1', 2), node('n2', 1), hold('a', 'n1'), hold('b', 'n1'), pod('p').with('a', template())],
    start('p', { makeRoom: {} }),
    'n1 b>n2',
  ],
])('%s', (_, things, ask, expected) => {
  expect(outcome(things, ask)).toBe(expected);
});

test.each([
  ['the request does not ask for it', split, asking(2, { makeRoom: undefined })],
  ['the request puts off the search', split, asking(2, { makeRoom: { maySearch: () => false } })],
  ['compaction is off', [...split, settings({ compaction: false })], order(2)],
  ['there is a mass failure', [...split, massFailure], order(2)],
  ['too little is free in all', [...split, busy('n2', 1)], order(2)],
  [
    'only running pods are in the way',
    [node('n1', 2), node('n2', 2), busy('n1', 1), busy('n2', 1)],
    order(2),
  ],
  [
    'the free units are behind a cordon',
    [node('n1', 2), node('n2', 2).cordoned(), hold('a', 'n1')],
    order(2),
  ],
])('no room is made when %s', (_, things, ask) => {
  expect(outcome(things, ask)).toBeUndefined();
});

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

test.each([
  [8, true],
  [9, false],
])('room is made with %i moves: %s', (count, verdict) => {
  const things = [
    node('n1', count),
    ...times(count, (i) => [hold(`c${i}`, 'n1'), node(`spare${i}`, 1)]).flat(),
  ];
  expect(outcome(things, order(count)) !== undefined).toBe(verdict);
});

test.each([
  [63, 'z a>spare0'],
  [64, undefined],
])('after %i nodes that cannot be cleared, the next gives %s', (count, expected) => {
  const stuck = times(count, (i) => [node(`n${i}`, 3), hold(`c${i}`, `n${i}`, 2)]).flat();
  const spares = times(2, (i) => node(`spare${i}`, 1));
  const last = [node('z', 3), hold('a', 'z'), busy('z', 1)];
  const onlySpare = vm('v').with('a').requiring(nameIs('spare0'));
  expect(outcome([...stuck, ...spares, ...last, onlySpare], order(2))).toBe(expected);
});

test('an assignment has the claims that exist, and needs only what the node does not hold', () => {
  const world = given(split, pod('p').with('a', template(2)));
  expect(assign(demandOf(world, start('p')), 'n1')).toMatchObject({
    node: 'n1',
    cause: 'start',
    claims: [{ name: 'a' }],
    pod: { name: 'p' },
    attach: { kind: 'pod', name: 'p' },
    needs: { [L40S]: 2 },
  });
});

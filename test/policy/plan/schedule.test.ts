import { expect, test } from '@jest/globals';
import { NODES, ON } from '../../../policy/model/wait.js';
import { schedule } from '../../../policy/plan/schedule.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import {
  ACME,
  budget,
  claim,
  disk,
  gpuClass,
  HOUR,
  MINUTE,
  nameIs,
  node,
  stayClass,
  vgpuClass,
} from '../../cases/things.js';
import { backingOffUntil, given, H100, L40S, names, nominatedFor, NOW } from '../given.js';
import { idle, order, start } from '../requests.js';

const [n1, n2] = [() => node('n1', 4), () => node('n2', 2)];
const a = (count = 1) => claim('a', count).on('n1');
const p = () => pod('p').with('a');
const otherNodes = expect.objectContaining({ room: [NODES] });
const mayMakeRoom = { makeRoom: {} };
/** A set of 2 on the cordoned n1 would fit n2, if b moved to n3. */
const behindCordon = [n1().cordoned(), n2(), node('n3', 1), a(2), claim('b').on('n2')];

function run(things, ask) {
  const world = given(things);
  return schedule(world.cluster, ask(world));
}

test.each([
  ['an order goes to the best fit', [n1(), n2()], order(), 'gather n2'],
  ['a set stays, though another node fits better', [n1(), n2(), a(), p()], start('p'), 'stay n1'],
  ['it grows where it holds', [n1(), n2(), a(), pod('p').with('a', template())], start('p'), 'stay n1'],
  [
    'it leaves a node that is not feasible',
    [n1(), n2(), a(), p()],
    start('p', { feasible: ['n2'] }),
    'gather n2',
  ],
  ['it leaves a node that has refused it', [n1(), n2(), a().rejecting('n1'), p()], start('p'), 'gather n2'],
  [
    'a scattered set is gathered',
    [n1(), n2(), a(), claim('b').on('n2'), pod('p').with('a', 'b')],
    start('p'),
    'gather n2',
  ],
  [
    'a nominated node beats the best fit',
    [n1(), n2(), rawPod('p').set(nominatedFor('n1'))],
    start('p'),
    'gather n1',
  ],
  ['unless it does not fit', [n1(), n2(), rawPod('p', 3).set(nominatedFor('n2'))], start('p'), 'gather n1'],
  ['or the set can stay', [n1(), n2(), a(), p().set(nominatedFor('n2'))], start('p'), 'stay n1'],
  ['a set leaves a cordoned node', [n1().cordoned(), n2(), a(), p()], start('p'), 'gather n2'],
  [
    'with nowhere to go it waits out the cordon',
    [n1().cordoned(), n2(), a(3), p()],
    start('p'),
    'cordoned n1',
  ],
  [
    'so does a Stay claim, whatever is free',
    [stayClass(), n1().cordoned(), n2(), a(), p()],
    start('p'),
    'cordoned n1',
  ],
  [
    'unless its node cannot keep it',
    [stayClass(), n1().cordoned().notReadyFor(HOUR), n2(), a()],
    idle('a'),
    'gather n2',
  ],
  ['room is made for an order', [n1(), n2(), a()], order(4), 'gather n1 after a>n2'],
  ['and for an idle set behind a cordon', behindCordon, idle('a', mayMakeRoom), 'gather n2 after b>n3'],
  ['but not for a consumer there', [...behindCordon, p()], start('p', mayMakeRoom), 'cordoned n1'],
])('%s', (_, things, ask, expected) => {
  const { how, plan } = run(things, ask);
  const moves = plan?.moves.map((move) => ` after ${names(move.claims)}>${move.node}`).join('');
  expect(`${how} ${plan?.assignment.node}${moves}`).toBe(expected);
});

const room = expect.objectContaining({ room: expect.arrayContaining([L40S]) });
const rejectionEnds = { at: NOW + 10 * MINUTE };

test.each([
  ['its class is missing', [n1()], order(1, 'a100'), 'ClassNotFound', [ON.class('a100')]],
  [
    'it is over budget',
    [n1(), budget({ l40s: 0 })],
    order(),
    'Budget',
    [ON.refund(ACME), ON.namespace(ACME)],
  ],
  [
    'its namespace is not entitled',
    [vgpuClass('small')],
    order(1, 'small'),
    'NotEntitled',
    [ON.namespace(ACME)],
  ],
  ['it is above maxCount', [gpuClass('l40s', { maxCount: 1 })], order(2), 'MaxCount', [ON.class('l40s')]],
  [
    'its write was refused',
    [n1(), claim('a'), backingOffUntil('a', NOW + 1)],
    idle('a'),
    'WriteRefused',
    [{ at: NOW + 1 }],
  ],
  ['no node is large enough', [n1()], order(5), 'Capacity', [otherNodes, ON.class('l40s')]],
  ['the nodes that are large enough are full', [n1(), a(4)], order(), 'Capacity', [room]],
  ['the only room is behind a cordon', [n1().cordoned()], order(), 'Capacity', [otherNodes]],
  [
    'its volume is on a full node',
    [n1(), n2(), ...disk('d', 'n2'), a(3), p().mounting('d')],
    start('p'),
    'NodeAffinity',
    [room, ON.volume('pv-d')],
  ],
  [
    'the only node has refused it',
    [n1(), a().rejecting('n1'), p()],
    start('p'),
    'NodeRejected',
    [room, rejectionEnds],
  ],
  [
    'that node is cordoned too',
    [n1().cordoned(), a().rejecting('n1'), p()],
    start('p'),
    'NodeRejected',
    [rejectionEnds],
  ],
  [
    'a Stay claim cannot grow behind a cordon',
    [stayClass(), n1().cordoned(), n2(), a(), pod('p').with('a', template())],
    start('p'),
    'Cordoned',
    [room],
  ],
  [
    'its cordoned node is not feasible',
    [stayClass(), n1().cordoned(), n2(), a(), p()],
    start('p', { feasible: ['n2'] }),
    'Cordoned',
    [room],
  ],
  [
    'an uncordon would not help it',
    [stayClass(), n1().cordoned(), n2(), a(), p().requiring(nameIs('n2'))],
    start('p'),
    'NodeAffinity',
    [room],
  ],
])('it waits when %s', (_, things, ask, reason, hints) => {
  expect(run(things, ask)).toMatchObject({ wait: { reason }, retryOn: expect.arrayContaining(hints) });
});

test.each([
  [`No eligible node has room for 4 ${L40S}.`, [n1(), a(), rawPod('p', 4)]],
  [`The largest node has 4 ${L40S}, so 5 need a GPUClaimGroup, which spans nodes.`, [n1(), rawPod('p', 5)]],
  [
    `No eligible node has room for 1 ${L40S} and 1 ${H100}: GPUClaim a (Bound, n1), GPUClaim p-gpu-1 (Pending).`,
    [n1(), a(), pod('p').with('a', template(1, 'h100'))],
  ],
  [
    'A claim whose class has onCordon: Stay keeps its set on a cordoned node: GPUClaim a (Bound, n1). Uncordon the node.',
    [stayClass(), n1().cordoned(), a(), p().asking(5)],
  ],
])('it says: %s', (message, things) => {
  expect(run(things, start('p')).wait.message).toBe(message);
});

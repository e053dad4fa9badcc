import { expect, test } from '@jest/globals';
import {
  isMassFailure,
  lastCalm,
  lostCapacity,
  lostClaims,
  mustMove,
  reasonToMove,
} from '../../../policy/claim/health.js';
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';
import { launcher, pod, rawPod, vm, vmi } from '../../cases/consumers.js';
import { claim, gpuClass, HOUR, node, stayClass } from '../../cases/things.js';
import {
  after,
  assumed,
  attachedTo,
  given,
  L40S,
  massFailure,
  names,
  NOW,
  pinnedTo,
  reserved,
} from '../given.js';

const GRACE = DEFAULT_SETTINGS.lostGrace;
const n1 = (count = 2) => node('n1', count);
const hold = (name, count = 1) => claim(name, count).on('n1');
const a = hold('a');
const user = (name) => pod(`uses-${name}`).with(name).runningOn('n1');
const bypassing = (count) => rawPod('raw', count).runningOn('n1');
const pinned = [
  hold('a').set(attachedTo('vmi/v', 'l')),
  vm('v').with('a'),
  vmi('v').with('a'),
  launcher('l', 'v').set(pinnedTo('n1')),
];
const selecting = gpuClass('l40s', { nodeSelector: { rack: 'r1' } });
const calmFor = (ms) => ({ calmSince: () => NOW - ms });

test.each([
  ['its node is well', [n1(), a], undefined],
  ['it is Lost already', [claim('a').lostOn('n1')], undefined],
  ['its node is gone', [a], 'Gone'],
  ['its node is gone in a mass failure', [a, massFailure], undefined],
  [
    'its class is gone, within the grace',
    [n1(), claim('a', 1, 'a100').on('n1'), after(GRACE - 1)],
    undefined,
  ],
  ['its class is gone, past the grace', [n1(), claim('a', 1, 'a100').on('n1'), after(GRACE)], 'NotServed'],
  ['its node has left the class, within the grace', [selecting, n1(), a, after(GRACE - 1)], undefined],
  ['that is past the grace, even in use', [selecting, n1(), a, user('a'), after(GRACE)], 'NotServed'],
  ['that is during maintenance', [selecting, n1().inMaintenanceFor(HOUR), a, after(GRACE)], undefined],
  ['that is in a mass failure', [selecting, n1(), a, massFailure, after(GRACE)], undefined],
  ['its own selector fails, within the grace', [n1(), hold('a').selecting({ rack: 'r1' })], undefined],
  ['that is past the grace', [n1(), hold('a').selecting({ rack: 'r1' }), after(GRACE)], 'NotServed'],
  ['its node is down, with a second of grace left', [n1().notReadyFor(GRACE - 1000), a], undefined],
  ['the grace is over, even in use', [n1().notReadyFor(GRACE), a, user('a')], 'Down'],
  ['a mass failure ended less than a grace ago', [n1().notReadyFor(HOUR), a, calmFor(GRACE - 1)], undefined],
  ['it ended a whole grace ago', [n1().notReadyFor(HOUR), a, calmFor(GRACE)], 'Down'],
  ['its node is short, within the grace', [n1(0), a, after(GRACE - 1)], undefined],
  ['its node is short, past the grace', [n1(0), a, after(GRACE)], 'Short'],
  ['it is in use there', [n1(0), a, user('a'), after(GRACE)], undefined],
  ['it is only pinned there', [n1(0), ...pinned, after(GRACE)], 'Short'],
  ['what is left goes to it, as the older', [n1(1), a, hold('b'), after(GRACE)], undefined],
  ['what is left goes to an older hold', [n1(1), hold('b'), a, after(GRACE)], 'Short'],
  ['what is left goes to a younger one in use', [n1(1), a, hold('b'), user('b'), after(GRACE)], 'Short'],
  ['it is pinned, and the older one idle', [n1(1), hold('b'), ...pinned, after(GRACE)], undefined],
  ['the older one is too large to stay', [n1(1), hold('b', 2), a, after(GRACE)], undefined],
  [
    'the older one is leaving',
    [n1(1), node('n2', 1), hold('b'), a, reserved('n2', ['b']), after(GRACE)],
    undefined,
  ],
  [
    'the older one only might',
    [n1(1), node('n2', 1), hold('b'), a, assumed('n2', ['b']), after(GRACE)],
    'Short',
  ],
  ['its node is cordoned', [n1().cordoned(), a], 'Cordoned'],
  [
    'its last run was too large to remember',
    [n1().cordoned(), hold('a').lastRunBy('pod/p', { incomplete: true })],
    undefined,
  ],
  ['its class stays through a cordon', [stayClass(), n1().cordoned(), a], undefined],
  ['it is in use behind a cordon', [n1().cordoned(), a, user('a')], undefined],
  ['it is pinned behind a cordon', [n1().cordoned(), ...pinned], undefined],
  ['a raw pod fills the rest of its node', [n1(), a, bypassing(1)], undefined],
  ['a raw pod has overbooked its node', [n1(), a, bypassing(2)], 'Crowded'],
  ['a younger hold gives way to that pod', [n1(), a, hold('b'), bypassing(1)], undefined],
  [
    'a hold of another resource is no rival',
    [node('n1', 2, { h100: 1 }), claim('h', 1, 'h100').on('n1'), a, hold('b'), bypassing(1)],
    undefined,
  ],
  ['the overbooking may be a dip', [n1(0), a, bypassing(1)], undefined],
])('why a claim moves when %s', (_, things, reason) => {
  const world = given(things);
  expect(reasonToMove(world.cluster, world.claim('a'))).toBe(reason);
});

test('a hold must leave a node that cannot keep it, and only had better leave the others', () => {
  const reasons = ['Gone', 'NotServed', 'Down', 'Short', 'Cordoned', 'Crowded', undefined];
  expect(reasons.filter(mustMove)).toEqual(['Gone', 'NotServed', 'Down', 'Short']);
});

test('a node under maintenance has lost no capacity', () => {
  const world = given(n1().notReadyFor(HOUR).inMaintenanceFor(HOUR));
  expect(lostCapacity(world.cluster, world.node('n1').node, L40S)).toBeUndefined();
});

test.each([
  [2, 2, false],
  [3, 8, true],
  [3, 9, false],
  [4, 9, true],
])('%i of %i nodes down is a mass failure: %s', (notReady, nodes, verdict) => {
  expect(isMassFailure(notReady, nodes)).toBe(verdict);
});

test.each([
  [[10, 20], 0, -Infinity],
  [[20, 40, 10, 30], 0, 20],
  [[10, 20], 2, 20],
])('after recoveries at %j, with %i of 6 nodes still down, calm began at %d', (recoveries, notReady, at) => {
  expect(lastCalm(recoveries, notReady, 6)).toBe(at);
});

test.each([
  ['none, for a cordon', [n1().cordoned(), a, hold('b')], []],
  ['all on a short node, the one at fault last', [n1(1), hold('b'), a, after(GRACE)], ['b', 'a']],
  ['none on another node', [node('n2', 1), a, claim('b').on('n2')], ['a']],
])('of a set with nowhere to go, the claims to mark Lost are %s', (_, things, lost) => {
  const world = given(things);
  expect(names(lostClaims(world.cluster, ['a', 'b'].map(world.claim)))).toEqual(lost);
});

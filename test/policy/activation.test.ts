import { expect, test } from '@jest/globals';
import { isWorthClearing, NEW_POD, signatureOf, transition } from '../../policy/activation.js';
import { node } from '../cases/things.js';
import { given } from './given.js';

const among = (count, ...nodes) => ({
  count,
  has: ({ name }) => nodes.includes(name),
  toString: () => nodes.join(),
});
const refused = (count = 1) => ({ is: 'refused', feasible: among(count, 'n1') });
const fits = (best, more = {}) => ({ is: 'fits', best, isMarked: false, mayReserve: () => true, ...more });
const [nowhere, passed, resampled] = [{ is: 'fitsNowhere' }, { is: 'passed' }, { is: 'resampled' }];
const dropped = { is: 'victimsDropped', victims: new Map([['n1', ['victim']]]) };
const guessed = (...nodes) => nodes.flatMap((name) => [nowhere, fits(name)]);
const onFeasible = { bestFeasible: 'n1' };

const replay = (events) => events.reduce(({ state }, event) => transition(state, event), { state: NEW_POD });

/** The phase after the last event, and what to do about that event. */
function outcome(events) {
  const { state, nudge, next } = replay(events);
  return [state.phase.is, state.phase.node, nudge && 'nudge', next].filter(Boolean).join(' ');
}

test.each([
  ['a new pod that fits is left to kube-scheduler', [fits('n1')], 'active'],
  ['a pod that fits nowhere waits', [refused(), nowhere], 'unschedulable'],
  [
    'a feasible node beats a better guess',
    [refused(), nowhere, fits('n2', onFeasible)],
    'activated n1 nudge activate',
  ],
  [
    'where room went unused lately, it is only nudged',
    [refused(), fits('n1', { ...onFeasible, mayReserve: () => false })],
    'active nudge activate',
  ],
  [
    'a node that was not feasible is guessed at',
    [refused(), ...guessed('n2')],
    'activated n2 nudge activate',
  ],
  [
    'a guess may be denied its room',
    [refused(), nowhere, fits('n2', { mayReserve: (_, isGuess) => !isGuess })],
    'active nudge activate',
  ],
  ['a pod that nobody refused needs no nudge', guessed('n2'), 'activated n2 activate'],
  [
    'one that is marked Unschedulable does',
    [nowhere, fits('n2', { isMarked: true })],
    'activated n2 nudge activate',
  ],
  ['no guess for a pod that fitted all along', [refused(), fits('n2')], 'active passedOver'],
  ['no node is guessed twice', [refused(), ...guessed('n2', 'n2')], 'unschedulable passedOver'],
  ['a third guess is made', [refused(), ...guessed('n2', 'n3', 'n4')], 'activated n4 nudge activate'],
  ['a fourth is not', [refused(), ...guessed('n2', 'n3', 'n4', 'n5')], 'unschedulable passedOver'],
  [
    'an unused reservation ends the activation',
    [refused(), ...guessed('n2'), fits('n2')],
    'active passedOver',
  ],
  ['a cordon or a pin leaves nothing to guess', [refused(), nowhere, fits(undefined)], 'unschedulable wait'],
  ['a pod that only kube-scheduler refused waits', [fits('n1', { isMarked: true })], 'active wait'],
  ['99 feasible nodes are all that there are', [refused(99), fits('n2')], 'active passedOver'],
  ['100 may be a sample', [refused(100), fits('n2')], 'active resample'],
  ['a resample nudges', [refused(100), resampled], 'active nudge'],
  ['a 30th resample is made', [refused(100), ...Array(29).fill(resampled), fits('n2')], 'active resample'],
  ['a 31st is not', [refused(100), ...Array(30).fill(resampled), fits('n2')], 'active passedOver'],
  ['passing filter forgets the refusal', [refused(), nowhere, passed, fits('n2')], 'active'],
  ['victims that would now help earn a nudge', [dropped, { is: 'victimsWouldHelp' }], 'active nudge'],
])('%s', (_, events, expected) => {
  expect(outcome(events)).toBe(expected);
});

test.each([
  ['a bind that timed out, even once it passes', [{ is: 'bindTimedOut' }, passed], { bindTimedOut: true }],
  ['its guesses, even once it passes', [...guessed('n2'), passed], { guesses: ['n2'] }],
  ['dropped victims', [dropped], { victims: dropped.victims }],
  ['no victims once it passes', [dropped, passed], { victims: undefined }],
  ['no victims once they would help', [dropped, { is: 'victimsWouldHelp' }], { victims: undefined }],
  [
    'no feasible nodes once it is activated for one',
    [refused(), fits('n1', onFeasible)],
    { feasible: undefined },
  ],
])('a pod remembers %s', (_, events, state) => {
  expect(replay(events).state).toMatchObject(state);
});

test.each([
  ['any node, before a guess', [refused()], 'n2', true],
  ['a feasible node, after a guess', [refused(), ...guessed('n3')], 'n1', true],
  ['no other node, after a guess', [refused(), ...guessed('n3')], 'n2', false],
])('room is worth making on %s', (_, events, name, verdict) => {
  expect(isWorthClearing(replay(events).state, given(node(name, 1)).node(name))).toBe(verdict);
});

test('for a raw pod, room is worth making only on a feasible node', () => {
  const [{ state }, world] = [replay([refused()]), given(node('n1', 1), node('n2', 1))];
  expect(['n1', 'n2'].map((name) => isWorthClearing(state, world.node(name), true))).toEqual([true, false]);
});

test.each([
  ['the same history', [refused(), nowhere], true],
  ['another phase', [refused()], false],
  ['other feasible nodes', [{ is: 'refused', feasible: among(1, 'n2') }, nowhere], false],
  ['a guess behind it', [refused(), ...guessed('n2'), nowhere], false],
])("a pod with %s shares a waiting pod's signature", (_, events, verdict) => {
  expect(signatureOf(replay(events).state) === signatureOf(replay([refused(), nowhere]).state)).toBe(verdict);
});

test('a pod with dropped victims is like no other', () => {
  expect(signatureOf(replay([dropped]).state)).toBeUndefined();
});

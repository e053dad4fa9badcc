import { expect, test } from '@jest/globals';
import { isLentOut } from '../../../policy/lending/in-use.js';
import { borrower, pod, rawPod, vmi } from '../../cases/consumers.js';
import { claim, lending, node } from '../../cases/things.js';
import { given, reclaiming } from '../given.js';
import { demandOf, start } from '../requests.js';

const on = (name: string, count = 1) => borrower(name, count).runningOn('n1');
const rival = [rawPod('q'), on('b')];

test.each([
  ['a card is left', [on('b')], start('p'), false],
  ['borrowers have them all', [on('b', 2)], start('p'), true],
  ['a borrower has the CPU', [on('b').needing({ cpu: '4' })], start('p'), true],
  ['a VMI has no pod yet', [on('b', 2), vmi('vm').with('a')], start('vm'), true],
  ['the card was freed for another', [rival, reclaiming('n1', [], 'q')], start('p'), true],
  [
    'it was freed for this one first',
    [rival, reclaiming('n1', ['a'], 'p'), reclaiming('n1', [], 'q')],
    start('p'),
    false,
  ],
  ['kube-scheduler has seen the borrowers go', [on('b', 2)], start('p', { feasible: ['n1'] }), false],
  [
    'kube-scheduler offers what was freed for another',
    [rival, reclaiming('n1', [], 'q')],
    start('p', { feasible: ['n1'] }),
    true,
  ],
])('whether a node is lent out when %s', (_, parts, ask, expected) => {
  const owner = [claim('a').on('n1'), pod('p').with('a').needing({ cpu: '1' })];
  const world = given(lending(), node('n1', 2).having({ cpu: 4 }), owner, parts.flat());
  expect(isLentOut(demandOf(world, ask), 'n1')).toBe(expected);
});

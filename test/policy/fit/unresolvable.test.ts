import { expect, test } from '@jest/globals';
import { whyUnresolvable } from '../../../policy/fit/unresolvable.js';
import { rawPod } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { given } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const east = () => claim('a').selecting({ zone: 'east' });

test.each([
  ['a node has room', [node('n1', 2)], order(2), undefined],
  ['a node is only full', [node('n1', 2), claim('a', 2).on('n1')], order(2), undefined],
  ['a node has only refused it', [node('n1', 2), claim('a').rejecting('n1')], idle('a'), undefined],
  ['no node is large enough', [node('n1', 2), node('n2', 2)], order(3), 'Full'],
  ['the large node is cordoned', [node('n1', 2), node('n2', 4).cordoned()], order(3), 'Full'],
  ['no node has its label', [node('n1', 1), claim('b').on('n1'), east()], idle('a'), 'NodeAffinity'],
  ['it holds', [node('n1', 1).cordoned(), claim('a').on('n1')], idle('a'), undefined],
  ['kube-scheduler asks', [node('n1', 1), rawPod('p', 2)], start('p', { feasible: ['n1'] }), undefined],
])('%s', (_, things, ask, reason) => {
  expect(whyUnresolvable(demandOf(given(things), ask))?.reason).toBe(reason);
});

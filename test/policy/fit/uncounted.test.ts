import { expect, test } from '@jest/globals';
import { isUncounted } from '../../../policy/fit/uncounted.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import { claim, HOUR, node } from '../../cases/things.js';
import { given, H100, L40S } from '../given.js';
import { demandOf, start } from '../requests.js';

const without = (others = {}) =>
  node('n1', 0, others).set({ status: { allocatable: { [L40S]: null }, capacity: { [L40S]: null } } });
const alsoH100 = { spec: { overhead: { [H100]: '1' } } };

test.each([
  ['the node lacks its resource', [without(), rawPod('p')], true],
  ['the node has only another GPU', [without({ h100: 1 }), rawPod('p')], true],
  ['the node does not exist', [rawPod('p')], true],
  ['another raw pod runs there', [without(), rawPod('q').runningOn('n1'), rawPod('p')], true],
  ['the node has none of them at the moment', [node('n1', 0), rawPod('p')], false],
  ['its capacity still shows them', [node('n1', 1).having({ [L40S]: null }), rawPod('p')], false],
  ['it asks for a GPU that is counted too', [without({ h100: 1 }), rawPod('p').set(alsoH100)], false],
  ['a claim holds there', [without(), claim('a').on('n1'), rawPod('p')], false],
  ['the node is under maintenance', [without().inMaintenanceFor(HOUR), rawPod('p')], false],
  ['it has a claim', [without(), pod('p').with(template())], false],
])('whether a pod is no business of ours when %s', (_, things, verdict) => {
  expect(isUncounted(demandOf(given(things), start('p')), 'n1')).toBe(verdict);
});

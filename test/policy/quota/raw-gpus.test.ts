import { expect, test } from '@jest/globals';
import { preFilter } from '../../../policy/fit/demand.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { ACME, claim, node } from '../../cases/things.js';
import { given, settings } from '../given.js';
import { start } from '../requests.js';

const forbidden = { rawGpus: 'forbidden' };
const asking = (gpus) => pod('p').with('a').asking(gpus);

test.each([
  ['more than its claims have', forbidden, asking(2), 'Budget'],
  ['what its claims have', forbidden, asking(1), undefined],
  ['more, where that is allowed', {}, asking(2), undefined],
  ['more, in a namespace that may', { ...forbidden, rawGpuNamespaces: [ACME] }, asking(2), undefined],
  ['GPUs with no claim, which only admission can judge', forbidden, rawPod('p'), undefined],
])('a pod that asks for %s', (_, changes, consumer, reason) => {
  const world = given(node('n1', 8), settings(changes), claim('a').on('n1'), consumer);
  expect(preFilter(world.cluster, start('p')(world)).reason).toBe(reason);
});

import { expect, test } from '@jest/globals';
import { strayKeys, usedToWrite } from '../../../policy/quota/status.js';
import { ACME, budget, claim, node } from '../../cases/things.js';
import { given } from '../given.js';

const [L40S, TOTAL] = ['gpu.cozystack.io/l40s', 'gpu.cozystack.io/total'];
const showing = (used) => budget({ l40s: 4 }).set({ status: { used: { [L40S]: used } } });
const held = claim('a', 2).on('n1');

function quotaOf(things) {
  const { cluster } = given(node('n1', 8), things);
  return [cluster, cluster.objects.quotas.get(`${ACME}/gpus`)] as const;
}

test.each([
  ['nothing is held', [budget({ l40s: 4 })], {}],
  ['a hold', [budget({ l40s: 4 }), held], { [L40S]: 2 }],
  ['a Lost claim', [budget({ l40s: 4 }), claim('a').lostOn('gone')], { [L40S]: 1 }],
  ["a Pending claim, and another's", [budget({ l40s: 4 }), claim('a'), claim('b').of('other').on('n1')], {}],
  [
    'two classes',
    [budget({ l40s: 4, total: 4 }), held, claim('b', 1, 'h100').on('n1')],
    { [L40S]: 2, [TOTAL]: 3 },
  ],
  ['the figure is right', [showing('2'), held], {}],
  ['the hold has gone', [showing('2')], { [L40S]: 0 }],
  ['the `requests.` form', [budget({ [`requests.${L40S}`]: 4 }), held], {}],
])('what to write: %s', (_, things, wanted) => {
  expect(usedToWrite(...quotaOf(things))).toEqual(wanted);
});

test.each([
  [L40S, false],
  [TOTAL, false],
  [`requests.${L40S}`, false],
  ['gpu.cozystack.io/L40S', true],
  ['gpu.cozystack.io/l40', true],
  ['requests.gpu.cozystack.io/l40', true],
])('%s names no class: %s', (key, stray) => {
  const [, quota] = quotaOf([budget({ [key]: 1 })]);
  expect(strayKeys(quota, (name) => name === 'l40s').map(({ key }) => key)).toEqual(stray ? [key] : []);
});

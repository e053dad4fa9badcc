import { expect, test } from '@jest/globals';
import { budgetsOf, usageOf } from '../../../policy/quota/usage.js';
import { resourceOf } from '../../../src/sandbox/builders.js';
import { rawPod } from '../../cases/consumers.js';
import { ACME, budget, claim, tenant } from '../../cases/things.js';
import { given } from '../given.js';

test("a namespace has its own quotas and the budgets of the tenants above it, and no stranger's", () => {
  const { cluster } = given(
    budget({ total: 1 }),
    tenant('acme', { total: 1 }),
    tenant('other', { total: 1 }),
  );
  const owners = (scope) => budgetsOf(cluster, scope).map(({ owner }) => owner);
  expect(owners(ACME)).toEqual(['ResourceQuota gpus', `tenant ${ACME}`]);
  expect(owners(`${ACME}-dev`)).toEqual([`tenant ${ACME}`]);
});

test.each([
  ['units', false, 'l40s', 1],
  ['units', false, 'total', 3],
  ['units', true, 'total', 7],
  ['ofResource', false, resourceOf('l40s'), 9],
])('usage: %s, with the subtree %s, of %s is %i', (measure, subtree, key, used) => {
  const { cluster } = given(
    claim('a').on('n1'),
    claim('b', 2, 'h100').on('n1'),
    claim('c', 4).on('n1').of('acme-dev'),
    rawPod('p', 8).runningOn('n1'),
  );
  expect(usageOf(cluster)[measure](ACME, subtree, key)).toBe(used);
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { scopesAbove } from '../../policy/quota/budgets.js';
import { quotaBudget, tenantBudget } from '../../src/api/budgets.js';
import { GPU, SEEDED } from './generated.js';

const L40S = 'gpu.cozystack.io/l40s';
const quota = (hard) => quotaBudget({ metadata: { name: 'gpus', namespace: 'team' }, spec: { hard } });
const tenant = (resourceQuotas, name = 'tenant-acme', namespace = 'tenant-root', kind = 'Tenant') =>
  tenantBudget({
    metadata: { name, namespace, labels: { 'apps.cozystack.io/application.kind': kind } },
    spec: { values: { resourceQuotas } },
  });

test('a ResourceQuota caps its namespace', () => {
  expect(
    quota({ [L40S]: '2', 'gpu.cozystack.io/total': '1k', [`requests.${GPU}`]: '0', 'requests.cpu': '4' }),
  ).toEqual({
    owner: 'ResourceQuota gpus',
    scope: 'team',
    subtree: false,
    limits: { l40s: 2, total: 1000 },
    rawLimits: { [GPU]: 0 },
    unreadable: [],
  });
});

test('a ResourceQuota on other things is no budget', () => {
  expect(quota({ cpu: '4', 'count/pods': '9', 'requests.storage': '1Ti' })).toBeUndefined();
});

test.each([
  ['tenant-acme', 'tenant-root', 'tenant-acme'],
  ['tenant-dev', 'tenant-acme', 'tenant-acme-dev'],
  ['tenant-root', 'tenant-root', 'tenant-root'],
  ['tenant-root', 'tenant-acme', 'tenant-acme-root'],
])('the release %s in %s caps the subtree of %s', (name, namespace, scope) => {
  expect(tenant({ [L40S]: 2 }, name, namespace)).toMatchObject({
    owner: `tenant ${scope}`,
    scope,
    subtree: true,
  });
  expect(scopesAbove(scope)).toContain(namespace);
});

test.each([
  ['another application', ['tenant-acme', 'tenant-root', 'Postgres']],
  ['a release outside the tenants', ['tenant-acme', 'default']],
  ['a release of another name', ['acme']],
])('%s is no tenant', (_name, where) => {
  expect(tenant({ [L40S]: 2 }, ...where)).toBeUndefined();
});

test.each([[4], ['4']])('a tenant’s limit may be written %j', (limit) => {
  expect(tenant({ [L40S]: limit })?.limits).toEqual({ l40s: 4 });
});

test.each([['many'], [1.5], [-1], [''], [null], [true], [{}]])('a limit of %j is unreadable', (limit) => {
  expect(tenant({ [L40S]: limit })).toMatchObject({ limits: {}, unreadable: [L40S] });
});

test('a tenant may name a resource with or without "requests.", and the lower limit holds', () => {
  expect(tenant({ [GPU]: 2, [`requests.${GPU}`]: 3 })?.rawLimits).toEqual({ [GPU]: 2 });
});

test('values of any shape give whole limits or none', () => {
  const keys = fc.constantFrom(
    L40S,
    GPU,
    'gpu.cozystack.io/constructor',
    'gpu.cozystack.io/__proto__',
    'cpu',
  );
  fc.assert(
    fc.property(
      fc.oneof(fc.jsonValue(), fc.dictionary(keys, fc.oneof(fc.jsonValue(), fc.nat()))),
      (values) => {
        const budget = tenant(values);
        const limits = Object.values({ ...budget?.limits, ...budget?.rawLimits });
        expect(limits.filter((limit) => !Number.isSafeInteger(limit) || limit < 0)).toEqual([]);
      },
    ),
    SEEDED,
  );
});

test('the `requests.` form of our keys is ours, and the lower of the two forms holds', () => {
  const hard = { [`requests.${L40S}`]: '4', [`limits.${L40S}`]: '1', [`requests.${GPU}`]: '4' };
  expect(quota(hard)).toEqual({ ...quota({ [L40S]: '4', [`requests.${GPU}`]: '4' }) });
  expect(quota({ [`requests.${L40S}`]: '4', [L40S]: '6' }).limits).toEqual({ l40s: 4 });
  expect(tenant({ [`requests.${L40S}`]: 4 })).toEqual(tenant({ [L40S]: 4 }));
});

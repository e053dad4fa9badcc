import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { checkBudgets, scopesAbove } from '../../../policy/quota/budgets.js';
import { SEEDED } from '../../api/generated.js';

const DEV = 'tenant-acme-dev';
const want = (className, count = 1) => ({ className, resource: `nvidia.com/${className}`, count });
const held = (namespace, className, count) => ({ namespace, ...want(className, count) });
const raw = (namespace, className, count) => ({ ...held(namespace, className, count), raw: true });
const none = { unreadable: [], rawLimits: {} };
const tenant = (scope, limits, more = {}) => ({
  ...none,
  owner: `tenant ${scope}`,
  scope,
  subtree: true,
  limits,
  ...more,
});
const quota = (limits, more = {}) => ({
  ...tenant(DEV, limits, more),
  owner: 'ResourceQuota gpus',
  subtree: false,
});

function usageOf(holdings) {
  const sum = (scope, subtree, counts) =>
    holdings
      .filter(({ namespace }) => (subtree ? scopesAbove(namespace).includes(scope) : namespace === scope))
      .filter(counts)
      .reduce((total, { count }) => total + count, 0);
  return {
    units: (scope, subtree, key) =>
      sum(scope, subtree, (item) => !item.raw && [item.className, 'total'].includes(key)),
    ofResource: (scope, subtree, resource) => sum(scope, subtree, (item) => item.resource === resource),
  };
}

const check = (wants, budgets, holdings: unknown[] = [], defaultBudget?, strictBudgets = false) =>
  checkBudgets({ namespace: DEV, wants }, budgets, usageOf(holdings), { defaultBudget, strictBudgets });
const over = (key, owner, limit) => ({
  reason: 'Budget',
  message: `this order would exceed ${key} of ${owner}, whose limit is ${limit}`,
});

test.each([
  [DEV, [DEV, 'tenant-acme', 'tenant-root']],
  ['tenant-acmeco', ['tenant-acmeco', 'tenant-root']],
  ['tenant-root', ['tenant-root']],
  ['default', []],
])('%s is in the subtrees of %j', (namespace, scopes) => {
  expect(scopesAbove(namespace)).toEqual(scopes);
});

test('an order may reach the limit, and not pass it', () => {
  const holdings = [held(DEV, 'l40s', 1), held(DEV, 'h100', 9), held('tenant-acme', 'l40s', 9)];
  expect(check([want('l40s', 3)], [quota({ l40s: 4 })], holdings)).toBeUndefined();
  expect(check([want('l40s', 4)], [quota({ l40s: 4 })], holdings)).toEqual(
    over('gpu.cozystack.io/l40s', 'ResourceQuota gpus', 4),
  );
});

test('the claims of a set count together', () => {
  expect(check([want('l40s'), want('l40s')], [quota({ l40s: 1 })])?.reason).toBe('Budget');
  expect(check([want('l40s'), want('h100')], [quota({ l40s: 1 })])).toBeUndefined();
  expect(check([want('l40s'), want('h100')], [quota({ total: 1 })])?.reason).toBe('Budget');
});

test('a child’s key never lifts its parent’s', () => {
  const budgets = [tenant(DEV, { l40s: 8 }), tenant('tenant-acme', { total: 4 })];
  expect(check([want('l40s', 2)], budgets, [held('tenant-acme', 'h100', 3)])).toEqual(
    over('gpu.cozystack.io/total', 'tenant tenant-acme', 4),
  );
});

test('the default budget applies only with no key anywhere above', () => {
  expect(check([want('l40s', 999)], [])).toBeUndefined();
  expect(check([want('l40s')], [], [], 0)).toEqual(over('gpu.cozystack.io/total', 'the default budget', 0));
  expect(check([want('l40s')], [], [held('tenant-acme', 'l40s', 5)], 1)).toBeUndefined();
  expect(check([want('l40s')], [quota({}, { rawLimits: { 'example.com/nic': 1 } })], [], 0)?.reason).toBe(
    'Budget',
  );
  expect(check([want('l40s', 2)], [tenant('tenant-root', { l40s: 2 })], [], 0)).toBeUndefined();
});

test('an unreadable key stops every order below it, before any other reason', () => {
  const bad = tenant('tenant-acme', {}, { unreadable: ['gpu.cozystack.io/h100'] });
  expect(check([want('l40s')], [quota({ l40s: 0 }), bad])).toEqual({
    reason: 'BudgetsUnavailable',
    message: 'gpu.cozystack.io/h100 of tenant tenant-acme is not a whole number; correct it',
  });
});

test('an unreadable quota on a resource stops only orders for it', () => {
  const budgets = [quota({ total: 9 }, { unreadable: ['requests.nvidia.com/h100'] })];
  expect(check([want('h100')], budgets)?.reason).toBe('BudgetsUnavailable');
  expect(check([want('l40s')], budgets)).toBeUndefined();
});

test('claims cannot sidestep a quota on the raw resource', () => {
  const budgets = [quota({ h100: 9 }, { rawLimits: { 'nvidia.com/l40s': 4 } })];
  expect(check([want('l40s')], budgets)).toEqual({
    reason: 'RawKey',
    message: expect.stringMatching(
      /^ResourceQuota gpus limits requests.nvidia.com\/l40s to 4.* add gpu.cozystack.io\/l40s or gpu.cozystack.io\/total/,
    ),
  });
  expect(check([want('h100')], budgets)).toBeUndefined();
});

test.each(['l40s', 'total'])('beside the key %s, the raw key caps claims and raw pods together', (key) => {
  const budgets = [quota({ [key]: 9 }, { rawLimits: { 'nvidia.com/l40s': 4 } })];
  const holdings = [held(DEV, 'l40s', 1), raw(DEV, 'l40s', 2)];
  expect(check([want('l40s')], budgets, holdings)).toBeUndefined();
  expect(check([want('l40s', 2)], budgets, holdings)).toEqual(
    over('requests.nvidia.com/l40s', 'ResourceQuota gpus', 4),
  );
});

test('a class may have the name of a property of every object', () => {
  expect(
    check([want('constructor')], [quota({}, { rawLimits: { 'nvidia.com/constructor': 1 } })])?.reason,
  ).toBe('RawKey');
});

test('an order is refused exactly when granting it would break a limit', () => {
  const limits = fc.dictionary(fc.constantFrom('l40s', 'h100', 'total'), fc.nat(12));
  const budgets = fc.tuple(limits, limits).map(([own, above]) => [quota(own), tenant('tenant-acme', above)]);
  const wants = fc.array(fc.tuple(fc.constantFrom('l40s', 'h100'), fc.integer({ min: 1, max: 3 })), {
    minLength: 1,
    maxLength: 3,
  });
  fc.assert(
    fc.property(budgets, fc.array(wants), (budgets, orders) => {
      let holdings: unknown[] = [];
      for (const order of orders) {
        const granted = [...holdings, ...order.map(([className, count]) => held(DEV, className, count))];
        const broken = budgets.some(({ scope, subtree, limits }) =>
          Object.keys(limits).some((key) => usageOf(granted).units(scope, subtree, key) > limits[key]),
        );
        expect(
          check(
            order.map(([className, count]) => want(className, count)),
            budgets,
            holdings,
          ) !== undefined,
        ).toBe(broken);
        if (!broken) holdings = granted;
      }
    }),
    SEEDED,
  );
});

test.each([
  ['no budget', [], undefined, 'Budget'],
  ['a key for another class', [quota({ l40s: 4 })], undefined, 'Budget'],
  ['a key for another class, which turns the default off', [quota({ l40s: 4 })], 8, 'Budget'],
  ['its own key', [quota({ h100: 1 })], undefined, undefined],
  ['a total', [quota({ total: 1 })], undefined, undefined],
  ["an ancestor's key", [quota({ l40s: 4 }), tenant('tenant-acme', { h100: 1 })], undefined, undefined],
  ['the default budget', [], 1, undefined],
])('strict budgets, and an order of h100 under %s', (_, budgets, defaultBudget, reason) => {
  expect(check([want('h100')], budgets, [], defaultBudget, true)?.reason).toBe(reason);
  expect(check([want('h100')], budgets, [], defaultBudget, false)).toBeUndefined();
});

test('an unreadable key of ours refuses in its `requests.` form too', () => {
  const unreadable = ['requests.gpu.cozystack.io/l40s'];
  expect(check([want('l40s')], [quota({}, { unreadable })])?.reason).toBe('BudgetsUnavailable');
});

import { expect, test } from '@jest/globals';
import { RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { budget, claim, gpuClass, MINUTE, node } from './things.js';
import { given, settings } from './world.js';

const used = (world) => world.find(RESOURCE_QUOTAS, 'gpus').status?.used;

test("a quota's status follows the claims that count against it", async () => {
  const world = await given(node('n1', 8), budget({ l40s: 4 }), claim('theirs').of('other'));
  await world.apply(claim('a', 3), claim('b', 1), claim('waits', 2));
  expect(used(world)).toEqual({ 'gpu.cozystack.io/l40s': '4' });
  await world.remove(claim('a'));
  expect(used(world)).toEqual({ 'gpu.cozystack.io/l40s': '3' });
  await world.remove(claim('b'), claim('waits'));
  expect(used(world)).toEqual({ 'gpu.cozystack.io/l40s': '0' });
});

test('a status that somebody resets is written again', async () => {
  const world = await given(node('n1', 8), budget({ total: 4 }), claim('a', 2).on('n1'));
  const reset = { status: { used: { 'gpu.cozystack.io/total': '0' } } };
  await world.api.patch(RESOURCE_QUOTAS, { namespace: 'tenant-acme', name: 'gpus' }, reset, 'status');
  await world.settle();
  expect(used(world)).toEqual({ 'gpu.cozystack.io/total': '2' });
});

test('a key that names no class is warned of once, and one whose class follows at once is not', async () => {
  const world = await given();
  world.put(budget({ H100: 4, l40s: 4, total: 8, late: 1 }));
  await world.clock.advance(2000);
  await world.apply(gpuClass('late'));
  await world.pass(10 * MINUTE);
  expect(world.events('gpus')).toMatchObject([
    { reason: 'UnknownClass', count: 1, message: expect.stringContaining('gpu.cozystack.io/H100') },
  ]);
});

test('under strict budgets an order waits until a key covers its class', async () => {
  const world = await given(
    settings({ strictBudgets: true }),
    node('n1', 8),
    budget({ h100: 4 }),
    claim('a'),
  );
  expect(world.reasons()).toEqual({ a: 'Budget' });
  await world.apply(budget({ h100: 4, l40s: 1 }));
  expect(world.claims()).toEqual({ a: 'Bound on n1' });
});

test("Cozystack's quota for a tenant with both keys allows orders up to its limit", async () => {
  const names = ['gpu.cozystack.io/l40s', 'nvidia.com/L40S'];
  const keys = names.flatMap((name) => [`limits.${name}`, `requests.${name}`]);
  const world = await given(node('n1', 8), budget(Object.fromEntries(keys.map((key) => [key, 4]))));
  await world.apply(claim('a', 4), claim('b', 1));
  expect([world.claims().a, world.reasons()]).toEqual(['Bound on n1', { b: 'Budget' }]);
  expect(used(world)).toBeUndefined();
});

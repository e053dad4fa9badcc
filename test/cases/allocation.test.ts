// What is granted, apart from what is asked for.
import { expect, test } from '@jest/globals';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { isOurs } from '../support/world.js';
import { budget, claim, node } from './things.js';
import { given } from './world.js';

test('an order gets its allocation in the write that binds it, and none while it waits', async () => {
  const world = await given(node('n1', 2), claim('a', 2), claim('waits'));
  const bound = world.writes(GPU_CLAIMS, 'a').find(({ object }) => object.status?.phase === 'Bound');
  expect([bound.object.status.allocation, world.claim('waits').allocation]).toEqual([
    { count: 2 },
    undefined,
  ]);
});

test('the node, the budget and the bill go by the allocation, never by the spec', async () => {
  const granted = claim('a', 4)
    .on('n1')
    .set({ status: { allocation: { count: 1 } } });
  const world = await given(node('n1', 3), budget({ total: 3 }), granted);
  await world.apply(claim('order', 2));
  expect([world.find(GPU_CLAIMS, 'a').spec.count, world.claims().order]).toEqual([4, 'Bound on n1']);
  expect(world.find(WORKLOADS, 'gpu-a').status.resources).toEqual({ 'gpu.cozystack.io/l40s': '1' });
});

test('holds that were stored without one get theirs a few at a time', async () => {
  const names = Array.from({ length: 40 }, (_, index) => `old-${index}`);
  const world = await given(
    node('n1', 40),
    names.map((name) => claim(name).on('n1')),
  );
  world.crash();
  for (const name of names) world.edit(GPU_CLAIMS, name, { status: { allocation: null } });
  const since = world.server.writes.length;
  world.boot();
  await world.settle();
  const times = world.server.writes
    .slice(since)
    .filter(isOurs)
    .map(({ at }) => at);
  expect(names.map((name) => world.claim(name).allocation)).toEqual(names.map(() => ({ count: 1 })));
  expect(times.filter((at) => at < times[0] + 1000)).toHaveLength(10);
});

import { expect, test } from '@jest/globals';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { pod, vm } from './consumers.js';
import { budget, claim, gpuClass, MINUTE, node } from './things.js';
import { given, throughBothEntrances } from './world.js';

const resize = (world, count, name = 'a') => world.patch(GPU_CLAIMS, name, { spec: { count } });
const granted = (world, name = 'a') =>
  `${world.claim(name).allocation.count} on ${world.claim(name).nodeName}`;
const countsOf = (world) =>
  new Set(world.writes(GPU_CLAIMS, 'a').map(({ object }) => object.status?.allocation?.count));

test('it grows in place, and its record is replaced', async () => {
  const world = await given(node('n1', 4), claim('a', 2), pod('p').with('a'));
  await resize(world, 4);
  expect([granted(world), world.recordHistory('a')]).toEqual(['4 on n1', ['ADDED', 'DELETED', 'ADDED']]);
  expect(Object.values(world.find(WORKLOADS, 'gpu-a').status.resources)).toEqual(['4']);
  expect(world.claim('a').intervals.at(-2)).toMatchObject({ count: 2, cause: 'resized' });
});

throughBothEntrances((given) => {
  test('in use it keeps what it has, and grows on another node, with its set, once it is idle', async () => {
    const world = await given(node('n1', 3), claim('a', 2), claim('b'), vm('vm').with('a', 'b'));
    await world.apply(node('n2', 5));
    await resize(world, 4);
    expect([granted(world), world.reasons(), world.condition('a', 'Ready').status]).toEqual([
      '2 on n1',
      { a: 'Capacity' },
      'True',
    ]);
    await world.stop('vm');
    expect([granted(world), granted(world, 'b'), world.reasons()]).toEqual(['4 on n2', '1 on n2', {}]);
    expect(countsOf(world)).toEqual(new Set([undefined, 2, 4]));
  });
});

test('it makes room as an order does', async () => {
  const world = await given(
    node('n1', 4),
    node('n2', 2),
    claim('a', 2).on('n1').granted(undefined, 2),
    claim('other', 2).on('n1'),
  );
  await resize(world, 4);
  expect([granted(world), world.claims().other]).toEqual(['4 on n1', 'Bound on n2']);
});

test.each([
  ['Budget', budget({ total: 3 })],
  ['MaxCount', gpuClass('l40s', { maxCount: 3 })],
  ['Capacity', node('n1', 3)],
])('growth waits with %s, and changing the spec back withdraws it', async (reason, limit) => {
  const world = await given(node('n1', 8), limit, claim('a', 2));
  await resize(world, 4);
  expect([granted(world), world.reasons()]).toEqual(['2 on n1', { a: reason }]);
  await resize(world, 2);
  expect([granted(world), world.reasons(), world.recordHistory('a')]).toEqual(['2 on n1', {}, ['ADDED']]);
});

test('idle, it shrinks at once; in use, down to what its pod uses, and the rest when that stops', async () => {
  const world = await given(node('n1', 8), claim('a', 4), claim('idle', 4), pod('p').with('a').asking(3));
  await resize(world, 1, 'idle');
  await resize(world, 1);
  expect([granted(world, 'idle'), granted(world), world.reasons()]).toEqual([
    '1 on n1',
    '3 on n1',
    { a: 'ClaimInUse' },
  ]);
  await world.remove(pod('p'));
  expect([granted(world), world.reasons()]).toEqual(['1 on n1', {}]);
});

test('it shrinks once another claim of its waiting consumer covers the rest', async () => {
  const kept = claim('b').annotated({ 'gpu.cozystack.io/vm': 'other' });
  const world = await given(node('n1', 4), claim('a', 2), pod('p').with('missing', 'a', 'b').asking(2));
  await resize(world, 1);
  expect(granted(world)).toBe('2 on n1');
  await world.start(kept);
  expect(granted(world)).toBe('1 on n1');
});

test('its share of the host follows its count', async () => {
  const world = await given(gpuClass('l40s', { perUnit: { cpu: '2' } }), node('n1', 4), claim('a', 2));
  await resize(world, 4);
  expect(world.claim('a').allocation.resources).toEqual({ cpu: '8' });
  await resize(world, 1);
  expect(world.claim('a').allocation.resources).toEqual({ cpu: '2' });
});

test.each([
  ['growth', 'a', 2],
  ['an order that is edited', 'edited', 1],
])('%s has its age from the edit, also after a restart', async (_, name, count) => {
  const world = await given(node('n1', 2), claim('a'), claim('full'), claim('edited', 3));
  await world.apply(claim('younger'));
  await resize(world, count, name);
  world.boot();
  await world.settle();
  await world.remove(claim('full'));
  expect(world.claims().younger).toBe('Bound on n1');
});

test('an order whose edit changes no message is still ahead of those that come after it', async () => {
  const world = await given(node('n1', 1), claim('full'), claim('edited'));
  await world.patch(GPU_CLAIMS, 'edited', { spec: { duration: '9h' } });
  await world.apply(claim('younger').lasting('9h'));
  world.boot();
  await world.settle();
  await world.remove(claim('full'));
  expect(world.claims().edited).toBe('Bound on n1');
});

test('an order that is edited while it is being bound gets what it asks for now', async () => {
  const world = await given(node('n1', 2));
  const held = world.api.hold(({ body }) => body?.status?.phase === 'Bound');
  world.put(claim('a'));
  await world.clock.until(() => held.fired);
  world.edit(GPU_CLAIMS, 'a', { spec: { count: 3 } });
  held.release();
  await world.settle();
  expect([world.phasesOf('a'), world.units('n1').free]).toEqual([['Pending'], 2]);
});

test("a dead leader's growth that cannot be fenced overbooks nothing", async () => {
  const world = await given(node('n1', 2), claim('a'));
  const held = world.api.hold(({ body }) => body?.status?.allocation?.count === 2);
  world.edit(GPU_CLAIMS, 'a', { spec: { count: 2 } });
  await world.clock.until(() => held.fired);
  world.crash();
  world.put(claim('order').of('other'));
  const mend = world
    .boot()
    .api.always({ name: 'a', isWrite: true }, new ApiError(403, 'Forbidden', 'denied'));
  await world.clock.advance(5000);
  held.release();
  mend();
  await world.pass(2 * MINUTE);
  expect([granted(world), world.claims().order]).toEqual(['2 on n1', 'Pending']);
});

test('claims that shrink together still cover their pod', async () => {
  const world = await given(node('n1', 8), claim('a', 4), claim('b', 4), pod('p').with('a', 'b').asking(5));
  for (const name of ['a', 'b']) world.edit(GPU_CLAIMS, name, { spec: { count: 1 } });
  await world.settle();
  expect([granted(world), granted(world, 'b'), world.units('n1').raw]).toEqual(['1 on n1', '4 on n1', 0]);
});

test('a claim that its pod only names makes up for nothing', async () => {
  const running = () => pod('p').with('a', 'never').asking(4).runningOn('n1');
  const world = await given(
    node('n1', 4),
    claim('a', 4).on('n1').granted(undefined, 4),
    claim('never', 9),
    running(),
  );
  await resize(world, 1);
  expect(granted(world)).toBe('4 on n1');
});

test("growth in use keeps to the limit of its consumer's whole set", async () => {
  const limited = gpuClass('l40s', { maxCount: 4 });
  const world = await given(limited, node('n1', 8), claim('a', 2), claim('b', 2), vm('vm').with('a', 'b'));
  await resize(world, 3);
  expect([granted(world), world.reasons()]).toEqual(['2 on n1', { a: 'MaxCount' }]);
});

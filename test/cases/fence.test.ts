// A new leader decides beside objects that it has yet to fence.
import { expect, test } from '@jest/globals';
import { ANNOTATION, FINALIZER } from '../../src/api/keys.js';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { soleTerm } from '../../src/kube/term.js';
import { stopper } from '../../src/runtime/process.js';
import { isOurs } from '../support/world.js';
import { pod, rawPod, template } from './consumers.js';
import { budget, claim, gpuClass, MINUTE, node, tenant } from './things.js';
import { binding, down, given, placing, schedulerPaused } from './world.js';

const denied = new ApiError(403, 'Forbidden', 'denied by a policy');
const tooLarge = new ApiError(422, 'Invalid', 'metadata.annotations: Too long');
const withFinalizer = { metadata: { finalizers: [FINALIZER.claim] } };
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Starts gpu-ledger, which can write nothing to the tenant `other`. */
async function takeOver(world, ms = 3000) {
  const mend = world.boot().api.always({ namespace: 'tenant-other', isWrite: true }, denied);
  await world.clock.advance(ms);
  return mend;
}

test('a claim with no room for an annotation is fenced through its status', async () => {
  const world = await given(down, node('n1', 2), claim('odd').set(withFinalizer), claim('order'));
  world.boot().api.always(({ body }) => body?.metadata?.annotations, tooLarge);
  await world.clock.advance(500);
  expect(world.claims()).toEqual({ odd: 'Bound on n1', order: 'Bound on n1' });
});

test('where the status cannot be changed, an annotation is', async () => {
  const world = await given(down, node('n1', 1), claim('odd').set(withFinalizer));
  world.boot().api.always(({ body }) => body?.status?.fence, tooLarge);
  await world.clock.advance(500);
  expect(world.find(GPU_CLAIMS, 'odd').metadata.annotations).toHaveProperty([ANNOTATION.fence]);
  expect(world.claims()).toEqual({ odd: 'Bound on n1' });
});

test.each([
  ['pod', rawPod('odd', 2)],
  ['order', claim('odd', 2).set(withFinalizer)],
  ['Lost claim', claim('odd', 2).lostOn('gone')],
])('the units of a %s that cannot be fenced are withheld where it fits, for 65 s', async (_, odd) => {
  const orders = ['a', 'b', 'c'].map((name) => claim(name));
  const world = await given(down, schedulerPaused, node('n1', 1), node('n2', 3), odd.of('other'), orders);
  const mend = await takeOver(world);
  expect(world.claims()).toMatchObject({ a: 'Bound on n1', b: 'Bound on n2', c: 'Pending' });
  await world.clock.advance(MINUTE);
  expect(world.claims().c).toBe('Pending');
  await world.clock.advance(20_000);
  expect(world.claims().c).toBe('Bound on n2');
  mend();
  await world.pass(2 * MINUTE);
});

test.each([
  ['orders without our finalizer', many(50, (i) => claim(`c${i}`))],
  ['orders that are too large', many(50, (i) => claim(`c${i}`, 2 + i).set(withFinalizer))],
  ['pods that are too large', many(50, (i) => rawPod(`p${i}`, 2))],
  ['pods whose claims are missing', many(50, (i) => pod(`p${i}`).with('missing'))],
])('%s withhold nothing', async (_, waiting) => {
  const theirs = waiting.map((thing) => thing.of('other'));
  const world = await given(down, node('n1', 1), theirs, claim('order'));
  const mend = await takeOver(world);
  expect(world.claims().order).toBe('Bound on n1');
  mend();
  await world.pass(2 * MINUTE);
});

test('nor do the template claims of a pod that has several', async () => {
  const waiting = pod('p').with(template(1), template(1)).of('other');
  const world = await given(node('n1', 1), waiting);
  world.crash();
  world.put(claim('order'));
  const mend = await takeOver(world);
  expect(world.claims().order).toBe('Bound on n1');
  mend();
  await world.pass(2 * MINUTE);
});

test('orders that only wait cost no write at a takeover', async () => {
  const orders = many(50, (i) => claim(`c${i}`, 2));
  const world = await given(node('n1', 1), orders);
  const from = world.server.version;
  world.boot();
  await world.settle();
  const writes = world.server.writes.slice(from).filter(isOurs);
  expect(writes.filter(({ kind }) => kind.kind === GPU_CLAIMS.kind)).toEqual([]);
});

/** The old leader's write of `late` is on its way when it dies, and the new one cannot fence it. */
async function withLateWrite(world, late, request, ...meanwhile) {
  const held = world.api.hold(request);
  world.put(late.of('other'));
  await world.clock.until(() => held.fired);
  const restartScheduler = world.scheduler.crash();
  world.crash();
  world.put(...meanwhile);
  const mend = await takeOver(world);
  return async () => {
    held.release();
    await world.clock.advance(1000);
    mend();
    restartScheduler();
    await world.pass(2 * MINUTE);
  };
}

test.each([
  ['Binding', () => rawPod('late'), binding],
  ['order', () => claim('late'), placing('late', 'n1')],
])('a late %s overbooks nothing, though its card had failed at the takeover', async (_, late, request) => {
  const world = await given(node('n1', 1));
  const failed = node('n1', 1).having({ 'nvidia.com/L40S': '0' });
  const land = await withLateWrite(world, late(), request, failed, claim('order'));
  world.put(node('n1', 1));
  await world.clock.advance(3000);
  await land();
  expect([world.claims().order, world.units('n1').free]).toEqual(['Pending', 0]);
});

test('nor does it on a node that was gone then', async () => {
  const world = await given(node('n1', 1));
  const held = world.api.hold(placing('late', 'n1'));
  world.put(claim('late').of('other'));
  await world.clock.until(() => held.fired);
  world.crash();
  world.drop(node('n1', 1));
  const mend = await takeOver(world);
  world.put(node('n1', 1), claim('order'));
  await world.clock.advance(3000);
  held.release();
  mend();
  await world.pass(2 * MINUTE);
  expect(world.claims()).toEqual({ late: 'Bound on n1', order: 'Pending' });
});

test('a late order exceeds no budget that it shares with others', async () => {
  const world = await given(node('n1', 4), tenant('root', { total: 1 }), budget({ total: 4 }));
  const land = await withLateWrite(world, claim('late'), placing('late', 'n1'), claim('order'));
  await land();
  expect([world.claims(), world.reasons()]).toEqual([
    { late: 'Bound on n1', order: 'Pending' },
    { order: 'Budget' },
  ]);
});

test("a late order's share of the host is withheld too", async () => {
  const world = await given(node('n1', 4).having({ cpu: '6' }), gpuClass('l40s', { perUnit: { cpu: '4' } }));
  const land = await withLateWrite(world, claim('late'), placing('late', 'n1'), claim('order'));
  await land();
  expect(world.reasons()).toEqual({ order: 'HostResources' });
});

test('the claim of a pod that cannot be fenced stays where a late Binding would put the pod', async () => {
  const world = await given(node('n1', 1), node('n2', 1), claim('a').on('n1'));
  const held = world.api.hold(binding);
  world.put(pod('p').with('a'));
  await world.clock.until(() => held.fired);
  const restartScheduler = world.scheduler.crash();
  world.crash();
  world.put(node('n1', 1).cordoned());
  world.boot().api.always({ kind: PODS, isWrite: true }, denied);
  await world.clock.advance(10_000);
  held.release();
  restartScheduler();
  await world.pass(2 * MINUTE);
  expect([world.nodeOf('p'), world.claims()]).toEqual(['n1', { a: 'Attached on n1' }]);
});

test('a term that ends while a bind waits for the fence leaves no reservation behind', async () => {
  const attached = claim('a')
    .on('n1')
    .set({ status: { phase: 'Attached', attachedTo: { pod: 'p', uid: 'Pod-p', podUID: 'Pod-p' } } });
  const world = await given(down, schedulerPaused, node('n1', 1), attached, pod('p').with('a'));
  const [replica, term] = [world.cluster.spawn(), stopper()];
  const mend = replica.api.always({ kind: PODS, isWrite: true }, denied);
  world.cluster.start(replica, soleTerm(term.signal));
  await world.clock.advance(2000);
  void world.sendBind('p', 'n1');
  await world.clock.until(() => replica.core.ledger.reservations.size > 0, 1000);
  term.abort();
  await world.clock.advance(1000);
  expect(replica.core.ledger.reservations.size).toBe(0);
  mend();
  world.cluster.start(replica);
});

// Pods that the gate has pinned, or that only look so, and the nodes that refuse them.
import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { NODES } from '../../src/api/kinds.js';
import { pod, rawPod, vm } from './consumers.js';
import { claim, gpuClass, HOUR, MINUTE, nameIs, node, stayClass, unhealthy } from './things.js';
import { atTheGate, given, schedulerPaused } from './world.js';

const pinnedTo = (consumer, name) =>
  consumer.requiring(nameIs(name)).annotated({ [ANNOTATION.pinnedTo]: name });

test.each([
  ['raw pod', () => rawPod('copy', 2).large()],
  ['consumer whose claim is missing', () => pod('copy').with('missing').asking(2).large()],
])('a %s with a pin that we did not write reserves nothing', async (_what, copy) => {
  const world = await given(node('n1', 2).small());
  await world.apply(pinnedTo(copy().of('other'), 'n1'));
  await world.apply(claim('order'));
  expect(world.claims()).toEqual({ order: 'Bound on n1' });
});

test('a pinned VMI is deleted when its cordoned node has been short past the grace', async () => {
  const world = await given(
    atTheGate,
    stayClass(),
    node('n1', 1).cordoned(),
    node('n2', 1),
    claim('a').on('n1'),
  );
  await world.start(vm('vm').with('a'));
  expect(world.stateOf('vm')).toBe('pinned to n1');
  await world.apply(unhealthy('n1', 'l40s', 1));
  await world.pass(6 * MINUTE);
  expect([world.deletions(), world.stateOf('vm')]).toEqual([['VMI vm'], 'on n2']);
});

async function rejected() {
  const world = await given(atTheGate, node('n1', 2), claim('a').on('n1'));
  await world.start(vm('vm').with('a').needingNic());
  await world.pass(MINUTE);
  expect(world.rejectedBy('a')).toEqual(['n1']);
  return world;
}

test('a new claim does not inherit the rejections of an earlier one of its name', async () => {
  const world = await rejected();
  await world.remove(vm('vm'), claim('a'));
  await world.apply(claim('a'));
  expect([world.claims(), world.rejectedBy('a')]).toEqual([{ a: 'Bound on n1' }, []]);
});

test('a rejection that a change of its node has ended does not come back when that is undone', async () => {
  const world = await rejected();
  await world.patch(NODES, 'n1', { spec: { taints: [{ key: 'repair', effect: 'NoSchedule' }] } });
  expect(world.rejectedBy('a')).toEqual([]);
  await world.patch(NODES, 'n1', { spec: { taints: null } });
  expect(world.rejectedBy('a')).toEqual([]);
});

test('a copied pin reserves nothing for a pod that asks for more than its claim and the node have', async () => {
  const world = await given(node('n1', 4), claim('a').of('other').on('n1'));
  await world.apply(pinnedTo(pod('copy').of('other').with('a').asking(8), 'n1'));
  await world.apply(claim('order'));
  expect(world.claims().order).toBe('Bound on n1');
});

test('a pinned pod that filter refuses for a lowered limit is nudged only when that is raised', async () => {
  const world = await given({ gate: true }, schedulerPaused, node('n1', 2), claim('a', 2).on('n1'));
  await world.start(pod('p').with('a'));
  await world.apply(gpuClass('l40s', { maxCount: 1 }));
  world.resumeScheduler();
  await world.clock.advance(2 * MINUTE);
  const seen = [world.stateOf('p'), world.nudges('p')];
  await world.apply(gpuClass('l40s', { maxCount: 2 }));
  expect([seen, world.stateOf('p')]).toEqual([['pinned to n1', 0], 'on n1']);
});

test('a Lost claim whose pod is only pinned is not held again on a node with no room', async () => {
  const world = await given(atTheGate, schedulerPaused, node('n1', 1), claim('a').on('n1'));
  await world.start(pod('p').with('a'));
  await world.apply(node('n1', 1).notReadyFor(HOUR));
  await world.apply(rawPod('bypass').of('other').runningOn('n1'));
  await world.apply(node('n1', 1).justReady());
  expect([world.stateOf('p'), world.claims()]).toEqual(['pinned to n1', { a: 'Lost on n1' }]);
  await world.remove(rawPod('bypass').of('other'));
  expect(world.claims()).toEqual({ a: 'Attached on n1' });
});

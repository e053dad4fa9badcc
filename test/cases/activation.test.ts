// Which pod is activated, when kube-scheduler has reasons of its own against a node.
import { expect, jest, test } from '@jest/globals';
import { PODS } from '../../src/api/kinds.js';
import { Activations } from '../../src/scheduler/activations.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, gpuClass, MINUTE, nameIs, node, stayClass } from './things.js';
import { given, schedulerPaused } from './world.js';

const ten = (make) => Array.from({ length: 10 }, (_, index) => make(`waiter-${index}`));
const scattered = () => [
  node('n1', 4),
  node('n2', 4),
  claim('a').of('other').on('n1'),
  claim('b').of('other').on('n2'),
];

test('raw pods that do not tolerate a node do not keep an order from it', async () => {
  const world = await given(
    gpuClass('l40s', { tolerations: [{ key: 'vms-only', operator: 'Exists' }] }),
    node('n1', 1),
    node('n2', 1).tainted('vms-only'),
    claim('a').on('n1'),
    claim('b').on('n2'),
  );
  await world.apply(ten((name) => rawPod(name).of('other')));
  await world.apply(claim('order'));
  world.drop(claim('b'));
  await world.clock.advance(15_000);
  expect(world.claims().order).toBe('Bound on n2');
});

test('VMs that are too large for a node do not keep an order from it one after another', async () => {
  const world = await given(node('n1', 1).small(), claim('a').on('n1'));
  await world.apply(ten((name) => vm(name).of('other').with(template(1)).large()));
  await world.apply(claim('order'));
  world.drop(claim('a'));
  await world.clock.advance(30_000);
  expect(world.claims().order).toBe('Bound on n1');
});

test('room is made for a VM when the only node with free GPUs is too small for it', async () => {
  const world = await given(scattered(), node('n3', 4).small());
  await world.start(vm('vm').with(template(4)).large());
  await world.pass(MINUTE);
  expect(world.stateOf('vm')).toMatch(/^on n[12]$/);
});

test('a VM that we refuse on every node that it can use is told so on its claim', async () => {
  const world = await given(node('n1', 1), node('n2', 1).small(), claim('a').of('other').on('n1'), {
    settings: { compaction: false },
  });
  await world.start(vm('vm').with(template(1)).large());
  await world.pass(MINUTE);
  expect([world.reasons(), world.warnings('vm')]).toEqual([
    { 'vm-gpu-0': 'HostResources' },
    ['HostResources'],
  ]);
});

test('room is made for a waiting order once the VM that tied a hold to its node is deleted', async () => {
  const tied = (name, held, where) => vm(name).of('other').with(held).requiring(nameIs(where)).stopped();
  const world = await given(scattered(), tied('one', 'a', 'n1'), tied('two', 'b', 'n2'));
  await world.apply(claim('order', 4));
  expect(world.reasons()).toEqual({ order: 'Capacity' });
  await world.remove(vm('one').of('other'));
  expect(world.claims().order).toBe('Bound on n1');
});

test("a pod behind another controller's gate keeps no room from an order", async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'));
  const queued = { spec: { schedulingGates: [{ name: 'example.com/queue' }] } };
  await world.apply(pod('queued').with(template(1)).set(queued));
  await world.apply(claim('order'));
  world.drop(claim('a'));
  await world.clock.advance(2000);
  expect(world.claims().order).toBe('Bound on n1');
});

test('a Stay claim does not leave its node because kube-scheduler hears late of the uncordon', async () => {
  const world = await given(
    schedulerPaused,
    stayClass(),
    node('n1', 1).cordoned(),
    node('n2', 1),
    claim('a').on('n1'),
  );
  await world.start(vm('vm').with('a'));
  world.put(node('n1', 1));
  await world.clock.advance(500);
  expect(world.filter('vm', ['n2']).passed).toEqual([]);
  await world.clock.advance(2000);
  expect(world.filter('vm', ['n2']).passed).toEqual(['n2']);
});

test('a claim goes from one to the next of many pods that name it', async () => {
  const world = await given(
    claim('a'),
    ten((name) => pod(name).with('a')),
  );
  await world.remove(pod('waiter-0'));
  await world.apply(node('n1', 1));
  expect(world.stateOf('waiter-1')).toBe('on n1');
  await world.remove(pod('waiter-1'));
  expect([world.stateOf('waiter-2'), world.stateOf('waiter-3')]).toEqual(['on n1', 'waiting']);
});

test("pods that no longer suit the node that they were offered do not keep another tenant's order from it", async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'));
  await world.apply(ten((name) => rawPod(name).of('other').large()));
  await world.apply(claim('order'), node('n1', 1).small());
  world.drop(claim('a'));
  await world.clock.advance(15_000);
  expect(world.claims().order).toBe('Bound on n1');
});

test("one tenant's unused turn does not cost another the turn on a node that it was offered", async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'));
  await world.apply(rawPod('large').of('other').large());
  await world.start(vm('vm').with(template(1)));
  await world.apply(claim('order'), node('n1', 1).small());
  world.drop(claim('a'));
  await world.pass(MINUTE);
  expect([world.stateOf('vm'), world.claims().order]).toEqual(['on n1', 'Pending']);
});

test('a claim goes to the next pod when the first, which waits for another claim anyway, loses a third', async () => {
  const world = await given(node('n1', 2), claim('a').on('n1'), claim('b').on('n1'), claim('huge', 9));
  await world.start(pod('oldest').with('huge'), pod('first').with('huge', 'b', 'a'), pod('next').with('a'));
  expect(world.stateOf('next')).toBe('waiting');
  await world.remove(claim('b'));
  expect(world.stateOf('next')).toBe('on n1');
});

test('a refused pod that is replaced during a gap in the watch is forgotten', async () => {
  const refused = jest.spyOn(Activations.prototype, 'record');
  const world = await given(node('n1', 1), claim('a').on('n1'), rawPod('raw'));
  const [activations, first] = [refused.mock.contexts[0] as Activations, refused.mock.calls[0]![0]];
  refused.mockRestore();
  expect(activations.knows(first)).toBe(true);
  const resume = world.api.pause(PODS);
  world.drop(rawPod('raw'));
  world.put(rawPod('raw'));
  world.api.expireWatches(PODS);
  resume();
  await world.settle();
  expect(activations.knows(first)).toBe(false);
});

// Events, conditions and the scheduler's refusals name the true cause.
import { expect, test } from '@jest/globals';
import { GPU_CLASSES } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import { launcher, pod, rawPod, template, vm, vmi } from './consumers.js';
import { claim, gpuClass, group, HOUR, MINUTE, node, tenant } from './things.js';
import { given, schedulerPaused, settings, withoutKubeVirt } from './world.js';

const said = (world, name, reason) =>
  world.events(name).flatMap((event) => (event.reason === reason ? event.message : []));
const refusals = (world, name) => [...world.filter(name).refused.values()];

test('a refusal reads well after a count of nodes, and sells no claim', async () => {
  const things = [node('n1', 1), claim('a').on('n1'), rawPod('raw'), pod('p').with(template(1, 'none'))];
  const world = await given(schedulerPaused, things);
  expect([...refusals(world, 'raw'), ...refusals(world, 'p')]).toEqual([
    'node(s) had too few GPUs that are neither in use nor held by GPUClaims',
    expect.stringMatching(/^node\(s\) couldn't take the pod: GPUClass none does not exist/),
  ]);
});

test('a launcher that has yet to be listed is told of the room, not of the lag', async () => {
  const things = [node('n1', 1), claim('a').on('n1'), claim('b'), vmi('v').with('b')];
  const world = await given(schedulerPaused, withoutKubeVirt, things);
  await world.apply(launcher('l', 'v'));
  expect(refusals(world, 'l')).toEqual(["node(s) had too few free GPUs for the pod's GPUClaims"]);
});

test.each([
  ['is cordoned', node('n1', 2).cordoned()],
  ['is NotReady', node('n1', 2).notReadyFor(0)],
  ['has lost GPUs', node('n1', 1)],
  ['is overbooked by pods without a claim', rawPod('p').runningOn('n1')],
])('a hold moves because its node %s', async (why, change) => {
  const world = await given(node('n1', 2), node('n2', 2), claim('a', 2).on('n1'));
  await world.apply(change);
  await world.pass(6 * MINUTE);
  expect(said(world, 'a', 'Moved')).toEqual([`Moved from n1 to n2, because n1 ${why}.`]);
});

test('a claim that is Lost says what became of its node', async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'));
  await world.remove(node('n1', 1));
  expect(said(world, 'a', 'Lost')).toEqual([
    'Node n1 can no longer serve its 1 l40s. The node no longer exists.',
  ]);
});

test.each([
  ['is', node('n1', 1)],
  ['is NotReady and cordoned and', node('n1', 1).cordoned().notReadyFor(0)],
])('a VM starts on a node that %s under maintenance', async (state, n1) => {
  const world = await given(n1.inMaintenanceFor(HOUR), claim('a').on('n1'));
  const end = timestamp(world.core.cluster.objects.nodes.get('n1').maintenanceUntil);
  await world.start(vm('v').with('a'));
  await world.pass(5000);
  expect(said(world, 'a', 'Maintenance')).toEqual([
    expect.stringContaining(`for vmi/v are on n1, which ${state} under maintenance until ${end}.`),
  ]);
});

test("a budget's event has the namespace's own use, and its condition has none", async () => {
  const others = claim('theirs', 3).of('acme-dev').on('n1');
  const world = await given(node('n1', 8), tenant('acme', { total: 5 }), others, claim('a', 2).on('n1'));
  await world.apply(claim('b'), group('g', 2), pod('p').with(template()));
  for (const name of ['b', 'g', 'p'])
    expect(said(world, name, 'Budget')).toEqual([
      expect.stringMatching(/whose limit is 5\. Namespace tenant-acme itself has 2 l40s in claims\.$/),
    ]);
  expect(world.condition('b').message).toMatch(/whose limit is 5$/);
});

test('a conflict of classes is named', async () => {
  const twin = gpuClass('twin', { source: { devicePlugin: { resourceName: 'nvidia.com/L40S' } } });
  const world = await given(node('n1', 4), twin, claim('a'), group('g', 2));
  for (const name of ['a', 'g'])
    expect(said(world, name, 'Capacity')).toEqual([expect.stringContaining('selected by two GPUClasses')]);
});

test('a class whose resource is not managed promises nothing', async () => {
  const world = await given(node('n1', 4), settings({ managedResources: ['nvidia.com/H100'] }));
  expect(world.find(GPU_CLASSES, 'l40s').status).toMatchObject({ free: 0, maxFreePerNode: 0 });
});

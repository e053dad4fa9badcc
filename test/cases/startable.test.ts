// An idle hold on which its owner could not start says so, and moves if it can.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS, VMS } from '../../src/api/kinds.js';
import { pod, rawPod, vm } from './consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node, stayClass } from './things.js';
import { given, settings } from './world.js';

const GRACE = 30_000;
const host = (name, gpus = 1) => node(name, gpus).having({ cpu: '8' });
const withShare = (name = 'a') => claim(name).on('n1').granted({ cpu: '4' });
const remembering = () =>
  claim('a')
    .on('n1')
    .granted()
    .lastRunBy('pod/p', { requests: { cpu: '4' } });
const web = (cpu = '5', on = 'n1') => pod(`web-${on}`).needing({ cpu }).of('other').runningOn(on);
const causeOf = (world, name = 'a') => world.condition(name, 'Startable')?.reason;

describe.each([
  ['share', withShare],
  ['remembered requests', remembering],
])('a claim whose %s a pod has taken', (_what, a) => {
  test('says so after 30 s, once, until the pod goes', async () => {
    const world = await given(host('n1'), a());
    world.put(web());
    await world.clock.advance(GRACE - 1000);
    expect(causeOf(world)).toBeUndefined();
    await world.clock.advance(2000);
    expect(world.condition('a', 'Startable')).toMatchObject({
      status: 'False',
      reason: 'HostResources',
      message: expect.stringContaining('cpu'),
    });
    world.boot();
    await world.pass(10 * MINUTE);
    expect([causeOf(world), world.warnings('a')]).toEqual(['HostResources', ['Unstartable']]);
    await world.remove(web());
    expect(causeOf(world)).toBeUndefined();
  });

  test('is not written to for pods that each stay for less', async () => {
    const world = await given(host('n1'), host('n2'), a());
    const before = world.writes(GPU_CLAIMS).length;
    for (let round = 0; round < 3; round++) {
      await world.apply(web());
      await world.remove(web());
    }
    expect(world.writes(GPU_CLAIMS)).toHaveLength(before);
  });

  test('moves when a node has room for all of it', async () => {
    const world = await given(host('n1'), host('n2'), a(), web(), web('5', 'n2'));
    await world.pass(GRACE);
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
    await world.remove(web('5', 'n2'));
    expect([world.claims(), causeOf(world)]).toEqual([{ a: 'Bound on n2' }, undefined]);
  });

  test('stays if its class does', async () => {
    const world = await given(stayClass(), host('n1'), host('n2'), a(), web());
    await world.pass(MINUTE);
    expect([world.claims(), causeOf(world)]).toEqual([{ a: 'Bound on n1' }, 'HostResources']);
  });

  test('stays until maintenance ends', async () => {
    const world = await given(host('n1').inMaintenanceFor(HOUR), host('n2'), a(), web());
    await world.pass(MINUTE);
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
    await world.pass(HOUR);
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('loses the condition when a smaller pod starts on it', async () => {
    const world = await given(host('n1'), a(), web());
    await world.pass(GRACE);
    await world.start(pod('p').with('a'));
    expect([world.nodeOf('p'), causeOf(world)]).toEqual(['n1', undefined]);
  });
});

test("a stopped VM's node is filled by a pod that takes its memory", async () => {
  const world = await given(node('n1', 1).small(), claim('a'), vm('vm').with('a').needing({ memory: '3Gi' }));
  await world.stop('vm');
  await world.start(pod('web').needing({ memory: '2Gi' }).of('other'));
  await world.pass(GRACE);
  expect(world.condition('a', 'Startable').message).toContain('memory');
  await world.resume('vm');
  expect(world.condition('a')).toMatchObject({
    reason: 'HostResources',
    message: expect.stringContaining('memory'),
  });
});

test.each([
  ['without GPUs', () => web('1')],
  ['with a GPU', () => web('1').asking(1)],
  ['with a claim', () => pod('web-n1').with('b').needing({ cpu: '1' }).runningOn('n1')],
])('a pod %s that is resized in place can take a share', async (_what, resized) => {
  const world = await given(host('n1', 3), withShare(), claim('b').on('n1').granted(), resized());
  const containerStatuses = [{ name: 'main', resources: { requests: { cpu: '5' } } }];
  await world.patch(PODS, 'web-n1', { status: { containerStatuses } });
  await world.pass(GRACE);
  expect(causeOf(world)).toBe('HostResources');
});

test('of two shares that no longer both fit, either could start, so both stay', async () => {
  const world = await given(host('n1', 2), host('n2', 2), withShare('a'), withShare('b'), web('4'));
  await world.pass(MINUTE);
  expect([world.claims(), world.warnings('a')]).toEqual([{ a: 'Bound on n1', b: 'Bound on n1' }, []]);
});

test('when one of two such owners starts, the other is told', async () => {
  const world = await given(host('n1', 2), withShare('a'), withShare('b'), web('4'));
  await world.start(pod('p').with('b').needing({ cpu: '4' }));
  await world.pass(GRACE);
  expect([world.nodeOf('p'), causeOf(world)]).toEqual(['n1', 'HostResources']);
});

test.each([
  ['a label that its last pod needed goes', node('n1', 1), 'NodeAffinity', 'n2'],
  ['a taint comes', node('n1', 1).labelled({ rack: 'r1' }).tainted('repair'), 'Tainted', 'n1'],
])('when %s, the claim says so', async (_what, changed, cause, end) => {
  const a = claim('a')
    .on('n1')
    .granted()
    .lastRunBy('pod/p', { nodeSelector: { rack: 'r1' } });
  const world = await given(node('n1', 1).labelled({ rack: 'r1' }), a);
  await world.apply(changed);
  await world.pass(GRACE);
  expect(causeOf(world)).toBe(cause);
  await world.apply(node('n2', 1).labelled({ rack: 'r1' }));
  expect(world.claims()).toEqual({ a: `Bound on ${end}` });
});

test('a VM whose template now selects another rack has its hold moved there', async () => {
  const world = await given(
    node('n1', 1),
    node('n2', 1).labelled({ rack: 'r2' }),
    claim('a'),
    vm('vm').with('a'),
  );
  await world.stop('vm');
  await world.patch(VMS, 'vm', { spec: { template: { spec: { nodeSelector: { rack: 'r2' } } } } });
  await world.pass(GRACE);
  expect(world.pathOf('a')).toEqual(['n1', 'n2']);
});

describe("a stopped VM's claims that hold on different nodes", () => {
  const split = () => [claim('a').on('n1'), claim('b').on('n2'), vm('vm').with('a', 'b').stopped()];
  const busy = (name) => rawPod(`on-${name}`).of('other').runningOn(name);

  test('are gathered at once', async () => {
    const world = await given(node('n1', 1), node('n2', 2), split());
    expect(world.claims()).toEqual({ a: 'Bound on n2', b: 'Bound on n2' });
  });

  test('are gathered by moving another idle hold through a free unit', async () => {
    const other = claim('c').of('other').on('n1');
    const world = await given(node('n1', 2), node('n2', 1), node('n3', 1), other, split());
    expect(world.claims()).toEqual({ a: 'Bound on n1', b: 'Bound on n1', c: 'Bound on n3' });
  });

  test.each([
    ['there is room', (world) => world.remove(busy('n2')), 'Bound on n2'],
    ['the VM is deleted', (world) => world.remove(vm('vm')), 'Bound on n1'],
  ])('both say so until %s', async (_what, change, end) => {
    const world = await given(node('n1', 2), node('n2', 2), busy('n1'), busy('n2'), split());
    await world.pass(GRACE);
    expect([causeOf(world), causeOf(world, 'b'), world.warnings('a')]).toEqual([
      'Split',
      'Split',
      ['Unstartable'],
    ]);
    await change(world);
    expect([world.claims().a, causeOf(world), causeOf(world, 'b')]).toEqual([end, undefined, undefined]);
  });

  test('stay apart if their class stays', async () => {
    const world = await given(gpuClass('l40s', { onCordon: 'Stay' }), node('n1', 2), node('n2', 2), split());
    await world.pass(GRACE);
    expect([world.claims(), causeOf(world)]).toEqual([{ a: 'Bound on n1', b: 'Bound on n2' }, 'Split']);
    expect(world.condition('a', 'Startable').message).not.toContain('no node has room');
  });

  test('move no other hold without compaction', async () => {
    const other = claim('c').of('other').on('n1');
    const world = await given(
      settings({ compaction: false }),
      node('n1', 2),
      node('n2', 1),
      node('n3', 1),
      other,
      split(),
    );
    expect(world.pathOf('c')).toEqual(['n1']);
  });
});

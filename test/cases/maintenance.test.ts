import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { NODES } from '../../src/api/kinds.js';
import { template, vm, vmi } from './consumers.js';
import { claim, HOUR, MINUTE, node } from './things.js';
import { given, settings } from './world.js';

describe('a node under maintenance', () => {
  test('takes nothing new until the time has passed', async () => {
    const world = await given(
      node('n1', 2).inMaintenanceFor(10 * MINUTE),
      claim('order'),
      vm('vm').with(template(1)),
    );
    expect(world.claims()).toEqual({ order: 'Pending', 'vm-gpu-0': 'Pending' });
    await world.pass(10 * MINUTE);
    expect([world.claims().order, world.nodeOf('vm')]).toEqual(['Bound on n1', 'n1']);
  });

  test('keeps its holds and records while it is down for three graces, but not for ever', async () => {
    const rebooting = node('n1', 0)
      .cordoned()
      .notReadyFor(0)
      .inMaintenanceFor(20 * MINUTE);
    const world = await given(
      node('n1', 2),
      node('n2', 2),
      claim('idle').on('n1'),
      claim('used').on('n1'),
      vmi('vm').with('used').runningOn('n1'),
    );
    await world.apply(rebooting);
    await world.pass(15 * MINUTE);
    expect(world.claims()).toEqual({ idle: 'Bound on n1', used: 'Attached on n1' });
    expect([world.recordHistory('idle'), world.recordHistory('used')]).toEqual([['ADDED'], ['ADDED']]);
    await world.pass(10 * MINUTE);
    expect(world.claims()).toEqual({ idle: 'Bound on n2', used: 'Lost on n1' });
  });

  test('still starts a VM on the hold that it has', async () => {
    const world = await given(node('n1', 1).inMaintenanceFor(HOUR), claim('a').on('n1'), vm('vm').with('a'));
    expect(world.nodeOf('vm')).toBe('n1');
  });

  test('keeps its holds though its GPUs are missing from allocatable altogether', async () => {
    const world = await given(node('n1', 1), node('n2', 1), claim('a').on('n1'));
    await world.apply(
      node('n1', 1)
        .inMaintenanceFor(HOUR)
        .set({ status: { allocatable: { 'nvidia.com/L40S': null } } }),
    );
    await world.pass(10 * MINUTE);
    expect(world.pathOf('a')).toEqual(['n1']);
  });

  test('whose time cannot be read is not, and gets one Warning', async () => {
    const world = await given(
      node('n1', 1).annotated({ [ANNOTATION.maintenanceUntil]: 'tomorrow' }),
      claim('order'),
    );
    await world.patch(NODES, 'n1', { metadata: { labels: { touched: 'yes' } } });
    expect([world.claims(), world.warnings('n1').length]).toEqual([{ order: 'Bound on n1' }, 1]);
  });
});

describe('when nodes fail together', () => {
  const ALERT = /more than a third/;
  const fleet = (size, failed) =>
    given(
      Array.from({ length: size }, (_, i) =>
        i < failed ? node(`n${i}`, 2).notReadyFor(HOUR) : node(`n${i}`, 2),
      ),
      [claim('idle').on('n0'), claim('used').on('n0'), vmi('vm').with('used').runningOn('n0')],
    );

  test.each([
    [3, 8, 'Attached'],
    [3, 9, 'Lost'],
    [2, 3, 'Lost'],
  ])('with %d of %d NotReady, a claim in use there is %s', async (failed, size, phase) => {
    const world = await fleet(size, failed);
    if (phase === 'Attached') world.expectLoggedError(ALERT);
    expect([world.claim('used').phase, world.pathOf('idle').length > 1]).toEqual([phase, phase === 'Lost']);
  });

  test('orders are still bound, and losses resume once most nodes are back', async () => {
    const world = await fleet(6, 3);
    world.expectLoggedError(ALERT);
    await world.apply(claim('order'));
    expect(world.claims()).toEqual({ idle: 'Bound on n0', used: 'Attached on n0', order: 'Bound on n3' });
    await world.apply(node('n1', 2).justReady(), node('n2', 2).justReady());
    await world.pass(5 * MINUTE);
    expect([world.claim('used').phase, world.pathOf('idle').length]).toEqual(['Lost', 2]);
  });

  test('the first nodes to come back do not cost the others their claims', async () => {
    const world = await fleet(6, 3);
    world.expectLoggedError(ALERT);
    await world.apply(node('n2', 2).justReady());
    await world.apply(node('n1', 2).justReady(), node('n0', 2).justReady());
    expect([world.phasesOf('used').includes('Lost'), world.pathOf('idle')]).toEqual([false, ['n0']]);
  });
});

describe('the scale-down guard', () => {
  const guarding = settings({ guardScaleDown: true });
  const guarded = (world) =>
    world.server
      .list(NODES)
      .flatMap(({ metadata }) =>
        metadata.annotations?.[ANNOTATION.scaleDownDisabled] === 'true' ? metadata.name : [],
      );

  test('follows the holds', async () => {
    const world = await given(guarding, node('n1', 1), node('n2', 1), claim('a').on('n1'));
    expect(guarded(world)).toEqual(['n1']);
    await world.patch(NODES, 'n1', { spec: { unschedulable: true } });
    expect(guarded(world)).toEqual(['n2']);
    await world.remove(claim('a'));
    expect(guarded(world)).toEqual([]);
  });

  test('removes only what it set', async () => {
    const world = await given(
      guarding,
      node('n1', 1).annotated({ [ANNOTATION.scaleDownDisabled]: 'true' }),
      claim('a').on('n1'),
    );
    await world.remove(claim('a'));
    expect(guarded(world)).toEqual(['n1']);
  });

  test("covers Karpenter on its own nodes, and leaves an operator's annotation", async () => {
    const pooled = (name) => node(name, 1).labelled({ 'karpenter.sh/nodepool': 'gpus' });
    const world = await given(
      guarding,
      [pooled('n1'), pooled('n2').annotated({ 'karpenter.sh/do-not-disrupt': 'true' }), node('n3', 1)],
      ['n1', 'n2', 'n3'].map((name) => claim(name).on(name)),
    );
    const undisturbed = () =>
      world.server
        .list(NODES)
        .filter(({ metadata }) => metadata.annotations?.['karpenter.sh/do-not-disrupt'] === 'true')
        .map(({ metadata }) => metadata.name);
    expect(undisturbed()).toEqual(['n1', 'n2']);
    for (const name of ['n1', 'n2', 'n3']) await world.remove(claim(name));
    expect([undisturbed(), guarded(world)]).toEqual([['n2'], []]);
  });

  test('is off by default', async () => {
    expect(guarded(await given(node('n1', 1), claim('a').on('n1')))).toEqual([]);
  });
});

test('a restart does not shorten the grace that follows a mass failure', async () => {
  const failed = ['n1', 'n2', 'n3'].map((name) => node(name, 1).notReadyFor(HOUR));
  const world = await given(failed, claim('a').on('n3'));
  await world.apply(node('n1', 0).justReady());
  expect(world.claims()).toEqual({ a: 'Bound on n3' });
  world.boot();
  await world.settle();
  expect(world.claims()).toEqual({ a: 'Bound on n3' });
});

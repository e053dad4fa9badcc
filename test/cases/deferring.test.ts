// Where kube-scheduler, or another extender, has the say.
import { describe, expect, test } from '@jest/globals';
import { resourceOf } from '../../src/sandbox/builders.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node } from './things.js';
import { given, schedulerPaused, settings, throughBothEntrances } from './world.js';

describe('priority comes before age', () => {
  const running = () => rawPod('running').runningOn('n1');

  test.each([
    ['raw pods', rawPod],
    ['pods with template claims', (name) => pod(name).with(template())],
  ])('among %s that wait beside an idle hold', async (_what, waiter) => {
    const world = await given(node('n1', 2), claim('a').on('n1'), running().urgent(2000));
    await world.start(waiter('low'));
    await world.start(waiter('high').urgent());
    await world.remove(running());
    expect([world.stateOf('high'), world.stateOf('low')]).toEqual(['on n1', 'waiting']);
  });

  test.each([
    [1000, 'on n1', 'Pending'],
    [-1, 'waiting', 'Bound on n1'],
  ])('an order counts as priority 0, against a pod of %i', async (priority, state, phase) => {
    const both = [claim('order'), rawPod('p').urgent(priority)];
    const world = await given(
      node('n1', 2),
      claim('a').on('n1'),
      running().urgent(2000),
      priority > 0 ? both : both.reverse(),
    );
    await world.remove(running());
    expect([world.stateOf('p'), world.claims().order]).toEqual([state, phase]);
  });

  throughBothEntrances((given) => {
    test('among the pods that wait for one claim', async () => {
      const world = await given(node('n1', 2), claim('a').on('n1'), running().urgent(2000).with('a'));
      await world.start(pod('low').with('a'));
      await world.start(pod('high').with('a').urgent());
      await world.remove(running());
      expect([world.stateOf('high'), world.stateOf('low')]).toEqual(['on n1', 'waiting']);
    });

    test('among consumers that wait for a node', async () => {
      const world = await given(pod('low').with(template()), pod('high').with(template()).urgent());
      await world.apply(node('n1', 1));
      expect([world.stateOf('high'), world.stateOf('low')]).toEqual(['on n1', 'waiting']);
    });
  });
});

describe('a PreferNoSchedule taint', () => {
  const avoided = () => node('n1', 2).tainted('spot', 'PreferNoSchedule');

  test('sends a pod and then an order to the worse fit, until that is full', async () => {
    const world = await given(avoided(), node('n2', 4), rawPod('p'));
    await world.apply(claim('order'));
    await world.apply(claim('rest', 2), claim('last'));
    expect([world.nodeOf('p'), world.claims()]).toEqual([
      'n2',
      { order: 'Bound on n2', rest: 'Bound on n2', last: 'Bound on n1' },
    ]);
  });

  test('is nothing to a pod or a class that tolerates it', async () => {
    const tolerant = gpuClass('l40s', { tolerations: [{ key: 'spot', operator: 'Exists' }] });
    const world = await given(
      tolerant,
      avoided(),
      node('n2', 4),
      rawPod('p').tolerating('spot'),
      claim('order'),
    );
    expect([world.nodeOf('p'), world.claims()]).toEqual(['n1', { order: 'Bound on n1' }]);
  });

  throughBothEntrances((given) => {
    test('steers a template claim, and moves no hold', async () => {
      const world = await given(avoided(), node('n2', 4), claim('a').on('n1'));
      await world.start(vm('new').with(template()), vm('old').with('a'));
      expect([world.nodeOf('new'), world.nodeOf('old')]).toEqual(['n2', 'n1']);
    });
  });
});

test('a pod that is filtered twice, and that nobody has refused, is passed one node both times', async () => {
  const world = await given(schedulerPaused, node('n1', 2), node('n2', 4));
  await world.start(rawPod('p'));
  expect([world.filter('p').passed, world.filter('p').passed]).toEqual([['n1'], ['n1']]);
});

describe('an extender after us that refuses n1', () => {
  function vetoing(world) {
    const { verbs } = world.core;
    const filter = verbs.filter.bind(verbs);
    verbs.filter = (object, nodes) => {
      const { passed, refused } = filter(object, nodes);
      const vetoed = passed.includes('n1') ? [['n1', 'vetoed']] : [];
      return { passed: passed.filter((name) => name !== 'n1'), refused: new Map([...refused, ...vetoed]) };
    };
    return world;
  }

  test.each([
    ['a raw pod', rawPod('p')],
    ['a pod with a template claim', pod('p').with(template())],
    ['a VM whose claim holds there', vm('p').with('a')],
  ])('does not keep %s from an empty node', async (_what, consumer) => {
    const world = vetoing(await given(node('n1', 2), node('n2', 4), claim('a').on('n1')));
    await world.start(consumer);
    await world.pass(MINUTE);
    expect(world.nodeOf('p')).toBe('n2');
  });

  test('does not keep a pod from a node that has room at its next attempt', async () => {
    const world = vetoing(
      await given(node('n1', 1), node('n2', 1), claim('a').on('n2'), settings({ compaction: false })),
    );
    await world.start(rawPod('p'));
    await world.pass(MINUTE);
    await world.remove(claim('a'));
    world.scheduler.retryRefused();
    await world.settle();
    expect(world.nodeOf('p')).toBe('n2');
  });

  test('causes no stream of nudges, and keeps no room, when it refuses all that fit', async () => {
    const world = vetoing(
      await given(node('n1', 1), node('n2', 1), claim('a').on('n2'), settings({ compaction: false })),
    );
    await world.start(rawPod('p'));
    await world.pass(10 * MINUTE);
    await world.apply(claim('order'));
    expect([world.nudges('p') <= 2, world.claims().order]).toEqual([true, 'Bound on n1']);
  });
});

describe('room for a raw pod', () => {
  const scattered = () => [node('n1', 2), node('n2', 2), claim('a').on('n1'), claim('b').on('n2')];

  test('is made by moving an idle hold', async () => {
    const world = await given(scattered(), rawPod('p', 2).of('other'));
    expect([world.nodeOf('p'), world.claims()]).toEqual(['n1', { a: 'Bound on n2', b: 'Bound on n2' }]);
  });

  test('is made only on a node that the scheduler offers', async () => {
    const world = await given(scattered(), node('n2', 2).withNic(), rawPod('p', 2).needingNic());
    expect([world.nodeOf('p'), world.pathOf('a')]).toEqual(['n2', ['n1']]);
  });

  test('is made once a hold has somewhere to go', async () => {
    const world = await given(node('n1', 2), claim('a').on('n1'), rawPod('p', 2));
    await world.apply(node('n2', 1));
    expect(world.nodeOf('p')).toBe('n1');
  });

  test.each([
    ['without compaction', settings({ compaction: false }), rawPod('p', 2)],
    ['for a pod that the scheduler refuses everywhere', {}, rawPod('p', 2).needingNic()],
    ['in observe mode', settings({ mode: 'observe' }), rawPod('p', 2).needingNic()],
  ])('is not made %s', async (_when, options, waiter) => {
    const world = await given(options, scattered(), waiter);
    expect([world.stateOf('p'), world.pathOf('a'), world.pathOf('b')]).toEqual(['waiting', ['n1'], ['n2']]);
  });
});

describe('a node on which we count nothing', () => {
  const L40S = resourceOf('l40s');
  const dra = () =>
    node('dra', 0).set({ status: { allocatable: { [L40S]: null }, capacity: { [L40S]: null } } });
  const held = () => [schedulerPaused, node('n1', 1), claim('a').on('n1')];

  test('passes a raw pod, which is then bound there', async () => {
    const world = await given(...held(), dra(), rawPod('p'));
    expect(world.filter('p').passed).toEqual(['dra']);
    expect([await world.bind('p', 'dra'), world.nodeOf('p')]).toEqual([undefined, 'dra']);
    await world.settle();
    expect(world.warnings('dra')).toEqual([]);
  });

  test('passes a raw pod if it does not exist yet, but binds none', async () => {
    const world = await given(...held(), rawPod('p'));
    expect(world.filter('p', ['n1', 'template-node']).passed).toEqual(['template-node']);
    expect(await world.bind('p', 'template-node')).toContain('not yet known');
  });

  test.each([
    ['a consumer', [dra(), pod('p').with(template())]],
    ['a raw pod, during maintenance', [dra().inMaintenanceFor(HOUR), rawPod('p')]],
    ['a raw pod, if we hold something there', [dra(), claim('b').on('dra'), rawPod('p')]],
    ['a raw pod, if its devices are only down', [node('dra', 0), rawPod('p')]],
  ])('refuses %s', async (_what, things) => {
    const world = await given(...held(), things);
    expect(world.filter('p').passed).toEqual([]);
  });
});

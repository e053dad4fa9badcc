import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { budget, claim, MINUTE, node } from './things.js';
import { given, schedulerPaused } from './world.js';

describe('preemption', () => {
  test('evicts raw pods beside a hold when that makes room', async () => {
    const world = await given(
      node('n1', 3),
      claim('a').on('n1'),
      pod('owner').with('a').urgent().runningOn('n1'),
      rawPod('victim', 2).runningOn('n1'),
    );
    await world.start(rawPod('urgent', 2).urgent());
    expect(['urgent', 'victim', 'owner'].map((name) => world.stateOf(name))).toEqual([
      'on n1',
      'gone',
      'on n1',
    ]);
  });

  test("makes room for a consumer's template claim", async () => {
    const world = await given(
      node('n1', 2),
      claim('a').on('n1'),
      rawPod('victim').runningOn('n1'),
      claim('order'),
    );
    await world.start(pod('urgent').with('a', template(1)).urgent());
    expect([world.stateOf('urgent'), world.stateOf('victim'), world.reasons()]).toEqual([
      'on n1',
      'gone',
      { order: 'Capacity' },
    ]);
  });

  test('evicts nobody for a consumer that is over its budget', async () => {
    const world = await given(
      node('n1', 1),
      budget({ total: 0 }),
      rawPod('victim').of('other').runningOn('n1'),
    );
    await world.start(pod('urgent').with(template(1)).urgent());
    expect([world.stateOf('urgent'), world.stateOf('victim')]).toEqual(['waiting', 'on n1']);
    await world.remove(budget({}));
    expect([world.stateOf('urgent'), world.stateOf('victim')]).toEqual(['on n1', 'gone']);
  });

  test('is tried again when the hold that stood in its way is given up', async () => {
    const world = await given(node('n1', 2), claim('a').on('n1'), rawPod('victim').runningOn('n1'));
    await world.start(rawPod('urgent', 2).urgent());
    await world.remove(claim('a'));
    expect([world.stateOf('urgent'), world.stateOf('victim')]).toEqual(['on n1', 'gone']);
  });

  test('does not evict a pod whose units a claim covers, since that frees nothing', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), vm('vm').with('a'));
    const { uid } = world.podOf('vm').metadata;
    await world.start(rawPod('urgent').urgent());
    expect([world.podOf('vm').metadata.uid, world.stateOf('urgent')]).toEqual([uid, 'waiting']);
  });

  test('keeps only the nodes where the victims would make room', async () => {
    const world = await given(
      schedulerPaused,
      [node('n1', 2), node('n2', 2), node('n3', 2), claim('a').on('n1')],
      [rawPod('one').runningOn('n1'), rawPod('two').runningOn('n2'), rawPod('urgent', 2).urgent()],
    );
    const uid = (name) => world.podOf(name).metadata.uid;
    const victims = new Map([
      ['n1', [uid('one')]],
      ['n2', [uid('two')]],
      ['n3', []],
    ]);
    expect([...world.core.verbs.preempt(world.podOf('urgent'), victims).keys()]).toEqual(['n2']);
  });

  test('keeps the units of its victims from an older order', async () => {
    const victim = rawPod('victim').runningOn('n1').lingering();
    const world = await given(node('n1', 1), victim, claim('order'));
    await world.start(rawPod('urgent').urgent());
    expect(world.podOf('urgent').status.nominatedNodeName).toBe('n1');
    await world.pass(2 * MINUTE);
    await world.letGo(victim);
    expect([world.nodeOf('urgent'), world.reasons()]).toEqual(['n1', { order: 'Capacity' }]);
  });

  test('keeps the budget for the claims of the pod from an order that fits elsewhere', async () => {
    const victim = rawPod('victim').runningOn('n1').lingering();
    const world = await given(node('n1', 1), budget({ total: 1 }), victim);
    await world.start(pod('urgent').with(template(1)).urgent());
    await world.apply(node('n2', 0, { h100: 1 }), claim('order', 1, 'h100'));
    await world.letGo(victim);
    expect([world.nodeOf('urgent'), world.reasons()]).toEqual(['n1', { order: 'Budget' }]);
  });

  test('keeps it when the victim has gone before the nomination shows', async () => {
    const victim = rawPod('victim', 2).of('other').runningOn('n1');
    const urgent = pod('urgent').with(template(1)).urgent();
    const world = await given(
      schedulerPaused,
      node('n1', 2),
      budget({ total: 1 }),
      victim,
      claim('order'),
      urgent,
    );
    world.core.verbs.preempt(world.podOf('urgent'), new Map([['n1', [world.podOf('victim').metadata.uid]]]));
    world.drop(victim);
    await world.clock.advance(200);
    expect(world.claims()).toMatchObject({ order: 'Pending' });
    world.resumeScheduler();
    await world.settle();
    expect([world.nodeOf('urgent'), world.reasons()]).toEqual(['n1', { order: 'Budget' }]);
  });

  test('gives a budget that has room for one of two nominated pods to the older', async () => {
    const victims = ['n1', 'n2'].map((name) => rawPod(`on-${name}`).runningOn(name).lingering());
    const world = await given(node('n1', 1), node('n2', 1), budget({ total: 2 }), victims);
    for (const name of ['a', 'b']) await world.start(pod(name).with(template(1)).urgent());
    // With a victim that we refuse, kube-scheduler keeps a nomination.
    await world.apply(node('n3', 1), rawPod('third').runningOn('n3'), budget({ total: 1 }));
    for (const victim of victims) await world.letGo(victim);
    expect([world.stateOf('a'), world.stateOf('b')]).toEqual(['on n1', 'waiting']);
  });

  test.each([
    ['the budget is lowered', (world) => world.apply(budget({ total: 1 }))],
    [
      'another pod has taken some',
      (world) => world.apply(claim('top', 1, 'h100'), pod('top').with('top').urgent(9)),
    ],
    [
      'a more urgent one is nominated',
      async (world) => {
        await world.apply(pod('top').with(template(1, 'h100')).urgent(9));
        await world.patch(PODS, 'top', { status: { nominatedNodeName: 'n2' } });
      },
    ],
  ])('keeps no budget for a nominated pod that exceeds it once %s', async (_, act) => {
    const nominee = pod('nominee').with(template(2));
    const world = await given(
      schedulerPaused,
      node('n1', 1),
      node('n2', 1, { h100: 1 }),
      budget({ total: 2 }),
      nominee,
    );
    await world.patch(PODS, 'nominee', { status: { nominatedNodeName: 'n1' } });
    await world.apply(claim('order'));
    expect(world.reasons()).toMatchObject({ order: 'Budget' });
    await act(world);
    expect(world.claims()).toMatchObject({ order: 'Bound on n2' });
    world.resumeScheduler();
    await world.settle();
  });

  test('keeps it from a pod that was passed before the nomination showed', async () => {
    const consumers = [pod('urgent').with(template(1)).urgent(), pod('low').with(template(1))];
    const world = await given(schedulerPaused, node('n1', 1), node('n2', 1), budget({ total: 1 }), consumers);
    expect(world.filter('low', ['n2']).passed).toEqual(['n2']);
    world.edit(PODS, 'urgent', { status: { nominatedNodeName: 'n1' } });
    await world.clock.advance(100);
    expect(await world.bind('low', 'n2')).toContain('would exceed');
    world.resumeScheduler();
    await world.settle();
    expect([world.stateOf('urgent'), world.stateOf('low')]).toEqual(['on n1', 'waiting']);
  });

  test('evicts nobody for a pod whose claim the API server has refused to make', async () => {
    const world = await given(schedulerPaused, node('n1', 1), rawPod('victim').runningOn('n1'));
    const mend = world.api.always(
      { verb: 'create', kind: GPU_CLAIMS },
      new ApiError(403, 'Forbidden', 'quota'),
    );
    world.put(pod('urgent').with(template(1)).urgent());
    await world.clock.advance(1000);
    world.resumeScheduler();
    await world.clock.advance(MINUTE);
    expect(world.stateOf('victim')).toBe('on n1');
    mend();
    await world.pass(2 * MINUTE);
    expect([world.stateOf('urgent'), world.stateOf('victim')]).toEqual(['on n1', 'gone']);
  });

  test.each([2, 0])('gives that budget up with the nomination of a pod that asks for %i', async (gpus) => {
    const nominee = pod('nominee').with(template(2)).asking(gpus);
    const world = await given(schedulerPaused, node('n1', 1), node('n2', 1), budget({ total: 2 }), nominee);
    await world.patch(PODS, 'nominee', { status: { nominatedNodeName: 'n1' } });
    await world.apply(claim('order'));
    expect(world.reasons()).toMatchObject({ order: 'Budget' });
    await world.patch(PODS, 'nominee', { status: { nominatedNodeName: null } });
    expect(world.claims()).toMatchObject({ order: 'Bound on n1' });
  });

  test("a nominated pod's units are kept only from pods of no higher priority, and only while it is nominated", async () => {
    const world = await given(
      schedulerPaused,
      node('n1', 1),
      rawPod('nominee').urgent(5),
      rawPod('equal').urgent(5),
      rawPod('higher').urgent(6),
    );
    await world.patch(PODS, 'nominee', { status: { nominatedNodeName: 'n1' } });
    expect([world.filter('equal').passed, world.filter('higher').passed]).toEqual([[], ['n1']]);
    await world.remove(pod('higher'), pod('equal'));
    await world.apply(claim('order'));
    expect(world.reasons()).toEqual({ order: 'Capacity' });
    await world.patch(PODS, 'nominee', { status: { nominatedNodeName: null } });
    expect(world.claims()).toEqual({ order: 'Bound on n1' });
  });

  test("a nominated pod's units are kept while it is also passed for another node", async () => {
    const world = await given(
      schedulerPaused,
      node('n1', 1),
      node('n2', 1),
      rawPod('nominee'),
      rawPod('equal'),
    );
    expect(world.filter('nominee', ['n2']).passed).toEqual(['n2']);
    world.edit(PODS, 'nominee', { status: { nominatedNodeName: 'n1' } });
    await world.clock.advance(100);
    expect(world.filter('equal').passed).toEqual([]);
  });

  test('a nominated node that is offered alone is refused once when the set is good elsewhere', async () => {
    const world = await given(
      schedulerPaused,
      node('n1', 1),
      node('n2', 2),
      claim('a').on('n1'),
      pod('p').with('a'),
    );
    await world.patch(PODS, 'p', { status: { nominatedNodeName: 'n2' } });
    expect([world.filter('p', ['n2']).passed, world.filter('p', ['n2']).passed]).toEqual([[], ['n2']]);
  });
});

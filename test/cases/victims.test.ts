// Nobody loses a GPU to a consumer that has no right to it.
import { describe, expect, test } from '@jest/globals';
import { DEFAULT_SETTINGS } from '../../policy/model/settings.js';
import { DISRUPTION_BUDGETS, NODES } from '../../src/api/kinds.js';
import { launcher, pod, rawPod, vmi } from './consumers.js';
import { claim, disruptionBudget, givenUid, gpuClass, MINUTE, node } from './things.js';
import { given, schedulerPaused, withoutKubeVirt } from './world.js';

test('nobody is evicted for a pod whose claim does not exist', async () => {
  const world = await given(node('n1', 1), rawPod('victim').of('other').runningOn('n1'));
  await world.start(pod('p').with('missing').asking(1).urgent());
  expect([world.stateOf('victim'), world.stateOf('p')]).toEqual(['on n1', 'waiting']);
});

test('nobody is evicted for a pod that its VMI does not list', async () => {
  const world = await given(
    withoutKubeVirt,
    node('n1', 1),
    rawPod('victim').of('other').runningOn('n1'),
    claim('a'),
    vmi('vm').with('a'),
  );
  await world.start(launcher('unlisted', 'vm').set({ spec: { priority: 1000 } }));
  expect(world.stateOf('victim')).toBe('on n1');
});

test.each([
  ['names a new claim', pod('p').with('new').asking(2), claim('new', 2)],
  ['is adopted', rawPod('p', 2), claim('new', 2).adopting('pod/p')],
])('a pod that bypassed us onto a hold and %s does not make that hold Lost', async (_how, p, order) => {
  const world = await given(node('n1', 2), claim('a', 2).of('other').on('n1'));
  await world.apply(p.runningOn('n1'));
  await world.apply(order);
  await world.pass(6 * MINUTE);
  expect(world.claims().a).toBe('Bound on n1');
});

describe('when the scheduler picks a consumer, whose GPU would stay held', () => {
  const raw = (name = 'raw') => rawPod(name).labelled({ app: 'batch' }).runningOn('n1');
  const consumer = () => [claim('a').on('n1'), pod('consumer').with('a').runningOn('n1')];
  const states = (world) => ['urgent', 'raw', 'consumer'].map((name) => world.stateOf(name));
  const [EVICTED, KEPT] = [
    ['on n1', 'gone', 'on n1'],
    ['waiting', 'on n1', 'on n1'],
  ];

  test.each([
    ['is evicted instead', [raw()], EVICTED],
    ['is evicted within its disruption budget', [raw(), disruptionBudget('batch', 1)], EVICTED],
    [
      "is evicted despite other pods' budget",
      [raw(), disruptionBudget('web', 0), disruptionBudget('batch', 0).of('other')],
      EVICTED,
    ],
    ['is kept by its disruption budget', [raw(), disruptionBudget('batch', 0)], KEPT],
    ['is kept by its priority', [raw().urgent()], KEPT],
  ])('an older raw pod %s', async (_what, things, expected) => {
    const world = await given(node('n1', 2), things, consumer());
    await world.start(rawPod('urgent').urgent());
    expect(states(world)).toEqual(expected);
  });

  test.each([
    ['allows it', (world) => world.patch(DISRUPTION_BUDGETS, 'batch', { status: { disruptionsAllowed: 1 } })],
    ['is deleted', (world) => world.remove(disruptionBudget('batch', 0))],
  ])('the raw pod is evicted once its budget %s', async (_what, change) => {
    const world = await given(node('n1', 2), raw(), disruptionBudget('batch', 0), consumer());
    await world.start(rawPod('urgent').urgent());
    await world.pass(MINUTE);
    await change(world);
    await world.pass(MINUTE);
    expect(states(world)).toEqual(EVICTED);
  });

  test.each([
    [1, []],
    [2, ['old', 'young']],
  ])("the scheduler's other victims count against a budget of %i", async (allowed, names) => {
    const world = await given(
      schedulerPaused,
      [node('n1', 3), raw('old'), raw('young'), disruptionBudget('batch', allowed)],
      consumer(),
      rawPod('urgent', 2).urgent(),
    );
    const uids = (pods) => pods.map((name) => givenUid('Pod', name));
    const chosen = world.core.verbs.preempt(
      world.podOf('urgent'),
      new Map([['n1', uids(['old', 'consumer'])]]),
    );
    expect(chosen.get('n1') ?? []).toEqual(uids(names));
  });

  test('a budget is not spent on a pod that is too small to help', async () => {
    const pods = [
      rawPod('big', 2).labelled({ app: 'batch' }).runningOn('n1'),
      raw('small'),
      disruptionBudget('batch', 1),
    ];
    const world = await given(schedulerPaused, node('n1', 4), pods, consumer(), rawPod('urgent', 2).urgent());
    const sent = new Map([['n1', [givenUid('Pod', 'consumer')]]]);
    expect(world.core.verbs.preempt(world.podOf('urgent'), sent).get('n1')).toEqual([givenUid('Pod', 'big')]);
  });

  test('an empty list of victims is filled in the same way', async () => {
    const world = await given(
      schedulerPaused,
      node('n1', 2),
      node('n2', 1),
      raw(),
      claim('a').on('n1'),
      claim('b').on('n2'),
      rawPod('urgent').urgent(),
    );
    const victims = new Map(Object.entries({ n1: [], n2: [] }));
    expect([...world.core.verbs.preempt(world.podOf('urgent'), victims)]).toEqual([
      ['n1', [givenUid('Pod', 'raw')]],
    ]);
  });
});

test('a victim that was dropped is evicted after all once its claim is Lost', async () => {
  const world = await given(
    gpuClass('l40s', { nodeSelector: { pool: 'gpu' } }),
    node('n1', 1).labelled({ pool: 'gpu' }),
    claim('a').on('n1'),
    pod('owner').with('a').runningOn('n1'),
  );
  await world.start(rawPod('urgent').urgent());
  await world.patch(NODES, 'n1', { metadata: { labels: { pool: null } } });
  await world.clock.advance(DEFAULT_SETTINGS.lostGrace + 15_000);
  expect(world.stateOf('urgent')).toBe('on n1');
});

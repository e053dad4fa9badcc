// Whatever makes a node stop serving has the grace, and counts towards a mass failure.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLASSES } from '../../src/api/kinds.js';
import { resourceOf } from '../../src/sandbox/builders.js';
import { pod, rawPod, vm } from './consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node, unhealthy } from './things.js';
import { given, throughBothEntrances } from './world.js';

const GRACE = 5 * MINUTE;
const LABELS = { gpu: 'yes', rack: 'r1' };
const selecting = () => gpuClass('l40s', { nodeSelector: { gpu: 'yes' } });
const well = (name = 'n1', count = 1) => node(name, count).labelled(LABELS);
const unlabelled = (name = 'n1') => node(name, 1).labelled({ rack: 'r1' });
const a = () => claim('a').selecting({ rack: 'r1' }).on('n1');
const mended = () => [selecting(), well(), unhealthy('n1', 'l40s', 0)];

const BLINKS = [
  ['the label that the class selects', unlabelled()],
  ['the label that the claim selects', node('n1', 1).labelled({ gpu: 'yes' })],
  ['the resource in allocatable', well().having({ [resourceOf('l40s')]: null })],
  ['the count in allocatable', well('n1', 0)],
  ['readiness', well().notReadyFor(0)],
  ["the class's selector", gpuClass('l40s', { nodeSelector: { gpu: 'typo' } })],
];

describe.each([...BLINKS, ["the devices' health", unhealthy('n1', 'l40s', 1)]])(
  'a blink of %s',
  (_what, broken) => {
    test('keeps the hold and its record, and gives a waiting raw pod nothing', async () => {
      const world = await given(mended(), a(), rawPod('stranger').of('other'));
      await world.apply(broken);
      await world.pass(GRACE - MINUTE);
      await world.apply(mended());
      await world.pass(GRACE);
      expect([world.phasesOf('a'), world.recordHistory('a')]).toEqual([['Bound'], ['ADDED']]);
      expect(world.stateOf('stranger')).toBe('waiting');
    });

    test('moves no hold', async () => {
      const world = await given(mended(), well('n2'), a());
      await world.apply(broken);
      await world.pass(GRACE - MINUTE);
      await world.apply(mended());
      expect(world.pathOf('a')).toEqual(['n1']);
    });
  },
);

test.each(BLINKS)(
  'the lack of %s past the grace makes the claim Lost, until it ends',
  async (_what, broken) => {
    const world = await given(mended(), a());
    await world.apply(broken);
    await world.pass(GRACE);
    await world.apply(mended());
    expect(world.phasesOf('a')).toEqual(['Bound', 'Lost', 'Bound']);
  },
);

test('each blink has a grace of its own', async () => {
  const world = await given(selecting(), well(), a());
  for (const state of [unlabelled(), well(), unlabelled(), well()]) {
    await world.apply(state);
    await world.pass(GRACE - MINUTE);
  }
  expect(world.phasesOf('a')).toEqual(['Bound']);
});

test('a restart during a blink loses nothing, and the grace still ends', async () => {
  const world = await given(selecting(), well(), a());
  await world.apply(unlabelled());
  world.boot();
  await world.pass(MINUTE);
  expect(world.claims()).toEqual({ a: 'Bound on n1' });
  await world.pass(GRACE);
  expect(world.claims()).toEqual({ a: 'Lost on n1' });
});

test('a class that is forced out and made again loses nothing', async () => {
  const world = await given(selecting(), well(), a());
  world.drop(selecting());
  await world.patch(GPU_CLASSES, 'l40s', { metadata: { finalizers: null } });
  expect(world.find(GPU_CLASSES, 'l40s')).toBeUndefined();
  await world.apply(selecting());
  expect(world.phasesOf('a')).toEqual(['Bound']);
});

test('a blink under a running pod leaves its claim Attached', async () => {
  const world = await given(selecting(), well(), a(), pod('p').with('a').runningOn('n1'));
  await world.apply(unlabelled());
  await world.apply(well());
  expect(world.phasesOf('a')).not.toContain('Lost');
});

test('only a deleted Node has no grace', async () => {
  const world = await given(well(), a());
  await world.remove(well());
  expect(world.claims()).toEqual({ a: 'Lost on n1' });
});

throughBothEntrances((given) => {
  test('a consumer that starts during a blink goes elsewhere', async () => {
    const world = await given(selecting(), well(), well('n2'), a());
    await world.apply(unlabelled());
    await world.start(vm('vm').with('a'));
    expect([world.nodeOf('vm'), world.phasesOf('a').includes('Lost')]).toEqual(['n2', false]);
  });

  test('with nowhere else to go, it keeps its hold and starts when the blink ends', async () => {
    const world = await given(selecting(), well(), a());
    await world.apply(unlabelled());
    await world.start(vm('vm').with('a'));
    await world.apply(well());
    expect([world.nodeOf('vm'), world.phasesOf('a').includes('Lost')]).toEqual(['n1', false]);
  });
});

describe('a mass failure', () => {
  const names = ['n1', 'n2', 'n3', 'n4'];
  const holds = (count) => names.slice(0, count).map((name) => claim(`on-${name}`).on(name));

  test.each([
    ['three labels go', 3, ['n1', 'n2', 'n3'].map(unlabelled)],
    ['three labels go, of which one has a hold', 1, ['n1', 'n2', 'n3'].map(unlabelled)],
    ['a label, a count and readiness go', 3, [unlabelled(), well('n2', 0), well('n3').notReadyFor(0)]],
    ["the class's selector is mistyped", 3, [gpuClass('l40s', { nodeSelector: { gpu: 'typo' } })]],
  ])('keeps every hold when %s', async (_what, held, broken) => {
    const fleet = () => [selecting(), ...names.map((name) => well(name))];
    const world = await given(fleet(), holds(held));
    const before = world.claims();
    await world.apply(broken);
    await world.pass(HOUR);
    expect(world.claims()).toEqual(before);
    await world.apply(fleet());
    await world.pass(GRACE);
    expect([world.claims(), world.phasesOf('on-n1')]).toEqual([before, ['Bound']]);
    world.expectLoggedError(/stopped serving/);
  });

  test('is not made of nodes that were retired long before', async () => {
    const world = await given(
      selecting(),
      names.map((name) => well(name)),
      holds(1),
    );
    await world.apply(unlabelled('n2'), unlabelled('n3'));
    await world.pass(HOUR);
    await world.apply(unlabelled());
    await world.pass(GRACE);
    expect(world.claims()).toEqual({ 'on-n1': 'Bound on n4' });
  });
});

// The CPU, memory and huge pages that come with each GPU.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, gpuClass, MINUTE, node, priorityClass } from './things.js';
import { given, schedulerPaused, settings, throughBothEntrances } from './world.js';

const sharing = (perUnit: object = { cpu: '4' }) => gpuClass('l40s', { perUnit });
const host = (name, gpus, cpu) => node(name, gpus).having({ cpu: String(cpu) });
const held = (name, on = 'n1') => claim(name).on(on).granted({ cpu: '4' });
const cores = (consumer, cpu) => consumer.needing({ cpu: String(cpu) });
const web = (cpu, on = 'n1') => cores(pod('web'), cpu).of('other').runningOn(on);

describe('an order', () => {
  test('is granted its share with its GPUs', async () => {
    const perUnit = { cpu: '1500m', memory: '8Gi', 'hugepages-1Gi': '2Gi' };
    const world = await given(
      sharing(perUnit),
      node('n1', 2).having({ 'hugepages-1Gi': '4Gi' }),
      claim('a', 2),
    );
    expect(world.claim('a').allocation).toEqual({
      count: 2,
      resources: { cpu: '3', memory: '16Gi', 'hugepages-1Gi': '4Gi' },
    });
  });

  test.each([
    ['a pod without GPUs', () => web(5)],
    ['a raw pod', () => web(5).asking(1)],
    ["another claim's share", () => claim('b').on('n1').granted({ cpu: '5' })],
  ])('waits for the CPU of %s, and is bound when that goes', async (_whose, other) => {
    const world = await given(sharing(), host('n1', 2, 8), other(), claim('a'));
    expect(world.condition('a')).toMatchObject({
      reason: 'HostResources',
      message: expect.stringContaining('cpu'),
    });
    await world.remove(other());
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test.each([
    ['finishes', (world) => world.patch(PODS, 'web', { status: { phase: 'Succeeded' } })],
    ['gets a larger node', (world) => world.apply(host('n1', 2, 9))],
    ['is met by a smaller perUnit', (world) => world.apply(sharing({ cpu: '3' }))],
  ])('is bound when the pod in its way %s', async (_how, change) => {
    const world = await given(sharing(), host('n1', 2, 8), web(5), claim('a'));
    await change(world);
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('names the huge pages that no node has', async () => {
    const world = await given(sharing({ 'hugepages-1Gi': '1Gi' }), node('n1', 1), claim('a'));
    expect(world.condition('a').message).toContain('hugepages-1Gi');
  });

  test('passes over the best fit of GPUs if that lacks the CPU', async () => {
    const world = await given(sharing(), host('n1', 1, 3), host('n2', 8, 8), claim('a'));
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('that arrives with another is not given the same CPU', async () => {
    const world = await given(sharing(), host('n1', 2, 7));
    await world.apply(claim('a'), claim('b'));
    expect(world.claims()).toEqual({ a: 'Bound on n1', b: 'Pending' });
  });

  test('has an idle share moved out of its way', async () => {
    const world = await given(sharing(), host('n1', 4, 8), host('n2', 1, 4), held('a'), claim('order', 2));
    expect(world.claims()).toEqual({ a: 'Bound on n2', order: 'Bound on n1' });
  });

  test('moves no hold to a node that lacks its share', async () => {
    const world = await given(sharing(), host('n1', 2, 8), host('n2', 1, 3), held('a'), claim('order', 2));
    expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
  });

  test("counts in the class's free units", async () => {
    const world = await given(sharing(), host('n1', 8, 16), web(5));
    expect(world.gpuClass()).toMatchObject({ free: 2, maxFreePerNode: 2 });
    await world.remove(web(5));
    expect(world.gpuClass().free).toBe(4);
  });
});

throughBothEntrances((given) => {
  const full = () => [sharing(), host('n1', 4, 8), held('a'), held('b').of('other')];

  test('a pod within its share starts on a node that is all held', async () => {
    const world = await given(full(), cores(pod('p').with('a'), 4));
    expect(world.nodeOf('p')).toBe('n1');
  });

  test("what it asks beyond that may not come from another's share", async () => {
    const world = await given(full(), cores(vm('vm').with('a'), 5));
    expect([world.stateOf('vm'), world.reasons(), world.warnings('vm')]).toEqual([
      'waiting',
      { a: 'HostResources' },
      ['HostResources'],
    ]);
    await world.remove(held('b').of('other'));
    expect(world.nodeOf('vm')).toBe('n1');
  });

  test('what it uses beyond its share is given to no order', async () => {
    const world = await given(sharing(), host('n1', 4, 8), held('a'), cores(pod('p').with('a'), 5));
    await world.apply(claim('order'));
    expect([world.nodeOf('p'), world.reasons()]).toEqual(['n1', { order: 'HostResources' }]);
  });

  test('a template claim has a share too, however little its pod asks', async () => {
    const world = await given(sharing(), host('n1', 4, 7), cores(pod('p').with(template()), 1));
    await world.start(cores(pod('q').with(template()), 1));
    expect([world.nodeOf('p'), world.reasons()]).toEqual(['n1', { 'q-gpu-0': 'HostResources' }]);
  });

  test('an owner whose share is taken starts on another node', async () => {
    const world = await given(sharing(), host('n1', 1, 8), host('n2', 1, 8), held('a'), web(5));
    await world.start(cores(vm('vm').with('a'), 4));
    expect(world.nodeOf('vm')).toBe('n2');
  });

  test('with no other node it is told of the CPU, and starts when that is free', async () => {
    const world = await given(sharing(), host('n1', 1, 8), held('a'), web(5), cores(vm('vm').with('a'), 4));
    expect(world.reasons()).toEqual({ a: 'HostResources' });
    await world.remove(web(5));
    expect([world.nodeOf('vm'), world.reasons()]).toEqual(['n1', {}]);
  });

  test('an owner that needs less than is left of its share starts', async () => {
    const world = await given(sharing(), host('n1', 1, 8), held('a'), web(5), cores(pod('p').with('a'), 3));
    expect(world.nodeOf('p')).toBe('n1');
  });
});

test('a raw pod takes no share, and starts when one is given up', async () => {
  const world = await given(sharing(), host('n1', 2, 8), held('a'), cores(rawPod('p'), 5));
  expect(world.refusalOf('p')).toContain('too little cpu');
  await world.remove(held('a'));
  expect(world.nodeOf('p')).toBe('n1');
});

describe('bind checks the host again', () => {
  test.each([
    ['a raw pod', rawPod('p'), []],
    ['a consumer with no share', pod('p').with('a'), [claim('a').on('n1')]],
    ['a consumer within its share', pod('p').with('a'), [sharing(), held('a')]],
    ['a template claim', pod('p').with(template()), []],
  ])('for %s', async (_what, consumer, things) => {
    const world = await given(schedulerPaused, host('n1', 1, 8), things, cores(consumer, 4));
    expect(world.filter('p').passed).toEqual(['n1']);
    world.put(web(5));
    await world.clock.advance(100);
    expect(await world.bind('p', 'n1')).toContain('too little cpu');
    await world.remove(web(5));
    expect(await world.bind('p', 'n1')).toBeUndefined();
  });

  test('but only reports it in observe mode', async () => {
    const world = await given(
      settings({ mode: 'observe' }),
      schedulerPaused,
      host('n1', 1, 8),
      web(5),
      cores(rawPod('p'), 4),
    );
    expect(await world.bind('p', 'n1')).toBeUndefined();
  });
});

describe('editing a class', () => {
  test.each([
    ['raising perUnit', sharing({ cpu: '100' })],
    ['removing it', gpuClass()],
  ])('by %s changes no hold, not even one that moves', async (_how, edited) => {
    const world = await given(sharing(), host('n1', 1, 4), claim('a'));
    const before = world.writes(GPU_CLAIMS).length;
    await world.apply(edited, host('n2', 1, 3), host('n3', 2, 4));
    await world.pass(MINUTE);
    expect(world.writes(GPU_CLAIMS)).toHaveLength(before);
    await world.remove(node('n1', 1));
    expect(world.claim('a')).toMatchObject({ nodeName: 'n3', allocation: { resources: { cpu: '4' } } });
  });

  test('gives no share to a hold that had none', async () => {
    const world = await given(host('n1', 2, 4), claim('old').on('n1'), claim('a'));
    await world.apply(sharing());
    await world.pass(10 * MINUTE);
    expect(['old', 'a'].map((name) => world.claim(name).allocation)).toEqual([{ count: 1 }, { count: 1 }]);
  });

  test('while an order is being written grants the share that was reserved', async () => {
    const world = await given(sharing(), host('n1', 1, 8));
    const write = world.api.hold({ kind: GPU_CLAIMS });
    world.put(claim('a'));
    await world.clock.until(() => write.fired);
    world.put(sharing({ cpu: '100' }));
    await world.clock.advance(100);
    write.release();
    await world.settle();
    expect(world.claim('a').allocation?.resources.cpu).not.toBe('100');
  });

  test.each([
    ['PerUnitTooLarge', { perUnit: { cpu: '9' } }, host('n2', 1, 9)],
    ['PriorityClassNotFound', { priorityClassName: 'owners' }, priorityClass('owners', 1000)],
  ])('so that it has %s blocks no bound claim', async (condition, spec, cure) => {
    const world = await given(sharing(), host('n1', 2, 8), claim('a'));
    await world.apply(gpuClass('l40s', spec));
    await world.start(cores(pod('p').with('a'), 4));
    expect([world.gpuClass().conditions, world.nodeOf('p')]).toEqual([[condition], 'n1']);
    await world.apply(cure);
    expect(world.gpuClass().conditions).toEqual([]);
  });
});

describe('an adoption', () => {
  const adopter = () => claim('a').adopting('pod/p');

  test("turns the pod's own CPU into the share, on a full node", async () => {
    const world = await given(sharing(), host('n1', 1, 4), cores(rawPod('p'), 4).runningOn('n1'), adopter());
    expect(world.claim('a')).toMatchObject({ phase: 'Attached', lastRun: { requests: { cpu: '4' } } });
  });

  test('waits for the rest of the share', async () => {
    const world = await given(
      sharing(),
      host('n1', 1, 8),
      web(5),
      cores(rawPod('p'), 1).runningOn('n1'),
      adopter(),
    );
    expect(world.reasons()).toEqual({ a: 'HostResources' });
    await world.remove(web(5));
    expect(world.claims()).toEqual({ a: 'Attached on n1' });
  });
});

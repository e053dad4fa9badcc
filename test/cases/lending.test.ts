// P14: idle GPUs are lent, and taken back.
import { describe, expect, test } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NAMESPACES, NODES, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import type { Json } from '../support/api/json.js';
import { isOurs } from '../support/world.js';
import { borrower, pod, rawPod, template, vm, vmi } from './consumers.js';
import { budget, claim, gpuClass, group, HOUR, lending, MINUTE, node } from './things.js';
import { type Case, given, settings } from './world.js';

const idle = (name = 'a', on = 'n1', count = 1) => claim(name, count).on(on);
const lent = () => [lending(), node('n1', 1), idle(), borrower('b').runningOn('n1')].flat();
const evictionOf = (world: Case, name: string): Json =>
  world.writes(PODS, name).find((write) => isOurs(write) && write.object.metadata.deletionTimestamp);
/** Its pods take this long to stop. */
const slowKubelet = (world: Case, ms: number) => (world.cluster.kubelet.latency = () => ms);

describe('a borrower', () => {
  test('waits while no class names its resource, and starts when one that lends does', async () => {
    const world = await given(lending(), node('n1', 1));
    await world.remove(gpuClass('l40s'));
    await world.start(borrower('b'));
    expect(world.stateOf('b')).toBe('waiting');
    await world.start(lending()[0]);
    expect(world.stateOf('b')).toBe('on n1');
  });

  test('runs on an idle hold, counts against no budget, and leaves the claim as it is', async () => {
    const world = await given(
      lending(),
      node('n1', 1),
      idle(),
      budget({ total: 0, 'requests.nvidia.com/L40S': 0 }).of('batch'),
    );
    await world.start(borrower('b'), rawPod('raw'));
    expect([world.stateOf('b'), world.stateOf('raw'), world.claims()]).toEqual([
      'on n1',
      'waiting',
      { a: 'Bound on n1' },
    ]);
    expect(world.units('n1')).toMatchObject({ held: 1, raw: 0, borrowed: 1, free: 0 });
  });

  test('waits until a hold has been idle for afterIdle', async () => {
    const world = await given(
      lending({ afterIdle: '2m' }),
      node('n1', 1),
      idle(),
      pod('p').with('a').runningOn('n1'),
    );
    await world.start(borrower('b'));
    await world.remove(pod('p'));
    await world.pass(MINUTE);
    expect(world.stateOf('b')).toBe('waiting');
    await world.pass(MINUTE);
    expect(world.stateOf('b')).toBe('on n1');
  });

  test('prefers free units to booked ones, and those to a hold', async () => {
    const world = await given(
      lending(),
      node('n1', 1),
      node('n2', 1),
      node('n3', 1),
      idle(),
      claim('later').on('n2').term(HOUR),
    );
    for (const name of ['b1', 'b2', 'b3']) await world.start(borrower(name));
    expect(['b1', 'b2', 'b3'].map((name) => world.nodeOf(name))).toEqual(['n3', 'n2', 'n1']);
  });

  test('does not keep an order from being bound, and is not evicted for one', async () => {
    const world = await given(lending(), node('n1', 1), borrower('b').runningOn('n1'));
    await world.apply(claim('order'));
    expect([world.claims().order, world.stateOf('b')]).toEqual(['Bound on n1', 'on n1']);
  });

  test.each([
    ['its namespace has no label', [lending(), borrower('b').of('other')], /needs the label/],
    ['its class does not lend', [lending()[1], borrower('b')], /No GPUClass lends/],
    ['we may not evict', [lending(), { mayEvict: false }, borrower('b')], /evictions to true/],
    [
      'it has a host port',
      [
        lending(),
        borrower('b').set({ spec: { initContainers: [{ name: 'i', ports: [{ hostPort: 80 }] }] } }),
      ],
      /no host port/,
    ],
    ['it names a claim', [lending(), pod('b').with(template()).borrowing().of('batch')], /names no claim/],
  ])('waits, and is told so, if %s', async (_, parts, message) => {
    const world = await given(node('n1', 1), ...parts);
    expect(world.refusalOf('b')).toMatch(message);
  });

  test('is a raw pod while we may not evict, and the class says that it cannot lend', async () => {
    const world = await given(
      { mayEvict: false },
      lending(),
      node('n1', 1),
      borrower('b').runningOn('n1'),
      claim('order'),
    );
    expect([world.claims().order, world.gpuClass().conditions]).toEqual(['Pending', ['CannotLend']]);
  });

  test('preempts nobody', async () => {
    const world = await given(lending(), node('n1', 1), rawPod('raw').runningOn('n1'));
    await world.start(borrower('b').urgent());
    expect([world.stateOf('raw'), world.stateOf('b')]).toEqual(['on n1', 'waiting']);
  });

  test('cannot be adopted', async () => {
    const world = await given(lent(), claim('mine').of('batch').adopting('pod/b'));
    expect(world.reasons().mine).toBe('NotAdoptable');
  });
});

describe.each([
  ['the extender', {}],
  ['the gate', { gate: true }],
])('an owner that comes through %s', (_, entrance) => {
  test('has the borrower evicted at once, with the notice and the mark, and waits with Reclaiming', async () => {
    const world = await given(
      entrance,
      lending({ notice: '20s' }),
      node('n1', 1),
      idle(),
      borrower('b').urgent().runningOn('n1'),
    );
    slowKubelet(world, 5000);
    const began = world.clock.now();
    world.put(pod('p').with('a'));
    await world.clock.advance(1000);
    const { at, object } = evictionOf(world, 'b');
    expect([at - began < 1000, object.metadata.deletionGracePeriodSeconds, world.reasons().a]).toEqual([
      true,
      20,
      'Reclaiming',
    ]);
    expect(object.status.conditions).toContainEqual(
      expect.objectContaining({ type: 'DisruptionTarget', status: 'True' }),
    );
    await world.settle();
    expect([world.stateOf('p'), world.warnings('b')]).toEqual(['on n1', ['Reclaimed']]);
    expect(world.events('b')[0].message).not.toContain('acme');
  });

  test('starts though the borrower keeps coming back', async () => {
    const world = await given(
      entrance,
      lending({ afterIdle: '1s' }),
      node('n1', 1),
      idle(),
      vm('owner').with('a').stopped(),
    );
    await world.start(vm('batch').asking(1).borrowing().of('batch'));
    for (let round = 0; round < 3; round++) {
      expect(world.stateOf('batch')).toBe('on n1');
      await world.resume('owner');
      expect([world.stateOf('owner'), world.stateOf('batch')]).toEqual(['on n1', 'waiting']);
      await world.stop('owner');
    }
    expect(world.deletions()).toHaveLength(3);
  });

  test('starts at once on another node if it can, and nobody is evicted', async () => {
    const world = await given(entrance, lent(), node('n2', 1));
    await world.start(pod('p').with('a'));
    expect([world.stateOf('p'), world.stateOf('b')]).toEqual(['on n2', 'on n1']);
  });

  test('is delayed by a crash only for the restart', async () => {
    const world = await given(entrance, lent());
    world.put(pod('p').with('a'), borrower('next'));
    await world.crashAfter(({ object }) => object.metadata.name === 'b' && object.metadata.deletionTimestamp);
    await world.settle();
    world.boot();
    await world.settle();
    expect([world.stateOf('p'), world.stateOf('next')]).toEqual(['on n1', 'waiting']);
  });
});

describe('reclaiming', () => {
  test('takes the fewest, then the lowest in priority, then the youngest', async () => {
    const running = [
      borrower('one'),
      borrower('high', 2).urgent(),
      borrower('old', 2),
      borrower('young', 2),
      borrower('two'),
    ];
    const world = await given(
      lending(),
      node('n1', 8),
      idle('a', 'n1', 2),
      running.map((each) => each.runningOn('n1')),
    );
    await world.start(pod('p').with('a'));
    expect([world.stateOf('p'), world.deletions()]).toEqual(['on n1', ['pod of young']]);
  });

  test("makes room for the owner's CPU too", async () => {
    const world = await given(
      lending(),
      node('n1', 2).having({ cpu: 4 }),
      idle(),
      borrower('b').needing({ cpu: '3' }).runningOn('n1'),
    );
    await world.start(pod('p').with('a').needing({ cpu: '2' }));
    expect([world.stateOf('p'), world.stateOf('b')]).toEqual(['on n1', 'gone']);
  });

  test.each([
    ['a raw pod', rawPod('p')],
    ['a pod with a template claim', pod('p').with(template()).asking(1)],
  ])('is done for %s on free units, and no other pod is preempted in its place', async (_, consumer) => {
    const low = [node('n2', 1), rawPod('low').runningOn('n2')];
    const world = await given(lending(), node('n1', 1), borrower('b').urgent(9000).runningOn('n1'), low);
    slowKubelet(world, 3000);
    await world.start(consumer.urgent(), borrower('next').urgent(9000));
    expect(['p', 'low', 'next'].map((name) => world.stateOf(name))).toEqual(['on n1', 'on n2', 'waiting']);
  });

  test('is not put off by an empty node whose taint a raw pod does not tolerate', async () => {
    const world = await given(
      lending(),
      node('n1', 1),
      node('n2', 1).tainted('vms-only'),
      borrower('b').runningOn('n1'),
    );
    world.put(rawPod('p'));
    await world.clock.advance(1000);
    expect(world.deletions()).toEqual(['pod of b']);
  });

  test('is not done for a raw pod on held units, nor for one over its budget', async () => {
    const poor = budget({ total: 0, 'requests.nvidia.com/L40S': 0 }).of('poor');
    const world = await given(
      lent(),
      node('n2', 1).labelled({ pool: 'poor' }),
      borrower('c').runningOn('n2'),
      poor,
    );
    await world.start(
      rawPod('p').urgent().selecting({ 'kubernetes.io/hostname': 'n1' }),
      rawPod('q').of('poor'),
    );
    expect([world.stateOf('b'), world.stateOf('c')]).toEqual(['on n1', 'on n2']);
  });

  test('is done at home if kube-scheduler will not have the other node', async () => {
    const world = await given(
      lending(),
      node('n1', 1).withNic(),
      node('n2', 1),
      idle(),
      borrower('b').runningOn('n1'),
    );
    await world.start(pod('p').with('a').needingNic());
    await world.settle();
    expect(world.stateOf('p')).toBe('on n1');
  });

  test("takes the node's other borrowers for an owner that kube-scheduler still refuses", async () => {
    const world = await given(lending(), node('n1', 2), idle(), borrower('b').runningOn('n1'));
    await world.start(pod('p').with('a').needingNic());
    expect(world.stateOf('b')).toBe('on n1');
    await world.pass(MINUTE);
    expect(world.stateOf('b')).toBe('gone');
  });

  test('lends again after a raw pod that kube-scheduler still refuses, and evicts for it there just once more', async () => {
    const world = await given(lending(), node('n1', 1));
    await world.start(vm('batch').asking(1).borrowing().of('batch'));
    await world.start(rawPod('p').needingNic());
    await world.pass(10 * MINUTE);
    expect([world.stateOf('batch'), world.deletions().length]).toEqual(['on n1', 2]);
  });

  test('keeps the room for pods that kube-scheduler passes over, and does not spin', async () => {
    const running = [borrower('b').runningOn('n2'), borrower('c').runningOn('n2')];
    const kept = [node('n1', 3).withNic(), idle('a', 'n1', 3).set({ spec: { lend: false } })];
    const world = await given(lending(), kept, node('n2', 2), running);
    world.put(['p', 'q'].map((name) => pod(name).with(template()).needingNic()));
    await world.clock.advance(15_000);
    const { reservations } = world.core.ledger;
    const rooms = [...reservations.values()];
    await world.clock.advance(5000);
    expect(rooms.map(({ cause, node }) => [cause, node])).toEqual([
      ['reclaim', 'n2'],
      ['reclaim', 'n2'],
    ]);
    expect(rooms.every((one) => reservations.has(one))).toBe(true);
  });

  test('keeps the room for an owner whose claim cannot grow, and does not spin', async () => {
    const world = await given(lent());
    slowKubelet(world, 10_000);
    await world.patch(GPU_CLAIMS, 'a', { spec: { count: 2 } });
    world.put(pod('p').with('a').asking(1));
    await world.clock.advance(2000);
    const { reservations } = world.core.ledger;
    const [room] = reservations.values();
    world.edit(GPU_CLAIMS, 'a', { spec: { count: 3 } });
    await world.clock.advance(2000);
    expect([room?.cause, reservations.has(room)]).toEqual(['reclaim', true]);
  });

  test('is done again if kube-scheduler was keeping the room for a slow bind', async () => {
    const world = await given(lending(), node('n1', 2), borrower('b').runningOn('n1'));
    const { scheduler } = world;
    const quick = scheduler.planBind;
    scheduler.planBind = () => ({ delay: 50_000 });
    world.put(borrower('slow'));
    await world.clock.advance(6000);
    scheduler.planBind = quick;
    world.put(rawPod('p', 2));
    await world.clock.advance(55_000);
    expect(['b', 'slow', 'p'].map((name) => world.stateOf(name))).toEqual(['gone', 'on n1', 'waiting']);
    await world.pass(2 * MINUTE);
    expect(world.stateOf('p')).toBe('on n1');
  });

  test.each([
    ['a raw pod', [], rawPod('p')],
    ['an owner', [idle()], pod('p').with('a')],
  ])('keeps %s off the units of a borrower whose Binding may still land', async (_, holds, consumer) => {
    const world = await given(lending(), node('n1', 1), holds);
    const stop = world.api.always({ kind: PODS, name: 'b' }, 'timeout');
    world.put(borrower('b'));
    // kube-scheduler's first report of the failure changes the pod, which ends the first doubt. Its second does not.
    await world.clock.advance(11_000);
    world.put(consumer);
    await world.clock.advance(500);
    expect(world.stateOf('p')).toBe('waiting');
    stop();
    await world.pass(MINUTE);
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('is not taken to have been in vain when maintenance kept the pod from starting', async () => {
    const world = await given(
      { schedulerPaused: true },
      lending(),
      node('n1', 1),
      borrower('b').runningOn('n1'),
    );
    slowKubelet(world, 500);
    world.put(rawPod('p'));
    world.resumeScheduler();
    await world.clock.advance(200);
    const resume = world.scheduler.pause();
    await world.clock.advance(2000);
    expect([world.stateOf('b'), world.stateOf('p')]).toEqual(['gone', 'waiting']);
    const until = timestamp(world.clock.now() + MINUTE);
    world.edit(NODES, 'n1', { metadata: { annotations: { [ANNOTATION.maintenanceUntil]: until } } });
    await world.clock.advance(MINUTE + 1000);
    expect(world.units('n1')).toMatchObject({ free: 0 });
    resume();
    await world.settle();
    expect(world.stateOf('p')).toBe('on n1');
  });

  test.each([
    ['a raw pod', [], rawPod('p')],
    ['an owner', [idle()], pod('p').with('a')],
  ])('finds the one node that kube-scheduler will have for %s', async (_, holds, consumer) => {
    const running = [borrower('b').runningOn('n2'), borrower('c').runningOn('n3')];
    const world = await given(
      lending(),
      node('n1', 1),
      node('n2', 1),
      node('n3', 1).withNic(),
      holds,
      running,
    );
    await world.start(consumer.needingNic());
    await world.pass(3 * MINUTE);
    expect(world.stateOf('p')).toBe('on n3');
  });

  test('backs off after pods that go before they start, and after an owner that wants more than it holds', async () => {
    const world = await given(lending(), node('n1', 1), node('n2', 2), idle());
    await world.start(vm('batch').asking(2).borrowing().of('batch'));
    for (let round = 0; round < 3; round++) {
      world.put(pod('p').with('a').asking(2).needingNic());
      await world.clock.advance(2000);
      await world.remove(pod('p'));
    }
    expect([world.stateOf('batch'), world.deletions()]).toEqual(['on n2', ['pod of batch']]);
  });

  test('deletes a borrower that cannot be marked', async () => {
    const world = await given(lent());
    world.api.always({ kind: PODS, name: 'b', verb: 'patch' }, new ApiError(422, 'Invalid', 'too large'));
    await world.start(pod('p').with('a'));
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('ends with a VMI that goes before it has a pod', async () => {
    const world = await given({ kubeVirt: false }, lent());
    world.put(vmi('owner').with('a'));
    await world.clock.advance(500);
    world.drop(vmi('owner'));
    await world.start(borrower('next'));
    expect(world.stateOf('next')).toBe('on n1');
  });

  test('goes with an earmark, whose units are lent meanwhile, and which no owner takes to spare a borrower', async () => {
    const reserving = lending({}, { reserveAfter: '5s' });
    const world = await given(
      reserving,
      lent().slice(2),
      node('n2', 3),
      rawPod('old').runningOn('n2'),
      rawPod('large', 3),
    );
    await world.start(borrower('c'), claim('small').of('b'));
    await world.start(pod('p').with('a'));
    expect([world.stateOf('c'), world.stateOf('p'), world.reasons()]).toEqual([
      'on n2',
      'on n1',
      { small: 'Earmarked' },
    ]);
    await world.remove(rawPod('old'));
    expect(world.stateOf('large')).toBe('on n2');
  });

  test('never forces a borrower that outstays its grace, and the owner moves when it can', async () => {
    const world = await given(lending(), node('n1', 1), idle(), borrower('b').lingering().runningOn('n1'));
    await world.start(pod('p').with('a'));
    await world.pass(MINUTE);
    expect([world.stateOf('b'), world.reasons().a, world.deletions()]).toEqual([
      'on n1',
      'Reclaiming',
      ['pod of b'],
    ]);
    await world.apply(node('n2', 1));
    expect(world.stateOf('p')).toBe('on n2');
  });

  test('shortens the grace of a borrower that has deleted itself', async () => {
    const world = await given(lent());
    slowKubelet(world, 8000);
    world.server.delete(PODS, 'tenant-batch/b', { gracePeriodSeconds: 3600 });
    world.put(pod('p').with('a'));
    await world.clock.advance(1000);
    expect(world.podOf('b').metadata.deletionGracePeriodSeconds).toBe(30);
  });

  test('empties a claim with lend: false, also when that is edited', async () => {
    const world = await given(lent());
    await world.patch(GPU_CLAIMS, 'a', { spec: { lend: false } });
    await world.start(borrower('next'));
    expect([world.stateOf('b'), world.stateOf('next')]).toEqual(['gone', 'waiting']);
    await world.patch(GPU_CLAIMS, 'a', { spec: { lend: true } });
    expect(world.stateOf('next')).toBe('on n1');
  });

  test("empties a group's members with its lend: false", async () => {
    const world = await given(lending(), node('n1', 1), borrower('b').runningOn('n1'));
    await world.apply(group('g', 1).keptEmpty());
    expect(world.stateOf('b')).toBe('gone');
  });

  test('gives notice ahead of a booking, and lends nothing from then on', async () => {
    const world = await given(
      lending(),
      node('n1', 1),
      claim('a')
        .on('n1')
        .term(2 * MINUTE),
    );
    const start = Date.parse(world.claim('a').allocation.from);
    await world.start(vm('batch').asking(1).borrowing().of('batch'));
    const { name } = world.podOf('batch').metadata;
    await world.pass(2 * MINUTE);
    expect([Math.round((start - evictionOf(world, name).at) / 1000), world.stateOf('batch')]).toEqual([
      30,
      'waiting',
    ]);
  });

  test.each([
    ['the class', GPU_CLASSES, 'l40s', { spec: { lending: null } }],
    ['the namespace', NAMESPACES, 'tenant-batch', { metadata: { labels: { [LABEL.mayBorrow]: null } } }],
  ])('follows turning lending off for %s', async (_, kind, name, patch) => {
    const world = await given(lending(), node('n1', 1));
    await world.start(borrower('b'));
    await world.patch(kind, name, patch);
    expect(world.stateOf('b')).toBe('gone');
  });

  test('is called in for a raw pod that has waited since before its class was made', async () => {
    const world = await given(lending(), node('n1', 2), rawPod('runs').runningOn('n1'));
    await world.remove(gpuClass('l40s'));
    await world.start(rawPod('raw', 2), borrower('b'));
    await world.start(lending()[0]);
    expect(world.stateOf('b')).toBe('on n1');
    await world.remove(rawPod('runs'));
    expect([world.stateOf('raw'), world.stateOf('b')]).toEqual(['on n1', 'gone']);
  });

  test('follows a new class that does not lend', async () => {
    const world = await given(lending(), node('n1', 1));
    await world.start(borrower('b'));
    await world.remove(gpuClass('l40s'));
    expect(world.stateOf('b')).toBe('on n1');
    await world.start(gpuClass('l40s'));
    expect(world.stateOf('b')).toBe('gone');
  });

  test("is not taken to have been in vain while the pod's Binding was on its way", async () => {
    const world = await given(lending(), node('n1', 1));
    await world.start(vm('batch').asking(1).borrowing().of('batch'));
    world.api.once({ kind: PODS, name: 'p', verb: 'post' }, { delay: 35_000 });
    world.put(rawPod('p'));
    await world.clock.advance(4000);
    const resume = world.scheduler.pause();
    await world.clock.advance(33_000);
    expect([world.stateOf('p'), world.units('n1').free]).toEqual(['waiting', 0]);
    resume();
    await world.settle();
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('is never done in observe mode, where a borrower is a raw pod', async () => {
    const world = await given(settings({ mode: 'observe' }), lent());
    await world.start(pod('p').with('a'));
    expect([world.stateOf('b'), world.units('n1').borrowed]).toEqual(['on n1', 0]);
  });
});

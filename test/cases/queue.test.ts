// The order of the queue, positions in it, and earmarks.
import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NAMESPACES, PODS } from '../../src/api/kinds.js';
import { isOurs } from '../support/world.js';
import { pod, rawPod, template } from './consumers.js';
import { claim, gpuClass, group, MINUTE, namespace, node } from './things.js';
import { type Case, given, settings } from './world.js';

const ranked = (tenant: string, priority: string) =>
  namespace(tenant).annotated({ [ANNOTATION.priority]: priority });
const reserving = (more = {}) => gpuClass('l40s', { reserveAfter: '1m', ...more });
const small = (name: string, on: string) => rawPod(name).of('small').runningOn(on);
const earmarked = (world: Case) =>
  world.core.cluster.earmarks().map(({ holder, nodes }) => `${holder.name}: ${[...nodes.keys()].join()}`);
const full = [
  node('n1', 2),
  node('n2', 2),
  small('p1', 'n1'),
  small('p2', 'n1'),
  small('p3', 'n2'),
  small('p4', 'n2'),
];

describe("a namespace's priority", () => {
  test('puts its claim before an older one, and takes no hold away', async () => {
    const world = await given(
      node('n1', 1),
      ranked('vip', '10'),
      claim('a').on('n1'),
      claim('old'),
      claim('new').of('vip'),
    );
    expect(world.claims()).toEqual({ a: 'Bound on n1', old: 'Pending', new: 'Pending' });
    await world.remove(claim('a'));
    expect(world.claims()).toEqual({ old: 'Pending', new: 'Bound on n1' });
  });

  test('caps that of its pods', async () => {
    const world = await given(node('n1', 1), ranked('acme', '-1'), claim('a').of('b').on('n1'));
    await world.start(pod('urgent').with(template()).urgent(), claim('order').of('b'));
    await world.remove(claim('a'));
    expect([world.claim('order').phase, world.stateOf('urgent')]).toEqual(['Bound', 'waiting']);
  });

  test('stays with a claim that a pod of no priority names', async () => {
    const world = await given(
      node('n1', 1),
      ranked('acme', '10'),
      claim('a').on('n1'),
      claim('old').of('b'),
      claim('mine'),
    );
    await world.start(pod('p').with('mine'));
    await world.remove(claim('a'));
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('takes effect for what waits already', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), claim('old'), claim('new').of('vip'));
    await world.patch(NAMESPACES, 'tenant-vip', {
      metadata: { annotations: { [ANNOTATION.priority]: '1' } },
    });
    await world.remove(claim('a'));
    expect(world.claim('new').phase).toBe('Bound');
  });

  test.each(['high', '1.5', '', '4294967296'])('counts as 0, with one Warning, if it is %j', async (text) => {
    const world = await given(
      node('n1', 1),
      ranked('vip', text),
      claim('a').on('n1'),
      claim('old'),
      claim('new').of('vip'),
    );
    await world.remove(claim('a'));
    expect([world.claim('old').phase, world.warnings('tenant-vip')]).toEqual(['Bound', ['InvalidPriority']]);
  });
});

describe('the position in the queue', () => {
  const orders = Array.from({ length: 25 }, (_, index) => claim(`c${index}`));
  const positions = (world: Case) =>
    ['c0', 'c1', 'c19', 'c20'].map((name) => world.claim(name).queuePosition);

  test('is shown for the first twenty that wait for room, and moves up', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), claim('stray', 1, 'none'), orders);
    expect([...positions(world), world.claim('stray').queuePosition]).toEqual([
      1,
      2,
      20,
      undefined,
      undefined,
    ]);
    await world.remove(claim('a'));
    expect(positions(world)).toEqual([undefined, 1, 19, 20]);
  });

  test('lags, so that ten orders served at once cost one round of writes', async () => {
    const world = await given(node('n1', 10), claim('a', 10).on('n1'), orders);
    const writes = () => world.writes(GPU_CLAIMS, 'c15').filter(isOurs).length;
    const before = writes();
    await world.remove(claim('a'));
    expect([world.claim('c15').queuePosition, writes() - before]).toEqual([6, 1]);
  });
});

describe('an earmark', () => {
  test('is never made without reserveAfter', async () => {
    const world = await given(full, claim('large', 2));
    await world.start(rawPod('next').of('small'));
    await world.remove(rawPod('p1'));
    expect([world.stateOf('next'), earmarked(world)]).toEqual(['on n1', []]);
  });

  test('is made once the first in line has waited long enough', async () => {
    const world = await given(reserving(), full);
    await world.apply(claim('large', 2));
    expect(earmarked(world)).toEqual([]);
    await world.pass(MINUTE);
    expect(earmarked(world)).toEqual(['large: n1']);
  });

  test('keeps what comes free from those behind, who are told so without a name, until it fits', async () => {
    const world = await given(reserving(), full, claim('large', 2));
    await world.start(rawPod('next').of('small'), claim('behind').of('small'));
    await world.remove(rawPod('p1'));
    expect([world.stateOf('next'), world.reasons()]).toEqual([
      'waiting',
      { large: 'Capacity', behind: 'Earmarked' },
    ]);
    expect(world.refusalOf('next')).toContain('earmarked');
    expect(world.condition('behind').message).not.toMatch(/large|acme/);
    await world.remove(rawPod('p2'));
    expect([world.claims().large, world.reasons().behind]).toEqual(['Bound on n1', 'Capacity']);
  });

  test('leaves other nodes to those behind, and its holder takes any that comes to fit', async () => {
    const world = await given(reserving(), full, claim('large', 2));
    await world.start(rawPod('next').of('small'));
    await world.remove(rawPod('p3'));
    expect(world.stateOf('next')).toBe('on n2');
    await world.apply(node('n3', 2));
    expect([world.claims().large, earmarked(world)]).toEqual(['Bound on n3', []]);
  });

  test('does not hold back what is ahead in the queue', async () => {
    const world = await given(reserving(), full, claim('large', 2));
    await world.remove(rawPod('p1'));
    await world.apply(ranked('vip', '5'), claim('first').of('vip'));
    expect(world.claims().first).toBe('Bound on n1');
  });

  test('does not keep an owner from starting', async () => {
    const world = await given(
      reserving(),
      node('n1', 2),
      node('n2', 1),
      small('p1', 'n1'),
      claim('large', 2),
      claim('a').on('n2'),
    );
    await world.start(pod('owner').with('a').selecting({ 'kubernetes.io/hostname': 'n1' }));
    expect(world.stateOf('owner')).toBe('on n1');
  });

  test('ends with its order, and with reserveAfter', async () => {
    const world = await given(
      reserving(),
      node('n1', 3),
      small('p1', 'n1'),
      claim('large', 3),
      claim('next', 3),
    );
    await world.apply(claim('behind'));
    await world.remove(claim('large'));
    expect(earmarked(world)).toEqual(['next: n1']);
    await world.patch(GPU_CLASSES, 'l40s', { spec: { reserveAfter: null } });
    expect(world.claims().behind).toBe('Bound on n1');
  });

  test('follows from the ages after a restart, before anything is given out', async () => {
    const world = await given(reserving(), full, claim('large', 2));
    await world.apply(claim('behind').of('small'));
    world.crash();
    world.drop(rawPod('p1'));
    await world.settle();
    world.boot();
    await world.settle();
    expect([world.reasons().behind, earmarked(world)]).toEqual(['Earmarked', ['large: n1']]);
  });

  test.each([
    ['is larger than every node', [claim('first', 3)]],
    ['selects no node', [claim('first', 2).selecting({ rack: 'none' })]],
    ['has a key that no node has', [group('first', 1, 2).within('rack')]],
    ['is larger than any domain', [group('first', 3, 2)]],
  ])('passes over an order that %s', async (_, first) => {
    expect(earmarked(await given(reserving(), full, first, claim('second', 2)))).toEqual(['second: n1']);
  });

  test('is made though a node that the order cannot use is free, and behind any number of hopeless orders', async () => {
    const hopeless = Array.from({ length: 12 }, (_, index) => group(`g${index}`, 9, 2).of(`t${index % 4}`));
    const order = claim('large', 2).selecting({ 'kubernetes.io/hostname': 'n1' });
    expect(earmarked(await given(reserving(), full, node('n3', 2), hopeless, order))).toEqual(['large: n1']);
  });

  test('is not made where holds in use have no end', async () => {
    const world = await given(
      reserving(),
      node('n1', 2),
      claim('a').on('n1'),
      pod('p').with('a').runningOn('n1'),
      claim('large', 2),
    );
    await world.apply(claim('behind'));
    expect([world.claims().behind, earmarked(world)]).toEqual(['Bound on n1', []]);
  });

  test('has idle holds leave one by one, as units come free elsewhere', async () => {
    const holds = [claim('a').on('n1').granted(), claim('b').on('n1').granted()];
    const others = [node('n2', 1), node('n3', 1), small('p2', 'n2'), small('p3', 'n3')];
    const world = await given(reserving(), node('n1', 2), holds, others, claim('large', 2));
    await world.start(rawPod('next').of('small'));
    await world.remove(rawPod('p2'));
    expect([world.units('n1').free, world.stateOf('next')]).toEqual([1, 'waiting']);
    await world.remove(rawPod('p3'));
    expect(world.claims().large).toBe('Bound on n1');
  });

  test('for a group is on enough nodes of one domain', async () => {
    const rack = (name: string, value: string) => [
      node(name, 1).labelled({ rack: value }),
      small(`on-${name}`, name),
    ];
    const world = await given(
      reserving(),
      rack('n1', 'a'),
      rack('n2', 'b'),
      rack('n3', 'b'),
      group('g', 2).within('rack'),
    );
    expect(earmarked(world)).toEqual(['g: n2,n3']);
  });

  test('for a raw pod lasts until kube-scheduler has bound it', async () => {
    const world = await given(reserving(), full, rawPod('large', 2));
    await world.start(rawPod('next').of('small'));
    await world.remove(rawPod('p1'));
    await world.remove(rawPod('p2'));
    expect([world.stateOf('large'), world.stateOf('next')]).toEqual(['on n1', 'waiting']);
  });

  test('is lost by a pod that kube-scheduler refuses all the same', async () => {
    const world = await given(reserving(), full, rawPod('large', 2).needingNic());
    await world.start(rawPod('next').of('small'));
    await world.remove(rawPod('p1'), rawPod('p2'));
    await world.pass(MINUTE);
    expect([world.stateOf('next'), earmarked(world)]).toEqual(['on n1', []]);
  });
});

describe('a Lost claim whose pod is still on its dead node', () => {
  const lost = () => [
    settings({ lostGrace: 1000 }),
    node('n1', 2).notReadyFor(MINUTE),
    node('n2', 2),
    claim('a', 2).on('n1'),
    pod('p').with('a').runningOn('n1'),
  ];

  test('has a spare at once, and is rebound there when the pod is cleared', async () => {
    const world = await given(reserving(), ...lost());
    await world.apply(claim('order').of('b'));
    expect(world.reasons().order).toBe('Earmarked');
    world.server.delete(PODS, 'tenant-acme/p', { gracePeriodSeconds: 0 });
    await world.settle();
    expect(world.claims()).toEqual({ a: 'Bound on n2', order: 'Pending' });
  });

  test('has it for an hour', async () => {
    const world = await given(reserving(), ...lost());
    await world.apply(claim('order').of('b'));
    await world.pass(60 * MINUTE);
    expect(world.claims().order).toBe('Bound on n2');
  });

  test('has none without reserveAfter', async () => {
    const world = await given(...lost());
    await world.apply(claim('order').of('b'));
    expect(world.claims().order).toBe('Bound on n2');
  });
});

test('an order that is larger than every node says so, and points to groups', async () => {
  const world = await given(node('n1', 4), node('n2', 8), claim('a', 16));
  expect(world.condition('a')).toMatchObject({
    reason: 'Capacity',
    message: expect.stringMatching(/largest node has 8 .*GPUClaimGroup/),
  });
});

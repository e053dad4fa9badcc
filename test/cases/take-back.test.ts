// An owner takes its share back by priority, behind a taint that keeps its victims' replacements out.
import { describe, expect, test } from '@jest/globals';
import { RECLAIMING_TAINT } from '../../src/api/keys.js';
import { NODES, PODS } from '../../src/api/kinds.js';
import { pod, template } from './consumers.js';
import { claim, givenUid, gpuClass, MINUTE, node, priorityClass } from './things.js';
import { given, schedulerPaused, settings, throughBothEntrances } from './world.js';

const LIMIT = 3 * MINUTE;
const evicting = settings({ evictions: true });
const host = (name) => node(name, 2).having({ cpu: '8' });
const held = (name, on = 'n1') => claim(name).on(on).granted({ cpu: '4' });
const web = (name = 'web', cpu = '6') => pod(name).needing({ cpu }).of('other');
const squatter = () => web().runningOn('n1').lingering();
const owner = (name = 'owner', entry = 'a', cpu = '4') =>
  pod(name).with(entry).needing({ cpu }).inPriorityClass('owners').tolerating(RECLAIMING_TAINT.key);
const setting = () => [
  priorityClass('owners', 1000),
  gpuClass('l40s', { perUnit: { cpu: '4' }, priorityClassName: 'owners' }),
  host('n1'),
  held('a'),
];

const keysOf = ({ spec }) => (spec.taints ?? []).map(({ key }) => key);
const isTainted = (world) => keysOf(world.find(NODES, 'n1')).includes(RECLAIMING_TAINT.key);
const taintings = (world) =>
  world.writes(NODES).filter(({ object }) => keysOf(object).includes(RECLAIMING_TAINT.key)).length;

throughBothEntrances((given) => {
  async function preempting(...more) {
    const world = await given(evicting, setting(), squatter(), ...more);
    await world.start(owner());
    expect(world.podOf('web').metadata.deletionTimestamp).toBeDefined();
    return world;
  }

  test('the node is tainted from the nomination until the Binding', async () => {
    const world = await preempting();
    expect(isTainted(world)).toBe(true);
    await world.start(web('replacement', '1'));
    expect(world.refusalOf('replacement')).toContain('taint');
    await world.letGo(squatter());
    expect([world.nodeOf('owner'), isTainted(world), taintings(world)]).toEqual(['n1', false, 1]);
  });

  test('the taint has a limit, and does not come back for the same pod', async () => {
    const world = await preempting();
    await world.pass(LIMIT - MINUTE);
    expect(isTainted(world)).toBe(true);
    await world.pass(MINUTE);
    expect(isTainted(world)).toBe(false);
    world.scheduler.retryRefused();
    await world.pass(LIMIT);
    expect(taintings(world)).toBe(1);
  });

  test('the taint goes with an owner that is deleted', async () => {
    const world = await preempting();
    await world.remove(owner());
    expect([taintings(world), isTainted(world)]).toEqual([1, false]);
  });

  test('a new leader keeps the taint for an owner that still waits', async () => {
    const world = await preempting();
    world.boot();
    await world.settle();
    expect([isTainted(world), taintings(world)]).toEqual([true, 1]);
    await world.letGo(squatter());
    expect([world.nodeOf('owner'), isTainted(world)]).toEqual(['n1', false]);
  });

  test('a new leader clears the taint of an owner that has gone', async () => {
    const world = await preempting();
    world.crash();
    await world.remove(owner());
    expect(isTainted(world)).toBe(true);
    world.boot();
    await world.settle();
    expect(isTainted(world)).toBe(false);
  });

  test("the node's other taints are kept, even one that comes during our write", async () => {
    const world = await preempting();
    const write = world.api.hold({ kind: NODES, verb: 'patch' });
    world.drop(owner());
    await world.clock.until(() => write.fired);
    world.edit(NODES, 'n1', {
      spec: { taints: [RECLAIMING_TAINT, { key: 'repair', effect: 'NoSchedule' }] },
    });
    write.release();
    await world.settle();
    expect(keysOf(world.find(NODES, 'n1'))).toEqual(['repair']);
  });

  test('the ledger ignores the taint', async () => {
    const world = await preempting(gpuClass('h100'), node('n1', 2, { h100: 1 }).having({ cpu: '8' }));
    await world.apply(claim('order', 1, 'h100'));
    expect([isTainted(world), world.claims().order]).toEqual([true, 'Bound on n1']);
  });

  test('without evictions the owner preempts, and no node is written', async () => {
    const world = await preempting(settings({}));
    await world.letGo(squatter());
    expect([world.nodeOf('owner'), taintings(world)]).toEqual(['n1', 0]);
  });

  test('a share that is free evicts nobody and taints nothing', async () => {
    const world = await given(evicting, setting(), web('web', '4').runningOn('n1'), owner());
    expect([world.nodeOf('owner'), world.nodeOf('web'), taintings(world)]).toEqual(['n1', 'n1', 0]);
  });
});

test('observe mode taints nothing', async () => {
  const world = await given(settings({ evictions: true, mode: 'observe' }), setting(), squatter());
  await world.start(owner());
  expect([world.podOf('owner').status.nominatedNodeName, taintings(world)]).toEqual(['n1', 0]);
});

test.each([
  ['asks for more than its share', owner('owner', 'a', '5')],
  ['has a priority of its own', owner().inPriorityClass('urgent')],
  ['has a template claim', owner('owner', template())],
])('a pod that %s preempts with no taint', async (_what, urgent) => {
  const world = await given(evicting, setting(), squatter());
  await world.start(urgent);
  expect([world.podOf('owner').status.nominatedNodeName, taintings(world)]).toEqual(['n1', 0]);
});

test('the taint stays until the last of two owners is bound', async () => {
  const second = web('second', '4').runningOn('n1').lingering();
  const first = web('first', '4').runningOn('n1').lingering();
  const world = await given(evicting, setting(), held('b'), first, second);
  await world.start(owner(), owner('other', 'b'));
  const bound = () => ['owner', 'other'].filter((name) => world.nodeOf(name)).length;
  await world.letGo(second);
  expect([bound() < 2, isTainted(world)]).toEqual([true, true]);
  await world.letGo(first);
  expect([bound(), isTainted(world)]).toEqual([2, false]);
});

test('a taint that cannot be written does not keep the owner from starting', async () => {
  const world = await given(evicting, setting(), squatter());
  const mend = world.api.always({ kind: NODES, verb: 'patch' }, 'error');
  await world.start(owner());
  await world.letGo(squatter());
  expect(world.nodeOf('owner')).toBe('n1');
  mend();
  await world.pass(MINUTE);
  expect(isTainted(world)).toBe(false);
});

describe('the preempt verb', () => {
  const uids = (...names) => names.map((name) => givenUid(PODS.kind, name));
  const preempt = (world, victims) =>
    Object.fromEntries(world.core.verbs.preempt(world.podOf('owner'), new Map(Object.entries(victims))));

  test("keeps only the claims' own node", async () => {
    const elsewhere = web('elsewhere').runningOn('n2');
    const world = await given(schedulerPaused, setting(), host('n2'), squatter(), elsewhere, owner());
    expect(preempt(world, { n1: uids('web'), n2: uids('elsewhere') })).toEqual({ n1: uids('web') });
  });

  test.each([
    ['within its share', '4', [web('web', '2').urgent().runningOn('n1')], []],
    ['beyond its share', '6', [], ['n1']],
  ])('judges a victim that is a consumer %s', async (_what, cpu, others, nodes) => {
    const neighbour = pod('neighbour').with('b').needing({ cpu }).runningOn('n1');
    const world = await given(schedulerPaused, setting(), held('b'), neighbour, others, owner());
    expect(Object.keys(preempt(world, { n1: uids('neighbour') }))).toEqual(nodes);
  });
});

test('when the scheduler picks a consumer within its share, the pod that took the share goes instead', async () => {
  const neighbour = pod('neighbour').with('b').needing({ cpu: '4' }).runningOn('n1');
  const world = await given(
    evicting,
    setting(),
    held('b'),
    web('web', '4').urgent(10).runningOn('n1'),
    neighbour,
  );
  await world.start(owner());
  expect(['owner', 'neighbour', 'web'].map((name) => world.stateOf(name))).toEqual([
    'on n1',
    'on n1',
    'gone',
  ]);
});

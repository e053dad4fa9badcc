// P13: a group is granted whole, or not at all.
import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, NAMESPACES, NODES } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import type { Json } from '../support/api/json.js';
import { pod, vm } from './consumers.js';
import { bookableClass, budget, claim, group, member, MINUTE, node } from './things.js';
import { type Case, down, given, placing, throughBothEntrances, unserved } from './world.js';

const rack = (name: string, units: number, ...nodes: string[]) =>
  nodes.map((each) => node(each, units).labelled({ rack: name }));
const statusOf = (world: Case, name = 'g'): Json => world.find(GPU_CLAIM_GROUPS, name).status;
const waitOf = (world: Case, name = 'g'): Json =>
  statusOf(world, name).conditions.find(({ type }: Json) => type === 'Waiting');
const isGrant = ({ kind, body }: Json) => kind.kind === 'GPUClaimGroup' && body?.status?.members;
const denied = new ApiError(403, 'Forbidden', 'denied');
const endingIn = (world: Case, ms: number) => ({ spec: { endsAt: timestamp(world.clock.now() + ms) } });

describe('a group', () => {
  test('takes the domain that it fits most tightly, and its members may share a node', async () => {
    const world = await given(
      rack('a', 4, 'a1', 'a2', 'a3'),
      rack('b', 4, 'b1', 'b2'),
      rack('c', 4, 'c1'),
      group('g', 3, 2).within('rack'),
    );
    expect(world.claims()).toEqual({ 'g-0': 'Bound on b1', 'g-1': 'Bound on b1', 'g-2': 'Bound on b2' });
    expect(statusOf(world)).toMatchObject({
      phase: 'Bound',
      domain: 'b',
      readyReplicas: 3,
      conditions: [{ type: 'Ready', status: 'True' }],
    });
    expect(world.records()).toHaveLength(3);
  });

  test('holds nothing and is not billed while it waits, so two cannot deadlock', async () => {
    const world = await given(rack('a', 8, 'n1', 'n2', 'n3'), group('g', 2, 8), group('h', 2, 8).of('b'));
    expect([statusOf(world).phase, statusOf(world, 'h').phase, waitOf(world, 'h').reason]).toEqual([
      'Bound',
      'Pending',
      'Capacity',
    ]);
    expect([world.records(), world.units('n3').free]).toEqual([['gpu-g-0', 'gpu-g-1'], 8]);
    expect([world.reasons()['h-0'], statusOf(world, 'h').queuePosition, world.warnings('h')]).toEqual([
      'Group',
      1,
      ['Capacity'],
    ]);
    await world.remove(group('g', 2));
    expect(world.claims()).toEqual({ 'h-0': 'Bound on n1', 'h-1': 'Bound on n2' });
  });

  test('goes where the VirtualMachines that name its members can run, or says that no node would do', async () => {
    const owner = (index: number, name: string) =>
      vm(`v${index}`).with(`g-${index}`).selecting({ rack: name }).stopped();
    const world = await given(
      rack('a', 2, 'a1'),
      rack('b', 4, 'b1'),
      owner(0, 'b'),
      owner(1, 'a'),
      group('g', 2).within('rack'),
    );
    expect(waitOf(world)).toMatchObject({
      reason: 'NodeAffinity',
      message: expect.stringContaining('every VirtualMachine'),
    });
    await world.remove(owner(1, 'a'));
    expect(world.claims()).toEqual({ 'g-0': 'Bound on b1', 'g-1': 'Bound on b1' });
  });

  test('does not blame its VirtualMachines for members that are larger than every node', async () => {
    const owner = vm('v').with('g-0').selecting({ rack: 'b' }).stopped();
    const world = await given(rack('a', 2, 'a1'), rack('b', 2, 'b1'), owner, group('g', 2, 4));
    expect(waitOf(world)).toMatchObject({
      reason: 'Capacity',
      message: expect.stringContaining('larger than'),
    });
  });

  test('has room made by moving idle holds out of its domain', async () => {
    const holds = [claim('x').on('a1').granted(), claim('y').on('a2').granted()];
    const world = await given(
      rack('a', 2, 'a1', 'a2'),
      rack('b', 2, 'b1'),
      holds,
      group('g', 2, 2).within('rack'),
    );
    expect(world.claims()).toEqual({
      x: 'Bound on b1',
      y: 'Bound on b1',
      'g-0': 'Bound on a1',
      'g-1': 'Bound on a2',
    });
  });

  test('is seen whole by budgets', async () => {
    const world = await given(rack('a', 4, 'n1'), budget({ l40s: 3 }), group('g', 2, 2));
    expect([waitOf(world).reason, world.units('n1').free]).toEqual(['Budget', 4]);
    await world.apply(budget({ l40s: 4 }));
    expect(statusOf(world).phase).toBe('Bound');
  });

  test.each([
    ['a key that no node has', group('g', 1).within('zone'), /No node .* has the label zone/],
    [
      'more members than any domain takes',
      group('g', 3, 2).within('rack'),
      /largest domain of rack.* 2 of its 3/,
    ],
  ])('says that it has %s', async (_, order, message) => {
    const world = await given(rack('a', 2, 'a1', 'a2'), rack('b', 2, 'b1'), order);
    expect(waitOf(world).message).toMatch(message);
    await world.apply(node('a3', 2).labelled({ rack: 'a', zone: 'z' }));
    expect(statusOf(world).phase).toBe('Bound');
  });

  test("waits with NameTaken for another claim with a member's name, which it leaves alone", async () => {
    const world = await given(node('n1', 4), claim('g-1').on('n1'), group('g', 2));
    expect([waitOf(world).reason, world.claims()]).toEqual(['NameTaken', { 'g-1': 'Bound on n1' }]);
    await world.remove(claim('g-1'));
    expect(statusOf(world).readyReplicas).toBe(2);
  });

  test('is not needed for anything else, where its CRD is missing', async () => {
    const world = await given(unserved(GPU_CLAIM_GROUPS), node('n1', 1), claim('a'));
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('that cannot be read holds up nothing, unless some claim is a member', async () => {
    for (const [things, phase] of [
      [[], 'Bound'],
      [[group('g', 1), member('g-0')], undefined],
    ] as const) {
      const world = await given(down, node('n1', 2), claim('a'), [...things]);
      const mend = world.boot().api.always({ kind: GPU_CLAIM_GROUPS }, denied);
      await world.pass(MINUTE);
      expect(world.claim('a')?.phase).toBe(phase);
      mend();
      await world.pass(MINUTE);
    }
  });
});

throughBothEntrances((given) => {
  test('no pod starts on a member until the whole group is granted', async () => {
    const world = await given(node('n1', 1), group('g', 2));
    await world.start(pod('p').with('g-0'));
    expect(world.stateOf('p')).toBe('waiting');
    await world.apply(node('n2', 1));
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('a deleted group takes each member with it when its consumer is done', async () => {
    const world = await given(node('n1', 2), group('g', 2));
    await world.start(pod('p').with('g-0'));
    await world.remove(group('g', 2));
    expect(world.claims()).toEqual({ 'g-0': 'Attached on n1' });
    await world.remove(pod('p'));
    expect(world.claims()).toEqual({});
  });
});

describe('the members', () => {
  test('follow the grant after a crash, and nobody takes their room meanwhile', async () => {
    const world = await given(node('n1', 2), node('n2', 2));
    world.put(group('g', 2, 2));
    await world.crashAfter(({ object }) => object.status?.members);
    world.put(claim('rival').of('b'));
    world.boot();
    await world.settle();
    expect(world.claims()).toEqual({ 'g-0': 'Bound on n1', 'g-1': 'Bound on n2', rival: 'Pending' });
  });

  test("are safe from a former leader's late grant", async () => {
    const world = await given(node('n1', 2));
    const late = world.api.hold(isGrant);
    world.put(group('g', 2));
    await world.clock.until(() => late.fired);
    const mend = world.boot().api.always({ kind: GPU_CLAIM_GROUPS, isWrite: true }, denied);
    world.put(claim('rival').of('b'));
    await world.clock.advance(5000);
    late.release();
    mend();
    await world.pass(2 * MINUTE);
    expect(world.claims()).toEqual({ 'g-0': 'Bound on n1', 'g-1': 'Bound on n1', rival: 'Pending' });
  });

  test('make it Degraded while one cannot be written, which keeps its room', async () => {
    const world = await given(node('n1', 2));
    const mend = world.api.always(
      ({ name, body }) => name === 'g-1' && body?.status?.phase === 'Bound',
      denied,
    );
    await world.apply(group('g', 2));
    expect([statusOf(world).phase, waitOf(world).reason, world.units('n1').free]).toEqual([
      'Degraded',
      'WriteRefused',
      0,
    ]);
    mend();
    await world.pass(MINUTE);
    expect(statusOf(world)).toMatchObject({ phase: 'Bound', readyReplicas: 2 });
  });

  test('are rebound within the domain only, and the others keep their holds', async () => {
    const world = await given(rack('a', 1, 'a1', 'a2'), rack('b', 1, 'b1'), group('g', 2).within('rack'));
    await world.remove(node('a2', 1));
    expect([world.claims(), statusOf(world).phase]).toEqual([
      { 'g-0': 'Bound on a1', 'g-1': 'Lost on a2' },
      'Degraded',
    ]);
    await world.apply(rack('a', 1, 'a3'));
    expect(statusOf(world)).toMatchObject({
      phase: 'Bound',
      members: [{ nodeName: 'a1' }, { nodeName: 'a3' }],
    });
  });

  test('leave a node that has left the domain', async () => {
    const world = await given(rack('a', 1, 'a1', 'a2', 'a3'), group('g', 2).within('rack'));
    await world.patch(NODES, 'a2', { metadata: { labels: { rack: 'b' } } });
    await world.pass(6 * MINUTE);
    expect(world.claims()['g-1']).toBe('Bound on a3');
  });

  test('are not moved out of the domain for another order', async () => {
    const world = await given(rack('a', 2, 'a1'), group('g', 1).within('rack'));
    await world.apply(rack('b', 1, 'b1'), claim('large', 2));
    expect(world.claims()).toEqual({ 'g-0': 'Bound on a1', large: 'Pending' });
  });

  test('are made again when deleted', async () => {
    const world = await given(rack('a', 1, 'a1', 'a2'), rack('b', 1, 'b1'), group('g', 2).within('rack'));
    const { uid } = world.find(GPU_CLAIMS, 'g-1').metadata;
    await world.remove(claim('g-1'));
    expect(world.find(GPU_CLAIMS, 'g-1').metadata.uid).not.toBe(uid);
    expect([world.claims()['g-1'], statusOf(world).phase]).toEqual(['Bound on a2', 'Bound']);
  });

  test.each([
    ['without its members', []],
    [
      'with members that have lost their owner',
      ['g-0', 'g-1'].map((name) =>
        member(name)
          .on('n1')
          .set({ metadata: { ownerReferences: null } }),
      ),
    ],
  ])('are the same, once, after a restore %s', async (_, members) => {
    const restored = group('g', 2).grantedOn(['n1', 'gone']);
    const world = await given(node('n1', 2), restored, members);
    expect([world.claims(), world.units('n1').held]).toEqual([
      { 'g-0': 'Bound on n1', 'g-1': 'Bound on n1' },
      2,
    ]);
    expect(statusOf(world).readyReplicas).toBe(2);
  });
});

describe("a group's term", () => {
  const two = [bookableClass({ turnaround: '10s' }), node('n1', 1), node('n2', 1)];

  test('is booked, starts and ends for all members', async () => {
    const world = await given(two);
    await world.apply(
      group('g', 2)
        .startingIn(MINUTE)
        .endingIn(3 * MINUTE),
    );
    expect([statusOf(world).phase, world.claims()]).toEqual([
      'Booked',
      { 'g-0': 'Booked on n1', 'g-1': 'Booked on n2' },
    ]);
    await world.start(pod('p').with('g-1'));
    await world.pass(MINUTE);
    expect([statusOf(world).phase, world.stateOf('p')]).toEqual(['Bound', 'on n2']);
    await world.pass(2 * MINUTE);
    expect([statusOf(world).phase, world.claims(), world.stateOf('p')]).toEqual([
      'Expired',
      { 'g-0': 'Expired', 'g-1': 'Expired' },
      'gone',
    ]);
  });

  test('is extended for all members or none', async () => {
    const world = await given(two);
    await world.apply(group('g', 2).endingIn(5 * MINUTE));
    await world.apply(claim('next').startingIn(6 * MINUTE));
    const ends = () =>
      [statusOf(world), world.claim('g-0'), world.claim('g-1')].map(({ allocation }) => allocation.until);
    const [before, later] = [ends(), endingIn(world, 20 * MINUTE)];
    await world.patch(GPU_CLAIM_GROUPS, 'g', later);
    expect([ends(), waitOf(world).message]).toEqual([before, expect.stringContaining('keeps what it has')]);
    await world.remove(claim('next'));
    expect([ends(), waitOf(world)]).toEqual([Array(3).fill(later.spec.endsAt), undefined]);
  });

  test('is shortened at once, also by the end of access', async () => {
    const world = await given(two, group('g', 2));
    const annotations = { [ANNOTATION.accessUntil]: endingIn(world, MINUTE).spec.endsAt };
    await world.patch(NAMESPACES, 'tenant-acme', { metadata: { annotations } });
    expect(world.claim('g-1').allocation.until).toBe(annotations[ANNOTATION.accessUntil]);
  });

  test('has an extension that came during an outage judged before anything expires', async () => {
    const world = await given(two);
    await world.apply(group('g', 2).endingIn(MINUTE));
    world.crash();
    await world.patch(GPU_CLAIM_GROUPS, 'g', endingIn(world, 10 * MINUTE));
    await world.pass(2 * MINUTE);
    world.boot();
    await world.settle();
    expect([statusOf(world).phase, world.phasesOf('g-0')]).toEqual(['Bound', ['Pending', 'Bound']]);
  });
});

test('a member that loses its owner while its write is in doubt is not placed', async () => {
  const world = await given(node('n1', 1), group('g', 1));
  await world.remove(node('n1', 1));
  const mend = world.api.always(placing('g-0', 'n2'), 'timeout');
  await world.apply(node('n2', 1));
  world.edit(GPU_CLAIMS, 'g-0', { metadata: { ownerReferences: null } });
  world.drop(group('g', 1));
  mend();
  await world.settle();
  expect([world.pathOf('g-0'), world.claims()]).toEqual([['n1'], {}]);
});

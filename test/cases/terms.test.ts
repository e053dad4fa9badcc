// Claims with an end.
import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, NAMESPACES, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { ACME, bookableClass, budget, claim, gpuClass, HOUR, MINUTE, namespace, node } from './things.js';
import { atTheGate, given, settings, throughBothEntrances } from './world.js';

const inMs = (world, ms) => timestamp(world.clock.now() + ms);
const edit = (world, name, spec) => world.patch(GPU_CLAIMS, name, { spec });
const access = (world, until) =>
  world.patch(NAMESPACES, ACME, { metadata: { annotations: { [ANNOTATION.accessUntil]: until } } });
const lengthOf = ({ from, until }) => Date.parse(until) - Date.parse(from);

throughBothEntrances((given) => {
  test('at the end the claim expires first, then its VM is stopped, and does not come back', async () => {
    const world = await given(node('n1', 1), claim('a').endingIn(HOUR), vm('vm').with('a'));
    const launcher = world.podOf('vm').metadata.name;
    await world.pass(2 * HOUR);
    expect([world.claims(), world.records(), world.stateOf('vm')]).toEqual([{ a: 'Expired' }, [], 'waiting']);
    const expiry = world.writes(GPU_CLAIMS, 'a').find(({ object }) => object.status?.phase === 'Expired');
    const deletion = world.writes(PODS, launcher).find(({ object }) => object.metadata.deletionTimestamp);
    expect(expiry.version).toBeLessThan(deletion.version);
    expect(deletion.object.status.conditions).toContainEqual(
      expect.objectContaining({ type: 'DisruptionTarget', status: 'True' }),
    );
    expect(world.warnings('a')).toEqual(['Expiring', 'Expired']);
    expect(world.warnings('vm')).toEqual(expect.arrayContaining(['Expiring', 'Expired']));
  });
});

test.each([
  [30, 30],
  [86_400, 60],
  [0, 1],
])('a pod with a grace of %d s gets %d s when the turnaround is a minute', async (own, given_) => {
  const consumer = pod('p')
    .with('a')
    .set({ spec: { terminationGracePeriodSeconds: own } });
  const world = await given(
    bookableClass({ turnaround: '1m' }),
    node('n1', 1),
    claim('a').lasting('1h'),
    consumer,
  );
  await world.pass(HOUR);
  const { object } = world.writes(PODS, 'p').find(({ object }) => object.metadata.deletionTimestamp);
  expect(object.metadata.deletionGracePeriodSeconds).toBe(given_);
});

test('a duration runs from the first hold, and an edit of it keeps that start', async () => {
  const world = await given(node('n1', 1), claim('first').on('n1'), claim('a').lasting('90m'));
  await world.pass(3 * HOUR);
  await world.remove(claim('first'));
  const { allocation, boundAt } = world.claim('a');
  expect([allocation.from, lengthOf(allocation)]).toEqual([boundAt, 90 * MINUTE]);
  await world.pass(HOUR);
  await edit(world, 'a', { duration: '2h' });
  expect(world.claim('a').allocation).toMatchObject({ from: boundAt });
  expect(lengthOf(world.claim('a').allocation)).toBe(2 * HOUR);
});

test('an end that has passed gives Expired, and holds nothing', async () => {
  const world = await given(node('n1', 1), claim('a').endingIn(-MINUTE), claim('never', 2).endingIn(HOUR));
  await world.pass(HOUR);
  expect([world.phasesOf('a'), world.phasesOf('never')]).toEqual([['Expired'], ['Pending', 'Expired']]);
});

test('history ends at the end, though we were down then', async () => {
  const world = await given(node('n1', 1), claim('a').endingIn(HOUR));
  const { until } = world.claim('a').allocation;
  world.crash();
  await world.pass(5 * HOUR);
  world.boot();
  await world.settle();
  expect(world.claim('a').intervals.at(-1)).toMatchObject({ end: until, cause: 'expired' });
});

test('an end that is set in the past takes back no time that was held', async () => {
  const world = await given(node('n1', 1), claim('a'));
  await world.pass(5 * HOUR);
  const now = inMs(world, 0);
  await edit(world, 'a', { endsAt: inMs(world, -4 * HOUR) });
  expect([world.claims().a, world.claim('a').intervals.at(-1).end]).toEqual(['Expired', now]);
});

test.each([
  ['is granted', [], 'Attached on n1'],
  [
    'collides',
    [
      claim('next')
        .on('n1')
        .term(4 * HOUR, 9 * HOUR),
    ],
    'Expired',
  ],
])('an extension that we find after an outage is judged first, and %s', async (_, others, expected) => {
  const world = await given(
    bookableClass(),
    node('n1', 1),
    claim('a').endingIn(HOUR),
    others,
    pod('p').with('a'),
  );
  world.crash();
  await edit(world, 'a', { endsAt: inMs(world, 5 * HOUR) });
  await world.pass(2 * HOUR);
  world.boot();
  await world.settle();
  expect(world.claims().a).toBe(expected);
});

test('an extension that collides keeps the old end, until the booking is cancelled', async () => {
  const next = claim('next')
    .on('n1')
    .term(2 * HOUR, 3 * HOUR);
  const world = await given(
    bookableClass(),
    node('n1', 1),
    claim('a').endingIn(HOUR),
    next,
    pod('p').with('a'),
  );
  const [{ until }, later] = [world.claim('a').allocation, inMs(world, 5 * HOUR)];
  await edit(world, 'a', { endsAt: later });
  expect([world.claim('a').allocation.until, world.reasons(), world.condition('a', 'Ready').status]).toEqual([
    until,
    { a: 'Capacity' },
    'True',
  ]);
  await world.remove(next);
  expect([world.claim('a').allocation.until, world.reasons()]).toEqual([later, {}]);
});

test('an idle claim is extended on another node', async () => {
  const held = claim('a').on('n1').term(-HOUR, HOUR);
  const next = claim('next')
    .on('n1')
    .term(2 * HOUR, 3 * HOUR);
  const world = await given(bookableClass(), node('n1', 1), node('n2', 1), held, next);
  await edit(world, 'a', { endsAt: null });
  expect([world.claims().a, world.claim('a').allocation.until]).toEqual(['Bound on n2', undefined]);
});

test('a Lost claim expires too, and can be extended', async () => {
  const world = await given(node('n1', 2), claim('a').endingIn(HOUR), claim('b').endingIn(HOUR));
  await world.remove(node('n1', 2));
  await edit(world, 'b', { endsAt: inMs(world, 3 * HOUR) });
  await world.pass(2 * HOUR);
  expect(world.claims()).toEqual({ a: 'Expired', b: 'Lost on n1' });
});

test("a namespace's access ends its claims, which its tenant cannot extend, and then it gets no GPU", async () => {
  const world = await given(node('n1', 4), claim('a'), pod('p').with('a'), vm('vm').with(template(1)));
  const until = inMs(world, HOUR);
  await access(world, until);
  await edit(world, 'a', { duration: '100h' });
  expect(world.claim('a').allocation.until).toBe(until);
  await world.pass(HOUR);
  await world.apply(claim('b'), rawPod('raw'));
  expect([world.claims().a, world.claims().b]).toEqual(['Expired', 'Expired']);
  expect(['p', 'vm', 'raw'].map((name) => world.stateOf(name))).toEqual(['gone', 'waiting', 'waiting']);
  await access(world, null);
  expect([world.nodeOf('vm'), world.nodeOf('raw'), world.claims().a]).toEqual(['n1', 'n1', 'Expired']);
});

test('an end of access that cannot be read is ignored, with a warning', async () => {
  const world = await given(
    node('n1', 1),
    namespace('acme').annotated({ [ANNOTATION.accessUntil]: 'Friday' }),
    claim('a'),
  );
  expect([world.claims(), world.warnings(ACME)]).toEqual([{ a: 'Bound on n1' }, ['InvalidAccessTime']]);
});

test("maxDuration is a template claim's term, and touches no hold", async () => {
  const world = await given(node('n1', 4), claim('old'));
  await world.apply(bookableClass({ maxDuration: '2h' }), claim('open'), pod('p').with(template(1)));
  await edit(world, 'old', { count: 2 });
  expect([world.claim('old').allocation.count, world.reasons()]).toEqual([2, { open: 'TermNotAllowed' }]);
  expect(lengthOf(world.claim('p-gpu-0').allocation)).toBe(2 * HOUR);
  await world.pass(2 * HOUR);
  expect([world.stateOf('p'), world.claims()]).toEqual(['gone', { old: 'Bound on n1', open: 'Pending' }]);
});

test('without the right to evict no end is granted, until we get it', async () => {
  const world = await given({ mayEvict: false }, node('n1', 2), claim('new').lasting('1h'), claim('held'));
  await edit(world, 'held', { duration: '1h' });
  expect(world.reasons()).toEqual({ new: 'TermNotAllowed', held: 'TermNotAllowed' });
  expect(world.condition('new').message).toMatch(/evictions/);
  world.core.setMayEvict(true);
  await world.settle();
  expect(['new', 'held'].map((name) => lengthOf(world.claim(name).allocation))).toEqual([HOUR, HOUR]);
});

test('observe mode ends the claim, and deletes nothing', async () => {
  const world = await given(
    settings({ mode: 'observe' }),
    node('n1', 1),
    claim('a').lasting('1h'),
    pod('p').with('a'),
  );
  await world.pass(2 * HOUR);
  expect([world.claims().a, world.deletions(), world.nodeOf('p')]).toEqual(['Expired', [], 'n1']);
});

const denied = new ApiError(403, 'Forbidden', 'denied by a policy');

test('an end that could not be enforced is named before a full budget, since more budget would not help', async () => {
  const adopting = claim('a').adopting('pod/p').lasting('5m');
  const world = await given(node('n1', 2), budget({ l40s: 0 }), rawPod('p').runningOn('n1'), adopting);
  expect(world.reasons()).toEqual({ a: 'TermNotAllowed' });
});

test('a pod that names no claim could not be stopped, so its claim gets no end', async () => {
  const running = [rawPod('p').runningOn('n1'), rawPod('q').runningOn('n1')];
  const world = await given(
    node('n1', 2),
    running,
    claim('a').adopting('pod/p').lasting('5m'),
    claim('b').adopting('pod/q'),
  );
  await edit(world, 'b', { duration: '5m' });
  expect([world.claims(), world.reasons()]).toEqual([
    { a: 'Pending', b: 'Attached on n1' },
    { a: 'TermNotAllowed', b: 'TermNotAllowed' },
  ]);
});

test('a pinned pod whose term ends keeps its GPUs from others until it is deleted', async () => {
  const world = await given({ ...atTheGate, schedulerPaused: true }, node('n1', 1), claim('a').lasting('1m'));
  await world.start(pod('p').with('a'));
  const mend = world.api.always({ kind: PODS, isWrite: true }, denied);
  await world.apply(claim('next'));
  await world.clock.advance(90_000);
  expect(world.claims()).toEqual({ a: 'Expired', next: 'Pending' });
  mend();
  await world.pass(10 * MINUTE);
  expect([world.stateOf('p'), world.claims().next]).toEqual(['gone', 'Bound on n1']);
});

test('a claim that cannot be written keeps no pod running, and starts none', async () => {
  const world = await given(node('n1', 1), claim('a').lasting('1m'), vm('vm').with('a'));
  const mend = world.api.always({ kind: GPU_CLAIMS, isWrite: true }, denied);
  await world.pass(3 * MINUTE);
  expect([world.deletions(), world.stateOf('vm')]).toEqual([['pod of vm'], 'waiting']);
  mend();
  await world.pass(2 * MINUTE);
  expect(world.claims().a).toBe('Expired');
});

test.each([
  ['units that are withheld', { endsAt: null }, [claim('odd').of('other').lostOn('gone')]],
  [
    'units that it gives up in the same edit',
    { endsAt: null, count: 1 },
    [
      claim('next')
        .on('n1')
        .term(5 * MINUTE, HOUR),
    ],
  ],
])('an extension that we find after an outage is not refused for %s', async (_, spec, others) => {
  const world = await given(bookableClass({ turnaround: '1s' }), node('n1', 2), claim('a', 2).lasting('1m'));
  world.crash();
  await world.apply(others);
  await edit(world, 'a', { duration: null, ...spec });
  await world.pass(MINUTE);
  const mend = world.boot().api.always({ namespace: 'tenant-other', isWrite: true }, denied);
  await world.clock.advance(5000);
  world.drop(...others);
  mend();
  await world.pass(2 * MINUTE);
  expect(world.claims().a).toBe('Bound on n1');
});

test("a claim is extended for its own term, whatever that of its VM's other claim is", async () => {
  const claims = [
    claim('a').on('n1').term(-HOUR, HOUR),
    claim('b')
      .on('n1')
      .term(-HOUR, 9 * HOUR),
  ];
  const next = claim('next')
    .on('n1')
    .term(5 * HOUR, 6 * HOUR);
  const world = await given(bookableClass(), node('n1', 2), claims, next, vm('vm').with('a', 'b').stopped());
  const later = inMs(world, 2 * HOUR);
  await edit(world, 'a', { endsAt: later });
  expect(world.claim('a').allocation.until).toBe(later);
});

test('a raw pod that is refused for its access is let through when its class goes', async () => {
  const world = await given(node('n1', 0, { h100: 1 }), namespace('acme'));
  await access(world, inMs(world, -MINUTE));
  await world.start(pod('raw').asking(1, 'h100'));
  expect(world.stateOf('raw')).toBe('waiting');
  await world.remove(gpuClass('h100'));
  expect(world.nodeOf('raw')).toBe('n1');
});

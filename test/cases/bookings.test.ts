// Claims that start later.
import { expect, test } from '@jest/globals';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import { pod, rawPod, vm } from './consumers.js';
import { bookableClass, budget, claim, HOUR, MINUTE, node } from './things.js';
import { given, throughBothEntrances } from './world.js';

const booking = (name = 'b', count = 1) =>
  claim(name, count)
    .startingIn(2 * HOUR)
    .lasting('2h');

throughBothEntrances((given) => {
  test('a booking starts on time behind a term that ends, and its VM by itself', async () => {
    const first = [claim('a').endingIn(HOUR), vm('first').with('a')];
    const world = await given(bookableClass(), node('n1', 1), first, booking(), vm('second').with('b'));
    expect([world.claims(), world.records(), world.reasons()]).toEqual([
      { a: 'Attached on n1', b: 'Booked on n1' },
      ['gpu-a'],
      {},
    ]);
    expect([world.condition('b', 'Booked').status, world.warnings('second')]).toEqual([
      'True',
      ['NotStarted'],
    ]);
    await world.pass(2 * HOUR);
    const { boundAt, heldSince, allocation } = world.claim('b');
    expect([world.nodeOf('second'), boundAt, heldSince]).toEqual(['n1', allocation.from, allocation.from]);
    expect(world.records()).toEqual(['gpu-b']);
  });
});

test('booked units go to a claim that ends in time, and to nothing else', async () => {
  const world = await given(bookableClass(), node('n1', 1), booking());
  await world.apply(rawPod('raw'), claim('open'), claim('tight').endingIn(2 * HOUR - 2 * MINUTE));
  expect([world.stateOf('raw'), world.reasons()]).toEqual([
    'waiting',
    { open: 'Capacity', tight: 'Capacity' },
  ]);
  await world.apply(claim('short').lasting('1h'));
  expect(world.claims().short).toBe('Bound on n1');
});

test('it counts against budgets in full from the moment that it is booked', async () => {
  const world = await given(bookableClass(), node('n1', 4), budget({ total: 2 }), booking('b', 2));
  await world.apply(claim('now').lasting('10m'));
  expect(world.reasons()).toEqual({ now: 'Budget' });
});

test('it keeps its share of the host', async () => {
  const world = await given(
    bookableClass({}, { perUnit: { cpu: '4' } }),
    node('n1', 4).having({ cpu: '6' }),
    booking(),
  );
  await world.apply(claim('open'), claim('short').lasting('1h'));
  expect([world.reasons(), world.claims().short]).toEqual([{ open: 'HostResources' }, 'Bound on n1']);
});

test('one that does not fit is told the earliest start, and is booked when there is room', async () => {
  const world = await given(bookableClass(), node('n1', 1), claim('a').endingIn(3 * HOUR), booking());
  const earliest = timestamp(Date.parse(world.claim('a').allocation.until) + 5 * MINUTE);
  expect(world.reasons()).toEqual({ b: 'Capacity' });
  expect(world.events('b').map(({ message }) => message)).toContainEqual(expect.stringContaining(earliest));
  await world.patch(GPU_CLAIMS, 'a', { spec: { endsAt: timestamp(world.clock.now() + HOUR) } });
  expect(world.claims().b).toBe('Booked on n1');
});

test('a class takes bookings only so far ahead, and none unless it says so', async () => {
  const world = await given(node('n1', 1), booking());
  expect(world.reasons()).toEqual({ b: 'TermNotAllowed' });
  await world.apply(bookableClass({ maxAdvance: '1h' }));
  expect(world.reasons()).toEqual({ b: 'TermNotAllowed' });
  await world.pass(HOUR);
  expect(world.claims()).toEqual({ b: 'Booked on n1' });
});

test('a start years away is waited for', async () => {
  const world = await given(bookableClass(), node('n1', 1), claim('b').startingIn(10 * 8760 * HOUR));
  await world.pass(HOUR);
  expect(world.phasesOf('b')).toEqual(['Booked']);
});

test("a VM's bookings are kept on one node", async () => {
  const owner = vm('vm').with('a', 'b').stopped();
  const world = await given(bookableClass(), node('n1', 1), node('n2', 2), owner, booking('a'), booking('b'));
  expect(world.claims()).toEqual({ a: 'Booked on n2', b: 'Booked on n2' });
  await world.apply(node('n3', 2), node('n2', 2).cordoned());
  await world.pass(2 * HOUR);
  expect(world.claims()).toEqual({ a: 'Bound on n3', b: 'Bound on n3' });
});

test('a booking moves to make room, and an idle hold for a booking', async () => {
  const small = claim('small')
    .on('n1')
    .term(HOUR, 9 * HOUR);
  const world = await given(
    bookableClass(),
    node('n1', 2),
    node('n2', 1),
    node('n3', 2),
    small,
    claim('idle').on('n3'),
    node('n4', 1),
  );
  await world.apply(claim('order', 2), booking('b', 2));
  expect(Object.values(world.claims()).map((state) => state.split(' ')[0])).toEqual([
    'Booked',
    'Bound',
    'Bound',
    'Booked',
  ]);
});

test('one whose node fails is booked elsewhere, or else is first in line', async () => {
  const world = await given(bookableClass(), node('n1', 1), node('n2', 1), booking());
  await world.remove(node('n1', 1));
  expect(world.claims()).toEqual({ b: 'Booked on n2' });
  await world.apply(claim('older').set({ metadata: { creationTimestamp: '2020-01-01T00:00:00Z' } }));
  await world.remove(node('n2', 1));
  expect([world.claims().b, world.warnings('b')]).toEqual(['Pending', expect.arrayContaining(['Unbooked'])]);
  await world.apply(node('n3', 1));
  expect(world.claims()).toEqual({ b: 'Booked on n3', older: 'Pending' });
});

test('a pod that is stopping does not move it; one that is stuck makes it say why it waits', async () => {
  const stuck = pod('p').with('a').lingering();
  const world = await given(
    bookableClass(),
    node('n1', 1),
    claim('a').endingIn(2 * HOUR - 6 * MINUTE),
    stuck,
    booking(),
  );
  world.cluster.kubelet.cut();
  await world.pass(2 * HOUR);
  expect([world.claims(), world.reasons()]).toEqual([{ a: 'Expired', b: 'Booked on n1' }, { b: 'Capacity' }]);
  await world.apply(node('n2', 1));
  expect(world.claims().b).toBe('Bound on n2');
});

test('after an outage that spans its start it holds from our return, and after its end never', async () => {
  const long = claim('long').startingIn(HOUR).lasting('9h');
  const world = await given(bookableClass(), node('n1', 2), booking(), long);
  world.crash();
  await world.pass(5 * HOUR);
  const back = timestamp(world.clock.now());
  world.boot();
  await world.settle();
  expect([world.phasesOf('b'), world.claim('long').heldSince]).toEqual([['Booked', 'Expired'], back]);
});

test("once a start has passed, the consumer's other claims say what it waits for now", async () => {
  const never = claim('late', 9).startingIn(MINUTE);
  const world = await given(node('n1', 1), claim('a'), never, pod('p').with('a', 'late', 'missing'));
  expect(world.reasons().a).toBe('NotStarted');
  await world.pass(MINUTE);
  expect(world.reasons().a).toBe('ClaimMissing');
});

test('bookings that a VM has named since, and that cannot be gathered, start all the same', async () => {
  const bookings = ['a', 'b'].map((name) => claim(name).startingIn(MINUTE));
  const world = await given(bookableClass(), node('n1', 1), node('n2', 1), bookings);
  await world.apply(vm('vm').with('a', 'b').stopped());
  await world.pass(2 * MINUTE);
  expect([world.records(), world.condition('a', 'Startable').reason]).toEqual([['gpu-a', 'gpu-b'], 'Split']);
});

test("a booking is confirmed only beside its VM's hold, and follows that", async () => {
  const world = await given(bookableClass(), node('n1', 1), claim('a'), vm('vm').with('a', 'b').stopped());
  await world.apply(node('n2', 1), booking());
  expect(world.condition('b').message).toMatch(/other claims/);
  await world.apply(node('n1', 2));
  expect(world.claims()).toEqual({ a: 'Bound on n1', b: 'Booked on n1' });
  await world.apply(node('n2', 2), node('n1', 2).cordoned());
  expect(world.claims()).toEqual({ a: 'Bound on n2', b: 'Booked on n2' });
});

test('one whose node is cordoned and down at its start says why it waits', async () => {
  const world = await given(bookableClass(), node('n1', 1), claim('b').startingIn(MINUTE));
  await world.apply(node('n1', 1).cordoned().notReadyFor(0));
  await world.pass(MINUTE);
  expect([world.claims(), world.reasons()]).toEqual([{ b: 'Booked on n1' }, { b: 'Capacity' }]);
});

test('no start is suggested that its class would refuse', async () => {
  const world = await given(
    bookableClass({ maxAdvance: '2h' }),
    node('n1', 1),
    claim('a').endingIn(3 * HOUR),
    booking(),
  );
  expect(world.events('b').map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/no later start/),
  );
});

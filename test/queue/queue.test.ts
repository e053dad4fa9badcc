import { expect, test } from '@jest/globals';
import { SchedulingQueue } from '../../src/queue/queue.js';
import { busyRuntime, virtualRuntime } from '../support/runtime.js';

/** Keys are numbers, and rank by them. */
function started(reconcile) {
  const runtime = virtualRuntime();
  const queue = new SchedulingQueue(runtime);
  const reconciled = [];
  queue.start({
    rank: (key) => ({ tier: 0, createdAt: Number(key), arrival: 0 }),
    reconcile(key) {
      reconciled.push(key);
      return reconcile(key, queue) ?? [];
    },
  });
  const after = async (action, ms = 0) => {
    reconciled.length = 0;
    action();
    await runtime.clock.advance(ms);
    return [...reconciled];
  };
  return { queue, after, runtime };
}

test('room is offered to an equivalence class in order of age, and no further than the first that it does not fit', async () => {
  let room = 0;
  const { queue, after } = started(() =>
    room > 0 ? void room-- : [{ room: ['gpu'], signature: 'one unit' }],
  );
  await after(() => ['5', '3', '1', '4', '2'].forEach((key) => queue.add(key)));
  room = 2;
  expect(await after(() => queue.roomGrew('gpu'))).toEqual(['1', '2', '3']);
  expect(await after(() => queue.roomGrew('another resource'))).toEqual([]);
});

test('the hints of a reconcile replace those of the one before', async () => {
  let on = 'first';
  const { queue, after } = started(() => [{ on }]);
  await after(() => queue.add('1'));
  on = 'second';
  expect(await after(() => queue.notify({ on: 'first' }))).toEqual(['1']);
  expect(await after(() => queue.notify({ on: 'first' }))).toEqual([]);
});

test('a key that keeps enqueueing itself does not hold the event loop', async () => {
  const { queue, after } = started((key, same) => same.add(key));
  expect(await after(() => queue.add('1'))).toHaveLength(8);
});

test('a reconcile that throws is logged and tried again, and holds up no other', async () => {
  const { queue, after, runtime } = started((key) => {
    if (key === '1') throw new Error('broken');
  });
  expect(await after(() => ['1', '2'].forEach((key) => queue.add(key)), 6000)).toEqual(['1', '2', '1']);
  expect(runtime.logged[0]).toMatchObject({ level: 'error', fields: { subject: '1' } });
});

/** Each reconcile takes 5 ms. The keys from 1000 on are another tenant's. */
function busy() {
  const runtime = busyRuntime();
  const queue = new SchedulingQueue(runtime);
  const reconciled = [];
  queue.start({
    rank: (key) => ({ tier: 0, namespace: key < 1000 ? 'a' : 'b', priority: 0, createdAt: Number(key) }),
    reconcile: (key) => (runtime.spend(5), reconciled.push(Number(key)), []),
  });
  for (let key = 0; key < 500; key++) queue.add(String(key));
  return { queue, reconciled, clock: runtime.clock };
}

test('a backlog is worked off in slices and in order, and is not current until then', async () => {
  const { queue, reconciled, clock } = busy();
  await clock.advance(0);
  expect([reconciled, queue.isCurrent('1'), queue.isCurrent('2')]).toEqual([[0, 1], true, false]);
  await clock.advance(1000);
  expect(reconciled).toEqual([...Array(500).keys()]);
});

test("one tenant's backlog delays another's younger key by no more than its share", async () => {
  const { queue, reconciled, clock } = busy();
  queue.add('1000');
  await clock.advance(1000);
  expect(reconciled.indexOf(1000)).toBe(10);
});

// P11: every held second is recorded once.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, GPU_HISTORIES, NODES } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import { readIntervals } from '../../src/usage/history/read.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { checked } from '../support/checked.js';
import { isOurs } from '../support/world.js';
import { manyIntervals, pagesOf } from '../usage/history/given.js';
import { rawPod, template, vm } from './consumers.js';
import { claim, HOUR, MINUTE, node } from './things.js';
import { down, given, settings, unserved } from './world.js';

const DAY = 24 * HOUR;
const FULL = new ApiError(500, '', 'etcdserver: mvcc: database space exceeded');
const storing = ({ kind, verb }) => kind === GPU_HISTORIES && verb !== 'list';

function read(world) {
  const source = { api: world.server.client(), clock: world.clock, database: undefined };
  return world.clock.run(readIntervals(source, { from: 0, to: world.clock.now() + 1000 }));
}
const history = async (world) => (await read(world)).intervals;
const stored = (world) => world.server.list(GPU_HISTORIES).flatMap(({ intervals }) => intervals);
const gpuSeconds = (intervals) =>
  intervals.reduce((sum, { count, start, end }) => sum + (count * (end - start)) / 1000, 0);
const second = (ms) => Math.floor(ms / 1000) * 1000;
const cordon = (world, name) => world.patch(NODES, name, { spec: { unschedulable: true } });

function broken(world) {
  const checker = checked(world.cluster);
  checker.historyAtRest();
  return checker.violations.map(({ message }) => message);
}

async function life(world) {
  await world.apply(claim('a', 2));
  await world.start(vm('vm').with('a'));
  await world.stop('vm');
  await cordon(world, world.claim('a').nodeName);
  await world.remove(node(world.claim('a').nodeName, 2));
  await world.pass(6 * MINUTE);
  await world.apply(node('n3', 2));
  await world.remove(claim('a'));
}

test("a claim's intervals tell its life, with a gap while it is Lost", async () => {
  const world = await given(node('n1', 2), node('n2', 2));
  await life(world);
  const intervals = await history(world);
  expect(intervals.map(({ node, state, cause }) => `${node} ${state} ${cause}`)).toEqual([
    'n1 idle attached',
    'n1 used detached',
    'n1 idle moved',
    'n2 idle lost',
    'n3 idle deleted',
  ]);
  expect(intervals.slice(1).map(({ start }, index) => start > intervals[index].end)).toEqual([
    false,
    false,
    false,
    true,
  ]);
  expect(broken(world)).toEqual([]);
});

test('a crash after any write loses nothing, and repeats nothing', async () => {
  for (let crashAt = 1, writes = Infinity; crashAt <= writes; crashAt++) {
    const world = await given(node('n1', 2), node('n2', 2));
    writes = 0;
    world.server.onWrite((write) => {
      if (!isOurs(write) || !['GPUClaim', 'GPUHistory'].includes(write.kind.kind) || ++writes !== crashAt)
        return;
      world.crash();
      world.clock.after(3000, () => world.boot());
    });
    await life(world);
    await world.pass(MINUTE);
    expect([crashAt, broken(world), world.claims()]).toEqual([crashAt, [], {}]);
    expect(writes).toBeGreaterThan(12);
  }
});

test.each([
  ['missing', (intervals) => intervals.slice(1)],
  ['there twice', (intervals) => [...intervals, intervals[0]]],
  [
    'a second longer',
    (all) => all.with(-1, { ...all.at(-1), end: timestamp(Date.parse(all.at(-1).end) + 1000) }),
  ],
  ['idle, not used', (all) => all.map((each) => ({ ...each, consumer: undefined }))],
])('the checker notices an interval that is %s', async (_what, spoil) => {
  const world = await given(node('n1', 2), node('n2', 2));
  await life(world);
  const [page] = world.server.list(GPU_HISTORIES);
  world.server.replace(GPU_HISTORIES, { ...page, intervals: spoil(page.intervals) });
  expect(broken(world)).not.toEqual([]);
});

test('after a move and a restart, heldSince and the log have the whole hold, up to its deletion', async () => {
  const world = await given(node('n1', 1), node('n2', 1), claim('a'));
  const { heldSince } = world.claim('a');
  await cordon(world, 'n1');
  expect(world.claim('a')).toMatchObject({ nodeName: 'n2', heldSince });
  world.crash();
  await world.clock.advance(Date.parse(heldSince) + 384_000 - world.clock.now());
  world.drop(claim('a'));
  await world.clock.advance(HOUR);
  expect(gpuSeconds(await history(world))).toBe(384);
  const { runtime } = world.boot();
  await world.settle();
  const ends = runtime.logged.filter(({ message }) => message === 'hold ended');
  expect(ends).toMatchObject([{ fields: { startedAt: heldSince, seconds: 384 } }]);
  expect([gpuSeconds(await history(world)), world.claims()]).toEqual([384, {}]);
});

test('a claim of the last release begins with its record', async () => {
  const world = await given(node('n1', 1), claim('a'));
  await world.pass(HOUR);
  world.crash();
  world.server.unserve(GPU_HISTORIES);
  world.server.serve(GPU_HISTORIES);
  const boundAt = timestamp(world.clock.now());
  world.edit(GPU_CLAIMS, 'a', { status: { allocation: null, intervals: null, heldSince: null, boundAt } });
  world.boot();
  await world.settle();
  const { creationTimestamp } = world.find(WORKLOADS, 'gpu-a').metadata;
  expect([world.claim('a').heldSince, stored(world)[0].start]).toEqual([
    creationTimestamp,
    creationTimestamp,
  ]);
});

test('what vanishes during an outage ends, as an estimate, on our return', async () => {
  const world = await given(node('n1', 3), claim('a'));
  await world.start(rawPod('raw', 2));
  world.crash();
  world.edit(GPU_CLAIMS, 'a', { metadata: { finalizers: null } });
  await world.remove(claim('a'), rawPod('raw'));
  await world.pass(HOUR);
  const end = second(world.clock.now());
  world.boot();
  await world.settle();
  expect(await history(world)).toMatchObject([
    { kind: 'claim', count: 1, end, estimated: true },
    { kind: 'raw', count: 2, className: 'l40s', consumer: 'pod/raw', end, estimated: true },
  ]);
});

describe('while nothing can be stored', () => {
  test('a deleted claim frees its GPUs at once, and stays until its history is stored', async () => {
    const world = await given(node('n1', 1), claim('a'), claim('next'));
    const mend = world.api.always(storing, FULL);
    await world.remove(claim('a'));
    expect([world.claim('a').phase, world.claims().next]).toEqual(['Pending', 'Bound on n1']);
    expect(world.core.history.term.recorder.backlog.size).toBe(2);
    mend();
    await world.pass(MINUTE);
    expect([world.claims(), broken(world)]).toEqual([{ next: 'Bound on n1' }, []]);
  });

  test('a VM with a template claim can be started again', async () => {
    const world = await given(node('n1', 1));
    await world.start(vm('vm').with(template(1)));
    const mend = world.api.always(storing, FULL);
    await world.stop('vm');
    await world.resume('vm');
    expect(world.podOf('vm').spec.nodeName).toBe('n1');
    mend();
    await world.pass(MINUTE);
    expect([stored(world).map(({ cause }) => cause), broken(world)]).toEqual([['deleted', undefined], []]);
  });

  test("starts and stops are merged, so that a claim's status stays small and no time is lost", async () => {
    const world = await given(node('n1', 1), claim('a'));
    const mend = world.api.always(storing, FULL);
    await world.start(vm('vm').with('a'));
    for (let round = 0; round < 20; round++) await (round % 2 ? world.resume('vm') : world.stop('vm'));
    await world.stop('vm');
    expect(world.claim('a').intervals.length).toBeLessThan(20);
    mend();
    await world.pass(MINUTE);
    expect(stored(world).slice(-2)).toMatchObject([{ merged: true }, { state: 'idle' }]);
    expect([world.claim('a').intervals.length, broken(world)]).toEqual([2, []]);
  });
});

test('without the CRD no finalizer waits, and the history begins once it is installed', async () => {
  const world = await given(unserved(GPU_HISTORIES), node('n1', 2), claim('a'), claim('b'));
  const before = world.writes(GPU_CLAIMS, 'a').length;
  await world.remove(claim('a'));
  expect(world.writes(GPU_CLAIMS, 'a').slice(before).filter(isOurs)).toMatchObject([{ type: 'DELETED' }]);
  await expect(read(world)).rejects.toThrow('no history is kept');
  world.server.serve(GPU_HISTORIES);
  await world.pass(MINUTE);
  expect(stored(world)).toMatchObject([{ name: 'b', start: world.claim('b').heldSince }]);
});

test('without the permission, claims can still be deleted', async () => {
  const world = await given(down, node('n1', 1), claim('a'));
  world.boot().api.always({ kind: GPU_HISTORIES }, new ApiError(403, 'Forbidden', 'forbidden'));
  await world.pass(MINUTE);
  await world.remove(claim('a'));
  expect(world.claims()).toEqual({});
});

test('a page that is deleted or emptied gets back what is still open', async () => {
  const world = await given(node('n1', 2), claim('a'), claim('b'));
  world.server.replace(GPU_HISTORIES, { ...world.server.list(GPU_HISTORIES)[0], intervals: [] });
  await world.remove(claim('a'));
  expect(stored(world).filter(({ name }) => name === 'a')).toMatchObject([{ cause: 'deleted' }]);
  world.server.delete(GPU_HISTORIES, world.server.list(GPU_HISTORIES)[0].metadata);
  await world.remove(claim('b'));
  expect([stored(world), world.claims()]).toMatchObject([[{ name: 'b', cause: 'deleted' }], {}]);
});

test('a namespace over its daily limit keeps its time in fewer intervals', async () => {
  const world = await given(settings({ historyDailyLimit: 10 }), node('n1', 30));
  for (let round = 0; round < 5; round++) {
    const claims = Array.from({ length: 30 }, (_, index) => claim(`c${round}-${index}`));
    await world.apply(claims);
    await world.remove(...claims);
  }
  const before = await history(world);
  expect([before.length, world.server.list(GPU_HISTORIES).length, broken(world)]).toEqual([150, 2, []]);
  await world.pass(25 * MINUTE);
  const after = await history(world);
  expect(gpuSeconds(after)).toBe(gpuSeconds(before));
  expect(after.length).toBeLessThan(10);
});

test('retention removes what has ended long ago, and readers are told where the history begins', async () => {
  const world = await given(down, settings({ historyRetention: 10 * DAY }));
  const from = second(world.clock.now()) - 20 * DAY;
  const old = [...manyIntervals(450, from, { days: 19, longest: 60 })];
  for (const page of pagesOf(old, from)) world.server.create(GPU_HISTORIES, page);
  world.boot();
  await world.pass(2 * MINUTE);
  const { since } = world.server.list(GPU_HISTORIES).at(-1);
  expect(Math.round((world.clock.now() - Date.parse(since)) / HOUR)).toBe(240);
  expect(await read(world)).toEqual({
    intervals: old.filter(({ end }) => end >= Date.parse(since)),
    warnings: [expect.stringContaining(`begins at ${since}`)],
  });
  expect(world.server.list(GPU_HISTORIES)).toHaveLength(3);
});

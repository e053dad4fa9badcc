// Writes that the API server refuses outright, as an admission policy may.
import { expect, test } from '@jest/globals';
import { SCHEDULING_GATE } from '../../src/api/keys.js';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, MINUTE, node } from './things.js';
import { atTheGate, given, placing } from './world.js';

const denied = new ApiError(403, 'Forbidden', 'denied by a policy');

test("a claim whose consumer's template claim cannot be made still leaves a deleted node", async () => {
  const world = await given(node('n1', 2), claim('a').on('n1'));
  const stop = world.api.always({ kind: GPU_CLAIMS, verb: 'create' }, denied);
  await world.start(vm('vm').with('a', template(1)));
  await world.remove(node('n1', 2));
  const seen = [world.claim('a').phase, world.records()];
  stop();
  expect(seen).toEqual(['Lost', []]);
});

test("an order whose writes are always refused does not keep another tenant's order waiting", async () => {
  const world = await given(node('n1', 1));
  const stop = world.api.always({ kind: GPU_CLAIMS, name: 'odd', isWrite: true }, denied);
  world.put(claim('odd').of('other'), claim('order'));
  await world.clock.advance(2 * MINUTE);
  stop();
  expect(world.claims().order).toBe('Bound on n1');
  await world.pass(MINUTE);
});

test('a write that timed out keeps its units for as long as it could land, though its repeats are refused', async () => {
  const world = await given(node('n1', 1));
  const answers = ['timeout'];
  const stop = world.api.intercept((request) =>
    placing('odd', 'n1')(request) ? (answers.pop() ?? denied) : undefined,
  );
  world.put(claim('odd').of('other'), claim('order'));
  await world.clock.advance(MINUTE);
  expect(world.claims().order).toBe('Pending');
  await world.clock.advance(MINUTE);
  stop();
  expect(world.claims().order).toBe('Bound on n1');
});

test('room is made without an idle hold whose writes are always refused', async () => {
  const world = await given(
    node('n1', 4),
    node('n2', 4),
    claim('a').of('other').on('n1'),
    claim('b').of('other').on('n2'),
  );
  const stop = world.api.always({ kind: GPU_CLAIMS, name: 'a', isWrite: true }, denied);
  world.put(claim('order', 4));
  await world.clock.advance(10_000);
  stop();
  expect(world.claims()).toEqual({ a: 'Bound on n1', b: 'Bound on n1', order: 'Bound on n2' });
});

test('a pod whose pin is always refused is told why, and is not patched over and over', async () => {
  const world = await given(atTheGate, node('n1', 1), claim('a').on('n1'));
  const stop = world.api.always({ kind: PODS, verb: 'patch' }, denied);
  await world.start(pod('p').with('a'));
  await world.pass(MINUTE);
  const patches = world.api.requests.filter(({ kind, verb }) => kind === PODS && verb === 'patch');
  const told = JSON.stringify([world.events('p'), world.condition('a')]);
  stop();
  expect(patches.length).toBeLessThan(30);
  expect(told).toContain('denied');
});

const writesTo = (world, kind) =>
  world.api.requests.filter((request) => request.isWrite && request.kind === kind);

test("an announced set whose placement is always refused does not keep another tenant's order waiting", async () => {
  const world = await given(
    vm('vm').of('other').with('a', 'b').stopped(),
    claim('a').of('other'),
    claim('b').of('other'),
  );
  await world.apply(claim('order', 2));
  const stop = world.api.always(placing('b', 'n1'), denied);
  world.put(node('n1', 2));
  await world.clock.advance(10_000);
  stop();
  expect(world.claims()).toEqual({ a: 'Pending', b: 'Pending', order: 'Bound on n1' });
  expect(world.warnings('b')).toContain('WriteRefused');
});

test('a move that is refused halfway keeps both nodes, and says why', async () => {
  const world = await given(
    node('n1', 2),
    node('n2', 2),
    claim('a').on('n1'),
    claim('b').on('n1'),
    vm('vm').with('a', 'b').stopped(),
  );
  const stop = world.api.always(placing('a', 'n2'), denied);
  world.put(node('n1', 2).cordoned());
  await world.clock.advance(MINUTE);
  const seen = [world.claims(), world.units('n1').free, world.units('n2').free, world.warnings('a')[0]];
  stop();
  await world.pass(MINUTE);
  expect(seen).toEqual([{ a: 'Bound on n1', b: 'Bound on n2' }, 0, 0, 'WriteRefused']);
  expect(world.claims()).toEqual({ a: 'Bound on n2', b: 'Bound on n2' });
});

test.each([
  ['an adoption', () => [rawPod('p').runningOn('n1')], () => claim('a').adopting('pod/p')],
  [
    'the return of a Lost claim',
    () => [claim('a').lostOn('n1'), pod('p').with('a').runningOn('n1')],
    () => [],
  ],
])('%s that is always refused is tried ever more rarely', async (_what, things, later) => {
  const world = await given(node('n1', 1).notReadyFor(MINUTE), things());
  const stop = world.api.always({ kind: GPU_CLAIMS, isWrite: true }, denied);
  world.put(node('n1', 1), later());
  await world.clock.advance(5 * MINUTE);
  const writes = writesTo(world, GPU_CLAIMS).length;
  stop();
  await world.pass(MINUTE);
  expect(writes).toBeLessThan(60);
  expect(world.claims()).toEqual({ a: 'Attached on n1' });
});

test('a raw pod whose gate cannot be removed is told why, and is not patched over and over', async () => {
  const world = await given(atTheGate, node('n1', 1));
  const stop = world.api.always({ kind: PODS, verb: 'patch' }, denied);
  world.put(rawPod('p').set({ spec: { schedulingGates: [{ name: SCHEDULING_GATE }] } }));
  await world.clock.advance(5 * MINUTE);
  const writes = writesTo(world, PODS).length;
  stop();
  await world.pass(MINUTE);
  expect(writes).toBeLessThan(30);
  expect([world.warnings('p'), world.stateOf('p')]).toEqual([
    expect.arrayContaining(['WriteRefused']),
    'on n1',
  ]);
});

test('a stuck launcher that cannot be deleted is told why, and is not deleted over and over', async () => {
  const world = await given(atTheGate, node('n1', 1), claim('a').on('n1'));
  const stop = world.api.always({ kind: PODS, verb: 'delete' }, denied);
  world.put(vm('vm').with('a').needingNic());
  await world.clock.advance(5 * MINUTE);
  const seen = {
    writes: writesTo(world, PODS).length,
    warnings: world.warnings(world.podOf('vm').metadata.name),
  };
  stop();
  await world.pass(MINUTE);
  expect(seen.writes).toBeLessThan(30);
  expect(seen.warnings).toContain('WriteRefused');
  expect(world.deletions()).toEqual(['pod of vm']);
});

import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, NAMESPACES } from '../../src/api/kinds.js';
import { claim, namespace } from '../../src/sandbox/builders.js';
import { claimRecordName } from '../../src/usage/billed-claim.js';
import { WORKLOAD_MONITORS, WORKLOADS } from '../../src/usage/kinds.js';
import { givenClaimRecords } from './given.js';

const [ADDED, DELETED] = ['ADDED default/gpu-a', 'DELETED default/gpu-a'];
const STATUS = { kind: 'gpu-claim', resources: { 'gpu.cozystack.io/l40s': '2' }, operational: true };
const MONITOR_LABEL = 'workloads.cozystack.io/monitor';

async function givenHeld(usageMonitor?: string) {
  const world = givenClaimRecords(usageMonitor);
  await world.start();
  await world.set('a');
  return world;
}

function workload(name: string, status?: object) {
  return { metadata: { namespace: 'default', name }, ...(status && { status }) };
}

describe("a claim's record", () => {
  test('names its class and count, is owned by the claim alone, and has no labels', async () => {
    const world = givenClaimRecords();
    world.server.create(GPU_CLAIMS, claim('a', 2, { labels: { app: 'train' } }));
    await world.start();
    await world.set('a');
    const { metadata, status } = world.record('gpu-a')!;
    expect(status).toEqual(STATUS);
    expect(metadata!.labels).toBeUndefined();
    expect(metadata!.ownerReferences).toMatchObject([
      { kind: 'GPUClaim', name: 'a', uid: world.claim('a').uid },
    ]);
    expect(world.server.list(WORKLOAD_MONITORS)).toEqual([]);
  });

  test('exists only while the claim holds', async () => {
    const world = givenClaimRecords();
    await world.start();
    await world.set('a', { holds: false });
    expect(world.history()).toEqual([]);
    for (const holds of [true, false, true]) await world.set('a', { holds });
    await world.remove('a');
    expect(world.history()).toEqual([ADDED, DELETED, ADDED, DELETED]);
  });

  test('is not written again by a move, a restart, an expired watch or rest', async () => {
    const world = await givenHeld();
    await world.set('a', { heldSince: world.clock.now() + 5000 });
    await world.start();
    world.api.expireWatches();
    await world.clock.advance(600_000);
    expect(world.writes()).toHaveLength(1);
  });

  test('is written once for each change of phase while the watch lags', async () => {
    const world = givenClaimRecords();
    world.api.lag(WORKLOADS, 3000);
    await world.start();
    for (const holds of [true, true, false, false, true]) await world.set('a', { holds });
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
    await world.clock.advance(10_000);
    expect(world.writes()).toHaveLength(3);
  });

  test('a change to one claim of many costs one request', async () => {
    const world = givenClaimRecords();
    for (let i = 0; i < 50; i++) await world.set(`c${i}`);
    await world.start();
    const before = world.api.requests.length;
    await world.set('c7', { holds: false });
    expect(world.api.requests.slice(before)).toMatchObject([{ verb: 'delete', name: 'gpu-c7' }]);
  });

  test('a claim with the longest name keeps its record across a restart, and loses it with the claim', async () => {
    const world = givenClaimRecords();
    const name = 'a'.repeat(253);
    await world.set(name);
    await world.start();
    await world.start();
    await world.remove(name);
    expect(world.history()).toEqual(
      ['ADDED', 'DELETED'].map((type) => `${type} default/${claimRecordName(name)}`),
    );
  });

  test('appears when the Workload CRD is installed', async () => {
    const world = givenClaimRecords();
    world.server.unserve(WORKLOADS);
    await world.start();
    await world.set('a');
    await world.set('b');
    await world.release('b');
    expect(world.writes()).toEqual([]);
    world.server.serve(WORKLOADS);
    await world.clock.advance(5000);
    expect(world.history()).toEqual([ADDED]);
  });
});

describe('putting it right', () => {
  test.each([
    ['resources', { status: { resources: { 'gpu.cozystack.io/l40s': '1', cpu: '1' } } }],
    ['kind and type', { status: { kind: 'free', type: 'gift' } }],
    ['labels', { metadata: { labels: { app: 'x' } } }],
    ['owners', { metadata: { ownerReferences: null } }],
  ])('edited %s are restored in the same object', async (_what, edit) => {
    const world = await givenHeld();
    const before = world.record('gpu-a')!;
    world.server.patch(WORKLOADS, 'default/gpu-a', edit);
    await world.clock.advance();
    expect(world.record('gpu-a')).toEqual({
      ...before,
      metadata: { ...before.metadata, resourceVersion: expect.any(String) },
    });
  });

  test("a billing system's annotations and finalizers stay", async () => {
    const world = await givenHeld();
    const metadata = { annotations: { invoiced: 'May' }, finalizers: ['example.com/billing'] };
    world.server.patch(WORKLOADS, 'default/gpu-a', { metadata: { ...metadata, labels: { x: 'y' } } });
    await world.clock.advance();
    expect(world.record('gpu-a')!.metadata).toMatchObject(metadata);

    await world.set('a', { holds: false });
    await world.set('a', { holds: true });
    await world.clock.advance(10_000);
    expect(world.writes().map(({ verb }) => verb)).toEqual(['create', 'patch', 'delete']);
    world.server.patch(WORKLOADS, 'default/gpu-a', { metadata: { finalizers: null } });
    await world.clock.advance();
    expect(world.history().slice(-2)).toEqual([DELETED, ADDED]);
  });

  test('a deleted record is back at once', async () => {
    const world = await givenHeld();
    world.server.delete(WORKLOADS, 'default/gpu-a');
    await world.clock.advance();
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
  });

  test('the record of an earlier claim of the same name is ended, and a new one begun', async () => {
    const world = await givenHeld();
    world.stop();
    await world.remove('a');
    await world.set('a', { count: 1 });
    await world.start();
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
    expect(world.record('gpu-a')!.metadata!.ownerReferences).toMatchObject([{ uid: world.claim('a').uid }]);
  });

  test('records with no claim are deleted, and those of other kinds never', async () => {
    const world = givenClaimRecords();
    world.server.create(WORKLOADS, workload('gpu-gone', STATUS));
    world.server.create(WORKLOADS, workload('stray', STATUS));
    world.server.create(WORKLOADS, workload('gpu-theirs', { kind: 'vm', resources: {} }));
    await world.start();
    expect(world.server.list(WORKLOADS).map(({ metadata }) => metadata!.name)).toEqual(['gpu-theirs']);
  });

  test("another kind's Workload in the way is left alone and reported once", async () => {
    const world = givenClaimRecords();
    world.server.create(WORKLOADS, workload('gpu-a', { kind: 'vm', resources: {} }));
    world.server.create(WORKLOADS, workload('gpu-b', { kind: 'vm', resources: {} }));
    await world.start();
    for (const name of ['a', 'a', 'b']) await world.set(name);
    await world.release('b');
    expect(world.writes()).toEqual([]);
    expect(world.logged('warn').map(({ fields }) => fields.workload)).toEqual([
      'default/gpu-a',
      'default/gpu-b',
    ]);

    world.server.delete(WORKLOADS, 'default/gpu-a');
    await world.clock.advance();
    expect(world.record('gpu-a')!.status).toEqual(STATUS);
  });

  test.each([
    ['with its status', STATUS, true],
    ['with its status', STATUS, false],
    ['with no status', undefined, true],
    ['with no status', undefined, false],
  ])('a record restored from a backup %s leaves exactly one (%#)', async (_how, status, holds) => {
    const world = givenClaimRecords();
    world.server.create(WORKLOADS, workload('gpu-a', status));
    await world.set('a', { holds });
    await world.start();
    expect(world.server.list(WORKLOADS)).toHaveLength(holds ? 1 : 0);
    await world.set('a', { holds: true });
    expect(world.server.list(WORKLOADS)).toMatchObject([
      { status: STATUS, metadata: { ownerReferences: [{ uid: world.claim('a').uid }] } },
    ]);
  });
});

describe('failing writes', () => {
  test.each(['error', 'throttle', 'timeout', { landsAfter: 0 }, { landsAfter: 2000 }] as const)(
    'after %j there is one record, and later none',
    async (fault) => {
      const world = givenClaimRecords();
      await world.start();
      const faults = [world.api.once({ verb: 'create' }, fault), world.api.once({ verb: 'delete' }, fault)];
      for (const holds of [true, false]) {
        await world.set('a', { holds });
        await world.clock.advance(5000);
      }
      expect(faults).toMatchObject([{ fired: true }, { fired: true }]);
      expect(world.history()).toEqual([ADDED, DELETED]);
    },
  );

  test('AlreadyExists is no error', async () => {
    const world = givenClaimRecords();
    await world.start();
    world.api.pause(WORKLOADS);
    world.server.create(WORKLOADS, workload('gpu-a', STATUS));
    await world.set('a');
    expect(world.history()).toEqual([ADDED, 'MODIFIED default/gpu-a']);
    expect([...world.logged('warn'), ...world.logged('debug')]).toEqual([]);
  });

  test('a delete that lands late does not take the record of the next hold', async () => {
    const world = await givenHeld();
    world.api.once({ verb: 'delete' }, { landsAfter: 5000 });
    await world.set('a', { holds: false });
    await world.clock.advance(1000);
    await world.set('a', { holds: true });
    await world.clock.advance(10_000);
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
  });

  test('a namespace that is being deleted is asked once', async () => {
    const world = await givenHeld();
    world.server.create(NAMESPACES, namespace('default'));
    world.server.delete(NAMESPACES, 'default');
    world.server.delete(WORKLOADS, 'default/gpu-a');
    await world.clock.advance(60_000);
    expect(world.writes()).toHaveLength(2);
    expect(world.logged('warn')).toEqual([]);
  });
});

describe('release', () => {
  test('deletes the record for good, though the claim still says that it holds', async () => {
    const world = await givenHeld();
    await world.release('a');
    expect(world.record('gpu-a')).toBeUndefined();
    await world.set('a', { deleting: true });
    await world.release('a');
    await world.clock.advance(60_000);
    expect(world.history()).toEqual([ADDED, DELETED]);
  });

  test('does not trust a watch that has yet to show the record', async () => {
    const world = await givenHeld();
    world.api.always({ verb: 'list' }, 'error');
    await world.start();
    await world.release('a');
    expect(world.history()).toEqual([ADDED, DELETED]);
  });

  test('waits for a create that is under way', async () => {
    const world = givenClaimRecords();
    await world.start();
    world.api.once({ verb: 'create' }, { delay: 3000 });
    await world.set('a');
    await world.clock.run(world.release('a'));
    expect(world.history()).toEqual([ADDED, DELETED]);
  });

  test('outwaits a create that got no answer and may land yet', async () => {
    const world = givenClaimRecords();
    await world.start();
    world.api.once({ verb: 'create' }, { landsAfter: 20_000 });
    await world.set('a');
    await world.clock.advance(1000);
    await world.clock.run(world.release('a'));
    await world.clock.advance(60_000);
    expect(world.history()).toEqual([ADDED, DELETED]);
  });

  test('rejects while the record cannot be deleted, and when the term ends', async () => {
    const world = await givenHeld();
    const mend = world.api.always({ verb: 'delete' }, 'error');
    await expect(world.release('a')).rejects.toMatchObject({ status: 500 });
    mend();
    world.api.hold({ verb: 'get' });
    const release = world.release('a');
    world.stop();
    await expect(release).rejects.toThrow('the term ended');
  });

  test('a leader that follows a crash between release and the finalizer does not bring the record back', async () => {
    const world = await givenHeld();
    await world.set('a', { deleting: true });
    await world.release('a');
    await world.start();
    await world.clock.advance(500);
    await world.release('a');
    await world.clock.advance(60_000);
    expect(world.history()).toEqual([ADDED, DELETED]);
  });

  test('a deleted claim that is still in use gets its record back', async () => {
    const world = await givenHeld();
    await world.set('a', { deleting: true });
    world.server.delete(WORKLOADS, 'default/gpu-a');
    await world.clock.advance(2000);
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
  });

  test('does not reach the next claim of the same name', async () => {
    const world = await givenHeld();
    await world.release('a');
    await world.remove('a');
    await world.set('a');
    expect(world.history()).toEqual([ADDED, DELETED, ADDED]);
  });
});

describe('log lines', () => {
  test('one at each start and each end of a hold, with or without the CRD', async () => {
    const world = givenClaimRecords();
    world.server.unserve(WORKLOADS);
    await world.start();
    await world.set('a', { holds: false });
    await world.set('a', { holds: true });
    await world.clock.advance(90_000);
    await world.set('a', { heldSince: world.clock.now() });
    const { uid } = world.claim('a');
    await world.release('a');
    await world.remove('a');
    const hold = {
      namespace: 'default',
      claim: 'a',
      uid,
      className: 'l40s',
      count: 2,
      startedAt: '2030-01-01T00:00:00Z',
    };
    expect(world.logged('info')).toEqual([
      { level: 'info', message: 'hold started', fields: hold },
      {
        level: 'info',
        message: 'hold ended',
        fields: { ...hold, endedAt: '2030-01-01T00:01:30Z', seconds: 90 },
      },
    ]);
  });

  test('a restart does not log the start again', async () => {
    const world = await givenHeld();
    await world.clock.advance(5000);
    await world.start();
    await world.set('a', { holds: false });
    expect(world.logged('info')).toMatchObject([{ message: 'hold ended', fields: { seconds: 5 } }]);
  });
});

describe('beside a Cozystack that deletes records without a monitor', () => {
  function deleteUnmonitored({ server, clock }: ReturnType<typeof givenClaimRecords>) {
    const sweep = () => {
      for (const { metadata } of server.list(WORKLOADS)) {
        const { namespace, name = '', labels } = metadata!;
        if (server.find(WORKLOAD_MONITORS, { namespace, name: labels?.[MONITOR_LABEL] ?? '' })) continue;
        server.delete(WORKLOADS, { namespace, name });
      }
    };
    server.onWrite(() => clock.after(0, sweep));
  }

  test('without the flag, creates back off and one warning names it', async () => {
    const world = givenClaimRecords();
    deleteUnmonitored(world);
    await world.start();
    await world.set('a');
    await world.set('b');
    await world.clock.advance(600_000);
    const creates = world.writes().filter(({ name }) => name === 'gpu-a');
    expect(creates.length).toBeGreaterThan(10);
    expect(creates.length).toBeLessThan(30);
    expect(world.logged('warn')).toMatchObject([{ message: expect.stringContaining('--usage-monitor') }]);
  });

  test('with it, each namespace gets a monitor that selects nothing, before its first record', async () => {
    const world = givenClaimRecords('gpus');
    deleteUnmonitored(world);
    world.api.once({ verb: 'create', kind: WORKLOAD_MONITORS }, 'error');
    await world.start();
    for (const name of ['a', 'b', 'other/c']) await world.set(name);
    await world.set('idle/d', { holds: false });
    await world.clock.advance(60_000);
    expect(world.history().sort()).toEqual([ADDED, 'ADDED default/gpu-b', 'ADDED other/gpu-c']);
    expect(world.record('gpu-a')!.metadata!.labels).toEqual({ [MONITOR_LABEL]: 'gpus' });
    const spec = { selector: { 'gpu.cozystack.io/selects-nothing': 'true' } };
    expect(world.server.list(WORKLOAD_MONITORS)).toMatchObject([
      { metadata: { namespace: 'default', name: 'gpus' }, spec },
      { metadata: { namespace: 'other', name: 'gpus' }, spec },
    ]);
  });

  test('a monitor that is deleted or emptied is put back', async () => {
    const world = await givenHeld('gpus');
    const { spec } = world.server.get(WORKLOAD_MONITORS, 'default/gpus');
    world.server.delete(WORKLOAD_MONITORS, 'default/gpus');
    await world.clock.advance();
    world.server.patch(WORKLOAD_MONITORS, 'default/gpus', { spec: { selector: null } });
    await world.clock.advance();
    expect(world.server.get(WORKLOAD_MONITORS, 'default/gpus').spec).toEqual(spec);
  });

  test("someone else's monitor of that name is used as it is", async () => {
    const world = givenClaimRecords('gpus');
    world.server.create(WORKLOAD_MONITORS, { ...workload('gpus'), spec: { selector: { app: 'db' } } });
    await world.start();
    await world.set('a');
    expect(world.writes()).toMatchObject([{ name: 'gpu-a' }]);
  });

  test('records do not wait for a WorkloadMonitor CRD that is missing', async () => {
    const world = givenClaimRecords('gpus');
    world.server.unserve(WORKLOAD_MONITORS);
    await world.start();
    await world.set('a');
    expect(world.history()).toEqual([ADDED]);
    world.server.serve(WORKLOAD_MONITORS);
    await world.clock.advance(5000);
    expect(world.server.list(WORKLOAD_MONITORS)).toHaveLength(1);
  });
});

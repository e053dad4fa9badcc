// Resizing, ends and bookings, with the chart's roles, webhooks, policies and bundled scheduler. The tenant has the
// role `admin` in its namespaces. kubelet and KubeVirt are stand-ins.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION, FINALIZER } from '../../src/api/keys.js';
import { GPU_CLAIMS, NAMESPACES, PODS } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { claim, pod, resourceOf } from '../../src/sandbox/builders.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { KUBEVIRT, Release } from './support/release.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';

const HOUR = 3600;
const TURNAROUND = 2;
/** How late a loaded machine may make us, in seconds. */
const SLACK = 10;

const cluster = useCluster({
  crds: ['kubevirt'],
  controllers: ['clusterrole-aggregation'],
  users: [KUBEVIRT, { name: 'tenant', token: 'tenant' }],
});
let release: Release;
let us: Awaited<ReturnType<Release['runDeployment']>>;

const after = (seconds: number, time = timestamp(Date.now())) => timestamp(Date.parse(time) + seconds * 1000);
const tenant = () => cluster.apiFor('tenant');
const claimIn = (scene: Scene, name, count, options = {}) =>
  claim(name, count, { namespace: scene.namespace, className: scene.full('l40s'), ...options });
const order = (scene: Scene, name, count, dates = {}) =>
  tenant().create(GPU_CLAIMS, claimIn(scene, name, count, dates));
const edit = (scene: Scene, name, spec) => tenant().patch(GPU_CLAIMS, scene.ref(name), { spec });

async function startUs() {
  us = await release.runDeployment();
  cluster.url = us.url;
  await us.until('a term', () => us.output().includes('"deciding"'));
}

/** With one node, `n1`. */
async function open(gpus: number) {
  const scene = await Scene.open(cluster, {
    l40s: { booking: { maxAdvance: '24h', turnaround: `${TURNAROUND}s` } },
  });
  const binding = ['rolebinding', 'owner', '--clusterrole=admin', '--user=tenant'];
  await Promise.all([
    scene.addNode('n1', gpus),
    cluster.kubectl(['create', ...binding, '-n', scene.namespace]),
  ]);
  await eventually(() => tenant().list(GPU_CLAIMS, { namespace: scene.namespace }));
  return scene;
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime);
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime);
  release = await Release.on(cluster);
  await release.apply({
    gpuResources: SCENE_RESOURCES.slice(0, 16),
    evictions: true,
    leaseDuration: '8s',
    crds: { usage: true },
  });
  await Promise.all([startUs(), release.runScheduler(), cluster.startScheduler({})]);
});

// The tests in between run while the booking waits for its start.
let booking: { scene: Scene; end: string; start: string; ledAgainAt?: string };

describe('before and after a kill -9', () => {
  test('a booking is confirmed behind a term that ends, and its pod waits for the start', async () => {
    const scene = await open(2);
    await order(scene, 'first', 2, { duration: '1h' });
    await scene.addPod('first', { gpus: 2, claims: ['first'] });
    await scene.runsOn('first', 'n1');
    const end = after(30);
    booking = { scene, end, start: after(TURNAROUND, end) };
    await edit(scene, 'first', { duration: null, endsAt: end });
    await order(scene, 'next', 2, { startsAt: booking.start, duration: '1h' });
    const wait = ['wait', 'gpuclaim/next', '--for=condition=Booked', '--timeout=60s'];
    expect(await cluster.kubectl([...wait, '-n', scene.namespace])).toMatchObject({ code: 0 });
    await scene.addPod('next', { gpus: 2, claims: ['next'] });
    await scene.isRefused('next');
    expect(await scene.claim('next')).toMatchObject({ phase: 'Booked', node: 'n1' });
    expect(await scene.claim('first')).toMatchObject({ phase: 'Attached', allocation: { until: end } });
    expect(await scene.record('next')).toBeUndefined();
  });

  test('the new leader fences an order that has no room for an annotation, and goes on deciding', async () => {
    const scene = await open(2);
    await us.stop('SIGKILL');
    const annotations = { a: 'x'.repeat(256 * 1024 - 1) };
    const full = claimIn(scene, 'full', 1, { annotations, finalizers: [FINALIZER.claim] });
    await cluster.create(full);
    const patch = { metadata: { annotations: { b: '' } } };
    expect((await attempt(cluster, full, { patch })).outcome).toContain('Too long');

    await startUs();
    booking.ledAgainAt = after(0);
    await scene.claimBecomes('full', { phase: 'Bound', fence: expect.any(String) });
    await scene.hold('later', 'n1');
  });
});

test('a VM grows from 2 to 4 across a stop, on a nearly full fleet, and is never left with less', async () => {
  const scene = await open(4);
  await scene.hold('train', 'n1', 2);
  await scene.addPod('neighbour', { gpus: 2 });
  await scene.addVm('trainer', { gpus: 0, claims: ['train'] });
  await Promise.all([scene.runsOn('neighbour', 'n1'), scene.runsOn('trainer', 'n1')]);
  await scene.addNode('n2', 4);
  await scene.hold('small', 'n2');
  await scene.addNode('n3', 1);
  const versions = await scene.versionsOf(GPU_CLAIMS);
  const devices = async () => (await scene.vmi('trainer')).spec.domain.devices.gpus;

  await edit(scene, 'train', { count: 4 });
  await scene.claimBecomes('train', { phase: 'Attached', allocation: { count: 2 }, waiting: 'Capacity' });
  expect(await devices()).toHaveLength(2);

  await scene.setRunStrategy('trainer', 'Halted');
  await scene.claimBecomes('train', { node: 'n2', allocation: { count: 4 }, waiting: undefined });
  await scene.setRunStrategy('trainer', 'Always');
  await scene.runsOn('trainer', 'n2');
  expect(await devices()).toHaveLength(4);
  expect(await scene.claim('small')).toMatchObject({ phase: 'Bound', node: 'n3' });
  await eventually(async () =>
    expect(Object.values((await scene.record('train')).status.resources)).toEqual(['4']),
  );

  await eventually(() => versions('train').at(-1).status.allocation.count === 4);
  const had = versions('train').map(
    ({ status }) => `${status.allocation.count} on ${scene.short(status.nodeName)}`,
  );
  expect(had.filter((each, index) => each !== had[index - 1])).toEqual(['2 on n1', '4 on n2']);
  for (const { status } of versions('train')) expect(status.phase).toMatch(/^(Bound|Attached)$/);
});

describe('beside a booking', () => {
  const start = after(2 * HOUR);
  let scene: Scene;

  beforeAll(async () => {
    scene = await open(2);
    await order(scene, 'booked', 2, { startsAt: start, duration: '1h' });
    await scene.claimBecomes('booked', { phase: 'Booked', node: 'n1' });
  });

  test('its own VM gets its devices, and waits for the start', async () => {
    await scene.addVm('early', { gpus: 0, claims: ['booked'] });
    await scene.podBecomes('early', { refusal: expect.stringContaining(`starts at ${start}`) });
    expect((await scene.vmi('early')).spec.domain.devices.gpus).toHaveLength(2);
  });

  test('a raw pod and an open-ended order get none of its units, and a term that ends in time does', async () => {
    await scene.addPod('raw', { gpus: 1 });
    await order(scene, 'open', 1);
    await scene.isRefused('raw');
    await scene.claimBecomes('open', { phase: 'Pending', waiting: 'Capacity' });
    await order(scene, 'short', 1, { endsAt: after(-HOUR, start) });
    await scene.claimBecomes('short', { phase: 'Bound', node: 'n1' });
    expect(await scene.unitsGivenOut()).toEqual({ n1: 1 });
  });

  test('an extension that collides keeps the old end, and one that leaves the turnaround is granted', async () => {
    const [old, latest] = [after(-HOUR, start), after(-TURNAROUND, start)];
    await edit(scene, 'short', { endsAt: after(1, latest) });
    await scene.claimBecomes('short', { phase: 'Bound', allocation: { until: old }, waiting: 'Capacity' });
    await edit(scene, 'short', { endsAt: latest });
    await scene.claimBecomes('short', { allocation: { until: latest }, waiting: undefined });
    expect(await scene.claim('booked')).toMatchObject({ phase: 'Booked', node: 'n1' });
    expect(await scene.unitsGivenOut()).toEqual({ n1: 1 });
  });

  test('admission warns of a start that is too far ahead, and of nothing in a term that fits', async () => {
    const warnings = async (hours) =>
      (await attempt(cluster, claimIn(scene, 'a', 2, { startsAt: after(hours * HOUR), duration: '1h' })))
        .warnings;
    expect(await warnings(25)).toContain('TermNotAllowed');
    expect(await warnings(5)).toBe('');
  });
});

describe('a trial', () => {
  let scene: Scene;
  const accessUntil = (api, time) =>
    api.patch(
      NAMESPACES,
      { name: scene.namespace },
      { metadata: { annotations: { [ANNOTATION.accessUntil]: time } } },
    );

  beforeAll(async () => {
    scene = await open(4);
    await accessUntil(cluster.api, after(HOUR));
    await order(scene, 'train', 2);
    await scene.claimBecomes('train', { phase: 'Bound', allocation: { until: expect.any(String) } });
    await scene.addVm('trainer', { gpus: 0, claims: ['train'], runStrategy: 'Always' });
    await scene.runsOn('trainer', 'n1');
  });

  test('cannot be lengthened by its tenant', async () => {
    const { metadata, spec } = (await scene.pod('trainer')).object;
    const ref = scene.ref(metadata.name);
    expect(spec.terminationGracePeriodSeconds).toBe(TURNAROUND);
    for (const forbidden of [
      () => accessUntil(tenant(), null),
      () =>
        tenant().patch(GPU_CLAIMS, scene.ref('train'), { status: { allocation: { until: null } } }, 'status'),
      () => tenant().patch(PODS, ref, { metadata: { annotations: { [ANNOTATION.claims]: null } } }),
      () => tenant().delete(PODS, ref, { gracePeriodSeconds: HOUR }),
    ]) {
      await expect(forbidden()).rejects.toMatchObject({ status: 403 });
    }
    await edit(scene, 'train', { duration: '1000h' });
  });

  test('ends a VM that is always to run', async () => {
    const { name, uid } = (await scene.pod('trainer')).object.metadata;
    const versions = await scene.versionsOf(PODS);
    await accessUntil(cluster.api, after(2));
    await scene.claimBecomes('train', { phase: 'Expired' });
    const next = await scene.podBecomes('trainer', { refusal: expect.stringContaining('has expired') });
    expect(next).toMatchObject({ uid: expect.not.stringMatching(uid), node: undefined });

    const stopping = await eventually(
      () => versions(name).find((each) => each.metadata.deletionTimestamp) ?? false,
    );
    expect(stopping.metadata.deletionGracePeriodSeconds).toBe(TURNAROUND);
    expect(stopping.status.conditions).toContainEqual(
      expect.objectContaining({ type: 'DisruptionTarget', status: 'True', reason: 'GPUClaimExpired' }),
    );
    await eventually(async () => expect(await scene.record('train')).toBeUndefined());
  });

  test('is not had back by an edit, a new claim, a template or a raw pod', async () => {
    const gpus = { [resourceOf(scene.full('l40s'))]: 1 };
    const { namespace } = scene;
    await edit(scene, 'train', { duration: '2000h' });
    await order(scene, 'again', 1, { duration: '1h' });
    await tenant().create(PODS, pod('raw', { namespace, gpus }));
    await tenant().create(PODS, pod('templated', { namespace, gpus, claims: [scene.template()] }));
    await scene.claimBecomes('again', { phase: 'Expired' });
    for (const name of ['raw', 'templated'])
      await scene.podBecomes(name, { node: undefined, refusal: expect.stringMatching(/access .*to GPUs/) });
    expect(await scene.claim('train')).toMatchObject({ phase: 'Expired' });
    expect(await scene.unitsGivenOut()).toEqual({});
  });
});

test('the booking from before the kill -9 starts on time, once the term before it has ended', async () => {
  const { scene, end, start, ledAgainAt } = booking;
  await scene.runsOn('next', 'n1');
  expect((await scene.pods()).map(({ name }) => name)).toEqual(['next']);
  const [first, next] = await Promise.all(['first', 'next'].map(scene.claim));
  expect([first.phase, first.intervals.at(-1).end]).toEqual(['Expired', end]);
  expect(next).toMatchObject({ phase: 'Attached', allocation: { from: start, until: after(HOUR, start) } });
  const { startTime } = (await scene.pod('next')).object.status;
  const due = Math.max(Date.parse(start), Date.parse(ledAgainAt));
  expect(Date.parse(next.boundAt)).toBeGreaterThanOrEqual(Date.parse(start));
  expect(Date.parse(startTime)).toBeLessThanOrEqual(due + SLACK * 1000);
});

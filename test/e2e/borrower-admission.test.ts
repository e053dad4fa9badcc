// What the webhooks and the chart's policies do to borrowers, on the real API server.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../src/api/keys.js';
import { GPU_CLAIMS, namespacedKind, PODS } from '../../src/api/kinds.js';
import * as build from '../../src/sandbox/builders.js';
import { launcherOf } from '../../src/sandbox/stand-ins/launcher.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { KUBEVIRT, Release } from './support/release.js';

const { BORROWING, MAY_BORROW, pod, resourceOf, vm, vmi } = build;
const DAY = 86_400;
const FIXED = 'cannot be added, changed or removed';
const TOLERATION = { key: 'gpu', operator: 'Exists', effect: 'NoSchedule' };
const strict = { gpuResources: [resourceOf('l40s')], rawGpus: 'forbidden' };

const cluster = useCluster({ crds: ['kubevirt'], users: [KUBEVIRT] });
let release: Release;

const borrowing = (more = {}) => ({ namespace: 'batch', gpus: 1, ...BORROWING, ...more });
const saying = (value) => ({ annotations: { [ANNOTATION.borrow]: value } });
const outcome = async (object, options?) => (await attempt(cluster, object, options)).outcome;
/** The API server takes up each policy in its own time. */
const isRefused = (object, reason: string, options?) =>
  eventually(async () => expect(await outcome(object, options)).toContain(reason));
const fails = (request: () => Promise<unknown>, reason: string) =>
  eventually(() => expect(request()).rejects.toThrow(reason));
const binding = (name: string, more = {}) => ({
  apiVersion: 'v1',
  kind: 'Binding',
  metadata: { name, ...more },
  target: { name: 'elsewhere' },
});
const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: {} };
const apart = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };

const running = pod('running', borrowing({ spec: { terminationGracePeriodSeconds: DAY } }));
const plain = pod('plain', { namespace: 'batch' });
const declining = pod('declining', { namespace: 'batch', ...saying('false') });
const exempt = pod('exempt', { namespace: 'exempt' });

async function expectFixed() {
  for (const [object, value] of [
    [running, null],
    [running, 'false'],
    [plain, 'true'],
    [declining, 'true'],
    [exempt, 'true'],
    [vmi('borrows', borrowing()), null],
    [vmi('plain', { namespace: 'batch' }), 'true'],
  ])
    await isRefused(object, FIXED, { patch: { metadata: saying(value) }, token: KUBEVIRT.token });
}

describe('with the gate and evictions, and raw GPUs forbidden', () => {
  beforeAll(async () => {
    release = await Release.on(cluster);
    await release.apply({
      ...strict,
      evictions: true,
      admission: { gate: true, exemptNamespaces: ['exempt'] },
    });
    await eventually(() => cluster.api.list(GPU_CLAIMS));
    await cluster.create(
      build.namespace('batch', MAY_BORROW),
      build.namespace('exempt'),
      build.gpuClass('l40s', { tolerations: [TOLERATION], lending: { notice: '20s' } }),
    );
    await release.runDeployment();
    await cluster.create(running, plain, declining, exempt);
    await cluster.create(vmi('borrows', borrowing()), vmi('plain', { namespace: 'batch' }));
    for (const { metadata } of [running, declining])
      await cluster.api.post(PODS, metadata, 'binding', binding(metadata.name));
  });

  test('a pod and a launcher are routed, tolerate and are capped, and are not gated', async () => {
    const launcher = launcherOf({
      ...vmi('vm', borrowing()),
      metadata: { ...vmi('vm', borrowing()).metadata, uid: '1' },
    });
    for (const object of [pod('p', borrowing()), launcher]) {
      const { metadata, spec, warnings } = await attempt(cluster, object, { token: KUBEVIRT.token });
      expect(spec).toMatchObject({
        schedulerName: 'gpu-ledger-scheduler',
        tolerations: expect.arrayContaining([TOLERATION]),
        terminationGracePeriodSeconds: 20,
      });
      expect([metadata.labels[LABEL.maxGrace], spec.schedulingGates, warnings]).toEqual([
        '20',
        undefined,
        '',
      ]);
    }
  });

  describe.each([
    ['a pod', pod],
    ['a VMI', vmi],
    ['a VM', vm],
  ])('%s', (_kind, make) => {
    test.each([
      ['a claim', { claims: ['absent'] }, 'a borrower names no claim'],
      ['a template claim', { claims: [build.template()] }, 'a borrower names no claim'],
      ['a required anti-affinity', { spec: apart }, 'no required pod anti-affinity'],
      ...['True', 'yes', 'true ', ''].map((value) => [
        `the value "${value}"`,
        { gpus: 0, ...saying(value) },
        'must be "true" or "false"',
      ]),
    ])('is refused for %s', (_name, options, reason) => isRefused(make('a', borrowing(options)), reason));

    test('may prefer to be apart, and may have anything if it says "false"', async () => {
      const preferredDuringSchedulingIgnoredDuringExecution = [{ weight: 1, podAffinityTerm: term }];
      const spec = { affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution } } };
      expect(await outcome(make('a', borrowing({ spec })))).toBe('admitted');
      const consumer = borrowing({ ...saying('false'), claims: [build.template()], spec: apart });
      expect(await outcome(make('a', consumer))).toBe('admitted');
    });
  });

  test('a GPU pod with a misspelled value is told of that, not that it needs a claim', async () => {
    await isRefused(pod('a', borrowing(saying('True'))), 'must be "true" or "false"');
  });

  test('a host port is refused, also that of an init container on the host network', async () => {
    const serving = (port, more = {}) =>
      pod('a', borrowing({ spec: { initContainers: [{ name: 'i', image: 'i', ports: [port] }], ...more } }));
    await isRefused(serving({ containerPort: 80, hostPort: 80 }), 'no host port');
    await isRefused(serving({ containerPort: 80 }, { hostNetwork: true }), 'no host port');
    expect(await outcome(serving({ containerPort: 80 }))).toBe('admitted');
  });

  test("a VM's template can stop borrowing, and cannot be edited into a borrower that is refused", async () => {
    const machine = vm('edited', borrowing());
    await cluster.create(machine);
    const editing = (template) => ({ patch: { spec: { template } } });
    expect(await outcome(machine, editing({ metadata: saying(null) }))).toBe('admitted');
    await isRefused(machine, 'anti-affinity', editing({ spec: apart }));
    await isRefused(vmi('borrows', borrowing()), 'anti-affinity', { patch: { spec: apart } });
  });

  test.each([pod, vmi])('only a namespace with the label may borrow', async (make) => {
    await isRefused(
      make('a', borrowing({ namespace: 'default' })),
      'needs the label gpu.cozystack.io/may-borrow',
    );
    await isRefused(make('a', borrowing(saying('false'))), 'name a GPUClaim');
  });

  test('the annotation is fixed, also against an update of the status and a Binding', async () => {
    await expectFixed();
    const { api } = cluster;
    await fails(() => api.patch(PODS, running.metadata, { metadata: saying(null) }, 'status'), FIXED);
    const marking = binding('plain', { namespace: 'batch', ...BORROWING });
    await fails(() => api.post(PODS, plain.metadata, 'binding', marking), FIXED);
    await fails(() => api.create(namespacedKind('v1', 'Binding'), marking), FIXED);
    expect(await outcome(running, { patch: { metadata: { annotations: { note: 'a' } } } })).toBe('admitted');
  });

  test('a borrower is neither deleted nor evicted with a grace longer than the notice', async () => {
    const { metadata } = running;
    const options = (gracePeriodSeconds) => ({ gracePeriodSeconds, dryRun: ['All'] });
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions: options(21) };
    const reason = 'are borrowed, so its grace period may be at most 20 seconds';
    await fails(() => cluster.api.delete(PODS, metadata, options(DAY)), reason);
    await fails(() => cluster.api.post(PODS, metadata, 'eviction', eviction), reason);
    await cluster.api.delete(PODS, metadata, options(20));
    await isRefused(running, 'cannot change', {
      patch: { metadata: { labels: { [LABEL.maxGrace]: null } } },
    });
  });

  test('we may mark and delete a borrower and no other pod, and may read a Job', async () => {
    const us = cluster.apiFor(await release.token('gpu-ledger'));
    for (const act of [
      ({ metadata }) => us.delete(PODS, metadata, { dryRun: ['All'] }),
      ({ metadata }) => us.patch(PODS, metadata, { status: { message: 'marked' } }, 'status'),
    ]) {
      for (const other of [plain, declining, exempt])
        await fails(() => act(other), 'names claims or borrows');
      await act(running);
    }
    await fails(() => us.patch(PODS, plain.metadata, { metadata: BORROWING }), FIXED);
    const absent = us.get(namespacedKind('batch/v1', 'Job'), { namespace: 'batch', name: 'absent' });
    await expect(absent).rejects.toMatchObject({ status: 404 });
  });
});

describe('with an external scheduler and no evictions', () => {
  beforeAll(async () => {
    await release.apply({ ...strict, rawGpuNamespaces: ['default'], scheduler: { mode: 'external' } });
    await release.runDeployment();
  });

  test.each([pod, vmi])('the label is no way around forbidden raw GPUs', (make) =>
    isRefused(make('a', borrowing()), 'needs the chart value evictions: true'),
  );

  test('a borrower still passes the webhook, which caps it and says why it will wait', async () => {
    await eventually(async () =>
      expect(await attempt(cluster, pod('a', borrowing({ namespace: 'default' })))).toMatchObject({
        spec: { schedulerName: 'default-scheduler', terminationGracePeriodSeconds: 20 },
        warnings: expect.stringContaining('this pod will wait: borrowing needs the label'),
      }),
    );
  });
});

test('observe mode only warns of a new borrower, and the annotation is still fixed', async () => {
  await release.apply({ ...strict, mode: 'observe' });
  await eventually(async () =>
    expect(await attempt(cluster, pod('a', borrowing({ spec: apart })))).toMatchObject({
      outcome: 'admitted',
      warnings: expect.stringContaining('anti-affinity'),
    }),
  );
  await expectFixed();
});

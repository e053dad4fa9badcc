// The chart with manifests/examples/values-cozystack.yaml, among stand-ins for Cozystack and KubeVirt.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import * as kinds from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { packagePath } from '../../src/runtime/package.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { claim, gpuClass, group, namespace, node, pod, quota, vmi } from '../../src/sandbox/builders.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import {
  assignSchedulers,
  LEVELS,
  schedulerObjects,
  tenantObjects,
  vmInstance,
} from './support/cozystack.js';
import { KUBEVIRT, Release } from './support/release.js';
import { gpuLedger } from './support/run.js';

const { GPU_CLAIMS, PODS, RESOURCE_QUOTAS, VMIS, VMS } = kinds;
const ACME = 'tenant-acme';
const L40S = 'nvidia.com/L40S';
const WEB = 'vm-instance-web';
const values = parse(readFileSync(packagePath('manifests/examples/values-cozystack.yaml'), 'utf8'));

const cluster = useCluster({
  crds: ['kubevirt', 'flux', 'usage'],
  controllers: ['clusterrole-aggregation', 'resourcequota'],
  users: [
    { ...KUBEVIRT, name: 'system:serviceaccount:cozy-kubevirt:kubevirt-controller' },
    ...Object.keys(LEVELS).map((name) => ({ name, token: name })),
  ],
});
let release: Release;
let assigned = 'cozystack-scheduler';

const inAcme = (name) => ({ namespace: ACME, name });
const claimOf = (name) => cluster.api.get(GPU_CLAIMS, inAcme(name));
const forVm = (name, count, vm) =>
  claim(name, count, { namespace: ACME, annotations: { 'gpu.cozystack.io/vm': vm } });
const outcome = async (object, token?) => (await attempt(cluster, object, { token })).outcome;
const waitsFor = (name, reason) =>
  eventually(async () =>
    expect((await claimOf(name)).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Waiting', reason }),
    ),
  );

async function doctor(check) {
  const { stdout } = await gpuLedger(['doctor', '-o', 'json', '--kubeconfig', cluster.kubeconfig]);
  const findings = JSON.parse(stdout).filter((finding) => finding.check === check && finding.status !== 'ok');
  return findings.map(({ status, message }) => `${status}: ${message}`);
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime);
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime);
  const schedulers = values.scheduler.takeOverFrom.flatMap((name) => schedulerObjects(name));
  await cluster.create(node('n1', 8), ...tenantObjects(ACME), namespace('plain'), ...schedulers);
  await assignSchedulers(cluster, () => assigned);
  release = await Release.on(cluster);
  await release.apply(values);
  await Promise.all([release.runDeployment(), release.runScheduler()]);
  await cluster.create(gpuClass());
});

test("a tenant's ServiceAccount and admins may order, and its viewers only look", async () => {
  for (const [kind, order] of [
    [GPU_CLAIMS, claim('any', 1, { namespace: ACME })],
    [kinds.GPU_CLAIM_GROUPS, group('any', 2, 1, { namespace: ACME })],
  ]) {
    for (const token of ['robot', 'admin'])
      await eventually(async () => (await outcome(order, token)) === 'admitted');
    await eventually(() => listAll(cluster.apiFor('viewer'), kind, { namespace: ACME }));
    expect(await outcome(order, 'viewer')).toContain('forbidden');
  }
});

test("a tenant's quota, in the `requests.` form, allows orders up to its limit", async () => {
  const tenant = cluster.apiFor('admin');
  await tenant.create(GPU_CLAIMS, forVm('web', 2, WEB));
  await eventually(async () => (await claimOf('web')).status.phase === 'Bound');
  await tenant.create(GPU_CLAIMS, claim('more', 3, { namespace: ACME }));
  await waitsFor('more', 'Budget');
  await tenant.delete(GPU_CLAIMS, inAcme('more'));
});

test.each(['cozystack-scheduler', 'linstor-scheduler'])(
  'a VM that its claim names starts on it and is billed once, though a webhook sends it to %s',
  async (scheduler) => {
    assigned = scheduler;
    await cluster.create(vmInstance('web', ACME, scheduler === 'linstor-scheduler' ? 2 : 0));
    const launcher = await eventually(async () => {
      const [found] = await listAll(cluster.api, PODS, { namespace: ACME });
      expect(found.spec.nodeName).toBe('n1');
      return found;
    });
    expect((await claimOf('web')).status.attachedTo).toMatchObject({
      vmi: WEB,
      podUID: launcher.metadata.uid,
    });
    expect(launcher.spec.schedulerName).toBe('gpu-ledger-scheduler');
    expect(launcher.spec.containers[0].resources.limits).toEqual({ [L40S]: '2' });
    expect(JSON.parse(launcher.metadata.annotations['workload.cozystack.io/resources'])).toEqual({
      [L40S]: '0',
    });
    const { metadata } = await eventually(() => cluster.api.get(WORKLOADS, inAcme('gpu-web')));
    expect(metadata.labels['workloads.cozystack.io/monitor']).toBe('gpu-claims');

    await cluster.api.patch(VMS, inAcme(WEB), { spec: { runStrategy: 'Halted' } });
    await eventually(async () => {
      expect(await unlessMissing(cluster.api.get(VMIS, inAcme(WEB)))).toBeUndefined();
      expect(await listAll(cluster.api, PODS, { namespace: ACME })).toEqual([]);
      expect((await claimOf('web')).status.phase).toBe('Bound');
    });
    await cluster.api.delete(VMS, inAcme(WEB));
  },
);

test('a VM that no claim names gets no GPU, and a pod without GPUs keeps its scheduler', async () => {
  expect(await outcome(vmi('other', { namespace: ACME, gpus: 1 }))).toContain(
    'without a claim are forbidden',
  );
  const plain = await attempt(cluster, vmi('other', { namespace: ACME }));
  expect([plain.outcome, plain.metadata.annotations]).toEqual(['admitted', undefined]);
  expect((await attempt(cluster, pod('cpu', { namespace: ACME }))).spec.schedulerName).toBe(assigned);
});

test('a quota shows what is held of a bare key, and the quota controller leaves that', async () => {
  const key = 'gpu.cozystack.io/total';
  await cluster.create(quota(ACME, { [key]: '2', configmaps: '9' }));
  const shows = (text) =>
    eventually(async () =>
      expect((await cluster.kubectl(['get', 'quota', 'gpus', '-n', ACME])).stdout).toContain(text),
    );
  await shows(`configmaps: 0/9, ${key}: 2/2`);
  await cluster.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: inAcme('a') });
  await shows(`configmaps: 1/9, ${key}: 2/2`);

  const us = cluster.apiFor(await release.token('gpu-ledger'));
  for (const status of [{ hard: { configmaps: '99' } }, { used: { configmaps: '0' } }])
    await expect(us.patch(RESOURCE_QUOTAS, inAcme('gpus'), { status }, 'status')).rejects.toThrow(
      'may change only',
    );
});

test('a misspelt key gives no GPU, and gets an event and a finding', async () => {
  await cluster.create(
    quota('plain', { 'gpu.cozystack.io/L40S': '4' }),
    claim('a', 1, { namespace: 'plain' }),
  );
  await eventually(async () => {
    const { stdout } = await cluster.kubectl(['-n', 'plain', 'get', 'events,gpuclaims', '-o', 'yaml']);
    expect(stdout).toContain('reason: UnknownClass');
    expect(stdout).toContain('reason: Budget');
  });
  expect(await doctor('budgets')).toEqual([
    expect.stringMatching(/^warning.*gpu.cozystack.io\/L40S in plain\/gpus/),
  ]);
  expect(await doctor('schedulers')).toEqual([]);
});

test('while gpu-ledger is down, VMIs wait only in the selected namespaces', async () => {
  await release.stop();
  expect(await outcome(vmi('cpu', { namespace: ACME }))).toContain('vm-claims.gpu.cozystack.io');
  expect(await outcome(vmi('cpu', { namespace: 'plain' }))).toBe('admitted');
});

test('with other values, doctor finds both schedulers, a lagging one of ours, and raw pods beside budgets', async () => {
  await release.apply({
    gpuResources: [L40S],
    scheduler: { otherNames: ['linstor-scheduler'], image: { tag: 'v1.30.2' } },
  });
  expect(await doctor('schedulers')).toEqual([
    expect.stringMatching(/^fault: the bundled scheduler, .*v1\.30\.2, is older than the cluster, v1\./),
    'warning: GPU pods that a webhook sends to cozystack-scheduler are refused',
    `fault: GPU pods may use linstor-scheduler, which does not ask us about ${L40S}, so holds are not safe`,
  ]);
  expect(await doctor('budgets')).toContainEqual(expect.stringContaining('names no claim gets any free GPU'));
});

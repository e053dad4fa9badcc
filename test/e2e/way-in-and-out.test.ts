// One fleet's story, in order: it runs without us, is adopted, is examined, and is left again.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NAMESPACES, NODES, PODS, VMS } from '../../src/api/kinds.js';
import { podUnits } from '../../src/api/pod-units.js';
import { checkCertificates } from '../../src/cli/doctor/certificates.js';
import { findInstallation } from '../../src/cli/cluster/installation.js';
import { checkLeader } from '../../src/cli/doctor/leader.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { claim, gpuClass, namespace, node, pod, resourceOf, vm } from '../../src/sandbox/builders.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { HOME, KUBEVIRT, Release } from './support/release.js';
import { gpuLedger, run } from './support/run.js';

const L40S = resourceOf('l40s');
const TENANT = 'tenant-acme';
const SIZES = { big: 4, pair: 2, one: 1, no: 1 };
const DAY_MS = 86_400_000;

const cluster = useCluster({
  crds: ['kubevirt'],
  scheduler: 'plain',
  controllers: ['namespace'],
  users: [KUBEVIRT, { name: 'visitor', token: 'visitor', groups: [] }],
});
let release: Release;

const ours = (...args: string[]) => gpuLedger([...args, '--kubeconfig', cluster.kubeconfig]);
const ref = (name: string) => ({ namespace: TENANT, name });
const setRunning = (name, running) =>
  cluster.api.patch(VMS, ref(name), { spec: { runStrategy: running ? 'Always' : 'Halted' } });
const claimStatus = async (name) => (await cluster.api.get(GPU_CLAIMS, ref(name))).status;
const pods = () => listAll(cluster.api, PODS, { namespace: TENANT });
const launcher = async (name) =>
  (await pods()).find((one) => one.metadata.ownerReferences?.[0].name === name);
const placements = async () => (await pods()).map(({ metadata, spec }) => `${metadata.uid} ${spec.nodeName}`);

async function shell(script: string) {
  const folder = (await findProgram('kubectl')).replace(/\/kubectl$/, '');
  const env = { PATH: `${folder}:${process.env.PATH}`, KUBECACHEDIR: `${cluster.folder}/kubectl` };
  expect(await run('sh', [cluster.write('script.sh', script)], { env })).toMatchObject({
    code: 0,
    stderr: '',
  });
}

async function doctor() {
  const { code, stdout } = await ours('doctor', '-o', 'json');
  const problems = JSON.parse(stdout).filter(({ status }) => status !== 'ok');
  return { code, problems: problems.map(({ status, check, message }) => `${status} ${check}: ${message}`) };
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime);
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime);
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];
  await cluster.create(namespace(TENANT), node('n1', 4, { taints }), node('n2', 4, { taints }));
  for (const [name, gpus] of Object.entries(SIZES)) {
    const spec = { tolerations: [{ key: 'gpu', operator: 'Exists' }] };
    await cluster.create(vm(name, { namespace: TENANT, gpus, spec }));
    await eventually(async () => (await launcher(name))?.status?.phase === 'Running');
  }
});

describe('the way in', () => {
  test('before the installation, doctor says what is missing and adopt already works', async () => {
    const { code, problems } = await doctor();
    expect(code).toBe(1);
    expect(problems).toContain('fault crds: the CRD gpuclaims.gpu.cozystack.io is not installed');
    expect((await ours('adopt')).stdout.match(/^kind: .*/gm)).toHaveLength(5);
    expect(await ours('status')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('gpu-ledger crds'),
    });
  });

  test('a full fleet is adopted from the printed manifests, with no pod replaced', async () => {
    const before = await placements();
    release = await Release.on(cluster);
    await release.apply({ gpuResources: [L40S] });
    await Promise.all([release.runDeployment(), release.runScheduler()]);

    const { stdout } = await ours('adopt');
    await eventually(async () =>
      expect(await cluster.kubectl(['apply', '-f', '-'], stdout)).toMatchObject({ code: 0 }),
    );
    await shell((await ours('adopt', '-o', 'commands')).stdout);

    for (const name of Object.keys(SIZES)) {
      const { metadata, spec } = await launcher(name);
      const attachedTo = { vmi: name, podUID: metadata.uid };
      await eventually(async () =>
        expect(await claimStatus(name)).toMatchObject({
          phase: 'Attached',
          nodeName: spec.nodeName,
          attachedTo,
        }),
      );
    }
    expect(await placements()).toEqual(before);
    const { nodes } = JSON.parse((await ours('status', '-o', 'json')).stdout);
    const full = { allocatable: 4, held: 4, raw: 0, reserved: 0, free: 0, borrowed: 0 };
    expect(nodes.map(({ resources }) => resources[L40S])).toEqual([full, full]);
    expect((await ours('adopt')).stdout).toBe('# There is nothing to adopt.\n');
  });

  test('an adopted VM keeps its GPUs across a stop', async () => {
    const { nodeName } = await claimStatus('big');
    await setRunning('big', false);
    await eventually(async () => (await claimStatus('big')).phase === 'Bound');

    const spec = { tolerations: [{ operator: 'Exists' }] };
    await cluster.create(pod('rival', { namespace: TENANT, gpus: 4, spec }));
    await eventually(async () => {
      const { status } = await cluster.api.get(PODS, ref('rival'));
      expect(status.conditions[0].message).toContain('held by GPUClaims');
    });
    await setRunning('big', true);
    await eventually(async () => expect((await launcher('big'))?.spec.nodeName).toBe(nodeName));
    await cluster.api.delete(PODS, ref('rival'));
  });

  test('explain node/ fails while a drain would lose a hold, and passes once there is room', async () => {
    const target = `node/${(await claimStatus('big')).nodeName}`;
    expect(await ours('explain', target)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/big .* lose /),
    });
    await cluster.create(node('n3', 4));
    expect(await ours('explain', target)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/big .* move +n3/),
    });
  });
});

describe('doctor', () => {
  // A node that is open to pods without GPUs is worth a warning.
  const taintN3 = (taints) => cluster.api.patch(NODES, { name: 'n3' }, { spec: { taints } });
  beforeAll(() => taintN3([{ key: 'gpu', effect: 'NoSchedule' }]));
  afterAll(() => taintN3(null));

  test('finds nothing on a healthy cluster', async () => {
    expect(await doctor()).toEqual({ code: 0, problems: [] });
  });

  test('warns of certificates that will expire, and finds those and a Lease that have', async () => {
    const installation = await findInstallation(cluster.api);
    const [{ message }] = await checkCertificates(cluster.api, Date.now(), installation);
    const end = Date.parse(message.replace('valid until ', ''));
    const statusAt = async (check, time) => (await check(cluster.api, time, installation))[0].status;
    expect(await statusAt(checkCertificates, end - 7 * DAY_MS)).toBe('warning');
    expect(await statusAt(checkCertificates, end + DAY_MS)).toBe('fault');
    expect(await statusAt(checkLeader, Date.now() + DAY_MS)).toBe('fault');
  });

  test('says what it may not check', async () => {
    const { stdout } = await gpuLedger(['doctor', '--kubeconfig', cluster.kubeconfigFor('visitor')]);
    expect(stdout.match(/^warning +\w+ +not checked: .*forbidden/gm)).toHaveLength(17);
  });

  test('finds each planted fault', async () => {
    const kubectl = async (...args) => expect(await cluster.kubectl(args)).toMatchObject({ code: 0 });
    const jsonPatch = (kind, name, operation) =>
      kubectl('patch', kind, name, '--type=json', '-p', JSON.stringify([operation]));
    const twin = { ...gpuClass(), metadata: { name: 'twin' } };
    await cluster.create(twin, gpuClass('h100'), node('n4', { [resourceOf('a100')]: 1 }), gpuClass('a100'));
    await cluster.api.patch(NODES, { name: 'n1' }, { status: { allocatable: { [L40S]: '3' } } }, 'status');
    // The default scheduler does not know us, as if its managedResources lacked this resource.
    await release.stop();
    const { metadata } = await cluster.api.get(GPU_CLASSES, { name: 'a100' });
    await eventually(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1000);
    await cluster.create(pod('around', { gpus: { [resourceOf('a100')]: 1 } }));
    await eventually(
      async () => !!(await cluster.api.get(PODS, { namespace: 'default', name: 'around' })).spec.nodeName,
    );
    await kubectl('delete', 'service', 'gpu-ledger', '-n', HOME);
    await kubectl('create', 'service', 'clusterip', 'gpu-ledger', '--tcp=443', '-n', HOME);
    await kubectl('delete', 'clusterrolebinding', 'gpu-ledger');
    await jsonPatch('mutatingwebhookconfiguration', 'gpu-ledger', {
      op: 'replace',
      path: '/webhooks/0/clientConfig/caBundle',
      value: Buffer.from(cluster.authority.cert).toString('base64'),
    });

    const { code, problems } = await doctor();
    expect(code).toBe(1);
    expect(problems).toEqual(
      [
        /^fault permissions: .* may not list nodes/,
        /^fault leader: nobody holds the Lease/,
        /^fault webhooks: .* has no ready endpoint/,
        /^fault certificates: the caBundle .* does not verify/,
        /^warning shares: pods without GPUs .* class a100 need on n4$/,
        /^fault classes: class a100 .*ResourceNotManaged/,
        /^fault classes: no node serves class h100/,
        /^fault classes: class h100 .*ResourceNotManaged/,
        /^fault classes: class l40s .*ResourceNameConflict/,
        /^fault classes: class twin .*ResourceNameConflict/,
        /^fault nodes: more GPUs are given out than there are on n1$/,
        /^fault scheduling: pods got nvidia.com\/A100 without passing us.*default\/around$/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );

    const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/move';
    await jsonPatch('crd', 'gpuclaims.gpu.cozystack.io', { op: 'remove', path });
    expect((await doctor()).problems[0]).toMatch(/^fault crds: .* lacks v1alpha1.status.move/);
  });
});

describe('the way out', () => {
  test('the emergency bypass lets a GPU pod in while we are down', async () => {
    const urgent = pod('urgent', { namespace: TENANT, gpus: 1 });
    expect((await attempt(cluster, urgent)).outcome).toContain('webhook');
    const kinds =
      'mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicybindings';
    await cluster.kubectl(['delete', '-l', 'app.kubernetes.io/name=gpu-ledger', kinds]);
    await eventually(() => cluster.create(urgent));
    await eventually(async () =>
      expect((await cluster.api.get(PODS, ref('urgent'))).spec.nodeName).toBe('n3'),
    );
  });

  test('after the documented uninstall, GPU pods schedule and namespaces delete', async () => {
    await cluster.create(
      claim('spare', 2, { namespace: TENANT }),
      vm('bare', { namespace: TENANT, claims: ['spare'], runStrategy: 'Halted' }),
    );
    const before = await placements();
    expect(await cluster.helm(['uninstall', 'gpu-ledger', '-n', HOME])).toMatchObject({ code: 0 });
    const { stdout } = await ours('doctor', '--uninstall');
    expect(stdout).toContain(`# VM ${TENANT}/bare would boot without 2 GPUs`);
    await shell(stdout);
    expect((await ours('doctor', '--uninstall')).stdout).toBe('# Nothing depends on gpu-ledger.\n');
    expect(await placements()).toEqual(before);

    await setRunning('bare', true);
    await eventually(async () => expect((await launcher('bare'))?.spec.nodeName).toBe('n3'));
    const { metadata, spec } = await launcher('bare');
    expect([podUnits(spec), metadata.annotations?.[ANNOTATION.claims]]).toEqual([{ [L40S]: 2 }, undefined]);

    await cluster.api.delete(NAMESPACES, { name: TENANT });
    await eventually(async () => !(await unlessMissing(cluster.api.get(NAMESPACES, { name: TENANT }))));
    expect(await cluster.kubectl(['delete', '-f', '-'], (await gpuLedger(['crds'])).stdout)).toMatchObject({
      code: 0,
    });
  });
});

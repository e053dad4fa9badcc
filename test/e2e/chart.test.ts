// One release's life, in order: install, use, upgrade to each mode, uninstall.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import * as kinds from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { packagePath } from '../../src/runtime/package.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { claim, namespace, node, pod, vm } from '../../src/sandbox/builders.js';
import { freePort } from '../../src/sandbox/ports.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { CHART, HOME, KUBEVIRT, Release } from './support/release.js';
import { gpuLedger } from './support/run.js';

const { clusterKind, namespacedKind, GPU_CLAIMS, GPU_NODES, NODES, PODS } = kinds;
const WORKLOADS = namespacedKind('cozystack.io/v1alpha1', 'Workload');
const SLICES = clusterKind('resource.k8s.io/v1', 'ResourceSlice');
const ACME = 'tenant-acme';
const HOST = `gpu-ledger.${HOME}.svc`;
const taints = [{ key: 'nvidia.com/gpu', effect: 'NoSchedule' }];

const logs = mkdtempSync(`${tmpdir()}/gpu-ledger-audit-`);
const cluster = useCluster({
  crds: ['kubevirt', 'flux'],
  controllers: ['clusterrole-aggregation', 'validatingadmissionpolicy-status-controller'],
  users: [KUBEVIRT, { name: 'tenant', token: 'tenant' }, { name: 'viewer', token: 'viewer' }],
  apiServerFlags: [
    `--audit-policy-file=${packagePath('test/e2e/support/audit-policy.yaml')}`,
    `--audit-log-path=${logs}/audit.log`,
  ],
});
afterAll(() => rmSync(logs, { recursive: true }));
let release: Release;

const values = {
  gpuResources: ['nvidia.com/L40S'],
  crds: { usage: true },
  agent: { enabled: true, namespace: 'gpu-agent', driver: 'cards.example.com' },
  fabric: { driver: 'fabric.example.com', pools: { a: { slices: [{ devices: [{ name: 'gpu-0' }] }] } } },
};
const inAcme = (name) => ({ namespace: ACME, name });
const statusOf = async (name) => (await cluster.api.get(GPU_CLAIMS, inAcme(name))).status;
const bound = (name) =>
  eventually(async () => {
    const found = await cluster.api.get(PODS, inAcme(name));
    expect(found.spec.nodeName).toBeDefined();
    return found;
  });
const launchers = (name) =>
  listAll(cluster.api, PODS, { namespace: ACME }).then((pods) =>
    pods.filter(({ metadata }) => metadata.ownerReferences?.[0].name === name),
  );

/** What RBAC has refused to the release's ServiceAccounts so far. */
function refusals() {
  const lines = readFileSync(`${logs}/audit.log`, 'utf8').split('\n').slice(0, -1);
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ annotations }) => annotations?.['authorization.k8s.io/decision'] === 'forbid')
    .map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`);
}

/** The chart as an earlier release might have had it, with another CRD. */
function olderChart() {
  const folder = `${cluster.folder}/older-chart`;
  cpSync(CHART, folder, { recursive: true });
  const file = `${folder}/crd-files/gpuclaims.yaml`;
  const crd = parse(readFileSync(file, 'utf8'));
  crd.spec.names.categories = ['older'];
  writeFileSync(file, stringify(crd));
  return folder;
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime);
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime);
  await cluster.create(
    namespace(HOME, { 'pod-security.kubernetes.io/enforce': 'restricted' }),
    namespace('gpu-agent'),
    node('n1', 4, { taints }),
    node('n2', 4, { taints }),
  );
  release = await Release.on(cluster);
  await release.apply(values, olderChart());
});

describe('installed with the bundled scheduler', () => {
  test('the examples give a held claim, and a pod and a VM on their GPUs, through a follower', async () => {
    const leader = await release.runDeployment('gpu-ledger', await freePort());
    await eventually(() => leader.output().includes('"deciding"'));
    await Promise.all([release.runDeployment(), release.runScheduler()]);
    const examples = readdirSync(packagePath('manifests', 'examples')).filter((name) => /^\d/.test(name));
    const files = examples.map((name) => `--filename=${packagePath('manifests', 'examples', name)}`);
    const applied = await cluster.kubectl(['apply', ...files]);
    expect(applied).toMatchObject({ code: 0 });

    const notebook = await bound('notebook');
    expect(notebook.metadata.annotations['gpu.cozystack.io/bound-by']).toBe('gpu-ledger');
    expect(await statusOf('train')).toMatchObject({ phase: 'Attached', nodeName: notebook.spec.nodeName });
    await eventually(async () => {
      const [{ spec }] = await launchers('trainer');
      expect(spec.containers[0].resources.limits).toEqual({ 'nvidia.com/L40S': '1' });
      expect(await statusOf('trainer-gpu-0')).toMatchObject({ phase: 'Attached', nodeName: spec.nodeName });
      await cluster.api.get(WORKLOADS, inAcme('gpu-trainer-gpu-0'));
    });
  });

  test('a raw pod waits beside a hold, and is bound when that is given up', async () => {
    await cluster.create(namespace('other'), claim('idle', 4, { namespace: 'other' }));
    const idle = { namespace: 'other', name: 'idle' };
    await eventually(async () => (await cluster.api.get(GPU_CLAIMS, idle)).status?.phase === 'Bound');
    await cluster.create(
      pod('raw', { namespace: ACME, gpus: 4, spec: { tolerations: [{ operator: 'Exists' }] } }),
    );
    await eventually(async () => {
      const { status } = await cluster.api.get(PODS, inAcme('raw'));
      expect(status.conditions).toContainEqual(expect.objectContaining({ reason: 'Unschedulable' }));
    });
    await cluster.api.delete(GPU_CLAIMS, idle);
    await bound('raw');
    await cluster.api.delete(PODS, inAcme('raw'));
  });

  test("a stopped VM's template claim and its record go", async () => {
    await cluster.api.patch(kinds.VMS, inAcme('trainer'), { spec: { runStrategy: 'Halted' } });
    await eventually(async () => {
      expect(await unlessMissing(cluster.api.get(GPU_CLAIMS, inAcme('trainer-gpu-0')))).toBeUndefined();
      expect(await unlessMissing(cluster.api.get(WORKLOADS, inAcme('gpu-trainer-gpu-0')))).toBeUndefined();
    });
  });

  test('the reader role opens /ledger over TLS', async () => {
    await cluster.kubectl([
      'create',
      'clusterrolebinding',
      'reader',
      '--clusterrole=gpu-ledger-reader',
      '--user=viewer',
    ]);
    const ca = Buffer.from((await release.get('Secret', 'gpu-ledger-tls')).data['ca.crt'], 'base64');
    const options = { ca, servername: HOST, headers: { authorization: 'Bearer viewer' } };
    const status = await new Promise((resolve, reject) => {
      get(`https://127.0.0.1:${release.port}/ledger`, options, (response) =>
        resolve(response.resume().statusCode),
      ).on('error', reject);
    });
    expect(status).toBe(200);
  });

  test('no request of ours or of the scheduler lacked a permission', () => {
    expect(refusals()).toEqual([]);
  });

  test.each(['gpu-ledger', 'gpu-ledger-scheduler', 'gpu-ledger-pools'])(
    'the pods of %s meet the restricted Pod Security level',
    async (name) => {
      const { template } = (await release.get('Deployment', name, 'apps/v1')).spec;
      const object = { ...pod(name, { namespace: HOME }), spec: template.spec };
      expect((await attempt(cluster, object)).outcome).toBe('admitted');
    },
  );

  test("every policy's expressions pass the type check", async () => {
    const policies = clusterKind(
      'admissionregistration.k8s.io/v1',
      'ValidatingAdmissionPolicy',
      'validatingadmissionpolicies',
    );
    const checked = await eventually(async () => {
      const all = await listAll(cluster.api, policies);
      return all.every(({ status }) => status?.typeChecking) && all;
    });
    expect(checked.flatMap(({ status }) => status.typeChecking.expressionWarnings ?? [])).toEqual([]);
  });

  test('a namespace admin orders and a viewer reads; neither can write a hold or bind a pod', async () => {
    for (const [role, user] of [
      ['admin', 'tenant'],
      ['view', 'viewer'],
    ]) {
      await cluster.kubectl([
        'create',
        'rolebinding',
        role,
        '-n',
        ACME,
        `--clusterrole=${role}`,
        `--user=${user}`,
      ]);
    }
    const [tenant, viewer] = ['tenant', 'viewer'].map(cluster.apiFor);
    const order = claim('mine', 1, { namespace: ACME });
    await eventually(async () => (await attempt(cluster, order, { token: 'tenant' })).outcome === 'admitted');
    await eventually(() => viewer.list(GPU_CLAIMS, { namespace: ACME }));
    await viewer.list(kinds.GPU_CLASSES);

    const binding = {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name: 'notebook' },
      target: { name: 'n1' },
    };
    for (const forbidden of [
      () => viewer.create(GPU_CLAIMS, order),
      () => tenant.list(GPU_CLAIMS, { namespace: 'other' }),
      () => tenant.patch(GPU_CLAIMS, inAcme('train'), { status: { nodeName: 'n9' } }, 'status'),
      () => tenant.patch(GPU_CLAIMS, inAcme('train'), { metadata: { finalizers: null } }),
      () => tenant.delete(WORKLOADS, inAcme('gpu-train')),
      () => tenant.post(PODS, inAcme('notebook'), 'binding', binding),
    ]) {
      await expect(forbidden()).rejects.toMatchObject({ status: 403 });
    }
    const freed = await attempt(cluster, claim('train', 2, { namespace: ACME }), {
      patch: { metadata: { finalizers: null } },
    });
    expect(freed.outcome).toBe('admitted');
  });
});

describe('the agent', () => {
  const slice = (name, spec) => ({
    metadata: { name },
    spec: { driver: 'cards.example.com', pool: { name, generation: 1, resourceSliceCount: 1 }, ...spec },
  });
  const refused = (request) =>
    expect(request).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining('ValidatingAdmissionPolicy'),
    });
  let token;

  test("runs with its pod's token, and publishes its node", async () => {
    const { template } = (await release.get('DaemonSet', 'gpu-ledger-agent', 'apps/v1', 'gpu-agent')).spec;
    const metadata = { namespace: 'gpu-agent', name: 'agent-n1' };
    const { spec } = await cluster.api.create(PODS, { metadata, spec: { ...template.spec, nodeName: 'n1' } });
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: metadata.name };
    token = await release.token(spec.serviceAccountName, { namespace: 'gpu-agent', boundObjectRef });
    const agent = await release.run(spec, token);
    await eventually(async () =>
      expect((await cluster.api.get(GPU_NODES, { name: 'n1' })).status.conditions).toBeDefined(),
    );
    await agent.stop();
  });

  test("cannot write another node's GPUNode or slices", async () => {
    const agent = cluster.apiFor(token);
    await refused(agent.create(GPU_NODES, { metadata: { name: 'n2' } }));
    await cluster.api.create(GPU_NODES, { metadata: { name: 'n2' } });
    await refused(
      agent.patch(GPU_NODES, { name: 'n2' }, { status: { resourceNames: ['a.io/b'] } }, 'status'),
    );
    await refused(agent.patch(GPU_NODES, { name: 'n2' }, { metadata: { labels: { a: 'b' } } }));

    const theirs = await cluster.api.create(SLICES, slice('theirs', { nodeName: 'n2' }));
    await refused(agent.create(SLICES, slice('a', { nodeName: 'n2' })));
    await refused(agent.create(SLICES, slice('a', { allNodes: true })));
    await refused(agent.create(SLICES, slice('a', { nodeName: 'n1', driver: 'other.example.com' })));
    await refused(agent.replace(SLICES, { ...theirs, spec: { ...theirs.spec, devices: [{ name: 'a' }] } }));
    await refused(agent.delete(SLICES, { name: 'theirs' }));
    await agent.create(SLICES, slice('own', { nodeName: 'n1' }));
    await agent.delete(SLICES, { name: 'own' });
  });

  test('can write nothing with a token that names no node', async () => {
    const unbound = cluster.apiFor(await release.token('gpu-ledger-agent', { namespace: 'gpu-agent' }));
    await refused(unbound.patch(GPU_NODES, { name: 'n1' }, { metadata: { labels: { a: 'b' } } }));
  });

  test("with --pools publishes the fabric, and cannot touch a node's slices", async () => {
    await release.runDeployment('gpu-ledger-pools');
    const fieldSelector = 'spec.driver=fabric.example.com';
    await eventually(async () =>
      expect(await listAll(cluster.api, SLICES, { fieldSelector })).toHaveLength(1),
    );
    const publisher = cluster.apiFor(await release.token('gpu-ledger-pools'));
    await refused(publisher.delete(SLICES, { name: 'theirs' }));
    await refused(publisher.create(SLICES, slice('a', { nodeName: 'n1', driver: 'fabric.example.com' })));
    expect(refusals()).toEqual([]);
  });
});

describe('upgraded', () => {
  const secrets = () =>
    Promise.all(
      ['tls', 'scheduler-tls'].map(async (name) => (await release.get('Secret', `gpu-ledger-${name}`)).data),
    );

  test('with every option, it keeps its certificates and brings its CRDs up to date', async () => {
    const before = await secrets();
    const crd = { name: 'gpuclaims.gpu.cozystack.io' };
    const categories = async () => (await cluster.api.get(kinds.CRDS, crd)).spec.names.categories;
    expect(await categories()).toEqual(['older']);
    await release.apply({
      ...values,
      admission: { gate: true },
      guardScaleDown: true,
      usageMonitor: 'gpu',
      workloadMonitors: { enabled: true },
      defaultBudget: 8,
      refusalGrace: '1s',
      compaction: false,
      narrowFilter: false,
      monitoring: { dashboard: true },
    });
    expect(await secrets()).toEqual(before);
    expect(await categories()).not.toEqual(['older']);
  });

  test('each option has the permissions that it needs', async () => {
    await Promise.all([release.runDeployment(), release.runScheduler()]);
    // No node has the storage, which only the scheduler counts. So the pinned launcher must be deleted.
    const domain = { resources: { requests: { 'ephemeral-storage': '1Gi' } }, devices: {} };
    await cluster.create(
      claim('big', 1, { namespace: ACME }),
      vm('big', { namespace: ACME, claims: ['big'], spec: { domain } }),
    );
    await eventually(async () => expect((await statusOf('big')).rejectedNodes).toBeDefined());
    await eventually(async () => {
      const { metadata } = await cluster.api.get(NODES, { name: (await statusOf('train')).nodeName });
      expect(metadata.annotations['cluster-autoscaler.kubernetes.io/scale-down-disabled']).toBe('true');
      expect(
        (await release.get('WorkloadMonitor', 'gpu', WORKLOADS.apiVersion, ACME)).status.operational,
      ).toBe(true);
    });
    await cluster.api.delete(kinds.VMS, inAcme('big'));
    expect(refusals()).toEqual([]);
  });

  test("to external mode, the cluster's own scheduler binds with the chart's certificate", async () => {
    await release.apply({ ...values, scheduler: { mode: 'external' } });
    await expect(release.get('Deployment', 'gpu-ledger-scheduler', 'apps/v1')).rejects.toMatchObject({
      status: 404,
    });
    const tls = await release.mount({ secret: { secretName: 'gpu-ledger-scheduler-tls' } });
    const { stdout } = await gpuLedger([
      'scheduler-config',
      `--url=https://127.0.0.1:${release.port}`,
      '--resource=nvidia.com/L40S',
      `--ca-file=${tls}/ca.crt`,
      `--cert-file=${tls}/tls.crt`,
      `--key-file=${tls}/tls.key`,
      `--server-name=${HOST}`,
    ]);
    await Promise.all([release.runDeployment(), cluster.startScheduler(parse(stdout))]);
    const outside = pod('outside', { namespace: ACME, gpus: 1, claims: ['outside'] });
    await cluster.create(claim('outside', 1, { namespace: ACME }));
    await eventually(() => cluster.create(outside));
    expect(await bound('outside')).toMatchObject({
      metadata: { annotations: { 'gpu.cozystack.io/bound-by': 'gpu-ledger' } },
      spec: { schedulerName: 'default-scheduler' },
    });
    // The scale-down guard is off again.
    await eventually(async () => {
      for (const { metadata } of await listAll(cluster.api, NODES))
        expect(metadata.annotations).toBeUndefined();
    });
    expect(refusals()).toEqual([]);
  });
});

test('uninstalling keeps claims and records, and a new install in external mode takes them up', async () => {
  await release.stop();
  expect(await cluster.helm(['uninstall', 'gpu-ledger', '-n', HOME])).toMatchObject({ code: 0 });
  const held = await statusOf('train');
  expect(held.phase).toBe('Attached');
  await cluster.api.get(WORKLOADS, inAcme('gpu-train'));
  const free = pod('free', { namespace: ACME, gpus: 1, spec: { nodeName: 'n1' } });
  await eventually(async () => expect((await attempt(cluster, free)).outcome).toBe('admitted'));

  await release.apply({ ...values, scheduler: { mode: 'external' } });
  const { url } = await release.runDeployment();
  const { claims } = await (await fetch(`${url}/ledger`)).json();
  expect(claims).toContainEqual(expect.objectContaining({ name: 'train', nodeName: held.nodeName }));
});

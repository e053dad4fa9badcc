// What an operator meets after the first day. Adopting a fleet and the uninstall are in way-in-and-out.test.ts.
import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { ANNOTATION, LABEL } from '../../src/api/keys.js';
import { GPU_CLAIMS, namespacedKind, NODES, PODS } from '../../src/api/kinds.js';
import { hasStatus, listAll } from '../../src/kube/api.js';
import { claim, pod, resourceOf } from '../../src/sandbox/builders.js';
import type { Serving } from '../../src/sandbox/serve.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { eventually, useCluster } from './support/cluster.js';
import { withNode } from './support/givens.js';
import { gpuLedger } from './support/run.js';
import { type Scene, SCENE_RESOURCES } from './support/scene.js';

const GRACE_MS = 1000;
const FLAGS = [`--lost-grace=${GRACE_MS}ms`, '--guard-scale-down'];
const EVENTS = namespacedKind('v1', 'Event');
const DEPLOYMENTS = namespacedKind('apps/v1', 'Deployment');

const cluster = useCluster({
  crds: ['gpu', 'kubevirt', 'usage'],
  scheduler: 'extender',
  resources: SCENE_RESOURCES,
  controllers: ['statefulset', 'job', 'deployment', 'replicaset'],
  standIns: true,
});
let serving: Serving;

beforeAll(async () => void (serving = await cluster.serve(FLAGS)));

// A mass failure is a share of all GPU nodes, whichever test made them.
afterEach(async () => {
  for (const { metadata } of await listAll(cluster.api, NODES)) await cluster.api.delete(NODES, metadata);
});

async function restart(...flags: string[]) {
  await serving.stop();
  serving = await cluster.serve([...FLAGS, ...flags]);
}

const annotate = (scene: Scene, node: string, annotations: object) =>
  cluster.api.patch(NODES, { name: scene.full(node) }, { metadata: { annotations } });

const recordOf = (scene: Scene, name: string) =>
  eventually(async () => (await scene.record(name))?.metadata?.uid ?? false);

const warning = (reason: string, namespace: string) =>
  eventually(async () => {
    const [event] = await listAll(cluster.api, EVENTS, { namespace, fieldSelector: `reason=${reason}` });
    expect(event?.type).toBe('Warning');
    return event;
  });

/** Time itself is the subject here. An order that is bound afterwards shows that gpu-ledger has caught up. */
async function threeGracesPass(scene: Scene, healthyNode: string) {
  const end = Date.now() + 3 * GRACE_MS;
  await eventually(() => Date.now() > end);
  await scene.hold('witness', healthyNode);
}

/** `n1` with an idle hold and a running VM's, and `n2` with room for both. */
async function busyNode() {
  const scene = await withNode(cluster, 2);
  await scene.hold('idle', 'n1');
  await scene.hold('used', 'n1');
  await scene.addVm('vm', { gpus: 1, claims: ['used'] });
  await scene.claimBecomes('used', { phase: 'Attached' });
  await scene.addNode('n2', 4);
  const state = async () => ({
    claims: (await Promise.all(['idle', 'used'].map(scene.claim))).map(({ phase, node }) => [phase, node]),
    records: [await recordOf(scene, 'idle'), await recordOf(scene, 'used')],
  });
  return { scene, state, before: await state() };
}

test('an adoption whose target is missing, smaller or covered waits and says so', async () => {
  const scene = await withNode(cluster, 4);
  await scene.addPod('p', { gpus: 1 });
  await scene.runsOn('p', 'n1');
  const adopt = (name: string, count: number, target: string) => {
    const [className, annotations] = [scene.full('l40s'), { [ANNOTATION.adopt]: target }];
    return cluster.create(claim(name, count, { namespace: scene.namespace, className, annotations }));
  };
  const waits = (name: string, why: RegExp) =>
    scene.claimBecomes(name, {
      phase: 'Pending',
      waiting: 'NotAdoptable',
      message: expect.stringMatching(why),
    });

  await adopt('missing', 1, 'pod/nothing');
  await waits('missing', /nothing/);
  await adopt('larger', 2, 'pod/p');
  await waits('larger', /fewer|only/);
  await adopt('first', 1, 'pod/p');
  await scene.claimBecomes('first', { phase: 'Attached', node: 'n1' });
  await adopt('second', 1, 'pod/p');
  await waits('second', /covered/);
  expect(await scene.unitsGivenOut()).toEqual({ n1: 1 });
});

describe('maintenance', () => {
  test('a node that is down for three graces keeps its holds and records, until its time is up', async () => {
    const { scene, state, before } = await busyNode();
    await annotate(scene, 'n1', { [ANNOTATION.maintenanceUntil]: '2999-01-01T00:00:00Z' });
    await scene.failNode('n1', 0);
    await threeGracesPass(scene, 'n2');
    expect(await state()).toEqual(before);

    await annotate(scene, 'n1', { [ANNOTATION.maintenanceUntil]: new Date(Date.now() + 500).toISOString() });
    await scene.claimBecomes('idle', { phase: 'Bound', node: 'n2' });
    await scene.claimBecomes('used', { phase: 'Lost' });
  });

  test('a node takes nothing new, unless its time cannot be read, which gets it a Warning', async () => {
    const scene = await withNode(cluster, 2);
    await annotate(scene, 'n1', { [ANNOTATION.maintenanceUntil]: '2999-01-01T00:00:00Z' });
    const status = async () => (await fetch(`${cluster.url}/ledger?node=${scene.full('n1')}`)).json();
    await eventually(async () => expect((await status()).nodes[0].flags).toContain('Maintenance'));
    await scene.order('a');
    await scene.addPod('raw', { gpus: 1 });
    await scene.claimBecomes('a', { phase: 'Pending', waiting: expect.any(String) });
    expect((await scene.isRefused('raw')).refusal).toMatch(/maintenance/i);

    await annotate(scene, 'n1', { [ANNOTATION.maintenanceUntil]: 'tomorrow' });
    await scene.claimBecomes('a', { phase: 'Bound', node: 'n1' });
    expect((await warning('InvalidMaintenanceTime', 'default')).involvedObject.name).toBe(scene.full('n1'));
  });
});

test('a mass failure moves and loses nothing and raises the alert, until most nodes are back', async () => {
  const { scene, state, before } = await busyNode();
  const alerting = async () =>
    /^gpu_ledger_mass_failure 1$/m.test(await (await fetch(`${cluster.url}/metrics`)).text());
  for (const name of ['n3', 'n4']) {
    await scene.addNode(name, 8);
    await scene.failNode(name, 0);
  }
  expect(await alerting()).toBe(false);
  await scene.failNode('n1', 0);
  await threeGracesPass(scene, 'n2');
  expect([await alerting(), await state()]).toEqual([true, before]);

  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  await cluster.api.patch(NODES, { name: scene.full('n3') }, { status }, 'status');
  await scene.claimBecomes('idle', { phase: 'Bound', node: 'n2' });
  await scene.claimBecomes('used', { phase: 'Lost' });
  expect(await alerting()).toBe(false);
});

test("the autoscaler's annotation follows a hold, and one that another has set is left alone", async () => {
  const guarded = async () =>
    (await listAll(cluster.api, NODES))
      .filter(({ metadata }) => metadata.annotations?.[ANNOTATION.scaleDownDisabled] === 'true')
      .map(({ metadata }) => scene.short(metadata.name));
  const scene = await withNode(cluster, 1);
  await scene.addNode('n2', 2, { annotations: { [ANNOTATION.scaleDownDisabled]: 'true' } });
  await scene.addNode('n3', 4);
  await scene.hold('a', 'n1');
  await eventually(async () => expect(await guarded()).toEqual(['n1', 'n2']));
  await scene.cordon('n1');
  await scene.claimBecomes('a', { node: 'n2' });
  await scene.cordon('n2');
  await eventually(async () => expect(await guarded()).toEqual(['n2', 'n3']));
  await cluster.api.delete(GPU_CLAIMS, scene.ref('a'));
  await eventually(async () => expect(await guarded()).toEqual(['n2']));
});

describe('replicas, made by the real controllers', () => {
  const labels = { app: 'train' };
  const selector = { matchLabels: labels };
  function templateOf(scene: Scene, entry, spec = {}) {
    const gpus = { [resourceOf(scene.full('l40s'))]: 1 };
    const made = pod('', { gpus, claims: [entry], spec });
    return { metadata: { labels, annotations: made.metadata.annotations }, spec: made.spec };
  }

  test.each([
    ['apps/v1', 'StatefulSet', { selector, replicas: 2, podManagementPolicy: 'Parallel' }, 'Always'],
    ['batch/v1', 'Job', { completionMode: 'Indexed', completions: 2, parallelism: 2 }, 'Never'],
  ])('each pod of a %s %s runs on the claim of its index', async (apiVersion, kind, spec, restartPolicy) => {
    const scene = await withNode(cluster, 1);
    await scene.hold('train-1', 'n1');
    await scene.addNode('n2', 1);
    await scene.hold('train-0', 'n2');
    const template = templateOf(scene, { claimPerReplica: 'train' }, { restartPolicy });
    await cluster.create({ apiVersion, kind, metadata: scene.ref('p'), spec: { ...spec, template } });

    const runs = (index: number, node: string) =>
      eventually(async () => {
        const { attachedTo } = await scene.claim(`train-${index}`);
        const own = (await scene.pods()).find(({ uid }) => uid === attachedTo?.podUID);
        expect(own).toMatchObject({ node, running: true });
        expect(own.object.metadata.name).toMatch(`p-${index}`);
        return own.uid;
      });
    const [first] = await Promise.all([runs(0, 'n2'), runs(1, 'n1')]);
    if (kind !== 'StatefulSet') return;

    await cluster.api.delete(PODS, scene.ref('p-0'));
    await eventually(async () => (await runs(0, 'n2')) !== first);
  });

  test("a Deployment's new pod is told why its rollout is stuck, and the advice ends it", async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    const spec = { selector, template: templateOf(scene, 'a') };
    await cluster.create({ ...DEPLOYMENTS, metadata: scene.ref('web'), spec });
    await scene.claimBecomes('a', { phase: 'Attached' });
    const change = (spec) => cluster.api.patch(DEPLOYMENTS, scene.ref('web'), { spec });

    await change({ template: { metadata: { labels: { version: '2' } } } });
    const { message, involvedObject } = await warning('ClaimInUse', scene.namespace);
    expect(message).toMatch(/Recreate.*maxSurge: 0/);
    await change({ strategy: { type: 'Recreate', rollingUpdate: null } });
    await scene.claimBecomes('a', { phase: 'Attached', attachedTo: { podUID: involvedObject.uid } });
  });
});

test('after a restore, pods first, claims bind to them on a full node, with one record each', async () => {
  const scene = await withNode(cluster, 3);
  await scene.hold('idle', 'n1');
  await scene.hold('used', 'n1');
  await scene.addPod('p', { gpus: 2, claims: ['used', scene.template()] });
  await scene.runsOn('p', 'n1');
  await Promise.all(['idle', 'used', 'p-gpu-1'].map((name) => recordOf(scene, name)));

  const kinds = [PODS, WORKLOADS, GPU_CLAIMS];
  const saved = (kind) =>
    listAll(cluster.api, kind, {
      namespace: scene.namespace,
      labelSelector: `${LABEL.excludeFromBackup}!=true`,
    });
  const backup = await Promise.all(kinds.map(saved));
  expect(backup[2].map(({ metadata }) => metadata.name)).toEqual(['idle', 'used']);

  await cluster.api.delete(PODS, scene.ref('p'));
  for (const name of ['idle', 'used']) await cluster.api.delete(GPU_CLAIMS, scene.ref(name));
  await eventually(async () => expect(await scene.claims()).toEqual([]));
  await eventually(async () => expect(await saved(WORKLOADS)).toEqual([]));
  // Were the pod's GPUs taken for a stranger's, its claim would go here.
  await scene.addNode('n2', 8);

  for (const [index, kind] of kinds.entries()) {
    for (const { metadata, spec } of backup[index]) {
      const { namespace, name, labels, annotations, finalizers } = metadata;
      const copy = { metadata: { namespace, name, labels, annotations, finalizers }, spec };
      // Restore tools skip what exists, as the record of the pod's new template claim may by now.
      await cluster.api.create(kind, copy).catch((error) => {
        if (!hasStatus(error, 409)) throw error;
      });
    }
    // Each kind has its own watch, and we must see the pod first too.
    if (kind === PODS)
      await eventually(async () => expect(Object.values((await scene.ledger()).nodes.n1)[0].free).toBe(1));
  }
  const { uid: podUID } = await scene.runsOn('p', 'n1');
  for (const name of ['used', 'p-gpu-1'])
    await scene.claimBecomes(name, { phase: 'Attached', node: 'n1', attachedTo: { podUID } });
  await scene.claimBecomes('idle', { phase: 'Bound', node: 'n1' });
  expect(await scene.unitsGivenOut()).toEqual({ n1: 3 });
  await eventually(async () => {
    const records = await listAll(cluster.api, WORKLOADS, { namespace: scene.namespace });
    const billed = records.map(({ metadata, status }) => [metadata.ownerReferences?.[0].uid, status?.kind]);
    expect(billed.sort()).toEqual((await scene.claims()).map(({ uid }) => [uid, 'gpu-claim']).sort());
  });
});

describe('observe mode', () => {
  test('refuses nothing, says what it would have refused, and tells claims so', async () => {
    const scene = await withNode(cluster, 3);
    await scene.hold('a', 'n1', 3);
    await scene.addPod('earlier', { gpus: 1 });
    await scene.isRefused('earlier');
    const conditions = async () => JSON.stringify((await scene.claim('a')).conditions);
    expect(await conditions()).not.toMatch('not enforced');

    await restart('--mode=observe');
    // Pods pass unreported until the new process decides, which this write shows.
    await eventually(async () => expect(await conditions()).toMatch('not enforced'));
    await scene.addPod('raw', { gpus: 1 });
    await scene.addPod('lacking', { gpus: 1, claims: ['nothing'] });
    for (const name of ['raw', 'lacking']) {
      const { uid } = await scene.runsOn(name, 'n1');
      await eventually(async () => expect(await scene.events(uid)).toContain('WouldRefuse'));
    }
    await scene.runsOn('earlier', 'n1');
    expect((await gpuLedger(['status', '--url', cluster.url])).stdout).toContain('holds are not enforced');
    expect(await scene.claim('a')).toMatchObject({ phase: 'Bound', node: 'n1' });
  });

  test('a scheduler that `scheduler-config` has set to observe binds GPU pods while we are down', async () => {
    const scene = await withNode(cluster, 1);
    await serving.stop();
    const entry = ['scheduler-config', '--url', cluster.url, '--resource', resourceOf(scene.full('l40s'))];
    const enforcing = cluster.write('enforcing.yaml', (await gpuLedger(entry)).stdout);
    const { stdout } = await gpuLedger([...entry, '--merge', enforcing, '--mode', 'observe']);
    await cluster.startScheduler({ ...parse(stdout), profiles: [{ schedulerName: 'observing' }] });
    await scene.addPod('urgent', { gpus: 1, spec: { schedulerName: 'observing' } });
    const { object } = await scene.runsOn('urgent', 'n1');
    expect(object.metadata.annotations?.[ANNOTATION.boundBy]).toBeUndefined();
  });
});

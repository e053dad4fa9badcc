// An owner takes its share of the host back, with the chart's webhook, policies and bundled scheduler beside
// the cluster's own scheduler and Deployment controller. kubelet and KubeVirt are stand-ins.
import { beforeAll, expect, test } from '@jest/globals';
import { RECLAIMING_TAINT } from '../../src/api/keys.js';
import { GPU_CLASSES, namespacedKind, NODES, PODS, PRIORITY_CLASSES } from '../../src/api/kinds.js';
import { Informer } from '../../src/kube/informer.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { node, pod, resourceOf } from '../../src/sandbox/builders.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { priorityClass } from './support/givens.js';
import { KUBEVIRT, Release } from './support/release.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';

const DEPLOYMENTS = namespacedKind('apps/v1', 'Deployment');
const NODE_CPUS = 8;
const OWNER = { gpus: 2, claims: ['train'], cpu: '4' };

const cluster = useCluster({
  crds: ['kubevirt'],
  controllers: ['deployment', 'replicaset'],
  users: [KUBEVIRT],
});
let release: Release;
let us: Awaited<ReturnType<Release['runDeployment']>>;

async function startUs() {
  us = await release.runDeployment();
  cluster.url = us.url;
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime);
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime);
  // The chart's own pods go to the node `system`, and so take none of a test's CPUs.
  await cluster.create(priorityClass('gpu-owner', 1000), node('system', {}));
  release = await Release.on(cluster);
  await release.apply({ gpuResources: SCENE_RESOURCES.slice(0, 16), evictions: true });
  // With the shortest back-off, the cluster's scheduler is as quick as it can be to fill a gap.
  await Promise.all([startUs(), release.runScheduler(), cluster.startScheduler({ podMaxBackoffSeconds: 1 })]);
});

/** The claim `train` holds half of the node's CPUs. */
async function withShare() {
  const scene = await Scene.open(cluster, {
    l40s: { perUnit: { cpu: '2', memory: '8Gi' }, priorityClassName: 'gpu-owner' },
  });
  await scene.addNode('n1', 2, { cpu: `${NODE_CPUS}` });
  await scene.hold('train', 'n1', 2);
  return scene;
}

/** A Deployment that wants all of the node. */
function addFiller(scene: Scene, finalizers: string[] = []) {
  const labels = { app: 'filler' };
  const nodeSelector = { 'kubernetes.io/hostname': scene.full('n1') };
  const { spec } = pod('filler', { cpu: '2', spec: { nodeSelector, terminationGracePeriodSeconds: 1 } });
  return cluster.api.create(DEPLOYMENTS, {
    metadata: scene.ref('filler'),
    spec: {
      replicas: NODE_CPUS / 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels, finalizers }, spec },
    },
  });
}

function isFilled(scene: Scene) {
  return eventually(async () =>
    expect(await scene.pods()).toMatchObject(
      Array(NODE_CPUS / 2).fill({ running: true, node: 'n1', refusal: undefined }),
    ),
  );
}

/** kube-scheduler can miss that room has come free, and then leaves a pod alone for five minutes. It tries a new one at once. */
async function replaceRefused(scene: Scene) {
  await eventually(async () => (await scene.pods()).every(({ name }) => name !== 'owner'));
  for (const { object, refusal } of await scene.pods())
    if (refusal) await cluster.api.delete(PODS, scene.ref(object.metadata.name));
}

/** The pods that the node has been given, and the most CPUs that they have had at once, terminating or not. */
async function watchCpus(scene: Scene) {
  const given = { now: 0, most: 0, pods: new Set() };
  await new Informer(cluster.api, systemRuntime(silentLog, cluster.signal), {
    kind: PODS,
    selection: { fieldSelector: `spec.nodeName=${scene.full('n1')}` },
    view: ({ spec }) => Number(spec.containers[0].resources.requests?.cpu ?? 0),
    onChange(key, next = 0, previous = 0) {
      if (next > 0) given.pods.add(key);
      given.now += next - previous;
      given.most = Math.max(given.most, given.now);
    },
  }).settled();
  return given;
}

const taintsOf = async (scene: Scene) =>
  (await cluster.api.get(NODES, { name: scene.full('n1') })).spec.taints;
const losesTaint = (scene: Scene) => eventually(async () => expect(await taintsOf(scene)).toBeUndefined());

test('the Priority plugin accepts the priority that admission gives, also over a default class', async () => {
  const scene = await withShare();
  const gpus = { [resourceOf(scene.full('l40s'))]: 2 };
  const admitted = async (options = {}) => {
    const owner = pod('owner', { ...OWNER, namespace: scene.namespace, gpus, ...options });
    const { outcome, spec } = await attempt(cluster, owner);
    return [outcome, spec?.priorityClassName, spec?.priority, spec?.preemptionPolicy];
  };
  const raised = ['admitted', 'gpu-owner', 1000, 'PreemptLowerPriority'];
  await eventually(async () => expect(await admitted()).toEqual(raised));

  await cluster.create(priorityClass('usual', 5, { globalDefault: true, preemptionPolicy: 'Never' }));
  await eventually(async () => {
    expect(await admitted({ cpu: '5' })).toEqual(['admitted', 'usual', 5, 'Never']);
    expect(await admitted()).toEqual(raised);
  });

  const spec = { priorityClassName: 'absent' };
  await cluster.api.patch(GPU_CLASSES, { name: scene.full('l40s') }, { spec });
  await eventually(async () => expect(await admitted()).toEqual(['admitted', 'usual', 5, 'Never']));
  await cluster.api.delete(PRIORITY_CLASSES, { name: 'usual' });
  await eventually(async () => expect((await admitted({ cpu: '5' }))[1]).toBeUndefined());
});

// One at a time: a pod that ends anywhere makes a scheduler try again, which would hide a stall.
test.each([
  {
    consumer: 'pod',
    start: (scene: Scene) => scene.addPod('owner', OWNER),
    stop: (scene: Scene) => cluster.api.delete(PODS, scene.ref('owner')),
  },
  {
    consumer: 'VM',
    start: (scene: Scene, round: number) =>
      round === 0 ? scene.addVm('owner', OWNER) : scene.setRunStrategy('owner', 'Always'),
    stop: (scene: Scene) => scene.setRunStrategy('owner', 'Halted'),
  },
])(
  'a $consumer takes its share back from a Deployment ten times of ten, and the node is never overfilled',
  async ({ start, stop }) => {
    const scene = await withShare();
    const cpus = await watchCpus(scene);
    await addFiller(scene);
    for (let round = 0; round < 10; round++) {
      await isFilled(scene);
      await start(scene, round);
      await scene.runsOn('owner', 'n1');
      // The victims' replacements get their chance while the owner runs.
      await losesTaint(scene);
      await eventually(async () =>
        expect((await scene.pods()).filter(({ refusal }) => refusal)).toHaveLength(2),
      );
      expect({ round, most: cpus.most }).toEqual({ round, most: NODE_CPUS });
      await stop(scene);
      await replaceRefused(scene);
    }
    await isFilled(scene);
    expect([cpus.most, await taintsOf(scene)]).toEqual([NODE_CPUS, undefined]);
  },
);

test('after kill -9, the next leader finishes one take-back and clears the taint of an abandoned one', async () => {
  const [finished, abandoned] = await Promise.all([withShare(), withShare()]);
  const cpus = await watchCpus(finished);
  for (const scene of [finished, abandoned]) {
    await addFiller(scene, ['example.com/linger']);
    await isFilled(scene);
    await scene.addPod('owner', OWNER);
    await scene.podBecomes('owner', { object: { status: { nominatedNodeName: scene.full('n1') } } });
    await eventually(async () => expect(await taintsOf(scene)).toEqual([RECLAIMING_TAINT]));
  }
  const victims = await eventually(async () => {
    const ending = (await finished.pods()).filter(({ object }) => object.metadata.deletionTimestamp);
    return ending.length === 2 && ending;
  });

  await us.stop('SIGKILL');
  await cluster.api.delete(PODS, abandoned.ref('owner'));
  for (const { object } of victims)
    await cluster.api.patch(PODS, object.metadata, { metadata: { finalizers: null } });
  // Finding us down, the scheduler drops the nomination.
  await eventually(async () => (await finished.pod('owner')).object.status.nominatedNodeName === undefined);
  await startUs();

  await finished.runsOn('owner', 'n1');
  await Promise.all([finished, abandoned].map(losesTaint));
  expect(cpus.most).toBe(NODE_CPUS);
  // Had the taint gone too soon, a replacement would have been bound and evicted in its turn.
  expect(cpus.pods.size).toBe(NODE_CPUS / 2 + 1);
});

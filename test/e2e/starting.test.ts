// A hold means that its owner starts, and the scheduler keeps its say: the cases that turn on what the real
// kube-scheduler decides. kubelet and KubeVirt are stand-ins.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { clusterKind, DISRUPTION_BUDGETS, PODS, VMIS, VOLUME_CLAIMS, VOLUMES } from '../../src/api/kinds.js';
import { extenderEntry } from '../../src/api/scheduler-configuration.js';
import { UNTIL_BIND_MS } from '../../src/commit/assumed.js';
import { resourceOf } from '../../src/sandbox/builders.js';
import { ownedBy } from '../../src/sandbox/stand-ins/launcher.js';
import { eventually, useCluster } from './support/cluster.js';
import { priorityClass, withNode } from './support/givens.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';

const DRA = '--feature-gates=DRAExtendedResource=true';
const cluster = useCluster({ crds: ['gpu', 'kubevirt'], standIns: true, apiServerFlags: [DRA] });
const urgent = { priorityClassName: 'urgent' };
const on = (scene: Scene, node: string) => ({ nodeSelector: { 'kubernetes.io/hostname': scene.full(node) } });
const end = (scene: Scene, name: string) => cluster.api.delete(PODS, scene.ref(name));

/** The nodes that each pod came with to the second extender. */
const offered = new Map<string, string[][]>();

/** An ignorable extender that refuses a pod the node named in its label `avoid`. */
async function startSecondExtender() {
  const server = createServer(async (request, response) => {
    const { Pod, NodeNames } = await json(request);
    const { uid, labels } = Pod.metadata;
    offered.set(uid, [...(offered.get(uid) ?? []), NodeNames.toSorted()]);
    response.end(JSON.stringify({ NodeNames: NodeNames.filter((name) => name !== labels?.avoid) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.signal.addEventListener('abort', () => server.close().closeAllConnections());
  const urlPrefix = `http://127.0.0.1:${server.address().port}`;
  return { urlPrefix, filterVerb: 'filter', nodeCacheCapable: true, ignorable: true };
}

beforeAll(async () => {
  const ours = extenderEntry({ url: cluster.url, resources: SCENE_RESOURCES });
  await Promise.all([
    cluster.create(
      priorityClass('urgent', 1000),
      priorityClass('patient', 1000, { preemptionPolicy: 'Never' }),
    ),
    cluster.startScheduler({ extenders: [await startSecondExtender(), ours] }, [DRA]),
    cluster.serve(),
  ]);
});

describe('a hold stays where its owner can start', () => {
  /** The VM has run on n1 and stopped, and a pod without GPUs has taken its memory. */
  async function withMemoryTaken() {
    const scene = await Scene.open(cluster);
    await scene.addNode('n1', 2, { memory: '16Gi' });
    await scene.hold('a', 'n1');
    await scene.addVm('vm', { gpus: 1, claims: ['a'], memory: '8Gi' });
    await scene.runsOn('vm', 'n1');
    await scene.setRunStrategy('vm', 'Halted');
    await scene.claimBecomes('a', { phase: 'Bound', lastRun: { requests: { memory: '8Gi' } } });
    await scene.addPod('hog', { gpus: {}, memory: '12Gi', spec: on(scene, 'n1') });
    await scene.runsOn('hog', 'n1');
    return scene;
  }

  test.concurrent('a stopped VM whose memory is taken is told so, and starts when it is free', async () => {
    const scene = await withMemoryTaken();
    const message = expect.stringMatching(/memory/);
    const unstartable = { type: 'Startable', status: 'False', reason: 'HostResources', message };
    await scene.claimBecomes('a', {
      conditions: expect.arrayContaining([expect.objectContaining(unstartable)]),
    });
    await scene.setRunStrategy('vm', 'Always');
    await scene.isRefused('vm');
    await scene.claimBecomes('a', { waiting: 'HostResources', message });
    await end(scene, 'hog');
    await scene.runsOn('vm', 'n1');
    await scene.claimBecomes('a', { conditions: [{ type: 'Ready' }] });
  });

  test.concurrent('its hold moves, while it is stopped, to a node that has the memory', async () => {
    const scene = await withMemoryTaken();
    await scene.addNode('small', 1, { memory: '4Gi' });
    await scene.addNode('n2', 4, { memory: '16Gi' });
    await scene.claimBecomes('a', { phase: 'Bound', node: 'n2' });
    await scene.setRunStrategy('vm', 'Always');
    await scene.runsOn('vm', 'n2');
  });

  test.concurrent('a pod keeps its room while the scheduler waits for its disk', async () => {
    const scene = await withNode(cluster, 2);
    const [storageClassName, name] = [scene.full('late'), scene.full('disk')];
    await cluster.api.create(clusterKind('storage.k8s.io/v1', 'StorageClass', 'storageclasses'), {
      metadata: { name: storageClassName },
      provisioner: 'example.com/disks',
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    const [disk, size] = [{ accessModes: ['ReadWriteOnce'], storageClassName }, { storage: '1Gi' }];
    const ref = scene.ref('disk');
    await cluster.api.create(VOLUME_CLAIMS, {
      metadata: ref,
      spec: { ...disk, resources: { requests: size } },
    });
    const volumes = [{ name: 'disk', persistentVolumeClaim: { claimName: 'disk' } }];
    await scene.addPod('pod', { gpus: 2, claims: [scene.template(2)], spec: { volumes } });
    await eventually(async () =>
      expect((await cluster.api.get(VOLUME_CLAIMS, ref)).metadata.annotations).toMatchObject({
        'volume.kubernetes.io/selected-node': scene.full('n1'),
      }),
    );
    await scene.order('order', 2);
    await scene.claimBecomes('order', { waiting: 'Capacity' });

    // The provisioner takes longer than room is kept for any other pod between filter and bind.
    await pause(2 * UNTIL_BIND_MS);
    const spec = { ...disk, capacity: size, claimRef: ref, hostPath: { path: '/disk' } };
    await cluster.api.create(VOLUMES, { metadata: { name }, spec });
    const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
    await cluster.api.patch(VOLUME_CLAIMS, ref, { metadata: { annotations }, spec: { volumeName: name } });
    await scene.runsOn('pod', 'n1');
    expect(await scene.claim('order')).toMatchObject({ phase: 'Pending' });
  });

  test.concurrent(
    'a consumer that the scheduler refuses for its own reasons has the reason Scheduler',
    async () => {
      const scene = await withNode(cluster, 2);
      await scene.hold('a', 'n1');
      const term = {
        topologyKey: 'kubernetes.io/hostname',
        labelSelector: { matchLabels: { app: 'cache' } },
      };
      const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
      await scene.addPod('owner', { gpus: 1, claims: ['a'], spec: { affinity } });
      await scene.claimBecomes('a', { waiting: 'Scheduler', message: expect.stringMatching(/pod affinity/) });
      await scene.addPod('cache', { gpus: {}, labels: { app: 'cache' }, spec: on(scene, 'n1') });
      await scene.runsOn('owner', 'n1');
      await scene.claimBecomes('a', { phase: 'Attached', waiting: undefined });
    },
  );

  async function withShareTaken() {
    const scene = await Scene.open(cluster, { l40s: { perUnit: { cpu: '2', memory: '1Gi' }, ...urgent } });
    await scene.addNode('n1', 2, { cpu: '4' });
    await scene.hold('a', 'n1');
    await scene.addPod('hog', { gpus: {}, cpu: '4', spec: on(scene, 'n1') });
    await scene.runsOn('hog', 'n1');
    return scene;
  }
  const owner = { gpus: 1, claims: ['a'], cpu: '2', spec: urgent };

  test.concurrent('with one scheduler, an owner takes its share back without a taint', async () => {
    const scene = await withShareTaken();
    await scene.addPod('owner', owner);
    await scene.runsOn('owner', 'n1');
    expect(await scene.pods()).toMatchObject([{ name: 'owner' }]);
  });

  test.concurrent('a launcher begins to take its share back before we have seen its VMI', async () => {
    const scene = await withShareTaken();
    const ownerReferences = ownedBy(VMIS, { metadata: { name: 'vm', uid: 'unseen' } });
    await scene.addPod('launcher', { ...owner, ownerReferences });
    await eventually(async () => expect(await scene.pods()).toMatchObject([{ name: 'vm', node: undefined }]));
  });
});

describe('the scheduler keeps its say', () => {
  test.concurrent('beside an idle hold, priority comes before age', async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await scene.addPod('running', { gpus: 1 });
    await scene.runsOn('running', 'n1');
    await scene.addPod('low', { gpus: 1 });
    await scene.isRefused('low');
    await scene.addPod('high', { gpus: 1, spec: { priorityClassName: 'patient' } });
    await scene.isRefused('high');
    await end(scene, 'running');
    await scene.runsOn('high', 'n1');
    expect((await scene.pod('low')).node).toBeUndefined();
  });

  test.concurrent('a PreferNoSchedule taint outweighs the best fit, until nothing else fits', async () => {
    const scene = await Scene.open(cluster);
    await scene.addNode('n1', 2, { taints: [{ key: 'retiring', effect: 'PreferNoSchedule' }] });
    await scene.addNode('n2', 4);
    await scene.addPod('first', { gpus: 1 });
    await scene.runsOn('first', 'n2');
    await scene.hold('order', 'n2', 2);
    await scene.addPod('second', { gpus: 2 });
    await scene.runsOn('second', 'n1');
  });

  test.concurrent.each([
    ['a raw pod', undefined],
    ['a consumer', ['a']],
  ])('%s whose one node a later extender refuses is passed every node that fits', async (_who, claims) => {
    const scene = await withNode(cluster, 2);
    if (claims) await scene.hold('a', 'n1');
    await scene.addNode('n2', 4);
    const [n1, n2] = ['n1', 'n2'].map(scene.full);
    await scene.addPod('pod', { gpus: 1, claims, labels: { avoid: n1 } });
    const calls = offered.get((await scene.runsOn('pod', 'n2')).uid);
    expect([calls[0], calls.at(-1)]).toEqual([[n1], [n1, n2]]);
  });

  /** The scheduler's own choice of victim would be the consumer, as it is the younger. */
  async function withRawPodAndConsumer() {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await scene.addPod('raw', { gpus: 1, labels: { app: 'raw' } });
    await scene.addPod('consumer', { gpus: 1, claims: ['a'] });
    for (const name of ['raw', 'consumer']) await scene.runsOn(name, 'n1');
    const status = { startTime: '2020-01-01T00:00:00Z' };
    await cluster.api.patch(PODS, scene.ref('raw'), { status }, 'status');
    return scene;
  }

  test.concurrent('an urgent pod evicts the raw pod instead of the consumer', async () => {
    const scene = await withRawPodAndConsumer();
    await scene.addPod('urgent', { gpus: 1, spec: urgent });
    await scene.runsOn('urgent', 'n1');
    expect(await scene.pods()).toMatchObject([{ name: 'consumer', running: true }, { name: 'urgent' }]);
  });

  test.concurrent('it waits for the disruption budget of the raw pod', async () => {
    const scene = await withRawPodAndConsumer();
    const ref = scene.ref('raw');
    const spec = { minAvailable: 1, selector: { matchLabels: { app: 'raw' } } };
    await cluster.api.create(DISRUPTION_BUDGETS, { metadata: ref, spec });
    await scene.changeNode('n1', {});
    await scene.addPod('urgent', { gpus: 1, spec: urgent });
    expect((await scene.isRefused('urgent')).object.status.nominatedNodeName).toBeUndefined();
    expect(await scene.pod('raw')).toMatchObject({ running: true });
    await cluster.api.patch(DISRUPTION_BUDGETS, ref, { status: { disruptionsAllowed: 1 } }, 'status');
    await scene.podBecomes('urgent', {
      object: { metadata: { annotations: { [ANNOTATION.nudge]: expect.any(String) } } },
    });
    // Our nudge does not requeue a pod that only the scheduler's own plugins refused. Any pod's end does.
    await scene.changeNode('n1', {});
    await scene.runsOn('urgent', 'n1');
    expect(await scene.pod('consumer')).toMatchObject({ running: true });
  });

  test.concurrent('idle holds are gathered to make room for a raw pod', async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await scene.addPod('visitor', { gpus: 1 });
    await scene.runsOn('visitor', 'n1');
    await scene.addNode('n2', 2);
    await scene.hold('b', 'n2');
    await end(scene, 'visitor');
    await scene.addPod('raw', { gpus: 2 });
    const { node } = await scene.podBecomes('raw', { running: true });
    const other = { phase: 'Bound', node: node === 'n1' ? 'n2' : 'n1' };
    expect(await scene.claims()).toMatchObject([other, other]);
  });

  test.concurrent('a raw pod passes on a node that serves its GPUs through DRA', async () => {
    const scene = await withNode(cluster, 1);
    await scene.hold('a', 'n1');
    await scene.addNode('dra', { h100: 1 });
    const [name, nodeName] = [scene.full('cards'), scene.full('dra')];
    await cluster.api.create(clusterKind('resource.k8s.io/v1', 'DeviceClass', 'deviceclasses'), {
      metadata: { name },
      spec: { extendedResourceName: resourceOf(scene.full('l40s')) },
    });
    const pool = { name, generation: 1, resourceSliceCount: 1 };
    await cluster.api.create(clusterKind('resource.k8s.io/v1', 'ResourceSlice'), {
      metadata: { name },
      spec: { driver: 'cards.example.com', nodeName, pool, devices: [{ name: 'gpu-0' }] },
    });
    await scene.addPod('raw', { gpus: 1 });
    await scene.runsOn('raw', 'dra');
  });
});

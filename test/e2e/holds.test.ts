// Holds under a real kube-scheduler that has our built binary as its extender.
import { beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, PODS, VMS } from '../../src/api/kinds.js';
import type { Serving } from '../../src/sandbox/serve.js';
import { eventually, useCluster } from './support/cluster.js';
import { priorityClass } from './support/givens.js';
import { gpuLedger } from './support/run.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';

const cluster = useCluster({
  crds: ['gpu', 'kubevirt'],
  scheduler: 'extender',
  resources: SCENE_RESOURCES,
  standIns: true,
});
const urgent = { priorityClassName: 'urgent' };
const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
let us: Serving;

beforeAll(async () => {
  await cluster.create(priorityClass('urgent', 1000));
  us = await cluster.serve();
});

async function withNodes(sizes: Record<string, number>) {
  const scene = await Scene.open(cluster);
  await Promise.all(Object.entries(sizes).map(([name, size]) => scene.addNode(name, size)));
  return scene;
}

/** Runs `meanwhile` after `kill -9`, and then starts us again. */
async function whileDown(meanwhile: () => Promise<unknown>) {
  await us.stop('SIGKILL');
  try {
    await meanwhile();
  } finally {
    us = await cluster.serve();
  }
}

const owner = { gpus: 2, claims: ['train'] };

test.each([
  {
    consumer: 'VM',
    start: (scene: Scene) => scene.addVm('owner', owner),
    stop: (scene: Scene) => scene.setRunStrategy('owner', 'Halted'),
    restart: (scene: Scene) => scene.setRunStrategy('owner', 'Always'),
    kind: VMS,
  },
  {
    consumer: 'plain pod',
    start: (scene: Scene) => scene.addPod('owner', owner),
    stop: (scene: Scene) => cluster.api.delete(PODS, scene.ref('owner')),
    restart: (scene: Scene) => scene.addPod('owner', owner),
    kind: PODS,
  },
])(
  'a $consumer keeps its GPUs across a stop, and starts at the first attempt',
  async ({ start, stop, restart, kind }) => {
    const scene = await withNodes({ n1: 2 });
    const startsAtOnce = async () => {
      const { uid } = await scene.runsOn('owner', 'n1');
      expect(await scene.claim('train')).toMatchObject({ phase: 'Attached', attachedTo: { podUID: uid } });
      await eventually(async () => expect(await scene.events(uid)).toContain('Scheduled'));
      expect(await scene.events(uid)).not.toContain('FailedScheduling');
    };
    await scene.hold('train', 'n1', 2);
    await start(scene);
    await startsAtOnce();

    await stop(scene);
    await scene.claimBecomes('train', { phase: 'Bound', node: 'n1' });
    await eventually(async () => expect(await scene.pods()).toEqual([]));
    await scene.addPod('raw', { gpus: 2 });
    await scene.podBecomes('raw', { node: undefined, refusal: expect.stringMatching(/held/i) });

    await restart(scene);
    await startsAtOnce();
    expect((await scene.pod('raw')).node).toBeUndefined();

    await cluster.api.delete(kind, scene.ref('owner'));
    await cluster.api.delete(GPU_CLAIMS, scene.ref('train'));
    await scene.runsOn('raw', 'n1');
    await eventually(async () => expect(await scene.claims()).toEqual([]));
  },
);

test('40 raw pods and 40 orders that race for 24 GPUs get exactly 24', async () => {
  const scene = await withNodes({ n1: 8, n2: 8, n3: 8 });
  // In step, so that neither side is through before the other has begun.
  for (let round = 0; round < 10; round++)
    await times(4, (index) =>
      Promise.all([
        scene.addPod(`raw-${round}-${index}`, { gpus: 1 }),
        scene.order(`order-${round}-${index}`),
      ]),
    );

  await eventually(async () => {
    expect(
      (await scene.claims()).filter(({ phase, waiting }) => phase !== 'Bound' && waiting !== 'Capacity'),
    ).toEqual([]);
    expect((await scene.pods()).filter(({ node, refusal }) => !node && !refusal)).toEqual([]);
    expect(await scene.unitsGivenOut()).toEqual({ n1: 8, n2: 8, n3: 8 });
    const counts = Object.values((await scene.ledger()).nodes).flatMap((resources) =>
      Object.values(resources as object),
    );
    expect(counts).toMatchObject(Array(3).fill({ reserved: 0, free: 0 }));
  });
  expect(await scene.unitsGivenOut()).toEqual({ n1: 8, n2: 8, n3: 8 });
  // Every new node of a later test would make the scheduler try the losers again.
  await Promise.all((await scene.pods()).map(({ name = '' }) => cluster.api.delete(PODS, scene.ref(name))));
});

test('kill -9 loses nothing, and a pod that waited before it starts when a hold is released', async () => {
  const scene = await withNodes({ n1: 4, n2: 4 });
  await scene.hold('train', 'n1', 2);
  await scene.hold('idle', 'n1', 2);
  await scene.addVm('vm', { gpus: 3, claims: ['train', scene.template(1)] });
  await scene.runsOn('vm', 'n2');
  await scene.addPod('raw', { gpus: 1 });
  await scene.runsOn('raw', 'n2');
  await scene.order('large', 8);
  await scene.claimBecomes('large', { waiting: 'Capacity' });
  await scene.addPod('waiting', { gpus: 4 });
  await scene.isRefused('waiting');

  const before = await eventually(async () => {
    const ledger = await scene.ledger();
    expect(Object.values(ledger.nodes.n2)).toMatchObject([{ held: 3, raw: 1, reserved: 0 }]);
    expect(ledger.claims.map(({ phase }) => phase).sort()).toEqual([
      'Attached',
      'Attached',
      'Bound',
      'Pending',
    ]);
    return ledger;
  });
  const idle = await scene.claim('idle');
  await whileDown(async () => undefined);
  await eventually(async () => expect(await scene.ledger()).toEqual(before));

  await scene.hold('after', 'n1', 1);
  expect(await scene.claim('idle')).toEqual(idle);
  for (const name of ['idle', 'after']) await cluster.api.delete(GPU_CLAIMS, scene.ref(name));
  await scene.runsOn('waiting', 'n1');
});

test('while we are down, pods without GPUs are scheduled and GPU pods wait', async () => {
  const scene = await withNodes({ n1: 2 });
  await whileDown(async () => {
    await scene.addPod('gpu', { gpus: 1 });
    await scene.addPod('web', { gpus: {} });
    await scene.podBecomes('web', { running: true });
    const { uid } = await scene.pod('gpu');
    await eventually(async () => expect(await scene.events(uid)).toContain('FailedScheduling'));
    expect((await scene.pod('gpu')).node).toBeUndefined();
  });
  await scene.runsOn('gpu', 'n1');
});

test('a high-priority raw pod takes no hold and evicts no VM, but does preempt a raw pod', async () => {
  const scene = await withNodes({ n1: 2, n2: 2 });
  await scene.hold('idle', 'n1', 2);
  await scene.hold('train', 'n2', 2);
  await scene.addVm('vm', owner);
  const launcher = await scene.runsOn('vm', 'n2');

  await scene.addPod('first', { gpus: 2, spec: urgent });
  // The scheduler writes its refusal after it has tried to preempt, together with any nomination.
  expect((await scene.isRefused('first')).object.status?.nominatedNodeName).toBeUndefined();
  await cluster.api.delete(PODS, scene.ref('first'));

  await scene.addNode('n3', 2);
  await scene.addPod('low', { gpus: 2 });
  await scene.runsOn('low', 'n3');
  await scene.addPod('second', { gpus: 2, spec: urgent });
  await scene.runsOn('second', 'n3');
  expect((await scene.pods()).map(({ name }) => name).sort()).toEqual(['second', 'vm']);
  expect(await scene.pod('vm')).toMatchObject({ uid: launcher.uid, running: true });
  expect(await scene.claim('idle')).toMatchObject({ phase: 'Bound', node: 'n1' });
});

test('a pod preempts at its first attempt, before its claim has been made from its template', async () => {
  const scene = await withNodes({ n1: 1 });
  await scene.addPod('low', { gpus: 1 });
  await scene.runsOn('low', 'n1');
  await scene.addPod('high', { gpus: 1, claims: [scene.template(1)], spec: urgent });
  await scene.runsOn('high', 'n1');
  expect((await scene.pods()).map(({ name }) => name)).toEqual(['high']);
});

test('an order cannot take the GPUs for which a pod has preempted', async () => {
  const scene = await withNodes({ n1: 2 });
  await scene.addPod('low', { gpus: 2, finalizers: ['example.com/linger'] });
  await scene.runsOn('low', 'n1');
  await scene.addPod('high', { gpus: 2, spec: urgent });
  await scene.podBecomes('high', { object: { status: { nominatedNodeName: scene.full('n1') } } });
  await scene.order('late', 2);
  await scene.claimBecomes('late', { waiting: 'Capacity' });

  await cluster.api.patch(PODS, scene.ref('low'), { metadata: { finalizers: null } });
  await scene.runsOn('high', 'n1');
  expect(await scene.claim('late')).toMatchObject({ phase: 'Pending' });
});

test('eight 1-GPU pods on four empty 8-GPU nodes land on one node', async () => {
  const scene = await withNodes({ n1: 8, n2: 8, n3: 8, n4: 8 });
  await times(8, (index) => scene.addPod(`small-${index}`, { gpus: 1 }));
  await times(8, (index) => scene.podBecomes(`small-${index}`, { running: true }));
  expect(Object.values(await scene.unitsGivenOut())).toEqual([8]);
  await eventually(async () =>
    expect((await scene.gpuClass()).status).toMatchObject({ free: 24, maxFreePerNode: 8 }),
  );
});

test("a malformed annotation is explained in the scheduler's message, and the mended pod starts", async () => {
  const scene = await withNodes({ n1: 2 });
  await scene.hold('train', 'n1', 2);
  await scene.addPod('typo', { gpus: 2, annotations: { [ANNOTATION.claims]: 'train' } });
  await scene.podBecomes('typo', { refusal: expect.stringMatching(/JSON/) });
  const annotations = { [ANNOTATION.claims]: '[{"claim":"train"}]' };
  await cluster.api.patch(PODS, scene.ref('typo'), { metadata: { annotations } });
  await scene.runsOn('typo', 'n1');
});

test('a deleted claim outlasts its consumer, and a deleted class its claims', async () => {
  const scene = await withNodes({ n1: 2 });
  await scene.hold('train', 'n1', 2);
  await scene.addPod('owner', owner);
  await scene.runsOn('owner', 'n1');
  await eventually(async () => expect((await scene.gpuClass()).metadata?.finalizers).toHaveLength(1));
  await cluster.api.delete(GPU_CLAIMS, scene.ref('train'));
  await cluster.api.delete(GPU_CLASSES, { name: scene.full('l40s') });
  await scene.order('late');
  await scene.claimBecomes('late', { waiting: 'ClassDeleted' });
  expect(await scene.claim('train')).toMatchObject({ phase: 'Attached' });

  await cluster.api.delete(PODS, scene.ref('owner'));
  await scene.claimBecomes('late', { waiting: 'ClassNotFound' });
  expect(await scene.claim('train')).toBeUndefined();
});

test("what `scheduler-config` prints for the cluster's classes works, also when whole Nodes are sent", async () => {
  const scene = await withNodes({ n1: 2, n2: 4 });
  await scene.hold('train', 'n1', 2);
  const { stdout } = await gpuLedger([
    'scheduler-config',
    '--url',
    us.url,
    '--kubeconfig',
    cluster.kubeconfig,
  ]);
  const configuration = parse(stdout.replace('nodeCacheCapable: true', 'nodeCacheCapable: false'));
  const scheduler = await cluster.startScheduler({
    ...configuration,
    profiles: [{ schedulerName: 'printed' }],
  });

  const spec = { schedulerName: 'printed' };
  await scene.addPod('raw', { gpus: 2, spec });
  await scene.runsOn('raw', 'n2');
  await scene.addPod('owner', { ...owner, spec });
  expect((await scene.runsOn('owner', 'n1')).object.metadata?.annotations).toHaveProperty([
    ANNOTATION.boundBy,
  ]);
  await scheduler.stop();
});

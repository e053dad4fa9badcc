// Lending and reclaiming, with the chart's roles, webhooks, policies and bundled scheduler, and Kubernetes' own Job
// and quota controllers. kubelet and KubeVirt are stand-ins, and every borrower takes its whole notice to stop.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { asksToBorrow } from '../../src/api/borrower.js';
import { ANNOTATION, quotaKey } from '../../src/api/keys.js';
import { GPU_CLASSES, namespacedKind, PODS, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import { packagePath } from '../../src/runtime/package.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { BORROWING, MAY_BORROW, namespace, node, quota, resourceOf } from '../../src/sandbox/builders.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { eventually, useCluster } from './support/cluster.js';
import { withNode } from './support/givens.js';
import { longestWait, promisedWait, secondsUntilBound } from './support/owners-wait.js';
import { KUBEVIRT, Release } from './support/release.js';
import { type Scene, SCENE_RESOURCES } from './support/scene.js';

const ROUNDS = 20;
const NOTICE = 1;
const lending = { afterIdle: '1s', notice: `${NOTICE}s` };
const JOBS = namespacedKind('batch/v1', 'Job');
const example = (name: string) => packagePath('manifests', 'examples', name);

const cluster = useCluster({ crds: ['kubevirt'], users: [KUBEVIRT] });
let release: Release;
let us: Awaited<ReturnType<Release['runDeployment']>>;

const kubectl = async (...args) => expect(await cluster.kubectl(args)).toMatchObject({ code: 0 });

async function startUs() {
  us = await release.runDeployment();
  cluster.url = us.url;
  await us.until('a term', () => us.output().includes('"deciding"'));
}

beforeAll(async () => {
  const runtime = systemRuntime(silentLog, cluster.signal);
  startKubeletStandIn(cluster.api, runtime, { ignoresSigterm: ({ metadata }) => asksToBorrow(metadata) });
  startKubeVirtStandIn(cluster.apiFor(KUBEVIRT.token), runtime, {
    gate: ({ metadata }) => metadata.name === 'gated',
  });
  release = await Release.on(cluster);
  await release.apply({
    gpuResources: [resourceOf('l40s'), ...SCENE_RESOURCES.slice(0, 8)],
    evictions: true,
    rawGpus: 'forbidden',
    leaseDuration: '8s',
  });
  await Promise.all([
    startUs(),
    release.runScheduler(),
    cluster.startScheduler({}),
    cluster.startControllerManager(['job', 'resourcequota']),
  ]);
});

/** Its node has one GPU, which the claim `held` holds. */
async function withIdleHold() {
  const scene = await withNode(cluster, 1, { l40s: { lending } }, MAY_BORROW);
  await scene.hold('held', 'n1');
  return scene;
}

const isLent = (scene: Scene) =>
  eventually(
    async () => (await scene.pods()).some(({ running, object }) => running && asksToBorrow(object.metadata)),
    {
      what: `a borrower to run in ${scene.namespace}`,
    },
  );
const isGone = (scene: Scene, name: string) =>
  eventually(async () => (await scene.pods()).every((each) => each.name !== name));

interface Owner {
  readonly scene: Scene;
  start(): Promise<unknown>;
  /** The object with whose creation the wait began. */
  asker(): Promise<{ metadata? }>;
  stop(): Promise<unknown>;
}

/**
 * The Job controller doubles its delay after every failed pod, ignored or not, up to ten minutes. So this Job has a
 * pod waiting for each round from the start, and all of them compete with the owner.
 */
async function podAndJob(): Promise<Owner> {
  const scene = await withIdleHold();
  const job = parseAllDocuments(readFileSync(example('borrower.yaml'), 'utf8'))[1].toJS();
  job.spec.template.spec.containers[0].resources.limits = { [resourceOf(scene.full('l40s'))]: 1 };
  const spec = { ...job.spec, parallelism: ROUNDS + 1, backoffLimit: 0 };
  await cluster.create({ ...job, metadata: scene.ref('render'), spec });
  return {
    scene,
    start: () => scene.addPod('owner', { gpus: 1, claims: ['held'] }),
    asker: async () => (await scene.pod('owner')).object,
    stop: () => cluster.api.delete(PODS, scene.ref('owner')),
  };
}

async function twoVms(name = 'owner'): Promise<Owner> {
  const scene = await withIdleHold();
  await scene.addVm(name, { gpus: 0, claims: ['held'], runStrategy: 'Halted' });
  await scene.addVm('batch', { gpus: 1, ...BORROWING, runStrategy: 'Always' });
  return {
    scene,
    start: () => scene.setRunStrategy(name, 'Always'),
    asker: () => scene.vmi(name),
    stop: async () => {
      await scene.setRunStrategy(name, 'Halted');
      await eventually(async () => !(await scene.vmi(name)));
    },
  };
}

/** The pods that we deleted, each of which must have had the notice and the mark. */
function victimsAmong(versions): Set<string> {
  const stopping = versions.filter(
    ({ metadata }) => asksToBorrow(metadata) && metadata.deletionGracePeriodSeconds,
  );
  for (const { metadata, status } of stopping) {
    expect(metadata.deletionGracePeriodSeconds).toBe(NOTICE);
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: 'DisruptionTarget', status: 'True', reason: 'GPUsReclaimed' }),
    );
  }
  return new Set(stopping.map(({ metadata }) => metadata.uid));
}

test(`a pod and a VM each start ${ROUNDS} times, though their borrowers keep coming back and we are killed`, async () => {
  const owners = await Promise.all([podAndJob(), twoVms()]);
  const versions = await Promise.all(owners.map(({ scene }) => scene.versionsOf(PODS)));
  const waits = owners.map((): number[] => []);
  let ledSince = timestamp(0);

  for (let round = 0; round < ROUNDS; round++) {
    await Promise.all(owners.map(({ scene }) => isLent(scene)));
    await Promise.all(owners.map((owner) => owner.start()));
    if (round === ROUNDS / 2) {
      await eventually(() => versions.some((all) => victimsAmong(all()).size > round));
      await us.stop('SIGKILL');
      await startUs();
      ledSince = timestamp(Date.now());
    }
    await Promise.all(
      owners.map(async ({ scene, asker, stop }, index) => {
        const { object } = await scene.runsOn('owner', 'n1');
        const since = [(await asker()).metadata.creationTimestamp, ledSince].sort().at(-1);
        waits[index].push(secondsUntilBound(object, since));
        if (round === ROUNDS - 1) return;
        await stop();
        await isGone(scene, 'owner');
      }),
    );
  }

  for (const [index, seconds] of waits.entries()) {
    expect(Math.max(...seconds)).toBeLessThanOrEqual(longestWait(NOTICE));
    expect(seconds.toSorted((a, b) => a - b)[ROUNDS / 2]).toBeLessThanOrEqual(promisedWait(NOTICE));
    expect(victimsAmong(versions[index]()).size).toBe(ROUNDS);
  }
  // During its delay, the Job controller of Kubernetes 1.34 counts no pod while another is ready. None is now.
  await eventually(async () =>
    expect((await owners[0].scene.pods()).filter(({ object }) => object.metadata.deletionTimestamp)).toEqual(
      [],
    ),
  );
  await eventually(async () => {
    const { status } = await cluster.api.get(JOBS, owners[0].scene.ref('render'));
    expect([status.failed, status.uncountedTerminatedPods, status.conditions]).toEqual([
      undefined,
      {},
      undefined,
    ]);
  });
}, 600_000);

test.concurrent(
  "the example's Job runs on an idle hold, and is back after an eviction and the Job controller's delay",
  async () => {
    const ref = { namespace: 'tenant-batch', name: 'render' };
    const running = () =>
      eventually(
        async () =>
          (await listAll(cluster.api, PODS, ref)).find(({ status }) => status.phase === 'Running') ?? false,
      );
    await cluster.create(node('n1', 2), namespace('tenant-acme'));
    await kubectl('apply', ...['1-class.yaml', '3-claim.yaml'].flatMap((name) => ['-f', example(name)]));
    await cluster.api.patch(GPU_CLASSES, { name: 'l40s' }, { spec: { lending } });
    await kubectl('apply', '-f', example('borrower.yaml'));
    const first = await running();

    await kubectl('apply', '-f', example('4-pod.yaml'));
    await kubectl('-n', 'tenant-acme', 'wait', 'pod/notebook', '--for=condition=Ready', '--timeout=60s');
    await kubectl('-n', 'tenant-acme', 'delete', 'pod/notebook');
    const second = await running();
    expect(second.metadata.uid).not.toBe(first.metadata.uid);
    await cluster.api.patch(PODS, second.metadata, { status: { phase: 'Succeeded' } }, 'status');
    await kubectl('-n', ref.namespace, 'wait', 'job/render', '--for=condition=Complete', '--timeout=60s');
    expect((await cluster.api.get(JOBS, ref)).status.failed).toBeUndefined();
  },
);

test.concurrent('an owner that comes through the gate has its borrower evicted too', async () => {
  const { scene, start } = await twoVms('gated');
  const versions = await scene.versionsOf(PODS);
  await isLent(scene);
  await start();
  const { object } = await scene.runsOn('gated', 'n1');
  expect(versions(object.metadata.name)[0].spec.schedulingGates).toHaveLength(1);
  expect(object.metadata.annotations[ANNOTATION.pinnedTo]).toBe(scene.full('n1'));
  expect(secondsUntilBound(object)).toBeLessThanOrEqual(longestWait(NOTICE));
  await scene.isRefused('batch');
  expect(victimsAmong(versions()).size).toBe(1);
});

test.concurrent(
  "Kubernetes' quota on the resource name limits a namespace's borrowers, and they use up no budget",
  async () => {
    const scene = await withNode(cluster, 4, { l40s: { lending } }, MAY_BORROW);
    const className = scene.full('l40s');
    const [raw, ours] = [`requests.${resourceOf(className)}`, quotaKey(className)];
    const used = (expected) =>
      eventually(async () =>
        expect((await cluster.api.get(RESOURCE_QUOTAS, scene.ref('gpus'))).status.used).toEqual(expected),
      );
    await cluster.create(quota(scene.namespace, { [raw]: '2', [ours]: '2' }));
    await used({ [raw]: '0' });
    await eventually(() => scene.addPod('first', { gpus: 2, ...BORROWING }));
    await scene.runsOn('first', 'n1');
    await expect(scene.addPod('second', { gpus: 1, ...BORROWING })).rejects.toThrow('exceeded quota');
    await scene.hold('own', 'n1', 2);
    await used({ [raw]: '2', [ours]: '2' });
  },
);

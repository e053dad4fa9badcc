// Earmarks and groups, with the chart's roles, webhooks, policies and bundled scheduler, and Kubernetes' own Job
// controller and garbage collector under their own roles. The tenant has the role `admin`. kubelet is a stand-in.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { LABEL } from '../../src/api/keys.js';
import * as kinds from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { packagePath } from '../../src/runtime/package.js';
import { claim, namespace, node, pod, resourceOf } from '../../src/sandbox/builders.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { Release } from './support/release.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';
import { FAULTY, startWriteFaults } from './support/write-faults.js';

const { clusterKind, GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, NAMESPACES, PODS } = kinds;
const CLUSTER_ROLES = clusterKind('rbac.authorization.k8s.io/v1', 'ClusterRole');
const RACK = 'example.com/rack';
const IN_A_RACK = { topologyKey: RACK };

const cluster = useCluster({ crds: [], standIns: true, users: [{ name: 'tenant', token: 'tenant' }] });
let release: Release;
let us: Awaited<ReturnType<Release['runDeployment']>>;

const range = (length: number) => Array.from({ length }, (_, index) => index);
const tenant = () => cluster.apiFor('tenant');
const order = (group) => tenant().create(GPU_CLAIM_GROUPS, group);
const inRack = (name: string) => ({ labels: { [RACK]: name[0] } });
const kubectl = async (...args) => expect(await cluster.kubectl(args)).toMatchObject({ code: 0 });
const oneGpu = (scene: Scene, name = 'small', options = {}) =>
  claim(name, 1, { namespace: scene.namespace, className: scene.full('l40s'), ...options });

async function startUs() {
  await us?.stop('SIGTERM');
  us = await release.runDeployment();
  cluster.url = us.url;
  await us.until('a term', () => us.output().includes('"deciding"'));
}

/** Each node has 8 GPUs, and the first letter of its name is its rack. */
async function open(nodes: string[], classes = {}) {
  const scene = await Scene.open(cluster, classes);
  await Promise.all(nodes.map((name) => scene.addNode(name, 8, inRack(name))));
  return scene;
}

beforeAll(async () => {
  release = await Release.on(cluster);
  await release.apply({
    gpuResources: [resourceOf('l40s'), ...SCENE_RESOURCES.slice(0, 24)],
    evictions: true,
    leaseDuration: '8s',
    crds: { usage: true },
  });
  await Promise.all([
    release.runScheduler(),
    cluster.startScheduler({}),
    cluster.startControllerManager(
      ['clusterrole-aggregation', 'garbagecollector', 'job', 'namespace'],
      ['--use-service-account-credentials'],
    ),
    kubectl('create', 'clusterrolebinding', 'tenant', '--clusterrole=admin', '--user=tenant'),
  ]);
  await eventually(() => tenant().list(GPU_CLAIM_GROUPS));
});

test("with the last release's role, which cannot read groups, a pod waits for its claim and then runs", async () => {
  const ref = { name: 'gpu-ledger' };
  const { rules } = await cluster.api.get(CLUSTER_ROLES, ref);
  const released = rules.map((rule) => ({
    ...rule,
    resources: rule.resources.filter((name) => !name.startsWith('gpuclaimgroups')),
  }));
  await cluster.api.patch(CLUSTER_ROLES, ref, { rules: released });
  try {
    await startUs();
    await podComesBeforeItsClaim();
  } finally {
    await cluster.api.patch(CLUSTER_ROLES, ref, { rules });
    await startUs();
  }
});

/** The claim has a name that a member could have, so admission looks for a group. */
async function podComesBeforeItsClaim() {
  const scene = await open(['a1']);
  await scene.addPod('early', { gpus: 1, claims: ['train-0'] });
  await scene.order('train-0');
  await scene.runsOn('early', 'a1');
}

test('an 8-GPU order starves behind a stream of small pods, and with reserveAfter gets in when those there have ended', async () => {
  const scene = await open(['a1']);
  const AT_ONCE = 7;
  const small = (index: number) => `small-${index}`;
  const replace = async (index: number) => {
    await scene.addPod(small(index + AT_ONCE), { gpus: 1 });
    await cluster.api.delete(PODS, scene.ref(small(index)));
  };
  await Promise.all(range(AT_ONCE).map((index) => scene.addPod(small(index), { gpus: 1 })));
  await Promise.all(range(AT_ONCE).map((index) => scene.runsOn(small(index), 'a1')));
  await scene.order('large', 8);
  for (const index of range(AT_ONCE)) {
    await replace(index);
    await scene.runsOn(small(index + AT_ONCE), 'a1');
  }
  await scene.claimBecomes('large', { phase: 'Pending', waiting: 'Capacity', queuePosition: 1 });

  await cluster.api.patch(GPU_CLASSES, { name: scene.full('l40s') }, { spec: { reserveAfter: '1s' } });
  await eventually(async () =>
    expect((await attempt(cluster, oneGpu(scene))).warnings).toContain('Earmarked'),
  );
  const versions = await scene.versionsOf(PODS);
  for (const index of range(AT_ONCE).map((each) => each + AT_ONCE)) {
    expect(await scene.claim('large')).toMatchObject({ phase: 'Pending' });
    await replace(index);
    await scene.isRefused(small(index + AT_ONCE));
  }
  await scene.claimBecomes('large', { phase: 'Bound', node: 'a1' });
  const behind = range(AT_ONCE).map((index) => small(index + 2 * AT_ONCE));
  expect(behind.flatMap(versions).filter(({ spec }) => spec.nodeName)).toEqual([]);

  await cluster.api.delete(GPU_CLAIMS, scene.ref('large'));
  await Promise.all(behind.map((name) => scene.runsOn(name, 'a1')));
});

describe('twenty groups race for room for five', () => {
  const NODES = [...'abcde'].flatMap((rack) => [`${rack}1`, `${rack}2`]);

  async function race(scene: Scene, midway?: (claims: () => object[]) => Promise<void>) {
    const [claims, records] = await Promise.all(
      [GPU_CLAIMS, WORKLOADS].map((kind) => scene.versionsOf(kind)),
    );
    await Promise.all([
      midway?.(claims),
      ...range(20).map((index) => order(scene.newGroup(`g${index}`, 2, 8, IN_A_RACK))),
    ]);
    const whole = await eventually(async () => {
      const groups = await scene.groups();
      const waiting = groups.filter(({ phase, waiting }) => phase === 'Pending' && waiting === 'Capacity');
      const ready = groups.filter(({ phase, readyReplicas }) => phase === 'Bound' && readyReplicas === 2);
      expect([ready.length, waiting.length]).toEqual([5, 15]);
      return ready;
    });
    expect(whole.flatMap(({ nodes }) => nodes).sort()).toEqual(NODES);
    for (const { nodes, domain } of whole) expect(nodes.map((name) => name[0])).toEqual([domain, domain]);

    // Not for a moment has any other claim had a node, or a usage record.
    const members = whole.flatMap((group) => group.members);
    const held = () => claims().filter(({ status }) => status?.nodeName);
    await eventually(() => {
      expect(new Set(held().map(({ metadata, status }) => `${metadata.name} ${status.nodeName}`))).toEqual(
        new Set(members.map(({ name, nodeName }) => `${name} ${nodeName}`)),
      );
      expect(new Set(records().map(({ metadata }) => metadata.name))).toEqual(
        new Set(members.map(({ name }) => `gpu-${name}`)),
      );
    });
  }

  test('five are whole, and fifteen hold nothing', async () => race(await open(NODES)));

  test('also after a kill -9 of the leader between two members of a group', async () => {
    const scene = await open(NODES);
    await cluster.api.patch(NAMESPACES, { name: scene.namespace }, { metadata: { labels: FAULTY } });
    const fail = await startWriteFaults(cluster);
    const bindsSecond = ({ object }) => object.metadata.name.endsWith('-1') && object.status?.nodeName;
    const fault = fail(scene.namespace, bindsSecond, Infinity);
    await race(scene, async (claims) => {
      await eventually(() => claims().some(({ status }) => status?.phase === 'Bound'));
      await us.stop('SIGKILL');
      const bound = (await scene.claims()).filter(({ phase }) => phase === 'Bound');
      expect(new Set(bound.map(({ name }) => name.at(-1)))).toEqual(new Set('0'));
      fault.left = 0;
      await startUs();
    });
  });
});

test('a member whose node dies is replaced in its rack, and nowhere else', async () => {
  const scene = await open(['b1', 'b2']);
  await order(scene.newGroup('train', 2, 8, IN_A_RACK));
  const { nodes } = await scene.groupBecomes('train', { readyReplicas: 2, domain: 'b' });
  await scene.addPod('worker', { gpus: 8, claims: ['train-0'] });
  await scene.runsOn('worker', nodes[0]);
  await Promise.all(['a1', 'b3'].map((name) => scene.addNode(name, 8, inRack(name))));

  await scene.failNode(nodes[0], 10);
  await scene.groupBecomes('train', { phase: 'Degraded', readyReplicas: 1 });
  await cluster.api.delete(PODS, scene.ref('worker'), { gracePeriodSeconds: 0 });
  await scene.addPod('worker', { gpus: 8, claims: ['train-0'] });
  await scene.runsOn('worker', 'b3');
  await scene.groupBecomes('train', { phase: 'Bound', readyReplicas: 2, nodes: ['b3', nodes[1]] });

  await scene.failNode(nodes[1], 10);
  await scene.groupBecomes('train', { phase: 'Degraded', readyReplicas: 1 });
  await scene.claimBecomes('train-1', { phase: 'Lost', waiting: expect.any(String) });
  expect(await scene.unitsGivenOut()).toEqual({ b3: 8 });
  await scene.addNode('b4', 8, inRack('b4'));
  await scene.groupBecomes('train', { phase: 'Bound', readyReplicas: 2, nodes: ['b3', 'b4'] });
});

test("the example's Job runs on its group, ends, and runs again on the same nodes", async () => {
  const ref = { namespace: 'tenant-acme', name: 'pretrain' };
  const apply = (name) => kubectl('apply', '-f', packagePath('manifests', 'examples', name));
  const nodes = ['a1', 'b1', 'b2', 'b3'].map((name) => node(name, 8, inRack(name)));
  await cluster.create(namespace(ref.namespace), ...nodes);
  await apply('1-class.yaml');
  const run = async () => {
    await apply('training.yaml');
    const pods = await eventually(async () => {
      const all = await listAll(cluster.api, PODS, ref);
      expect(all.map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
      return all;
    });
    for (const { metadata } of pods)
      await cluster.api.patch(PODS, metadata, { status: { phase: 'Succeeded' } }, 'status');
    await kubectl('-n', ref.namespace, 'wait', 'job/pretrain', '--for=condition=Complete', '--timeout=60s');
    await kubectl('-n', ref.namespace, 'delete', 'job/pretrain');
    return Object.fromEntries(pods.map(({ spec }) => [spec.hostname, spec.nodeName]));
  };

  const first = await run();
  const { status } = await cluster.api.get(GPU_CLAIM_GROUPS, ref);
  expect(status.domain).toBe('b');
  expect(first).toEqual(Object.fromEntries(status.members.map(({ name, nodeName }) => [name, nodeName])));
  expect(await run()).toEqual(first);
});

describe('a group', () => {
  let scene: Scene;
  const granted = async (name: string, options = {}) => {
    await order(scene.newGroup(name, 2, 1, options));
    return scene.groupBecomes(name, { phase: 'Bound', readyReplicas: 2 });
  };
  const membersOf = async (group: string) =>
    (await scene.claims()).filter(({ labels }) => labels?.[LABEL.group] === group);
  const areGone = (group: string) => eventually(async () => expect(await membersOf(group)).toEqual([]));

  beforeAll(async () => void (scene = await open(['a1', 'a2'])));

  test('that will wait is admitted with a warning', async () => {
    const warnings = async (replicas) => (await attempt(cluster, scene.newGroup('a', replicas, 8))).warnings;
    expect(await warnings(3)).toContain('this group will wait (Capacity): It is larger than the fleet');
    expect(await warnings(2)).toBe('');
  });

  test('has members that its tenant can label and delete, but not forge, free or edit', async () => {
    const { uid, members } = await granted('kept');
    await scene.hold('plain', 'a1');
    const owner = { apiVersion: GPU_CLAIM_GROUPS.apiVersion, kind: 'GPUClaimGroup', name: 'kept', uid };
    const [labels, ownerReferences] = [{ [LABEL.group]: 'kept' }, [owner]];
    const outcome = async (name, patch, options = {}) =>
      (await attempt(cluster, oneGpu(scene, name, options), { token: 'tenant', patch })).outcome;
    for (const [name, patch, refusal, options] of [
      ['new', undefined, 'the label', { labels }],
      ['new', undefined, 'as the owner', { ownerReferences }],
      ['plain', { metadata: { labels } }, 'the label'],
      ['plain', { metadata: { ownerReferences } }, 'as the owner'],
      ['kept-0', { metadata: { labels: null } }, 'the label'],
      ['kept-0', { metadata: { labels: { [LABEL.group]: 'other' } } }, 'the label'],
      ['kept-0', { metadata: { ownerReferences: null } }, 'as the owner'],
      ['kept-0', { metadata: { ownerReferences: [{ ...owner, uid: 'other' }] } }, 'as the owner'],
      ['kept-0', { spec: { count: 2 } }, 'the spec of a member'],
      ['kept-0', { spec: { duration: '1h' } }, 'the spec of a member'],
      ['kept-0', { metadata: { labels: { team: 'a' } } }, 'admitted'],
      ['plain', { spec: { count: 2 } }, 'admitted'],
    ])
      expect(await outcome(name, patch, options)).toContain(refusal);
    const grant = tenant().patch(GPU_CLAIM_GROUPS, scene.ref('kept'), { status: { domain: 'b' } }, 'status');
    await expect(grant).rejects.toMatchObject({ status: 403 });

    await tenant().delete(GPU_CLAIMS, scene.ref('kept-0'));
    const remade = expect.objectContaining({ uid: expect.not.stringMatching(members[0].uid) });
    await scene.groupBecomes('kept', { phase: 'Bound', readyReplicas: 2, members: [remade, members[1]] });
  });

  test('with an end caps the grace of its pods, and that end is edited for all members', async () => {
    const { allocation } = await granted('dated', { duration: '1h' });
    const gpus = { [resourceOf(scene.full('l40s'))]: 1 };
    const spec = { terminationGracePeriodSeconds: 3600 };
    const consumer = pod('p', { namespace: scene.namespace, gpus, claims: ['dated-1'], spec });
    expect((await attempt(cluster, consumer)).spec.terminationGracePeriodSeconds).toBe(300);

    await tenant().patch(GPU_CLAIM_GROUPS, scene.ref('dated'), { spec: { duration: '2h' } });
    const terms = async () =>
      (await membersOf('dated')).map(
        (member) => Date.parse(member.allocation.until) - Date.parse(allocation.from),
      );
    await eventually(async () => expect(await terms()).toEqual([7_200_000, 7_200_000]));
  });

  test.each(['background', 'foreground', 'orphan'])(
    'that is deleted with --cascade=%s takes its members with it, each when its consumer is done',
    async (name) => {
      const { nodes } = await granted(name);
      await scene.addPod(name, { gpus: 1, claims: [`${name}-0`] });
      await scene.runsOn(name, nodes[0]);
      await kubectl(
        '-n',
        scene.namespace,
        'delete',
        `gpuclaimgroup/${name}`,
        `--cascade=${name}`,
        '--timeout=60s',
      );
      await eventually(async () =>
        expect(await membersOf(name)).toMatchObject([
          { name: `${name}-0`, phase: 'Attached', deletionTimestamp: expect.any(String) },
        ]),
      );
      await cluster.api.delete(PODS, scene.ref(name));
      await areGone(name);
      expect(await scene.record(`${name}-0`)).toBeUndefined();
    },
  );

  test('that is restored with its old status ends with the same members, once', async () => {
    await granted('saved', IN_A_RACK);
    const { status } = await cluster.api.get(GPU_CLAIM_GROUPS, scene.ref('saved'));
    await tenant().delete(GPU_CLAIM_GROUPS, scene.ref('saved'));
    await areGone('saved');
    await us.stop('SIGTERM');
    await order(scene.newGroup('saved', 2, 1, IN_A_RACK));
    await cluster.api.patch(GPU_CLAIM_GROUPS, scene.ref('saved'), { status }, 'status');
    const versions = await scene.versionsOf(GPU_CLAIMS);
    await startUs();

    await eventually(async () => {
      const members = await membersOf('saved');
      expect(members).toMatchObject([0, 1].map((index) => ({ name: `saved-${index}`, phase: 'Bound' })));
      expect((await scene.groups()).find(({ name }) => name === 'saved')).toMatchObject({
        phase: 'Bound',
        members: members.map(({ name, uid, nodeName }) => ({ name, uid, nodeName })),
      });
    });
    expect(new Set(['saved-0', 'saved-1'].flatMap(versions).map(({ metadata }) => metadata.uid)).size).toBe(
      2,
    );
  });

  test("whose members exceed a quota's count of claims holds nothing, and gets a Warning", async () => {
    const tight = await open(['a1']);
    const [hard, used] = ['1', '0'].map((most) => ({ 'count/gpuclaims.gpu.cozystack.io': most }));
    const quota = await cluster.api.create(kinds.RESOURCE_QUOTAS, {
      metadata: tight.ref('count'),
      spec: { hard },
    });
    await cluster.api.patch(kinds.RESOURCE_QUOTAS, quota.metadata, { status: { hard, used } }, 'status');
    const { metadata } = await order(tight.newGroup('many', 2, 1));
    await eventually(async () => expect(await tight.events(metadata.uid)).toContain('ClaimMissing'));
    await tight.groupBecomes('many', { phase: 'Pending', waiting: 'ClaimMissing' });
    expect(await tight.unitsGivenOut()).toEqual({});
  });

  test('goes with its namespace', async () => {
    const ref = { name: scene.namespace };
    await cluster.api.delete(NAMESPACES, ref);
    await eventually(async () =>
      expect(await unlessMissing(cluster.api.get(NAMESPACES, ref))).toBeUndefined(),
    );
  });
});

test('without the CRD of groups, their members are deleted, and a pod waits for its claim and then runs', async () => {
  await kubectl('delete', 'crd/gpuclaimgroups.gpu.cozystack.io');
  await startUs();
  await podComesBeforeItsClaim();
  await eventually(async () => {
    const members = await listAll(cluster.api, GPU_CLAIMS, { labelSelector: LABEL.group });
    expect(members.filter(({ metadata }) => !metadata.deletionTimestamp)).toEqual([]);
  });
});

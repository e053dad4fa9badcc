// Writes that a real API server refuses, and what it really answers.
import { beforeAll, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { hasStatus } from '../../src/kube/api.js';
import { eventually, useCluster } from './support/cluster.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';

const cluster = useCluster({ scheduler: 'extender', resources: SCENE_RESOURCES, standIns: true });
beforeAll(() => cluster.serve());

/** Denies some requests in a scene's namespace. `probe` is one of them, which shows when that has begun. */
async function deny(scene, rule, expression, probe) {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: scene.namespace };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': scene.namespace } },
    resourceRules: [{ apiVersions: ['*'], ...rule }],
  };
  const validations = [{ expression: `!(${expression})`, message: 'denied by a policy' }];
  const objects = [
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec: { matchConstraints, validations } },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  ];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
  expect(await cluster.kubectl(['create', '-f', '-'], list)).toMatchObject({ stderr: '' });
  await eventually(() => expect(probe()).rejects.toThrow('denied by a policy'));
}

const refusalsOf = async (scene, uid) =>
  (await scene.events(uid)).filter((reason) => reason === 'WriteRefused');

test("a pod whose Binding is denied gives its template claim's GPU to the next order", async () => {
  const scene = await Scene.open(cluster);
  await scene.addNode('n1', 1);
  const probe = () =>
    cluster.api.post(PODS, scene.ref('none'), 'binding', {
      metadata: { name: 'none' },
      target: { name: 'n' },
    });
  await deny(scene, { apiGroups: [''], resources: ['pods/binding'], operations: ['CREATE'] }, 'true', probe);
  await scene.addPod('denied', { gpus: 1, claims: [scene.template()] });
  await scene.claimBecomes('denied-gpu-0', { phase: 'Pending', waiting: 'WriteRefused' });
  await scene.hold('order', 'n1');
  await eventually(async () =>
    expect(await refusalsOf(scene, (await scene.pod('denied')).uid)).toHaveLength(1),
  );
});

test("thirty old orders whose updates are denied do not keep a neighbour's order from the only node", async () => {
  const scene = await Scene.open(cluster);
  await Promise.all(Array.from({ length: 30 }, (_, index) => scene.order(`old-${index}`, 8)));
  await eventually(async () =>
    expect((await scene.claims()).filter(({ waiting }) => waiting)).toHaveLength(30),
  );
  const rule = {
    apiGroups: ['gpu.cozystack.io'],
    resources: ['gpuclaims', 'gpuclaims/status'],
    operations: ['UPDATE'],
  };
  const probe = () => cluster.api.patch(GPU_CLAIMS, scene.ref('old-0'), {});
  await deny(scene, rule, "object.metadata.name.startsWith('old-')", probe);
  await scene.order('order');
  await scene.addNode('n1', 8);
  await scene.claimBecomes('order', { phase: 'Bound', node: 'n1' });
});

test("a claim that has reached etcd's size limit says so, and keeps no GPUs", async () => {
  const scene = await Scene.open(cluster);
  await scene.order('huge', 8);
  await scene.claimBecomes('huge', { waiting: 'Capacity' });
  const pad = (size) => {
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', uid: 'none', name: 'x'.repeat(size) }];
    return cluster.api.patch(GPU_CLAIMS, scene.ref('huge'), { metadata: { ownerReferences } });
  };
  for (let [size, step] = [2 ** 20, 2 ** 19]; step >= 8; step /= 2) {
    const fits = await pad(size + step).catch((error) =>
      hasStatus(error, 500, 413) ? false : Promise.reject(error),
    );
    if (fits) size += step;
  }
  await scene.order('order');
  await scene.addNode('n1', 8);
  await scene.claimBecomes('order', { phase: 'Bound', node: 'n1' });
  await eventually(async () =>
    expect(await refusalsOf(scene, (await scene.claim('huge')).uid)).not.toEqual([]),
  );
});

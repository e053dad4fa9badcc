import { expect } from '@jest/globals';
import { quotaKey } from '../../../src/api/keys.js';
import { GPU_CLAIMS } from '../../../src/api/kinds.js';
import { claim, quota } from '../../../src/sandbox/builders.js';
import { type Cluster, eventually } from './cluster.js';
import { type ClassSpecs, Scene } from './scene.js';

/** A scene with the one node `n1`. */
export async function withNode(
  cluster: Cluster,
  gpus: Parameters<Scene['addNode']>[1],
  classes: ClassSpecs = {},
  labels = {},
) {
  const scene = await Scene.open(cluster, classes, labels);
  await scene.addNode('n1', gpus);
  return scene;
}

/** Resolves once gpu-ledger has seen the budgets made so far: only then is an order above them told so. */
export async function budgetsApply(scene: Scene, waiting = /^Budget$/) {
  const ref = scene.ref('probe');
  await scene.cluster.create(
    claim('probe', 1000, { namespace: scene.namespace, className: scene.full('l40s') }),
  );
  await eventually(async () => {
    const { status } = await scene.cluster.api.get(GPU_CLAIMS, ref);
    expect(status?.conditions?.find(({ type }) => type === 'Waiting')?.reason).toMatch(waiting);
  });
  await scene.cluster.api.delete(GPU_CLAIMS, ref);
}

export async function limit(scene: Scene, units: number) {
  await scene.cluster.create(quota(scene.namespace, { [quotaKey(scene.full('l40s'))]: String(units) }));
  await budgetsApply(scene);
}

/** A volume that is bound, and can be reached from one node only. */
export async function localVolume(scene: Scene, node: string) {
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const onNode = {
    matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [scene.full(node)] }],
  };
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: scene.full('disk') },
    spec: {
      ...spec,
      capacity: { storage: '1Gi' },
      local: { path: '/disk' },
      claimRef: scene.ref('disk'),
      nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
    },
  };
  const volumeClaim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { ...scene.ref('disk'), annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    spec: { ...spec, volumeName: scene.full('disk'), resources: { requests: { storage: '1Gi' } } },
  };
  await scene.cluster.create(volume, volumeClaim);
  return { volumes: [{ name: 'disk', persistentVolumeClaim: { claimName: 'disk' } }] };
}

export function priorityClass(name: string, value: number, more = {}) {
  return { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name }, value, ...more };
}

// Sets, budgets, nodes, volumes, failed writes and the gate, on a real control plane with two schedulers.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION, LABEL, quotaKey, SCHEDULING_GATE } from '../../src/api/keys.js';
import { GPU_CLAIMS, NAMESPACES, NODES, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { eventually, useCluster } from './support/cluster.js';
import { limit, localVolume, withNode } from './support/givens.js';
import { Scene, SCENE_RESOURCES } from './support/scene.js';
import { FAULTY, startWriteFaults } from './support/write-faults.js';

const cluster = useCluster({
  crds: ['gpu', 'kubevirt', 'usage'],
  scheduler: 'extender',
  resources: SCENE_RESOURCES,
  standIns: { gate: (vmi) => vmi.metadata?.labels?.gated === 'true' },
});
let fail: Awaited<ReturnType<typeof startWriteFaults>>;

beforeAll(async () => {
  await cluster.startScheduler({ profiles: [{ schedulerName: 'plain' }] });
  await cluster.serve(['--refusal-grace', '3s']);
  fail = await startWriteFaults(cluster);
});

const ENTRANCES = [
  { entrance: 'the extender', gated: false, schedulerName: 'default-scheduler' },
  { entrance: 'the gate, with no extender', gated: true, schedulerName: 'plain' },
  { entrance: 'the gate and the extender', gated: true, schedulerName: 'default-scheduler' },
];

describe.each(ENTRANCES)('through $entrance', ({ gated, schedulerName }) => {
  const start = (
    scene: Scene,
    claims: (string | object)[],
    { spec = {}, ...more }: Partial<Parameters<Scene['addVm']>[1]> = {},
  ) =>
    scene.addVm('vm', {
      gpus: claims.length,
      claims,
      labels: { gated: String(gated) },
      spec: { schedulerName, ...spec },
      ...more,
    });

  async function waits(scene: Scene, claimName: string, waiting: string, message = /./) {
    await scene.claimBecomes(claimName, { waiting, message: expect.stringMatching(message) });
    await (gated ? scene.podBecomes('vm', { gated }) : scene.isRefused('vm'));
  }

  async function startsOn(scene: Scene, node: string, ...claims: string[]) {
    const { uid, object } = await scene.runsOn('vm', node);
    expect(object.metadata?.annotations?.[ANNOTATION.pinnedTo]).toBe(gated ? scene.full(node) : undefined);
    for (const name of claims)
      await scene.claimBecomes(name, {
        phase: 'Attached',
        node,
        attachedTo: { vmi: 'vm', podUID: uid },
        waiting: undefined,
      });
  }

  test.concurrent('a split set waits until one node can take it whole', async () => {
    const scene = await withNode(cluster, 2);
    await scene.addNode('n2', { l40s: 0, h100: 2 });
    await scene.hold('a', 'n1');
    await scene.hold('b', 'n2', 1, 'h100');
    await start(scene, ['a', 'b'], { gpus: { l40s: 1, h100: 1 } });
    await waits(scene, 'a', 'Capacity', /GPUClaim a \(Attached, \S+n1\).*GPUClaim b \(Attached, \S+n2\)/);
    await scene.addNode('both', { l40s: 2, h100: 2 });
    await startsOn(scene, 'both', 'a', 'b');
  });

  test.concurrent(
    'a standing claim moves to make room for a template claim, which goes with the VMI',
    async () => {
      const scene = await withNode(cluster, 1);
      await scene.hold('a', 'n1');
      await scene.addNode('n2', 2);
      await start(scene, ['a', scene.template()]);
      await startsOn(scene, 'n2', 'a', 'vm-gpu-1');
      expect(await scene.claim('vm-gpu-1')).toMatchObject({
        labels: { [LABEL.templateClaim]: 'true' },
        ownerReferences: [{ uid: (await scene.vmi('vm'))?.metadata?.uid }],
      });
      await scene.setRunStrategy('vm', 'Halted');
      await eventually(async () =>
        expect(await scene.claims()).toMatchObject([{ name: 'a', phase: 'Bound', node: 'n2' }]),
      );
    },
  );

  test.concurrent("a tenant's own claim is not taken for a template claim", async () => {
    const scene = await withNode(cluster, 4);
    await scene.hold('a', 'n1');
    await scene.hold('vm-gpu-1', 'n1');
    await start(scene, ['a', scene.template()]);
    await waits(scene, 'a', 'NameTaken', /vm-gpu-1/);
    expect(await scene.claim('vm-gpu-1')).toMatchObject({ phase: 'Bound' });
    await cluster.api.delete(GPU_CLAIMS, scene.ref('vm-gpu-1'));
    await startsOn(scene, 'n1', 'a', 'vm-gpu-1');
  });

  test.concurrent(
    'a set over budget waits whole and unbilled, and starts when the budget is raised',
    async () => {
      const scene = await withNode(cluster, 4);
      const key = quotaKey(scene.full('l40s'));
      await limit(scene, 1);
      await start(scene, [scene.template(), scene.template()]);
      for (const name of ['vm-gpu-0', 'vm-gpu-1']) {
        await waits(scene, name, 'Budget', new RegExp(key));
        expect([(await scene.claim(name))?.phase, await scene.record(name)]).toEqual(['Pending', undefined]);
      }
      await eventually(async () =>
        expect(await scene.events((await scene.vmi('vm'))?.metadata?.uid)).toContain('Budget'),
      );
      await cluster.api.patch(RESOURCE_QUOTAS, scene.ref('gpus'), { spec: { hard: { [key]: '2' } } });
      await startsOn(scene, 'n1', 'vm-gpu-0', 'vm-gpu-1');
    },
  );

  test.concurrent('a vGPU waits until its namespace is entitled', async () => {
    const scene = await withNode(cluster, 2, { l40s: { mode: 'vgpu', profile: 'L40S-24Q' } });
    await start(scene, [scene.template()]);
    await waits(scene, 'vm-gpu-0', 'NotEntitled');
    await cluster.api.patch(
      NAMESPACES,
      { name: scene.namespace },
      { metadata: { labels: { [LABEL.vgpuEntitlement]: 'true' } } },
    );
    await startsOn(scene, 'n1', 'vm-gpu-0');
  });

  test.concurrent('a VM leaves a node that has been NotReady for a minute', async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await scene.failNode('n1', 1);
    await scene.addNode('n2', 2);
    expect(await scene.claim('a')).toMatchObject({ phase: 'Bound', node: 'n1' });
    await start(scene, ['a']);
    await startsOn(scene, 'n2', 'a');
  });

  test.concurrent('a Stay claim keeps its VM for a cordoned node until that is opened', async () => {
    const scene = await withNode(cluster, 2, { l40s: { onCordon: 'Stay' } });
    await scene.hold('a', 'n1');
    await scene.cordon('n1');
    await scene.addNode('n2', 2);
    await start(scene, ['a']);
    const { uid } = await scene.isRefused('vm');
    await scene.claimBecomes('a', { phase: 'Attached', node: 'n1' });
    await scene.changeNode('n1', { unschedulable: false });
    await startsOn(scene, 'n1', 'a');
    expect((await scene.pod('vm')).uid).toBe(uid);
  });

  test.concurrent("a claim follows its VM's local volume", async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await scene.addNode('n2', 1);
    await start(scene, ['a'], { spec: await localVolume(scene, 'n2') });
    await startsOn(scene, 'n2', 'a');
  });

  test.concurrent('a VM whose selector no node matches waits, until one does', async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    await start(scene, ['a'], { spec: { nodeSelector: { zone: 'a' } } });
    await waits(scene, 'a', 'NodeAffinity');
    await scene.addNode('n2', 2, { labels: { zone: 'a' } });
    await startsOn(scene, 'n2', 'a');
  });

  test.concurrent(
    "a VM starts although its template claim's creation and its pod's placement each fail once",
    async () => {
      const scene = await withNode(cluster, 1, {}, FAULTY);
      await scene.hold('a', 'n1');
      await scene.addNode('n2', 2);
      const faults = [
        fail(
          scene.namespace,
          ({ operation, resource }) => operation === 'CREATE' && resource.resource === 'gpuclaims',
        ),
        fail(scene.namespace, ({ subResource, object, oldObject }) =>
          gated
            ? Boolean(oldObject?.spec?.schedulingGates && !object.spec?.schedulingGates)
            : subResource === 'binding',
        ),
      ];
      await start(scene, ['a', scene.template()]);
      await startsOn(scene, 'n2', 'a', 'vm-gpu-1');
      expect(faults).toMatchObject([{ failed: 1 }, { failed: 1 }]);
    },
  );

  test.concurrent("a VM that its claims' node has no memory for ends on one that has", async () => {
    const scene = await Scene.open(cluster);
    await scene.addNode('n1', 2, { memory: '4Gi' });
    await scene.hold('a', 'n1');
    await scene.addNode('n2', 1);
    await start(scene, ['a', scene.template()], { memory: '8Gi' });
    await waits(scene, 'a', 'HostResources', /memory/);
    await scene.addNode('n3', 2);
    await startsOn(scene, 'n3', 'a', 'vm-gpu-1');
  });

  test.concurrent("a VM that only the scheduler refuses on its claims' node ends on another", async () => {
    const scene = await withNode(cluster, 2);
    await scene.hold('a', 'n1');
    const status = { allocatable: { pods: '0' } };
    await cluster.api.patch(NODES, { name: scene.full('n1') }, { status }, 'status');
    await scene.addNode('n2', 1);
    await start(scene, ['a', scene.template()]);
    if (gated) {
      const reason = expect.stringMatching(/Too many pods/);
      await scene.claimBecomes('a', { rejectedNodes: [{ nodeName: scene.full('n1'), reason }] });
      await waits(scene, 'a', 'NodeRejected');
    } else {
      await waits(scene, 'a', 'Scheduler', /Too many pods/);
    }
    await scene.addNode('n3', 2);
    await startsOn(scene, 'n3', 'a', 'vm-gpu-1');
  });
});

describe('the pin', () => {
  const linux = { matchExpressions: [{ key: 'os', operator: 'NotIn', values: ['windows'] }] };
  const zoned = { matchExpressions: [{ key: 'zone', operator: 'Exists' }] };

  test.concurrent.each([
    ['no required term', undefined, (pin) => [pin]],
    ['one term', [linux], (pin) => [{ ...linux, ...pin }]],
    [
      'two terms and an empty one',
      [zoned, {}, linux],
      (pin) => [{ ...zoned, ...pin }, {}, { ...linux, ...pin }],
    ],
  ])(
    'is accepted by the API server on a pod with %s, and leaves other gates',
    async (_name, nodeSelectorTerms, pinned) => {
      const scene = await withNode(cluster, 1);
      await scene.hold('a', 'n1');
      const other = { name: 'example.com/other' };
      const affinity = nodeSelectorTerms && {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      };
      await scene.addPod('pod', {
        gpus: 1,
        claims: ['a'],
        spec: { affinity, schedulingGates: [{ name: SCHEDULING_GATE }, other] },
      });

      const { object } = await scene.podBecomes('pod', { object: { spec: { schedulingGates: [other] } } });
      expect(
        object.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution
          ?.nodeSelectorTerms,
      ).toEqual(
        pinned({ matchFields: [{ key: 'metadata.name', operator: 'In', values: [scene.full('n1')] }] }),
      );
    },
  );

  test.concurrent('to a node that is then deleted costs the VMI, and the VM starts elsewhere', async () => {
    const scene = await withNode(cluster, 1, { l40s: { onCordon: 'Stay' } });
    await scene.hold('a', 'n1');
    await scene.cordon('n1');
    await scene.addNode('n2', 1);
    await scene.addVm('vm', {
      gpus: 1,
      claims: ['a'],
      labels: { gated: 'true' },
      spec: { schedulerName: 'plain' },
    });
    const pinned = await scene.isRefused('vm');
    await scene.deleteNode('n1');
    expect((await scene.runsOn('vm', 'n2')).uid).not.toBe(pinned.uid);
  });
});

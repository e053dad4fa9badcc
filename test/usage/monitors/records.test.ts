import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/api/keys.js';
import { GPU_CLAIMS, PODS } from '../../../src/api/kinds.js';
import { claim, gpuClass, pod, template } from '../../../src/sandbox/builders.js';
import { BUCKET_CLAIMS, WORKLOAD_MONITORS, WORKLOADS } from '../../../src/usage/kinds.js';
import { mergePatch } from '../../support/api/json.js';
import { arranged, given } from './given.js';
import { APP, appPod, bucket, disk, loadBalancer, monitor, MONITOR_LABEL, readiness } from './objects.js';

const overriding = (text: string) => ({
  metadata: { annotations: { 'workload.cozystack.io/resources': text } },
});

function workload(name: string, kind: string, labels?: object) {
  const metadata = { namespace: 'default', name, labels };
  return {
    apiVersion: WORKLOADS.apiVersion,
    kind: WORKLOADS.kind,
    metadata,
    status: { kind, resources: {} },
  };
}

describe('selection', () => {
  test("each selected object gets a record that it owns, with the monitor's kind and type", async () => {
    const world = await given(monitor(), appPod('a'), disk('a'), loadBalancer('a'), bucket('a'));
    const owners = {
      'pod-a': 'Pod',
      'pvc-a': 'PersistentVolumeClaim',
      'svc-a': 'Service',
      'bucket-a': 'BucketClaim',
    };
    for (const [name, kind] of Object.entries(owners)) {
      expect(world.record(name)).toMatchObject({
        metadata: { ownerReferences: [{ kind, name: 'a', uid: expect.stringMatching(/./) }] },
        status: { kind: 'postgres', type: 'replica' },
      });
    }
  });

  test('other labels, other namespaces and other types of Service get none', async () => {
    const world = await given(
      monitor(),
      pod('a'),
      appPod('b', { metadata: { namespace: 'other' } }),
      loadBalancer('c', { spec: { type: 'ClusterIP' } }),
    );
    expect(world.records()).toEqual([]);
  });

  test('an empty selector matches everything', async () => {
    const world = await given(monitor('m', { spec: { selector: { app: null } } }), pod('a'));
    expect(world.records()).toEqual(['pod-a']);
  });

  test('long names of sources and monitors are cut to fit', async () => {
    const pods = ['a', 'b'].map((last) => appPod('a'.repeat(252) + last));
    const world = await given(monitor('m'.repeat(100)), ...pods);
    expect(world.records()).toEqual(pods.map(() => expect.stringMatching(/^podh-a{215}-[\da-f]{32}$/)));
    expect(world.record(world.records()[0]!).metadata.labels[MONITOR_LABEL]).toMatch(/^m{30}-[\da-f]{32}$/);
    await world.delete(pods[0]);
    expect(world.records()).toHaveLength(1);
  });

  test('BucketClaims are taken up when their CRD is installed', async () => {
    const world = arranged(monitor(), appPod('a'));
    world.server.unserve(BUCKET_CLAIMS);
    await world.start();
    expect(world.records()).toEqual(['pod-a']);
    world.server.serve(BUCKET_CLAIMS);
    await world.add(bucket('b'));
    await world.clock.advance(2000);
    expect(world.records()).toEqual(['bucket-b', 'pod-a']);
  });

  test('nothing is written at rest, after a restart, or for a change that no record shows', async () => {
    const app = appPod('a', readiness(true), { cpu: '0.5', memory: '1024Mi' });
    const world = await given(monitor(), app, disk('a'), loadBalancer('a'), bucket('a'));
    const before = world.writes().length;
    await world.edit(app, { status: { podIP: '10.0.0.1' } });
    await world.start();
    world.api.expireWatches();
    await world.clock.advance(600_000);
    expect(world.writes()).toHaveLength(before);
  });
});

describe('a pod', () => {
  test("has the exact sum of its containers' requests, written as Kubernetes would", async () => {
    const init = { spec: { initContainers: [{ name: 'i', resources: { requests: { cpu: '9' } } }] } };
    const requests = [
      { cpu: '0.1', memory: '512Mi', 'ephemeral-storage': '9007199254740993' },
      { cpu: '0.2', memory: '1.5Gi', 'ephemeral-storage': '2' },
    ];
    const world = await given(monitor(), appPod('a', init, ...requests));
    expect(world.record('pod-a').status.resources).toEqual({
      cpu: '300m',
      memory: '2Gi',
      'ephemeral-storage': '9007199254740995',
    });
  });

  test('is operational while Ready', async () => {
    const world = await given(monitor(), appPod('a'));
    expect(world.record('pod-a').status.operational).toBe(false);
    await world.edit(appPod('a'), readiness(true));
    expect(world.record('pod-a').status.operational).toBe(true);
  });

  test('has its requests overridden by the annotation, whose bad entries are skipped with one warning', async () => {
    const text = '{"cpu":"4000m","licences":2,"memory":"lots","debt":"-1"}';
    const world = await given(monitor(), appPod('a', overriding(text), { cpu: '1', memory: '1Gi' }));
    await world.edit(appPod('a'), readiness(true));
    await world.clock.advance(60_000);
    expect(world.record('pod-a').status.resources).toEqual({ cpu: '4', memory: '1Gi', licences: '2' });
    expect(world.events()).toMatchObject([
      {
        type: 'Warning',
        count: 1,
        involvedObject: { kind: 'Pod', name: 'a' },
        message: expect.stringContaining('"memory", "debt"'),
      },
    ]);
  });

  test.each(['{', '[]', 'null', '"cpu"'])('keeps its requests when the annotation is %s', async (text) => {
    const world = await given(monitor(), appPod('a', overriding(text), { cpu: '1' }));
    expect(world.record('pod-a').status.resources).toEqual({ cpu: '1' });
    expect(world.events()).toMatchObject([{ reason: 'InvalidResources' }]);
    expect(world.status()).toMatchObject({ observedReplicas: 1 });
  });
});

describe("a pod's GPUs", () => {
  const GPU = 'nvidia.com/L40S';
  const user = (gpus: number, more: object = {}, claims: (string | object)[] = ['a']) =>
    mergePatch(
      pod('p', { labels: APP, gpus, claims, memory: '1Gi' }),
      mergePatch({ metadata: { uid: 'p-uid' } }, more),
    );
  const running = { spec: { nodeName: 'n1' } };
  const held = (name: string, count: number, status: object = {}) => ({
    ...claim(name, count),
    status: { phase: 'Bound', nodeName: 'n1', ...status },
  });
  const covering = { phase: 'Attached', attachedTo: { pod: 'p', podUID: 'p-uid' } };
  const preparing = (more: object = {}) => ({
    spec: {
      ...running.spec,
      initContainers: [{ name: 'i', resources: { requests: { [GPU]: '3' } }, ...more }],
    },
  });
  const sidecar = preparing({ restartPolicy: 'Always' });
  const launcher = {
    metadata: {
      ownerReferences: [{ kind: 'VirtualMachineInstance', name: 'vm', uid: 'u', controller: true }],
    },
  };

  test.each([
    ['all covered by a claim', undefined, [user(2, running), held('a', 2, covering)]],
    ['covered by two claims', undefined, [user(2, running), held('a', 1, covering), held('b', 1, covering)]],
    ['fewer than its claim has', undefined, [user(1, running), held('a', 2, covering)]],
    ['more than its claim has', '1', [user(3, running), held('a', 2, covering)]],
    ["that are only an init container's", '3', [user(0, preparing(), [])]],
    [
      'beyond what its claim is granted, though it asks for them',
      '2',
      [user(4, running), held('a', 4, { ...covering, allocation: { count: 2 } })],
    ],
    ["that are a sidecar's, beyond its claim", '3', [user(2, sidecar), held('a', 2, covering)]],
    ["that are a sidecar's, within its claim", undefined, [user(2, sidecar), held('a', 5, covering)]],
    ['of a raw pod', '2', [user(2, running, []), held('a', 2)]],
    ['of a running pod that only names a claim', '2', [user(2, running), held('a', 2)]],
    ['whose claim is Lost', '2', [user(2, running), held('a', 2, { ...covering, phase: 'Lost' })]],
    [
      'whose claim is on another node',
      '2',
      [user(2, running), held('a', 2, { ...covering, nodeName: 'n2' })],
    ],
    ['of a pod that waits for its held claim', undefined, [user(2), held('a', 2)]],
    [
      'of a pod that has finished',
      undefined,
      [user(2, { ...running, status: { phase: 'Succeeded' } }), held('a', 2)],
    ],
    [
      "of a launcher that waits with its VMI's template claim",
      undefined,
      [user(1, launcher, [template(1)]), held('vm-gpu-0', 1)],
    ],
  ])('%s: the record has %s', async (_what, units, objects) => {
    const world = await given(monitor(), gpuClass(), ...objects);
    expect(world.record('pod-p').status.resources).toEqual({ memory: '1Gi', [GPU]: units });
  });

  test('return to the record when the claim stops billing them', async () => {
    const world = await given(monitor(), gpuClass(), user(2, running), held('a', 2, covering));
    await world.edit(claim('a'), { status: { phase: 'Lost' } });
    expect(world.record('pod-p').status.resources[GPU]).toBe('2');
    await world.edit(claim('a'), { status: covering });
    expect(world.record('pod-p').status.resources[GPU]).toBeUndefined();
  });

  test('are not billed a second time while claims have yet to be read', async () => {
    const world = arranged(monitor(), gpuClass(), user(2, running), held('a', 2, covering), appPod('plain'));
    const list = world.api.hold({ verb: 'list', kind: GPU_CLAIMS });
    await world.start();
    expect(world.records()).toEqual(['pod-plain']);
    list.release();
    await world.clock.advance();
    expect(world.record('pod-p').status.resources).toEqual({ memory: '1Gi' });
  });
});

describe('disks and addresses', () => {
  test.each([
    ['fast', 'fast'],
    ['', 'default'],
    [undefined, 'default'],
  ])('a disk of the class %j is recorded under %s once it has a capacity', async (storageClassName, name) => {
    const world = await given(monitor(), disk('a', { spec: { storageClassName } }));
    expect(world.record('pvc-a').status).toEqual(
      expect.objectContaining({ resources: {}, operational: false }),
    );
    await world.edit(disk('a'), {
      status: { phase: 'Bound', capacity: { storage: '2048Mi', iops: '3000' } },
    });
    const prefix = `${name}.storageclass.storage.k8s.io/requests`;
    const resources = { [`${prefix}.storage`]: '2Gi', [`${prefix}.iops`]: '3k' };
    expect(world.record('pvc-a').status).toEqual(expect.objectContaining({ resources, operational: true }));
  });

  test.each([
    ['public', 'public'],
    [undefined, 'default'],
  ])('addresses from the pool %j are counted under %s once there is an ingress', async (pool, name) => {
    const annotations = { 'metallb.universe.tf/ip-allocated-from-pool': pool };
    const world = await given(monitor(), loadBalancer('a', { metadata: { annotations } }));
    expect(world.record('svc-a').status).toEqual(
      expect.objectContaining({ resources: {}, operational: false }),
    );
    const ingress = [{ ip: '192.0.2.1' }, { ip: '2001:db8::1' }, { hostname: 'lb.example' }];
    await world.edit(loadBalancer('a'), { status: { loadBalancer: { ingress } } });
    const resources = { [`${name}.ipaddresspool.metallb.io/requests.ipaddresses`]: '2' };
    expect(world.record('svc-a').status).toEqual(expect.objectContaining({ resources, operational: true }));
  });

  test.each([true, false])(
    'a bucket with bucketReady %s and no metrics has no resources',
    async (bucketReady) => {
      const world = await given(monitor(), bucket('a', { status: { bucketReady } }));
      expect(world.record('bucket-a').status).toEqual(
        expect.objectContaining({ resources: {}, operational: bucketReady }),
      );
    },
  );
});

describe('labels', () => {
  const [TIER, TEAM, CLASS] = ['tier', 'team', 'bucket-class'].map(
    (name) => `workloads.cozystack.io/${name}`,
  ) as [string, string, string];

  test("the source's win over the monitor's, and the monitor's name over both", async () => {
    const world = await given(
      monitor('m', {
        metadata: { labels: { [TIER]: 'gold', [TEAM]: 'a', chart: 'db', [MONITOR_LABEL]: 'x' } },
      }),
      appPod('a', { metadata: { labels: { [TEAM]: 'b', [MONITOR_LABEL]: 'y' } } }),
    );
    expect(world.record('pod-a').metadata.labels).toEqual({
      ...APP,
      [TIER]: 'gold',
      [TEAM]: 'b',
      [MONITOR_LABEL]: 'm',
    });
  });

  test('the record follows changes to its monitor and its source', async () => {
    const world = await given(monitor('m', { metadata: { labels: { [TIER]: 'gold' } } }), appPod('a'));
    await world.edit(monitor(), {
      metadata: { labels: { [TIER]: null } },
      spec: { kind: 'mysql', type: null },
    });
    await world.edit(appPod('a'), { metadata: { labels: { role: 'primary' } } });
    expect(world.record('pod-a').metadata.labels).toEqual({ ...APP, role: 'primary', [MONITOR_LABEL]: 'm' });
    expect(world.record('pod-a').status).toEqual({ kind: 'mysql', resources: {}, operational: false });
  });

  test("a launcher's instance type and preference become labels, where they are valid values", async () => {
    const launcher = (name: string, preference: string) => {
      const annotations = {
        'kubevirt.io/cluster-instancetype-name': 'u1.large',
        'kubevirt.io/cluster-preference-name': preference,
      };
      return appPod(name, { metadata: { annotations } });
    };
    const world = await given(monitor(), launcher('a', 'ubuntu'), launcher('b', 'not a value'));
    const common = {
      ...APP,
      [MONITOR_LABEL]: 'm',
      'workloads.cozystack.io/kubevirt-vmi-instance-type': 'u1.large',
    };
    expect(world.record('pod-a').metadata.labels).toEqual({
      ...common,
      'workloads.cozystack.io/kubevirt-vmi-instance-profile': 'ubuntu',
    });
    expect(world.record('pod-b').metadata.labels).toEqual(common);
  });

  test.each([
    ['fast', 'fast'],
    ['f'.repeat(64), undefined],
    ['-fast', undefined],
    ['', undefined],
  ])(
    "the bucket class %j gives the label %s, whatever the claim's own says",
    async (bucketClassName, label) => {
      const world = await given(
        monitor(),
        bucket('a', { metadata: { labels: { [CLASS]: 'cheap' } }, spec: { bucketClassName } }),
      );
      expect(world.record('bucket-a').metadata.labels).toEqual({
        ...APP,
        [MONITOR_LABEL]: 'm',
        [CLASS]: label,
      });
    },
  );
});

describe('clean-up', () => {
  type World = Awaited<ReturnType<typeof given>>;

  test.each([
    ['its monitor goes', (world: World) => world.delete(monitor())],
    ['the selector changes', (world: World) => world.edit(monitor(), { spec: { selector: { app: 'web' } } })],
    [
      'its source loses the label',
      (world: World) => world.edit(loadBalancer('a'), { metadata: { labels: null } }),
    ],
    [
      'its Service changes type',
      (world: World) => world.edit(loadBalancer('a'), { spec: { type: 'NodePort' } }),
    ],
    ['its source goes', (world: World) => world.delete(loadBalancer('a'))],
  ])('a record goes when %s', async (_when, change) => {
    const world = await given(monitor(), loadBalancer('a'));
    expect(world.records()).toEqual(['svc-a']);
    await change(world);
    expect(world.records()).toEqual([]);
  });

  test("orphans go; a claim's record and another program's for a living monitor stay", async () => {
    const world = await given(
      monitor(),
      workload('unlabelled', 'vm'),
      workload('pod-gone', 'postgres', { [MONITOR_LABEL]: 'm' }),
      workload('monitor-gone', 'vm', { [MONITOR_LABEL]: 'gone' }),
      workload('theirs', 'vm', { [MONITOR_LABEL]: 'm' }),
      workload('gpu-a', 'gpu-claim'),
      workload('gpu-b', 'gpu-claim', { [MONITOR_LABEL]: 'gone' }),
    );
    expect(world.records()).toEqual(['gpu-a', 'gpu-b', 'theirs']);
    await world.delete(monitor());
    expect(world.records()).toEqual(['gpu-a', 'gpu-b']);
  });

  test.each([PODS, WORKLOAD_MONITORS])('nothing goes while $plural cannot be read', async (kind) => {
    const world = await given(monitor(), appPod('a'));
    const before = world.writes().length;
    const mend = world.api.always({ verb: 'list', kind }, 'error');
    await world.start();
    await world.clock.advance(30_000);
    mend();
    await world.clock.advance(30_000);
    expect(world.writes()).toHaveLength(before);
  });

  test('an edited record is put right in place, and a deleted one put back', async () => {
    const world = await given(monitor(), appPod('a', {}, { cpu: '1' }));
    const { metadata, status } = world.record('pod-a');
    await world.edit(world.record('pod-a'), {
      metadata: { labels: null },
      status: { resources: { cpu: '0' } },
    });
    expect(world.record('pod-a')).toMatchObject({
      metadata: { uid: metadata.uid, labels: metadata.labels },
      status,
    });
    await world.delete(world.record('pod-a'));
    expect(world.record('pod-a').status).toEqual(status);
  });

  test('a new pod of the same name gets a new record', async () => {
    const world = await given(monitor(), appPod('a'));
    const { uid } = world.record('pod-a').metadata;
    void world.delete(appPod('a'));
    await world.add(appPod('a', { metadata: { uid: 'second' } }));
    expect(world.record('pod-a').metadata.ownerReferences).toMatchObject([{ uid: 'second' }]);
    expect(world.record('pod-a').metadata.uid).not.toBe(uid);
  });

  test('of two monitors the older writes the record, and the other takes over the same object', async () => {
    const world = await given(monitor('z'), appPod('a'));
    const { uid } = world.record('pod-a').metadata;
    await world.clock.advance(1000);
    await world.add(monitor('b', { spec: { kind: 'other' } }));
    await world.start();
    await world.clock.advance(60_000);
    expect(world.writes().filter(({ kind }) => kind === WORKLOADS)).toHaveLength(1);
    expect(world.status('b')).toMatchObject({ observedReplicas: 1 });
    await world.delete(monitor('z'));
    expect(world.record('pod-a')).toMatchObject({
      metadata: { uid, labels: { [MONITOR_LABEL]: 'b' } },
      status: { kind: 'other' },
    });
  });

  test("a monitor cannot make records that pass for a claim's", async () => {
    const world = await given(monitor('m', { spec: { kind: 'gpu-claim' } }), appPod('a'));
    expect(world.records()).toEqual([]);
    expect(world.events()).toMatchObject([{ type: 'Warning', reason: 'ReservedKind' }]);
  });
});

test("only a borrower's record is labelled as one, whatever labels a pod has", async () => {
  const label = 'workloads.cozystack.io/borrowed-gpus';
  const annotations = { [ANNOTATION.borrow]: 'true' };
  const world = await given(
    monitor(),
    pod('loan', { gpus: 1, labels: APP, annotations }),
    pod('raw', { gpus: 1, labels: { ...APP, [label]: 'true' } }),
    pod('cpu', { labels: APP, annotations }),
  );
  const labelOf = (name) => world.record(`pod-${name}`).metadata.labels[label];
  expect(['loan', 'raw', 'cpu'].map(labelOf)).toEqual(['true', undefined, undefined]);
});

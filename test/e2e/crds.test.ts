import { beforeAll, describe, expect, test } from '@jest/globals';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, GPU_NODES, PODS } from '../../src/api/kinds.js';
import { lastRunPatch, lastRunView } from '../../src/api/last-run.js';
import { hasStatus } from '../../src/kube/api.js';
import { claim, gpuClass, group, pod } from '../../src/sandbox/builders.js';
import { parseCrds } from '../../src/sandbox/crds.js';
import { eventually, useCluster } from './support/cluster.js';
import { gpuLedger } from './support/run.js';

const cluster = useCluster({ crds: [] });
const OK = /^accepted$/;
let made = 0;
const fresh = () => `object-${++made}`;
const source = (resourceName) => ({ source: { devicePlugin: { resourceName } } });

function verdict(request: Promise<unknown>) {
  return request.then(
    () => 'accepted',
    (error) => (hasStatus(error, 422) ? error.message : Promise.reject(error)),
  );
}

beforeAll(async () => {
  const { stdout } = await gpuLedger(['crds', '--usage']);
  expect(await cluster.kubectl(['apply', '-f', '-'], stdout)).toMatchObject({ code: 0 });
  for (const kind of [GPU_CLAIMS, GPU_CLAIM_GROUPS, GPU_CLASSES, GPU_NODES])
    await eventually(() => cluster.api.list(kind));
});

test('`crds` prints five CRDs that Helm keeps, and `--usage` adds two', async () => {
  const kinds = async (...flags) =>
    parseCrds([(await gpuLedger(['crds', ...flags])).stdout])
      .map(({ spec }) => spec.names.kind)
      .sort();
  expect(await kinds()).toEqual(['GPUClaim', 'GPUClaimGroup', 'GPUClass', 'GPUHistory', 'GPUNode']);
  expect(await kinds('--usage')).toEqual([
    'GPUClaim',
    'GPUClaimGroup',
    'GPUClass',
    'GPUHistory',
    'GPUNode',
    'Workload',
    'WorkloadMonitor',
  ]);
  expect((await gpuLedger(['crds'])).stdout.match(/helm.sh\/resource-policy: keep/g)).toHaveLength(5);
});

describe('GPUClass', () => {
  test.each([
    ['a'.repeat(63), OK],
    ['a'.repeat(64), /metadata.name/],
    ['l40s.large', /metadata.name/],
    ['total', /budget key for all classes/],
  ])('the name %s', async (name, expected) => {
    const object = { ...gpuClass(), metadata: { name } };
    expect(await verdict(cluster.api.create(GPU_CLASSES, object))).toMatch(expected);
  });

  test.each<[string, object, RegExp]>([
    ['no vendor', { vendor: undefined }, /spec.vendor: Required/],
    ['an empty model', { model: '' }, /spec.model/],
    ['a model of 64 characters', { model: 'm'.repeat(64) }, /spec.model/],
    ['a display name of 256 characters', { displayName: 'é'.repeat(256) }, OK],
    ['a display name of 257 characters', { displayName: 'd'.repeat(257) }, /spec.displayName/],
    ['an unknown mode', { mode: 'mig' }, /spec.mode/],
    ['vgpu with a profile', { mode: 'vgpu', profile: 'L40S-24Q' }, OK],
    ['vgpu without a profile', { mode: 'vgpu' }, /profile is required/],
    ['passthrough with a profile', { profile: 'L40S-24Q' }, /refused otherwise/],
    ['memory as a quantity', { memory: '48Gi' }, OK],
    ['memory as a number', { memory: 51539607552 }, OK],
    ['memory in words', { memory: '48 GB' }, /spec.memory/],
    ['negative memory', { memory: -1 }, /spec.memory/],
    ['a maxCount of 0', { maxCount: 0 }, /spec.maxCount/],
    ['an unknown onCordon', { onCordon: 'Evict' }, /spec.onCordon/],
    ['a selector with an empty value', { nodeSelector: { role: '' } }, OK],
    ['a selector that no label can match', { nodeSelector: { role: 'a b' } }, /spec.nodeSelector/],
    ['32 tolerations', { tolerations: Array(32).fill({ key: 'gpu' }) }, OK],
    ['33 tolerations', { tolerations: Array(33).fill({ key: 'gpu' }) }, /spec.tolerations/],
    ['a share of each kind', { perUnit: { cpu: '1500m', memory: 1024, 'hugepages-1Gi': '2Gi' } }, OK],
    ['a negative share', { perUnit: { cpu: -1 } }, /spec.perUnit.cpu/],
    ['a negative share as a quantity', { perUnit: { memory: '-1Gi' } }, /spec.perUnit.memory/],
    ['a share in words', { perUnit: { memory: '16 GB' } }, /spec.perUnit.memory/],
    ['a share of storage', { perUnit: { 'ephemeral-storage': '1Gi' } }, /only cpu, memory and hugepages/],
    ['a share of a device', { perUnit: { 'example.com/nic': 1 } }, /only cpu, memory and hugepages/],
    ['huge pages of no size', { perUnit: { 'hugepages-': '1Gi' } }, /only cpu, memory and hugepages/],
    ['a name that no PriorityClass can have', { priorityClassName: 'Owner' }, /spec.priorityClassName/],
    ['booking rules', { booking: { maxAdvance: '720h', maxDuration: '336h', turnaround: '2s' } }, OK],
    ['no turnaround at all', { booking: { turnaround: '0s' } }, /must be positive/],
    ['a longest term in days', { booking: { maxDuration: '14d' } }, /spec.booking.maxDuration/],
    ['a wait before an earmark', { reserveAfter: '10m' }, OK],
    ['that wait in days', { reserveAfter: '1d' }, /spec.reserveAfter/],
    ['no source', { source: undefined }, /spec.source: Required/],
    ['an empty source', { source: {} }, /devicePlugin: Required/],
    ['a native resource', source('cpu'), /resourceName/],
    ['a resource of Kubernetes', source('kubernetes.io/gpu'), /extended resource/],
    ['a quota key as the resource', source('requests.nvidia.com/gpu'), /extended resource/],
    ['a resource in our group', source('gpu.cozystack.io/l40s'), /budget keys/],
    ['a resource with underscores', source('nvidia.com/AD102GL_L40S'), OK],
  ])('%s', async (_name, spec, expected) => {
    expect(await verdict(cluster.api.create(GPU_CLASSES, gpuClass(fresh(), spec)))).toMatch(expected);
  });

  test.each<[object, boolean]>([
    [{ operator: 'Exists' }, true],
    [{ key: 'nvidia.com/gpu', operator: 'Exists', effect: 'NoSchedule' }, true],
    [{ key: 'gpu', operator: '', value: '', effect: '' }, true],
    [{ key: 'gpu', operator: 'Equal', value: 'yes', effect: 'NoExecute', tolerationSeconds: 5 }, true],
    [{ key: `${'a'.repeat(253)}/${'b'.repeat(63)}` }, true],
    [{ key: `${'a'.repeat(254)}/b` }, false],
    [{ key: 'b'.repeat(64) }, false],
    [{}, false],
    [{ operator: 'Equal', value: 'yes' }, false],
    [{ key: 'gpu', operator: 'Exists', value: 'yes' }, false],
    [{ key: 'gpu', operator: 'In' }, false],
    [{ key: 'gpu', effect: 'Never' }, false],
    [{ key: 'gpu', effect: 'NoSchedule', tolerationSeconds: 5 }, false],
    [{ key: 'a/b/c' }, false],
    [{ key: 'gpu', value: 'a b' }, false],
  ])('toleration %# is judged as on a pod', async (toleration, valid) => {
    const tolerations = [toleration];
    const verdicts = await Promise.all([
      verdict(cluster.api.create(GPU_CLASSES, gpuClass(fresh(), { tolerations }))),
      verdict(cluster.api.create(PODS, pod(fresh(), { spec: { tolerations } }))),
    ]);
    expect(verdicts.map((text) => OK.test(text))).toEqual([valid, valid]);
  });

  test('onCordon defaults to Move and may change; mode may not', async () => {
    const name = fresh();
    expect((await cluster.api.create(GPU_CLASSES, gpuClass(name))).spec.onCordon).toBe('Move');
    const change = (spec) => verdict(cluster.api.patch(GPU_CLASSES, { name }, { spec }));
    expect(await change({ onCordon: 'Stay' })).toMatch(OK);
    expect(await change({ mode: 'vgpu', profile: 'L40S-24Q' })).toMatch(/mode is immutable/);
  });
});

describe('GPUClaim', () => {
  const time = '2030-01-01T00:00:00Z';
  const later = '2030-01-15T00:00:00Z';
  const ready = { type: 'Ready', status: 'True', reason: 'Bound', message: '', lastTransitionTime: time };
  const rejected = { nodeName: 'n3', reason: 'Insufficient memory', until: time, nodeState: 'abc' };

  async function given(options = {}) {
    const ref = { namespace: 'default', name: fresh() };
    await cluster.create(claim(ref.name, 1, options));
    return ref;
  }

  test.each<[object | undefined, RegExp]>([
    [{ className: 'l40s', count: 2 ** 31 - 1 }, OK],
    [{ className: 'l40s', count: 2 ** 31 }, /spec.count/],
    [{ className: 'l40s', count: 0 }, /spec.count/],
    [{ className: 'l40s', count: 1.5 }, /spec.count/],
    [{ className: 'l40s', count: '2' }, /spec.count/],
    [{ className: 'l40s' }, /spec.count: Required/],
    [{ className: 'L40S', count: 1 }, /spec.className/],
    [{ className: 'l40s', count: 1, nodeSelector: { 'example.com/rack': 'r2', gpu: '' } }, OK],
    [{ className: 'l40s', count: 1, nodeSelector: { rack: 'a b' } }, /spec.nodeSelector/],
    [{ className: 'l40s', count: 1, nodeSelector: { '': 'r2' } }, /a label's key/],
    [undefined, /spec: Required/],
  ])('the spec %j', async (spec, expected) => {
    expect(await verdict(cluster.create({ ...claim(fresh()), spec }))).toMatch(expected);
  });

  test.each<[object, RegExp]>([
    [{ startsAt: time, endsAt: later }, OK],
    [{ startsAt: time, duration: '336h' }, OK],
    [{ endsAt: '2001-01-01T00:00:00Z' }, OK],
    [{ startsAt: '9999-01-01T00:00:00.5+02:00' }, OK],
    [{ startsAt: later, endsAt: time }, /spec.endsAt.*must be after startsAt/],
    [{ startsAt: time, endsAt: time }, /must be after startsAt/],
    [{ startsAt: time, endsAt: '2030-01-01T01:00:00+02:00' }, /must be after startsAt/],
    [{ endsAt: later, duration: '1h' }, /not both/],
    [{ endsAt: '2030-01-01' }, /spec.endsAt/],
    [{ endsAt: '2030-02-30T00:00:00Z' }, /spec.endsAt/],
    [{ startsAt: '2030-01-01T00:00:00' }, /spec.startsAt/],
    [{ duration: '1h30m15s' }, OK],
    [{ duration: '0s' }, /must be positive/],
    [{ duration: '0h0m' }, /must be positive/],
    [{ duration: '-1h' }, /spec.duration/],
    [{ duration: '14d' }, /spec.duration/],
    [{ duration: 60 }, /spec.duration/],
  ])('the dates %j', async (dates, expected) => {
    expect(await verdict(cluster.create(claim(fresh(), 1, dates)))).toMatch(expected);
  });

  test.each<[object, object, RegExp]>([
    [{}, { count: 2 }, OK],
    [{}, { duration: '1h' }, OK],
    [{ startsAt: time, endsAt: later }, { endsAt: null, duration: '1h' }, OK],
    [{ duration: '1h' }, { duration: null }, OK],
    [{ duration: '1h' }, { endsAt: later }, /not both/],
    [{ startsAt: later }, { endsAt: time }, /must be after startsAt/],
    [{}, { className: 'h100' }, /className is immutable/],
    [{}, { startsAt: time }, /startsAt is immutable/],
    [{ startsAt: time }, { startsAt: later }, /startsAt is immutable/],
    [{ startsAt: time }, { startsAt: null }, /startsAt is immutable/],
  ])('with %j, the edit %j', async (before, spec, expected) => {
    expect(await verdict(cluster.api.patch(GPU_CLAIMS, await given(before), { spec }))).toMatch(expected);
  });

  test.each<[object, RegExp]>([
    [{ phase: 'Pending' }, OK],
    [{ phase: 'Bound', nodeName: 'n9', allocation: { count: 1 } }, OK],
    [{ phase: 'Bound', nodeName: 'n9' }, /spec.count.*status.allocation/],
    [{ phase: 'Lost', nodeName: 'n9' }, /spec.count.*status.allocation/],
  ])('with the status %j, an edit of count', async (status, expected) => {
    const ref = await given();
    await cluster.api.patch(GPU_CLAIMS, ref, { status }, 'status');
    expect(await verdict(cluster.api.patch(GPU_CLAIMS, ref, { spec: { count: 2 } }))).toMatch(expected);
  });

  test.each([
    [undefined, { rack: 'r2' }],
    [{ rack: 'r1' }, { rack: 'r2' }],
    [{ rack: 'r1' }, { zone: 'a' }],
    [{ rack: 'r1' }, null],
  ])('the selector %j cannot be patched with %j', async (before, nodeSelector) => {
    const ref = await given({ nodeSelector: before });
    expect(await verdict(cluster.api.patch(GPU_CLAIMS, ref, { spec: { nodeSelector } }))).toMatch(
      /nodeSelector is immutable/,
    );
  });

  test('a last run is stored whole, and the next one leaves nothing of it', async () => {
    const ref = await given();
    const first = {
      consumer: 'vm/trainer',
      nodeSelector: { rack: 'r2', cpumanager: 'true' },
      nodeSelectorTerms: [
        { matchExpressions: [{ key: 'zone', operator: 'In', values: ['a', 'b'] }] },
        { matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['n9'] }] },
      ],
      volumes: ['root', 'data'],
      requests: { cpu: '1500m', memory: '16Gi', 'hugepages-1Gi': '2Gi' },
      template: { selectorKeys: ['rack'], affinity: 'a1', volumes: 'b2', resources: 'c3' },
    };
    const second = { consumer: 'pod/notebook', nodeSelector: { zone: 'a' }, requests: { cpu: '2' } };
    let previous;
    for (const run of [first, second, { consumer: 'pod/huge', incomplete: true }, first]) {
      const lastRun = lastRunPatch(lastRunView(run), previous);
      const { status } = await cluster.api.patch(GPU_CLAIMS, ref, { status: { lastRun } }, 'status');
      expect(status.lastRun).toEqual(run);
      previous = lastRunView(status.lastRun);
    }
  });

  test.each<[string, object, RegExp]>([
    ['an unknown phase', { phase: 'Running' }, /status.phase/],
    ['two consumers', { attachedTo: { vmi: 'a', pod: 'b' } }, /exactly one of vmi and pod/],
    ['a condition twice', { conditions: [ready, ready] }, /Duplicate/],
    ['a rejected node twice', { rejectedNodes: [rejected, rejected] }, /Duplicate/],
  ])('a status with %s is refused', async (_name, status, expected) => {
    expect(await verdict(cluster.api.patch(GPU_CLAIMS, await given(), { status }, 'status'))).toMatch(
      expected,
    );
  });

  test('every field of the status is kept, is set only through its subresource, and shows in kubectl', async () => {
    const ref = await given();
    const status = {
      phase: 'Attached',
      nodeName: 'n1',
      attachedTo: { vmi: 'trainer', uid: 'u1', podUID: 'u2' },
      boundAt: time,
      allocation: {
        count: 1,
        from: time,
        until: later,
        resizedAt: time,
        resources: { cpu: '1500m', memory: '16Gi', 'hugepages-2Mi': '64Mi' },
      },
      edit: { generation: 2, at: time },
      fence: 'a',
      lastRun: {},
      move: { nodeName: 'n2', members: [{ name: 'a', uid: 'u3', from: 'n1' }] },
      rejectedNodes: [rejected],
      conditions: [ready, { ...ready, type: 'Waiting', reason: 'Capacity' }],
    };
    expect((await cluster.api.patch(GPU_CLAIMS, ref, { status })).status).toBeUndefined();
    expect((await cluster.api.patch(GPU_CLAIMS, ref, { status }, 'status')).status).toEqual(status);
    const { stdout } = await cluster.kubectl(['get', 'gpuclaims', '--field-selector=status.nodeName=n1']);
    expect(stdout).toMatch(
      new RegExp(`^NAME .*\\n${ref.name} +l40s +1 +Attached +n1 +trainer +Capacity +${later} +\\w+\\n$`),
    );
  });
});

describe('GPUClaimGroup', () => {
  const [startsAt, endsAt] = ['2030-01-07T09:00:00Z', '2030-01-08T09:00:00Z'];
  const create = (name, spec) => {
    const object = group(name, 2);
    return cluster.api.create(GPU_CLAIM_GROUPS, { ...object, spec: { ...object.spec, ...spec } });
  };

  test.each([
    [63, OK],
    [64, /metadata.name/],
  ])('a name of %d characters', async (length, expected) => {
    expect(await verdict(create('g'.repeat(length), {}))).toMatch(expected);
  });

  test.each<[object, RegExp]>([
    [{ replicas: 256, topologyKey: 'example.com/rack', startsAt, endsAt }, OK],
    [{ replicas: 257 }, /spec.replicas/],
    [{ replicas: 0 }, /spec.replicas/],
    [{ replicas: undefined }, /spec.replicas: Required/],
    [{ count: 0 }, /spec.count/],
    [{ topologyKey: '' }, /spec.topologyKey/],
    [{ topologyKey: 'rack=a' }, /spec.topologyKey/],
    [{ endsAt, duration: '1h' }, /not both/],
    [{ startsAt: endsAt, endsAt: startsAt }, /must be after startsAt/],
    [{ duration: '0s' }, /must be positive/],
  ])('created with %j', async (spec, expected) => {
    expect(await verdict(create(fresh(), spec))).toMatch(expected);
  });

  test.each<[object, RegExp]>([
    [{ duration: '2h' }, OK],
    [{ duration: null, endsAt }, OK],
    [{ className: 'h100' }, /className is immutable/],
    [{ count: 2 }, /count is immutable/],
    [{ replicas: 3 }, /replicas is immutable/],
    [{ topologyKey: 'zone' }, /topologyKey is immutable/],
    [{ topologyKey: null }, /topologyKey is immutable/],
    [{ nodeSelector: { a: 'b' } }, /nodeSelector is immutable/],
    [{ startsAt }, /startsAt is immutable/],
  ])('edited with %j', async (spec, expected) => {
    const { metadata } = await create(fresh(), { topologyKey: 'rack', duration: '1h' });
    expect(await verdict(cluster.api.patch(GPU_CLAIM_GROUPS, metadata, { spec }))).toMatch(expected);
  });
});

describe('GPUNode', () => {
  const device = {
    pciAddress: '0000:41:00.0',
    function: 'pf',
    model: 'L40S',
    vfs: 4,
    profile: 'L40S-24Q',
    resourceName: 'nvidia.com/L40S',
    healthy: false,
    allocatable: false,
    usedBy: { namespace: 'default', pod: 'notebook' },
  };

  async function report(status) {
    const name = fresh();
    await cluster.api.create(GPU_NODES, { metadata: { name } });
    return cluster.api.patch(GPU_NODES, { name }, { status }, 'status');
  }

  test('every field of the status is kept', async () => {
    const status = { resourceNames: ['nvidia.com/L40S'], devices: [device] };
    expect((await report(status)).status).toEqual(status);
  });

  test.each<[string, object, RegExp]>([
    ['an address twice', { devices: [device, device] }, /Duplicate/],
    ['a short address', { devices: [{ ...device, pciAddress: '41:00.0' }] }, /pciAddress/],
    ['an unknown function', { devices: [{ ...device, function: 'mig' }] }, /function/],
    ['a resource name twice', { resourceNames: ['a/b', 'a/b'] }, /Duplicate/],
  ])('a status with %s is refused', async (_name, status, expected) => {
    expect(await verdict(report(status))).toMatch(expected);
  });
});

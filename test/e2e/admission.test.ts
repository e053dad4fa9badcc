// The real API server calls `serve` over TLS and evaluates the chart's policies.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, KUBEVIRTS, PODS, VMIS } from '../../src/api/kinds.js';
import {
  claim,
  gpuClass,
  namespace,
  node,
  pod,
  resourceOf,
  template,
  vmi,
} from '../../src/sandbox/builders.js';
import { launcherOf } from '../../src/sandbox/stand-ins/launcher.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { HOME, KUBEVIRT, Release } from './support/release.js';

const CLAIMS = 'gpu.cozystack.io/claims';
const TEMPLATE_LABEL = 'gpu.cozystack.io/template-claim';
const MAX_GRACE = 'gpu.cozystack.io/max-grace-seconds';
const MIGRATION = { 'kubevirt.io/migrationJobUID': '1' };
const MARKS = { 'gpu.cozystack.io/pinned-to': 'n1', 'gpu.cozystack.io/bound-by': 'gpu-ledger' };
const TOLERATION = { key: 'gpu', operator: 'Exists', effect: 'NoSchedule' };
const [L40S, H100] = ['l40s', 'h100'].map(resourceOf);
const gpuResources = ['l40s', 'h100', 'v4', 'v8'].map(resourceOf);

const cluster = useCluster({
  crds: ['kubevirt'],
  users: [KUBEVIRT, { name: 'system:node:n1', token: 'kubelet', groups: ['system:nodes', 'system:masters'] }],
});
let release: Release;

const tried = (object, options?) => attempt(cluster, object, options);
const outcome = async (object, options?) => (await tried(object, options)).outcome;
const inForce = (object, options?) =>
  eventually(async () => expect(await outcome(object, options)).toContain('ValidatingAdmissionPolicy'));
const byKubeVirt = { token: KUBEVIRT.token };
const launcher = (options = {}) => {
  const owner = vmi('vm', { gpus: 2, claims: ['train'], ...options });
  return launcherOf({ ...owner, metadata: { ...owner.metadata, uid: '1' } });
};
const raw = (options = {}) => pod('raw', { gpus: 1, ...options });
const consumer = (options = {}) => pod('consumer', { gpus: 2, claims: ['train'], ...options });
const malformed = { annotations: { [CLAIMS]: 'train' } };

describe('with the bundled scheduler and the gate', () => {
  beforeAll(async () => {
    release = await Release.on(cluster);
    await release.apply({ gpuResources, admission: { gate: true, exemptNamespaces: ['exempt'] } });
    await eventually(() => cluster.api.list(GPU_CLAIMS));
    const permitted = ['l40s', 'v4', 'v8'].map((name) => ({ resourceName: resourceOf(name) }));
    await cluster.api.create(KUBEVIRTS, {
      metadata: { namespace: 'default', name: 'kubevirt' },
      spec: { configuration: { permittedHostDevices: { pciHostDevices: permitted } } },
    });
    await cluster.create(
      namespace('exempt'),
      namespace('entitled', { 'namespace.cozystack.io/vgpu': 'true' }),
      node('n1', 8),
      gpuClass('l40s', { maxCount: 4, tolerations: [TOLERATION] }),
      gpuClass('h100'),
      ...['v4', 'v8'].map((name) => gpuClass(name, { mode: 'vgpu', profile: name })),
    );
    await release.runDeployment();
    await cluster.create(claim('train', 2));
    await cluster.create(pod('waiting', { gpus: 1, claims: ['later'] }));
    // The API server takes up each policy in its own time.
    await inForce(raw({ spec: { nodeName: 'n1' } }));
    await inForce(pod('waiting'), { patch: { metadata: { labels: MIGRATION } } });
    await inForce(vmi('vm', { gpus: 1, labels: MIGRATION }));
    await inForce(claim('a', 1, { labels: { [TEMPLATE_LABEL]: 'true' } }));
  });

  describe('a VMI', () => {
    test('gets an entry for each unit that it does not list yet', async () => {
      const { spec } = await tried(vmi('vm', { gpus: 1, claims: ['train', template(1)] }));
      expect(spec.domain.devices.gpus).toEqual(
        ['gpu-0', 'gpuclaim-0', 'gpuclaim-1'].map((name) => ({ name, deviceName: L40S })),
      );
    });

    test('may have a vGPU in an entitled namespace', async () => {
      expect(await outcome(vmi('vm', { namespace: 'entitled', claims: [template(1, 'v4')] }))).toBe(
        'admitted',
      );
    });

    test.each([
      ['a malformed annotation', malformed, 'is not valid JSON'],
      ['a missing claim', { claims: ['absent'] }, 'GPUClaim absent does not exist'],
      [
        "another namespace's claim",
        { namespace: 'entitled', claims: ['train'] },
        'GPUClaim train does not exist',
      ],
      ['a missing class', { claims: [template(1, 'absent')] }, 'GPUClass absent does not exist'],
      ['more GPUs than its claims', { gpus: 3, claims: ['train'] }, `asks for 3 of ${L40S}`],
      ['too many units', { claims: ['train', template(3)] }, '5 GPUs of class l40s, which allows 4'],
      [
        'mixed vGPU classes',
        { namespace: 'entitled', claims: [template(1, 'v4'), template(1, 'v8')] },
        'mix the vGPU classes',
      ],
      ['no entitlement', { claims: [template(1, 'v4')] }, 'not entitled'],
      [
        'a resource that KubeVirt does not permit',
        { claims: [template(1, 'h100')] },
        `permittedHostDevices lacks ${H100}`,
      ],
      ["a migration target's label", { claims: ['train'], labels: MIGRATION }, 'may not have the label'],
    ])('is refused for %s', async (_name, options, reason) => {
      expect(await outcome(vmi('vm', options))).toContain(reason);
    });

    test('keeps its claims annotation, unless it runs with none and is being adopted', async () => {
      const [named, waiting, running] = [vmi('named', { claims: [] }), vmi('waiting'), vmi('running')];
      await cluster.create(named, waiting, { ...running, status: { nodeName: 'n1' } });
      const annotating = (value) => ({ patch: { metadata: { annotations: { [CLAIMS]: value } } } });
      expect(await outcome(named, annotating(null))).toContain('cannot change');
      expect(await outcome(named, annotating('[{"claim":"train"}]'))).toContain('cannot change');
      expect(await outcome(waiting, annotating('[]'))).toContain('cannot change');
      expect(await outcome(running, annotating('[]'))).toBe('admitted');
      await cluster.api.patch(VMIS, named.metadata, { status: { phase: 'Pending' } });
    });
  });

  describe('a pod', () => {
    test('that is a launcher is routed, tolerates and is gated', async () => {
      expect((await tried(launcher(), byKubeVirt)).spec).toMatchObject({
        schedulerName: 'gpu-ledger-scheduler',
        tolerations: expect.arrayContaining([TOLERATION]),
        schedulingGates: [{ name: CLAIMS }],
      });
    });

    test('that is a plain consumer is routed and tolerates, and is not gated', async () => {
      const { spec, warnings } = await tried(consumer());
      expect([spec.schedulerName, spec.schedulingGates, warnings]).toEqual([
        'gpu-ledger-scheduler',
        undefined,
        '',
      ]);
      expect(spec.tolerations).toContainEqual(TOLERATION);
    });

    test("that is a migration's target is routed and tolerates, and is not gated", async () => {
      const { spec } = await tried(launcher({ labels: MIGRATION }), byKubeVirt);
      expect([spec.schedulerName, spec.schedulingGates]).toEqual(['gpu-ledger-scheduler', undefined]);
      expect(spec.tolerations).toContainEqual(TOLERATION);
    });

    test("is routed for an init container's GPU, and as a DaemonSet writes it", async () => {
      const initContainers = [{ name: 'init', image: 'example', resources: { limits: { [H100]: '1' } } }];
      const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['n1'] }] }];
      const affinity = {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      };
      const { spec } = await tried(pod('p', { spec: { initContainers, affinity } }));
      expect(spec).toMatchObject({ schedulerName: 'gpu-ledger-scheduler', affinity });
    });

    test('that is restored before its claim is admitted, without our pin', async () => {
      const nodeSelectorTerms = [
        { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['old'] }] },
      ];
      const { spec, warnings } = await tried(
        consumer({
          claims: ['later'],
          annotations: { 'gpu.cozystack.io/pinned-to': 'old' },
          spec: {
            schedulerName: 'gpu-ledger-scheduler',
            affinity: {
              nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
            },
          },
        }),
      );
      expect(warnings).toContain('this pod will wait: GPUClaim later does not exist');
      expect(spec.affinity.nodeAffinity).toEqual({});
    });

    test.each([
      ['a malformed annotation', raw(malformed), 'is not valid JSON'],
      ["asking for none of its claims' resource", consumer({ gpus: { [H100]: 1 } }), `add ${L40S}`],
      ['naming a VMI as its owner', launcher(), 'only KubeVirt'],
      ["a migration target's label", consumer({ labels: MIGRATION }), 'only KubeVirt'],
      ['spec.nodeName', consumer({ spec: { nodeName: 'n1' } }), 'may not set spec.nodeName'],
      [
        'another scheduler',
        raw({ spec: { schedulerName: 'batch' } }),
        'only a scheduler that asks gpu-ledger',
      ],
    ])('is refused for %s', async (_name, object, reason) => {
      expect(await outcome(object)).toContain(reason);
    });

    test('cannot take on afterwards what it was not created with', async () => {
      const changing = (metadata) => outcome(pod('waiting'), { patch: { metadata } });
      expect(await changing({ annotations: { [CLAIMS]: null } })).toContain('cannot change');
      expect(await changing({ ownerReferences: launcher().metadata.ownerReferences })).toContain(
        'only KubeVirt',
      );
      expect(await changing({ labels: MIGRATION })).toContain('only KubeVirt');
      expect(await changing({ labels: { team: 'a' }, annotations: { note: 'b' } })).toBe('admitted');
    });

    test.each(Object.entries(MARKS))('gets and loses %s only through us', async (key, value) => {
      const marking = (text) => ({ metadata: { annotations: { [key]: text } } });
      const marked = pod(`marked-${value}`, { gpus: 1, claims: ['later'] });
      await cluster.create(marked);
      expect(await outcome(marked, { patch: marking(value) })).toContain('only gpu-ledger');
      await cluster.apiFor(await release.token('gpu-ledger')).patch(PODS, marked.metadata, marking(value));
      expect(await outcome(marked, { patch: marking('other') })).toContain('only gpu-ledger');
      expect(await outcome(marked, { patch: marking(null) })).toContain('only gpu-ledger');
      expect(await outcome(marked, { patch: { metadata: { annotations: { note: 'b' } } } })).toBe('admitted');
    });
  });

  describe('a pod that runs', () => {
    const DAY = 86_400;
    const ref = (name) => ({ namespace: 'default', name });
    const verdict = (request) =>
      request.then(
        () => 'admitted',
        ({ message }) => message,
      );
    const binding = (name, annotations = {}) => ({
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name, annotations },
      target: { name: 'elsewhere' },
    });
    const changing = (name, metadata, token?) => outcome(pod(name), { patch: { metadata }, token });
    const dryRun = ['All'];
    const ways = {
      deleted: (name, gracePeriodSeconds) =>
        cluster.api.delete(PODS, ref(name), { gracePeriodSeconds, dryRun }),
      evicted: (name, gracePeriodSeconds) =>
        cluster.api.post(PODS, ref(name), 'eviction', {
          apiVersion: 'policy/v1',
          kind: 'Eviction',
          metadata: ref(name),
          deleteOptions: { gracePeriodSeconds, dryRun },
        }),
    };

    beforeAll(async () => {
      await cluster.create(claim('term', 1, { duration: '1h' }), pod('unbound'));
      const pods = [
        pod('ending', { gpus: 1, claims: ['term'], spec: { terminationGracePeriodSeconds: DAY } }),
        pod('quick', { gpus: 1, claims: ['term'] }),
        pod('lasting', { gpus: 1, claims: ['absent'], spec: { terminationGracePeriodSeconds: DAY } }),
        pod('plain', { labels: { [MAX_GRACE]: '0' } }),
      ];
      await cluster.create(...pods);
      for (const { metadata } of pods)
        await cluster.api.post(PODS, metadata, 'binding', binding(metadata.name));
    });

    test('keeps the cap on its grace, and may name other claims while we cannot evict', async () => {
      for (const text of [null, '[]'])
        expect(await changing('ending', { annotations: { [CLAIMS]: text } })).toBe('admitted');
      for (const text of [null, '99999'])
        expect(await changing('ending', { labels: { [MAX_GRACE]: text } })).toContain('cannot change');
      expect(await changing('plain', { annotations: { [CLAIMS]: '[]' } })).toBe('admitted');
    });

    test.each(Object.entries(ways))(
      'is %s with no longer a grace than its term allows',
      async (_how, stop) => {
        await eventually(async () =>
          expect(await verdict(stop('ending', 301))).toContain('at most 300 seconds'),
        );
        await eventually(async () =>
          expect(await verdict(stop('quick', DAY))).toContain('at most 300 seconds'),
        );
        for (const [name, seconds] of [
          ['ending'],
          ['ending', 0],
          ['quick', 300],
          ['lasting', 2 * DAY],
          ['plain'],
        ])
          expect([name, await verdict(stop(name, seconds))]).toEqual([name, 'admitted']);
      },
    );

    test('is not deleted with a longer grace as one of a collection', async () => {
      const path = '/api/v1/namespaces/default/pods?fieldSelector=metadata.name%3Dending&dryRun=All';
      const { stderr } = await cluster.kubectl(['delete', '--raw', `${path}&gracePeriodSeconds=${DAY}`]);
      expect(stderr).toContain('at most 300 seconds');
    });

    test('is deleted or marked by us only if it names claims, which we cannot make it do', async () => {
      const token = await release.token('gpu-ledger');
      const us = cluster.apiFor(token);
      const status = ['role', 'status', '--verb=patch', '--resource=pods/status'];
      await cluster.kubectl(['create', ...status]);
      await cluster.kubectl([
        'create',
        'rolebinding',
        'status',
        '--role=status',
        `--serviceaccount=${HOME}:gpu-ledger`,
      ]);
      const mark = (name) => us.patch(PODS, ref(name), { status: { message: 'marked' } }, 'status');
      for (const act of [(name) => us.delete(PODS, ref(name), { dryRun }), mark]) {
        await eventually(async () =>
          expect(await verdict(act('plain'))).toContain('only if the pod names claims'),
        );
        expect(await verdict(act('lasting'))).toBe('admitted');
      }
      const annotations = { [CLAIMS]: '[]' };
      expect(await changing('plain', { annotations }, token)).toContain('which claims a pod names');
      expect(
        await verdict(us.post(PODS, ref('unbound'), 'binding', binding('unbound', annotations))),
      ).toContain('which claims a pod names');
    });
  });

  describe('an order', () => {
    test.each([
      ['no class', claim('a', 1, { className: 'absent' }), 'ClassNotFound'],
      ['no room', claim('a', 1, { className: 'h100' }), 'Capacity'],
      ['too many units', claim('a', 5), 'MaxCount'],
      [
        'a start, in a class that takes no bookings',
        claim('a', 1, { startsAt: '2999-01-01T00:00:00Z' }),
        'TermNotAllowed',
      ],
      ['an end that has passed', claim('a', 1, { endsAt: '2001-01-01T00:00:00Z' }), 'hold nothing (Expired)'],
      // The gate's right to delete pods is not enough.
      ['an end, where we may not evict', claim('a', 1, { duration: '1h' }), 'evictions to true'],
    ])('with %s is admitted with a warning', async (_name, object, reason) => {
      expect(await tried(object)).toMatchObject({
        outcome: 'admitted',
        warnings: expect.stringContaining(reason),
      });
    });

    test('that fits gets no warning', async () => {
      expect(await tried(claim('a', 4))).toMatchObject({ outcome: 'admitted', warnings: '' });
    });

    test('gets and loses the template label only through us', async () => {
      const token = await release.token('gpu-ledger');
      const made = claim('made', 1, { className: 'absent', labels: { [TEMPLATE_LABEL]: 'true' } });
      const labelling = (value) => ({ patch: { metadata: { labels: { [TEMPLATE_LABEL]: value } } } });
      expect(await outcome(made)).toContain('only gpu-ledger');
      expect(await outcome(claim('train'), labelling('true'))).toContain('only gpu-ledger');
      // With us down it stays, though it has no consumer.
      await release.stop();
      await cluster.apiFor(token).create(GPU_CLAIMS, made);
      expect(await outcome(made, labelling(null))).toContain('only gpu-ledger');
      expect(await outcome(made, { patch: { metadata: { labels: { team: 'a' } } } })).toBe('admitted');
    });
  });

  describe('while we are down', () => {
    beforeAll(() => release.stop());

    test.each([
      ['a pod with no resources at all', { ...pod('p'), spec: { containers: [{ name: 'a', image: 'b' }] } }],
      [
        'a pod with another device, on a node of its choice',
        pod('p', { gpus: { 'x.io/nic': 1 }, spec: { nodeName: 'n1' } }),
      ],
      ['a pod that asks for zero GPUs', pod('p', { gpus: 0 })],
      ['a GPU pod in an exempt namespace', raw({ namespace: 'exempt', spec: { nodeName: 'n1' } })],
      ['a VMI with no claims', vmi('vm')],
      ['a claim', claim('a')],
    ])('%s is created', async (_name, object) => {
      expect(await outcome(object)).toBe('admitted');
    });

    test("a static GPU pod's mirror is created, so that it is counted", async () => {
      const mirror = raw({ annotations: { 'kubernetes.io/config.mirror': '1' }, spec: { nodeName: 'n1' } });
      expect(await outcome(mirror, { token: 'kubelet' })).toBe('admitted');
      expect(await outcome(mirror)).not.toBe('admitted');
    });

    test('a GPU pod that exists can be changed', async () => {
      expect(await outcome(pod('waiting'), { patch: { metadata: { labels: { a: 'b' } } } })).toBe('admitted');
    });

    test.each([
      ['GPU pod', raw()],
      ['VMI with claims', vmi('vm', { claims: ['train'] })],
    ])('a new %s is refused', async (_name, object) => {
      expect(await outcome(object)).toContain('failed calling webhook');
    });
  });
});

const strict = { gpuResources, rawGpus: 'forbidden', rawGpuNamespaces: ['entitled'] };

describe('with an external scheduler and raw GPUs forbidden', () => {
  beforeAll(async () => {
    await release.apply({ ...strict, scheduler: { mode: 'external', otherNames: ['batch'] } });
    await release.runDeployment();
    await eventually(async () => expect(await outcome(raw())).toContain('forbidden here'));
    await eventually(async () => expect(await outcome(vmi('vm', { gpus: 1 }))).toContain('forbidden here'));
  });

  test('a consumer keeps its scheduler, if that asks us, and a launcher gets no gate', async () => {
    const { spec } = await tried(launcher(), byKubeVirt);
    expect([spec.schedulerName, spec.schedulingGates]).toEqual(['default-scheduler', undefined]);
    expect(await outcome(consumer({ spec: { schedulerName: 'batch' } }))).toBe('admitted');
    expect(await outcome(consumer({ spec: { schedulerName: 'other' } }))).toContain('only a scheduler');
  });

  test('a restored raw pod is admitted, without our marks', async () => {
    const restored = await tried(raw({ namespace: 'entitled', annotations: { ...MARKS, note: 'a' } }));
    expect(restored.metadata.annotations).toEqual({ note: 'a' });
  });

  test('a small claim does not let a pod have more', async () => {
    expect(await outcome(consumer({ gpus: 3 }))).toContain('forbidden here');
    expect(await outcome(consumer({ claims: [] }))).toContain('forbidden here');
  });

  test('a listed namespace may have raw GPUs, and a raw VM may still migrate', async () => {
    expect(await outcome(raw({ namespace: 'entitled' }))).toBe('admitted');
    expect(await outcome(vmi('vm', { namespace: 'entitled', gpus: 1 }))).toBe('admitted');
    expect(await outcome(consumer({ namespace: 'entitled', claims: [template(1)] }))).toBe('admitted');
    expect(await outcome(launcher({ claims: undefined, labels: MIGRATION }), byKubeVirt)).toBe('admitted');
  });
});

describe('in observe mode', () => {
  beforeAll(async () => {
    await release.apply({ ...strict, mode: 'observe', admission: { gate: true } });
    await release.runDeployment();
  });

  test.each([
    ['a raw pod', raw(), 'forbidden here'],
    ['spec.nodeName', consumer({ spec: { nodeName: 'n1' } }), 'may not set spec.nodeName'],
    ['a malformed annotation', raw(malformed), 'enforce mode would refuse this: annotation'],
    ['a missing claim', vmi('vm', { claims: ['absent'] }), 'enforce mode would refuse this: GPUClaim absent'],
    ['the template label', claim('a', 1, { labels: { [TEMPLATE_LABEL]: 'true' } }), 'only gpu-ledger'],
  ])('%s is admitted with a warning', async (_name, object, reason) => {
    const expected = { outcome: 'admitted', warnings: expect.stringContaining(reason) };
    await eventually(async () => expect(await tried(object)).toMatchObject(expected));
  });

  test('nothing is routed or gated, and a VMI still gets its GPUs', async () => {
    const { spec, warnings } = await tried(launcher(), byKubeVirt);
    expect([spec.schedulerName, spec.schedulingGates, warnings]).toEqual([
      'default-scheduler',
      undefined,
      '',
    ]);
    expect((await tried(vmi('vm', { claims: ['train'] }))).spec.domain.devices.gpus).toHaveLength(2);
  });

  test('our outage blocks nothing', async () => {
    await release.stop();
    expect(await outcome(consumer())).toBe('admitted');
    expect(await outcome(vmi('vm', { claims: ['train'] }))).toBe('admitted');
  });
});

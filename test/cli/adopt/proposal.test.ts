import { expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { proposalText } from '../../../src/cli/adopt/print.js';
import { propose } from '../../../src/cli/adopt/proposal.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { claim, gpuClass, namespace, node, pod, vm, vmi } from '../../../src/sandbox/builders.js';

const L40S = 'nvidia.com/L40S';
const H100 = 'nvidia.com/H100';
const on = (nodeName) => ({ spec: { nodeName } });
const ownedBy = (kind, name) => ({
  ownerReferences: [{ apiVersion: 'v1', kind, name, uid: name, controller: true }],
});

function running(name, gpus) {
  const launcher = pod(`launcher-${name}`, {
    gpus,
    ...on('n1'),
    ...ownedBy('VirtualMachineInstance', name),
  });
  launcher.metadata.uid = `uid-${name}`;
  const status = { nodeName: 'n1', activePods: { [`uid-${name}`]: 'n1' } };
  return { vms: [vm(name, { gpus })], vmis: [{ ...vmi(name, { gpus }), status }], pods: [launcher] };
}

function fleet(parts) {
  const empty = { pods: [], vms: [], vmis: [], kubevirts: [], classes: [], claims: [] };
  return { ...empty, nodes: [node('n1', 8)], namespaces: [namespace('default')], ...parts };
}

const names = (objects) => objects.map(({ metadata }) => metadata.name);

test('a running VM gets a class, a claim that adopts it, and a patch', () => {
  expect(propose(fleet(running('web', 2)))).toEqual({
    classes: [gpuClass('l40s')],
    claims: [claim('web', 2, { annotations: { [ANNOTATION.adopt]: 'vmi/web' } })],
    vms: [{ metadata: { namespace: 'default', name: 'web' }, claims: ['web'] }],
    entitle: [],
    notes: [],
  });
});

test('a VM with two resources gets a claim for each', () => {
  const gpus = { [L40S]: 1, [H100]: 2 };
  const { claims, vms } = propose(fleet({ ...running('web', gpus), nodes: [node('n1', gpus)] }));
  expect(claims.map(({ spec }) => spec)).toEqual([
    { className: 'l40s', count: 1 },
    { className: 'h100', count: 2 },
  ]);
  expect(vms[0].claims).toEqual(['web-l40s', 'web-h100']);
});

test('a second run prints only what is still missing', () => {
  const before = fleet(running('web', 2));
  const { classes, claims, vms } = propose(before);
  expect(propose({ ...before, classes, claims })).toMatchObject({ classes: [], claims: [], vms });
  const patched = [vm('web', { gpus: 2, claims: ['web'] })];
  expect(propose({ ...before, classes, claims, vms: patched })).toMatchObject({ claims: [], vms: [] });
});

test("a tenant's own claim of the same name is not taken", () => {
  expect(names(propose(fleet({ ...running('web', 1), claims: [claim('web')] })).claims)).toEqual(['web-2']);
});

test('of existing classes, the one that selects the node is used', () => {
  const classes = ['east', 'west'].map((zone) => ({
    ...gpuClass('l40s', { nodeSelector: { zone } }),
    metadata: { name: zone },
  }));
  const nodes = [node('n1', 8, { labels: { zone: 'west' } })];
  expect(propose(fleet({ ...running('web', 1), classes, nodes }))).toMatchObject({
    classes: [],
    claims: [{ spec: { className: 'west' } }],
  });
});

test('a class tolerates only the lasting taints that all of its nodes share', () => {
  const taint = (key) => ({ key, effect: 'NoSchedule' });
  const shared = [taint('gpu'), taint('node.kubernetes.io/unschedulable')];
  const nodes = [node('n1', 8, { taints: [...shared, taint('broken')] }), node('n2', 8, { taints: shared })];
  expect(propose(fleet({ nodes })).classes[0].spec.tolerations).toEqual([
    { key: 'gpu', operator: 'Exists', effect: 'NoSchedule' },
  ]);
});

test('network cards are no GPUs, unless they are asked for', () => {
  const nodes = [node('n1', { 'nvidia.com/gpu': 8, 'nvidia.com/mlnx_sriov': 8, 'example.com/Total': 1 })];
  expect(names(propose(fleet({ nodes })).classes)).toEqual(['nvidia-gpu']);
  expect(names(propose(fleet({ nodes }), ['example.com/Total']).classes)).toEqual(['total-2']);
  expect(() => propose(fleet({ nodes }), ['example.com/typo'])).toThrow('no node lists example.com/typo');
});

test('a mediated device becomes a vGPU class that its present users may keep using', () => {
  const resourceName = 'nvidia.com/GRID_T4-1Q';
  const kubevirts = [
    { spec: { configuration: { permittedHostDevices: { mediatedDevices: [{ resourceName }] } } } },
  ];
  const gpus = { [resourceName]: 2 };
  expect(propose(fleet({ ...running('desk', gpus), nodes: [node('n1', gpus)], kubevirts }))).toMatchObject({
    classes: [
      { metadata: { name: 'grid-t4-1q' }, spec: { mode: 'vgpu', profile: 'GRID_T4-1Q', maxCount: 2 } },
    ],
    entitle: ['default'],
  });
});

test('a bare pod is adopted; what cannot be is named, with the reason', () => {
  const migrated = running('moved', 1);
  migrated.vmis[0].status.nodeName = 'n2';
  const pods = [
    ...migrated.pods,
    pod('bare', { gpus: 1, ...on('n1') }),
    pod('unscheduled', { gpus: 1 }),
    pod('covered', { gpus: 1, claims: ['a'], ...on('n1') }),
    pod('replica', { gpus: 1, ...on('n1'), ...ownedBy('ReplicaSet', 'r') }),
  ];
  const borrower = vm('borrower', { gpus: 1, annotations: { [ANNOTATION.borrow]: 'true' } });
  const { claims, notes } = propose(
    fleet({ ...migrated, pods, vms: [vm('stopped', { gpus: 1 }), borrower] }),
  );
  expect(claims.map(({ metadata }) => metadata.annotations)).toEqual([{ [ANNOTATION.adopt]: 'pod/bare' }]);
  expect(notes).toEqual([
    expect.stringContaining('default/launcher-moved stays raw'),
    expect.stringContaining('default/replica stays raw: its ReplicaSet'),
    expect.stringContaining('default/stopped is not running'),
  ]);
});

test('the manifests hold no partial VM, and a name that YAML 1.1 reads as false stays a name', () => {
  const proposal = propose(fleet(running('no', 1)));
  const read = (output) =>
    parseAllDocuments(proposalText(proposal, output, {}), { version: '1.1' }).map((document) =>
      document.toJS(),
    );
  expect(read('manifests').map(({ kind, metadata }) => [kind, metadata.name])).toEqual([
    ['GPUClass', 'l40s'],
    ['GPUClaim', 'no'],
  ]);
  expect(read('patches')).toMatchObject([
    {
      kind: 'VirtualMachine',
      spec: { template: { metadata: vm('no', { claims: ['no'] }).spec.template.metadata } },
    },
  ]);
});

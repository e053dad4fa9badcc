import { expect, test } from '@jest/globals';
import { ANNOTATION, FINALIZER, RECLAIMING_TAINT, SCHEDULING_GATE } from '../../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMS } from '../../../src/api/kinds.js';
import { findDependants, uninstallScript } from '../../../src/cli/doctor/uninstall.js';
import { claim, gpuClass, node, pod, template, vm } from '../../../src/sandbox/builders.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

async function stepsFor(...objects) {
  const server = new ApiServer(new VirtualClock());
  const kinds = [GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMS];
  for (const object of objects)
    server.seed(
      kinds.find(({ kind }) => kind === object.kind),
      object,
    );
  return (await findDependants(server.client(), Date.UTC(2027, 0))).flatMap(({ steps }) => steps);
}

const patchOf = ({ command }) => JSON.parse(command.at(-1));

test('a VM gets the devices and tolerations that admission gave it, and keeps its own', async () => {
  const tolerations = [{ key: 'gpu', operator: 'Exists' }];
  const [step] = await stepsFor(
    gpuClass('l40s', { tolerations }),
    claim('a', 2),
    vm('web', { gpus: 1, claims: ['a', template(1)] }),
  );
  expect(step.note).toBe('VM default/web would boot without 2 GPUs');
  const gpus = [0, 1, 2].map((index) => ({ name: `gpu-${index}`, deviceName: 'nvidia.com/L40S' }));
  expect(patchOf(step).spec.template).toMatchObject({
    metadata: { annotations: { [ANNOTATION.claims]: null } },
    spec: { domain: { devices: { gpus } }, tolerations },
  });
});

test.each([
  [{ phase: 'Bound', nodeName: 'n1', allocation: { count: 2 } }, /would boot without 2 GPUs/],
  [
    { phase: 'Booked', nodeName: 'n1', allocation: { count: 4, from: '2999-01-01T00:00:00Z' } },
    /by hand.*outside its term/,
  ],
  [{ phase: 'Expired' }, /by hand.*outside its term/],
])('a VM gets what its claim holds, not what that asks for: %j', async (status, note) => {
  const [step] = await stepsFor(gpuClass(), { ...claim('a', 4), status }, vm('web', { claims: ['a'] }));
  expect(step.note).toMatch(note);
});

test.each([
  ['an order that has yet to start', { startsAt: '2999-01-01T00:00:00Z' }, /by hand.*outside its term/],
  ['an order whose start has passed', { startsAt: '2020-01-01T00:00:00Z' }, /without 4 GPUs$/],
  ['a term with an end', { duration: '1h' }, /without 4 GPUs\. Nothing will end its term/],
])("a VM's claim is %s", async (_, dates, note) => {
  const order = claim('a', 4);
  const dated = { ...order, spec: { ...order.spec, ...dates } };
  const [step] = await stepsFor(gpuClass(), dated, vm('web', { claims: ['a'] }));
  expect(step.note).toMatch(note);
});

test('a borrower that runs is named, since nothing will evict it', async () => {
  const annotations = { [ANNOTATION.borrow]: 'true' };
  expect(await stepsFor(pod('job', { gpus: 1, annotations, spec: { nodeName: 'n1' } }))).toEqual([
    { note: expect.stringMatching(/default\/job borrows GPUs on n1/) },
  ]);
});

test('a VM whose GPUs cannot be worked out is named and not patched', async () => {
  const broken = vm('broken', { annotations: { [ANNOTATION.claims]: '{' } });
  expect(
    await stepsFor(gpuClass(), broken, vm('orphan', { claims: ['gone'] }), vm('raw', { gpus: 1 })),
  ).toEqual([
    { note: expect.stringMatching(/default\/broken must be edited by hand.*not valid JSON/) },
    { note: expect.stringMatching(/default\/orphan must be edited by hand.*missing/) },
  ]);
});

test('only our gate, our finalizer and our guard are removed', async () => {
  const guard = { [ANNOTATION.scaleDownDisabled]: 'true' };
  const steps = await stepsFor(
    pod('gated', { gpus: 1, spec: { schedulingGates: [{ name: SCHEDULING_GATE }, { name: 'theirs' }] } }),
    claim('a', 1, { finalizers: ['example.com/theirs', FINALIZER.claim] }),
    node('ours', 1, { annotations: { ...guard, [ANNOTATION.scaleDownGuard]: 'true' } }),
    node('theirs', 1, { annotations: guard }),
  );
  expect(steps.map(({ command }) => command[2])).toEqual(['gated', 'a', 'ours']);
  expect(patchOf(steps[0])).toEqual({ spec: { schedulingGates: [{ name: 'theirs' }] } });
  expect(patchOf(steps[1])).toContainEqual({ op: 'remove', path: '/metadata/finalizers/1' });
});

test('a pod of the bundled scheduler is deleted only if it waits and something will replace it', async () => {
  const spec = { schedulerName: 'gpu-ledger-scheduler' };
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'j', uid: 'j', controller: true }];
  const steps = await stepsFor(
    pod('bare', { gpus: 1, spec }),
    pod('owned', { gpus: 1, spec, ownerReferences }),
    pod('running', { gpus: 1, spec: { ...spec, nodeName: 'n1' }, ownerReferences }),
  );
  expect(steps.map(({ command }) => command?.slice(0, 3))).toEqual([undefined, ['delete', 'pods', 'owned']]);
});

test("a pod of a scheduler that may be the chart's under another name is named, and left alone", async () => {
  const waitingFor = (schedulerName) => pod(schedulerName, { gpus: 1, spec: { schedulerName } });
  expect(await stepsFor(...['gpus-scheduler', 'default-scheduler', 'volcano'].map(waitingFor))).toEqual([
    { note: expect.stringContaining('waits for gpus-scheduler') },
  ]);
});

test('an empty cluster needs no script', () => {
  expect(uninstallScript([], {})).toBe('# Nothing depends on gpu-ledger.\n');
});

test('a VM gets the devices of a claim that names it', async () => {
  const naming = claim('a', 2, { annotations: { [ANNOTATION.vm]: 'web' } });
  const steps = await stepsFor(gpuClass(), naming, vm('web'), vm('web', { namespace: 'other' }));
  expect(steps).toMatchObject([{ note: 'VM default/web would boot without 2 GPUs' }]);
});

test("Karpenter's annotation is removed only where we set it", async () => {
  const theirs = { [ANNOTATION.doNotDisrupt]: 'true' };
  const ours = { ...theirs, [ANNOTATION.disruptionGuard]: 'true' };
  const steps = await stepsFor(
    node('ours', 1, { annotations: ours }),
    node('theirs', 1, { annotations: theirs }),
  );
  expect(steps.map(patchOf)).toEqual([
    { metadata: { annotations: { [ANNOTATION.doNotDisrupt]: null, [ANNOTATION.disruptionGuard]: null } } },
  ]);
});

test('our taint is removed, and no other', async () => {
  const theirs = { key: 'gpu', effect: 'NoSchedule' };
  const steps = await stepsFor(
    node('ours', 1, { taints: [theirs, RECLAIMING_TAINT] }),
    node('theirs', 1, { taints: [theirs] }),
  );
  expect(steps).toEqual([{ command: ['taint', 'nodes', 'ours', 'gpu.cozystack.io/reclaiming-'] }]);
});

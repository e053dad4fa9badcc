// One owner takes seven cards back at once: one from the example's Job, and one from each borrower that tries to
// keep it. The eighth is a raw pod's, which has the lowest priority of all.
import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLASSES, PODS } from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import { packagePath } from '../../src/runtime/package.js';
import { BORROWING, claim } from '../../src/sandbox/builders.js';
import { createAll, kindOf } from '../../src/sandbox/create.js';
import { priorityClass } from '../e2e/support/givens.js';
import { longestWait, secondsUntilBound } from '../e2e/support/owners-wait.js';
import { SHELL_IMAGE } from './configuration.js';
import { CARDS } from './device-plugin.js';
import { type RealNode, until } from './node.js';
import { workload } from './workload.js';

const NOTICE = 3;
const DAY = 86_400;
const KILLED = 137;
const namespace = 'tenant-batch';
const ref = (name: string) => ({ namespace, name });

function withSpec(object, spec: object) {
  return { ...object, spec: { ...object.spec, ...spec } };
}

/** `sleep` is the first process of its container, and so ignores SIGTERM. */
const borrower = (name: string, options = {}, spec = {}) =>
  withSpec(workload(name, { namespace, gpus: 1, ...BORROWING, ...options }), spec);

function example() {
  const text = readFileSync(packagePath('manifests', 'examples', 'borrower.yaml'), 'utf8');
  const [home, job] = parseAllDocuments(text).map((document) => document.toJS());
  job.spec.template.spec.containers[0].image = SHELL_IMAGE;
  return { home, job: withSpec(job, { backoffLimit: 0 }) };
}

const BUDGET = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: ref('budgeted'),
  spec: { minAvailable: 1, selector: { matchLabels: { app: 'budgeted' } } },
};

/** `claims` are idle, and leave two cards free. */
export async function lendAndTakeBack(node: RealNode, claims: string[]): Promise<void> {
  const { api } = node;
  const lend = (lending) => api.patch(GPU_CLASSES, { name: 'l40s' }, { spec: { lending } });
  const create = (object) => until(`${object.metadata.name} to be admitted`, () => createAll(api, object));
  const running = async () =>
    (await listAll(api, PODS, { namespace })).filter(({ status }) => status.phase === 'Running');
  const { home, job } = example();
  const bystander = workload('bystander', { gpus: 1 });

  await lend({ afterIdle: '1s', notice: `${NOTICE}s` });
  await createAll(
    api,
    home,
    priorityClass('owner', 1000),
    priorityClass('highest', 1e9),
    claim('seventh', 1),
  );
  await create(bystander);
  const { containerStatuses } = await until('the raw pod to run', async () => {
    const { status } = await api.get(PODS, bystander.metadata);
    return status.phase === 'Running' && status;
  });
  const borrowers = [
    borrower('unmarked'),
    borrower('deaf', {}, { terminationGracePeriodSeconds: DAY }),
    borrower('self-deleting'),
    borrower('finalized', { finalizers: ['example.com/keep'] }),
    borrower('budgeted', { labels: { app: 'budgeted' } }),
    borrower('urgent', {}, { priorityClassName: 'highest' }),
  ];
  await Promise.all([job, BUDGET, ...borrowers].map(create));
  const victims = await until('seven borrowers to run', async () => {
    const pods = await running();
    return pods.length === 7 && pods;
  });
  await create(borrower('next', {}, { priorityClassName: 'highest' }));
  await tryToKeep(node, bystander);

  const owner = withSpec(workload('lender', { gpus: 7, claims: [...claims, 'seventh'] }), {
    priorityClassName: 'owner',
  });
  await create(owner);
  const started = await until('the owner to run', async () => {
    const object = await api.get(PODS, owner.metadata);
    return object.status.phase !== 'Pending' && object;
  });
  expect(started.status.phase).toBe('Running');
  expect(secondsUntilBound(started)).toBeLessThanOrEqual(longestWait(NOTICE));
  await until('the two pods to have all cards', async () => {
    const logs = await Promise.all(['lender', 'bystander'].map((name) => node.kubectl('logs', name)));
    expect(logs.flatMap((text) => text.trim().split(',')).sort()).toEqual(CARDS.toSorted());
  });
  const tasks = await node.onNode('ctr', '--namespace=k8s.io', 'tasks', 'list');
  const hasProcess = ([{ containerID }]) =>
    new RegExp(`${containerID.split('//')[1]} +\\d+ +RUNNING`).test(tasks);
  expect(victims.filter(({ status }) => hasProcess(status.containerStatuses))).toEqual([]);
  expect(hasProcess(containerStatuses)).toBe(true);
  expect((await api.get(PODS, bystander.metadata)).metadata.deletionTimestamp).toBeUndefined();
  expect((await api.get(PODS, ref('next'))).spec.nodeName).toBeUndefined();
  expect((await api.get(PODS, ref('finalized'))).status).toMatchObject({
    containerStatuses: [{ state: { terminated: { exitCode: KILLED } } }],
    conditions: expect.arrayContaining([expect.objectContaining({ reason: 'GPUsReclaimed' })]),
  });

  await api.patch(PODS, ref('finalized'), { metadata: { finalizers: null } });
  await node.kubectl('delete', 'pod/lender', 'pod/bystander', 'gpuclaim/seventh');
  await until("the Job's next pod to run, and the borrower that waited", async () =>
    expect(await running()).toHaveLength(2),
  );
  const { status } = await api.get(kindOf(job), job.metadata);
  expect([status.failed, status.conditions]).toEqual([undefined, undefined]);

  await node.kubectl('-n', namespace, 'delete', 'job/render', 'pdb/budgeted', '--wait=false');
  await lend(null);
  await until('the borrowers to go', async () => expect(await listAll(api, PODS, { namespace })).toEqual([]));
}

async function tryToKeep({ api }: RealNode, raw): Promise<void> {
  const annotate = (pod, value) =>
    api.patch(PODS, pod, { metadata: { annotations: { [ANNOTATION.borrow]: value } } });
  await expect(annotate(ref('unmarked'), null)).rejects.toThrow('cannot be added, changed or removed');
  await expect(annotate(raw.metadata, 'true')).rejects.toThrow('cannot be added, changed or removed');
  await expect(api.delete(PODS, ref('self-deleting'), { gracePeriodSeconds: DAY })).rejects.toThrow(
    `at most ${NOTICE} seconds`,
  );
  await until('the disruption budget to protect its pod', async () =>
    expect((await api.get(kindOf(BUDGET), BUDGET.metadata)).status).toMatchObject({
      currentHealthy: 1,
      disruptionsAllowed: 0,
    }),
  );
}

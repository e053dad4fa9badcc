// The life of a release on a real node, in order. Only the device plugin and its cards are stand-ins.
import { setTimeout as pause } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { GPU_CLAIMS, GPU_CLASSES, GPU_NODES, NODES, PODS } from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { LEASES } from '../../src/kube/lease-record.js';
import { packagePath } from '../../src/runtime/package.js';
import { claim, gpuClass, quota, template } from '../../src/sandbox/builders.js';
import { createAll } from '../../src/sandbox/create.js';
import { gpuLedger } from '../e2e/support/run.js';
import { CARDS, RESOURCE } from './device-plugin.js';
import { lendAndTakeBack } from './lending.js';
import { NODE } from './namespaces.js';
import { lastWords, PATIENCE_MS, type RealNode, startNode, until } from './node.js';
import { RELEASE } from './programs.js';
import { runRecipe, tryTheTenant } from './recipe.js';
import { workload } from './workload.js';

const HOME = 'gpu-ledger';
const CHART = packagePath('manifests', 'chart');
const STEP_MS = 2 * PATIENCE_MS;

let node: RealNode;
let failed = false;

/** Each step builds on those before it, so the first failure shows the node's state and ends the rest. */
function step(name: string, body: () => Promise<void>) {
  const guarded = async () => {
    if (failed) throw new Error('an earlier step failed');
    failed = true;
    try {
      await body();
      failed = false;
    } finally {
      if (failed) process.stderr.write(`${lastWords()}\n${node ? await clusterState() : ''}\n`);
    }
  };
  test(name, guarded, STEP_MS);
}

async function clusterState() {
  const commands = [
    ['get', 'pods,gpuclaims', '-A', '-o', 'wide'],
    ['get', 'events', '-A', '--field-selector=type=Warning'],
    ['-n', HOME, 'logs', '-l', `app.kubernetes.io/name=gpu-ledger`, '--prefix', '--tail=15'],
  ];
  return (await Promise.all(commands.map((args) => node.kubectl(...args).catch(String)))).join('\n');
}

function install(chart: string, tag: string, more = {}) {
  const values = {
    gpuResources: [RESOURCE],
    image: { repository: 'localhost/gpu-ledger', tag },
    admission: { timeoutSeconds: 30 },
    agent: { enabled: true, namespace: 'gpu-agent', interval: '1s' },
    crds: { usage: true },
    ...more,
  };
  const flags = ['-n', HOME, '-f', '-', '--wait', `--timeout=${PATIENCE_MS}ms`];
  return node.client('helm', ['upgrade', '--install', HOME, chart, ...flags], JSON.stringify(values));
}

const ref = (name: string) => ({ namespace: 'default', name });
const podOf = (name: string) => node.api.get(PODS, ref(name));
const claimIs = (name: string, phase: string) =>
  until(`claim ${name} to be ${phase}`, async () =>
    expect((await node.api.get(GPU_CLAIMS, ref(name))).status).toMatchObject({ phase, nodeName: NODE }),
  );
const ourPods = (component: string) =>
  listAll(node.api, PODS, { namespace: HOME, labelSelector: `app.kubernetes.io/component=${component}` });

/** A controller, too, would send it again while a replica that has just died is still behind the Service. */
const create = (object) => until(`${object.metadata.name} to be admitted`, () => createAll(node.api, object));

async function reaches(name: string, wanted: 'Running' | 'Succeeded') {
  const found = await until(`pod ${name} to be ${wanted}`, async () => {
    const object = await podOf(name);
    return [wanted, 'Failed'].includes(object.status.phase) && object;
  });
  expect(found.status).toMatchObject({ phase: wanted });
  return found;
}

async function remove(name: string) {
  await node.api.delete(PODS, ref(name));
  await until(`pod ${name} to go`, async () => !(await unlessMissing(podOf(name))));
}

const cardsOf = (name: string) =>
  until(`the output of ${name}`, async () => {
    const text = (await node.kubectl('logs', name)).trim();
    return text !== '' && text.split(',');
  });

async function runsToItsEnd(name: string) {
  await create(workload(name, { gpus: 1, claims: [template(1)], brief: true }));
  await reaches(name, 'Succeeded');
}

/** Once the pods that are on their way in or out have settled. */
const freeMillicores = () =>
  until('our pods to settle', async () => {
    const millicores = (text = '0') => parseFloat(text) * (text.endsWith('m') ? 1 : 1000);
    expect((await ourPods('ledger')).map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
    const pods = await listAll(node.api, PODS, { fieldSelector: 'status.phase=Running' });
    const used = pods.map(({ spec }) => millicores(spec.containers[0].resources.requests?.cpu));
    const { allocatable } = (await node.api.get(NODES, { name: NODE })).status;
    return used.reduce((free, requested) => free - requested, millicores(allocatable.cpu));
  });

let trainer: { containerID: string };
async function expectTrainerUntouched() {
  const { containerID } = trainer;
  const { status } = await reaches('trainer', 'Running');
  expect(status.containerStatuses).toMatchObject([{ containerID, restartCount: 0 }]);
  const tasks = await node.onNode('ctr', '--namespace=k8s.io', 'tasks', 'list');
  expect(tasks).toMatch(new RegExp(`${containerID.replace('containerd://', '')} +\\d+ +RUNNING`));
}

/** `idle` and `train` leave two cards, so only the ledger can be keeping this pod waiting. */
async function expectRawPodKeptOff(name: string) {
  await create(workload(name, { gpus: 3 }));
  await until(`${name} to be refused`, async () =>
    expect((await podOf(name)).status.conditions).toMatchObject([
      { reason: 'Unschedulable', message: expect.not.stringContaining('Insufficient') },
    ]),
  );
}

beforeAll(() => {
  if (!process.env.TEST_NODE_PID) throw new Error('run this through npm run test:node');
});
afterAll(() => node?.close());

step('a node comes up', async () => {
  node = await startNode();
  for (const [name, level] of Object.entries({ [HOME]: 'restricted', 'gpu-agent': 'privileged' })) {
    await node.kubectl('create', 'namespace', name);
    await node.kubectl('label', 'namespace', name, `pod-security.kubernetes.io/enforce=${level}`);
  }
});

step(`release ${RELEASE} installs, and holds GPUs`, async () => {
  await install(`${node.folder}/release/manifests/chart`, RELEASE);
  await createAll(node.api, gpuClass(), claim('train', 2), claim('idle', 4));
  await claimIs('idle', 'Bound');
  await runsToItsEnd('first');
});

step('a rolling upgrade under a stream of pods fails none', async () => {
  let upgraded = false;
  const stream = async (lane: string) => {
    for (let index = 0, last = false; !last; index++) {
      last = upgraded;
      const object = workload(`${lane}-${index}`, { gpus: 1, claims: [template(1)], brief: true });
      // A replica may close a connection just as the API server reuses it. Two refusals would be an outage.
      await createAll(node.api, object).catch(async (error) => {
        process.stderr.write(`sent again: ${error.message}\n`);
        await pause(3000);
        await createAll(node.api, object);
      });
      const { metadata } = await reaches(object.metadata.name, 'Succeeded');
      expect(metadata.annotations['gpu.cozystack.io/bound-by']).toBe('gpu-ledger');
    }
  };
  const upgrade = async () => {
    await install(CHART, 'current', { evictions: true });
    await until('the old replicas to go', async () =>
      expect((await ourPods('ledger')).map(({ spec }) => spec.containers[0].image)).toEqual(
        Array(2).fill('localhost/gpu-ledger:current'),
      ),
    );
  };
  await Promise.all([stream('a'), stream('b'), upgrade().finally(() => (upgraded = true))]);
  await claimIs('idle', 'Bound');
});

step('an owner gets its GPUs back from a Job, and from borrowers that try to keep them', () =>
  lendAndTakeBack(node, ['train', 'idle']),
);

step('a pod runs on its claim, and gets its devices', async () => {
  await create(workload('trainer', { gpus: 2, claims: ['train'] }));
  [trainer] = (await reaches('trainer', 'Running')).status.containerStatuses;
  await claimIs('train', 'Attached');
  const cards = await cardsOf('trainer');
  expect(CARDS.filter((card) => cards.includes(card))).toHaveLength(2);
});

step('a raw pod is kept off an idle hold, and runs once that is given up', async () => {
  await expectRawPodKeptOff('raw');
  await node.api.delete(GPU_CLAIMS, ref('idle'));
  await reaches('raw', 'Running');
  await createAll(node.api, claim('idle-again', 4));
  await remove('raw');
  await claimIs('idle-again', 'Bound');
});

step("the leader's pod is killed, and another leads", async () => {
  const holder = async () =>
    (await node.api.get(LEASES, { namespace: HOME, name: HOME })).spec.holderIdentity;
  const { before, leader } = await until('a leader', async () => {
    const before = await holder();
    const leader = (await ourPods('ledger')).find(({ metadata }) => before.startsWith(metadata.name));
    return leader !== undefined && { before, leader };
  });
  const container = leader.status.containerStatuses[0].containerID.replace('containerd://', '');
  await node.onNode('ctr', '--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', container);
  await node.api.delete(PODS, { namespace: HOME, name: leader.metadata.name });
  await runsToItsEnd('after-the-leader');
  expect(await holder()).not.toBe(before);
  await expectTrainerUntouched();
});

step('kubelet restarts, and nothing is lost', async () => {
  const used = await cardsOf('trainer');
  await node.restartKubelet();
  // The node's status may still be the old kubelet's. A change in it can only be the new one's.
  await node.setFailedCards([CARDS.find((card) => !used.includes(card))]);
  await node.setFailedCards([]);
  await runsToItsEnd('after-kubelet');
  await claimIs('train', 'Attached');
  await claimIs('idle-again', 'Bound');
  await expectTrainerUntouched();
});

step("a card turns unhealthy, and the agent reports it from kubelet's socket", async () => {
  const [card] = await cardsOf('trainer');
  const reported = (healthy: boolean) =>
    until(`the agent to report ${card}`, async () => {
      const { devices } = (await node.api.get(GPU_NODES, { name: NODE })).status;
      const usedBy = { namespace: 'default', pod: 'trainer' };
      expect(devices.find(({ pciAddress }) => pciAddress === card)).toMatchObject({ healthy, usedBy });
      expect(devices.filter((device) => device.healthy)).toHaveLength(CARDS.length - Number(!healthy));
    });
  await reported(true);
  await node.setFailedCards([card]);
  await reported(false);
  await node.setFailedCards([]);
  await reported(true);
});

step("an owner takes its CPU back from the other scheduler's pod, and from its replacement", async () => {
  await node.kubectl('create', 'priorityclass', 'gpu-owner', '--value=1000');
  const share = { perUnit: { cpu: '500m' }, priorityClassName: 'gpu-owner' };
  await node.api.patch(GPU_CLASSES, { name: 'l40s' }, { spec: share });
  // The leader hears of classes and of claims through different watches.
  await until('the class to be read', async () =>
    expect(await node.kubectl('get', 'gpuclass', 'l40s', '-o', 'yaml')).toContain('PerUnitTooLarge'),
  );
  await createAll(node.api, claim('owned', 1));
  await claimIs('owned', 'Bound');

  const squatters = () => listAll(node.api, PODS, { namespace: 'default', labelSelector: 'app=squatter' });
  const labels = { app: 'squatter' };
  const { spec } = workload('squatter', { cpu: `${(await freeMillicores()) - 200}m` });
  await createAll(node.api, {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: ref('squatter'),
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { ...spec, restartPolicy: 'Always' } },
    },
  });
  await until('the squatter to run', async () =>
    expect(await squatters()).toMatchObject([{ status: { phase: 'Running' } }]),
  );

  await create(workload('owner', { gpus: 1, claims: ['owned'], cpu: '500m' }));
  expect((await reaches('owner', 'Running')).spec.priorityClassName).toBe('gpu-owner');
  await until('the taint to go, and the replacement to wait', async () => {
    expect((await node.api.get(NODES, { name: NODE })).spec.taints).toBeUndefined();
    expect((await squatters()).filter(({ status }) => status.phase !== 'Failed')).toMatchObject([
      { status: { phase: 'Pending' } },
    ]);
  });
  await expectTrainerUntouched();

  await node.kubectl('delete', 'deployment/squatter', 'pod/owner', 'gpuclaim/owned', '--cascade=foreground');
  await node.api.patch(GPU_CLASSES, { name: 'l40s' }, { spec: { perUnit: null, priorityClassName: null } });
});

step('doctor finds no fault', async () => {
  await until('a clean bill', async () => {
    const { stdout } = await gpuLedger(['doctor', '--kubeconfig', node.kubeconfig]);
    expect(stdout).toContain('0 faults');
  });
});

step('the uninstall leaves GPU pods running', async () => {
  await node.client('helm', ['uninstall', HOME, '-n', HOME, '--wait']);
  await until('our pods to go', async () =>
    expect(await listAll(node.api, PODS, { namespace: HOME })).toEqual([]),
  );
  await expectTrainerUntouched();
});

step('the production recipe installs as it is written, with Helm 3, and takes up the holds', async () => {
  await runRecipe(node);
  await createAll(node.api, quota('default', { 'gpu.cozystack.io/total': '9' }), claim('too-many', 3));
  await until('the order to wait', async () =>
    expect(await node.kubectl('get', 'gpuclaim', 'too-many', '-o', 'yaml')).toContain('reason: Capacity'),
  );
  await node.kubectl('delete', 'gpuclaim', 'too-many', 'idle-again');
  await expectTrainerUntouched();
});

step("the recipe's tenant gets its budget, billed, and no GPU beyond it", () => tryTheTenant(node));

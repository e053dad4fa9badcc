// What we work out for ourselves, compared with the real binaries on generated cases.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { allows } from '../../policy/fit/node-affinity.js';
import { tolerates } from '../../policy/fit/taints.js';
import { SCHEDULING_GATE } from '../../src/api/keys.js';
import { clusterKind, NODES, PODS, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { ourPin, ownTerms, pinPatch } from '../../src/api/pin.js';
import { podUnits } from '../../src/api/pod-units.js';
import { formatQuantity, parseQuantity } from '../../src/api/quantity.js';
import { listAll } from '../../src/kube/api.js';
import { node, pod, quota } from '../../src/sandbox/builders.js';
import { GPU, labels, podSpecs, quantityTexts, requiring, termLists } from '../api/generated.js';
import { eventually, useCluster } from './support/cluster.js';

const cluster = useCluster({ crds: [] });
const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number) => fc.sample(arbitrary, { seed: 1, numRuns });

// Node `i` has `i` GPUs, so the nodes that fit a pod show how many units the scheduler counted.
const nodes = sample(labels, 26).map((labels, gpus) => ({ name: `n${gpus}`, labels, gpus }));
const namesOf = (some: typeof nodes) => some.map(({ name }) => name).sort();

/** An extender that notes the nodes which passed the scheduler's own filters, and refuses them all. */
const candidates = new Map<string, string[]>();
const recorder = createServer(async (request, response) => {
  const { Pod, NodeNames } = (await json(request)) as { Pod; NodeNames: string[] };
  candidates.set(Pod.metadata.name, NodeNames.sort());
  response.end(JSON.stringify({ NodeNames: [] }));
});

beforeAll(async () => {
  await once(recorder.listen(0, '127.0.0.1'), 'listening');
  await cluster.create(...nodes.map(({ name, gpus, labels }) => node(name, gpus, { labels })));
  const taints = [{ key: 'gpu', value: 'a', effect: 'NoSchedule' }];
  await cluster.api.create(NODES, node('tainted', 0, { taints }));
  const urlPrefix = `http://127.0.0.1:${(recorder.address() as AddressInfo).port}`;
  await cluster.startScheduler({
    extenders: [{ urlPrefix, filterVerb: 'filter', nodeCacheCapable: true, httpTimeout: '60s' }],
  });
});
afterAll(() => void recorder.close().closeAllConnections());

const createPods = (group: string, specs: object[]) =>
  Promise.all(
    specs.map((spec, index) =>
      cluster.api.create(PODS, pod(`${group}-${index}`, { spec, labels: { group } })),
    ),
  );

/** The nodes that the scheduler would let each pod of a group use. */
async function verdicts(group: string, count: number): Promise<string[][]> {
  await eventually(async () => {
    const pods = await listAll(cluster.api, PODS, { labelSelector: `group=${group}` });
    return pods.every(({ status }) =>
      ['Unschedulable', 'SchedulerError'].includes(status?.conditions?.[0]?.reason ?? ''),
    );
  });
  return Array.from({ length: count }, (_, index) => candidates.get(`${group}-${index}`) ?? []);
}

test('a pod’s units are what kube-scheduler counts', async () => {
  const overhead = { [GPU]: '1' };
  const runtimeClass = { metadata: { name: 'heavy' }, handler: 'heavy', overhead: { podFixed: overhead } };
  await cluster.api.create(clusterKind('node.k8s.io/v1', 'RuntimeClass', 'runtimeclasses'), runtimeClass);
  const specs = sample(podSpecs, 60).map((spec, index) =>
    index % 4 ? spec : { ...spec, runtimeClassName: 'heavy', overhead },
  );
  await createPods('units', specs);

  const expected = specs.map((spec) =>
    namesOf(nodes.filter(({ gpus }) => gpus >= (podUnits(spec)[GPU] ?? 0))),
  );
  expect(await verdicts('units', specs.length)).toEqual(expected);
  expect(new Set(expected.map(({ length }) => length)).size).toBeGreaterThan(8);
});

test('selectors and required affinity allow the nodes that kube-scheduler allows', async () => {
  const cases = sample(fc.tuple(fc.oneof({ arbitrary: fc.constant({}), weight: 3 }, labels), termLists), 120);
  await createPods(
    'rules',
    cases.map(([nodeSelector, terms]) => ({ nodeSelector, affinity: requiring(terms) })),
  );

  const expected = cases.map(([selector, terms]) =>
    namesOf(nodes.filter((node) => allows({ selector, required: [terms] }, node))),
  );
  expect(await verdicts('rules', cases.length)).toEqual(expected);
  expect(new Set(expected.map(({ length }) => length)).size).toBeGreaterThan(8);
});

test('the API server accepts each pin, and kube-scheduler then allows that node alone', async () => {
  const usable = sample(termLists, 60).filter((terms) =>
    allows({ selector: {}, required: [terms] }, nodes[1]!),
  );
  const cases = [undefined, ...usable];
  const schedulingGates = [{ name: SCHEDULING_GATE }];
  const pods = await createPods(
    'pins',
    cases.map((terms) => ({ schedulingGates, affinity: terms && requiring(terms) })),
  );
  for (const [index, gated] of pods.entries()) {
    const pinned = await cluster.api.patch(
      PODS,
      { namespace: 'default', name: `pins-${index}` },
      pinPatch(gated, 'n1'),
    );
    expect([ourPin(pinned), ownTerms(pinned)]).toEqual(['n1', cases[index]]);
  }
  expect(await verdicts('pins', cases.length)).toEqual(cases.map(() => ['n1']));
});

test('a toleration lets in what kube-scheduler lets in', async () => {
  const tolerations = [undefined, 'NoSchedule', 'NoExecute'].flatMap((effect) => [
    { operator: 'Exists', effect },
    ...['gpu', 'other'].flatMap((key) => [
      { key, operator: 'Exists', effect },
      { key, value: 'a', effect },
      { key, effect },
    ]),
  ]);
  await createPods(
    'taints',
    tolerations.map((toleration) => ({ tolerations: [toleration] })),
  );
  expect((await verdicts('taints', tolerations.length)).map((names) => names.includes('tainted'))).toEqual(
    tolerations.map((toleration) =>
      tolerates([toleration], { key: 'gpu', value: 'a', effect: 'NoSchedule' }),
    ),
  );
});

test('quantities are written as the API server writes them', async () => {
  // A quota would round to thousandths; a volume's size in a pod is stored as it is.
  const throughServer = async (name: string, sizes: string[]) => {
    const volumes = sizes.map((sizeLimit, index) => ({ name: `v${index}`, emptyDir: { sizeLimit } }));
    const stored = await cluster.api.create(PODS, pod(name, { spec: { volumes, schedulerName: 'none' } }));
    return stored.spec!.volumes!.map(({ emptyDir }) => emptyDir!.sizeLimit);
  };
  const texts = sample(quantityTexts, 1000);
  const ours = texts.map((text) => formatQuantity(parseQuantity(text)!));
  // The server keeps the spelling of a short quantity. Zeroes at the end of a fraction make it rewrite one.
  const padded = texts.map((text) => text.replace(/^(\+?\d+)\.?(\d*)/, `$1.$2${'0'.repeat(20)}`));
  expect(await throughServer('padded', padded)).toEqual(ours);
  expect(await throughServer('canonical', ours)).toEqual(ours);
});

test.each(['1K', '1ki', '1GB', '1 Gi', '1,5', '0x10', '1e', '1e1.5'])(
  '%s is no quantity to either',
  async (text) => {
    await expect(
      cluster.api.create(RESOURCE_QUOTAS, quota('default', { memory: text })),
    ).rejects.toMatchObject({ status: 400 });
    expect(parseQuantity(text)).toBeUndefined();
  },
);

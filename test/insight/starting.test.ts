// What operators see of the host's resources, and of holds whose owners could not start.
import { describe, expect, test } from '@jest/globals';
import { NODES } from '../../src/api/kinds.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { survey } from '../../src/insight/survey.js';
import { amount } from '../../src/insight/text/amounts.js';
import { explanationText } from '../../src/insight/text/explanation.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import * as b from '../../src/sandbox/builders.js';
import { held } from './fleet.js';
import { given } from './given.js';

const { claim, gpuClass, node, pod, vm } = b;
const L40S = b.resourceOf('l40s');
const GI = 2 ** 30;

const shared = (spec = {}) => gpuClass('l40s', { perUnit: { cpu: '2', memory: '8Gi' }, ...spec });
const host = (name, gpus = 2, options = {}) => node(name, gpus, { cpu: '8', memory: '16Gi', ...options });
const filler = (nodeName, memory) => pod(`filler-${nodeName}`, { memory, spec: { nodeName } });
const stopped = (claims, options = {}) =>
  vm('v', { claims, gpus: claims.length, runStrategy: 'Halted', ...options });
const words = (text) => text.replace(/ +/g, ' ').split('\n');

function ran(name, nodeName, lastRun) {
  const { status, ...rest } = held(name, 1, nodeName);
  return {
    ...rest,
    status: { ...status, allocation: { count: 1 }, lastRun: { consumer: 'pod/p', ...lastRun } },
  };
}

/** A stopped VM holds 8Gi of n1's 16Gi, and then a pod without GPUs takes 12Gi. */
async function taken(spec = {}, ...others) {
  const seen = await given([shared(spec), host('n1'), claim('a'), stopped(['a']), ...others]);
  seen.world.seed(filler('n1', '12Gi'));
  await seen.world.clock.advance(1000);
  return seen;
}

test("a node's host adds up, and a consumer's pod counts only beyond its share", async () => {
  const { core } = await given([
    ...[shared(), host('n1', 4), claim('a'), filler('n1', '1Gi')],
    pod('p', { gpus: 1, claims: ['a'], cpu: '2500m', memory: '4Gi' }),
  ]);
  const { nodes, claims, classes, rawPods, unstartable } = survey(core);
  expect(nodes[0].host).toEqual({
    cpu: { allocatable: 8000, requested: 500, held: 2000, reserved: 0, free: 5500 },
    memory: { allocatable: 16 * GI, requested: GI, held: 8 * GI, reserved: 0, free: 7 * GI },
  });
  expect(claims).toMatchObject([{ phase: 'Attached', share: { cpu: 2000, memory: 8 * GI } }]);
  expect([Object.keys(nodes[0].resources), rawPods, unstartable]).toEqual([[L40S], [], []]);
  // Three GPUs are unused, and the memory of none is left.
  expect([nodes[0].orderable, classes[0].units]).toMatchObject([{ [L40S]: 0 }, { free: 0, unavailable: 3 }]);
});

test('huge pages are listed where a node has any', async () => {
  const paged = host('n1');
  Object.assign(paged.status.allocatable, { 'hugepages-1Gi': '4Gi', 'hugepages-2Mi': '0' });
  const { core } = await given([
    gpuClass('l40s', { perUnit: { 'hugepages-1Gi': '1Gi' } }),
    paged,
    claim('a'),
  ]);
  expect(words(statusText(survey(core), false, plain)).filter((line) => line.includes('n1 huge'))).toEqual([
    'n1 hugepages-1Gi 4Gi 0 1Gi 0 3Gi',
  ]);
});

describe('a share that a pod without GPUs has taken', () => {
  test('is explained at once, with the figures', async () => {
    const { ask } = await taken();
    expect(ask('claim/a')).toMatchObject({
      verdict: 'Waits',
      reason: 'HostResources',
      nearest: { name: 'n1', wanted: { memory: 8 * GI }, lacks: { memory: 4 * GI } },
    });
    expect(words(explanationText(ask('vm/v'), plain))).toEqual(
      expect.arrayContaining([
        'vm/v in default: Waits (HostResources)',
        'a l40s 1 Bound n1 <none> cpu=2,memory=8Gi',
        'n1 memory 16Gi 12Gi 8Gi 0 -4Gi',
        ' Free 4Gi memory on n1. It wants 8Gi memory, with 4Gi free for it there.',
      ]),
    );
  });

  test('shows in status and the metrics once the claim says so, and overbooks no GPU', async () => {
    const { world, core, ask } = await taken();
    const scrape = () => createMetrics(core).scrape();
    const series = 'gpu_ledger_unstartable_claims{class="l40s",reason="HostResources"}';
    expect(await scrape()).toContain(`${series} 0\n`);
    await world.clock.advance(60_000);
    expect(await scrape()).toContain(`${series} 1\n`);
    expect(await scrape()).toContain('gpu_ledger_overbooked_nodes 0\n');
    expect(survey(core)).toMatchObject({ nodes: [{ flags: [] }], totals: { unstartable: 1 } });
    expect(words(statusText(survey(core), false, plain))).toContainEqual(
      expect.stringMatching(/^default claim\/a n1 \d+s HostResources Its owner could not start\D*$/),
    );
    expect(explanationText(ask('claim/a'), plain)).toContain('False:HostResources');
  });

  test('can be taken back where the class has a priority', async () => {
    const priority = {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: 'owner' },
      value: 10,
    };
    const advice = async (...objects) =>
      (await taken({ priorityClassName: 'owner' }, ...objects)).ask('vm/v').advice.join();
    expect(await advice(priority)).toContain('with PriorityClass owner');
    expect(await advice()).not.toContain('PriorityClass');
  });

  test('is not made good by room that nothing holds', async () => {
    const { ask } = await taken({ onCordon: 'Stay' }, host('n2', 4));
    expect(ask('vm/v')).toMatchObject({
      verdict: 'Waits',
      nodeName: 'n1',
      message: expect.stringContaining('It fits on n2'),
    });
  });
});

test.each([
  ['HostResources', [host('n1'), filler('n1', '12Gi'), ran('a', 'n1', { requests: { memory: '8Gi' } })]],
  [
    'HostResources',
    [host('n1'), filler('n1', '12Gi'), held('a', 1, 'n1'), stopped(['a'], { memory: '8Gi' })],
  ],
  ['NodeAffinity', [host('n1'), ran('a', 'n1', { nodeSelector: { rack: 'r2' } })]],
  ['Split', [host('n1', 1), host('n2', 1), held('a', 1, 'n1'), held('b', 1, 'n2'), stopped(['a', 'b'])]],
  ['Tainted', [host('n1', 2, { taints: [{ key: 'x', effect: 'NoSchedule' }] }), held('a', 1, 'n1')]],
  [
    'Cordoned',
    [gpuClass('l40s', { onCordon: 'Stay' }), host('n1', 2, { cordoned: true }), held('a', 1, 'n1')],
  ],
  ['ClassNotFound', [gpuClass('h100'), host('n1'), held('a', 1, 'n1')]],
])('a hold whose owner could not start is not Placed, but waits with %s', async (reason, objects) => {
  const { ask } = await given(objects);
  const asked = objects.some(({ kind }) => kind === 'VirtualMachine') ? ['claim/a', 'vm/v'] : ['claim/a'];
  for (const object of asked) expect(ask(object)).toMatchObject({ verdict: 'Waits', reason });
});

test("a template's memory is asked of the huge pages that back it", async () => {
  const paged = host('n1');
  paged.status.allocatable['hugepages-1Gi'] = '32Gi';
  const verdictFor = async (guest) => {
    const spec = { domain: { memory: { guest, hugepages: { pageSize: '1Gi' } } } };
    return (await given([paged, held('a', 1, 'n1'), stopped(['a'], { spec })])).ask('vm/v');
  };
  expect(await verdictFor('32Gi')).toMatchObject({ verdict: 'Fits' });
  expect(await verdictFor('33Gi')).toMatchObject({ nearest: { lacks: { 'hugepages-1Gi': GI } } });
});

test("a VM's last run counts rather than its template, which may overcommit", async () => {
  const claims = [ran('a', 'n1', { consumer: 'vm/v', requests: { memory: '8Gi' } })];
  const { ask } = await given([host('n1'), ...claims, stopped(['a'], { memory: '32Gi' })]);
  expect([ask('vm/v').verdict, ask('claim/a').verdict]).toEqual(['Fits', 'Placed']);
});

test.each([
  [
    'GPUs and memory apart',
    [host('n1'), claim('a', 2)],
    '1',
    'Free 1 GPU and 8Gi memory on n1. It wants 8Gi memory, with 0 free for it there. Idle claims there: default/a (2).',
  ],
  [
    'the node that lacks least',
    [host('n1'), host('n2'), filler('n1', '15Gi'), filler('n2', '9Gi')],
    '1',
    'Free 1Gi memory on n2. It wants 8Gi memory, with 7Gi free for it there.',
  ],
  [
    'a node that is too small',
    [host('n1', 4)],
    '3',
    'Add a larger node: it wants 24Gi memory, and n1 has 16Gi in all.',
  ],
])('the advice for an order names %s', async (_what, objects, count, advice) => {
  const { ask } = await given([shared(), ...objects]);
  expect(ask(undefined, { class: 'l40s', count }).advice[0]).toBe(advice);
});

test('raw pods that differ only in their memory wait for different reasons', async () => {
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];
  const pods = [pod('large', { gpus: 1, memory: '32Gi' }), pod('small', { gpus: 1 })];
  const { core } = await given([host('n1', 2, { taints }), ...pods]);
  expect(survey(core).waiting.map(({ reason }) => reason)).toEqual(['HostResources', 'Scheduler']);
});

describe('a drain', () => {
  test.each([
    [{ nodeSelector: { 'kubernetes.io/hostname': 'n1' } }, 'lose', 'its owner can run on no other node'],
    [{ requests: { memory: '12Gi' } }, 'lose', 'has the CPU, memory'],
    [{ incomplete: true }, 'keep', 'too large to remember'],
    [{ requests: { memory: '8Gi' } }, 'move', 'it is idle'],
  ])('goes by the last run %j', async (lastRun, fate, why) => {
    const claims = [ran('a', 'n1', lastRun), ran('b', 'n1', lastRun)];
    const { ask } = await given([host('n1'), host('n2', 2, { memory: '8Gi' }), ...claims]);
    const row = { fate, why: expect.stringContaining(why) };
    expect(ask('node/n1').rows).toMatchObject([row, row]);
  });

  test('counts each share once', async () => {
    const { world, ask } = await given([shared(), host('n1'), claim('a'), claim('b')]);
    world.seed(host('n2', 2, { memory: '8Gi' }));
    await world.settle();
    expect(ask('node/n1').rows.map(({ fate }) => fate)).toEqual(['move', 'lose']);
  });
});

test.each([
  [0, 'no longer offer their GPUs'],
  [1, 'are NotReady or no longer offer their GPUs'],
  [3, 'are NotReady'],
])('with %i of three failed nodes NotReady, the notice says that they %s', async (down, state) => {
  const names = ['n1', 'n2', 'n3'];
  const { world, core } = await given(names.flatMap((name) => [node(name, 1), held(name, 1, name)]));
  for (const [index, name] of names.entries()) {
    const { status } = index < down ? node(name, 1, { ready: false }) : node(name, 0);
    world.server.patch(NODES, name, { status }, 'status');
  }
  await world.clock.advance(1000);
  expect(survey(core).notices[0].message).toBe(
    `Mass failure: n1, n2, n3 ${state}. No hold is moved or Lost.`,
  );
});

test.each([
  ['cpu', 1250, '1.25', '1.25'],
  ['memory', 8 * GI - 1, '7.9Gi', '8Gi'],
  ['memory', -1.5 * GI, '-1.5Gi', '-1.5Gi'],
  ['memory', 0, '0', '0'],
])('%s of %d reads %s, or %s where it is wanted', (resource, value, ...expected) => {
  expect([amount(resource, value), amount(resource, value, Math.ceil)]).toEqual(expected);
});

import { describe, expect, test } from '@jest/globals';
import { quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { survey } from '../../src/insight/survey.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import * as b from '../../src/sandbox/builders.js';
import { World } from '../support/world.js';
import { busyFleet, cards, held } from './fleet.js';

const [L40S, H100] = ['l40s', 'h100'].map(b.resourceOf);
const acme = { namespace: 'tenant-acme' };

async function running(objects, settings = {}) {
  const world = new World({ settings });
  world.seed(...objects);
  const { core, api } = world.start();
  await world.settle();
  return { world, core, api };
}

const small = () => [
  ...[b.namespace('default'), b.namespace(acme.namespace), b.gpuClass(), b.gpuClass('h100', { maxCount: 2 })],
  ...[
    b.node('n1', 8),
    b.node('n2', 4, { cordoned: true }),
    b.node('n3', { [H100]: 8, 'example.com/nic': 2 }),
    b.node('cpu', {}),
  ],
  ...[held('train', 3, 'n1', acme), held('idle', 1, 'n1'), b.claim('huge', 9)],
  b.vm('trainer', { ...acme, gpus: 3, claims: ['train'] }),
  b.pod('raw', { gpus: { [H100]: 1, 'example.com/nic': 1 }, spec: { nodeName: 'n3' } }),
  b.tenant('tenant-acme', 'tenant-root', { [quotaKey('total')]: 4 }),
  cards('n1', [true, false, undefined]),
];

test('status -o wide shows classes, waits, nodes, cards, claims, raw pods and budgets', async () => {
  const { core } = await running(small());
  const text = statusText({ ...survey(core), decisions: [] }, true, plain);
  expect(
    text
      .replace(/ +/g, ' ')
      .replace(/\b\d+s\b(?= C|$)/gm, 'AGE')
      .split('\n'),
  ).toEqual([
    'warning: A card has failed on n1.',
    '',
    'CLASS NODES GPUS IN-USE IDLE RAW FREE UNAVAILABLE LARGEST-ORDER PROBLEMS MODE RESOURCE DISPLAY-NAME',
    'h100 1 8 0 0 1 7 0 2 <none> passthrough nvidia.com/H100 <none>',
    'l40s 2 11 3 1 0 3 4 3 <none> passthrough nvidia.com/L40S <none>',
    '',
    'NAMESPACE WAITING FOR REASON POSITION MESSAGE',
    expect.stringMatching(/^default claim\/huge AGE Capacity 1 The largest node has 7 /),
    '',
    'NODE RESOURCE GPUS IN-USE IDLE RAW RESERVED FREE STATUS',
    'n1 nvidia.com/L40S 7 3 1 0 0 3 FailedCard',
    'n2 nvidia.com/L40S 4 0 0 0 0 4 Cordoned',
    'n3 nvidia.com/H100 8 0 0 1 0 7 Ready',
    '',
    'NODE HOST-RESOURCE ALLOCATABLE REQUESTED HELD RESERVED FREE',
    'n1 cpu 128 0.1 0 0 127.9',
    'n1 memory 1Ti 1Gi 0 0 1023Gi',
    'n2 cpu 128 0 0 0 128',
    'n2 memory 1Ti 0 0 0 1Ti',
    'n3 cpu 128 0 0 0 128',
    'n3 memory 1Ti 0 0 0 1Ti',
    '',
    'NODE CARD FUNCTION HEALTH RESOURCE USED-BY MODEL',
    'n1 0000:41:00.0 whole healthy nvidia.com/L40S <none> AD102GL [L40S]',
    'n1 0000:42:00.0 whole failed nvidia.com/L40S <none> AD102GL [L40S]',
    'n1 0000:43:00.0 whole unknown nvidia.com/L40S <none> AD102GL [L40S]',
    '',
    'NAMESPACE CLAIM CLASS COUNT PHASE NODE USED-BY AGE',
    'default huge l40s 9 Pending <none> <none> AGE',
    'default idle l40s 1 Bound n1 <none> AGE',
    'tenant-acme train l40s 3 Attached n1 vmi/trainer AGE',
    '',
    'NAMESPACE RAW-POD RESOURCE COUNT NODE',
    'default raw nvidia.com/H100 1 n3',
    '',
    'TENANT IN-USE IDLE RAW LOST PENDING BUDGETS',
    'default 0 1 1 0 9 <none>',
    'tenant-acme 3 0 0 0 0 total=3/4',
    '',
  ]);
});

test.each([
  [{ node: 'n1' }, ['n1'], ['idle', 'train'], []],
  [{ class: 'h100' }, ['n3'], [], ['raw']],
  [{ namespace: 'tenant-acme' }, ['n1'], ['train'], []],
  [{ namespace: 'default', class: 'l40s' }, ['n1'], ['huge', 'idle'], []],
  [{ class: 'none' }, [], [], []],
  [{ flagged: true, limit: 1, offset: 1 }, ['n2'], ['huge'], ['raw']],
])('narrowed by %j', async (narrowing, ...expected) => {
  const { nodes, claims, rawPods } = survey((await running(small())).core, narrowing);
  expect([nodes, claims, rawPods].map((rows) => rows.map(({ name }) => name))).toEqual(expected);
});

test('the order in which objects arrive does not show', async () => {
  const objects = busyFleet(24);
  // A list comes sorted, so they must arrive through the watches.
  const watching = async (arrivals) => {
    const world = new World();
    const { core } = world.spawn();
    await world.settle();
    world.seed(...arrivals);
    await world.settle();
    return { core };
  };
  const [first, second] = [await watching(objects), await watching(objects.toReversed())];
  const lists = ({ core }) => ({ ...survey(core), decisions: [], time: '' });
  expect(lists(first)).toEqual(lists(second));
  expect(survey(first.core, { limit: 5 })).toMatchObject({ nodes: { length: 5 }, totals: { nodes: 24 } });
});

test('an overbooked node shows a negative count, and faults are announced', async () => {
  const bypass = b.pod('around', { gpus: 2, spec: { nodeName: 'n1' } });
  const objects = [b.gpuClass(), b.node('n1', 2), held('a', 1, 'n1'), held('b', 1, 'gone'), bypass];
  const { core } = await running(objects, { mode: 'observe' });
  const { nodes, notices } = survey(core);
  expect(nodes[0].resources).toEqual({
    [L40S]: { allocatable: 2, held: 1, raw: 2, reserved: 0, free: -1, borrowed: 0 },
  });
  expect(notices.map(({ message }) => message)).toEqual([
    'More GPUs are given out than there are on n1.',
    'Lost, and waiting for a node: default/b.',
    'Observe mode: holds are not enforced.',
  ]);
});

test('a failed card is announced also when its node is on another page', async () => {
  const { nodes, notices } = survey((await running(small())).core, { limit: 1, offset: 2 });
  expect([nodes, notices]).toMatchObject([[{ name: 'n3' }], [{ message: 'A card has failed on n1.' }]]);
});

describe('metrics', () => {
  async function measured(objects) {
    const world = new World();
    world.seed(...objects);
    const replica = world.spawn();
    const metrics = createMetrics(replica.core);
    world.start(replica);
    await world.settle();
    const read = async () => {
      const samples = (await metrics.scrape()).matchAll(/^gpu_ledger_(\S+) (\S+)$/gm);
      return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
    };
    return { world, api: replica.api, read };
  }

  test('give the state of the ledger and count its decisions', async () => {
    expect(await (await measured([...small(), b.claim('new')])).read()).toMatchObject({
      leader: 1,
      'units{class="l40s",state="in_use"}': 3,
      'units{class="l40s",state="idle"}': 2,
      'units{class="l40s",state="unavailable"}': 4,
      'claims{phase="Pending"}': 1,
      'waiting{reason="Capacity"}': 1,
      'waiting{reason="Budget"}': 0,
      'binds_total{result="bound"}': 1,
      'binds_total{result="refused"}': 0,
      'time_to_bind_seconds_count{object="claim"}': 1,
      'time_to_bind_seconds_count{object="pod"}': 1,
      failed_cards: 1,
      drift_total: 0,
    });
  });

  test('GPU-seconds follow every change between two scrapes, and an ended series goes', async () => {
    const { world, read } = await measured([b.namespace('default'), b.gpuClass(), b.node('n1', 4)]);
    world.seed(b.claim('a', 2));
    await world.clock.advance(100_000);
    world.seed(b.pod('p', { gpus: 2, claims: ['a'] }));
    await world.clock.advance(50_000);
    world.server.delete(PODS, 'default/p');
    world.server.delete(GPU_CLAIMS, 'default/a');
    await world.clock.advance(500_000);
    const series = (name) => `${name}_gpu_seconds_total{namespace="default",class="l40s"}`;
    const values = await read();
    expect(values[series('held')]).toBeCloseTo(300, -1);
    expect(values[series('idle')]).toBeCloseTo(200, -1);
    await world.clock.advance(3_600_000);
    expect(await read()).not.toHaveProperty([series('held')]);
  });

  test('show a mass failure and a broken watch', async () => {
    const names = ['n1', 'n2', 'n3'];
    const { world, api, read } = await measured([b.gpuClass(), ...names.map((name) => b.node(name, 1))]);
    for (const name of names)
      world.server.patch(NODES, name, { status: b.node(name, 1, { ready: false }).status }, 'status');
    await world.settle();
    api.cut();
    await world.clock.advance(120_000);
    const values = await read();
    expect(values.mass_failure).toBe(1);
    expect(values['watch_staleness_seconds{kind="Pod"}']).toBeGreaterThan(60);
  });
});

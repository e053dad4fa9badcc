import { expect, test } from '@jest/globals';
import { readLedger } from '../../src/cli/cluster/source.js';
import { explain } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { finish } from '../../src/insight/steps.js';
import { survey } from '../../src/insight/survey.js';
import { ownPartOf } from '../../src/insight/tenant/own.js';
import { surveyingOwn } from '../../src/insight/tenant/survey.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import { borrower, pod, rawPod, vm } from '../cases/consumers.js';
import { claim, lending, MINUTE, node } from '../cases/things.js';
import { given } from '../cases/world.js';
import { virtualRuntime } from '../support/runtime.js';

const L40S = 'nvidia.com/L40S';
const lent = (loan = borrower('sweep', 2)) =>
  [lending({ notice: '20s' }), node('n1', 2), claim('a', 2).on('n1'), loan.runningOn('n1')].flat();
const ask = (world, object, tenant = 'acme') =>
  explain(world.core.cluster, readQuestion({ object, ...(tenant && { namespace: `tenant-${tenant}` }) }));

function meter(world) {
  const metrics = createMetrics(world.core);
  return async (...names) => {
    const lines = (await metrics.scrape()).split('\n');
    return names.map((name) =>
      Number(lines.find((line) => line.startsWith(`gpu_ledger_${name}`))?.split(' ')[1]),
    );
  };
}

test('the report has a loan beside the hold, and neither as raw nor against a budget', async () => {
  const world = await given(lent(borrower('sweep', 2).needing({ cpu: '3' })));
  const report = survey(world.core, { class: 'l40s' });
  expect(report).toMatchObject({
    classes: [{ borrowed: 2, units: { idle: 2, raw: 0, free: 0 } }],
    nodes: [
      {
        resources: { [L40S]: { held: 2, raw: 0, free: 0, borrowed: 2 } },
        host: { cpu: { requested: 0, borrowed: 3000 } },
      },
    ],
    rawPods: [],
    borrowers: [{ name: 'sweep', nodeName: 'n1', count: 2, overdue: false }],
    tenants: [{ idle: 2 }, { namespace: 'tenant-batch', raw: 0, inUse: 0, borrowed: 2 }],
  });
  expect(survey(world.core, { namespace: 'tenant-acme' }).borrowers).toEqual([]);
  expect(survey(world.core, { namespace: 'tenant-batch' }).nodes).toHaveLength(1);
  const text = statusText(report, true, plain);
  expect(text).toMatch(/FREE +BORROWED +STATUS\nn1 +\S+ +2 +0 +2 +0 +0 +0 +2 +Ready/);
  expect(text).toMatch(/BORROWER .*\ntenant-batch +sweep +\S+ +2 +n1/);
});

test('a borrower is a raw pod while we may not evict, also to a command that reads the cluster', async () => {
  const world = await given({ mayEvict: false }, lending(), node('n1', 1), borrower('b').runningOn('n1'));
  const runtime = virtualRuntime(world.clock);
  const read = await world.clock.run(readLedger(world.server.client(), runtime, world.core.cluster.settings));
  runtime.stop();
  for (const core of [world.core, read])
    expect(survey(core, { class: 'l40s' })).toMatchObject({
      classes: [{ borrowed: 0, problems: ['CannotLend'] }],
      rawPods: [{ name: 'b' }],
      borrowers: [],
    });
});

test('explain tells of a loan, and names no other tenant', async () => {
  const world = await given(lent(), vm('owner').with('a').stopped());
  const delay = /so a start there waits up to 20s/;
  expect(ask(world, 'pod/sweep', 'batch').message).toBe(
    'It runs on n1. Its GPUs are borrowed. When they are wanted it is evicted, with at most 20s to stop.',
  );
  expect(ask(world, 'claim/a')).toMatchObject({ verdict: 'Placed', message: expect.stringMatching(delay) });
  expect(ask(world, 'vm/owner')).toMatchObject({ verdict: 'Fits', message: expect.stringMatching(delay) });
  expect(JSON.stringify([ask(world, 'claim/a'), ask(world, 'vm/owner')])).not.toMatch(/batch|sweep/);
  expect(ask(world, 'node/n1', '').rows).toMatchObject([
    { object: 'claim/a' },
    { object: 'pod/sweep', fate: 'evict', why: 'it has borrowed its GPUs' },
  ]);
});

test('a hold is not called lent while borrowers are on free GPUs', async () => {
  const world = await given(lent(), node('n1', 4));
  expect(ask(world, 'claim/a').message).toBe('It holds 2 l40s on n1, idle.');
});

test('a node is no less near for being lent', async () => {
  const world = await given(lent(), rawPod('raw'));
  expect(ask(world, 'pod/raw').advice[0]).toMatch(/^Free 1 GPU on n1/);
});

test('a borrower that waits is told why nothing can be lent, and is no long wait', async () => {
  const world = await given(
    lending(),
    node('n1', 4),
    ...['used', 'recent', 'idle'].map((name) => claim(name).on('n1')),
    claim('empty').on('n1').keptEmpty(),
    ...['used', 'recent'].map((name) => pod(`of-${name}`).with(name).runningOn('n1')),
    borrower('first').runningOn('n1'),
  );
  await world.remove(pod('of-recent'));
  await world.start(borrower('late'), borrower('stranger').of('other'));
  const answer = ask(world, 'pod/late', 'batch');
  expect(answer).toMatchObject({ reason: 'Capacity', nodes: [{ meaning: 'has too few GPUs to lend' }] });
  expect(answer.message).toContain(
    `Of the 4 ${L40S} on nodes that lend: 1 in use or about to be, 1 lent already, 1 kept empty by their owners, 1 idle for less than afterIdle. The next idle hold can be lent from `,
  );
  expect(JSON.stringify(answer)).not.toContain('acme');
  const row = survey(world.core).waiting.find(({ object }) => object === 'pod/late');
  expect(row.message).toBe(answer.message);
  expect(row.message).toMatch(/^No node can lend 1 /);
  const own = finish(surveyingOwn(finish(ownPartOf(world.core.cluster, 'tenant-batch')), {}));
  expect(own.waiting[0].message).toBe(
    `No node can lend 1 ${L40S}. GPUs on nodes that lend are: in use or about to be, lent already, kept empty by their owners, idle for less than afterIdle.`,
  );
  const refused = ask(world, 'pod/stranger', 'other');
  expect([refused.message, refused.advice.join()]).toEqual([
    expect.stringContaining('may-borrow'),
    expect.not.stringContaining('vgpu'),
  ]);
  await world.pass(MINUTE);
  expect(await meter(world)('waiting{reason="Capacity"}', 'longest_wait_seconds{reason="Capacity"}')).toEqual(
    [1, 0],
  );
});

test('a borrower that is larger than every node is not told to wait', async () => {
  const world = await given(lending(), node('n1', 2));
  await world.start(borrower('large', 3));
  expect(ask(world, 'pod/large', 'batch')).toMatchObject({
    message: `No node can lend 3 ${L40S}. The largest node that lends has 2 ${L40S}.`,
    advice: ['Ask for fewer GPUs, or add a larger node.'],
  });
});

test('the list of what waits tells a borrower from a raw pod of the same size', async () => {
  const world = await given(lending(), node('n1', 1), rawPod('runs').runningOn('n1'));
  await world.start(rawPod('raw'), borrower('stranger').of('acme'));
  expect(survey(world.core).waiting.map(({ reason }) => reason)).toEqual(['Capacity', 'NotEntitled']);
});

test('a pod is told of the pause in evictions that keeps it waiting', async () => {
  const first = borrower('first').lingering();
  const world = await given(lending(), node('n1', 1));
  await world.start(first);
  await world.start(rawPod('gives-up'));
  await world.remove(rawPod('gives-up'));
  await world.letGo(first);
  await world.start(borrower('second'));
  await world.start(rawPod('p'));
  expect([world.stateOf('p'), world.stateOf('second')]).toEqual(['waiting', 'on n1']);
  expect(ask(world, 'pod/p').advice).toContainEqual(expect.stringContaining('up to an hour'));
});

test('an owner is told until when it waits, and of a borrower that outstays its grace', async () => {
  const world = await given(lent(borrower('sweep', 2).lingering()));
  const read = meter(world);
  world.put(pod('p').with('a'));
  await world.clock.advance(2000);
  const deadline = world.podOf('sweep').metadata.deletionTimestamp;
  expect(ask(world, 'pod/p')).toMatchObject({
    reason: 'Reclaiming',
    message: expect.stringContaining(`1 borrower on n1 must stop by ${deadline}.`),
  });
  expect(ask(world, 'pod/sweep', 'batch').message).toContain(`told to stop by ${deadline}`);
  expect(await read('overdue_borrowers')).toEqual([0]);
  await world.pass(MINUTE);
  const answer = ask(world, 'pod/p');
  expect(answer.message).toContain('1 borrower on n1 outstayed the grace');
  expect(answer.advice[0]).toContain('kubelet of n1');
  expect(JSON.stringify(answer)).not.toMatch(/batch|sweep/);
  expect(survey(world.core).notices).toEqual([
    { severity: 'fault', message: expect.stringContaining('tenant-batch/sweep') },
  ]);
  expect(await read('overdue_borrowers')).toEqual([1]);
});

test.each([
  ['a pod', {}, pod('p')],
  ['a VM', {}, vm('p')],
  ['a VM at the gate', { gate: true }, vm('p')],
])('the metrics follow a loan, and the wait of %s', async (_, entrance, owner) => {
  const world = await given(entrance, lent());
  const read = meter(world);
  const seconds = 'borrowed_gpu_seconds_total{namespace="tenant-batch",class="l40s"}';
  await world.clock.advance(100_000);
  expect(await read('borrowed_units{class="l40s"}', seconds, 'idle_gpu_seconds_total')).toEqual([
    2, 200, 200,
  ]);
  world.cluster.kubelet.latency = () => 5000;
  await world.start(owner.with('a'));
  const [wait, total] = await read('reclaim_wait_seconds_sum', seconds);
  expect([wait >= 4.9 && wait < 16, total >= 210 && total < 225]).toEqual([true, true]);
  await world.pass(MINUTE);
  expect(
    await read(
      'borrowed_units{class="l40s"}',
      'borrower_evictions_total',
      'reclaim_wait_seconds_count',
      seconds,
    ),
  ).toEqual([0, 1, 1, total]);
});

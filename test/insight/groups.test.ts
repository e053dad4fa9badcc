import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIM_GROUPS, NODES } from '../../src/api/kinds.js';
import { readLedger } from '../../src/cli/cluster/source.js';
import { explain } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { survey } from '../../src/insight/survey.js';
import { explanationText } from '../../src/insight/text/explanation.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import { ApiError } from '../../src/kube/api.js';
import { claim, gpuClass, group, pod } from '../../src/sandbox/builders.js';
import { virtualRuntime } from '../support/runtime.js';
import { january } from './fleet.js';
import { given } from './given.js';
import { inRack, RACK, rackGroup, racks, rawOn } from './racks.js';

test('a group that waits is one row, and says which domain comes nearest', async () => {
  const member = pod('p', { gpus: 4, claims: ['g-0'] });
  const { ask, core } = await given([...racks(), rawOn('raw', 1, 'a1'), rackGroup('g', 2), member]);
  expect(explanationText(ask('gpuclaimgroup.gpu.cozystack.io/g'), plain)).toBe(
    [
      'group/g in default: Waits (Capacity)',
      'There is no room for 2 members of 4 nvidia.com/L40S in one domain of example.com/rack.',
      'It is number 1 in the queue of its class.',
      '',
      'GROUP   CLASS   COUNT   READY   PHASE     DOMAIN   WAITING',
      'g       l40s    4       0/2     Pending   <none>   Capacity',
      '',
      'CLAIM   CLASS   COUNT   PHASE     NODE     USED-BY',
      'g-0     l40s    4       Pending   <none>   <none>',
      'g-1     l40s    4       Pending   <none>   <none>',
      '',
      'DOMAIN   NODES   MEMBERS-NOW   IF-EMPTY',
      'a        2       1             2',
      'b        1       1             1',
      '',
      'NODES   VERDICT   MOST-FREE   EACH                    SUCH-AS',
      '2       Fits      4           has room                a2,b1',
      '1       Full      3           has too few free GPUs   a1',
      '',
      'Any of these would unblock it:',
      '  Free the GPUs for 1 more member on nodes with example.com/rack=a.',
      '  Add nodes with example.com/rack=a, or order fewer members.',
      '',
    ].join('\n'),
  );
  for (const object of ['claim/g-1', 'pod/p'])
    expect(ask(object)).toMatchObject({
      reason: 'Group',
      queuePosition: 1,
      groups: [{ name: 'g', reason: 'Capacity' }],
      advice: ['See what its group waits for: explain group/g'],
    });
  expect(survey(core).waiting).toMatchObject([{ object: 'group/g', reason: 'Capacity', queuePosition: 1 }]);
});

test('a granted group shows its domain, and a Degraded one the member that needs a node there', async () => {
  const { ask, core, world } = await given([...racks(), rackGroup('g', 2)]);
  expect(ask('group/g')).toMatchObject({
    verdict: 'Placed',
    message: 'It holds 2 members of 4 l40s on 2 nodes with example.com/rack=a.',
    domain: 'a',
  });
  expect(ask('claim/g-0').message).toMatch(
    /member of GPUClaimGroup g, and stays on nodes with example.com\/rack=a\.$/,
  );
  expect(ask('node/a1').rows).toMatchObject([
    { fate: 'lose', why: expect.stringContaining("group's domain, a,") },
  ]);
  expect(statusText(survey(core), false, plain)).toMatch(/^default +g +l40s +4 +2\/2 +Bound +a +\d+s$/m);
  const narrowed = [{ node: 'a2' }, { node: 'b1' }, { namespace: 'other' }, { class: 'h100' }];
  expect(narrowed.map((narrowing) => survey(core, narrowing).totals.groups)).toEqual([1, 0, 0, 0]);

  const lost = ask('group/g').claims.find(({ nodeName }) => nodeName === 'a2').name;
  world.server.delete(NODES, 'a2');
  await world.clock.advance(600_000);
  expect(ask('group/g')).toMatchObject({
    verdict: 'Waits',
    message: expect.stringContaining(
      `Degraded, with 1 of 2 members ready. GPUClaim ${lost} needs another node with`,
    ),
    advice: ['Add or repair a node with example.com/rack=a, or free 4 GPUs on one.'],
  });
  expect(survey(core).waiting).toMatchObject([{ object: `claim/${lost}` }]);
  expect(await createMetrics(core).scrape()).toContain('gpu_ledger_groups{phase="Degraded"} 1\n');
});

test.each([
  [[claim('g-1'), group('g', 2)], { reason: 'NameTaken', advice: [expect.stringContaining('another name')] }],
  [[group('g', 2, 1, { endsAt: '2029-01-01T00:00:00Z' })], { verdict: 'Unconcerned' }],
  [
    [gpuClass('l40s', { booking: { maxAdvance: '720h' } }), group('g', 2, 1, { startsAt: january(5) })],
    { verdict: 'Booked', message: `It has booked 2 members of 1 l40s on 1 node from ${january(5)}.` },
  ],
])('a group in another state: %#', async (objects, expected) => {
  const { ask } = await given([...racks(), ...objects]);
  expect(ask('group/g')).toMatchObject(expected);
});

test('an order of a group is answered, and one that is larger than every node is pointed to groups', async () => {
  const { ask } = await given(racks());
  const order = (count, replicas = undefined, topologyKey = undefined) =>
    ask(undefined, { class: 'l40s', count, replicas, topologyKey });
  expect(order('4', '2', RACK)).toMatchObject({
    object: 'a group of 2 members of 4 l40s',
    verdict: 'Fits',
    message: 'It fits on a1, a2, with example.com/rack=a.',
    replicas: 2,
  });
  expect(order('4', '3').message).toBe('It fits on a1, a2, b1.');
  expect(order('4', '3', RACK).advice).toContain('Order at most 2 members.');
  expect(order('4', '2', 'zone').advice).toContainEqual(
    expect.stringContaining('Label the GPU nodes with zone'),
  );
  expect(order('7')).toMatchObject({
    message: expect.stringContaining('The largest node has 4 nvidia.com/L40S'),
    advice: [expect.stringContaining('--count 4 --replicas 2'), expect.stringContaining('at most 4 GPUs')],
  });
});

test.each([
  ...['0', '257', '2.5', '-1', 'two'].map((replicas) => [{ replicas }, 'from 1 to 256']),
  ...['rack=a', '/rack', 'a/b/c', 'Example.com/rack', 'rack ', 'r'.repeat(64), ''].map((topologyKey) => [
    { replicas: '2', topologyKey },
    "is not a label's key",
  ]),
  [{ topologyKey: RACK }, 'give its replicas too'],
  [{ object: 'group/g', class: undefined, replicas: '2' }, 'not both'],
])('the question %j is refused', (asked, why) => {
  expect(() => readQuestion({ class: 'l40s', ...asked })).toThrow(why);
});

describe('a command', () => {
  test('works without the CRD', async () => {
    const first = (server) => server.unserve(GPU_CLAIM_GROUPS);
    const { ask, core } = await given([inRack('a1', 'a'), claim('a')], { first });
    expect(survey(core)).toMatchObject({ groups: [], notices: [], claims: [{ phase: 'Bound' }] });
    expect(ask(undefined, { class: 'l40s', replicas: '3' }).verdict).toBe('Fits');
  });

  test('that may not read groups shows their members, and says what it leaves out', async () => {
    const { world } = await given([...racks(), rackGroup('g', 2)]);
    const api = world.server.client('person');
    api.always(({ kind }) => kind.kind === GPU_CLAIM_GROUPS.kind, new ApiError(403, 'Forbidden', 'no'));
    const reading = readLedger(api, virtualRuntime(world.clock, 1), world.settings);
    await world.clock.advance(1000);
    const core = await reading;
    expect(survey(core)).toMatchObject({
      claims: [{ group: 'g' }, { group: 'g' }],
      notices: [{ message: expect.stringContaining('No permission to read GPUClaimGroups') }],
    });
    const ask = (object) => explain(core.cluster, readQuestion({ object }));
    expect(ask('claim/g-0')).toMatchObject({
      verdict: 'Placed',
      message: expect.stringContaining('cannot be read'),
    });
    expect(() => ask('group/g')).toThrow('permission to list and watch gpuclaimgroups');
  });
});

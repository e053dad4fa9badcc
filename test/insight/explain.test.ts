import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { WAIT_REASONS } from '../../policy/model/wait.js';
import { ANNOTATION, FINALIZER, quotaKey } from '../../src/api/keys.js';
import { GPU_CLASSES, NAMESPACES } from '../../src/api/kinds.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { survey } from '../../src/insight/survey.js';
import { plain } from '../../src/insight/text/layout.js';
import { explanationText } from '../../src/insight/text/explanation.js';
import { packagePath } from '../../src/runtime/package.js';
import * as b from '../../src/sandbox/builders.js';
import { booked, held } from './fleet.js';
import { given } from './given.js';
import { rawOn, reserving } from './racks.js';

const { claim, gpuClass, node, pod, quota, template, vm } = b;
const L40S = b.resourceOf('l40s');

const gpuVm = (name, claims, gpus = 1, options = {}) => vm(name, { claims, gpus, ...options });
const rejected = { rejectedNodes: [{ nodeName: 'n1', reason: 'memory', until: '2999-01-01T00:00:00Z' }] };
const protectedClass = {
  ...gpuClass(),
  metadata: { name: 'l40s', finalizers: [FINALIZER.class, 'example.com/x'] },
};
const deleteNamespace = (server) => {
  server.patch(NAMESPACES, 'default', { metadata: { finalizers: ['example.com/x'] } });
  server.delete(NAMESPACES, 'default');
};

/** The class tolerates the taint of its one node, and the pod does not. */
const untolerated = [
  gpuClass('l40s', { nodeSelector: { pool: 'a' }, tolerations: [{ key: 'gpu', operator: 'Exists' }] }),
  node('n2', 2, { labels: { pool: 'a' }, taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
  claim('a'),
  pod('p', { gpus: 1, claims: ['a'] }),
];

const lingeringBorrower = pod('b', {
  gpus: 2,
  annotations: { [ANNOTATION.borrow]: 'true' },
  finalizers: ['example.com/x'],
  spec: { nodeName: 'n1' },
});

/** By reason: what to ask about, what there is beside a node n1 with two GPUs, and options. */
const CASES = {
  Capacity: ['claim/a', [claim('a', 3)]],
  Budget: ['vm/v', [quota('default', { [quotaKey('l40s')]: '0' }), gpuVm('v', [template()])]],
  RawKey: ['claim/a', [quota('default', { [`requests.${L40S}`]: '4' }), claim('a')]],
  BudgetsUnavailable: ['claim/a', [quota('default', { [quotaKey('total')]: '1500m' }), claim('a')]],
  NotEntitled: ['claim/a', [gpuClass('l40s', { mode: 'vgpu', profile: '4Q' }), claim('a')]],
  ClassNotFound: ['claim/a', [claim('a', 1, { className: 'h100' })]],
  ClassDeleted: [
    'claim/a',
    [protectedClass, claim('a')],
    { first: (server) => server.delete(GPU_CLASSES, 'l40s') },
  ],
  ResourceNotManaged: ['claim/a', [claim('a')], { settings: { managedResources: ['nvidia.com/H100'] } }],
  MaxCount: ['claim/a', [gpuClass('l40s', { maxCount: 1 }), claim('a', 2)]],
  Cordoned: [
    'vm/v',
    [
      gpuClass('l40s', { onCordon: 'Stay' }),
      node('n2', 2, { cordoned: true }),
      held('a', 1, 'n2'),
      gpuVm('v', ['a', template()], 2),
    ],
  ],
  ClaimMissing: ['vm/v', [gpuVm('v', ['a'])]],
  ClaimInUse: ['pod/p', [claim('a'), gpuVm('v', ['a']), pod('p', { gpus: 1, claims: ['a'] })]],
  NameTaken: ['vm/v', [claim('v-gpu-0'), gpuVm('v', [template()])]],
  NodeRejected: ['claim/a', [{ ...claim('a'), status: { phase: 'Pending', ...rejected } }]],
  NodeAffinity: ['vm/v', [gpuVm('v', [template()], 1, { spec: { nodeSelector: { zone: 'far' } } })]],
  NamespaceDeleted: ['claim/a', [claim('a')], { first: deleteNamespace }],
  NotAdoptable: ['claim/a', [claim('a', 1, { annotations: { [ANNOTATION.adopt]: 'vmi/gone' } })]],
  InvalidClaims: ['pod/p', [pod('p', { gpus: 1, annotations: { [ANNOTATION.claims]: 'a' } })]],
  WriteRefused: ['claim/a', [claim('a')], { refusing: ({ body }) => body?.status?.nodeName }],
  HostResources: ['claim/a', [gpuClass('l40s', { perUnit: { cpu: '100' } }), claim('a', 2)]],
  Scheduler: ['pod/p', untolerated],
  TermNotAllowed: ['claim/a', [claim('a', 1, { startsAt: '2031-01-01T00:00:00Z' })]],
  NotStarted: ['vm/v', [booked('a', 1, 'n1', 5), gpuVm('v', ['a'])]],
  Expired: ['vm/v', [claim('a', 1, { endsAt: '2029-01-01T00:00:00Z' }), gpuVm('v', ['a'])]],
  Earmarked: ['claim/a', [reserving(), rawOn('raw', 1, 'n1'), claim('big', 2)], { later: [claim('a')] }],
  Reclaiming: [
    'vm/v',
    [gpuClass('l40s', { lending: {} }), held('a', 2, 'n1'), lingeringBorrower, gpuVm('v', ['a'], 2)],
  ],
  Group: ['claim/g-0', [b.group('g', 2, 2)]],
};

/** What is listed, where that is not the object alone. */
const LISTED = {
  Earmarked: [{ object: 'claim/big' }, { object: 'claim/a', reason: 'Earmarked' }],
  Group: [{ object: 'group/g' }],
};

// The first column of the tables under that heading.
const DOCUMENTED = readFileSync(packagePath('docs', 'troubleshooting.md'), 'utf8')
  .split('\n## ')
  .find((section) => section.startsWith('Reasons for waiting'))
  .match(/^\|[^|]+/gm)
  .flatMap((cell) => cell.match(/\w+/g) ?? []);

test.each(WAIT_REASONS)(
  '%s is explained, listed among the waits, and in the troubleshooting page',
  async (reason) => {
    const [object, objects, options] = CASES[reason];
    const { ask, core, world } = await given([node('n1', 2), ...objects], options);
    world.seed(...(options?.later ?? []));
    if (options?.later) await world.settle();
    expect(ask(object)).toMatchObject({
      verdict: 'Waits',
      reason,
      advice: expect.arrayContaining([expect.any(String)]),
    });
    expect(survey(core).waiting).toMatchObject(
      LISTED[reason] ?? [{ object: object.replace('vm/', 'vmi/'), reason }],
    );
    expect(DOCUMENTED).toContain(reason);
  },
);

test('nodes are grouped by reason, with the figures and what would unblock it', async () => {
  const { ask } = await given([
    ...[node('n1', 4), node('n2', 4), node('n3', 4, { cordoned: true }), node('cpu', {})],
    ...[held('idle', 3, 'n1'), held('busy', 2, 'n2'), gpuVm('busy', ['busy'], 2)],
    ...[quota('default', { [quotaKey('total')]: '16' }), claim('big', 4), gpuVm('big', ['big'], 4)],
  ]);
  expect(explanationText(ask('vm/big'), plain)).toBe(
    [
      'vm/big in default: Waits (Capacity)',
      'No eligible node has room for 4 nvidia.com/L40S: GPUClaim big (Pending).',
      'It is number 1 in the queue of its class.',
      '',
      'CLAIM   CLASS   COUNT   PHASE     NODE     USED-BY',
      'big     l40s    4       Pending   <none>   <none>',
      '',
      'NODES   VERDICT     MOST-FREE   EACH                        SUCH-AS',
      '2       Full        2           has too few free GPUs       n2,n1',
      '1       Cordoned    4           is cordoned                 n3',
      '1       NotServed   0           does not offer these GPUs   cpu',
      '',
      'BUDGET               KEY     USED   LIMIT',
      'ResourceQuota gpus   total   5      16',
      '',
      'The scheduler says:',
      `  ${ask('vm/big').scheduler}`,
      '',
      'Any of these would unblock it:',
      '  Free 2 GPUs on n2.',
      '  Open a node that has room: n3 (Cordoned).',
      '  Add a node, or ask for fewer GPUs.',
      '',
    ].join('\n'),
  );
});

test("when the GPUs are there, the scheduler's own message is the answer", async () => {
  const { ask, core } = await given(untolerated);
  expect(ask('pod/p')).toMatchObject({
    reason: 'Scheduler',
    nodeName: 'n2',
    scheduler: expect.stringContaining('taint'),
  });
  expect(survey(core).waiting).toMatchObject([
    { object: 'pod/p', reason: 'Scheduler', message: expect.stringContaining(ask('pod/p').scheduler) },
  ]);
});

test('a raw pod is told of the idle claims that are in its way', async () => {
  const { ask, core } = await given([node('n1', 2), held('a', 2, 'n1'), pod('p', { gpus: 1 })]);
  expect(ask('pod/p').advice[0]).toBe('Free 1 GPU on n1. Idle claims there: default/a (2).');
  expect(survey(core).waiting).toMatchObject([{ object: 'pod/p', reason: 'Capacity' }]);
});

test('what has its GPUs says where', async () => {
  const stopped = gpuVm('stopped', ['b'], 1, { runStrategy: 'Halted' });
  const { ask } = await given([
    node('n1', 4),
    claim('a'),
    claim('b'),
    gpuVm('v', ['a']),
    stopped,
    pod('raw', { gpus: 1 }),
  ]);
  const messages = ['vm/v', 'claim/a', 'claim/b', 'vm/stopped', 'pod/raw'].map(
    (object) => ask(object).message,
  );
  expect(messages).toEqual([
    'It runs on n1.',
    'It holds 1 l40s on n1 for vmi/v.',
    'It holds 1 l40s on n1, idle.',
    'It is stopped. Were it started now: Its GPUs are held on n1.',
    expect.stringContaining('GPUs that no claim holds'),
  ]);
  expect(() => ask('vm/nope')).toThrow('vm/nope is not in namespace default');
});

test('an order is answered, also where idle holds would have to move, and nothing is written', async () => {
  const { ask, api } = await given([node('n1', 4), node('n2', 4), held('a', 1, 'n1'), held('b', 2, 'n2')]);
  const order = (count) => ask(undefined, { class: 'l40s', count });
  expect(order('2')).toMatchObject({ verdict: 'Fits', nodeName: 'n2' });
  expect(order('4')).toMatchObject({
    verdict: 'Fits',
    message: 'It fits on n1 after moving 1 idle set off it.',
  });
  expect(order('5')).toMatchObject({ verdict: 'Waits', reason: 'Capacity' });
  expect(api.requests.filter(({ verb }) => !['list', 'watch'].includes(verb))).toEqual([]);
});

test.each([
  [{}, 'name an object'],
  [{ object: 'deployment/a' }, 'must be vm/NAME'],
  [{ object: 'vm/' }, 'must be vm/NAME'],
  [{ object: 'vm/a', class: 'l40s' }, 'not both'],
  [{ object: 'vm/a', namespace: 'a/b' }, 'the namespace'],
  [{ class: 'l40s', count: '0' }, 'whole number'],
  [{ class: 'l40s', count: '99999999999' }, 'whole number'],
  [{ object: 'vm/a', for: '1h' }, 'not both'],
  [{ class: 'l40s', for: '14d' }, 'for "14d" is not a duration; write whole hours'],
  [{ class: 'l40s', for: '-1h' }, 'not a duration'],
  [{ class: 'l40s', for: '' }, 'not a duration'],
  [{ class: 'l40s', for: '0h' }, 'from 1s to 999999h'],
  [{ class: 'l40s', for: `${'9'.repeat(400)}h` }, 'from 1s to 999999h'],
  [{ class: 'l40s', at: 'monday' }, 'at "monday" is not a date or a time'],
  [{ class: 'l40s', at: '2030-02-30' }, 'not a date or a time'],
])('the question %j is refused', (asked, why) => {
  expect(() => readQuestion(asked)).toThrow(why);
});

describe('a drain', () => {
  const fates = ({ rows }) => rows.map(({ object, fate, to = '' }) => `${object} ${fate} ${to}`.trim());
  const maintenance = { annotations: { [ANNOTATION.maintenanceUntil]: '2999-01-01T00:00:00Z' } };

  test('moves what fits, counting each room once, and loses the rest', async () => {
    const raw = pod('raw', { gpus: 1, spec: { nodeName: 'n1' } });
    const { ask } = await given([node('n1', 8), node('n2', 3), held('a', 2, 'n1'), held('b', 2, 'n1'), raw]);
    expect(fates(ask('node/n1'))).toEqual(['claim/a move n2', 'claim/b lose', 'pod/raw evict']);
    expect(ask('node/n1').safe).toBe(false);
    expect(ask('node/n2')).toEqual({ node: 'n2', safe: true, rows: [] });
  });

  test("moves a VM's claims together, and only to a node that it allows", async () => {
    const zone = { labels: { zone: 'a' } };
    const owner = gpuVm('v', ['a', 'b'], 2, { spec: { nodeSelector: zone.labels } });
    const nodes = [node('n1', 2, zone), node('n2', 1, zone), node('n3', 2), node('n4', 4, zone)];
    const { ask } = await given([...nodes, held('a', 1, 'n1'), held('b', 1, 'n1'), owner]);
    expect(fates(ask('node/n1'))).toEqual(['claim/a move n4', 'claim/b move n4']);
  });

  test.each([
    ['a Stay class', [gpuClass('l40s', { onCordon: 'Stay' }), node('n1', 2)]],
    ['a node under maintenance', [node('n1', 2, maintenance)]],
  ])('keeps the holds of %s', async (_what, objects) => {
    const { ask } = await given([...objects, held('a', 1, 'n1')]);
    expect(ask('node/n1')).toMatchObject({ safe: true, rows: [{ fate: 'keep' }] });
  });
});

test('an adoption is explained by its own condition, where its pod comes before a full budget', async () => {
  const adopting = claim('a', 1, { annotations: { [ANNOTATION.adopt]: 'pod/p' } });
  const { ask } = await given([
    node('n1', 2),
    quota('default', { [quotaKey('total')]: '0' }),
    pod('p', { gpus: 1, spec: { nodeName: 'n1' } }),
    { ...adopting, spec: { ...adopting.spec, duration: '5m' } },
  ]);
  expect(ask('claim/a')).toMatchObject({
    reason: 'TermNotAllowed',
    message: expect.stringContaining('names no claim'),
  });
});

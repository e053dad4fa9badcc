import { describe, expect, test } from '@jest/globals';
import { mergePatch } from '../support/api/json.js';
import { check } from './checker.js';

const GPU = 'example.com/gpu';
const KEY = 'gpu.cozystack.io';
const START = Date.parse('2030-01-01T00:00:00Z');

// A step is a merge patch of one object; `gone` deletes it, and a number lets that many seconds pass.
const step = (kind, namespace, name, patch) =>
  mergePatch({ kind, metadata: { namespace, name, uid: `${kind}-${name}` } }, patch);
const gone = (object) => ({ ...object, gone: true });
const byUs = (object) => ({ ...object, ours: true });
const gpuClass = step('GPUClass', undefined, 'c', {
  spec: { source: { devicePlugin: { resourceName: GPU } } },
});
const node = (name, units, { ready = 'True', ...patch } = {}) =>
  step('Node', undefined, name, {
    status: {
      allocatable: { [GPU]: String(units) },
      conditions: [{ type: 'Ready', status: ready, lastTransitionTime: '2030-01-01T00:00:00Z' }],
    },
    ...patch,
  });
const order = (name, namespace = 'tenant-a') =>
  step('GPUClaim', namespace, name, { metadata: { finalizers: ['f'] }, spec: { className: 'c', count: 1 } });
const claim = (name, status, namespace?) => ({ ...order(name, namespace), status });
const hold = (name, nodeName, namespace?) => [
  order(name, namespace),
  claim(name, { phase: 'Bound', nodeName }, namespace),
];
const atMinute = (minute) => new Date(START + minute * 60_000).toISOString();
function book(name, nodeName, ...minutes) {
  const [from, until] = minutes.map(atMinute);
  return [
    mergePatch(order(name), { spec: { startsAt: from, endsAt: until } }),
    claim(name, { phase: 'Booked', nodeName, allocation: { count: 1, from, until } }),
  ];
}
const attach = (name, to) =>
  claim(name, { phase: 'Attached', attachedTo: { podUID: `Pod-${to}` }, lastRun: { consumer: `pod/${to}` } });
const pod = (name, claims = [], units = 1) =>
  step('Pod', 'tenant-a', name, {
    metadata: {
      annotations: claims.length
        ? { [`${KEY}/claims`]: JSON.stringify(claims.map((claim) => ({ claim }))) }
        : {},
    },
    spec: { containers: [{ resources: { requests: units ? { [GPU]: String(units) } : {} } }] },
  });
const bypass = (name, nodeName) => mergePatch(pod(name), { spec: { nodeName } });
const bind = (name, nodeName) =>
  step('Pod', 'tenant-a', name, {
    metadata: { annotations: { [`${KEY}/bound-by`]: 'gpu-ledger' } },
    spec: { nodeName },
  });
const quota = (total) =>
  step('ResourceQuota', 'tenant-a', 'q', { spec: { hard: { [`${KEY}/total`]: String(total) } } });
const tenant = step('HelmRelease', 'tenant-root', 'tenant-a', {
  metadata: { labels: { 'apps.cozystack.io/application.kind': 'Tenant' } },
  spec: { values: { resourceQuotas: { [`${KEY}/c`]: 1 } } },
});
const record = (name, count = 1) =>
  step('Workload', 'tenant-a', `gpu-${name}`, {
    metadata: { ownerReferences: [{ uid: `GPUClaim-${name}` }] },
    status: { kind: 'gpu-claim', resources: { [`${KEY}/c`]: String(count) } },
  });
const running = [node('n1', 1), hold('a', 'n1'), pod('p', ['a']), attach('a', 'p'), bind('p', 'n1')].flat();
const twoOnOneUnit = [node('n1', 1), bypass('p', 'n1'), bypass('q', 'n1'), order('a'), 60];
const adoptP = mergePatch(attach('a', 'p'), { status: { nodeName: 'n1' } });
const move = { nodeName: 'n2', members: [{ uid: 'GPUClaim-a' }] };
const lose = claim('a', { phase: 'Lost' });
const maintained = { metadata: { annotations: { [`${KEY}/maintenance-until`]: '2031-01-01T00:00:00Z' } } };

function run(steps) {
  const objects = new Map();
  let at = START;
  const changes = [gpuClass, 60, ...steps.flat()].flatMap((next, index) => {
    if (typeof next === 'number') return ((at += next * 1000), []);
    const { gone, ours, leader, turn, ...patch } = mergePatch(next, {
      metadata: { resourceVersion: String(index + 1) },
    });
    const object = mergePatch(objects.get(patch.metadata.uid), patch);
    objects.set(patch.metadata.uid, object);
    const horizon = turn && (() => index);
    return [{ type: gone ? 'DELETED' : 'MODIFIED', object, at, ours, leader, horizon, turn }];
  });
  return check(changes.reverse(), { lag: 10_000 });
}

const promisesOf = (checker) => checker.violations.map(({ promise }) => promise);

describe('the checker finds', () => {
  test.each([
    ['P1', 'two holds on one unit', [node('n1', 1), hold('a', 'n1'), hold('b', 'n1')]],
    [
      'P1',
      'two pods on one unit, however close in time',
      [node('n1', 1), pod('p'), pod('q'), bind('p', 'n1'), bind('q', 'n1')],
    ],
    [
      'P1',
      'a hold beside a bypassing pod that was known',
      [node('n1', 1), bypass('p', 'n1'), 11, hold('a', 'n1')],
    ],
    [
      'P1',
      'a hold on a card that was known to have failed',
      [node('n1', 1), node('n1', 0), 11, hold('a', 'n1')],
    ],
    ['P1', 'an adoption of a pod that was known to have ended', [twoOnOneUnit, gone(pod('p')), 11, adoptP]],
    ['P1', 'a hold on a cordoned node', [node('n1', 1, { spec: { unschedulable: true } }), hold('a', 'n1')]],
    ['P1', 'a hold on a node under maintenance', [node('n1', 1, maintained), hold('a', 'n1')]],
    [
      'P1',
      'a hold on a unit that an announced move keeps',
      [node('n1', 1), node('n2', 1), hold('a', 'n1'), claim('a', { move }), 11, hold('b', 'n2')],
    ],
    ['P2', 'a pod on a held unit', [node('n1', 1), hold('a', 'n1'), pod('p'), bind('p', 'n1')]],
    ['P2', 'a claim Lost within the grace', [node('n1', 1), hold('a', 'n1'), node('n1', 0), 299, lose]],
    [
      'P2',
      'a claim Lost under maintenance',
      [node('n1', 1), hold('a', 'n1'), node('n1', 0, maintained), 900, lose],
    ],
    [
      'P3',
      'a start with one of two claims',
      [
        node('n1', 3),
        hold('a', 'n1'),
        hold('b', 'n1'),
        pod('p', ['a', 'b']),
        attach('a', 'p'),
        bind('p', 'n1'),
      ],
    ],
    ['P3', 'a claim given to a second consumer', [running, node('n1', 2), pod('q', ['a']), attach('a', 'q')]],
    ['P3', 'a claim moved from under its pod', [running, node('n2', 1), claim('a', { nodeName: 'n2' })]],
    [
      'P3',
      'a Lost claim rebound while its pod runs',
      [running, node('n2', 1), gone(node('n1', 1)), lose, claim('a', { phase: 'Bound', nodeName: 'n2' })],
    ],
    ['P3', 'a claim let go while its pod runs', [running, gone(order('a'))]],
    ['P4', 'a quota exceeded', [node('n1', 2), quota(1), 11, hold('a', 'n1'), hold('b', 'n1')]],
    [
      'P4',
      "a tenant's budget exceeded below it",
      [node('n1', 2), tenant, 11, hold('a', 'n1'), hold('b', 'n1', 'tenant-a-dev')],
    ],
    ['P5', 'a record created first', [order('a'), record('a')]],
    ['P5', 'a record that flaps', [node('n1', 1), hold('a', 'n1'), record('a'), 11, gone(record('a'))]],
    [
      'P5',
      'a claim let go before its record',
      [node('n1', 1), hold('a', 'n1'), record('a'), 11, gone(order('a'))],
    ],
    ['P12', 'two bookings of one unit', [node('n1', 1), book('a', 'n1', 5, 30), book('b', 'n1', 20, 40)]],
    ['P12', 'no turnaround between two', [node('n1', 1), book('a', 'n1', 5, 30), book('b', 'n1', 34, 40)]],
    ['P12', 'a hold with no end on a booked unit', [node('n1', 1), book('a', 'n1', 5, 30), hold('b', 'n1')]],
    ['P12', 'a raw pod on a booked unit', [node('n1', 1), book('a', 'n1', 5, 30), pod('p'), bind('p', 'n1')]],
    [
      'P12',
      'a hold before its start',
      [node('n1', 1), book('a', 'n1', 5, 30), claim('a', { phase: 'Bound' })],
    ],
    ['P12', 'an early end', [node('n1', 1), book('a', 'n1', 5, 30), claim('a', { phase: 'Expired' })]],
    ['P12', 'a booking dropped', [node('n1', 1), book('a', 'n1', 5, 30), claim('a', { phase: 'Pending' })]],
    [
      'P12',
      'a term cut short',
      [node('n1', 1), book('a', 'n1', 5, 30), claim('a', { allocation: { until: atMinute(20) } })],
    ],
    ['P6', 'a hold forgotten', [node('n1', 1), hold('a', 'n1'), claim('a', { phase: 'Pending' })]],
    ['P8', 'a running pod deleted', [running, byUs(gone(pod('p')))]],
    ['P8', 'a pod without GPUs changed', [pod('p', [], 0), byUs(pod('p', [], 0))]],
    [
      'P8',
      'a running VMI deleted',
      [step('VirtualMachineInstance', 'tenant-a', 'v', { status: { phase: 'Running' } })].flatMap((vmi) => [
        vmi,
        byUs(gone(vmi)),
      ]),
    ],
  ])('%s: %s', (promise, _, steps) => {
    expect(promisesOf(run(steps))).toEqual([promise]);
  });

  test.each([
    ['P5', 'a hold with no record', [node('n1', 1), hold('a', 'n1')]],
    ['P5', 'a record of the wrong size', [node('n1', 1), hold('a', 'n1'), record('a', 2)]],
    ['P5', 'a record with no hold', [node('n1', 1), hold('a', 'n1'), record('a'), gone(order('a'))]],
    [
      'P6',
      'an unfinished move',
      [node('n1', 1), hold('a', 'n1'), record('a'), claim('a', { move: { nodeName: 'n2', members: [] } })],
    ],
    ['P7', 'a wait with no reason', [order('a')]],
  ])('at rest, %s: %s', (promise, _, steps) => {
    const checker = run(steps);
    expect(promisesOf(checker)).toEqual([]);
    checker.atRest();
    expect(promisesOf(checker)).toEqual([promise]);
  });
});

describe('the checker does not blame us for', () => {
  test.each([
    ['a pod that its claim covers', [running]],
    ['a hold within a quota of 1k', [node('n1', 1), quota('1k'), 60, hold('a', 'n1')]],
    ['bookings in a row', [node('n1', 1), book('a', 'n1', 5, 30), book('b', 'n1', 35, 40)]],
    ['a pod that bypasses us', [node('n1', 1), hold('a', 'n1'), bypass('p', 'n1')]],
    ['a bypassing pod too new to be known', [node('n1', 1), bypass('p', 'n1'), 9, hold('a', 'n1')]],
    ['a failed card too new to be known', [node('n1', 1), 60, node('n1', 0), 9, hold('a', 'n1')]],
    ['a budget lowered too late to be known', [node('n1', 1), quota(1), 60, quota(0), 9, hold('a', 'n1')]],
    [
      'a move finished after its target failed',
      [
        node('n1', 1),
        node('n2', 1),
        hold('a', 'n1'),
        claim('a', { move }),
        node('n2', 0),
        60,
        claim('a', { nodeName: 'n2' }),
      ],
    ],
    [
      'two pods on one unit of a resource with no class',
      [node('n1', 1), gone(gpuClass), 60, pod('p'), pod('q'), bind('p', 'n1'), bind('q', 'n1')],
    ],
    ['an adoption of a pod whose end was too new to be known', [twoOnOneUnit, gone(pod('p')), 9, adoptP]],
    ['a claim Lost after the grace', [node('n1', 1), hold('a', 'n1'), node('n1', 0), 300, lose]],
    [
      'a claim Lost on a node long down',
      [node('n1', 1), hold('a', 'n1'), node('n1', 1, { ready: 'False' }), 300, lose],
    ],
    [
      'an adoption on a full node',
      [
        node('n1', 1),
        bypass('p', 'n1'),
        order('a'),
        60,
        mergePatch(attach('a', 'p'), { status: { nodeName: 'n1' } }),
      ],
    ],
  ])('%s', (_, steps) => {
    expect(run(steps).violations).toEqual([]);
  });
});

describe('P9', () => {
  const inRack = (name, rack) => node(name, 1, { metadata: { labels: { rack } } });
  const withCpu = (name, cpu) => mergePatch(node(name, 2), { status: { allocatable: { cpu } } });
  const withShare = (name) => [
    order(name),
    claim(name, { phase: 'Bound', nodeName: 'n1', allocation: { count: 1, resources: { cpu: '2' } } }),
  ];
  const hog = step('Pod', 'tenant-a', 'hog', {
    spec: { nodeName: 'n1', containers: [{ resources: { requests: { cpu: '3' } } }] },
  });
  const ranInRack = [
    inRack('n1', 'r1'),
    hold('a', 'n1'),
    mergePatch(pod('p', ['a']), { spec: { nodeSelector: { rack: 'r1' } } }),
    attach('a', 'p'),
    gone(pod('p')),
    claim('a', { phase: 'Bound', attachedTo: null }),
  ].flat();
  const moveTo = (rack) => [inRack('n2', rack), 11, claim('a', { nodeName: 'n2' })];
  const selecting = mergePatch(gpuClass, { spec: { nodeSelector: { rack: 'r1' } } });
  const blinking = [inRack('n1', 'r1'), selecting, hold('a', 'n1'), inRack('n1', '')].flat();

  test.each([
    ["a move away from the last pod's rack", [ranInRack, moveTo('r2')], ['P9']],
    ['a move within it', [ranInRack, moveTo('r1')], []],
    [
      'an attachment that remembers nothing',
      [
        inRack('n1', 'r1'),
        hold('a', 'n1'),
        pod('p', ['a']),
        mergePatch(attach('a', 'p'), { status: { lastRun: null } }),
      ],
      ['P9'],
    ],
    [
      "a hold against the claim's own selector",
      [
        inRack('n1', 'r1'),
        mergePatch(order('a'), { spec: { nodeSelector: { rack: 'r2' } } }),
        hold('a', 'n1'),
      ],
      ['P9'],
    ],
    ['two shares of one CPU', [withCpu('n1', '3'), withShare('a'), withShare('b')], ['P9']],
    ['a share that a known pod is using', [withCpu('n1', '4'), hog, 11, withShare('a')], ['P9']],
    ['shares that fit', [withCpu('n1', '4'), withShare('a'), withShare('b')], []],
    ['a claim Lost to a blink', [blinking, 299, lose], ['P2']],
    ['a claim Lost after the grace', [blinking, 300, lose], []],
  ])('%s', (_, steps, promises) => {
    expect(promisesOf(run(steps))).toEqual(promises);
  });

  test.each([
    ['a share that has been taken', [withCpu('n1', '4'), withShare('a'), hog]],
    ['a node that has left the rack', [ranInRack, inRack('n1', 'r2')]],
  ])('%s must be told of', (_, steps) => {
    const told = claim('a', { conditions: [{ type: 'Startable', status: 'False' }] });
    const checkers = [run(steps), run([...steps, told])];
    for (const checker of checkers) checker.longAtRest();
    expect(checkers.map(promisesOf)).toEqual([['P9'], []]);
  });
});

describe('of a group, the checker finds', () => {
  const inRack = (name, rack) => node(name, 1, { metadata: { labels: { rack } } });
  const group = (status) =>
    step('GPUClaimGroup', 'tenant-a', 'g', {
      spec: { className: 'c', count: 1, replicas: 2, topologyKey: 'rack' },
      status,
    });
  const owned = {
    metadata: { labels: { [`${KEY}/group`]: 'g' }, ownerReferences: [{ uid: 'GPUClaimGroup-g' }] },
  };
  const ordered = [inRack('n1', 'a'), inRack('n2', 'a'), inRack('n3', 'b'), group({ phase: 'Pending' })];
  ordered.push(...['g-0', 'g-1'].map((name) => mergePatch(order(name), owned)), 60);
  const grant = (...nodes) => {
    const members = nodes.map((nodeName, index) => ({
      name: `g-${index}`,
      uid: `GPUClaim-g-${index}`,
      nodeName,
    }));
    return group({ phase: 'Bound', domain: 'a', allocation: { count: 1 }, members });
  };
  const follow = (name, nodeName) => claim(name, { phase: 'Bound', nodeName });
  const endedAt = (minute) => [
    grant('n1', 'n2'),
    follow('g-0', 'n1'),
    mergePatch(group({ phase: 'Pending' }), { spec: { endsAt: atMinute(5) } }),
    60,
    byUs(claim('g-0', { allocation: { count: 1, until: atMinute(minute) } })),
  ];

  test.each([
    ['nothing in a whole grant', [grant('n1', 'n2'), follow('g-0', 'n1'), follow('g-1', 'n2')], []],
    ['nothing in a member that takes the end of its Pending group', endedAt(5), []],
    ['an earlier end than that', endedAt(4), ['P12']],
    ['a grant of a part', [grant('n1')], ['P13']],
    ['a grant across domains', [grant('n1', 'n3')], ['P13']],
    ['a grant of one unit twice', [grant('n1', 'n1')], ['P13']],
    ['a grant over budget', [quota(1), 60, grant('n1', 'n2')], ['P4']],
    ['a member that holds before the grant', [follow('g-0', 'n1')], ['P13']],
    ['a member outside the domain', [grant('n1', 'n2'), follow('g-0', 'n3')], ['P13']],
    ["a hold on a member's room", [grant('n1', 'n2'), 60, ...hold('a', 'n1')], ['P1']],
  ])('%s', (_, steps, promises) => {
    expect(promisesOf(run([ordered, ...steps]))).toEqual(promises);
  });
});

describe('of a loan, the checker finds', () => {
  const lends = step('GPUClass', undefined, 'c', { spec: { lending: { afterIdle: '1m' } } });
  const labelled = step('Namespace', undefined, 'tenant-a', {
    metadata: { labels: { [`${KEY}/may-borrow`]: 'true' } },
  });
  const borrower = mergePatch(pod('b'), { metadata: { annotations: { [`${KEY}/borrow`]: 'true' } } });
  const held = [
    node('n1', 1),
    order('a'),
    claim('a', { phase: 'Bound', nodeName: 'n1', boundAt: atMinute(1) }),
  ];
  const lent = [lends, labelled, held, borrower, 60, bind('b', 'n1'), 60].flat();
  const evict = (deletionGracePeriodSeconds = 30) =>
    byUs(
      step('Pod', 'tenant-a', 'b', {
        metadata: { deletionTimestamp: atMinute(9), deletionGracePeriodSeconds },
      }),
    );

  const twoBorrowers = [lends, labelled, node('n1', 1), borrower, mergePatch(borrower, pod('c')), 60];
  const ownerStarts = [
    lends,
    labelled,
    held,
    node('n1', 2),
    borrower,
    pod('p', ['a']),
    attach('a', 'p'),
  ].flat();
  const bindAs = (leader, name) => ({ ...bind(name, 'n1'), leader });
  const inTurn = (turn, name) => ({ ...bindAs(1, name), turn });

  test.each([
    [
      'nothing in a loan beside a fresh hold that a raw pod overtook',
      [lends, labelled, held, node('n1', 2), borrower, pod('p'), inTurn(2, 'p'), inTurn(1, 'b')],
      [],
    ],
    [
      'the same loan, decided after the raw pod',
      [lends, labelled, held, node('n1', 2), borrower, pod('p'), inTurn(1, 'p'), inTurn(2, 'b')],
      ['P14'],
    ],
    [
      'a loan whose only unit a raw pod took meanwhile',
      [lends, labelled, node('n1', 1), borrower, pod('p'), inTurn(2, 'p'), inTurn(1, 'b')],
      ['P14'],
    ],
    [
      'nothing in a late loan beside a claim whose consumer has yet to start',
      [ownerStarts, pod('q'), inTurn(2, 'q'), inTurn(1, 'b')],
      [],
    ],
    [
      'the same loan, once the consumer has been bound too',
      [ownerStarts, pod('q'), inTurn(2, 'q'), inTurn(3, 'p'), inTurn(1, 'b')],
      ['P14'],
    ],
    [
      'a raw pod on the unit of a loan',
      [lends, labelled, node('n1', 1), borrower, pod('p'), inTurn(1, 'b'), inTurn(2, 'p')],
      ['P14'],
    ],
    ['two loans of one unit', [twoBorrowers, bindAs(1, 'b'), bindAs(1, 'c')], ['P14']],
    ["nothing in a former leader's late loan", [twoBorrowers, bindAs(2, 'b'), bindAs(1, 'c')], []],
    [
      "a loan beside a former leader's that was known",
      [twoBorrowers, bindAs(1, 'b'), 11, bindAs(2, 'c')],
      ['P14'],
    ],
    [
      "a loan beside a former leader's late raw pod",
      [twoBorrowers, pod('p'), bindAs(1, 'p'), bindAs(2, 'c')],
      ['P14'],
    ],
    ['nothing in a loan that is called in for its owner', [lent, pod('p', ['a']), evict()], []],
    ['a loan to a namespace without the label', [lends, held, borrower, 60, bind('b', 'n1')], ['P14']],
    [
      'a loan of a hold that has not been idle for long',
      [lends, labelled, held, borrower, 30, bind('b', 'n1')],
      ['P14'],
    ],
    ['an eviction for nobody', [lent, evict()], ['P14']],
    ['more than the notice', [lent, pod('p', ['a']), evict(31)], ['P14']],
    ['a forced deletion', [lent, pod('p', ['a']), evict(0)], ['P14']],
  ])('%s', (_, steps, promises) => {
    expect(promisesOf(run(steps))).toEqual(promises);
  });
});

test('a recount sets covered units against their claim once', () => {
  const checker = run([running, node('n1', 4), bypass('q', 'n1')]);
  expect(checker.recount('n1', GPU)).toEqual({ allocatable: 4, held: 1, raw: 1, free: 2 });
});

import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { claimView, classView } from '../../src/api/views/claim.js';
import { podView } from '../../src/api/views/consumer.js';
import { inventoryView, nodeView } from '../../src/api/views/node.js';
import { Accounts, freeIn } from '../../src/ledger/accounts.js';
import { Ledger } from '../../src/ledger/ledger.js';
import * as build from '../../src/sandbox/builders.js';

const GPU = build.resourceOf('l40s');

const identified = (object) => ({
  ...object,
  metadata: { ...object.metadata, uid: `uid-${object.metadata.name}` },
});
const gpuClass = () => ['classes', 'l40s', classView(identified(build.gpuClass()), 0)];
const node = (name, gpus) => ['nodes', name, nodeView(build.node(name, gpus))];
const claim = (name, count, status = {}) => [
  'claims',
  `default/${name}`,
  claimView(identified({ ...build.claim(name, count), status }), 0),
];
const pod = (name, gpus, nodeName?) => [
  'pods',
  `default/${name}`,
  podView(identified(build.pod(name, { gpus, spec: { nodeName } })), 0),
];
const bound = (nodeName) => ({ phase: 'Bound', nodeName });
const covering = (name, nodeName) => ({
  phase: 'Attached',
  nodeName,
  attachedTo: { pod: name, uid: `uid-${name}`, podUID: `uid-${name}` },
});

const rethrow = (error) => {
  throw error;
};

function filled(...events) {
  const ledger = new Ledger(() => 0, rethrow);
  for (const event of events) ledger.put(...event);
  return ledger;
}

function counts(ledger, name) {
  const account = ledger.accounts.get(name, GPU);
  return {
    held: account.held,
    raw: account.raw,
    reserved: account.reserved + account.assumed,
    free: freeIn(account),
  };
}

const intent = (name, claims, more = {}) => ({
  node: name,
  claims: claims.map((each) => `default/${each}`),
  pod: undefined,
  cause: 'order',
  assumed: false,
  ...more,
});

test('a unit is counted once, whatever order the events come in', () => {
  const events = [
    gpuClass(),
    node('n1', 8),
    node('n2', 4),
    claim('covers', 2, covering('big', 'n1')),
    pod('big', 3, 'n1'),
    claim('elsewhere', 1, covering('strayed', 'n1')),
    pod('strayed', 1, 'n2'),
    claim('lost', 4, { phase: 'Lost', nodeName: 'n2' }),
    claim('moving', 1, {
      ...bound('n1'),
      move: {
        nodeName: 'n2',
        members: [
          { name: 'moving', uid: 'uid-moving', from: 'n1' },
          { name: 'moved', uid: 'uid-moved', from: 'n1' },
        ],
      },
    }),
    claim('moved', 1, bound('n2')),
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray(events, { minLength: events.length }), (shuffled) => {
      const ledger = filled(...shuffled);
      expect(counts(ledger, 'n1')).toEqual({ held: 4, raw: 1, reserved: 1, free: 2 });
      expect(counts(ledger, 'n2')).toEqual({ held: 1, raw: 1, reserved: 1, free: 1 });
      expect(ledger.spending.in('default', false).get('l40s')).toBe(9);
      for (const [table, key] of shuffled) ledger.put(table, key, undefined);
      expect([[...ledger.accounts.nodeNames()], ledger.spending.namespaces()]).toEqual([[], []]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

describe('a reservation', () => {
  test('turns into a hold with no moment at which the units are free, or counted twice', () => {
    const ledger = filled(gpuClass(), node('n1', 4), claim('a', 3));
    const seen = new Set();
    const reservation = ledger.reserve(intent('n1', ['a']));
    ledger.subscribe((change) => change.of === 'account' && seen.add(freeIn(change.next)));
    ledger.put(...claim('a', 3, bound('n1')));
    ledger.release(reservation);
    expect([[...seen], counts(ledger, 'n1')]).toEqual([[1], { held: 3, raw: 0, reserved: 0, free: 1 }]);
  });

  test('takes the place of an assumed one, but never of one that is being written', () => {
    const ledger = filled(gpuClass(), node('n1', 4), node('n2', 4), claim('a', 3));
    ledger.reserve(intent('n1', ['a'], { assumed: true }));
    ledger.reserve(intent('n2', ['a']));
    expect([counts(ledger, 'n1').reserved, counts(ledger, 'n2').reserved]).toEqual([0, 3]);
    expect(() => ledger.reserve(intent('n1', ['a']))).toThrow('reserved twice');
  });
});

test.each([
  ['before kubelet has noticed', '8'],
  ['after kubelet has taken it out of allocatable', '7'],
])('a failed card is missing once, %s', (_when, allocatable) => {
  const object = build.node('n1', 8);
  object.status = { ...object.status, capacity: { [GPU]: '8' }, allocatable: { [GPU]: allocatable } };
  const devices = [{ pciAddress: '0000:41:00.0', function: 'whole', resourceName: GPU, healthy: false }];
  const ledger = filled(
    ['nodes', 'n1', nodeView(object)],
    ['inventories', 'n1', inventoryView({ status: { devices } })],
  );
  expect(ledger.accounts.get('n1', GPU).allocatable).toBe(7);
});

test("a status that names another claim's UID as its pod does not erase that claim's hold", () => {
  const ledger = filled(
    gpuClass(),
    node('n1', 4),
    claim('victim', 2, bound('n1')),
    claim('odd', 1, covering('victim', 'n1')),
  );
  expect(counts(ledger, 'n1').held).toBe(3);
});

test('a recount finds what has drifted, and puts it right', () => {
  const ledger = filled(gpuClass(), node('n1', 8), claim('a', 2, bound('n1')), pod('p', 1, 'n1'));
  const drift = () => [...ledger.recount()].reduce((sum, each) => sum + each, 0);
  expect(drift()).toBe(0);
  ledger.accounts.set('n1', GPU, { ...ledger.accounts.get('n1', GPU), held: 5 });
  ledger.objects.pods.set('default/p', undefined);
  expect([drift(), counts(ledger, 'n1'), drift()]).toEqual([4, { held: 2, raw: 0, reserved: 0, free: 6 }, 0]);
});

test('a recount adds budgets up afresh', () => {
  const ledger = filled(gpuClass(), node('n1', 8), claim('a', 2, bound('n1')));
  ledger.spending.add('default', 'l40s', 3);
  ledger.spending.add('tenant-gone', 'l40s', 1);
  const drift = [...ledger.recount()].reduce((sum, each) => sum + each, 0);
  expect([
    drift,
    [...ledger.spending.in('default', false)],
    ledger.spending.in('tenant-root', true).size,
  ]).toEqual([4, [['l40s', 2]], 0]);
});

test.each([
  ['no decision overbooks a node', (ledger) => ledger.reserve(intent('n1', ['b']))],
  [
    'no count is negative',
    (ledger) => {
      ledger.accounts.set('n1', GPU, { ...ledger.accounts.get('n1', GPU), held: 1 });
      ledger.put('claims', 'default/a', undefined);
    },
  ],
  [
    'no spending is negative',
    (ledger) => {
      ledger.spending.add('default', 'l40s', -1);
      ledger.put('claims', 'default/a', undefined);
    },
  ],
])('it asserts that %s', (invariant, act) => {
  const ledger = filled(gpuClass(), node('n1', 4), claim('a', 2, bound('n1')), claim('b', 3));
  expect(() => act(ledger)).toThrow(invariant);
});

test('a shortage begins when the node is listed, though its claims were listed before', () => {
  let now = 0;
  const [accounts, resource] = [
    new Accounts(
      () => now,
      () => undefined,
    ),
    build.resourceOf('l40s'),
  ];
  accounts.set('n1', resource, { ...accounts.get('n1', resource), held: 2 });
  now = 5000;
  accounts.setNode('n1', nodeView(build.node('n1', 1)), {});
  expect(accounts.get('n1', resource)).toMatchObject({ allocatable: 1, shortSince: 5000 });
});

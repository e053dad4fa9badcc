// Advice is given only where following it would help, and the lists say what `explain` says.
import { expect, test } from '@jest/globals';
import { quotaKey } from '../../src/api/keys.js';
import { NODES } from '../../src/api/kinds.js';
import { survey } from '../../src/insight/survey.js';
import * as b from '../../src/sandbox/builders.js';
import { held } from './fleet.js';
import { given } from './given.js';
import { inRack, RACK, rackGroup, rawOn } from './racks.js';

const closed = (name, gpus, rack = 'a', more = {}) =>
  b.node(name, gpus, { cordoned: true, labels: { [RACK]: rack }, ...more });
const TAINTED = { taints: [{ key: 'repair', effect: 'NoSchedule' }] };

test.each([
  ['group/g', rackGroup('g', 2)],
  ['claim/a', b.claim('a', 4)],
  ['pod/p', b.pod('p', { gpus: 4 })],
])('for %s, a cordoned node that is too small is called too small', async (object, waiter) => {
  const { ask } = await given([inRack('a1', 'a'), rawOn('raw', 1, 'a1'), closed('small', 2), waiter]);
  const { nodes, advice } = ask(object);
  expect(nodes.map(({ reason }) => reason)).toEqual(['Full', 'TooSmall']);
  expect(advice.join()).not.toMatch(/open|uncordon/i);
});

test.each([
  ['is full', [closed('a2', 4), rawOn('raw', 1, 'a2')], []],
  ['is in another domain', [closed('b1', 4, 'b')], []],
  ['completes a domain', [closed('a2', 4), closed('b1', 4, 'b')], ['a2 (Cordoned)']],
  ['is tainted too', [closed('a2', 4, 'a', TAINTED)], ['a2 (Cordoned and Tainted)']],
])('a group, and a cordoned node that %s', async (_, objects, named) => {
  const { ask } = await given([inRack('a1', 'a'), ...objects, rackGroup('g', 2)]);
  expect(ask('group/g').advice.filter((line) => /open/i.test(line))).toEqual(
    named.map((nodes) => `Open nodes that have room: ${nodes}.`),
  );
});

test.each([
  ['too small', [b.node('n1', 2), b.node('n2', 2)], false],
  ['too few', [b.node('n1', 4)], false],
  ['enough', [b.node('n1', 4), b.node('n2', 4)], true],
  ['enough with a domain', [inRack('a1', 'a'), b.node('n2', 4)], true],
])('a group, and nodes without its label that are %s', async (_, nodes, helps) => {
  const { ask } = await given([...nodes, rackGroup('g', 2)]);
  expect(ask('group/g').advice.some((line) => line.startsWith('Label'))).toBe(helps);
});

test('a claim is not told to open a node that two classes select', async () => {
  const twin = b.gpuClass('twin', { source: b.gpuClass().spec.source });
  const { ask } = await given([b.gpuClass(), twin, closed('a1', 4), b.claim('a', 4)]);
  expect(ask('claim/a').advice.join()).not.toMatch(/open/i);
});

test('a set that stays on a cordoned node is not told to open another', async () => {
  const { ask } = await given([
    ...[b.gpuClass('l40s', { onCordon: 'Stay' }), closed('a1', 2), closed('a2', 4), held('a', 1, 'a1')],
    b.vm('v', { claims: ['a', b.template()], gpus: 2 }),
  ]);
  expect(ask('vm/v').advice).toEqual(['Uncordon the node that holds the claims.']);
});

test('a raw key counts a Lost claim and its pod once, in the namespace and above it', async () => {
  const own = { namespace: 'tenant-acme' };
  const limits = { [quotaKey('total')]: '8', [b.resourceOf('l40s')]: '8' };
  const { world, core } = await given([
    ...[b.namespace(own.namespace), b.tenant('tenant-root', 'tenant-root', limits), b.node('n1', 4)],
    b.quota(own.namespace, { [quotaKey('total')]: '8', [`requests.${b.resourceOf('l40s')}`]: '8' }),
    ...[b.claim('a', 2, own), b.pod('p', { ...own, gpus: 3, claims: ['a'] })],
  ]);
  const used = () => survey(core, own).tenants[0].budgets.map((budget) => budget.used);
  expect(used()).toEqual([2, 3, 2, 3]);
  world.server.patch(NODES, 'n1', { status: { conditions: [{ type: 'Ready', status: 'False' }] } }, 'status');
  await world.clock.advance(3_600_000);
  expect(survey(core).claims).toMatchObject([{ phase: 'Lost' }]);
  expect(used()).toEqual([2, 3, 2, 3]);
});

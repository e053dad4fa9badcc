import { expect, test } from '@jest/globals';
import {
  filterStatus,
  fits,
  hasRoom,
  HELD_ELSEWHERE,
  HELD_FOR_OTHERS,
  isEligible,
  nearestMiss,
  refusalOn,
} from '../../../policy/fit/filters.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import { claim, HOUR, nameIs, node } from '../../cases/things.js';
import { after, given } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const n1 = () => node('n1', 2);
const a = () => claim('a').on('n1');
const p = () => pod('p').with('a');
const elsewhere = nameIs('n9');

test.each([
  ['an order with room', [n1()], order(2), undefined],
  ['an order without', [n1()], order(3), 'Full'],
  ['an order on a full, cordoned node', [n1().cordoned()], order(3), 'Cordoned'],
  ['an order during maintenance', [n1().inMaintenanceFor(HOUR)], order(), 'Maintenance'],
  ['a start on a hold during maintenance', [n1().inMaintenanceFor(HOUR), a(), p()], start('p'), undefined],
  [
    'a set that would add to that hold',
    [n1().inMaintenanceFor(HOUR), a(), pod('p').with('a', template())],
    start('p'),
    'Maintenance',
  ],
  ['a start on a hold behind a taint', [n1().tainted('gpu'), a(), p()], start('p'), 'Tainted'],
  [
    'a hold that its node cannot keep',
    [n1(), claim('old', 2).on('n1'), a(), after(HOUR)],
    idle('a'),
    'Evicted',
  ],
  [
    'a raw pod, whose taints kube-scheduler judges',
    [n1().cordoned().tainted('gpu'), rawPod('p')],
    start('p'),
    undefined,
  ],
  ['a raw pod during maintenance', [n1().inMaintenanceFor(HOUR), rawPod('p')], start('p'), 'Maintenance'],
  ['a raw pod that needs a held unit', [n1(), a(), rawPod('p', 2)], start('p'), 'Full'],
  [
    'a pod whose rules point elsewhere',
    [n1(), a().rejecting('n1'), p().requiring(elsewhere)],
    start('p'),
    'NodeAffinity',
  ],
  [
    'a claim whose own selector points elsewhere',
    [n1(), claim('a').selecting({ rack: 'r1' })],
    idle('a'),
    'NodeAffinity',
  ],
  [
    'a pod that needs more memory than is left',
    [n1().small(), a(), p().large()],
    start('p'),
    'HostResources',
  ],
  ['a pod that lacks GPUs as well', [n1().small(), rawPod('p', 3).large()], start('p'), 'Full'],
  ['a pod that the node has refused', [n1(), a().rejecting('n1'), p()], start('p'), 'Rejected'],
  [
    'a pod that another node has refused',
    [n1(), node('n2', 2), a().rejecting('n2'), p()],
    start('p'),
    undefined,
  ],
])('%s', (_, things, ask, reason) => {
  const world = given(things);
  const demand = demandOf(world, ask);
  const status = filterStatus(demand, world.node('n1'));
  expect([status?.reason, fits(demand, world.node('n1'))]).toEqual([reason, reason === undefined]);
  // kube-scheduler retries a pod whenever this text changes, so it has no node name and no figure.
  expect(status?.message ?? '').not.toMatch(/\d/);
});

test.each([
  ['eligibility', isEligible, 'Full'],
  ['room', hasRoom, 'Cordoned'],
])('ignoring %s leaves the other filters', (_, ignoring, reason) => {
  const world = given(n1().cordoned());
  expect(filterStatus(demandOf(world, order(3)), world.node('n1'), [ignoring])?.reason).toBe(reason);
});

test.each([
  [[], undefined, undefined],
  [['closed', 'full'], 'Full', undefined],
  [['other', 'full'], 'NodeAffinity', 'NodeAffinity'],
  [['closed', 'n1', 'other'], 'Rejected', 'NodeRejected'],
])('the nearest miss of %j is %s, for which claims wait with %s', (nodes, reason, waitReason) => {
  const world = given(
    [n1(), node('closed', 2).cordoned(), node('full', 0), node('other', 2)],
    [a().rejecting('n1'), p().requiring(nameIs('n1'))],
  );
  const miss = nearestMiss(demandOf(world, start('p')), nodes.map(world.node));
  expect([miss?.reason, miss?.wait?.reason]).toEqual([reason, waitReason]);
});

test.each([
  ['a raw pod, of a full node', rawPod('p', 2), 'n1', HELD_FOR_OTHERS],
  [
    'a consumer, of a full node',
    pod('p').with(template(2)),
    'n1',
    "node(s) had too few free GPUs for the pod's GPUClaims",
  ],
  ['a consumer, of a node that fits but is not chosen', p(), 'n2', HELD_ELSEWHERE],
  ['any pod, of a node that we have not seen', p(), 'n9', 'node(s) were not yet known to gpu-ledger'],
])('what kube-scheduler is told for %s', (_, thing, name, message) => {
  expect(refusalOn(demandOf(given(n1(), node('n2', 2), a(), thing), start('p')), name)).toBe(message);
});

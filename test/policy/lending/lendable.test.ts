import { expect, test } from '@jest/globals';
import { lendableOn } from '../../../policy/lending/lendable.js';
import { borrower, pod, rawPod } from '../../cases/consumers.js';
import { claim, HOUR, lending, node } from '../../cases/things.js';
import { assumed, earmarking, given, L40S, waitingFor } from '../given.js';

const a = () => claim('a').on('n1');
const p = () => pod('p').with('a').runningOn('n1');

test.each([
  ['an idle hold', [a()], 4],
  ['a hold in use', [a(), p()], 3],
  ['a raw pod and a borrower', [rawPod('r').runningOn('n1'), borrower('b').runningOn('n1')], 2],
  ['room that is kept for a pod', [rawPod('r'), assumed('n1', [], 'r')], 3],
  ['an earmark', [earmarking('n1', 4)], 4],
  ['a booking for later', [a().term(HOUR)], 4],
  ['a booking within the notice', [a().term(30_000)], 3],
  [
    'a booking within the notice, on the units of a term that ends',
    [a().term(-HOUR, 5000), p(), claim('b').on('n1').term(20_000)],
    3,
  ],
  ['an owner that kube-scheduler refuses', [a().attachedTo('vm').set(waitingFor('Scheduler'))], -Infinity],
])('of four units, with %s, so many can be lent', (_, parts, units) => {
  const world = given(lending(), node('n1', 4), parts);
  expect(lendableOn(world.cluster, world.node('n1'), L40S)).toBe(units);
});

test("an idle hold's share of the CPU is lent with it, unless it is kept empty", () => {
  const holds = [a(), claim('b').on('n1').keptEmpty()].map((hold) => hold.granted({ cpu: '3' }));
  const world = given(lending(), node('n1', 4).having({ cpu: 8 }), holds);
  expect(lendableOn(world.cluster, world.node('n1'), 'cpu')).toBe(5000);
});

import { expect, test } from '@jest/globals';
import { ALONE } from '../../../policy/plan/domains.js';
import { shortestWait } from '../../../policy/queue/shortest-wait.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node, stayClass } from '../../cases/things.js';
import { given } from '../given.js';
import { demandOf, order } from '../requests.js';

const raw = (on: string, ...counts: number[]) =>
  counts.map((count, index) => rawPod(`${on}-${index}`, count).runningOn(on));
const used = (hold) => [hold, pod('p').with('a').runningOn('n1')];

test.each([
  ['the node with fewer pods to wait for', [raw('n1', 1, 1), raw('n2', 2)], 'n2'],
  [
    'a term that ends soon, before a pod',
    [used(claim('a', 2).on('n1').term(0, MINUTE, 2)), raw('n2', 1)],
    'n1',
  ],
  [
    'pods, before a term that ends next week',
    [
      used(
        claim('a')
          .on('n1')
          .term(0, 168 * HOUR),
      ),
      raw('n2', 1, 1),
    ],
    'n2',
  ],
  ['no hold in use that has no end', [used(claim('a').on('n1')), raw('n2', 1, 1)], 'n2'],
  ['an idle hold that can move', [claim('a').on('n1'), raw('n2', 1, 1)], 'n1'],
  [
    'no idle hold that fits no other node',
    [claim('a').on('n1').selecting({ 'kubernetes.io/hostname': 'n1' }), raw('n2', 1, 1)],
    'n2',
  ],
  [
    'no node whose CPU is taken by pods without GPUs',
    [
      gpuClass('l40s', { perUnit: { cpu: '32' } }),
      raw('n1', 1),
      pod('hog').needing({ cpu: '100' }).runningOn('n1'),
      raw('n2', 1, 1),
    ],
    'n2',
  ],
  ['nothing, if no node can be cleared', [stayClass(), claim('a').on('n1'), claim('b').on('n2')], undefined],
])('an order for a whole node waits for %s', (_, parts, expected) => {
  const world = given(node('n1', 2), node('n2', 2), parts.flat());
  expect(
    shortestWait(demandOf(world, order(2)), ALONE)
      ?.keys()
      .next().value,
  ).toBe(expected);
});

test('a group waits for the domain whose slowest node is soonest', () => {
  const nodes = ['a1', 'a2', 'b1', 'b2'].map((name) => node(name, 2).labelled({ rack: name[0] }));
  const world = given(nodes, raw('a2', 1, 1), raw('b1', 2), raw('b2', 2));
  const earmarked = shortestWait(demandOf(world, order(2)), { replicas: 2, topologyKey: 'rack' });
  expect([...earmarked.keys()]).toEqual(['b1', 'b2']);
});

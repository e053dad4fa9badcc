import { expect, test } from '@jest/globals';
import { groupOrderRequest, scheduleGroup } from '../../../policy/plan/group.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { ACME, budget, claim, gpuClass, node } from '../../cases/things.js';
import { earmarking, given } from '../given.js';

const inRack = (name: string, units = 2) => node(name, units).labelled({ rack: name[0] });

function outcome(parts, replicas = 2, count = 2) {
  const request = groupOrderRequest(orderRequest(ACME, 'l40s', count), { replicas, topologyKey: 'rack' });
  const result = scheduleGroup(given(parts).cluster, request);
  return result.plan ? result.plan.assignments.map(({ node }) => node).join() : result.wait.reason;
}

test.each([
  ['the tightest domain', [inRack('a1'), inRack('a2', 3), inRack('b1'), inRack('b2')], 'b1,b2'],
  ['one node for both', [inRack('a1', 4)], 'a1,a1'],
  ['the fullest nodes of a domain', [inRack('a1', 4), inRack('a2'), inRack('a3', 3)], 'a2,a3'],
  [
    'no soft taint, however tight',
    [inRack('a1', 4).tainted('old', 'PreferNoSchedule'), inRack('b1', 8)],
    'b1,b1',
  ],
  ['nothing across domains', [inRack('a1'), inRack('b1')], 'Capacity'],
  ['no cordoned node', [inRack('a1'), inRack('a2').cordoned()], 'Capacity'],
  ['nothing without the label', [node('n1', 4)], 'NodeAffinity'],
  ['nothing over budget', [inRack('a1', 4), budget({ total: 3 })], 'Budget'],
  ['no earmarked node', [inRack('a1', 4), earmarking('a1', 1)], 'Earmarked'],
  [
    'no node without the shares of both',
    [gpuClass('l40s', { perUnit: { cpu: '2' } }), inRack('a1', 4).having({ cpu: 6 })],
    'HostResources',
  ],
  ['each member within maxCount', [gpuClass('l40s', { maxCount: 2 }), inRack('a1', 4), claim('x')], 'a1,a1'],
])('two members of two take %s', (_, parts, expected) => {
  expect(outcome(parts)).toBe(expected);
});

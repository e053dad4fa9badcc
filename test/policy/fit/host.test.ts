import { expect, test } from '@jest/globals';
import { lackingResource } from '../../../policy/fit/host.js';
import { SCHEDULING_GATE } from '../../../src/api/keys.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, gpuClass, node } from '../../cases/things.js';
import { assumed, finished, given } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const held = (name) => claim(name).on('n1').granted({ cpu: '4' });
const asking = (consumer, cpu) => consumer.needing({ cpu: String(cpu) });
const web = (cpu) => asking(pod('web'), cpu).runningOn('n1');
const p = (cpu) => asking(pod('p').with('a'), cpu);
const neighbour = (cpu) => asking(pod('q').with('b'), cpu).runningOn('n1');
const gated = { spec: { schedulingGates: [{ name: SCHEDULING_GATE }] } };

test.each([
  ['an order whose shares fill the node', [], order(2), undefined],
  ['an order whose shares exceed it', [], order(3), 'cpu'],
  ['an order beside a pod that leaves just enough', [web(4)], order(), undefined],
  ['an order beside one that leaves a thousandth less', [web('4001m')], order(), 'cpu'],
  ['an order beside one that has finished', [web(8).set(finished)], order(), undefined],
  ['an order beside shares that nobody uses', [held('a'), held('b')], order(), 'cpu'],
  ['an order beside a consumer within its share', [held('b'), neighbour(4)], order(), undefined],
  ['an order beside a consumer beyond it', [held('b'), neighbour(5)], order(), 'cpu'],
  ['an order beside a reserved share', [web(1), claim('b'), assumed('n1', ['b'])], order(), 'cpu'],
  ['a raw pod that needs part of a share', [held('a'), asking(rawPod('p'), 5)], start('p'), 'cpu'],
  ['a raw pod that needs no CPU, on an overbooked node', [web(9), rawPod('p')], start('p'), undefined],
  ['a raw pod that needs too much memory', [rawPod('p').needing({ memory: '2Ti' })], start('p'), 'memory'],
  ['an owner within its share', [held('a'), held('b'), p(4)], start('p'), undefined],
  ["an owner that needs another's too", [held('a'), held('b'), p(5)], start('p'), 'cpu'],
  ['an owner that needs what nobody holds', [held('a'), p(8)], start('p'), undefined],
  ['an owner whose share is taken', [held('a'), web(5), p(4)], start('p'), 'cpu'],
  ['an owner for which the rest is enough', [held('a'), web(5), p(3)], start('p'), undefined],
  [
    'an owner of one of two shares, with one taken',
    [held('a'), held('b'), web(4), p(4)],
    start('p'),
    undefined,
  ],
  [
    'the same, once the other owner runs',
    [held('a'), held('b'), neighbour(4), web(4), p(4)],
    start('p'),
    'cpu',
  ],
  [
    'a gated owner that will preempt',
    [held('a'), web(5), p(4).inPriorityClass('owners').set(gated)],
    start('p'),
    undefined,
  ],
  ['a gated owner that will not', [held('a'), web(5), p(4).set(gated)], start('p'), 'cpu'],
  ['an idle hold, by its share', [held('a'), web(5)], idle('a'), 'cpu'],
  [
    'an idle hold, by a last run beyond that',
    [held('a').lastRunBy('pod/p', { requests: { cpu: '6' } }), web(3)],
    idle('a'),
    'cpu',
  ],
  ['an idle hold with neither', [claim('a').on('n1'), web(8)], idle('a'), undefined],
])('with 8 CPUs and 4 for each GPU: %s', (_, things, ask, lacking) => {
  const sharing = gpuClass('l40s', { perUnit: { cpu: '4' }, priorityClassName: 'owners' });
  const world = given(sharing, node('n1', 4).having({ cpu: '8' }), things);
  const demand = demandOf(world, ask);
  expect(lackingResource(demand, demand.cluster.node('n1'))).toBe(lacking);
});

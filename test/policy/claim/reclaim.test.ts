import { expect, test } from '@jest/globals';
import {
  claimsCovering,
  isWithinShares,
  priorityClassOf,
  reclaimsOn,
} from '../../../policy/claim/reclaim.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import { claim, gpuClass } from '../../cases/things.js';
import { attachedTo, given, names } from '../given.js';
import { start } from '../requests.js';

test.each([
  [{ cpu: 4 }, { cpu: 4, memory: 1 }, true],
  [{}, { cpu: 4 }, true],
  [{ cpu: 5 }, { cpu: 4 }, false],
  [{ cpu: 1, memory: 1 }, { cpu: 4 }, false],
  [{}, {}, false],
])('%j is within the shares %j: %s', (requests, shares, verdict) => {
  expect(isWithinShares(requests, shares)).toBe(verdict);
});

test.each([
  [['high'], 'high'],
  [['high', 'zero'], 'zero'],
  [['high', undefined], undefined],
  [['high', 'missing'], undefined],
  [[], undefined],
])('classes that name %j give the priority class %s', (named, name) => {
  const classes = named.map((priorityClassName) => ({ priorityClassName }));
  expect(priorityClassOf(classes, (each) => ({ high: 1000, zero: 0 })[each])).toBe(name);
});

const held = (name, on = 'n1') => claim(name).on(on).granted({ cpu: '4' });
const p = (cpu, ...entries) =>
  pod('p')
    .with(...entries)
    .needing({ cpu })
    .inPriorityClass('owners');

test.each([
  ['it is within its share', [held('a'), p('4', 'a')], 'n1'],
  ['it is within two shares', [held('a'), held('b'), p('8', 'a', 'b')], 'n1'],
  ['it asks for more', [held('a'), p('5', 'a')], undefined],
  ['its priority class is its own', [held('a'), p('4', 'a').inPriorityClass('urgent')], undefined],
  ['it has none', [held('a'), pod('p').with('a')], undefined],
  ['its claim has no share', [claim('a').on('n1'), p('0', 'a')], undefined],
  ['its claim is Pending', [claim('a'), p('4', 'a')], undefined],
  ['its claim is Lost', [held('a').lostOn('n1'), p('4', 'a')], undefined],
  ['its claims hold apart', [held('a'), held('b', 'n2'), p('4', 'a', 'b')], undefined],
  ['a template claim has yet to be made', [held('a'), p('4', 'a', template())], undefined],
  ['it is raw', [rawPod('p').inPriorityClass('owners')], undefined],
])('where a pod takes its share back when %s', (_, things, node) => {
  const world = given(gpuClass('l40s', { perUnit: { cpu: '4' }, priorityClassName: 'owners' }), things);
  expect(reclaimsOn(world.cluster, start('p')(world))).toBe(node);
});

test.each([
  ['on its node', held('a'), ['a']],
  ['on another node', held('a', 'n2'), []],
  ['Lost', held('a').lostOn('n1'), []],
  ["another tenant's", held('a').of('other'), []],
])('whether a claim that names a pod covers it, when it is %s', (_, thing, covering) => {
  const world = given(thing.set(attachedTo('pod/p', 'p')), rawPod('p').runningOn('n1'));
  expect(names(claimsCovering(world.cluster, world.pod('p')))).toEqual(covering);
});

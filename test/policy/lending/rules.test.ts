import { expect, test } from '@jest/globals';
import { lendableFrom, noticeOf, whyNotEntitled } from '../../../policy/lending/rules.js';
import { borrower, pod } from '../../cases/consumers.js';
import { claim, gpuClass, group, HOUR, lending, member, MINUTE, node } from '../../cases/things.js';
import { given, NOW, settings } from '../given.js';

const b = ({ cluster }) => cluster.objects.pods.get('tenant-batch/b');
const apart = {
  podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'zone' }] },
};

test.each([
  ['a labelled namespace and a class that lends', [lending(), borrower('b')], undefined],
  ['no label', [lending()[0], borrower('b')], /label/],
  [
    'one class of two that does not lend',
    [lending(), borrower('b').asking(1, 'h100')],
    /lends nvidia.com\/H100/,
  ],
  [
    'a required anti-affinity',
    [lending(), borrower('b').set({ spec: { affinity: apart } })],
    /anti-affinity/,
  ],
  ['observe mode', [lending(), borrower('b'), settings({ mode: 'observe' })], /observes/],
])('a borrower with %s', (_, parts, message) => {
  const world = given(parts.flat());
  expect(whyNotEntitled(world.cluster, b(world))?.message).toEqual(message && expect.stringMatching(message));
});

test.each([
  [lending({ notice: '5s' }), 5000],
  [lending(), 30_000],
  [[gpuClass()], 30_000],
])("the notice is the class's, and has its default once lending is off: %#", (things, notice) => {
  const world = given(things, node('n1', 1), borrower('b').runningOn('n1'));
  expect(noticeOf(world.cluster, b(world))).toBe(notice);
});

const a = () => claim('a').on('n1');

test.each([
  ['an idle hold', [a()], NOW - HOUR + 10 * MINUTE],
  ['one in use', [a(), pod('p').with('a').runningOn('n1')], Infinity],
  ['one that a pod waits for', [a(), pod('p').with('a', 'missing')], Infinity],
  ['one that is kept empty', [a().keptEmpty()], Infinity],
  ['one of a class that does not lend', [claim('a', 1, 'h100').on('n1')], Infinity],
  ['a member of a group that is kept empty', [group('g', 1).keptEmpty(), member('g-0').on('n1')], Infinity],
])('%s is lendable from', (_, things, from) => {
  const { cluster } = given(lending(), node('n1', 1), things);
  expect(lendableFrom(cluster, [...cluster.objects.claims.values()][0])).toBe(from);
});

import { expect, test } from '@jest/globals';
import { claimKeysOf, consumerId, isConsumer, placeOf, refersTo } from '../../../policy/model/consumer.js';
import { launcher, pod, rawPod, template, vm, vmi } from '../../cases/consumers.js';
import { ACME } from '../../cases/things.js';
import { boundTo, finished, given, nominatedFor, pinnedTo } from '../given.js';

test.each([
  [{}, true],
  [{ uid: undefined }, true],
  [{ uid: 'earlier' }, false],
  [{ kind: 'pod' }, false],
  [{ name: 'w' }, false],
])('a reference that differs by %p refers to a consumer: %s', (difference, verdict) => {
  const consumer = { kind: 'vmi', name: 'v', uid: '1' };
  expect(refersTo({ ...consumer, ...difference }, consumer)).toBe(verdict);
});

test.each([
  ['waits', {}, undefined],
  ['is only nominated', nominatedFor('n1'), undefined],
  ['is pinned', pinnedTo('n1'), 'n1'],
  ['is bound', boundTo('n1'), 'n1'],
  ['has finished', { ...boundTo('n1'), ...finished }, undefined],
])('the place of a pod that %s', (_, state, place) => {
  expect(placeOf(given(rawPod('p').set(state)).pod('p'))).toBe(place);
});

test.each([
  ['a pod with the annotation', [pod('c').with('a', template())], [`${ACME}/a`, `${ACME}/c-gpu-1`]],
  ['a VMI with the annotation', [vmi('c').with('a')], [`${ACME}/a`]],
  ['a raw pod', [rawPod('c')], undefined],
  ['a launcher, whose annotation is only a copy', [vmi('v').with('a'), launcher('c', 'v')], undefined],
])('the claims that are named by %s', (_, things, keys) => {
  const consumer = given(things).consumer('c');
  expect([isConsumer(consumer), claimKeysOf(consumer)]).toEqual([keys !== undefined, keys]);
});

test('a VirtualMachine names its standing claims only', () => {
  const { vms } = given(vm('v').with('a', template())).cluster.objects;
  expect(claimKeysOf(vms.get(`${ACME}/v`))).toEqual([`${ACME}/a`]);
});

test("a consumer's ID has its kind, so that a pod and a VMI may share a name", () => {
  expect(consumerId(ACME, { kind: 'vmi', name: 'v' })).toBe(`vmi/${ACME}/v`);
});

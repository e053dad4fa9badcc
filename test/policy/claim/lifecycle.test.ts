import { expect, test } from '@jest/globals';
import { inUse, isOnlyPinned, releaseOf } from '../../../policy/claim/lifecycle.js';
import { launcher, pod, rawPod, template, vm, vmi } from '../../cases/consumers.js';
import { claim } from '../../cases/things.js';
import { attachedTo, boundTo, deleting, finished, given, pinnedTo } from '../given.js';

const a = () => claim('a').on('n1');
const attached = () => a().attachedTo('v').set(attachedTo('vmi/v', 'l'));
const v = () => vmi('v').with('a');
const l = (state = {}) => launcher('l', 'v').set(state);
const running = { status: { phase: 'Running' } };

test.each([
  ['it is not attached', [a(), v().set(running)], false, false],
  ['its pod waits', [attached(), v(), l()], false, false],
  ['its launcher is pinned to it', [attached(), vm('v').with('a'), v(), l(pinnedTo('n1'))], true, true],
  ['no VM would replace that launcher', [attached(), v(), l(pinnedTo('n1'))], true, false],
  ['its launcher is pinned elsewhere', [attached(), vm('v').with('a'), v(), l(pinnedTo('n2'))], false, false],
  [
    'the VMI of its pinned launcher has ended',
    [attached(), vm('v').with('a'), v().set(finished), l(pinnedTo('n1'))],
    true,
    false,
  ],
  [
    'a plain pod is pinned to it',
    [a().set(attachedTo('pod/p', 'p')), pod('p').with('a').set(pinnedTo('n1'))],
    true,
    false,
  ],
  ['its pod is bound', [attached(), v(), l(boundTo('n1'))], true, false],
  [
    'its VMI runs, whatever the pod shows',
    [attached(), vm('v').with('a'), v().set(running), l(pinnedTo('n1'))],
    true,
    false,
  ],
  ['its pod has finished', [attached(), v(), l(boundTo('n1')).set(finished)], false, false],
  ["the pod is another tenant's", [attached(), rawPod('l').runningOn('n1').of('other')], false, false],
])('whether a claim is in use, and only by a pin, when %s', (_, things, used, pinned) => {
  const world = given(things);
  expect([inUse, isOnlyPinned].map((rule) => rule(world.cluster, world.claim('a')))).toEqual([used, pinned]);
});

const renamed = () => vmi('v').with('b');

test.each([
  ['it is idle', [a()], undefined],
  ['it is idle and deleted', [a().set(deleting)], 'finalize'],
  ['its consumer names it, though it is deleted', [attached().set(deleting), v()], undefined],
  ['its consumer is gone', [attached()], 'detach'],
  ['its consumer has a successor', [attached(), v().set({ metadata: { uid: 'new' } })], 'detach'],
  ['its consumer has ended, but not the pod', [attached(), v().set(finished), l(boundTo('n1'))], undefined],
  ['both have ended', [attached(), v().set(finished), l(finished)], 'detach'],
  ['both have ended, and it is deleted', [attached().set(deleting), v().set(finished)], 'finalize'],
  ['its waiting consumer names it no more', [attached(), renamed(), l()], 'detach'],
  ['that consumer has a bound pod', [attached(), renamed(), l(boundTo('n1'))], undefined],
  ['that consumer runs', [attached(), renamed().set(running)], undefined],
  ['someone marked it for a consumer to come', [a().markedFor('v')], 'detach-after-grace'],
  ['that consumer came, and does not name it', [a().markedFor('v'), renamed()], undefined],
  ['that consumer has ended', [a().markedFor('v'), v().set(finished)], 'detach'],
])('how a claim lets go when %s', (_, things, release) => {
  const world = given(things);
  expect(releaseOf(world.cluster, world.claim('a'))).toBe(release);
});

test.each([
  ['waits', [vmi('v').with(template())], undefined],
  ['is gone', [], 'delete'],
  ['has ended', [vmi('v').with(template()).set(finished)], 'delete'],
  ['now asks for another count', [vmi('v').with(template(2))], 'delete'],
])('how a template claim lets go when its owner %s', (_, things, release) => {
  const world = given(claim('v-gpu-0').madeFor('v'), things);
  expect(releaseOf(world.cluster, world.claim('v-gpu-0'))).toBe(release);
});

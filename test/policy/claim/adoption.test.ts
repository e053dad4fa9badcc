import { expect, test } from '@jest/globals';
import { adopt, readopt } from '../../../policy/claim/adoption.js';
import { ON } from '../../../policy/model/wait.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { launcher, pod, rawPod, vm, vmi } from '../../cases/consumers.js';
import { ACME, budget, claim, givenUid, gpuClass, HOUR, node } from '../../cases/things.js';
import {
  attachedTo,
  backingOffUntil,
  boundTo,
  deleting,
  given,
  L40S,
  migrationTarget,
  NOW,
  reserved,
} from '../given.js';

const n1 = () => node('n1', 2);
const adopting = (target, count = 2) => claim('a', count).adopting(target);
const raw = rawPod('p', 2).runningOn('n1');
const rawVmi = vmi('v').asking(2).runningOn('n1');
/** A pod that names the claim, and runs without it. */
const p = () => pod('p').with('a').asking(2).set(boundTo('n1'));
const boundByUs = { [ANNOTATION.boundBy]: 'gpu-ledger' };
const selecting = gpuClass('l40s', { nodeSelector: { rack: 'r1' } });

function adoption(things) {
  const world = given(things);
  return adopt(world.cluster, world.claim('a'));
}

test.each([
  ['a pod, on a full node', [n1(), raw, adopting('pod/p')], 'p', {}],
  ['part of a pod, named with stray spaces', [n1(), raw, adopting(' pod/p\n', 1)], 'p', {}],
  ['a VMI', [n1(), rawVmi, adopting('vmi/v')], 'v-pod', {}],
  [
    'a VMI that has migrated',
    [n1(), vmi('v').asking(2), launcher('l', 'v').set(migrationTarget).set(boundTo('n1')), adopting('vmi/v')],
    'l',
    {},
  ],
  [
    'a pod on a node that other raw pods have overbooked',
    [n1(), raw, rawPod('q').runningOn('n1'), adopting('pod/p')],
    'p',
    {},
  ],
  [
    'a running pod that names it, as after a restore',
    [n1(), claim('a', 2), p().annotated(boundByUs)],
    'p',
    {},
  ],
  ['a pod that was bound elsewhere without us', [n1(), claim('a', 2).on('n2'), p()], 'p', {}],
  ['a smaller pod, and a free unit', [node('n1', 3), claim('a', 3), p()], 'p', { [L40S]: 1 }],
])('a claim adopts %s', (_, things, name, needs) => {
  const { assignment } = adoption(things) ?? {};
  expect(assignment).toMatchObject({
    node: 'n1',
    cause: 'adoption',
    pod: { name },
    attach: { podUid: givenUid('Pod', name) },
  });
  expect(assignment?.needs).toEqual(needs);
});

test.each([
  ['its pod has yet to start', [n1(), claim('a', 2), pod('p').with('a')]],
  ['it covers its pod already', [n1(), claim('a').on('n1'), pod('p').with('a').asking(2).runningOn('n1')]],
  [
    'its pod has no raw units of its resource',
    [n1(), claim('a', 2), pod('p').with('a').asking(0).set(boundTo('n1'))],
  ],
  ["its pod's node is not ready", [n1().notReadyFor(0), claim('a', 2), p()]],
  ['that node does not serve its class', [selecting, n1(), claim('a', 2), p()]],
  ['it is being deleted', [n1(), claim('a', 2).set(deleting), p()]],
  ['its pod is being deleted', [n1(), claim('a', 2), p().set(deleting)]],
  ['it is attached to another consumer', [n1(), claim('a', 2).on('n2').attachedTo('other'), p()]],
  ['it is kept for a VM', [n1(), claim('a', 2), vm('v').with('a'), p()]],
  ["it is someone else's template claim", [n1(), claim('a', 2).madeFor('other'), p()]],
  ['the pod named it only after we bound it', [n1(), claim('a', 2).on('n2'), p().annotated(boundByUs)]],
  ['it got its annotation after its hold', [n1(), raw, adopting('pod/p').on('n2')]],
])('a claim has nothing to adopt when %s', (_, things) => {
  expect(adoption(things)).toBeUndefined();
});

const [onPod, onNode, onClass] = [ON.consumer(`pod/${ACME}/p`), ON.node('n1'), ON.class('l40s')];

test.each([
  ['ClassNotFound', 'a100', [n1(), raw, claim('a', 1, 'a100').adopting('pod/p')], [ON.class('a100')]],
  ['NotAdoptable', 'must be vmi/NAME or pod/NAME', [adopting('vm/v')], []],
  ['NotAdoptable', 'pod/p is missing', [adopting('pod/p')], [onPod]],
  ['NotAdoptable', 'does not run', [n1(), rawPod('p', 2), adopting('pod/p')], [onPod]],
  ['NotAdoptable', 'pod/v-pod is missing', [n1(), rawVmi, adopting('pod/v-pod')], []],
  ['NotAdoptable', 'fewer than the 3 claimed', [n1(), raw, adopting('pod/p', 3)], [onPod]],
  [
    'NotAdoptable',
    'covered by another claim',
    [n1(), raw, claim('b').on('n1').set(attachedTo('pod/p', 'p')), adopting('pod/p')],
    [onPod, onNode],
  ],
  ['NotAdoptable', 'does not serve', [selecting, n1(), raw, adopting('pod/p')], [onNode, onClass]],
  [
    'Budget',
    'would exceed',
    [budget({ l40s: 1 }), n1(), raw, adopting('pod/p')],
    [ON.refund(ACME), ON.namespace(ACME), onPod],
  ],
  [
    'WriteRefused',
    'refuses the write',
    [n1(), raw, adopting('pod/p'), backingOffUntil('a', NOW + 1)],
    [{ at: NOW + 1 }],
  ],
  ['Capacity', 'no room for the rest', [n1(), claim('a', 3), p()], [onPod, onNode, onClass]],
  ['Capacity', 'runs already', [n1(), claim('theirs').on('n1'), raw, adopting('pod/p')], [onNode]],
])('it waits with %s: "%s"', (reason, text, things, hints) => {
  expect(adoption(things)).toMatchObject({
    wait: { reason, message: expect.stringContaining(text) },
    retryOn: expect.arrayContaining(hints),
  });
});

test('it neither adopts nor complains while another claim is adopting the same pod', () => {
  const answer = adoption([n1(), raw, claim('b', 2), adopting('pod/p'), reserved('n1', ['b'], 'p')]);
  expect(answer).toEqual({ retryOn: expect.arrayContaining([onPod, onNode]) });
});

const lost = (on = 'n1') => claim('a', 2).lostOn(on).set(attachedTo('pod/p', 'p'));

test.each([
  ['its node is back', [n1(), lost()], { assignment: { node: 'n1', attach: { name: 'p' } } }],
  ['its node is back with fewer cards', [node('n1', 1), lost()], { wait: { reason: 'Capacity' } }],
  [
    'its write was refused',
    [n1(), lost(), backingOffUntil('a', NOW + 1)],
    { wait: { reason: 'WriteRefused' }, retryOn: [{ at: NOW + 1 }] },
  ],
  ['its node is still down', [n1().notReadyFor(HOUR), lost()], undefined],
  ['its node does not serve its class', [selecting, n1(), lost()], undefined],
  ['its pod is on another node', [n1(), node('n2', 2), lost('n2')], undefined],
  ['it is not Lost', [n1(), claim('a', 2).on('n1')], undefined],
])('the return of a Lost claim to its running pod when %s', (_, things, expected) => {
  const world = given(things, p());
  expect({ answer: readopt(world.cluster, [world.claim('a')], world.pod('p')) }).toMatchObject({
    answer: expected,
  });
});

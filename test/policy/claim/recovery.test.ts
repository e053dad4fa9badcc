import { expect, test } from '@jest/globals';
import { remedy } from '../../../policy/claim/recovery.js';
import { HOST } from '../../../policy/model/wait.js';
import { launcher, rawPod, vm, vmi } from '../../cases/consumers.js';
import { claim, node, stayClass } from '../../cases/things.js';
import { attachedTo, deleting, given, L40S, massFailure, nominatedFor, pinnedTo } from '../given.js';
import { demandOf, start } from '../requests.js';

const [n1, n2] = [() => node('n1', 2), node('n2', 2)];
const a = () => claim('a').on('n1').set(attachedTo('vmi/v', 'l'));
const restarting = vm('v').with('a');
const refused = {
  status: { conditions: [{ type: 'PodScheduled', reason: 'Unschedulable', message: 'No memory' }] },
};
const waits = { waitFor: [] };
const waitsForRoom = { waitFor: expect.arrayContaining([expect.objectContaining({ room: [L40S, HOST] })]) };

test.each([
  ['kube-scheduler has yet to try it', [n1(), a()], [], waits],
  ['kube-scheduler refuses it', [n1(), a()], [refused], 'reject-node'],
  ['victims are being evicted for it', [n1(), a()], [refused, nominatedFor('n1')], waits],
  ['a GPU pod is leaving the node', [n1(), a(), rawPod('q').runningOn('n1').set(deleting)], [refused], waits],
  ['a GPU pod is staying there', [n1(), a(), rawPod('q').runningOn('n1')], [refused], 'reject-node'],
  ['a taint explains the refusal', [n1().tainted('gpu'), a()], [refused], waits],
  ['its claim is Lost', [n1(), a().lostOn('n1')], [], 'delete-vmi'],
  ['its node is gone', [a()], [], 'delete-vmi'],
  ['its node is gone in a mass failure', [a(), massFailure], [], waits],
  [
    'its node no longer matches its rules',
    [n1(), a()],
    [{ spec: { nodeSelector: { rack: 'r1' } } }],
    'delete-pod',
  ],
  [
    'its node is cordoned, and it could restart elsewhere',
    [n1().cordoned(), n2, a(), restarting],
    [],
    'delete-vmi',
  ],
  ['its node is not ready, and it could', [n1().notReadyFor(0), n2, a(), restarting], [], 'delete-vmi'],
  ['no other node has room', [n1().cordoned(), a(), restarting], [], waitsForRoom],
  ['no VM would make another VMI', [n1().cordoned(), n2, a()], [refused], waits],
  [
    'its VM is started by hand',
    [
      n1().cordoned(),
      n2,
      a(),
      vm('v')
        .with('a')
        .set({ spec: { runStrategy: 'Manual' } }),
    ],
    [],
    waits,
  ],
  ['its class stays', [stayClass(), n1().notReadyFor(0), n2, a(), restarting], [], waits],
])('the remedy for a pinned launcher when %s', (_, things, patches, expected) => {
  const pinned = patches.reduce((thing, patch) => thing.set(patch), launcher('l', 'v').set(pinnedTo('n1')));
  const world = given(things, vmi('v').with('a'), pinned);
  expect(remedy(world.cluster, demandOf(world, start('v')), world.pod('l'), 'n1')).toEqual(expected);
});

import { expect, test } from '@jest/globals';
import { startability } from '../../../policy/claim/startable.js';
import { ON } from '../../../policy/model/wait.js';
import { pod, vm } from '../../cases/consumers.js';
import { ACME, claim, disk, HOUR, node, stayClass } from '../../cases/things.js';
import { given, massFailure } from '../given.js';
import { idle } from '../requests.js';

const n1 = () => node('n1', 2).having({ cpu: '8' });
const a = (run = {}) => claim('a').on('n1').granted({ cpu: '4' }).lastRunBy('pod/p', run);
const web = pod('web').needing({ cpu: '5' }).runningOn('n1');
const split = [n1(), node('n2', 2), a(), claim('b').on('n2'), vm('v').with('a', 'b')];

function judge(...things) {
  const world = given(...things);
  return startability(world.cluster, idle('a')(world));
}

test.each([
  ['all is well', [n1(), a()], undefined, false],
  [
    'its node has rejected a pod, which a start will deal with',
    [n1(), a().rejecting('n1')],
    undefined,
    false,
  ],
  ['its share is taken', [n1(), a(), web], 'HostResources', true],
  ['its last pod needed a label', [n1(), a({ nodeSelector: { rack: 'r1' } })], 'NodeAffinity', true],
  ['its last volume is elsewhere', [n1(), ...disk('d', 'n2'), a({ volumes: ['d'] })], 'NodeAffinity', true],
  [
    'its own selector fails, which has the longer grace',
    [n1(), a().selecting({ rack: 'r1' })],
    'NodeAffinity',
    false,
  ],
  ['its node is tainted', [n1().tainted('repair'), a()], 'Tainted', false],
  ['its class stays', [stayClass(), n1(), a(), web], 'HostResources', false],
  ['its node is under maintenance', [n1().inMaintenanceFor(HOUR), a(), web], 'HostResources', false],
  ['many nodes are failing', [n1(), a(), web, massFailure], 'HostResources', false],
  ['we could not remember its rules', [n1(), a({ incomplete: true }), web], 'HostResources', false],
  ["its VM's claims hold apart", split, 'Split', true],
  ['they do, and their class stays', [stayClass(), ...split], 'Split', false],
])('why an owner could not start, and whether its hold moves, when %s', (_, things, reason, moves) => {
  const { cause, shouldMove = false } = judge(things);
  expect([cause?.reason, shouldMove]).toEqual([reason, moves]);
});

test.each([
  ['nothing, if it needs nothing of the host', claim('a').on('n1'), []],
  ['its node, if it does', a(), [ON.node('n1')]],
  ['its volumes too', a({ volumes: ['d'] }), [ON.volumeClaim(`${ACME}/d`), ON.node('n1')]],
])('it is judged again on news of %s', (_, thing, hints) => {
  expect(judge(n1(), thing).retryOn).toEqual(hints);
});

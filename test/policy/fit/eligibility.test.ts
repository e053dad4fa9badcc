import { expect, test } from '@jest/globals';
import { conflictingWith, ineligibility, unfitToStart } from '../../../policy/fit/eligibility.js';
import { gpuClass, node } from '../../cases/things.js';
import { given, L40S, NOW } from '../given.js';

const n1 = () => node('n1', 2);
const selecting = gpuClass('l40s', { nodeSelector: { rack: 'r1' } });
const tolerant = gpuClass('l40s', { tolerations: [{ key: 'gpu', operator: 'Exists' }] });
const twin = (spec = {}) => gpuClass('twin', { source: { devicePlugin: { resourceName: L40S } }, ...spec });

test.each([
  ['is healthy', [n1()], undefined, undefined],
  ['offers none of the resource just now', [node('n1', 0)], undefined, undefined],
  ['lacks the resource', [n1().set({ status: { allocatable: { [L40S]: null } } })], 'NotServed', 'NotServed'],
  ["has the class's labels", [selecting, n1().labelled({ rack: 'r1' })], undefined, undefined],
  ["lacks the class's labels", [selecting, n1().cordoned()], 'NotServed', 'NotServed'],
  ['is cordoned', [n1().cordoned().notReadyFor(0)], 'Cordoned', 'Cordoned'],
  ['is not ready', [n1().notReadyFor(0).tainted('gpu')], 'NotReady', 'NotReady'],
  ['is tainted', [n1().tainted('gpu')], 'Tainted', 'Tainted'],
  ['has a taint that the class tolerates', [tolerant, n1().tainted('gpu')], undefined, undefined],
  ['is in the last second of maintenance', [n1().inMaintenanceFor(1000)], 'Maintenance', undefined],
  ['has just ended maintenance', [n1().inMaintenanceFor(0)], undefined, undefined],
  ['serves two classes with one resource name', [twin(), n1()], 'Conflict', undefined],
  ['serves only one of them', [twin({ nodeSelector: { rack: 'r2' } }), n1()], undefined, undefined],
])('new units, and a start on held ones, on a node that %s', (_, things, forNew, forHeld) => {
  const world = given(things);
  const [view, l40s] = [world.node('n1').node, world.gpuClass()];
  expect(ineligibility(view, l40s, conflictingWith(world.cluster, l40s), NOW)).toBe(forNew);
  expect(unfitToStart(view, l40s)).toBe(forHeld);
});

import { expect, test } from '@jest/globals';
import { whyLeft, withOwnUse } from '../../policy/circumstances.js';
import { rawPod } from '../cases/consumers.js';
import { ACME, claim, gpuClass, HOUR, node } from '../cases/things.js';
import { given, L40S } from './given.js';

test.each([
  [undefined, [node('n1', 2)]],
  ['no longer exists', []],
  ['is NotReady and cordoned', [node('n1', 0).cordoned().notReadyFor(0)]],
  ['is under maintenance until 2026-01-01T01:00:00Z', [node('n1', 2).inMaintenanceFor(HOUR)]],
  ['is cordoned and has lost GPUs', [node('n1', 1).cordoned()]],
  [`no longer offers ${L40S}`, [node('n1', 2).set({ status: { allocatable: { [L40S]: null } } })]],
  [
    'lacks a label that the claim or GPUClass l40s selects',
    [node('n1', 2), gpuClass('l40s', { nodeSelector: { pool: 'a' } })],
  ],
])('the node that a claim has left: %s', (why, things) => {
  const world = given(things, claim('a', 2).on('n2'));
  expect(whyLeft(world.cluster, { ...world.claim('a'), node: 'n1' })).toBe(why);
});

test.each([
  ['Budget', [], `Refused. Namespace ${ACME} itself has no GPUs.`],
  [
    'Budget',
    [claim('a', 2).on('n1'), rawPod('p').runningOn('n1')],
    `Refused. Namespace ${ACME} itself has 2 l40s in claims, 1 ${L40S} without a claim.`,
  ],
  ['Capacity', [claim('a').on('n1')], 'Refused.'],
])('a wait for %s counts no other namespace', (reason, things, told) => {
  const { cluster } = given(node('n1', 8), claim('theirs', 3).of('acme-dev').on('n1'), things);
  expect(withOwnUse(cluster, ACME, { reason, message: 'Refused.' })).toBe(told);
});

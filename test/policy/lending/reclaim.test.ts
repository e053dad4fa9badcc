import { expect, test } from '@jest/globals';
import { nodeToReclaim } from '../../../policy/lending/reclaim.js';
import { borrower, pod, rawPod } from '../../cases/consumers.js';
import { claim, lending, node } from '../../cases/things.js';
import { given } from '../given.js';
import { demandOf, start } from '../requests.js';

const raw = rawPod('p', 2);

test.each([
  ['the fewest must leave', [raw], 'n2'],
  ['its set holds', [claim('a', 2).on('n1'), pod('p').with('a')], 'n1'],
  ['it has a right to the units', [raw, claim('other').on('n2')], 'n1'],
  ['it tolerates the taints', [raw, node('n2', 2).tainted('repair')], 'n1'],
])('GPUs are taken back where %s', (_, parts, expected) => {
  const borrowers = [
    borrower('x').runningOn('n1'),
    borrower('y').runningOn('n1'),
    borrower('z', 2).runningOn('n2'),
  ];
  const world = given(lending(), node('n1', 2), node('n2', 2), borrowers, parts);
  expect(nodeToReclaim(demandOf(world, start('p')))?.name).toBe(expected);
});

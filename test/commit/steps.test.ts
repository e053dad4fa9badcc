import { expect, test } from '@jest/globals';
import { allocationOf } from '../../policy/claim/terms.js';
import { nextStep } from '../../src/commit/steps.js';
import { claim, node } from '../cases/things.js';
import { given } from '../policy/given.js';

test.each([
  ['group', 'failed'],
  ['health', 'write'],
] as const)('a Lost claim on its way to a node for the cause %s: %s', (cause, expected) => {
  const world = given(node('n1', 1), claim('a').lostOn('n2'));
  const lost = world.claim('a');
  const grants = new Map([[lost.key, allocationOf(lost)]]);
  const assignment = {
    node: 'n1',
    cause,
    claims: [lost],
    pod: undefined,
    attach: undefined,
    needs: {},
    grants,
  };
  expect(nextStep(world.cluster, assignment).is).toBe(expected);
});

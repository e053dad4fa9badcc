import { expect, test } from '@jest/globals';
import { checkShares } from '../../../src/cli/doctor/shares.js';
import { survey } from '../../../src/insight/survey.js';
import { gpuClass, node } from '../../../src/sandbox/builders.js';
import { given } from '../../insight/given.js';

const priority = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  metadata: { name: 'owner' },
  value: 10,
};
const perUnit = { cpu: '2' };
const guarded = { perUnit, priorityClassName: 'owner' };
const OPEN = /^pods without GPUs can take .* class l40s need on n1$/;

test.each([
  ['an open node', {}, undefined, [], [OPEN]],
  ['a tainted node', {}, 'NoSchedule', [], []],
  ['a taint that keeps no pod out', {}, 'PreferNoSchedule', [], [OPEN]],
  ['a share with no priority', { perUnit }, undefined, [], [OPEN]],
  ['a priority with no share', { priorityClassName: 'owner' }, undefined, [], [OPEN]],
  ['both', guarded, undefined, [], []],
  ['the bundled scheduler', guarded, undefined, ['route-to-scheduler'], [/under the bundled scheduler/]],
  ['the bundled scheduler with evictions', guarded, undefined, ['route-to-scheduler', 'evictions'], []],
  ['the bundled scheduler with no priority', {}, 'NoSchedule', ['route-to-scheduler'], []],
  ['a share that no node has', { ...guarded, perUnit: { cpu: '999' } }, undefined, [], [/PerUnitTooLarge/]],
  [
    'a misspelt priority',
    { perUnit, priorityClassName: 'ownr' },
    undefined,
    [],
    [/ownr.*PriorityClassNotFound/],
  ],
])('%s', async (_what, spec, effect, flags, warnings) => {
  const taints = effect && [{ key: 'gpu', effect }];
  const { core } = await given([
    priority,
    gpuClass('l40s', spec),
    node('n1', 2, { taints }),
    node('cpu', {}),
  ]);
  const installation = { flag: (name) => (flags.includes(name) ? ['true'] : []) };
  const expected = warnings.map((pattern) => ({
    status: 'warning',
    message: expect.stringMatching(pattern),
  }));
  expect(checkShares(survey(core), installation)).toMatchObject(
    expected.length > 0 ? expected : [{ status: 'ok' }],
  );
});

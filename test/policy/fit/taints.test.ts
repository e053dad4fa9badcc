import { expect, test } from '@jest/globals';
import { tolerates } from '../../../policy/fit/taints.js';

test.each([
  [{ key: 'gpu', value: 'yes' }, true],
  [{ key: 'gpu', operator: 'Equal', value: 'yes', effect: 'NoSchedule' }, true],
  [{ key: 'gpu', operator: 'Exists' }, true],
  [{ operator: 'Exists' }, true],
  [{ key: 'gpu' }, false],
  [{ key: 'other', operator: 'Exists' }, false],
  [{ operator: 'Exists', effect: 'NoExecute' }, false],
  [{ key: 'gpu', operator: 'Like', value: 'yes' }, false],
])('%j tolerates gpu=yes:NoSchedule: %s', (toleration, verdict) => {
  expect(tolerates([toleration], { key: 'gpu', value: 'yes', effect: 'NoSchedule' })).toBe(verdict);
});

test('an absent value is an empty one, and one toleration among several is enough', () => {
  expect(tolerates([{ key: 'other' }, { key: 'gpu', value: '' }], { key: 'gpu', effect: 'NoExecute' })).toBe(
    true,
  );
});

import { expect, test } from '@jest/globals';
import { quotaKey } from '../../../policy/model/names.js';

test.each([
  ['l40s', 'gpu.cozystack.io/l40s'],
  ['total', 'gpu.cozystack.io/total'],
])('the quota key of %s is %s', (className, key) => {
  expect(quotaKey(className)).toBe(key);
});

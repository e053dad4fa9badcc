import { expect, test } from '@jest/globals';
import { olderFirst } from '../../../policy/model/objects.js';

test.each([
  ['created earlier, though seen later', { createdAt: 1, arrival: 9 }, -1],
  ['created in the same second, and seen earlier', { createdAt: 2, arrival: 4 }, -1],
  ['created in the same second, and seen later', { createdAt: 2, arrival: 6 }, 1],
])('age: %s', (_, object, sign) => {
  expect(Math.sign(olderFirst(object, { createdAt: 2, arrival: 5 }))).toBe(sign);
});

import { expect, test } from '@jest/globals';
import { ON, wait } from '../../../policy/model/wait.js';

test('a wait has no hints unless its rule gives some', () => {
  expect(wait('Capacity', 'Full.')).toEqual({ reason: 'Capacity', message: 'Full.', retryOn: [] });
  expect(wait('Capacity', 'Full.', [{ at: 1 }]).retryOn).toEqual([{ at: 1 }]);
});

test('events of different types, or for different names, are told apart', () => {
  const events = Object.values(ON).flatMap((on) => (typeof on === 'function' ? [on('a'), on('b')] : on));
  expect(new Set(events.map(({ on }) => on)).size).toBe(events.length);
});

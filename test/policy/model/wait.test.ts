import { expect, test } from '@jest/globals';
import { isStillTrue, ON, schedulerWait, wait } from '../../../policy/model/wait.js';

test('a wait has no hints unless its rule gives some', () => {
  expect(wait('Capacity', 'Full.')).toEqual({ reason: 'Capacity', message: 'Full.', retryOn: [] });
  expect(wait('Capacity', 'Full.', [{ at: 1 }]).retryOn).toEqual([{ at: 1 }]);
});

test('events of different types, or for different names, are told apart', () => {
  const events = Object.values(ON).flatMap((on) => (typeof on === 'function' ? [on('a'), on('b')] : on));
  expect(new Set(events.map(({ on }) => on)).size).toBe(events.length);
});

test("the scheduler's message is a wait, cut short", () => {
  expect(schedulerWait({ unschedulable: undefined })).toBeUndefined();
  expect(schedulerWait({ unschedulable: 'x'.repeat(5000) })).toMatchObject({
    reason: 'Scheduler',
    message: `kube-scheduler refuses the pod: ${'x'.repeat(1024)}`,
  });
});

test.each([
  ['Capacity', 'HostResources', true],
  ['HostResources', 'HostResources', true],
  ['Capacity', 'Capacity', true],
  ['Cordoned', 'Budget', true],
  ['Cordoned', 'Capacity', false],
  ['Scheduler', 'Capacity', false],
  ['HostResources', 'Scheduler', false],
])('a stored %s may stand when %s would be given: %s', (stored, next, verdict) => {
  expect(isStillTrue(stored, next)).toBe(verdict);
});

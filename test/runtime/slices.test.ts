import { expect, test } from '@jest/globals';
import { inSlices } from '../../src/runtime/slices.js';
import { busyRuntime } from '../support/runtime.js';

test('long work lets timers run after each slice, and ends with its runtime', async () => {
  const runtime = busyRuntime();
  let done = 0;
  const work = inSlices(runtime, Array(100).keys(), () => (done++, runtime.spend(1)));
  expect(done).toBe(10);
  await runtime.clock.advance(1);
  expect(done).toBe(20);
  runtime.stop();
  await work;
  expect(done).toBe(20);
});

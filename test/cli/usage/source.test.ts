import { expect, test } from '@jest/globals';
import { showProgress } from '../../../src/cli/usage/source.js';
import { VirtualClock } from '../../support/clock.js';

test.each([
  ['a long read on a terminal', true, 1200, /^.*1,500 intervals, 0 s.*1 s\r.\[K$/s],
  ['a short one', true, 400, /^$/],
  ['a pipe', false, 1200, /^$/],
])('progress: %s', async (_what, isTTY, ms, expected) => {
  const clock = new VirtualClock();
  let written = '';
  const progress = showProgress({ isTTY, write: (text) => (written += text) }, clock);
  progress.count(1500);
  await clock.advance(ms);
  progress.stop();
  await clock.advance(5000);
  expect(written).toMatch(expected);
});

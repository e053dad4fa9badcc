import { expect, test } from '@jest/globals';
import { FAULTS } from '../chaos/faults.js';
import { runChaos } from '../chaos/run.js';

test('with two replicas under load, each fault once: no promise is broken, and all that fits is bound', async () => {
  const { problems, evidence, gaps, bindings, groups, evictions, departures } = await runChaos({
    minutes: 0,
    seed: 1,
  });
  expect({ problems, evidence }).toEqual({ problems: [] });
  expect([...gaps.keys()].sort()).toEqual(Object.keys(FAULTS).sort());
  expect(bindings).toBeGreaterThan(10);
  expect(groups).toBeGreaterThan(0);
  expect(evictions).toBeGreaterThan(0);
  expect(departures).toBeGreaterThan(0);
}, 600_000);

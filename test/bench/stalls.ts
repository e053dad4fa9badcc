// P10: the longest block of the event loop, and a neighbour's order and start, beside each of stall-cases.ts.
//
// A block is the most CPU time that the main thread used between two ticks of a 10 ms timer.
import { atMost, median, type Row, rounded } from './figures.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';
import { STALL_CASES, type StallCase } from './stall-cases.js';
import { inTrial, type Trial } from './trial.js';

/** How long a backlog is watched for blocks. The largest take minutes to work off. */
const WATCHED_MS = 20_000;

async function measure(trial: Trial, { acts = [], failover }: StallCase) {
  const runs = [];
  await trial.ask('usage');
  for (const act of acts) {
    act(trial);
    runs.push(await trial.neighbours());
    await trial.rest(WATCHED_MS);
  }
  if (failover) {
    failover(trial);
    await trial.start();
    runs.push(await trial.neighbours());
    await trial.rest(WATCHED_MS);
  }
  const { block, listed, deciding } = await trial.ask('usage');
  const slowest = Math.max(...runs.flatMap(({ ms }) => ms));
  return { block, slowest, cpu: runs[0].cpu, afterLists: (deciding - listed) / 1000 };
}

export const stalls: Section = async (plan) => {
  const rows: Row[] = [];
  for (const scale of plan.scales) {
    const atRest = await inTrial(scale, plan, {}, (trial) => trial.neighbours());
    const limit = Math.max(1000, Math.round(3 * median(atRest.ms)));
    rows.push({
      what: `A neighbour's order and start at rest, ${scale}×`,
      figure: `${rounded(median(atRest.ms))} ms`,
    });
    for (const [name, stallCase] of Object.entries(STALL_CASES)) {
      progress(`stalls, ${scale}×: ${name}`);
      const result = await inTrial(scale, plan, stallCase, (trial) => measure(trial, stallCase));
      const beside = `${name}, ${scale}×`;
      rows.push(
        atMost(100, `The longest block: ${beside}`, [result.block], ' ms'),
        atMost(limit, `A neighbour's slowest order and start: ${beside}`, [result.slowest], ' ms'),
      );
      if (name.startsWith('orders larger'))
        rows.push(atMost(2, `CPU for that order, to at rest: ${beside}`, [result.cpu / atRest.cpu]));
      if (stallCase.failover)
        rows.push(atMost(3, `Deciding after the lists: ${beside}`, [result.afterLists], ' s'));
    }
  }
  return rows;
};

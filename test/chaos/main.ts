import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { wholeNumber } from '../../src/cli/flags.js';
import { LEASE_SECONDS } from './rig.js';
import { runChaos, seconds } from './run.js';

const { minutes, seed = randomInt(2 ** 31) } = new Command('npm run chaos --')
  .description(
    'Churn on a real control plane while two replicas, the API server, the scheduler and the network fail.',
  )
  .option('--minutes <n>', 'how long to go on; each fault is done at least once', wholeNumber, 20)
  .option('--seed <n>', 'fixes the order of the churn and the faults (default: random)', wholeNumber)
  .parse()
  .opts<{ minutes: number; seed?: number }>();

console.log(`Seed ${seed}, ${minutes} min, a Lease of ${LEASE_SECONDS} s.`);
const { gaps, steps, changes, bindings, groups, loans, evictions, departures, problems, evidence } =
  await runChaos({
    minutes,
    seed,
    say: console.log,
  });

const row = (name: string, ...cells: unknown[]) =>
  console.log(name.padEnd(40) + cells.map((cell) => String(cell).padStart(13)).join(''));

function medianAndLongest(times: number[]): string[] {
  const sorted = times.toSorted((a, b) => a - b);
  return [sorted[sorted.length >> 1]!, sorted.at(-1)!].map(seconds);
}

console.log('\nFrom the start of each fault until a new order was bound, and a new pod:\n');
row('Fault', 'Count', 'Order median', 'longest', 'Pod median', 'longest');
for (const name of [...gaps.keys()].sort()) {
  const all = gaps.get(name)!;
  row(
    name,
    all.length,
    ...medianAndLongest(all.map(({ order }) => order)),
    ...medianAndLongest(all.map(({ pod }) => pod)),
  );
}
const faults = [...gaps.values()].flat().length;
console.log(
  `\n${faults} faults, ${steps} steps of churn, ${bindings} pods bound, ${groups} groups granted, ${loans} loans, ${evictions} evictions, ${departures} holds in deleted namespaces, ${changes} changes judged.`,
);

if (problems.length === 0) {
  console.log('No promise was broken.');
} else {
  console.log(
    `${problems.join('\n')}\n${problems.length} problems. The logs and every change are in ${evidence}.`,
  );
  process.exitCode = 1;
}

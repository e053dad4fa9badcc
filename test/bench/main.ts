// `npm run bench`. docs/performance.md has the figures, and each section's file its method.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { duration, list, wholeNumber } from '../../src/cli/flags.js';
import { terminationSignal } from '../../src/runtime/process.js';
import { messageOf } from '../../src/runtime/runtime.js';
import { calendar } from './calendar.js';
import { crowd } from './crowd.js';
import { failover } from './failover.js';
import { markdown, type Row } from './figures.js';
import { groups } from './groups.js';
import { growth } from './growth.js';
import { heap } from './heap.js';
import { history } from './history.js';
import { packing } from './packing.js';
import type { Plan, Section } from './plan.js';
import { polling } from './polling.js';
import { progress, Rig } from './rig.js';
import { scale } from './scale.js';
import { benchSlices } from './slices.js';
import { stalls } from './stalls.js';
import { throughput } from './throughput.js';
import { writes } from './writes.js';

const slices: Section = async ({ nodes, rest }) =>
  (await benchSlices(nodes[0], rest)).map((line) => ({ what: 'The agent', figure: line }));

// In the order in which they run: those with no fleet, then from the smallest fleet to the largest.
const SECTIONS = {
  packing,
  growth,
  calendar,
  groups,
  stalls,
  crowd,
  polling,
  slices,
  history,
  writes,
  failover,
  heap,
  throughput,
  scale,
};
// The heap and the history take minutes and compare us with nobody, and the slices are the agent's.
const USUAL = Object.keys(SECTIONS).filter((name) => !['heap', 'history', 'slices'].includes(name));

function several(text: string): number {
  if (wholeNumber(text) < 2) throw new InvalidArgumentError('Write 2 or more.');
  return Number(text);
}

function sectionNames(text: string): string[] {
  if (text === 'all') return Object.keys(SECTIONS);
  if (list(text).every((name) => Object.hasOwn(SECTIONS, name))) return list(text);
  throw new InvalidArgumentError(`Write all, or choose from ${Object.keys(SECTIONS).join(', ')}.`);
}

function factors(text: string): number[] {
  if (list(text).every((factor) => Number(factor) > 0)) return list(text).map(Number);
  throw new InvalidArgumentError('Write positive numbers, such as 1,10.');
}

const sizes = (text: string) =>
  text
    .split(',')
    .map(several)
    .toSorted((a, b) => a - b);
const flag = (name: string, help: string, parse: (text: string) => unknown, fallback: string) =>
  new Option(name, help).argParser(parse).default(parse(fallback), fallback);

const plan = new Command('npm run bench --')
  .description('Measures gpu-ledger beside extenders that decide nothing, and prints a Markdown table.')
  .addOption(
    flag(
      '--sections <names>',
      `all, or any of ${Object.keys(SECTIONS).join(', ')}`,
      sectionNames,
      USUAL.join(','),
    ),
  )
  .addOption(
    flag(
      '--nodes <sizes>',
      'fleet sizes: throughput uses each, other sections the largest or the smallest',
      sizes,
      '100,1000,5000',
    ),
  )
  .addOption(flag('--pods <n>', 'most pods queued in one throughput run', several, '1000'))
  .addOption(
    flag(
      '--bursts <n>',
      'bursts of pods that each extender gets; the last is the figure',
      (text) => wholeNumber(text) || 1,
      '2',
    ),
  )
  .addOption(flag('--rounds <n>', 'repeats of each measure', (text) => wholeNumber(text) || 1, '3'))
  .addOption(flag('--calls <n>', 'timed calls in one round', several, '300'))
  .addOption(flag('--other-pods <n>', 'pods without GPUs in the crowd section', wholeNumber, '50000'))
  .addOption(flag('--waiting <n>', 'orders that wait in the polling section', several, '3000'))
  .addOption(flag('--lifetimes <n>', 'pods that come and go for the heap figure', several, '20000'))
  .addOption(flag('--orders <n>', 'orders in each simulated workload', several, '100000'))
  .addOption(flag('--intervals <n>', 'intervals of history in the cluster', several, '100000'))
  .addOption(flag('--rows <n>', 'intervals of history in PostgreSQL', several, '5000000'))
  .addOption(flag('--rest <duration>', 'pause before counting writes or memory', duration, '5s'))
  .addOption(flag('--scales <factors>', 'sizes of the stalls section', factors, '1,10'))
  .addOption(flag('--lease-duration <duration>', 'Lease of the failover section', duration, '5s'))
  .parse()
  .opts<Plan & { sections: string[] }>();

const began = performance.now();
const folder = mkdtempSync(join(tmpdir(), 'gpu-ledger-bench-'));
const termination = terminationSignal();
const rows: Row[] = [];
let rig: Promise<Rig> | undefined;
try {
  for (const [name, section] of Object.entries(SECTIONS))
    if (plan.sections.includes(name)) {
      termination.throwIfAborted();
      progress(`== ${name}, at ${Math.round((performance.now() - began) / 1000)} s`);
      rows.push(...(await section(plan, () => (rig ??= Rig.start(folder, termination)), termination)));
    }
} catch (error) {
  progress(`error: ${termination.aborted ? 'interrupted' : messageOf(error)}`);
  process.exitCode = 1;
} finally {
  await rig?.then(({ plane }) => plane.close(), messageOf);
  rmSync(folder, { recursive: true, force: true });
}

// What was measured before a failure is still worth having.
const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
const minutes = ((performance.now() - began) / 60_000).toFixed(1);
console.log(`${markdown(rows)}\nMeasured in ${minutes} minutes on ${machine}, with Node ${process.version}.`);

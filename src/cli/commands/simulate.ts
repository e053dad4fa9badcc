import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { paintFor } from '../../insight/text/layout.js';
import { messageOf } from '../../runtime/runtime.js';
import { readText } from '../../runtime/text-file.js';
import { withCsvFlags } from '../csv/flags.js';
import { comparisonChart } from '../simulate/chart.js';
import { compare, type Comparison } from '../simulate/compare.js';
import { type CsvHints, parseOrders } from '../simulate/csv/orders.js';
import { fleets, mix, percent } from '../simulate/flags.js';
import { generateWorkload, type Mix } from '../simulate/generate.js';
import { comparisonText } from '../simulate/text.js';
import { type Fleet, MAX_GPUS_PER_NODE, MAX_NODES, MAX_ORDERS, type Order } from '../simulate/workload.js';
import { oneTo, UsageError, wholeNumber } from '../flags.js';
import { Subcommand } from '../subcommand.js';

interface Flags extends Fleet, CsvHints {
  readonly fleet?: ReadonlyMap<string, Fleet>;
  readonly large?: number;
  readonly output: keyof typeof OUTPUTS;
  readonly seed: number;
  readonly orders: number;
  readonly mix: Mix;
  readonly fill: number;
  readonly idle: number;
  readonly csv?: string;
}

const DEFAULT_MIX = '1=55,2=20,4=15,8=10';
const CSV_LIMIT_MIB = 16;

const OUTPUTS = {
  table: (classes: Comparison[]) => comparisonText(classes, paintFor(process.stdout, process.env)),
  json: (classes: Comparison[]) => `${JSON.stringify({ classes }, undefined, 2)}\n`,
  svg: comparisonChart,
};

export function command(): Command {
  const simulate = new Subcommand('simulate')
    .description('Replay a workload under three placement strategies, to size a fleet. Needs no cluster.')
    .option('--nodes <count>', 'nodes, for each class', oneTo(MAX_NODES), 64)
    .option('--gpus-per-node <count>', 'GPUs on each node', oneTo(MAX_GPUS_PER_NODE), 8)
    .option(
      '--large <count>',
      'orders of this many GPUs are large (else the largest)',
      oneTo(MAX_GPUS_PER_NODE),
    )
    .addOption(
      new Option('-o, --output <format>', 'what to print').choices(Object.keys(OUTPUTS)).default('table'),
    )
    .optionsGroup('A generated workload:')
    .option('--seed <number>', 'the same seed gives the same workload', wholeNumber, 1)
    .option('--orders <count>', 'how many orders', oneTo(MAX_ORDERS), 100_000)
    .addOption(
      new Option('--mix <count=weight,...>', 'sizes of orders')
        .argParser(mix)
        .default(mix(DEFAULT_MIX), DEFAULT_MIX),
    )
    .option('--fill <percent>', 'the most of the fleet that is wanted at once', percent, 90)
    .option('--idle <percent>', 'the part of each day for which a hold is idle', percent, 40)
    .optionsGroup('Your own workload:')
    .addOption(
      new Option(
        '--csv <file>',
        'columns start (or arrival), end (or duration), count, and optionally class and idle',
      ).conflicts(['seed', 'orders', 'mix', 'fill', 'idle']),
    )
    .option('--fleet <class=NODESxGPUS,...>', 'the nodes of single classes', fleets)
    .addOption(new Option('--time-unit <unit>', 'unit of bare numbers').choices(['ms', 's', 'm', 'h', 'd']));
  return withCsvFlags(simulate).action(async (flags: Flags) => {
    // V8 would let garbage grow to several times the size of the workload.
    setFlagsFromString('--heap-growing-percent=30');
    const workload = flags.csv === undefined ? generated(flags) : await fromFile(flags.csv, flags);
    const { nodes, gpusPerNode, fleet = new Map<string, Fleet>() } = flags;
    const unused = [...fleet.keys()].find((name) => workload.every(({ className }) => className !== name));
    if (unused) throw new UsageError(`--fleet names the class ${unused}, which no order has`);
    const classes = compare(workload, (name) => fleet.get(name) ?? { nodes, gpusPerNode }, flags.large);
    process.stdout.write(OUTPUTS[flags.output](classes));
  });
}

function generated({ nodes, gpusPerNode, seed, orders, mix, fill, idle }: Flags): Order[] {
  const ceiling = Math.floor((nodes * gpusPerNode * fill) / 100);
  const largest = Math.max(...mix.map(({ count }) => count));
  if (largest > gpusPerNode)
    throw new UsageError(`--mix has orders of ${largest}, but --gpus-per-node is ${gpusPerNode}`);
  if (largest > ceiling)
    throw new UsageError(`--mix has orders of ${largest}, but --fill allows ${ceiling} GPUs`);
  return generateWorkload({ seed, orders, mix, ceiling, idleShare: idle / 100 });
}

async function fromFile(file: string, hints: CsvHints): Promise<Order[]> {
  try {
    return parseOrders(await readText(file, CSV_LIMIT_MIB), hints);
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

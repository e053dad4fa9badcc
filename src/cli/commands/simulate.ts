import { type Command, Option } from 'commander';
import { DEFAULT_LENDING } from '../../../policy/lending/rules.js';
import { paintFor } from '../../insight/text/layout.js';
import { keepHeapSmall } from '../../runtime/process.js';
import { messageOf } from '../../runtime/runtime.js';
import { readText } from '../../runtime/text-file.js';
import { withCsvFlags } from '../csv/flags.js';
import { comparisonChart } from '../simulate/chart.js';
import { compare } from '../simulate/compare.js';
import { type CsvHints, parseOrders } from '../simulate/csv/orders.js';
import { exactly } from '../simulate/durations.js';
import { demand, durations, fleets, mix, percent, seconds, someSeconds } from '../simulate/flags.js';
import { generateArrivals, generateWorkload, inMilliseconds, type Mix } from '../simulate/generate.js';
import { compareLending, LEND_LIMITS } from '../simulate/lend/compare.js';
import { lendText } from '../simulate/lend/text.js';
import { comparisonText } from '../simulate/text.js';
import { compareWaits, WAIT_LIMITS } from '../simulate/wait/compare.js';
import { CLAIM_KINDS, type ClaimKind } from '../simulate/wait/objects.js';
import { waitText } from '../simulate/wait/text.js';
import {
  type Fleet,
  MAX_GPUS_PER_NODE,
  MAX_NODES,
  MAX_ORDERS,
  type Order,
  sizeOf,
} from '../simulate/workload.js';
import { oneTo, UsageError, wholeNumber } from '../flags.js';
import { Subcommand } from '../subcommand.js';

interface Flags extends Fleet, CsvHints {
  readonly fleet?: ReadonlyMap<string, Fleet>;
  readonly large?: number;
  readonly output: (typeof OUTPUTS)[number];
  readonly seed: number;
  readonly orders: number;
  readonly mix: Mix;
  readonly fill: number;
  readonly idle: number;
  readonly csv?: string;
  readonly demand: number;
  readonly reserveAfter?: readonly number[];
  readonly claims: ClaimKind;
  readonly nodesPerDomain?: number;
  readonly afterIdle: number;
  readonly notice: number;
  readonly borrowers?: number;
  readonly borrowerGpus: number;
  readonly borrowerDuration: number;
  readonly checkpointEvery?: number;
}

/** A question that the command answers. */
interface Mode {
  /** Throws if the flags ask for what it cannot do. `isGiven` is false for a default. */
  check(flags: Flags, isGiven: (flag: keyof Flags) => boolean): void;
  generate(flags: Flags, isGiven: (flag: keyof Flags) => boolean): Order[];
  report(workload: Order[], fleetOf: (className: string) => Fleet, flags: Flags): string;
}

const DEFAULT_MIX = '1=55,2=20,4=15,8=10';
const CSV_LIMIT_MIB = 16;

const OUTPUTS = ['table', 'json', 'svg'] as const;
const WAIT_ORDERS = 20_000;
const RESERVE_AFTER = '1h';
const LEND_ORDERS = 1000;
const BORROWER_MS = 4 * 3_600_000;

/** The flags that mean nothing without that of their mode. */
const NEEDING = {
  wait: ['reserveAfter', 'demand', 'claims', 'nodesPerDomain'],
  lend: ['afterIdle', 'notice', 'borrowers', 'borrowerGpus', 'borrowerDuration', 'checkpointEvery'],
} as const;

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
    .addOption(new Option('-o, --output <format>', 'what to print').choices(OUTPUTS).default('table'))
    .optionsGroup('A generated workload:')
    .option('--seed <number>', 'the same seed gives the same workload', wholeNumber, 1)
    .option(
      '--orders <count>',
      `how many orders; ${WAIT_ORDERS} with --wait, ${LEND_ORDERS} with --lend`,
      oneTo(MAX_ORDERS),
      100_000,
    )
    .addOption(
      new Option('--mix <count=weight,...>', 'sizes of orders; with --wait, 4x8 is a group of 4 members of 8')
        .argParser(mix)
        .default(mix(DEFAULT_MIX), DEFAULT_MIX),
    )
    .option('--fill <percent>', 'the most of the fleet that is wanted at once', percent, 90)
    .option('--idle <percent>', 'the part of each day for which a hold is idle', percent, 40)
    .optionsGroup('Orders that wait:')
    .option('--wait', 'orders queue for room; report their waits, without earmarks and with them')
    .option(
      '--reserve-after <duration,...>',
      `values of reserveAfter to try (else ${RESERVE_AFTER})`,
      durations,
    )
    .option('--demand <percent>', "GPU-time that generated orders ask for, of the fleet's", demand, 95)
    .addOption(new Option('--claims <kind>', 'what the orders are').choices(CLAIM_KINDS).default('template'))
    .option('--nodes-per-domain <count>', 'a group must fit in one domain of so many nodes', oneTo(MAX_NODES))
    .optionsGroup('Lending idle GPUs:')
    .addOption(new Option('--lend', "report the fleet's use, without lending and with it").conflicts('wait'))
    .addOption(
      timeOption('--after-idle', "the class's lending.afterIdle", seconds, DEFAULT_LENDING.afterIdle),
    )
    .addOption(timeOption('--notice', "the class's lending.notice", someSeconds, DEFAULT_LENDING.notice))
    .option(
      '--borrowers <count>',
      'jobs that run or wait at any time (else always enough)',
      oneTo(LEND_LIMITS.gpus),
    )
    .option('--borrower-gpus <count>', 'GPUs of each job', oneTo(MAX_GPUS_PER_NODE), 1)
    .addOption(timeOption('--borrower-duration', 'how long each job runs', someSeconds, BORROWER_MS))
    .option('--checkpoint-every <duration>', 'how often a job saves its work (else never)', someSeconds)
    .optionsGroup('Your own workload:')
    .addOption(
      new Option(
        '--csv <file>',
        'columns start (or arrival), end (or duration), count, and optionally class, idle and (with --wait) replicas',
      ).conflicts(['seed', 'orders', 'mix', 'fill', 'idle', 'demand']),
    )
    .option('--fleet <class=NODESxGPUS,...>', 'the nodes of single classes', fleets)
    .addOption(new Option('--time-unit <unit>', 'unit of bare numbers').choices(['ms', 's', 'm', 'h', 'd']));
  return withCsvFlags(simulate).action(async (flags: Flags) => {
    keepHeapSmall();
    const mode = flags.wait ? WAITING : flags.lend ? LENDING : PACKING;
    const isGiven = (flag: string): boolean =>
      (simulate.getOptionValueSource(flag) ?? 'default') !== 'default';
    checkModeFlags(flags, isGiven);
    mode.check(flags, isGiven);
    const workload =
      flags.csv === undefined ? mode.generate(flags, isGiven) : await fromFile(flags.csv, flags);
    const { nodes, gpusPerNode, fleet = new Map<string, Fleet>() } = flags;
    const unused = [...fleet.keys()].find((name) => workload.every(({ className }) => className !== name));
    if (unused) throw new UsageError(`--fleet names the class ${unused}, which no order has`);
    process.stdout.write(mode.report(workload, (name) => fleet.get(name) ?? { nodes, gpusPerNode }, flags));
  });
}

function timeOption(flag: string, help: string, read: (text: string) => number, ms: number): Option {
  return new Option(`${flag} <duration>`, help).argParser(read).default(ms, exactly(ms / 1000));
}

function checkModeFlags(flags: Flags, isGiven: (flag: keyof Flags) => boolean): void {
  for (const mode of ['wait', 'lend'] as const) {
    const flag = flags[mode] ? undefined : NEEDING[mode].find(isGiven);
    if (flag) throw new UsageError(`--${flag.replace(/[A-Z]/g, '-$&').toLowerCase()} needs --${mode}`);
  }
}

const PACKING: Mode = {
  check({ mix }) {
    const group = mix.find(({ replicas = 1 }) => replicas > 1);
    if (group) throw new UsageError(`--mix has groups of ${sizeOf(group)}, which need --wait`);
  },
  generate(flags) {
    const { nodes, gpusPerNode, seed, orders, mix, fill, idle } = flags;
    const ceiling = Math.floor((nodes * gpusPerNode * fill) / 100);
    const largest = largestCount(flags);
    if (largest > ceiling)
      throw new UsageError(`--mix has orders of ${largest}, but --fill allows ${ceiling} GPUs`);
    return generateWorkload({ seed, orders, mix, ceiling, idleShare: idle / 100 });
  },
  report(workload, fleetOf, { large, output }) {
    const classes = compare(workload, fleetOf, large);
    if (output === 'svg') return comparisonChart(classes);
    return output === 'json' ? json(classes) : comparisonText(classes, paintFor(process.stdout, process.env));
  },
};

const WAITING: Mode = {
  check({ output, claims, orders }, isGiven) {
    if (output === 'svg') throw new UsageError('--wait draws no chart; use -o table or -o json');
    if (isGiven('fill')) throw new UsageError('--fill does not go with --wait; use --demand');
    if (isGiven('large')) throw new UsageError('--large does not go with --wait, which reports every size');
    if (isGiven('idle') && claims !== 'standing')
      throw new UsageError('--idle needs --claims standing: the others are in use until they end');
    if (orders > WAIT_LIMITS.orders)
      throw new UsageError(`--orders is at most ${WAIT_LIMITS.orders} with --wait`);
  },
  generate(flags, isGiven) {
    const { nodes, gpusPerNode, nodesPerDomain = nodes, seed, mix } = flags;
    largestCount(flags);
    const domain = Math.min(nodes, nodesPerDomain);
    const tooLarge = mix.find(
      ({ count, replicas = 1 }) => replicas > domain * Math.floor(gpusPerNode / count),
    );
    if (tooLarge) {
      const flag = domain < nodes ? '--nodes-per-domain' : '--nodes';
      throw new UsageError(`--mix has groups of ${sizeOf(tooLarge)}, but ${flag} is ${domain}`);
    }
    const orders = isGiven('orders') ? flags.orders : WAIT_ORDERS;
    const idleShare = flags.claims === 'standing' ? flags.idle / 100 : 0;
    return generateArrivals({ seed, orders, mix, idleShare }, (nodes * gpusPerNode * flags.demand) / 100);
  },
  report(workload, fleetOf, { output, claims, nodesPerDomain, reserveAfter = durations(RESERVE_AFTER) }) {
    const classes = compareWaits(workload, fleetOf, { claims, nodesPerDomain, reserveAfter });
    return output === 'json' ? json(classes) : waitText(classes, paintFor(process.stdout, process.env));
  },
};

const LENDING: Mode = {
  check(flags, isGiven) {
    const { output, orders, borrowerGpus, borrowerDuration, checkpointEvery = 0, fleet } = flags;
    PACKING.check(flags, isGiven);
    if (output === 'svg') throw new UsageError('--lend draws no chart; use -o table or -o json');
    if (isGiven('large')) throw new UsageError('--large does not go with --lend, which counts every order');
    if (orders > LEND_LIMITS.orders)
      throw new UsageError(`--orders is at most ${LEND_LIMITS.orders} with --lend`);
    const most = Math.max(...[flags, ...(fleet?.values() ?? [])].map(({ gpusPerNode }) => gpusPerNode));
    if (borrowerGpus > most)
      throw new UsageError(`--borrower-gpus is ${borrowerGpus}, but no node has more than ${most}`);
    if (checkpointEvery >= borrowerDuration)
      throw new UsageError(
        `--checkpoint-every must be less than --borrower-duration, which is ${exactly(borrowerDuration / 1000)}`,
      );
  },
  generate(flags, isGiven) {
    const orders = isGiven('orders') ? flags.orders : LEND_ORDERS;
    return PACKING.generate({ ...flags, orders }, isGiven).map(inMilliseconds);
  },
  report(workload, fleetOf, flags) {
    const {
      afterIdle,
      notice,
      borrowers = Infinity,
      borrowerGpus,
      borrowerDuration,
      checkpointEvery,
    } = flags;
    const jobs = { number: borrowers, gpus: borrowerGpus, duration: borrowerDuration, checkpointEvery };
    const classes = compareLending(workload, fleetOf, { afterIdle, notice }, jobs);
    return flags.output === 'json' ? json(classes) : lendText(classes, paintFor(process.stdout, process.env));
  },
};

/** Throws if no node could take it. */
function largestCount({ mix, gpusPerNode }: Flags): number {
  const largest = Math.max(...mix.map(({ count }) => count));
  if (largest > gpusPerNode)
    throw new UsageError(`--mix has orders of ${largest}, but --gpus-per-node is ${gpusPerNode}`);
  return largest;
}

function json(classes: readonly object[]): string {
  return `${JSON.stringify({ classes }, undefined, 2)}\n`;
}

async function fromFile(file: string, hints: CsvHints): Promise<Order[]> {
  try {
    return parseOrders(await readText(file, CSV_LIMIT_MIB), hints);
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

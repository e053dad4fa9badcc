import { type Column, counted, type Paint, paragraphs, table } from '../../../insight/text/layout.js';
import { printable } from '../../../runtime/terminal.js';
import { exactly, roughly } from '../durations.js';
import type { LendComparison, Use } from './compare.js';

const percent = (value: number | null): string | undefined =>
  value === null ? undefined : `${value.toFixed(1)}%`;

const COLUMNS: readonly Column<Use & { readonly lending: string }>[] = [
  ['LENDING', (row) => row.lending],
  ['IN-USE', (row) => percent(row.inUsePercent)],
  ['OWNERS', (row) => percent(row.ownersPercent)],
  ['BORROWERS', (row) => percent(row.borrowersPercent)],
  ['REFUSED', (row) => row.refused],
  ['DELAYED-STARTS', (row) => `${row.delayedStarts}/${row.starts}`],
  ['LONGEST-DELAY', (row) => roughly(row.longestDelaySeconds)],
  ['EVICTIONS', (row) => row.evictions],
];

const LEGEND = [
  'IN-USE: GPUs that a pod runs on, as a mean over time. An idle hold is not in use.',
  "DELAYED-STARTS: owners' starts that waited for borrowers to leave, of all their starts.",
];

export function lendText(comparisons: readonly LendComparison[], paint: Paint): string {
  const blocks = comparisons.map((comparison) => {
    const rows = [
      { lending: 'off', ...comparison.withoutLending },
      { lending: 'on', ...comparison.withLending },
    ];
    return [
      ...headingOf(comparison),
      ...table(COLUMNS, rows, paint),
      ...lossOf(comparison),
      ...notesOn(comparison).map((note) => paint('yellow', note)),
    ];
  });
  return paragraphs([...blocks, LEGEND.map((line) => paint('dim', line))]);
}

function headingOf(comparison: LendComparison): string[] {
  const { className, orders, hours, nodes, gpusPerNode, afterIdleSeconds, noticeSeconds } = comparison;
  const { number, gpus, durationSeconds } = comparison.borrowers;
  const what = `${className && `${className}: `}${counted(orders, 'order')}`;
  const fleet = `${counted(nodes, 'node')} of ${counted(gpusPerNode, 'GPU')}`;
  const terms = `afterIdle ${exactly(afterIdleSeconds)}, notice ${exactly(noticeSeconds)}`;
  const who = number === null ? 'always enough borrowers' : counted(number, 'borrower');
  return [
    printable(`${what} in ${roughly(Math.round(hours * 3600))} on ${fleet}`),
    `${terms}; ${who} of ${counted(gpus, 'GPU')} for ${exactly(durationSeconds)}`,
  ];
}

function lossOf({ borrowers, withLending }: LendComparison): string[] {
  const { lostGpuHours, borrowedGpuHours, lostPercent } = withLending;
  if (lostPercent === null) return [];
  const every = borrowers.checkpointEverySeconds;
  const since = every === null ? 'start' : `last checkpoint (every ${exactly(every)})`;
  const hours = `${lostGpuHours.toFixed(1)} of ${borrowedGpuHours.toFixed(1)} GPU-hours borrowed`;
  return [
    `Work lost since each evicted job's ${since}: ${hours}, ${percent(lostPercent) ?? ''} of the fleet.`,
  ];
}

function notesOn({ withIdlePeriods, withLending, borrowers, gpusPerNode }: LendComparison): string[] {
  return [
    ...(withLending.inUsePercent === null
      ? ['Use is measured from the first arrival to the last, and these orders all arrive at once.']
      : []),
    ...(withIdlePeriods === 0 ? ['No order has idle periods, so only free GPUs are lent.'] : []),
    ...(borrowers.gpus > gpusPerNode ? ['A borrower wants more GPUs than a node has.'] : []),
  ];
}

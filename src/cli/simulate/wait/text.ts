import { type Column, counted, type Paint, paragraphs, table } from '../../../insight/text/layout.js';
import { printable } from '../../../runtime/terminal.js';
import { exactly, roughly } from '../durations.js';
import { sizeOf } from '../workload.js';
import type { Run, WaitComparison, Waits } from './compare.js';

const COLUMNS: readonly Column<Waits>[] = [
  ['SIZE', sizeOf],
  ['ORDERS', (row) => row.orders],
  ['MEDIAN', (row) => length(row.medianSeconds)],
  ['P95', (row) => length(row.p95Seconds)],
  ['LONGEST', (row) => length(row.longestSeconds)],
  ['WAITING-AT-END', (row) => row.waitingAtEnd],
];

function length(seconds: number | null): string | undefined {
  return seconds === null ? undefined : roughly(seconds);
}

export function waitText(comparisons: readonly WaitComparison[], paint: Paint): string {
  return paragraphs(
    comparisons.flatMap((comparison) => [
      [headingOf(comparison)],
      ...comparison.runs.map((run) => runText(run, paint)),
    ]),
  );
}

function headingOf(comparison: WaitComparison): string {
  const { className, orders, claims, nodes, gpusPerNode, nodesPerDomain, demandPercent } = comparison;
  const what = `${className && `${className}: `}${counted(orders, 'order')} as ${claims} claims`;
  const fleet = `${counted(nodes, 'node')} of ${counted(gpusPerNode, 'GPU')}`;
  const domains = nodesPerDomain < nodes ? `, in domains of ${nodesPerDomain}` : '';
  const demand = demandPercent === null ? '' : `; demand is ${demandPercent.toFixed(1)}%`;
  return printable(`${what} on ${fleet}${domains}${demand}`);
}

function runText({ reserveAfterSeconds: after, heldPercent, moves, sizes }: Run, paint: Paint): string[] {
  const title = after === null ? 'Without earmarks' : `With reserveAfter ${exactly(after)}`;
  const notes = sizes
    .filter(({ neverPlaced }) => neverPlaced > 0)
    .map((size) => `${counted(size.neverPlaced, 'order')} of ${sizeOf(size)} never found room.`);
  return [
    `${title}: ${heldPercent.toFixed(1)}% of the fleet is held${moves > 0 ? `, with ${counted(moves, 'move')}` : ''}`,
    ...table(COLUMNS, sizes, paint),
    ...notes.map((note) => paint('yellow', note)),
  ];
}

import { type Column, counted, type Paint, paragraphs, table } from '../../insight/text/layout.js';
import { printable } from '../../runtime/terminal.js';
import type { Comparison } from './compare.js';

const COLUMNS: readonly Column<Comparison['strategies'][number]>[] = [
  ['STRATEGY', (row) => row.strategy],
  [
    'LARGE-REFUSED',
    (row) => `${row.largeRefusedPercent.toFixed(2)}% (${row.largeRefused}/${row.largeWithEnoughFree})`,
  ],
  ['STRANDED', (row) => row.strandedGpus.toFixed(1)],
  ['HELD', (row) => `${row.heldPercent.toFixed(1)}%`],
  ['ALL-REFUSED', (row) => row.refused],
  ['MOVES', (row) => row.moves],
];

const LEGEND = [
  'LARGE-REFUSED: large orders that fitted no node, of those that came while enough GPUs were free.',
  'STRANDED: free GPUs in remainders too small for a large order. It and HELD are means over time.',
];

export function headingOf({ className, orders, nodes, gpusPerNode, large }: Comparison): string {
  const fleet = `${counted(nodes, 'node')} of ${counted(gpusPerNode, 'GPU')}`;
  return printable(
    `${className && `${className}: `}${counted(orders, 'order')} on ${fleet}; large is ${large} or more`,
  );
}

export function comparisonText(comparisons: readonly Comparison[], paint: Paint): string {
  const blocks = comparisons.map((comparison) => [
    headingOf(comparison),
    ...table(COLUMNS, comparison.strategies, paint),
    ...notesOn(comparison).map((note) => paint('yellow', note)),
  ]);
  return paragraphs([...blocks, LEGEND.map((line) => paint('dim', line))]);
}

function notesOn({ oversized, withIdlePeriods }: Comparison): string[] {
  return [
    ...(oversized > 0 ? [`${counted(oversized, 'order')} wanted more GPUs than a node has.`] : []),
    ...(withIdlePeriods === 0 ? ['No order has idle periods, so nothing can move.'] : []),
  ];
}

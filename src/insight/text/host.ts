import type { HostCounts, NodeRow } from '../report.js';
import { amount } from './amounts.js';
import { type Column, type Paint, table } from './layout.js';

interface Row extends HostCounts {
  readonly node: string;
  readonly resource: string;
}

const figure = (field: keyof HostCounts) => (row: Row) => amount(row.resource, row[field] ?? 0);

const COLUMNS: readonly Column<Row>[] = [
  ['NODE', (row) => row.node],
  ['HOST-RESOURCE', (row) => row.resource],
  ['ALLOCATABLE', figure('allocatable')],
  ['REQUESTED', figure('requested')],
  ['HELD', figure('held')],
  ['RESERVED', figure('reserved')],
  ['BOOKED', figure('booked')],
  [
    'FREE',
    (row) => amount(row.resource, row.free - (row.booked ?? 0)),
    (row) => (row.free < 0 ? 'red' : undefined),
  ],
  ['BORROWED', figure('borrowed')],
];

export function hostTable(nodes: readonly Pick<NodeRow, 'name' | 'host'>[], paint: Paint): string[] {
  const rows = nodes.flatMap(({ name, host = {} }) =>
    Object.entries(host).map(([resource, counts]) => ({ ...counts, node: name, resource })),
  );
  const isUnused: Record<string, boolean> = {
    BOOKED: !rows.some(({ booked }) => booked),
    BORROWED: !rows.some(({ borrowed }) => borrowed),
  };
  return table(
    COLUMNS.filter(([title]) => !isUnused[title]),
    rows,
    paint,
  );
}

// Groups and earmarks, as `status` and `explain` both print them.
import type { EarmarkRow, GroupRow } from '../report.js';
import { age, type Column, type Paint, some, table, unlessEmpty } from './layout.js';

const PHASE_TONES = {
  Pending: 'yellow',
  Booked: 'blue',
  Bound: 'green',
  Degraded: 'red',
  Expired: undefined,
} as const;

export function groupColumns(groups: readonly GroupRow[]): Column<GroupRow>[] {
  const columns: Column<GroupRow>[] = [
    ['GROUP', (row) => row.name],
    ['CLASS', (row) => row.className],
    ['COUNT', (row) => row.count],
    ['READY', (row) => `${row.readyReplicas}/${row.replicas}`],
    ['PHASE', (row) => (row.terminating ? 'Terminating' : row.phase), (row) => PHASE_TONES[row.phase]],
    ['DOMAIN', (row) => row.domain],
    ['WAITING', (row) => row.reason],
    ['FROM', (row) => row.from],
    ['UNTIL', (row) => row.until],
  ];
  return unlessEmpty(columns, groups, 'WAITING', 'FROM', 'UNTIL');
}

const sum = ({ nodes }: EarmarkRow, field: 'count' | 'free'): number =>
  nodes.reduce((all, node) => all + node[field], 0);

const nodeNames = ({ nodes }: EarmarkRow): string => some(nodes.map(({ name }) => name));

export function earmarkTable(earmarks: readonly EarmarkRow[], now: string, paint: Paint): string[] {
  return table(
    [
      ['NAMESPACE', (row) => row.namespace],
      ['EARMARKED-FOR', (row) => row.object],
      ['CLASS', (row) => row.className],
      ['KIND', (row) => (row.spare ? 'Spare' : 'Order')],
      ['FREE', (row) => `${sum(row, 'free')}/${sum(row, 'count')}`],
      ['AGE', (row) => age(row.since, now), (row) => (row.overdue ? 'red' : undefined)],
      ['NODES', nodeNames],
    ],
    earmarks,
    paint,
  );
}

export function earmarkSentence(row: EarmarkRow): string {
  const kind = row.spare ? 'a spare' : 'an earmark';
  return `It has ${kind} on ${nodeNames(row)}, where ${sum(row, 'free')} of the ${sum(row, 'count')} GPUs that it needs are free.`;
}

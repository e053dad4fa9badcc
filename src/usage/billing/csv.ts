import { stringify } from 'csv-stringify/sync';
import type { WireInterval } from '../../api/objects.js';
import { type Bill, FIELDS, hoursOf } from './bill.js';
import type { Dimension } from './question.js';

/** A cell that a spreadsheet would take for a formula gets an apostrophe in front. */
export function csvOf(columns: readonly string[], records: readonly object[]): string {
  return stringify([...records], { header: true, columns, escape_formulas: true, cast: { boolean: String } });
}

export function billCsv({ from, to, rows }: Bill, by: readonly Dimension[], isPriced: boolean): string {
  const figures = [
    'gpuSeconds',
    'idleGpuSeconds',
    'gpuHours',
    'bookedGpuSeconds',
    ...(isPriced ? ['cost', 'currency'] : []),
  ];
  return csvOf(
    ['from', 'to', ...by.map((name) => FIELDS[name]), ...figures],
    rows.map((row) => ({ from, to, bookedGpuSeconds: 0, ...row, gpuHours: hoursOf(row.gpuSeconds, 4) })),
  );
}

export function intervalsCsv(intervals: readonly WireInterval[]): string {
  const what = ['id', 'kind', 'namespace', 'name', 'uid', 'className', 'count', 'node', 'state', 'consumer'];
  return csvOf([...what, 'start', 'end', 'cause', 'estimated', 'merged'], intervals);
}

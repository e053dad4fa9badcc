// What `usage` and `history` may be asked, on the command line and on their routes.
import type { Total } from '../../../policy/history/totals.js';
import type { Filter } from '../history/database.js';
import { HistoryError, type HistorySource, readTotals } from '../history/read.js';
import { type AskedPeriod, daysOf, type Period, readPeriod, readTime, readZone } from './period.js';

const DIMENSIONS = ['day', 'namespace', 'claim', 'node', 'class', 'kind'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export interface AskedUsage extends AskedPeriod {
  readonly by?: string | undefined;
  readonly namespace?: string | undefined;
  readonly node?: string | undefined;
}

export interface UsageQuestion extends Period, Filter {
  /** In the order of the columns. */
  readonly by: readonly Dimension[];
}

export function readUsageQuestion(asked: AskedUsage, now: number): UsageQuestion {
  const names = (asked.by ?? 'namespace,class,kind').split(',').map((name) => name.trim());
  const unknown = names.find((name) => !DIMENSIONS.includes(name as Dimension));
  if (unknown !== undefined)
    throw new HistoryError(`by ${JSON.stringify(unknown.slice(0, 60))} is none of ${DIMENSIONS.join(', ')}`);
  // A claim's name means nothing without its namespace.
  const by = DIMENSIONS.filter(
    (name) => names.includes(name) || (name === 'namespace' && names.includes('claim')),
  );
  return { ...readPeriod(asked, now), by, namespace: asked.namespace, node: asked.node };
}

/** The totals of a question, with the period also cut at each of `splits`. */
export function totalsFor(
  source: HistorySource,
  question: UsageQuestion,
  splits: readonly number[],
): Promise<{ totals: Total[]; warnings: string[] }> {
  const { from, to, by } = question;
  const within = [...splits, ...(by.includes('day') ? daysOf(question).keys() : [])].filter(
    (time) => time > from && time < to,
  );
  const cuts = [...new Set([from, ...within, to])].sort((a, b) => a - b);
  return readTotals(source, question, cuts, { claim: by.includes('claim'), node: by.includes('node') });
}

export interface AskedHistory extends Omit<AskedUsage, 'by'> {
  readonly at?: string | undefined;
  readonly claim?: string | undefined;
}

export function readHistoryQuestion(asked: AskedHistory, now: number): Filter {
  const { at, month, from, to, namespace, node, claim: name } = asked;
  if (name !== undefined && namespace === undefined) throw new HistoryError('a claim needs its namespace');
  const hasPeriod = (month ?? from ?? to) !== undefined;
  if (at !== undefined && hasPeriod) throw new HistoryError('give at, or a period; not both');
  const moment = at === undefined ? undefined : readTime('at', at, readZone(asked.timezone));
  const period = moment === undefined ? readPeriod(asked, now) : { from: moment, to: moment + 1000 };
  // A claim's whole life is short enough to show.
  const isWholeLife = name !== undefined && !hasPeriod && at === undefined;
  return { from: isWholeLife ? 0 : period.from, to: period.to, namespace, node, name };
}

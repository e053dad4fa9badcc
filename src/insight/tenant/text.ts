// A tenant's answers, for a terminal.
import type { RawPodRow } from '../report.js';
import { explanationText } from '../text/explanation.js';
import { age, type Column, type Paint, paragraphs, table, unlessEmpty } from '../text/layout.js';
import { groupColumns } from '../text/queue.js';
import { claimColumns, shareColumn, termColumns } from '../text/status.js';
import type { EventRow, OfferRow, TenantExplanation, TenantReport } from './answers.js';

const CLASS_COLUMNS: readonly Column<OfferRow>[] = [
  ['CLASS', (row) => row.name],
  ['FREE', (row) => row.free],
  ['LARGEST-ORDER', (row) => row.largestOrder],
  ['RESOURCE', (row) => row.resourceName],
  ['PROBLEMS', (row) => row.problems.join(), () => 'red'],
];

const EVENT_COLUMNS: readonly Column<EventRow>[] = [
  ['LAST-SEEN', (row) => row.time],
  ['OBJECT', (row) => row.object],
  ['EVENT', (row) => row.reason],
  ['MESSAGE', (row) => row.message],
];

const podColumns = (title: string): Column<RawPodRow>[] => [
  [title, (row) => row.name],
  ['GPUS', (row) => `${row.count} ${row.resourceName}`],
  ['NODE', (row) => row.nodeName],
];

export function tenantStatusText(report: TenantReport, paint: Paint): string {
  const { time, classes, claims, groups, rawPods, borrowers, budgets, waiting } = report;
  const unstartable = claims.flatMap(({ name, unstartable: cause }) =>
    cause ? { object: `claim/${name}`, queuePosition: undefined, ...cause } : [],
  );
  const causes = (
    title: string,
    rows: readonly Omit<TenantReport['waiting'][0], 'namespace'>[],
  ): string[] => {
    const columns: Column<(typeof rows)[0]>[] = [
      [title, (row) => row.object],
      ['FOR', (row) => age(row.since, time)],
      ['REASON', (row) => row.reason, () => 'yellow'],
      ['POSITION', (row) => row.queuePosition],
      ['MESSAGE', (row) => row.message],
    ];
    return table(unlessEmpty(columns, rows, 'POSITION'), rows, paint);
  };
  return paragraphs([
    causes('WAITING', waiting),
    causes('UNSTARTABLE', unstartable),
    table(
      [
        ...claimColumns(),
        ['AGE', (row) => age(row.createdAt, time)],
        ...termColumns(claims),
        ...shareColumn(claims),
      ],
      claims,
      paint,
    ),
    table(groupColumns(groups), groups, paint),
    table(podColumns('RAW-POD'), rawPods, paint),
    table([...podColumns('BORROWER'), ['STOPS-BY', (row) => row.stopsBy]], borrowers, paint),
    table(
      [
        ['BUDGET', (row) => row.source],
        ['KEY', (row) => row.key],
        ['USED-HERE', (row) => row.used],
        ['LIMIT', (row) => row.limit ?? 'unreadable'],
      ],
      budgets,
      paint,
    ),
    table(unlessEmpty(CLASS_COLUMNS, classes, 'PROBLEMS'), classes, paint),
  ]);
}

export function tenantExplanationText(explanation: TenantExplanation, paint: Paint): string {
  const events = paragraphs([table(EVENT_COLUMNS, explanation.events, paint)]);
  return explanationText(explanation, paint) + (events && `\n${events}`);
}

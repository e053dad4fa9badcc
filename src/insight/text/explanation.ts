import { printable } from '../../runtime/terminal.js';
import type {
  DomainRow,
  Drain,
  DrainRow,
  Explanation,
  NodeGroup,
  Occupant,
  PodsRow,
} from '../explain/explanation.js';
import type { BudgetRow, ClaimRow } from '../report.js';
import { hostTable } from './host.js';
import { type Column, counted, type Paint, paragraphs, some, table, unlessEmpty } from './layout.js';
import { earmarkSentence, groupColumns } from './queue.js';
import { claimColumns, shareColumn, termColumns } from './status.js';

const VERDICT_TONES = {
  Placed: 'green',
  Booked: 'blue',
  Fits: 'green',
  Waits: 'yellow',
  Unconcerned: 'dim',
} as const;

const NODE_COLUMNS: readonly Column<NodeGroup>[] = [
  ['NODES', (row) => row.count],
  ['VERDICT', (row) => row.reason, (row) => (row.reason === 'Fits' ? 'green' : undefined)],
  ['MOST-FREE', (row) => Object.values(row.mostFree).join('+')],
  ['EACH', (row) => row.meaning],
  ['SUCH-AS', (row) => row.nodes.join()],
];

const POD_COLUMNS: readonly Column<PodsRow>[] = [
  ['PODS', (row) => row.count],
  ['STATE', (row) => row.state, (row) => (row.state === 'Placed' ? 'green' : 'yellow')],
  ['SUCH-AS', (row) => row.pods.join()],
];

const DOMAIN_COLUMNS: readonly Column<DomainRow>[] = [
  ['DOMAIN', (row) => row.name],
  ['NODES', (row) => row.nodes],
  ['MEMBERS-NOW', (row) => row.fitNow],
  ['IF-EMPTY', (row) => row.fitIfEmpty],
];

const OCCUPANT_COLUMNS: readonly Column<Occupant>[] = [
  ['EARMARKED', (row) => row.nodeName],
  ['NAMESPACE', (row) => row.namespace],
  ['WAITS-FOR', (row) => row.object],
  ['GPUS', (row) => row.count],
  ['USED-BY', (row) => row.usedBy],
  ['UNTIL', (row) => row.until],
];

const BUDGET_COLUMNS: readonly Column<BudgetRow>[] = [
  ['BUDGET', (row) => row.source],
  ['KEY', (row) => row.key],
  ['USED', (row) => row.used],
  ['LIMIT', (row) => row.limit ?? 'unreadable'],
];

function startableColumn(claims: readonly ClaimRow[]): Column<ClaimRow>[] {
  const cell = ({ unstartable }: ClaimRow): string | undefined =>
    unstartable && `False:${unstartable.reason}`;
  return claims.some(cell) ? [['STARTABLE', cell, () => 'red']] : [];
}

export function explanationText(explanation: Explanation, paint: Paint): string {
  const { object, namespace, verdict, reason, message, scheduler, advice, claims, nearest } = explanation;
  const indented = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [paint('bold', title), ...lines.map((line) => `  ${printable(line)}`)] : [];
  const headline = paint(VERDICT_TONES[verdict], printable(reason ? `${verdict} (${reason})` : verdict));
  const { from, until, queuePosition, earmark, groups = [] } = explanation;
  const occupants = earmark?.waitsFor ?? [];
  const term = (from ? ` from ${from}` : '') + (until ? ` until ${until}` : '');
  return paragraphs([
    [
      `${printable(`${object} in ${namespace}${term}`)}: ${headline}`,
      printable(message),
      ...(queuePosition ? [`It is number ${queuePosition} in the queue of its class.`] : []),
      ...(earmark ? [printable(earmarkSentence(earmark))] : []),
    ],
    table(unlessEmpty(OCCUPANT_COLUMNS, occupants, 'USED-BY', 'UNTIL'), occupants, paint),
    table(POD_COLUMNS, explanation.pods ?? [], paint),
    table(groupColumns(groups), groups, paint),
    table(
      [...claimColumns(), ...termColumns(claims), ...shareColumn(claims), ...startableColumn(claims)],
      claims,
      paint,
    ),
    table(DOMAIN_COLUMNS, explanation.domains ?? [], paint),
    table(NODE_COLUMNS, explanation.nodes, paint),
    hostTable(nearest ? [nearest] : [], paint),
    table(BUDGET_COLUMNS, explanation.budgets, paint),
    indented('The scheduler says:', scheduler ? [scheduler] : []),
    indented(advice.length > 1 ? 'Any of these would unblock it:' : 'To unblock it:', advice),
  ]);
}

const FATE_TONES = { move: 'blue', keep: 'green', lose: 'red', evict: 'yellow' } as const;

const DRAIN_COLUMNS: readonly Column<DrainRow>[] = [
  ['NODE', (row) => row.node],
  ['NAMESPACE', (row) => row.namespace],
  ['OBJECT', (row) => row.object],
  ['GPUS', (row) => row.count],
  ['USED-BY', (row) => row.usedBy],
  ['BOOKED-FROM', (row) => row.bookedFrom],
  ['FATE', (row) => row.fate, (row) => FATE_TONES[row.fate]],
  ['TO', (row) => row.to],
  ['WHY', (row) => row.why],
];

export function drainText(drain: Drain, paint: Paint): string {
  const { safe, rows } = drain;
  const what = 'node' in drain ? drain.node : `${counted(drain.nodes.length, 'node')} (${some(drain.nodes)})`;
  const lost = rows.filter(({ fate }) => fate === 'lose');
  const bookings = lost.filter(({ bookedFrom }) => bookedFrom).length;
  const losses = Object.entries({ hold: lost.length - bookings, booking: bookings })
    .filter(([, count]) => count > 0)
    .map(([noun, count]) => counted(count, noun));
  const summary = `Draining ${printable(what)} would lose ${safe ? 'no hold' : losses.join(' and ')}.`;
  return paragraphs([
    table(unlessEmpty(DRAIN_COLUMNS, rows, 'NODE', 'BOOKED-FROM'), rows, paint),
    [paint(safe ? 'green' : 'red', summary)],
  ]);
}

import { printable } from '../../runtime/terminal.js';
import type {
  BorrowerRow,
  BudgetRow,
  ClaimRow,
  ClassRow,
  Counts,
  NodeRow,
  RawPodRow,
  Report,
  TenantRow,
  WaitRow,
} from '../report.js';
import { amounts } from './amounts.js';
import { hostTable } from './host.js';
import { age, type Column, type Paint, paragraphs, table, unlessEmpty } from './layout.js';
import { earmarkTable, groupColumns } from './queue.js';

const CLASS_COLUMNS: readonly Column<ClassRow>[] = [
  ['CLASS', (row) => row.name],
  ['NODES', (row) => row.nodes],
  ['GPUS', (row) => row.allocatable],
  ['IN-USE', (row) => row.units.inUse],
  ['IDLE', (row) => row.units.idle],
  ['RAW', (row) => row.units.raw],
  ['BOOKED', (row) => row.units.booked],
  ['FREE', (row) => row.units.free],
  ['UNAVAILABLE', (row) => row.units.unavailable],
  ['BORROWED', (row) => row.borrowed ?? 0],
  ['LARGEST-ORDER', (row) => row.largestOrder],
  ['PROBLEMS', (row) => row.problems.join(), (row) => (row.problems.length > 0 ? 'red' : undefined)],
];

const WIDE_CLASS_COLUMNS: readonly Column<ClassRow>[] = [
  ['MODE', (row) => row.mode],
  ['RESOURCE', (row) => row.resourceName],
  ['DISPLAY-NAME', (row) => row.displayName],
];

interface Stock extends Counts {
  readonly node: NodeRow;
  readonly resource: string;
  readonly idle: number;
}

const NODE_COLUMNS: readonly Column<Stock>[] = [
  ['NODE', (row) => row.node.name],
  ['RESOURCE', (row) => row.resource],
  ['GPUS', (row) => row.allocatable],
  ['IN-USE', (row) => row.held - row.idle],
  ['IDLE', (row) => row.idle],
  ['RAW', (row) => row.raw],
  ['RESERVED', (row) => row.reserved],
  ['BOOKED', (row) => row.booked ?? 0],
  ['FREE', (row) => row.free - (row.booked ?? 0), (row) => (row.free < 0 ? 'red' : undefined)],
  ['BORROWED', (row) => row.borrowed ?? 0],
  ['STATUS', (row) => row.node.flags.join() || 'Ready', (row) => (row.node.flags[0] ? 'yellow' : undefined)],
  ['MAINTENANCE-UNTIL', (row) => row.node.maintenanceUntil],
];

const PHASE_TONES = {
  Attached: 'green',
  Bound: 'blue',
  Pending: 'yellow',
  Lost: 'red',
  Booked: 'blue',
  Expired: undefined,
} as const;

export function claimColumns(): Column<ClaimRow>[] {
  return [
    ['CLAIM', (row) => row.name],
    ['CLASS', (row) => row.className],
    ['COUNT', (row) => row.count],
    [
      'PHASE',
      (row) => (row.terminating ? 'Terminating' : row.phase),
      (row) => (row.terminating ? 'yellow' : PHASE_TONES[row.phase]),
    ],
    ['NODE', (row) => row.nodeName],
    ['USED-BY', (row) => row.attachedTo],
  ];
}

/** Only where a claim has such a thing. A Pending claim shows the dates that it asks for. */
export function termColumns(claims: readonly ClaimRow[]): Column<ClaimRow>[] {
  const wish = ({ phase, asked }: ClaimRow): ClaimRow['asked'] => (phase === 'Pending' ? asked : undefined);
  const columns: Column<ClaimRow>[] = [
    ['ASKED', ({ count, asked }) => (asked?.count === count ? undefined : asked?.count)],
    ['FROM', (row) => row.from ?? wish(row)?.startsAt],
    ['UNTIL', (row) => row.until ?? wish(row)?.endsAt],
  ];
  return unlessEmpty(columns, claims, 'ASKED', 'FROM', 'UNTIL');
}

/** It comes last, and only where a claim has a share. */
export function shareColumn(claims: readonly ClaimRow[]): Column<ClaimRow>[] {
  return claims.some(({ share }) => share) ? [['SHARE', (row) => amounts(row.share)]] : [];
}

const isOver = ({ used, limit = Infinity }: BudgetRow): boolean => used > limit;
const budget = (row: BudgetRow): string =>
  `${row.key}=${row.used}/${row.limit ?? 'unreadable'}${isOver(row) ? '(over)' : ''}`;

const TENANT_COLUMNS: readonly Column<TenantRow>[] = [
  ['TENANT', (row) => row.namespace],
  ['IN-USE', (row) => row.inUse],
  ['IDLE', (row) => row.idle],
  ['RAW', (row) => row.raw],
  ['LOST', (row) => row.lost],
  ['PENDING', (row) => row.pending],
  ['BOOKED', (row) => row.booked ?? 0],
  ['BORROWED', (row) => row.borrowed ?? 0],
  [
    'BUDGETS',
    (row) => row.budgets.map(budget).join(),
    (row) => (row.budgets.some(isOver) ? 'red' : undefined),
  ],
];

export function statusText(report: Report, wide: boolean, paint: Paint): string {
  const stocks = report.nodes.flatMap((node) =>
    Object.entries(node.resources).map(([resource, counts]) => ({
      ...counts,
      node,
      resource,
      idle: node.idle[resource] ?? 0,
    })),
  );
  const text = paragraphs([
    report.notices.map(({ severity, message }) =>
      paint(severity === 'fault' ? 'red' : 'yellow', `${severity}: ${printable(message)}`),
    ),
    table(
      [
        ...unlessEmpty(CLASS_COLUMNS, report.classes, 'BOOKED', 'BORROWED'),
        ...(wide ? WIDE_CLASS_COLUMNS : []),
      ],
      report.classes,
      paint,
    ),
    waiting(report, paint),
    earmarkTable(report.earmarks ?? [], report.time, paint),
    unstartable(report, paint),
    table(unlessEmpty(NODE_COLUMNS, stocks, 'BOOKED', 'BORROWED', 'MAINTENANCE-UNTIL'), stocks, paint),
    hostTable(report.nodes, paint),
    wide ? cards(report, paint) : [],
    table(
      [
        ['NAMESPACE', (row) => row.namespace],
        ...claimColumns(),
        ['AGE', (row) => age(row.createdAt, report.time)],
        ...termColumns(report.claims),
        ...shareColumn(report.claims),
      ],
      report.claims,
      paint,
    ),
    groups(report, paint),
    wide ? rawPods(report, paint) : [],
    wide ? borrowers(report, paint) : [],
    table(unlessEmpty(TENANT_COLUMNS, report.tenants, 'BOOKED', 'BORROWED'), report.tenants, paint),
    wide ? decisions(report, paint) : [],
  ]);
  return text || 'No GPU classes or claims found.\n';
}

function cards({ nodes }: Report, paint: Paint): string[] {
  return table(
    [
      ['NODE', (row) => row.node],
      ['CARD', (row) => row.pciAddress],
      ['FUNCTION', (row) => row.function],
      [
        'HEALTH',
        ({ healthy }) => (healthy === undefined ? 'unknown' : healthy ? 'healthy' : 'failed'),
        ({ healthy }) => (healthy === false ? 'red' : undefined),
      ],
      ['RESOURCE', (row) => row.resourceName],
      ['USED-BY', ({ usedBy }) => usedBy && `${usedBy.namespace}/${usedBy.pod}`],
      ['MODEL', (row) => row.model],
    ],
    nodes.flatMap((node) => (node.cards ?? []).map((card) => ({ ...card, node: node.name }))),
    paint,
  );
}

function groups({ groups: rows = [], time }: Report, paint: Paint): string[] {
  return table(
    [
      ['NAMESPACE', (row) => row.namespace],
      ...groupColumns(rows),
      ['AGE', (row) => age(row.createdAt, time)],
    ],
    rows,
    paint,
  );
}

function podColumns(title: string): Column<RawPodRow>[] {
  return [
    ['NAMESPACE', (row) => row.namespace],
    [title, (row) => row.name],
    ['RESOURCE', (row) => row.resourceName],
    ['COUNT', (row) => row.count],
    ['NODE', (row) => row.nodeName],
  ];
}

function rawPods(report: Report, paint: Paint): string[] {
  return table(podColumns('RAW-POD'), report.rawPods, paint);
}

function borrowers({ borrowers: rows = [] }: Report, paint: Paint): string[] {
  const columns: Column<BorrowerRow>[] = [
    ...podColumns('BORROWER'),
    ['STOPS-BY', (row) => row.stopsBy, (row) => (row.overdue ? 'red' : undefined)],
  ];
  return table(unlessEmpty(columns, rows, 'STOPS-BY'), rows, paint);
}

function waiting(report: Report, paint: Paint): string[] {
  const columns: Column<WaitRow>[] = [
    ['NAMESPACE', (row) => row.namespace],
    ['WAITING', (row) => row.object],
    ['CLAIMS', (row) => row.claims?.join()],
    ['FOR', (row) => age(row.since, report.time)],
    ['REASON', (row) => row.reason, () => 'yellow'],
    ['POSITION', (row) => row.queuePosition],
    ['MESSAGE', (row) => row.message],
  ];
  return table(unlessEmpty(columns, report.waiting, 'CLAIMS', 'POSITION'), report.waiting, paint);
}

function unstartable({ unstartable: claims = [], time }: Report, paint: Paint): string[] {
  return table(
    [
      ['NAMESPACE', (row) => row.namespace],
      ['UNSTARTABLE', (row) => `claim/${row.name}`],
      ['NODE', (row) => row.nodeName],
      ['FOR', (row) => age(row.unstartable?.since ?? time, time)],
      ['REASON', (row) => row.unstartable?.reason, () => 'red'],
      ['MESSAGE', (row) => row.unstartable?.message],
    ],
    claims,
    paint,
  );
}

function decisions(report: Report, paint: Paint): string[] {
  return table(
    [
      ['AGO', (row) => age(row.time, report.time)],
      ['DECISION', (row) => row.action],
      ['NAMESPACE', (row) => row.namespace],
      ['OBJECT', (row) => row.object],
      ['NODE', (row) => row.nodeName],
      ['MESSAGE', (row) => row.message],
    ],
    report.decisions,
    paint,
  );
}

import { amount, clock, filterLink, h, heading, isFiltered, nothing, number, table, tag } from './dom.js';
import { listed, pagedHeading } from './paging.js';

const AGES = [
  [86_400, 'd'],
  [3600, 'h'],
  [60, 'm'],
];

/** Measured on the server's clock, since the browser's may be wrong. */
export function age(report, time) {
  const seconds = Math.max(0, (Date.parse(report.time) - Date.parse(time)) / 1000);
  const [size, unit] = AGES.find(([length]) => seconds >= length) ?? [];
  return h('time', { datetime: time, title: time }, size ? `${Math.floor(seconds / size)}${unit}` : '<1m');
}

const none = (title, noun, otherwise) => [
  heading(title),
  nothing(isFiltered() ? `No ${noun} matches these filters.` : otherwise),
];

export const terminating = () => tag('Terminating', 'warning');
const count = (value) => (value === 0 ? h('span', { class: 'muted zero' }, '–') : number(value));
export const NAMESPACE = ['Namespace', (row) => filterLink('namespace', row.namespace)];
const NODE = ['Node', (row) => filterLink('node', row.nodeName)];
const GPUS = ['GPUs', (row) => number(row.count), 'number'];

/** A claim keeps its row when a pod or a VM begins to wait for it. */
const waiterOf = ({ claims = [], object }) => claims.map((name) => `claim/${name}`).join(', ') || object;

export function waiting(report) {
  if (report.waiting.length === 0) return [];
  const columns = [
    ['Waited', (row) => age(report, row.since), 'number'],
    NAMESPACE,
    ['Object', (row) => [waiterOf(row), row.claims && h('span', { class: 'muted' }, ` for ${row.object}`)]],
    ['Reason', (row) => tag(row.reason, 'warning')],
    ...(report.waiting.some((row) => row.queuePosition)
      ? [['Position', (row) => row.queuePosition, 'number']]
      : []),
    ['Why', (row) => row.message, 'prose'],
  ];
  return listed('Waiting', report, 'waiting', columns, (row) => `${row.namespace}/${waiterOf(row)}`);
}

export function unstartable(report) {
  if (report.unstartable.length === 0) return [];
  const columns = [
    ['Age', (row) => age(report, row.unstartable.since), 'number'],
    NAMESPACE,
    ['Claim', (row) => row.name],
    NODE,
    ['Reason', (row) => tag(row.unstartable.reason, 'fault')],
    ['Why', (row) => row.unstartable.message, 'prose'],
  ];
  return listed('Held, but not startable', report, 'unstartable', columns);
}

export function hosts(report) {
  const rows = report.nodes.flatMap((node) =>
    Object.entries(node.host).map(([resource, { booked = 0, borrowed = 0, free, ...counts }]) => ({
      ...counts,
      booked,
      borrowed,
      free: free - booked,
      resource,
      nodeName: node.name,
    })),
  );
  if (rows.length === 0) return [];
  const figure = (field) => (row) => {
    const text = amount(row.resource, row[field]);
    return row[field] < 0 ? tag(text, 'fault') : row[field] === 0 && field !== 'free' ? count(0) : text;
  };
  const columns = [
    NODE,
    ['Resource', (row) => row.resource],
    ['Allocatable', figure('allocatable'), 'number'],
    ['Requested by pods', figure('requested'), 'number'],
    ['Held as shares', figure('held'), 'number'],
    ...(rows.some((row) => row.reserved > 0) ? [['Reserved', figure('reserved'), 'number']] : []),
    ...(rows.some((row) => row.booked > 0) ? [['Booked', figure('booked'), 'number']] : []),
    ['Free', figure('free'), 'number'],
    ...(rows.some((row) => row.borrowed > 0) ? [['Borrowed', figure('borrowed'), 'number']] : []),
  ];
  const title = 'CPU and memory';
  return [
    pagedHeading(title, 'nodes', report.totals.nodes, { of: 'on nodes ' }),
    table(title, columns, rows, (row) => `${row.nodeName} ${row.resource}`),
  ];
}

function share(row) {
  return Object.entries(row.share ?? {})
    .map(([resource, value]) => `${amount(resource, value)} ${resource}`)
    .join(', ');
}

const PHASE_UNITS = {
  Attached: 'inUse',
  Bound: 'idle',
  Pending: 'free',
  Lost: 'overbooked',
  Booked: 'booked',
  Expired: 'unavailable',
};

function granted({ count, asked }) {
  return [
    asked && asked.count !== count && [tag(`asks for ${number(asked.count)}`, 'warning'), ' '],
    number(count),
  ];
}

/** A Pending claim shows the dates that it asks for, and one that has begun only its end. */
export function term({ phase, asked, from, until }, now) {
  const [start, end] =
    phase === 'Pending' ? [asked?.startsAt, asked?.endsAt] : [phase === 'Booked' && from, until];
  const time = (at) => h('time', { datetime: at, title: at }, clock(at, now).replace(' 00:00', ''));
  if (start && end) return [time(start), ' – ', time(end)];
  return start ? ['from ', time(start)] : end && ['until ', time(end)];
}

export function claims(report) {
  if (report.claims.length === 0) return none('Claims', 'claim', 'No claims.');
  const termOf = (row) => term(row, report.time);
  const columns = [
    NAMESPACE,
    ['Name', (row) => row.name],
    ['Class', (row) => filterLink('class', row.className)],
    ['GPUs', granted, 'number'],
    [
      'Phase',
      (row) => [
        h('i', { class: `unit ${PHASE_UNITS[row.phase]}` }),
        row.terminating ? terminating() : row.phase,
        row.unstartable && [' ', tag('not startable', 'fault')],
      ],
    ],
    NODE,
    ['Used by', (row) => row.attachedTo],
    ...(report.claims.some(termOf) ? [['Term (UTC)', termOf]] : []),
    ...(report.claims.some((row) => row.share) ? [['Share', share]] : []),
    ['Age', (row) => age(report, row.createdAt), 'number'],
  ];
  return listed('Claims', report, 'claims', columns);
}

const POD_COLUMNS = [
  NAMESPACE,
  ['Pod', (row) => [row.name, row.lost && [' ', tag('its claim is Lost', 'fault')]]],
  ['Resource', (row) => row.resourceName],
  GPUS,
  NODE,
];

export function rawPods(report) {
  if (report.rawPods.length === 0) return [];
  return listed('Raw pods', report, 'rawPods', POD_COLUMNS);
}

export function borrowers(report) {
  if (report.borrowers.length === 0) return [];
  const state = ({ stopsBy, overdue }) =>
    overdue ? tag('past its grace', 'fault') : stopsBy ? tag('stopping', 'warning') : 'running';
  const columns = [...POD_COLUMNS, ['State', state]];
  return listed('Borrowers', report, 'borrowers', columns);
}

function budget({ source, key, used, limit }) {
  if (limit === undefined)
    return h('div', { class: 'budget', title: source }, tag('unreadable', 'fault'), key);
  const share = limit === 0 ? 1 : Math.min(1, used / limit);
  return h(
    'div',
    { class: `budget ${used > limit ? 'over' : share === 1 ? 'spent' : ''}`, title: source },
    h('span', { class: 'gauge' }, h('i', { style: { width: `${100 * share}%` } })),
    `${number(used)} of ${number(limit)}`,
    h('span', { class: 'muted' }, key),
    used > limit && tag(`over by ${number(used - limit)}`, 'fault'),
  );
}

export function tenants(report) {
  if (report.tenants.length === 0) return none('Tenants', 'tenant', 'Nobody has GPUs or a budget.');
  const lost = report.tenants.some((row) => row.lost > 0);
  const columns = [
    NAMESPACE,
    ['In use', (row) => count(row.inUse), 'number'],
    ['Idle', (row) => count(row.idle), 'number'],
    ['Raw', (row) => count(row.raw), 'number'],
    ...(report.tenants.some((row) => row.booked)
      ? [['Booked', (row) => count(row.booked ?? 0), 'number']]
      : []),
    ...(report.tenants.some((row) => row.borrowed)
      ? [['Borrowed', (row) => count(row.borrowed ?? 0), 'number']]
      : []),
    ...(lost ? [['Lost', (row) => count(row.lost), 'number']] : []),
    [
      'Budget',
      (row) => (row.budgets.length > 0 ? row.budgets.map(budget) : h('span', { class: 'muted' }, 'no limit')),
      'prose',
    ],
  ];
  return listed('Tenants', report, 'tenants', columns);
}

export function decisions(report) {
  const title = 'Recent decisions';
  if (!report.leader) return [heading(title), nothing('Only the leader keeps them.')];
  if (report.decisions.length === 0) return none(title, 'decision', 'None yet.');
  const what = (row) => [
    row.object,
    h('span', { class: 'muted' }, ' in ', filterLink('namespace', row.namespace)),
  ];
  const columns = [
    ['Ago', (row) => age(report, row.time), 'number'],
    ['Decision', (row) => row.action],
    ['Object', what],
    NODE,
    ['Details', (row) => row.message, 'prose'],
  ];
  return listed(title, report, 'decisions', columns, (row) => [
    row.time,
    row.action,
    row.namespace,
    row.object,
  ]);
}

function health({ healthy }) {
  if (healthy === undefined) return h('span', { class: 'muted' }, 'unknown');
  return healthy ? 'healthy' : tag('failed', 'fault');
}

/** Every card of one node; of many nodes, only the failed ones. */
export function cards(report) {
  const single = report.totals.nodes === 1;
  const rows = report.nodes.flatMap((node) =>
    (node.cards ?? [])
      .filter((card) => single || card.healthy === false)
      .map((card) => ({ ...card, nodeName: node.name })),
  );
  if (rows.length === 0) return [];
  const columns = [
    NODE,
    ['PCI address', (row) => h('code', {}, row.pciAddress)],
    ['Model', (row) => row.model],
    ['Function', (row) => [row.function, row.profile && ` (${row.profile})`]],
    ['Resource', (row) => row.resourceName],
    ['Health', health],
    ['Used by', (row) => row.usedBy && `${row.usedBy.namespace}/${row.usedBy.pod}`, 'prose'],
  ];
  const title = single ? 'Cards' : 'Failed cards';
  const paged = report.nodes.length < report.totals.nodes;
  return [
    heading(title, number(rows.length) + (paged ? ' on this page of nodes' : '')),
    table(title, columns, rows, (row) => `${row.nodeName} ${row.pciAddress}`),
  ];
}

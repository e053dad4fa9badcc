// The month's GPU-hours. The history is far larger than the ledger, so it is read far less often.
import { addressWith, fill, filterLink, h, heading, isFiltered, nothing, table } from './dom.js';
import { lastOffset, offsetOf, pagedHeading, ROWS_A_PAGE } from './paging.js';

const REFRESH_MS = 300_000;
const RETRY_MS = 30_000;

/** The last question, and its answer once that has come. Searching and paging need no new one. */
let latest = { asked: undefined, until: 0, bill: undefined };
let drawn;

const decimal = new Intl.NumberFormat('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 });
const hours = (seconds) => decimal.format(seconds / 3600);
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
const words = ({ used, idle, borrowed }) =>
  `${hours(used)} GPU-hours used, ${hours(idle)} idle${borrowed > 0 ? `, ${hours(borrowed)} borrowed` : ''}`;

function added(rows) {
  const loans = rows.filter((row) => row.kind === 'borrowed');
  const [all, idle, borrowed] = [
    sum(rows, 'gpuSeconds'),
    sum(rows, 'idleGpuSeconds'),
    sum(loans, 'gpuSeconds'),
  ];
  return { all, idle, borrowed, used: all - idle - borrowed };
}

function daysOf({ from, to }) {
  const days = [];
  for (let time = Date.parse(from); time < Date.parse(to); time += 86_400_000)
    days.push(new Date(time).toISOString().slice(0, 10));
  return days;
}

function tenantsOf(rows, days) {
  return [...Map.groupBy(rows, (row) => row.namespace)]
    .map(([namespace, own]) => ({
      namespace,
      ...added(own),
      days: days.map((day) => ({ day, ...added(own.filter((row) => row.day === day)) })),
    }))
    .sort((a, b) => b.all - a.all);
}

/** A column for each day, with idle and borrowed time on top of used time. All tenants share the scale. */
function columns({ namespace, days, ...total }, most) {
  const part = (name, seconds) =>
    seconds > 0 && h('span', { class: `unit ${name}`, style: { height: `${(100 * seconds) / most}%` } });
  return h(
    'div',
    { class: 'days', role: 'img', 'aria-label': `${namespace}: ${words(total)}` },
    days.map((day) =>
      h(
        'div',
        { title: `${day.day}: ${words(day)}` },
        part('idle', day.idle),
        part('borrowed', day.borrowed),
        part('inUse', day.used),
      ),
    ),
  );
}

function chart(tenants, days) {
  if (tenants.length === 0)
    return nothing(isFiltered() ? 'No hours match these filters.' : 'No GPUs were held in this month.');
  const most = Math.max(...tenants.map((tenant) => Math.max(...tenant.days.map(({ all }) => all))));
  const axis = h(
    'div',
    { class: 'days axis' },
    days.map((day) => h('div', {}, Number(day.slice(8)))),
  );
  const key = (name, title) => [h('span', { class: `unit ${name}` }), ` ${title}`];
  return [
    table(
      'GPU-hours by tenant',
      [
        ['Namespace', (tenant) => filterLink('namespace', tenant.namespace)],
        [axis, (tenant) => columns(tenant, most), 'chart'],
        [key('inUse', 'Used'), ({ used }) => hours(used), 'number'],
        [key('idle', 'Idle'), ({ idle }) => hours(idle), 'number'],
        ...(tenants.some(({ borrowed }) => borrowed > 0)
          ? [[key('borrowed', 'Borrowed'), ({ borrowed }) => hours(borrowed), 'number']]
          : []),
        ['Total', ({ all }) => h('b', {}, hours(all)), 'number'],
      ],
      tenants,
      (tenant) => tenant.namespace,
    ),
    h('p', { class: 'muted footnote' }, `The tallest column is ${hours(most)} GPU-hours.`),
  ];
}

function render({ bill, asked }, query) {
  const monthAt = (time) => new Date(time).toISOString().slice(0, 7);
  const name = new Date(bill.from).toLocaleDateString('en', {
    month: 'long',
    year: 'numeric',
    timeZone: 'UTC',
  });
  const links = [
    h('a', { href: addressWith({ month: monthAt(Date.parse(bill.from) - 1) }) }, 'Earlier'),
    Date.parse(bill.to) <= Date.now() &&
      h('a', { href: addressWith({ month: monthAt(bill.to) }), 'data-key': 'later' }, 'Later'),
    h(
      'a',
      { href: `usage?${asked}&format=csv`, download: `gpu-usage-${monthAt(bill.from)}.csv` },
      'Download CSV',
    ),
  ];
  const className = query.get('class');
  const parts = query.get('search')?.toLowerCase().match(/\S+/g) ?? [];
  const rows = bill.rows.filter(
    (row) =>
      row.kind !== 'booked' &&
      (!className || row.className === className) &&
      parts.every((part) => row.namespace.includes(part)),
  );
  const days = daysOf(bill);
  const tenants = tenantsOf(rows, days);
  const offset = Math.max(0, Math.min(offsetOf('usage'), lastOffset(tenants.length)));
  const note = h('span', { class: 'muted' }, [`${name}, by day in UTC`, ...bill.warnings].join('; '));
  return [
    pagedHeading('GPU-hours', 'usage', tenants.length, { of: 'tenants ', offset }, note, h('nav', {}, links)),
    chart(tenants.slice(offset, offset + ROWS_A_PAGE), days),
  ];
}

function draw() {
  if (!latest.bill || (drawn?.bill === latest.bill && drawn.search === location.search)) return;
  drawn = { bill: latest.bill, search: location.search };
  fill('usage', render(latest, new URLSearchParams(location.search)));
}

export async function refreshUsage(query) {
  const filters = ['month', 'namespace', 'node'].flatMap((name) =>
    query.get(name) ? [[name, query.get(name)]] : [],
  );
  const asked = `${new URLSearchParams([...filters, ['by', 'day,namespace,class,kind']])}`;
  if (latest.asked === asked && Date.now() < latest.until) return draw();
  const section = document.getElementById('usage');
  section.ariaBusy = latest.asked !== asked;
  const own = (latest = { asked, until: Date.now() + REFRESH_MS, bill: undefined });
  try {
    const answer = await (await fetch(`usage?${asked}`)).json();
    if (answer.Error) throw new Error(answer.Error);
    own.bill = answer;
    draw();
  } catch (error) {
    own.until = Date.now() + RETRY_MS;
    if (own === latest)
      fill('usage', heading('GPU-hours'), nothing(`Cannot read the usage: ${error.message}`));
  }
  if (own === latest) section.ariaBusy = null;
}

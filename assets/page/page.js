// The address is the page's whole state: filters and paging change it, and a refresh reads it.
import { fill, h } from './dom.js';
import { addressWithin, ROWS_A_PAGE } from './paging.js';
import { earmarks, groups } from './queue.js';
import {
  borrowers,
  cards,
  claims,
  decisions,
  hosts,
  rawPods,
  tenants,
  unstartable,
  waiting,
} from './tables.js';
import { timelines } from './timeline.js';
import { classes, nodes } from './units.js';
import { refreshUsage } from './usage.js';

const REFRESH_MS = 2000;
const TIMEOUT_MS = 15_000;

const element = (id) => document.getElementById(id);
const form = element('filters');
const main = document.querySelector('main');
let paused = false;
let timer;
let underWay;
/** The address that the rows on the page belong to. */
let drawn;

function suggest(name, values) {
  fill(
    `${name}-names`,
    values.map((value) => h('option', { value })),
  );
}

function render(report, query) {
  const notices = report.notices.map(({ severity, message }) =>
    h('p', { class: `notice ${severity}` }, h('b', {}, severity === 'fault' ? 'Fault' : 'Note'), message),
  );
  fill('notices', notices);
  fill('classes', classes(report));
  fill('timeline', timelines(report, query));
  fill('nodes', nodes(report));
  fill('cards', cards(report));
  fill('waiting', waiting(report));
  fill('earmarks', earmarks(report));
  fill('groups', groups(report));
  fill('unstartable', unstartable(report));
  fill('hosts', hosts(report));
  fill('claims', claims(report));
  fill('raw', rawPods(report));
  fill('borrowers', borrowers(report));
  fill('tenants', tenants(report));
  fill('decisions', decisions(report));
  const names = (rows, field = 'name') => rows.map((row) => row[field]);
  suggest('node', names(report.nodes));
  suggest('class', names(report.classes));
  suggest('namespace', names(report.tenants, 'namespace'));
  const time = new Date(report.time).toLocaleTimeString('en-GB');
  element('updated').textContent = `${report.leader ? 'Leader' : 'Follower'}, as of ${time}`;
}

async function load(query, signal) {
  const response = await fetch(
    `?${new URLSearchParams({ ...Object.fromEntries(query), limit: ROWS_A_PAGE })}`,
    {
      headers: { accept: 'application/json' },
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    },
  );
  if (response.ok) return response.json();
  const { Error: reason } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(reason ?? `status ${response.status}`), { status: response.status });
}

/** Old rows are better than none, but not under filters that they do not answer. */
function showFailure({ message, status }) {
  main.hidden = drawn !== location.search;
  const next = main.hidden ? 'Nothing is shown until it answers.' : 'What is shown may be old.';
  fill(
    'outage',
    status === 400
      ? `This address is wrong: ${message}. Correct it, or choose Clear.`
      : `Cannot read the ledger (${message}). ${next}`,
  );
  element('outage').hidden = false;
  if (main.hidden) element('updated').textContent = 'Not loaded';
}

async function refresh() {
  clearTimeout(timer);
  underWay?.abort();
  const { signal } = (underWay = new AbortController());
  const query = new URLSearchParams(location.search);
  const started = performance.now();
  try {
    const report = await load(query, signal);
    const within = addressWithin(report.totals);
    if (within) {
      history.replaceState(null, '', addressOf(within));
      return showAddress();
    }
    render(report, query);
    drawn = location.search;
    main.hidden = false;
    element('outage').hidden = true;
    refreshUsage(query);
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error);
  }
  main.ariaBusy = null;
  // The process that answers us also answers the scheduler, so a slow answer is asked for less often.
  const pause = Math.max(REFRESH_MS, 20 * Math.min(1000, performance.now() - started));
  if (!paused && !document.hidden) timer = setTimeout(refresh, pause);
}

function showAddress() {
  const query = new URLSearchParams(location.search);
  for (const name of ['search', 'node', 'class', 'namespace'])
    form.elements[name].value = query.get(name) ?? '';
  form.elements.flagged.checked = ['true', '1'].includes(query.get('flagged'));
  main.ariaBusy = drawn !== location.search;
  element('clear').hidden = query.size === 0;
  refresh();
}

const addressOf = (search) => (search === '?' ? location.pathname : search);

function go(search) {
  history.pushState(null, '', addressOf(search));
  showAddress();
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  const fields = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  go(`?${new URLSearchParams(fields.filter(([, value]) => value))}`);
});

form.elements.flagged.addEventListener('change', () => form.requestSubmit());

document.addEventListener('click', (event) => {
  const link = event.target.closest('a');
  const search = link?.getAttribute('href');
  if (!search?.startsWith('?') || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.ariaDisabled) return;
  if (link.closest('nav')) link.closest('section').querySelector('.scroll')?.scrollTo({ top: 0 });
  go(search);
});

element('pause').addEventListener('click', (event) => {
  paused = !paused;
  event.target.textContent = paused ? 'Resume' : 'Pause';
  refresh();
});

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && !paused) refresh();
});

addEventListener('popstate', showAddress);
showAddress();

// The history on a real API server and a real PostgreSQL, read as an operator would.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { GPU_CLAIMS, GPU_HISTORIES, NAMESPACES } from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as build from '../../src/sandbox/builders.js';
import { BINARY, type Serving } from '../../src/sandbox/serve.js';
import { Database } from '../../src/usage/history/database.js';
import { observe } from '../chaos/observer.js';
import { movedIntervals } from '../chaos/verdict.js';
import { check } from '../checker/checker.js';
import { intervalsAtRest } from '../checker/intervals.js';
import { launchBrowser } from '../page/browser.js';
import { PASSWORD, type Postgres, startPostgres } from '../support/postgres.js';
import { at, manyIntervals, pagesOf } from '../usage/history/given.js';
import { eventually, useCluster } from './support/cluster.js';
import { run } from './support/run.js';

const cluster = useCluster({ crds: ['gpu', 'usage', 'kubevirt'], controllers: ['namespace'] });
const PAST = [...manyIntervals(450, at('2025-09-25T00:00:00Z'), { days: 45, longest: 300_000 })];
const OCTOBER = ['--month', '2025-10', '--timezone', 'Europe/Berlin'];
let postgres: Postgres;
let serving: Serving;
let prices: string;

beforeAll(async () => {
  postgres = await startPostgres();
  prices = cluster.write(
    'prices.csv',
    'class;price;currency;from\r\nl40s;1,10;EUR;\r\nl40s;0,95;EUR;15.10.2025\r\nh100;3;EUR;\r\n',
  );
  for (const page of pagesOf(PAST, PAST[0].start)) await cluster.api.create(GPU_HISTORIES, page);
  await cluster.create(build.gpuClass(), build.node('n1', 8));
});
afterAll(() => postgres?.close());

const cli = (...args: string[]) =>
  run(process.execPath, [BINARY, ...args], { env: { KUBECONFIG: cluster.kubeconfig } });
const bill = (...more: string[]) =>
  cli('usage', ...OCTOBER, '--by', 'day,claim,node,class', '--prices', prices, '-o', 'csv', ...more);
const whoHad = (...more: string[]) =>
  cli('history', '--node', 'gpu-2', '--at', '2025-10-12T14:00:00Z', '-o', 'json', ...more);
const paged = async () =>
  (await listAll(cluster.api, GPU_HISTORIES)).flatMap(({ intervals = [] }) => intervals);
const serve = (url: string) =>
  cluster.serve(['--history-retention=0'], { env: { GPU_LEDGER_HISTORY_URL: url } });
const logged = (words: string) => eventually(() => expect(serving.output()).toContain(words));

async function hold(name: string, namespace = 'default') {
  await cluster.create(build.claim(name, 2, { namespace }));
  await eventually(async () => (await paged()).some((each) => each.name === name));
}

let fromCluster;

test('a bill and a history need only a kubeconfig', async () => {
  fromCluster = await Promise.all([bill(), whoHad()]);
  expect(fromCluster).toMatchObject([0, 1].map(() => ({ code: 0, stderr: '' })));
  const [from, to, moment] = ['2025-09-30T22:00:00Z', '2025-10-31T23:00:00Z', '2025-10-12T14:00:00Z'].map(at);
  const held = PAST.map(
    ({ count, start, end }) => (count * Math.max(0, Math.min(end, to) - Math.max(start, from))) / 1000,
  );
  const billed = parse(fromCluster[0].stdout, { columns: true }).map(({ gpuSeconds }) => Number(gpuSeconds));
  expect(billed.reduce((a, b) => a + b)).toBe(held.reduce((a, b) => a + b));
  const there = PAST.filter(({ node, start, end }) => node === 'gpu-2' && start <= moment && moment < end);
  expect(there.length).toBeGreaterThan(0);
  expect(JSON.parse(fromCluster[1].stdout).intervals.map(({ id }) => id)).toEqual(there.map(({ id }) => id));
});

test('an early period is answered with a warning, and a mistake with one line', async () => {
  const results = await Promise.all([
    cli('usage', '--month', '2025-09', '-o', 'focus', '--prices', prices, '--provider', 'Example'),
    cli('usage', '--timezone', 'Mars'),
    cli('usage', ...OCTOBER, '--prices', cluster.write('short.csv', 'class,price,currency\nl40s,1,EUR')),
    cli('serve', '--history-url', `mysql://a:${PASSWORD}@127.0.0.1/b`),
  ]);
  expect(results).toMatchObject([
    {
      code: 0,
      stdout: expect.stringMatching(/^BilledCost,.*,Unused,/s),
      stderr: expect.stringMatching(/^warning: the history begins at 2025-09-25/),
    },
    { code: 2, stdout: '', stderr: expect.stringMatching(/^error: timezone "Mars" is not a time zone.*\n$/) },
    { code: 1, stdout: '', stderr: expect.stringMatching(/^error: no price applies to class h100.*\n$/) },
    {
      code: 2,
      stderr: expect.stringMatching(/^error: --history-url must be like postgres:\/\/user:password@/),
    },
  ]);
});

test('a database that is down, of a newer schema or full loses nothing, and stops no scheduling', async () => {
  await new Database(postgres.url, cluster.signal).insert(PAST.slice(0, 150));
  await postgres.query(`
    INSERT INTO gpu_ledger_migrations VALUES (99);
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
    CREATE TRIGGER no_room BEFORE INSERT ON gpu_ledger_intervals EXECUTE FUNCTION no_room()`);
  await postgres.kill();
  serving = await serve(postgres.url);
  await logged('ECONNREFUSED');
  await hold('during');
  const answer = await fetch(`${cluster.url}/usage`);
  expect([answer.status, await answer.json()]).toEqual([
    503,
    { Error: expect.stringMatching(/^PostgreSQL: /) },
  ]);
  await postgres.start();
  await logged('the schema has version 99');
  await postgres.query('DELETE FROM gpu_ledger_migrations WHERE version = 99');
  await logged('No space left on device');
  expect(await (await fetch(`${cluster.url}/metrics`)).text()).toMatch(/^gpu_ledger_history_intervals 451$/m);
  // Some are now in both places, as after a crash in the middle of a move.
  expect(await bill('--history-url', postgres.url)).toEqual(fromCluster[0]);
  expect(serving.output()).not.toContain(PASSWORD);
});

test('closed intervals move to the database, and every way of reading gives the same bytes', async () => {
  await postgres.query('DROP TRIGGER no_room ON gpu_ledger_intervals');
  await eventually(async () => expect(await paged()).toMatchObject([{ name: 'during' }]));
  await postgres.query(
    `CREATE USER reader PASSWORD '${PASSWORD}'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader`,
  );
  for (const flags of [
    ['--history-url', postgres.urlOf('postgres', 'reader')],
    ['--url', cluster.url],
  ])
    expect(await Promise.all([bill(...flags), whoHad(...flags)])).toEqual(fromCluster);
  expect(await Promise.all([bill(), bill('--history-url', postgres.urlOf('template1'))])).toMatchObject([
    { code: 1, stderr: expect.stringContaining('is in PostgreSQL; give --history-url') },
    { code: 1, stderr: expect.stringContaining('has no history') },
  ]);
});

test('the page draws the month by tenant, and its download has the same hours', async () => {
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.goto(`${cluster.url}/ledger?month=2025-11`);
    await page.getByText('November 2025').waitFor();
    await page.getByRole('link', { name: 'Earlier' }).click();
    await page.getByText('October 2025').waitFor();
    const href = await page.getByRole('link', { name: 'Download CSV' }).getAttribute('href');
    const rows = parse(await (await fetch(`${cluster.url}/${href}`)).text(), { columns: true });
    const idle = rows.reduce(
      (sum, row) => sum + (row.namespace === 'tenant-1' ? Number(row.idleGpuSeconds) : 0),
      0,
    );
    const chart = page.getByRole('img', { name: /^tenant-1:/ });
    const hours = (idle / 3600).toLocaleString('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 });
    expect(await chart.getAttribute('aria-label')).toContain(`used, ${hours} idle`);
    expect(await chart.locator('> div').count()).toBe(31);
  } finally {
    await browser.close();
  }
});

test('a namespace that is deleted while we are down keeps its history, which ends with the deletion', async () => {
  const observer = await observe(cluster.api, cluster.signal);
  await cluster.create(build.namespace('leaving'));
  await hold('last', 'leaving');
  await serving.stop('SIGKILL');
  await cluster.api.delete(NAMESPACES, { name: 'leaving' });
  const ref = { namespace: 'leaving', name: 'last' };
  const deleted = await eventually(
    async () => (await cluster.api.get(GPU_CLAIMS, ref)).metadata?.deletionTimestamp ?? false,
  );
  await eventually(() => timestamp(Date.now()) > deleted);
  serving = await serve(postgres.url);
  await eventually(async () => !(await unlessMissing(cluster.api.get(GPU_CLAIMS, ref))));
  await eventually(async () => {
    const moved = await movedIntervals(postgres);
    expect(moved.filter(({ name }) => name === 'last')).toMatchObject([{ end: deleted, estimated: false }]);
    expect([...intervalsAtRest(check(observer.changes).history, moved)]).toEqual([]);
  });
});

test('retention applies to the database too', async () => {
  const cutoff = at('2025-10-15T00:00:00Z');
  await new Database(postgres.url, cluster.signal).deleteEndedBefore(cutoff);
  const left = (await movedIntervals(postgres)).filter(({ namespace }) => namespace.startsWith('tenant-'));
  expect(left).toHaveLength(PAST.filter(({ end }) => end >= cutoff).length);
});

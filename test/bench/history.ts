// A month's bill, by the real command, over intervals in the cluster and then in PostgreSQL.
//
// The bill is priced, has 200 tenants, and its total is checked. Time and peak memory are the whole command's.
// PostgreSQL has its default settings, and its memory is not counted.
import { GPU_HISTORIES } from '../../src/api/kinds.js';
import { BINARY } from '../../src/sandbox/serve.js';
import { Database } from '../../src/usage/history/database.js';
import { run } from '../e2e/support/run.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { at, manyIntervals, pagesOf } from '../usage/history/given.js';
import { atMost, count, type Row, spread } from './figures.js';
import type { Section } from './plan.js';
import { inParallel, progress } from './rig.js';

const FROM = at('2025-12-01T00:00:00Z');
const SHAPE = { days: 30.9, longest: 7200, tenants: 200 };
const USAGE =
  "data:text/javascript,process.on('exit',()=>console.error(JSON.stringify(process.resourceUsage())))";

export const history: Section = async (plan, startRig) => {
  const { plane } = await startRig();
  const prices = plane.write(
    'prices.csv',
    'class,price,currency,from\nl40s,1.1,EUR,\nl40s,0.95,EUR,2025-12-15\nh100,3,EUR,\n',
  );
  const intervals = [...manyIntervals(plan.intervals, FROM, SHAPE)];
  const whole = intervals.reduce((sum, { count, start, end }) => sum + (count * (end - start)) / 1000, 0);

  async function bills(what: string, expected: number, postgres?: Postgres): Promise<Row[]> {
    const [seconds, megabytes, cpu] = [[], [], []] as number[][];
    const flags = postgres ? ['--history-url', postgres.url] : [];
    for (let round = 0; round < plan.rounds; round++) {
      const args = [
        'usage',
        '--month=2025-12',
        '--prices',
        prices,
        '-o',
        'json',
        '--kubeconfig',
        plane.kubeconfig,
      ];
      const [began, cpuBefore] = [performance.now(), postgres?.cpuSeconds() ?? 0];
      const { code, stdout, stderr } = await run(process.execPath, [
        '--import',
        USAGE,
        BINARY,
        ...args,
        ...flags,
      ]);
      seconds.push((performance.now() - began) / 1000);
      if (code !== 0) throw new Error(stderr);
      const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(/^{.*/m.exec(stderr)![0]);
      megabytes.push((maxRSS * 1024) / 1e6);
      cpu.push((userCPUTime + systemCPUTime) / 1e6 + (postgres?.cpuSeconds() ?? 0) - cpuBefore);
      const billed = JSON.parse(stdout).rows.reduce((sum, { gpuSeconds }) => sum + gpuSeconds, 0);
      if (billed !== expected) throw new Error(`the bill has ${billed} GPU-seconds, not ${expected}`);
    }
    return [
      atMost(10, `A month's bill over ${what}`, seconds, ' s'),
      atMost(300, 'Its peak memory', megabytes, ' MB'),
      { what: `Its CPU time${postgres ? ", with PostgreSQL's" : ''}`, figure: spread(cpu, ' s') },
    ];
  }

  const pages = pagesOf(intervals, FROM);
  progress(`storing ${count(intervals.length)} intervals in the cluster`);
  await inParallel(pages, (page) => plane.api.create(GPU_HISTORIES, page));
  const rows = await bills(`${count(intervals.length)} intervals in the cluster`, whole);
  await inParallel(pages, ({ metadata }) => plane.api.delete(GPU_HISTORIES, metadata));

  const postgres = await startPostgres();
  try {
    const copies = Math.ceil(plan.rows / intervals.length);
    progress(`storing ${count(copies * intervals.length)} intervals in PostgreSQL`);
    await new Database(postgres.url, plane.signal).insert(intervals);
    // Indexes are built faster afterwards.
    const indexes = await postgres.query(
      "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'gpu_ledger_intervals'",
    );
    await postgres.query(`
      ALTER TABLE gpu_ledger_intervals DROP CONSTRAINT gpu_ledger_intervals_pkey;
      DROP INDEX IF EXISTS ${indexes.map(({ indexname }) => indexname)};
      INSERT INTO gpu_ledger_intervals
      SELECT started_at, ended_at, count, estimated, merged, kind, state, namespace, class_name, node, name, uid,
        consumer, cause, uid || '.' || copy
      FROM gpu_ledger_intervals, generate_series(1, ${copies - 1}) AS copy;
      ${indexes.map(({ indexdef }) => indexdef).join(';')}`);
    await postgres.query('VACUUM ANALYZE');
    const what = `${count(copies * intervals.length)} intervals in PostgreSQL`;
    return [...rows, ...(await bills(what, copies * whole, postgres))];
  } finally {
    await postgres.close();
  }
};

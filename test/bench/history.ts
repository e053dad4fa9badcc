// A month's bill, by the real command, over intervals in the cluster and then in PostgreSQL.
import { GPU_HISTORIES } from '../../src/api/kinds.js';
import { BINARY } from '../../src/sandbox/serve.js';
import { Database } from '../../src/usage/history/database.js';
import { run } from '../e2e/support/run.js';
import { startPostgres } from '../support/postgres.js';
import { at, manyIntervals, pagesOf } from '../usage/history/given.js';
import { atMost, count, type Row } from './figures.js';
import type { Section } from './plan.js';
import { inParallel, progress } from './rig.js';

const FROM = at('2025-12-01T00:00:00Z');
const SHAPE = { days: 30.9, longest: 7200, tenants: 200 };
const PEAK =
  "data:text/javascript,process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))";

export const history: Section = async (plan, startRig) => {
  const { plane } = await startRig();
  const prices = plane.write(
    'prices.csv',
    'class,price,currency,from\nl40s,1.1,EUR,\nl40s,0.95,EUR,2025-12-15\nh100,3,EUR,\n',
  );
  const intervals = [...manyIntervals(plan.intervals, FROM, SHAPE)];
  const whole = intervals.reduce((sum, { count, start, end }) => sum + (count * (end - start)) / 1000, 0);

  async function bills(what: string, expected: number, ...flags: string[]): Promise<Row[]> {
    const [seconds, megabytes] = [[], []] as number[][];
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
      const began = performance.now();
      const { code, stdout, stderr } = await run(process.execPath, [
        '--import',
        PEAK,
        BINARY,
        ...args,
        ...flags,
      ]);
      seconds.push((performance.now() - began) / 1000);
      if (code !== 0) throw new Error(stderr);
      megabytes.push((Number(/peak (\d+)/.exec(stderr)![1]) * 1024) / 1e6);
      const billed = JSON.parse(stdout).rows.reduce((sum, { gpuSeconds }) => sum + gpuSeconds, 0);
      if (billed !== expected) throw new Error(`the bill has ${billed} GPU-seconds, not ${expected}`);
    }
    return [
      atMost(10, `A month's bill over ${what}`, seconds, ' s'),
      atMost(300, 'Its peak memory', megabytes, ' MB'),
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
    await postgres.query(`
      INSERT INTO gpu_ledger_intervals
      SELECT started_at, ended_at, count, estimated, merged, kind, state, namespace, class_name, node, name, uid,
        consumer, cause, uid || '.' || copy
      FROM gpu_ledger_intervals, generate_series(1, ${copies - 1}) AS copy ORDER BY ended_at`);
    await postgres.query('VACUUM ANALYZE');
    const what = `${count(copies * intervals.length)} intervals in PostgreSQL`;
    return [...rows, ...(await bills(what, copies * whole, '--history-url', postgres.url))];
  } finally {
    await postgres.close();
  }
};

// What a real PostgreSQL adds up, against what is added up in memory.
import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { systemClock } from '../../src/runtime/clock.js';
import { Database } from '../../src/usage/history/database.js';
import { HistoryError, readIntervals, readTotals } from '../../src/usage/history/read.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { DECEMBER, interval, totalsOf } from '../usage/history/given.js';

const QUARTER = 900_000;
let postgres: Postgres;
let source;

beforeAll(async () => {
  postgres = await startPostgres();
  const emptyCluster = { list: async () => ({ items: [], resourceVersion: '1' }) };
  const database = new Database(postgres.url, new AbortController().signal);
  source = { api: emptyCluster, clock: systemClock, database };
  await database.insert([]);
}, 180_000);
beforeEach(() => postgres.query('TRUNCATE gpu_ledger_intervals'));
afterAll(() => postgres?.close());

// Few enough that intervals often begin or end on a cut, or a second beside it.
const time = fc
  .tuple(fc.integer({ min: 0, max: 12 }), fc.constantFrom(0, 0, -1000, 1000))
  .map(([quarters, offset]) => DECEMBER + quarters * QUARTER + offset);
const use = fc.record({
  count: fc.integer({ min: 1, max: 8 }),
  state: fc.constantFrom('idle', 'used'),
  namespace: fc.constantFrom('acme', 'lab'),
  node: fc.constantFrom('n1', 'n2'),
  uid: fc.constantFrom('u', 'v'),
});
const sorted = (totals) => totals.map((total) => JSON.stringify(total)).sort();

test('the database gives the totals that memory gives, for any cuts, detail and filter', async () => {
  const intervals = fc
    .sample(fc.tuple(time, time, use), { seed: 1, numRuns: 300 })
    .map(([a, b, more], place) => interval(Math.min(a, b), Math.max(a, b), { id: `u.${place}`, ...more }));
  await source.database.insert(intervals);
  await fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(time, { minLength: 2, maxLength: 6 }),
      fc.record({ claim: fc.boolean(), node: fc.boolean() }),
      fc.constantFrom({}, { namespace: 'lab' }, { node: 'n2' }),
      async (times, detail, only) => {
        const cuts = times.toSorted((a, b) => a - b);
        const { totals } = await readTotals(
          source,
          { from: cuts[0], to: cuts.at(-1), ...only },
          cuts,
          detail,
        );
        const asked = intervals.filter((each) => Object.entries(only).every(([key, is]) => each[key] === is));
        expect(sorted(totals)).toEqual(sorted(totalsOf(asked, cuts, detail)));
      },
    ),
    { seed: 1, numRuns: 60 },
  );
}, 120_000);

test('asking for too much is a mistake of the question, and no failure of the database', async () => {
  await postgres.query(`
    INSERT INTO gpu_ledger_intervals (started_at, ended_at, count, kind, state, namespace, class_name, node, name, uid, id)
    SELECT '2026-12-01Z', '2026-12-02Z', 1, 'raw', 'used', 'acme', 'l40s', 'n1', 'job', n, n || '.0'
    FROM generate_series(0, 100000) AS n`);
  const cuts = [0, 1, 2].map((quarters) => DECEMBER + quarters * QUARTER);
  const filter = { from: cuts[0], to: cuts[2] };
  await expect(readIntervals(source, filter)).rejects.toThrow(HistoryError);
  await expect(readTotals(source, filter, cuts, { claim: true, node: false })).rejects.toThrow(HistoryError);
}, 120_000);

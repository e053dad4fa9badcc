// The history in PostgreSQL. Each operation has a connection of its own, so there is nothing to recover.
import type { Client } from 'pg';
import type { Bundle, Totals } from '../../../policy/history/totals.js';
import type { Interval } from '../../../policy/model/interval.js';
import { messageOf } from '../../runtime/runtime.js';
import { MIGRATIONS } from './migrations.js';

const CONNECT_WITHIN_MS = 10_000;
const ANSWER_WITHIN_MS = 120_000;
const DELETED_AT_ONCE = 50_000;
/** Of the advisory lock under which the schema is changed. */
const LOCK_KEY = 0x677075;

/** The intervals that have a moment from `from`, included, to `to`, excluded. */
export interface Filter {
  readonly from: number;
  readonly to: number;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly node?: string | undefined;
}

/** The table as it was at one moment. Each method gives at most `limit` rows. */
export interface Snapshot {
  /** Those of these IDs that it has. */
  has(ids: readonly string[]): Promise<Set<string>>;
  intervals(filter: Filter, limit: number): Promise<Interval[]>;
  bundles(filter: Filter, totals: Pick<Totals, 'cuts' | 'detail'>, limit: number): Promise<Bundle[]>;
}

export class DatabaseError extends Error {}

/** What is wrong with a URL, in words that never repeat it: it may have a password. */
export function databaseUrlMistake(url: string | undefined): string | undefined {
  return url === undefined || (/^postgres(ql)?:\/\//.test(url) && URL.canParse(url.replace('@/', '@host/')))
    ? undefined
    : '--history-url must be like postgres://user:password@host:5432/database, with special characters percent-encoded';
}

export class Database {
  readonly #url: string;

  constructor(
    url: string,
    private readonly signal: AbortSignal,
  ) {
    this.#url = url;
  }

  /** Storing an interval again is harmless. */
  insert(intervals: readonly Interval[]): Promise<void> {
    return this.#connected(async (client) => {
      await migrate(client);
      await client.query(INSERT, [JSON.stringify(intervals)]);
    });
  }

  deleteEndedBefore(time: number): Promise<void> {
    return this.#connected(async (client) => {
      await migrate(client);
      for (let deleted = DELETED_AT_ONCE; deleted === DELETED_AT_ONCE;)
        deleted = (await client.query(DELETE, [new Date(time), DELETED_AT_ONCE])).rowCount ?? 0;
    });
  }

  /** It needs only the right to SELECT. `work` is given nothing if the leader has yet to make the table. */
  read<R>(work: (snapshot: Snapshot | undefined) => Promise<R>): Promise<R> {
    return this.#connected(async (client) => {
      await client.query(BEGIN_READING);
      return work((await versionOf(client)) === 0 ? undefined : snapshotOf(client));
    });
  }

  async #connected<R>(work: (client: Client) => Promise<R>): Promise<R> {
    // Loaded only when it is used, so that it costs nothing otherwise.
    const { default: pg } = await import('pg');
    let client: Client | undefined;
    const hangUp = (): void => void client?.connection.stream.destroy();
    this.signal.addEventListener('abort', hangUp);
    try {
      this.signal.throwIfAborted();
      client = new pg.Client({
        connectionString: this.#url,
        application_name: 'gpu-ledger',
        connectionTimeoutMillis: CONNECT_WITHIN_MS,
        query_timeout: ANSWER_WITHIN_MS,
      });
      // A lost connection also fails the query that is under way, or the next.
      client.on('error', () => undefined);
      await client.connect();
      return await work(client);
    } catch (error) {
      const [first = error] = error instanceof AggregateError ? (error.errors as unknown[]) : [];
      throw new DatabaseError(`PostgreSQL: ${messageOf(first)}`);
    } finally {
      this.signal.removeEventListener('abort', hangUp);
      void client?.end();
    }
  }
}

async function versionOf(client: Client): Promise<number> {
  const table = await client.query("SELECT 1 WHERE to_regclass('gpu_ledger_migrations') IS NOT NULL");
  if (table.rowCount === 0) return 0;
  const { rows } = await client.query<{ version: number | null }>(
    'SELECT max(version) AS version FROM gpu_ledger_migrations',
  );
  const version = rows[0]?.version ?? 0;
  if (version > MIGRATIONS.length)
    throw new Error(
      `the schema has version ${version}, and this gpu-ledger knows ${MIGRATIONS.length}; upgrade it`,
    );
  return version;
}

async function migrate(client: Client): Promise<void> {
  if ((await versionOf(client)) === MIGRATIONS.length) return;
  await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${LOCK_KEY});
    CREATE TABLE IF NOT EXISTS gpu_ledger_migrations (
      version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())`);
  const version = await versionOf(client);
  for (const [index, statements] of MIGRATIONS.slice(version).entries()) {
    await client.query(statements);
    await client.query('INSERT INTO gpu_ledger_migrations (version) VALUES ($1)', [version + index + 1]);
  }
  await client.query('COMMIT');
}

/**
 * The planner cannot know that millions of intervals make only thousands of sums. Left to itself it sorts them
 * all on disk; with these settings each worker adds up its share in a hash table.
 */
const BEGIN_READING = `
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL work_mem = '64MB'; SET LOCAL enable_sort = off; SET LOCAL parallel_tuple_cost = 0`;

const INSERT = `
  INSERT INTO gpu_ledger_intervals
    (id, kind, namespace, name, uid, class_name, count, node, state, consumer, started_at, ended_at, cause,
     estimated, merged)
  SELECT id, kind, namespace, name, uid, "className", count, node, state, consumer, to_timestamp(start / 1000),
    to_timestamp("end" / 1000), cause, estimated IS TRUE, merged IS TRUE
  FROM json_to_recordset($1) AS given (id text, kind text, namespace text, name text, uid text, "className" text,
    count integer, node text, state text, consumer text, start bigint, "end" bigint, cause text,
    estimated boolean, merged boolean)
  ON CONFLICT (id) DO NOTHING`;

const DELETE = `
  DELETE FROM gpu_ledger_intervals
  WHERE id IN (SELECT id FROM gpu_ledger_intervals WHERE ended_at < $1 LIMIT $2)`;

const MATCHING = `
  FROM gpu_ledger_intervals
  WHERE ended_at > $1 AND started_at < $2 AND ended_at > started_at
    AND ($3::text IS NULL OR namespace = $3) AND ($4::text IS NULL OR name = $4) AND ($5::text IS NULL OR node = $5)`;

const INTERVALS = `
  SELECT json_strip_nulls(json_build_object(
    'id', id, 'kind', kind, 'namespace', namespace, 'name', name, 'uid', uid, 'className', class_name,
    'count', count, 'node', node, 'state', state, 'consumer', consumer,
    'start', date_part('epoch', started_at) * 1000, 'end', date_part('epoch', ended_at) * 1000,
    'cause', cause, 'estimated', nullif(estimated, false), 'merged', nullif(merged, false))) AS interval
  ${MATCHING} LIMIT $6`;

/** One pass, whatever the number of periods. The sums are whole numbers, which a double holds exactly. */
const bundlesQuery = ({ claim, node }: Totals['detail']): string => `
  SELECT namespace, class_name AS "className", kind, state,
    ${claim ? 'name, uid' : "'' AS name, '' AS uid"}, ${node ? 'node' : "'' AS node"},
    width_bucket(greatest(started_at, $1), $7::timestamptz[]) - 1 AS first,
    width_bucket(least(ended_at, $2), $7::timestamptz[]) - 1 AS last,
    sum(count)::float8 AS count,
    sum(count * (date_part('epoch', greatest(started_at, $1)) - $8)) AS starts,
    sum(count * (date_part('epoch', least(ended_at, $2)) - $8)) AS ends
  ${MATCHING} GROUP BY 1, 2, 3, 4, ${claim ? '5, 6,' : ''} ${node ? '7,' : ''} 8, 9 LIMIT $6`;

function snapshotOf(client: Client): Snapshot {
  const valuesOf = ({ from, to, namespace, name, node }: Filter, limit: number): unknown[] => [
    ...[from, to].map((time) => new Date(time).toISOString()),
    ...[namespace, name, node, limit],
  ];
  return {
    async has(ids) {
      const query = 'SELECT id FROM gpu_ledger_intervals WHERE id = ANY ($1)';
      return new Set((await client.query<{ id: string }>(query, [ids])).rows.map(({ id }) => id));
    },
    async intervals(filter, limit) {
      const { rows } = await client.query<{ interval: Interval }>(INTERVALS, valuesOf(filter, limit));
      return rows.map(({ interval }) => interval);
    },
    async bundles(filter, { cuts, detail }, limit) {
      const starts = cuts.slice(0, -1).map((cut) => new Date(cut).toISOString());
      const values = [...valuesOf(filter, limit), starts, filter.from / 1000];
      return (await client.query<Bundle>(bundlesQuery(detail), values)).rows;
    },
  };
}

// Reads the history from the three places that an interval passes through: its claim, the cluster's pages and
// the database. They are read in that order, so an interval that moves meanwhile is met twice, never missed.
import { endedIfCancelled } from '../../../policy/history/claim-intervals.js';
import { type Detail, type Total, Totals } from '../../../policy/history/totals.js';
import { type Interval, isOpen, wholeSecond } from '../../../policy/model/interval.js';
import { GPU_CLAIMS } from '../../api/kinds.js';
import { claimView } from '../../api/views/claim.js';
import { hasStatus, type KubeApi, listAll } from '../../kube/api.js';
import { type Clock, timestamp } from '../../runtime/clock.js';
import type { Database, Filter, Snapshot } from './database.js';
import { eachPage, intervalsIn } from './pages.js';

const MOST_INTERVALS = 100_000;
const MOST_TOTALS = 200_000;

export interface HistorySource {
  readonly api: KubeApi;
  readonly clock: Clock;
  readonly database: Database | undefined;
  /** Told how many intervals of the cluster have been read. */
  readonly onProgress?: (intervals: number) => void;
}

/** A question that cannot be answered as it was put. `status` is for HTTP. */
export class HistoryError extends Error {
  constructor(
    message: string,
    readonly status: 400 | 404 | 409 = 400,
  ) {
    super(message);
  }
}

export async function readIntervals(
  source: HistorySource,
  filter: Filter,
): Promise<{ intervals: Interval[]; warnings: string[] }> {
  const intervals: Interval[] = [];
  const take = (interval: Interval): void => {
    if (intervals.push(interval) > MOST_INTERVALS)
      throw new HistoryError(
        `over ${MOST_INTERVALS} intervals match; ask for less time, or one node or claim`,
      );
  };
  const { rows, warnings } = await read(source, filter, take, (snapshot) =>
    snapshot.intervals(filter, MOST_INTERVALS + 1),
  );
  rows.forEach(take);
  const byId = new Intl.Collator('en', { numeric: true });
  return { intervals: intervals.sort((a, b) => a.start - b.start || byId.compare(a.id, b.id)), warnings };
}

/** `cuts` run from the filter's start to its end. */
export async function readTotals(
  source: HistorySource,
  filter: Filter,
  cuts: readonly number[],
  detail: Detail,
): Promise<{ totals: Total[]; warnings: string[] }> {
  const [totals, now] = [new Totals(cuts, detail), wholeSecond(source.clock.now())];
  const check = (size: number): void => {
    if (size > MOST_TOTALS)
      throw new HistoryError(
        `that makes over ${MOST_TOTALS} sums; ask for less time, less detail or one namespace`,
      );
  };
  const take = (interval: Interval): void => {
    totals.add(interval, now);
    check(totals.size);
  };
  const { rows, warnings } = await read(source, filter, take, (snapshot) =>
    snapshot.bundles(filter, totals, MOST_TOTALS + 1),
  );
  check(rows.length);
  for (const bundle of rows) {
    totals.addBundle(bundle);
    check(totals.size);
  }
  return { totals: totals.values().filter(({ gpuSeconds }) => gpuSeconds > 0), warnings };
}

/** Gives `take` each interval that matches and that the database does not have. `rows` are the database's. */
async function read<Row>(
  source: HistorySource,
  filter: Filter,
  take: (interval: Interval) => void,
  query: (snapshot: Snapshot) => Promise<Row[]>,
): Promise<{ rows: Row[]; warnings: string[] }> {
  const { database } = source;
  const inCluster: Interval[] = [];
  const { since, movedUntil } = await readCluster(
    source,
    filter,
    database ? (each) => inCluster.push(each) : take,
  );
  const hasMoved = timestamp(filter.from) < movedUntil;
  if (hasMoved && !database)
    throw new HistoryError(`the history until ${movedUntil} is in PostgreSQL; give --history-url`, 409);
  const table = await database?.read(
    async (snapshot) =>
      snapshot && { moved: await snapshot.has(inCluster.map(({ id }) => id)), rows: await query(snapshot) },
  );
  if (hasMoved && !table)
    throw new HistoryError('the database of --history-url has no history; give the one that serve uses', 409);
  for (const interval of inCluster) if (!table?.moved.has(interval.id)) take(interval);
  return { rows: table?.rows ?? [], warnings: warningsOf(filter, since) };
}

function warningsOf(filter: Filter, since: string): string[] {
  if (since === '') return ['no use has been recorded yet'];
  return timestamp(filter.from) < since
    ? [`the history begins at ${since}; use before that may be missing`]
    : [];
}

async function readCluster(
  { api, clock, onProgress }: HistorySource,
  { from, to, namespace, name, node }: Filter,
  take: (interval: Interval) => void,
): Promise<{ since: string; movedUntil: string }> {
  const now = clock.now();
  const offer = (interval: Interval): void => {
    const { start, end = Math.max(now, start) + 1 } = interval;
    const isAsked =
      (namespace ?? interval.namespace) === interval.namespace &&
      (name ?? interval.name) === interval.name &&
      (node ?? interval.node) === interval.node;
    if (isAsked && start < to && end > from && end > start) take(interval);
  };
  const carried = new Map<string, Interval>();
  let [since, movedUntil, count] = ['', '', 0];
  try {
    for (const object of await listAll(api, GPU_CLAIMS, { namespace })) {
      const claim = claimView(object, 0);
      for (const interval of endedIfCancelled(claim, claim).intervals) carried.set(interval.id, interval);
    }
    for await (const page of eachPage(api)) {
      if (page.since > since) since = page.since;
      if (page.movedUntil && page.movedUntil > movedUntil) movedUntil = page.movedUntil;
      for (const interval of intervalsIn(page)) {
        if (!carried.has(interval.id)) offer(interval);
        else if (!isOpen(interval)) carried.set(interval.id, interval);
      }
      onProgress?.((count += page.intervals?.length ?? 0));
    }
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    throw new HistoryError(
      'no history is kept; install its CRD with: gpu-ledger crds | kubectl apply -f -',
      404,
    );
  }
  carried.forEach(offer);
  return { since, movedUntil };
}

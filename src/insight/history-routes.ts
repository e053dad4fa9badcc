// GET /usage and /history. Each reads the history afresh, so any replica answers.
import { type Request, type Response, Router } from 'express';
import pLimit from 'p-limit';
import { intervalOnWire } from '../api/intervals.js';
import { ApiError } from '../kube/api.js';
import { billOf } from '../usage/billing/bill.js';
import { billCsv, intervalsCsv } from '../usage/billing/csv.js';
import { readTime } from '../usage/billing/period.js';
import { readHistoryQuestion, readUsageQuestion, totalsFor } from '../usage/billing/question.js';
import { DatabaseError } from '../usage/history/database.js';
import { HistoryError, type HistorySource, readIntervals } from '../usage/history/read.js';
import { named, send } from './http.js';

const MOST_WAITING = 8;
const UNREADABLE = 'the history cannot be read now; try again, or ask an operator';
const SHARED = ['month', 'from', 'to', 'timezone', 'namespace', 'node'] as const;

function asked<Name extends string>(request: Request, ...names: Name[]): Partial<Record<Name, string>> {
  const values = named(request, ...names);
  if (names.some((name) => values[name]?.includes('\0')))
    throw new HistoryError('a parameter has a NUL character');
  return values;
}

function within<Asked>(namespace: string | undefined, values: Asked): Asked {
  return namespace === undefined ? values : { ...values, namespace };
}

function formatOf(request: Request, ...others: string[]): string {
  const { format = 'json' } = asked(request, 'format');
  if (['json', ...others].includes(format)) return format;
  throw new HistoryError(`format must be json or ${others.join(' or ')}`);
}

/** `only` is a tenant's namespace. It takes the place of the query's. */
type Answer = (request: Request, response: Response, only?: string) => Promise<void>;

export function historyRoutes(source: HistorySource): Router {
  const { usage, history } = historyAnswers(source);
  return Router({ strict: true })
    .get('/usage', (request, response) => usage(request, response))
    .get('/history', (request, response) => history(request, response));
}

/** Each call has a queue of its own. */
export function historyAnswers(source: HistorySource): Record<'usage' | 'history', Answer> {
  // This process also answers the scheduler, so it reads for one caller at a time.
  const limit = pLimit(1);
  const inTurn =
    (answer: Answer): Answer =>
    async (request, response, only) => {
      if (limit.pendingCount >= MOST_WAITING) {
        response.status(429).set('Retry-After', '5').json({ Error: 'too many are reading the history' });
        return;
      }
      try {
        await limit(() => (request.socket.destroyed ? undefined : answer(request, response, only)));
      } catch (error) {
        if (!(error instanceof DatabaseError || error instanceof ApiError)) throw error;
        // It may name the database's host, or quote another namespace's row.
        response.status(503).json({ Error: only === undefined ? error.message : UNREADABLE });
      }
    };

  const usage: Answer = async (request, response, only) => {
    const question = readUsageQuestion(within(only, asked(request, ...SHARED, 'by')), source.clock.now());
    const format = formatOf(request, 'csv', 'totals');
    const splits = asked(request, 'split').split?.split(',') ?? [];
    const { totals, warnings } = await totalsFor(
      source,
      question,
      splits.map((text) => readTime('split', text, 'UTC')),
    );
    // For `usage --url`, which has the prices.
    if (format === 'totals') send(response, 'json', JSON.stringify({ totals, warnings }));
    else if (format === 'json')
      send(response, 'json', JSON.stringify({ ...billOf(question, totals), warnings }));
    else
      send(
        response.attachment('gpu-usage.csv'),
        'csv',
        billCsv(billOf(question, totals), question.by, false),
      );
  };

  const history: Answer = async (request, response, only) => {
    const filter = readHistoryQuestion(
      within(only, asked(request, ...SHARED, 'at', 'claim')),
      source.clock.now(),
    );
    const format = formatOf(request, 'csv');
    const read = await readIntervals(source, filter);
    const intervals = read.intervals.map(intervalOnWire);
    if (format === 'json') send(response, 'json', JSON.stringify({ ...read, intervals }));
    else send(response.attachment('gpu-history.csv'), 'csv', intervalsCsv(intervals));
  };

  return { usage: inTurn(usage), history: inTurn(history) };
}

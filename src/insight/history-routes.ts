// GET /usage and /history. Each reads the history afresh, so any replica answers.
import { type Request, type RequestHandler, type Response, Router } from 'express';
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
const SHARED = ['month', 'from', 'to', 'timezone', 'namespace', 'node'] as const;

function asked<Name extends string>(request: Request, ...names: Name[]): Partial<Record<Name, string>> {
  const values = named(request, ...names);
  if (names.some((name) => values[name]?.includes('\0')))
    throw new HistoryError('a parameter has a NUL character');
  return values;
}

function formatOf(request: Request, ...others: string[]): string {
  const { format = 'json' } = asked(request, 'format');
  if (['json', ...others].includes(format)) return format;
  throw new HistoryError(`format must be json or ${others.join(' or ')}`);
}

export function historyRoutes(source: HistorySource): Router {
  // This process also answers the scheduler, so it reads for one caller at a time.
  const limit = pLimit(1);
  const inTurn =
    (answer: (request: Request, response: Response) => Promise<void>): RequestHandler =>
    async (request, response) => {
      if (limit.pendingCount >= MOST_WAITING) {
        response.status(429).set('Retry-After', '5').json({ Error: 'too many are reading the history' });
        return;
      }
      try {
        await limit(() => (request.socket.destroyed ? undefined : answer(request, response)));
      } catch (error) {
        if (!(error instanceof DatabaseError || error instanceof ApiError)) throw error;
        response.status(503).json({ Error: error.message });
      }
    };

  const usage = async (request: Request, response: Response): Promise<void> => {
    const question = readUsageQuestion(asked(request, ...SHARED, 'by'), source.clock.now());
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

  const history = async (request: Request, response: Response): Promise<void> => {
    const filter = readHistoryQuestion(asked(request, ...SHARED, 'at', 'claim'), source.clock.now());
    const format = formatOf(request, 'csv');
    const read = await readIntervals(source, filter);
    const intervals = read.intervals.map(intervalOnWire);
    if (format === 'json') send(response, 'json', JSON.stringify({ ...read, intervals }));
    else send(response.attachment('gpu-history.csv'), 'csv', intervalsCsv(intervals));
  };

  return Router({ strict: true }).get('/usage', inTurn(usage)).get('/history', inTurn(history));
}

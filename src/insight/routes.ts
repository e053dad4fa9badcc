import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { type Request, Router } from 'express';
import { collectDefaultMetrics } from 'prom-client';
import type { Core } from '../core/core.js';
import type { KubeApi } from '../kube/api.js';
import { systemClock } from '../runtime/clock.js';
import { packagePath } from '../runtime/package.js';
import { explaining } from './explain/explain.js';
import { QuestionError } from './explain/explanation.js';
import { PARAMETERS, readQuestion } from './explain/question.js';
import { readJob } from './explain/read-job.js';
import { historyRoutes } from './history-routes.js';
import { named, send, sendJsonChunks, texts } from './http.js';
import { createMetrics, type Metrics } from './metrics/metrics.js';
import { Pacer } from './pacer.js';
import { type Narrowing, PAGED } from './report.js';
import { SharedAnswers } from './shared-answers.js';
import { jsonChunks } from './steps.js';
import { surveying } from './survey.js';

export interface Insight {
  /** GET /ledger, its page, /explain, /usage, /history and /metrics. An error with a `status` is the caller's mistake. */
  readonly router: Router;
  readonly observeVerb: Metrics['observeVerb'];
}

/** These gauges of prom-client are named like counters, and each repeats another. */
const MISNAMED = ['handles', 'requests', 'resources'].map((what) => `nodejs_active_${what}_total`);

/** `api` is only for reading a Job that somebody asks about. */
export function insightRoutes(core: Core, api: KubeApi): Insight {
  const pacer = new Pacer(systemClock);
  const [forReports, forSending, forExplanations, forScrapes] = [
    pacer.lane(),
    pacer.lane(),
    pacer.lane(),
    pacer.lane(),
  ];
  // Apart, so that a scrape does not wait behind reports, nor another question behind the reading of a Job.
  const [reports, explanations, jobs, scrapes] = [
    new SharedAnswers<Buffer[]>(),
    new SharedAnswers<string>(),
    new SharedAnswers<string>(),
    new SharedAnswers<string>(),
  ];
  const metrics = createMetrics(core);
  collectDefaultMetrics({ register: metrics.registry, eventLoopMonitoringPrecision: 100 });
  for (const name of MISNAMED) metrics.registry.removeSingleMetric(name);
  const folder = packagePath('assets', 'page');
  const assets = new Map(readdirSync(folder).map((file) => [file, readFileSync(`${folder}/${file}`)]));

  // The page's addresses are relative, so it must not be served below a trailing slash.
  const router = Router({ strict: true })
    .get('/', (_request, response) => response.redirect('ledger'))
    .get('/ledger/', (request, response) =>
      response.redirect(`../ledger${request.url.slice('/ledger/'.length)}`),
    )
    .get('/ledger', async (request, response) => {
      response.vary('Accept');
      if (request.accepts(['json', 'html']) === 'html') {
        send(response, 'html', assets.get('index.html'));
        return;
      }
      const narrowing = narrowingOf(request);
      const build = async (): Promise<Buffer[]> =>
        forReports(jsonChunks(await forReports(surveying(core, narrowing))));
      await sendJsonChunks(response, await reports.to(narrowing, build), forSending);
    })
    .get('/ledger/:file', ({ params: { file } }, response, next) => {
      if (assets.has(file)) send(response, extname(file), assets.get(file));
      else next();
    })
    .get('/explain', async (request, response) => {
      const question = readQuestion(named(request, ...PARAMETERS));
      const build = async (): Promise<string> =>
        JSON.stringify(
          await forExplanations(explaining(core.cluster, question, await readJob(api, question))),
        );
      const answers = question.kind === 'job' ? jobs : explanations;
      if (core.ready()) send(response, 'json', await answers.to(question, build));
      else response.status(503).json({ Error: `gpu-ledger has yet to read ${core.waitingFor().join(', ')}` });
    })
    .use(historyRoutes(core.history.source))
    .get('/metrics', async (_request, response) => {
      send(response, metrics.registry.contentType, await scrapes.to('', () => metrics.scrape(forScrapes)));
    });
  return { router, observeVerb: metrics.observeVerb };
}

function narrowingOf(request: Request): Narrowing {
  const [node, className, namespace, flagged] = texts(request, 'node', 'class', 'namespace', 'flagged');
  const [search] = texts(request, 'search');
  if (search && search.length > 253) throw new QuestionError(400, 'search must be at most 253 characters');
  if (!['true', 'false', '1', '0'].includes(flagged ?? 'false'))
    throw new QuestionError(400, 'flagged must be true or false');
  const whole = (name: string): number | undefined => {
    const [text] = texts(request, name);
    if (text !== undefined && !/^\d{1,9}$/.test(text))
      throw new QuestionError(400, `${name} must be a whole number`);
    return text === undefined ? undefined : Number(text);
  };
  return {
    node,
    class: className,
    namespace,
    search,
    flagged: flagged === 'true' || flagged === '1',
    limit: whole('limit'),
    offset: whole('offset'),
    offsets: Object.fromEntries(PAGED.map((list) => [list, whole(`${list}Offset`)])),
  };
}

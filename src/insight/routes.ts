import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { Router } from 'express';
import { collectDefaultMetrics } from 'prom-client';
import type { Core } from '../core/core.js';
import type { KubeApi } from '../kube/api.js';
import { systemClock } from '../runtime/clock.js';
import { packagePath } from '../runtime/package.js';
import { explaining } from './explain/explain.js';
import { PARAMETERS, readQuestion } from './explain/question.js';
import { readJob } from './explain/read-job.js';
import { historyRoutes } from './history-routes.js';
import { named, narrowingOf, send, sendJsonChunks } from './http.js';
import { createMetrics, type Metrics } from './metrics/metrics.js';
import { Pacer } from './pacer.js';
import { SharedAnswers } from './shared-answers.js';
import { jsonChunks } from './steps.js';
import { surveying } from './survey.js';
import { type TenantRoutes, tenantRoutes } from './tenant/routes.js';

export interface Insight {
  /** GET /ledger, its page, /explain, /usage, /history and /metrics. An error with a `status` is the caller's mistake. */
  readonly router: Router;
  readonly forTenants: TenantRoutes;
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
  // Apart, so that a scrape does not wait behind reports, nor another question behind a Job or a fleet's drain.
  const [reports, explanations, jobs, drains, scrapes] = [
    new SharedAnswers<Buffer[]>(),
    new SharedAnswers<Buffer[]>(),
    new SharedAnswers<Buffer[]>(),
    new SharedAnswers<Buffer[]>(),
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
      const build = async (): Promise<Buffer[]> =>
        forExplanations(
          jsonChunks(await forExplanations(explaining(core.cluster, question, await readJob(api, question)))),
        );
      const answers = question.kind === 'job' ? jobs : 'selector' in question ? drains : explanations;
      if (core.ready()) await sendJsonChunks(response, await answers.to(question, build), forSending);
      else response.status(503).json({ Error: `gpu-ledger has yet to read ${core.waitingFor().join(', ')}` });
    })
    .use(historyRoutes(core.history.source))
    .get('/metrics', async (_request, response) => {
      send(response, metrics.registry.contentType, await scrapes.to('', () => metrics.scrape(forScrapes)));
    });
  return { router, forTenants: tenantRoutes(core, api, pacer.lane()), observeVerb: metrics.observeVerb };
}

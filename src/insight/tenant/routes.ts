// The routes of a caller who may list one namespace's claims. They share no handler's queue or answer with the
// operator's, and a route that is not in this table is closed to tenants.
import type { Request, Response } from 'express';
import type { Core } from '../../core/core.js';
import type { KubeApi } from '../../kube/api.js';
import { QuestionError } from '../explain/explanation.js';
import { PARAMETERS, readQuestion } from '../explain/question.js';
import { readJob } from '../explain/read-job.js';
import { historyAnswers } from '../history-routes.js';
import { named, narrowingOf, sendJsonChunks } from '../http.js';
import type { Run } from '../pacer.js';
import { jsonChunks, type Steps } from '../steps.js';
import { explainingOwn, ownQuestion } from './explain.js';
import { type Own, ownPartOf } from './own.js';
import { surveyingOwn } from './survey.js';

/** `namespace` is the one that the caller's token was reviewed for. */
export type TenantRoute = (request: Request, response: Response, namespace: string) => Promise<void>;

/** By path. */
export type TenantRoutes = ReadonlyMap<string, TenantRoute>;

/** Of the questions under way. The first keeps one tenant from taking all of the second. */
const MOST_A_NAMESPACE = 4;
const MOST_IN_ALL = 64;

export function tenantRoutes(core: Core, api: KubeApi, run: Run): TenantRoutes {
  const { usage, history } = historyAnswers(core.history.source);

  async function answer(
    response: Response,
    namespace: string,
    build: (own: Own) => Steps<object>,
  ): Promise<void> {
    if (!core.ready()) {
      response.status(503).json({ Error: 'gpu-ledger is starting; try again' });
      return;
    }
    const own = await run(ownPartOf(core.cluster, namespace));
    await sendJsonChunks(response, await run(jsonChunks(await run(build(own)))), run);
  }

  const ledger: TenantRoute = (request, response, namespace) => {
    const narrowing = narrowingOf(request);
    return answer(response, namespace, (own) => surveyingOwn(own, narrowing));
  };

  const explain: TenantRoute = async (request, response, namespace) => {
    const question = ownQuestion(readQuestion({ ...named(request, ...PARAMETERS), namespace }));
    const job = await readJob(api, question);
    await answer(response, namespace, (own) => explainingOwn(own, question, job));
  };

  const underWay: string[] = [];
  const limited =
    (route: TenantRoute): TenantRoute =>
    async (request, response, namespace) => {
      const own = underWay.filter((other) => other === namespace);
      if (own.length >= MOST_A_NAMESPACE || underWay.length >= MOST_IN_ALL)
        throw new QuestionError(429, 'too many questions are under way; try again');
      underWay.push(namespace);
      try {
        await route(request, response, namespace);
      } finally {
        underWay.splice(underWay.indexOf(namespace), 1);
      }
    };

  const routes = { '/ledger': ledger, '/explain': explain, '/usage': usage, '/history': history };
  return new Map(Object.entries(routes).map(([path, route]) => [path, limited(route)]));
}

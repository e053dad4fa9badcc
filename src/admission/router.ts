import { type ErrorRequestHandler, type Request, type RequestHandler, type Response, Router } from 'express';
import { ApiError, type KubeApi } from '../kube/api.js';
import { type Log, messageOf } from '../runtime/runtime.js';
import type { Settings } from '../../policy/model/settings.js';
import { type Cache, type Judge, judgesOf } from './judges.js';
import { type AdmissionFlags, rulesOf } from './rules.js';
import { admissionReview, reply } from './wire.js';

/** Gives `answer` the parsed body, or rejects with an error that has a `status`. */
export type ReviewReader = (
  request: Request,
  response: Response,
  answer: (body: unknown) => Promise<void>,
) => Promise<void>;

export interface AdmissionParts {
  readonly api: KubeApi;
  readonly log: Log;
  readonly core: Cache;
  readonly settings: Settings;
  readonly flags: AdmissionFlags;
  readonly read: ReviewReader;
}

/** The webhooks. They write nothing, so any replica may answer, and to any caller. */
export function admissionRouter({ api, log, core, settings, flags, read }: AdmissionParts): Router {
  const rules = rulesOf(settings, flags);
  const judges = judgesOf(api, core, rules);

  const answer =
    (judge: Judge): RequestHandler =>
    (request, response) =>
      read(request, response, async (body) => {
        const parsed = admissionReview.safeParse(body);
        if (!parsed.success) {
          response.status(400).json({ error: 'send an AdmissionReview of a namespaced object, as JSON' });
          return;
        }
        const { uid, namespace, object } = parsed.data.request;
        const verdict = await judge(object, namespace);
        response.json(reply(uid, verdict, rules.enforce));
      });

  // An error status leaves the outcome to the webhook's failurePolicy.
  const fail: ErrorRequestHandler = (error: { status?: number }, request, response, next) => {
    if (response.headersSent) {
      next(error);
      return;
    }
    // Only the reader's status is about this request.
    const status = error instanceof ApiError ? 500 : (error.status ?? 500);
    if (status >= 500) log.warn('admission failed', { path: request.path, error });
    if (status === 429) response.set('Retry-After', '1');
    response.status(status).json({ error: messageOf(error) });
  };

  const hooks = Router()
    .post('/pods', answer(judges.pod))
    .post('/vmis', answer(judges.vmi))
    .post('/vm-claims', answer(judges.vmClaims))
    .post('/claims', answer(judges.claim))
    .post('/groups', answer(judges.group))
    .use(fail);
  return Router().use('/admission', hooks);
}

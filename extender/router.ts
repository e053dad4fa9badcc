import express, { type ErrorRequestHandler, type RequestHandler, type Response, Router } from 'express';
import type { Verbs } from '../policy/model/verbs.js';
import { answers, type Verb, VERBS } from './answers.js';
import { BadRequest, parseBody } from './json.js';

export interface ExtenderOptions<P> {
  readonly verbs: Verbs<P>;
  /** The largest body, in bytes. */
  readonly maxBody: number;
  /** Runs before a call's body is read, and may refuse the caller. */
  readonly guard?: RequestHandler;
  /** Runs with the unparsed body in `request.body`, and may answer in our place. */
  readonly divert?: RequestHandler;
  readonly onAnswer?: (verb: Verb, seconds: number) => void;
  /** Told of a verb that threw. */
  readonly onFault: (verb: Verb, error: unknown) => void;
}

const FAULT = 'gpu-ledger failed on this pod; see its log';

/** Leaves out what `response.json` adds (an ETag, a second pass over the headers): no caller uses it. */
function reply(response: Response, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify(body));
}

function bodyReader(maxBody: number): [RequestHandler, RequestHandler, ErrorRequestHandler] {
  const tooLarge = { Error: `the body is larger than ${maxBody} bytes; see --max-body` };
  return [
    // express.raw would read a body to its end before refusing it.
    (request, response, next) =>
      Number(request.headers['content-length']) > maxBody ? reply(response, 413, tooLarge) : next(),
    express.raw({ type: () => true, limit: maxBody, inflate: false }),
    (error: Error & { status?: number }, _request, response, next) => {
      if (error.status === undefined) next(error);
      else reply(response, error.status, error.status === 413 ? tooLarge : { Error: error.message });
    },
  ];
}

/** Serves `POST /filter`, `/prioritize`, `/preempt` and `/bind`. */
export function extenderRouter<P>(options: ExtenderOptions<P>): Router {
  const { guard, divert, onAnswer, onFault } = options;
  const answer = answers(options.verbs);
  const router = Router();
  for (const verb of VERBS) {
    const handle: RequestHandler = async (request, response) => {
      const start = performance.now();
      try {
        const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
        reply(response, 200, await answer[verb](parseBody(body)));
        onAnswer?.(verb, (performance.now() - start) / 1000);
      } catch (error) {
        if (error instanceof BadRequest) {
          reply(response, 400, { Error: error.message });
          return;
        }
        onFault(verb, error);
        // Only a 200's message reaches the pod's events, and only these two replies have room for one.
        reply(response, verb === 'filter' || verb === 'bind' ? 200 : 500, { Error: FAULT });
      }
    };
    router
      .route(`/${verb}`)
      .post(guard ?? [], ...bodyReader(options.maxBody), divert ?? [], handle)
      .all((_request, response) => reply(response.set('Allow', 'POST'), 405, { Error: 'use POST' }));
  }
  return router;
}

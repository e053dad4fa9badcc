import { Http2ServerRequest, Http2ServerResponse } from 'node:http2';
import express, { type ErrorRequestHandler, type Express, type RequestHandler, Router } from 'express';
import { ApiError } from '../kube/api.js';
import type { Log } from '../runtime/runtime.js';
import { type Handler, refuse } from './exchange.js';

/** `whyNotReady` gives undefined when we are ready. */
export function healthRouter(whyNotReady: () => string | undefined): Router {
  return Router()
    .get('/healthz', (_request, response) => {
      response.type('text').send('ok\n');
    })
    .get('/readyz', (_request, response) => {
      const reason = whyNotReady();
      response.status(reason === undefined ? 200 : 503);
      response.type('text').send(`${reason ?? 'ok'}\n`);
    });
}

/** Tries the handlers in order. Unlike express's own last resort, it never shows a caller a stack trace. */
export function createApp(handlers: readonly RequestHandler[], log: Log): Express {
  const onError: ErrorRequestHandler = (error: Error & { status?: number }, request, response, next) => {
    const { status = 500 } = error;
    const isCallers = status >= 400 && status < 500 && !(error instanceof ApiError);
    if (!isCallers) log.error('a request failed', { path: request.path, error });
    if (response.headersSent) next(error);
    else if (isCallers) refuse(response, status, error.message);
    else refuse(response, 500, 'gpu-ledger failed on this request; see its log');
  };
  return express()
    .disable('x-powered-by')
    .use(...handlers)
    .use((_request, response) => refuse(response, 404, 'no such route; try /ledger'))
    .use(onError);
}

/** The same for both versions of HTTP. */
export function createHandler(handlers: readonly RequestHandler[], log: Log): Handler {
  const [http1, http2] = [createApp(handlers, log), createApp(handlers, log)];
  // express gives each request and response its own prototypes, which extend those of HTTP/1.1.
  const rebase = <T extends object>(methods: T, base: object): T =>
    Object.create(base, Object.getOwnPropertyDescriptors(methods)) as T;
  Object.setPrototypeOf(http2.request, rebase(express.request, Http2ServerRequest.prototype));
  Object.setPrototypeOf(http2.response, rebase(express.response, Http2ServerResponse.prototype));
  return (request, response) =>
    ((request.httpVersionMajor === 2 ? http2 : http1) as Handler)(request, response);
}

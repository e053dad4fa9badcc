// `POST /filter`, `/prioritize`, `/preempt` and `/bind`. The whole cluster waits for these, so they bypass express.
import { getHeapStatistics } from 'node:v8';
import type { Verb } from '../../extender/answers.js';
import { BadRequest, heapFor } from '../../extender/json.js';
import { type ExtenderOptions, replies, verbAt } from '../../extender/replies.js';
import type { Pod } from '../api/objects.js';
import type { Log } from '../runtime/runtime.js';
import { Bodies } from './bodies.js';
import { type Guard, type Handler, refuse, type Request, type Response, sendJson } from './exchange.js';
import type { Forward } from './forward.js';

export interface VerbOptions extends Pick<ExtenderOptions<Pod>, 'verbs' | 'onAnswer'> {
  /** The largest body, in bytes. */
  readonly maxBody: number;
  readonly forward: Forward;
  readonly log: Log;
}

/** Gives a function that serves the verbs to those whom `guard` lets in, and leaves other paths to `rest`. */
export function verbHandlers(options: VerbOptions): (guard: Guard, rest: Handler) => Handler {
  const { maxBody, forward, log } = options;
  // The ledger needs the rest.
  const heap = getHeapStatistics().heap_size_limit / 4;
  const largest = Math.min(maxBody, Math.floor(heap / heapFor(1)));
  const advice = largest < maxBody ? ', which is all that the heap can parse' : '; see --max-body';
  const bodies = new Bodies({ largest, advice, largeHeap: heap });
  const onFault = (verb: Verb, error: unknown): void =>
    log.error(`${verb} failed`, { error, stack: (error as Error).stack });
  const reply = replies({ ...options, heap, onFault });

  async function serve(verb: Verb, request: Request, response: Response): Promise<void> {
    try {
      const { status, json } = await bodies.with(
        request,
        async (body) => (await forward(verb, body, request, response)) ?? reply(verb, body),
      );
      sendJson(response, status, json);
    } catch (error) {
      if (error instanceof BadRequest) {
        refuse(response, error.status, error.message);
      } else {
        onFault(verb, error);
        response.destroy();
      }
    }
  }

  return (guard, rest) => (request, response) => {
    const verb = verbAt(request.url ?? '');
    if (verb === undefined) {
      rest(request, response);
    } else if (request.method !== 'POST') {
      response.setHeader('allow', 'POST');
      refuse(response, 405, 'use POST');
    } else if (guard(request, response)) {
      void serve(verb, request, response);
    }
  };
}

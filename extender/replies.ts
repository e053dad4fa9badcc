// From the bytes of a call to those of its reply, whichever version of HTTP carries them.
import type { Verbs } from '../policy/model/verbs.js';
import { answers, type Verb, VERBS } from './answers.js';
import { BadRequest, parseBody } from './json.js';

export interface ExtenderOptions<P> {
  readonly verbs: Verbs<P>;
  /** The bytes of heap that one call may take. */
  readonly heap: number;
  readonly onAnswer?: (verb: Verb, seconds: number) => void;
  /** Told of a verb that threw. */
  readonly onFault: (verb: Verb, error: unknown) => void;
}

export interface Reply {
  readonly status: number;
  readonly json: string | Buffer;
}

const FAULT = 'gpu-ledger failed on this pod; see its log';

/** The verb that a URL names. As on the other routes, case, a trailing slash and a query do not matter. */
export function verbAt(url: string): Verb | undefined {
  const name = /^\/(\w+)\/?(?:\?|$)/.exec(url)?.[1]?.toLowerCase();
  return VERBS.find((verb) => verb === name);
}

/** The function that it returns never rejects. */
export function replies<P>(options: ExtenderOptions<P>): (verb: Verb, body: Buffer) => Promise<Reply> {
  const { heap, onAnswer, onFault } = options;
  const answer = answers(options.verbs);
  return async (verb, body) => {
    const start = performance.now();
    try {
      const json = JSON.stringify(await answer[verb](parseBody(body, heap)));
      onAnswer?.(verb, (performance.now() - start) / 1000);
      return { status: 200, json };
    } catch (error) {
      if (error instanceof BadRequest)
        return { status: error.status, json: JSON.stringify({ Error: error.message }) };
      onFault(verb, error);
      // Only a 200's message reaches the pod's events, and only these two replies have room for one.
      const status = verb === 'filter' || verb === 'bind' ? 200 : 500;
      return { status, json: JSON.stringify({ Error: FAULT }) };
    }
  };
}

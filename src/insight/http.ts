// How the routes read a query and send an answer.
import type { Request, Response } from 'express';
import { QuestionError } from './explain/explanation.js';

const HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
};

/** Unlike express's `send`, it does not hash megabytes for an ETag that `no-store` makes useless. */
export function send(response: Response, type: string, body: string | Buffer | undefined): void {
  response.set(HEADERS).type(type).end(body);
}

/** An empty parameter, as a form sends it, is an absent one. */
export function texts({ query }: Request, ...names: string[]): (string | undefined)[] {
  return names.map((name) => {
    const value = query[name] ?? '';
    if (typeof value !== 'string') throw new QuestionError(400, `give ${name} only once`);
    return value || undefined;
  });
}

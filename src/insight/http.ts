// How the routes read a query and send an answer.
import type { Request, Response } from 'express';
import { QuestionError } from './explain/explanation.js';
import type { Run } from './pacer.js';
import { type Narrowing, PAGED } from './report.js';
import { step } from './steps.js';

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

/** Sends a long answer as fast as the caller takes it and the pacer allows: encrypting it is work too. */
export async function sendJsonChunks(response: Response, chunks: readonly Buffer[], run: Run): Promise<void> {
  const { socket } = response.req;
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  response.set(HEADERS).set('Content-Length', String(length)).type('json');
  for (const chunk of response.req.method === 'HEAD' ? [] : chunks) {
    if (socket.destroyed) return;
    await new Promise((resolve) => void run(step(() => response.write(chunk, resolve))).catch(resolve));
  }
  response.end();
}

/** An empty parameter, as a form sends it, is an absent one. */
function texts({ query }: Request, ...names: string[]): (string | undefined)[] {
  return names.map((name) => {
    const value = query[name] ?? '';
    if (typeof value !== 'string') throw new QuestionError(400, `give ${name} only once`);
    return value || undefined;
  });
}

/** The same, by name. */
export function named<Name extends string>(
  request: Request,
  ...names: Name[]
): Partial<Record<Name, string>> {
  const values = texts(request, ...names);
  return Object.fromEntries(names.map((name, index) => [name, values[index]])) as Partial<
    Record<Name, string>
  >;
}

export function narrowingOf(request: Request): Narrowing {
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

import type { IncomingMessage } from 'node:http';
import { SLICE_MS } from '../runtime/slices.js';
import { ApiError } from './api.js';

/** The API server's `Status` object. */
export interface Status {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly retryAfterSeconds?: number };
}

const LONGEST_QUOTE = 200;

export function statusError({ code = 500, reason = '', message, details }: Status): ApiError {
  const seconds = details?.retryAfterSeconds;
  return new ApiError(
    code,
    reason,
    message ?? `HTTP ${code}`,
    seconds === undefined ? undefined : seconds * 1000,
  );
}

/** Iterating over the stream would cost several promises and listeners more, for each chunk. */
function eachChunk(response: IncomingMessage, onChunk: (text: string) => void): Promise<void> {
  return new Promise((resolve, reject: (error: Error) => void) => {
    const onClose = (): void => {
      if (!response.readableEnded) reject(response.errored ?? new Error('the answer was cut short'));
    };
    if (response.destroyed) onClose();
    // The stream's decoder holds back a character that is split between two chunks.
    response.setEncoding('utf8').on('end', resolve).on('error', reject).on('close', onClose);
    response.on('data', (text: string) => {
      try {
        if (!response.destroyed) onChunk(text);
      } catch (error) {
        reject(error as Error);
        response.destroy();
      }
    });
  });
}

export async function readText(response: IncomingMessage): Promise<string> {
  let whole = '';
  await eachChunk(response, (text) => (whole += text));
  return whole;
}

/** Calls `onLine` for each whole line. A last line that was cut short is dropped. */
export function readLines(response: IncomingMessage, onLine: (line: string) => void): Promise<void> {
  let [partial, busyMs] = ['', 0];
  return eachChunk(response, (text) => {
    const began = performance.now();
    const lines = text.split('\n');
    lines[0] = partial + (lines[0] ?? '');
    partial = lines.pop() ?? '';
    for (const line of lines) if (line) onLine(line);
    // Node would hand over megabytes of a burst before anything else has its turn.
    if ((busyMs += performance.now() - began) < SLICE_MS) return;
    busyMs = 0;
    response.pause();
    setImmediate(() => response.resume());
  });
}

/** The error that a failed answer describes. A proxy's need not be a `Status`. */
export async function readError(response: IncomingMessage): Promise<ApiError> {
  const code = response.statusCode ?? 0;
  const text = await readText(response);
  const quote = text.replace(/\s+/g, ' ').trim().slice(0, LONGEST_QUOTE);
  const status = parseStatus(text) ?? { message: quote ? `HTTP ${code}: ${quote}` : `HTTP ${code}` };
  const retryAfterSeconds = Number(response.headers['retry-after']);
  return statusError({ ...status, code, ...(retryAfterSeconds >= 0 && { details: { retryAfterSeconds } }) });
}

function parseStatus(text: string): Status | undefined {
  try {
    const value = JSON.parse(text) as (Status & { kind?: string }) | null;
    return value?.kind === 'Status' ? value : undefined;
  } catch {
    return undefined;
  }
}

// Reads bodies within a budget, so that no number of callers can fill the memory.
import { BadRequest, countValues, heapFor, parseJson } from '../../extender/json.js';
import type { ReviewReader } from '../admission/router.js';
import type { Request, Response } from './exchange.js';

export interface BodyLimits {
  /** Of one body, in bytes. */
  readonly largest: number;
  /** Ends the message for a larger one. */
  readonly advice?: string;
  /** The heap that all large bodies may take at one time. */
  readonly largeHeap: number;
}

/** What one call has of the budget. */
interface Share {
  /** Throws if there is no room for that much. */
  growTo(heap: number): void;
  release(): void;
}

const MIB = 2 ** 20;
/** A body that takes more heap is large. This covers an ordinary review, and the names of 5,000 nodes. */
const SMALL = MIB;
/** What a call takes however short its body. */
const LEAST = 16 * 1024;
/** Small bodies have room of their own, which large ones cannot take. One address gets half of it. */
const SMALL_HEAP = 48 * MIB;

export class Bodies {
  #large = 0;
  #small = 0;
  readonly #smallFrom = new Map<string, number>();

  constructor(private readonly limits: BodyLimits) {}

  /** Gives `use` the body, and keeps its share until `use` has ended. Rejects with a `BadRequest`. */
  async with<T>(request: Request, use: (body: Buffer, share: Share) => Promise<T>): Promise<T> {
    const share = this.#shareFor(request.socket.remoteAddress ?? '');
    try {
      return await use(await this.#read(request, share), share);
    } finally {
      share.release();
    }
  }

  #read(request: Request, share: Share): Promise<Buffer> {
    const { largest, advice = '' } = this.limits;
    const { 'content-encoding': encoding = 'identity', 'content-length': declared = 0 } = request.headers;
    const admit = (bytes: number): void => {
      if (bytes > largest) throw new BadRequest(`the body is larger than ${largest} bytes${advice}`, 413);
      share.growTo(Math.max(LEAST, heapFor(bytes)));
    };
    return new Promise((resolve, reject: (error: Error) => void) => {
      if (encoding.toLowerCase() !== 'identity') throw new BadRequest('content encoding unsupported', 415);
      admit(Number(declared));
      const chunks: Buffer[] = [];
      let size = 0;
      const onData = (chunk: Buffer): void => {
        try {
          admit((size += chunk.length));
          chunks.push(chunk);
        } catch (error) {
          // The rest flows on unread.
          request.off('data', onData);
          chunks.length = 0;
          reject(error as Error);
        }
      };
      const onClose = (): void => reject(new BadRequest('the body was cut short'));
      if (request.socket.destroyed) onClose();
      request.on('data', onData).on('close', onClose);
      request.on('end', () => {
        // HTTP/2 ends a stream that was reset, or has run out of time, as if it were whole.
        if ('stream' in request && (request.aborted || request.stream.headersSent)) return;
        request.off('close', onClose);
        resolve(Buffer.concat(chunks.splice(0)));
      });
    });
  }

  #shareFor(sender: string): Share {
    let held = 0;
    const book = (heap: number, sign: 1 | -1): void => {
      if (heap > SMALL) {
        this.#large += sign * heap;
        return;
      }
      this.#small += sign * heap;
      const own = (this.#smallFrom.get(sender) ?? 0) + sign * heap;
      if (own > 0) this.#smallFrom.set(sender, own);
      else this.#smallFrom.delete(sender);
    };
    const release = (): void => {
      book(held, -1);
      held = 0;
    };
    const growTo = (heap: number): void => {
      if (heap <= held) return;
      release();
      if (!this.#hasRoom(sender, heap))
        throw new BadRequest('too many bodies are being read; try again', 429);
      book((held = heap), 1);
    };
    return { growTo, release };
  }

  #hasRoom(sender: string, heap: number): boolean {
    if (heap > SMALL) return this.#large + heap <= this.limits.largeHeap;
    return this.#small + heap <= SMALL_HEAP && (this.#smallFrom.get(sender) ?? 0) + heap <= SMALL_HEAP / 2;
  }
}

/** The API server takes objects of up to 3 MiB. A pod has some hundred values. */
const REVIEW = { bytes: 4 * MIB, values: 100_000 };
/** The longest that an API server waits for a webhook. */
const REVIEW_MS = 30_000;

/** A review stays parsed while it is judged, so its values count too, until its answer has been taken. */
export function reviewReader(): ReviewReader {
  const bodies = new Bodies({ largest: REVIEW.bytes, largeHeap: 2 * heapFor(REVIEW.bytes, REVIEW.values) });
  return (request, response, answer) =>
    bodies.with(request, async (body, share) => {
      share.growTo(heapFor(body.length, countValues(body, REVIEW.values)));
      await answer(parseJson(body));
      await untilTaken(request, response);
    });
}

/** A caller that does not read its answer would keep that in memory. */
async function untilTaken({ socket }: Request, response: Response): Promise<void> {
  if (socket.destroyed) return;
  const isTaken = await new Promise<boolean>((resolve) => {
    const impatience = setTimeout(resolve, REVIEW_MS, false).unref();
    response.once('close', () => {
      clearTimeout(impatience);
      resolve(true);
    });
  });
  if (!isTaken) socket.destroy();
}

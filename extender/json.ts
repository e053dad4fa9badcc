/** A request that we will not answer. The message names the field or the limit at fault. */
export class BadRequest extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

/** Far more than any Kubernetes object has, and far less than overflows the stack in JSON.stringify. */
export const MAX_DEPTH = 1000;
/** Of one list or map. The longest that a scheduler sends has an entry for each node. */
const MAX_ENTRIES = 100_000;

// The text, the strings parsed from it and a reply that repeats them; then an empty object and its slot.
const HEAP_PER_BYTE = 4;
const HEAP_PER_VALUE = 80;

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** About how many bytes of heap it takes to parse and answer a body. */
export function heapFor(bytes: number, values = 0): number {
  return bytes * HEAP_PER_BYTE + values * HEAP_PER_VALUE;
}

/** Counts with a native search, and stops once past the limit. */
function occurrences(body: Buffer, byte: number): number {
  let count = 0;
  for (let at = body.indexOf(byte); at >= 0 && count <= MAX_DEPTH; at = body.indexOf(byte, at + 1)) count++;
  return count;
}

/** Refuses a body that is too deep, or has too long a list or too many values. Stops at the first excess. */
export function countValues(body: Buffer, most: number): number {
  const outer: number[] = [];
  let [values, entries] = [0, 0];
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      while (++at < body.length && body[at] !== QUOTE) if (body[at] === BACKSLASH) at++;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      entries = outer.pop() ?? 0;
    } else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (byte !== COMMA) {
        if (outer.push(entries) > MAX_DEPTH)
          throw new BadRequest(`the body is nested more than ${MAX_DEPTH} levels deep`);
        entries = 0;
      }
      if (++entries > MAX_ENTRIES)
        throw new BadRequest(`the body has a list or a map of more than ${MAX_ENTRIES} entries`, 413);
      if (++values > most) throw new BadRequest(`the body has more than ${most} values`, 413);
    }
  }
  return values;
}

export function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch (error) {
    throw new BadRequest(`the body is not JSON: ${(error as Error).message}`);
  }
}

/** Checks the limits first: parsing megabytes of brackets would take seconds and gigabytes. */
export function parseBody(body: Buffer, heap = Infinity): unknown {
  // A pod and some thousand names are too short and have too few brackets to pass a limit, and skip the scan.
  const isHarmless =
    body.length <= 2 * MAX_ENTRIES &&
    occurrences(body, OPEN_LIST) + occurrences(body, OPEN_OBJECT) <= MAX_DEPTH;
  if (!isHarmless) countValues(body, Math.floor((heap - heapFor(body.length)) / HEAP_PER_VALUE));
  return parseJson(body);
}

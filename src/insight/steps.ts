// Long computations as generators, which yield wherever the event loop may have a turn.

export type Steps<T> = Generator<void, T, void>;

/** Few enough that the costliest row of a report keeps a step near a millisecond. */
const BATCH = 100;
const RUN = 1000;

/** Runs to the end without a pause, for a command that has nothing else to do. */
export function finish<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Work that is short, or cannot be divided. */
export function* step<T>(work: () => T): Steps<T> {
  yield;
  return work();
}

/** Goes through the items that there were at the start. */
export function* each<T>(items: Iterable<T>, visit: (item: T) => void): Steps<void> {
  let count = 0;
  for (const item of [...items]) {
    if (count++ % BATCH === 0) yield;
    visit(item);
  }
}

/** What `make` gives for each item, less undefined. */
export function* collect<T, R>(items: Iterable<T>, make: (item: T) => R | undefined): Steps<R[]> {
  const results: R[] = [];
  yield* each(items, (item) => {
    const result = make(item);
    if (result !== undefined) results.push(result);
  });
  return results;
}

export function kept<T>(items: Iterable<T>, keeps: (item: T) => unknown): Steps<T[]> {
  return collect(items, (item) => (keeps(item) ? item : undefined));
}

/** A stable merge sort. */
export function* sorted<T>(items: readonly T[], compare: (a: T, b: T) => number): Steps<T[]> {
  yield;
  if (items.length <= RUN) return items.toSorted(compare);
  const half = items.length >> 1;
  const left = yield* sorted(items.slice(0, half), compare);
  const right = yield* sorted(items.slice(half), compare);
  const merged: T[] = [];
  let [l, r] = [0, 0];
  while (l < left.length && r < right.length) {
    const next = compare(left[l] as T, right[r] as T) <= 0 ? left[l++] : right[r++];
    if (merged.push(next as T) % RUN === 0) yield;
  }
  return merged.concat(left.slice(l), right.slice(r));
}

const CHUNK_LENGTH = 64 * 1024;

/** The bytes of `JSON.stringify(object)`, for an object whose lists may be long. */
export function* jsonChunks(object: object): Steps<Buffer[]> {
  const chunks: Buffer[] = [];
  let text = '{';
  const fields: [string, unknown][] = Object.entries(object).filter(([, value]) => value !== undefined);
  for (const [index, [key, value]] of fields.entries()) {
    text += `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
    if (!Array.isArray(value)) {
      text += JSON.stringify(value);
      continue;
    }
    text += '[';
    for (let at = 0; at < value.length; at += BATCH) {
      text += (at > 0 ? ',' : '') + JSON.stringify(value.slice(at, at + BATCH)).slice(1, -1);
      if (text.length >= CHUNK_LENGTH) {
        chunks.push(Buffer.from(text));
        text = '';
      }
      yield;
    }
    text += ']';
  }
  return [...chunks, Buffer.from(`${text}}`)];
}

// Long work is done in slices, between which requests are served and the Lease is renewed.
import { type Cancel, sleep } from './clock.js';
import type { Runtime } from './runtime.js';

export const SLICE_MS = 10;
const BETWEEN_SLICES_MS = 1;

export function sliceOf(runtime: Runtime): number {
  return runtime.sliceMs ?? SLICE_MS;
}

/** For work that comes in bits, however many of which may follow each other in one turn of the event loop. */
export class Slice {
  #current: { readonly began: number; readonly cancel: Cancel; readonly then: (() => void)[] } | undefined;

  constructor(private readonly runtime: Runtime) {
    runtime.signal.addEventListener('abort', () => this.#current?.cancel());
  }

  /** It begins one, if none has since timers last had their turn. */
  enter(): void {
    const { clock, signal } = this.runtime;
    if (this.#current || signal.aborted) return;
    const then: (() => void)[] = [];
    const cancel = clock.after(BETWEEN_SLICES_MS, () => {
      this.#current = undefined;
      for (const run of then) run();
    });
    this.#current = { began: clock.monotonic(), cancel, then };
  }

  get isOver(): boolean {
    const began = this.#current?.began ?? Infinity;
    return this.runtime.clock.monotonic() - began >= sliceOf(this.runtime);
  }

  /** Only while it `isOver`. */
  inTheNext(run: () => void): void {
    this.#current?.then.push(run);
  }
}

/** Calls `each` for every item, unless the runtime is stopped first. `items` is read as it goes. */
export async function inSlices<T>(
  runtime: Runtime,
  items: Iterable<T>,
  each: (item: T) => void,
): Promise<void> {
  const { clock, signal } = runtime;
  let began = clock.monotonic();
  for (const item of items) {
    if (signal.aborted) return;
    each(item);
    if (clock.monotonic() - began < sliceOf(runtime)) continue;
    await sleep(clock, BETWEEN_SLICES_MS, signal);
    began = clock.monotonic();
  }
}

/** Runs the writes to one object one after another, and those to different objects side by side. */
export class Locks {
  readonly #last = new Map<string, Promise<void>>();

  constructor(private readonly onFree: (key: string) => void) {}

  isTaken(key: string): boolean {
    return this.#last.has(key);
  }

  /** Takes the locks, or its place in their queues, until the function that it returns is called. */
  hold(keys: readonly string[]): () => void {
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    if (keys.length > 0) void this.exclusively(keys, () => released);
    return release;
  }

  /** It takes its place in every key's queue at once, so two callers cannot wait for each other. */
  async exclusively<R>(keys: readonly string[], work: () => Promise<R>): Promise<R> {
    const earlier = keys.flatMap((key) => this.#last.get(key) ?? []);
    let open = (): void => undefined;
    const mine = new Promise<void>((resolve) => (open = resolve));
    for (const key of keys) this.#last.set(key, mine);
    try {
      if (earlier.length > 0) await Promise.all(earlier);
      return await work();
    } finally {
      open();
      for (const key of keys) {
        if (this.#last.get(key) !== mine) continue;
        this.#last.delete(key);
        this.onFree(key);
      }
    }
  }
}

import { sleep, type Cancel } from '../runtime/clock.js';
import { messageOf, type Runtime } from '../runtime/runtime.js';
import { inSlices } from '../runtime/slices.js';
import { ApiError, hasStatus, type KubeApi, type Selection } from './api.js';
import { backoff } from './backoff.js';
import type { Kind, KubeObject } from './objects.js';
import { ViewStore, type Snapshot, type Viewer } from './view-store.js';

export interface InformerOptions<T extends KubeObject, V> extends Viewer<T, V> {
  readonly kind: Kind<T>;
  readonly selection?: Selection | undefined;
  /** Called when `state` or `brokenSince` changes. */
  readonly onState?: () => void;
}

/** `absent` means that the kind is not served, which is not the same as not yet read. */
export type InformerState = 'unread' | 'absent' | 'synced';

const PAGE_SIZE = 500;
const ABSENT_POLL_MS = 2000;
const RETRY = { maxMs: 2000 };
/** Watches are short, because their ending on time is the only proof that a quiet connection lives. */
const WATCH_SECONDS = { least: 15, spread: 5 };
const OVERDUE_MS = 5000;
/** The server accepts a watch first, and says only then that its version has expired. */
const PROBATION_MS = 200;

/** Lists and watches one kind until `runtime.signal` aborts, keeping a view of each object. */
export class Informer<T extends KubeObject, V> {
  readonly #store: ViewStore<T, V>;
  #state: InformerState = 'unread';
  #brokenSince: number | undefined;
  #lastError: Error | undefined;
  #lastAlive: number;
  #failures = 0;
  #mustList = true;
  /** Ends the watch or the pause under way. */
  #interrupt = new AbortController();
  readonly #awaitingList: (() => void)[] = [];
  readonly #awaitingFirstRead: (() => void)[] = [];

  constructor(
    private readonly api: KubeApi,
    private readonly runtime: Runtime,
    private readonly options: InformerOptions<T, V>,
  ) {
    this.#store = new ViewStore(options.kind.kind, options, runtime.log);
    this.#lastAlive = runtime.clock.now();
    runtime.signal.addEventListener('abort', () => this.#stop(), { once: true });
    void Promise.resolve().then(() => this.#run());
  }

  get state(): InformerState {
    return this.#state;
  }

  /** Since when changes may have been missed; undefined while they arrive. */
  get brokenSince(): number | undefined {
    return this.#brokenSince;
  }

  /** Why it is broken; undefined when it is only slow to list again. */
  get lastError(): Error | undefined {
    return this.#lastError;
  }

  get size(): number {
    return this.#store.size;
  }

  get(key: string): V | undefined {
    return this.#store.get(key);
  }

  values(): IterableIterator<V> {
    return this.#store.values();
  }

  entries(): IterableIterator<[string, V]> {
    return this.#store.entries();
  }

  /** Applies the result of our own write or read at once, unless the watch is already past it. */
  observe(object: T): void {
    if (!this.#stopped()) this.#store.observe(object);
  }

  /** Resolves once a list begun after this call has been applied, or on abort. */
  refresh(): Promise<void> {
    if (this.#stopped()) return Promise.resolve();
    this.#interrupt.abort();
    return new Promise((resolve) => this.#awaitingList.push(resolve));
  }

  /** Resolves once the kind has been read or found absent, or on abort. */
  settled(): Promise<void> {
    if (this.#stopped() || this.#state !== 'unread') return Promise.resolve();
    return new Promise((resolve) => this.#awaitingFirstRead.push(resolve));
  }

  async #run(): Promise<void> {
    while (!this.#stopped()) {
      const interrupt = (this.#interrupt = new AbortController());
      let pause: number;
      try {
        pause = await (this.#mustList || this.#awaitingList.length > 0
          ? this.#list()
          : this.#watch(interrupt));
      } catch (error) {
        pause = this.#fail(error);
      }
      if (pause > 0) await sleep(this.runtime.clock, pause, interrupt.signal);
    }
  }

  /** Like `#watch` and `#fail`, it returns how long to pause before the next request. */
  async #list(): Promise<number> {
    const served = this.#awaitingList.length;
    // Nothing is watched meanwhile, so the views age for as long as the pages take.
    const cancel = this.runtime.clock.after(OVERDUE_MS, () => {
      if (this.#state === 'synced') this.#break();
    });
    const read = await this.#readPages().finally(cancel);
    if (this.#stopped()) return 0;
    if (read) await this.#apply(this.#store.applyList(read.snapshot, read.version));
    else this.#store.clear();
    if (this.#stopped()) return 0;
    this.#mustList = !read;
    this.#alive(read ? 'synced' : 'absent');
    for (const wake of [...this.#awaitingFirstRead.splice(0), ...this.#awaitingList.splice(0, served)])
      wake();
    return read ? 0 : ABSENT_POLL_MS;
  }

  /** Nothing is decided on a first list before it is whole. A later one must not show half of what has changed. */
  async #apply(steps: Iterable<void>): Promise<void> {
    if (this.#state === 'unread') await inSlices(this.runtime, steps, () => undefined);
    else Array.from(steps);
  }

  async #readPages(): Promise<{ snapshot: Snapshot<V>; version: string } | undefined> {
    const { kind, selection } = this.options;
    const snapshot: Snapshot<V> = new Map();
    let next: string | undefined;
    try {
      for (;;) {
        const page = await this.api.list(kind, { ...selection, limit: PAGE_SIZE, continue: next });
        this.#store.stage(snapshot, page.items);
        next = page.continue;
        if (!next || this.#stopped()) return { snapshot, version: page.resourceVersion };
      }
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async #watch(interrupt: AbortController): Promise<number> {
    const { clock, random } = this.runtime;
    const { signal } = interrupt;
    const timeoutSeconds = WATCH_SECONDS.least + Math.floor(random() * WATCH_SECONDS.spread);
    const watch = { working: false, overdue: false };
    const confirm = (): void => {
      watch.working = true;
      this.#failures = 0;
      this.#alive();
    };
    const timers: Cancel[] = [
      clock.after(timeoutSeconds * 1000 + OVERDUE_MS, () => {
        watch.overdue = true;
        interrupt.abort();
      }),
    ];
    const onOpen = (): void => void timers.push(clock.after(PROBATION_MS, confirm));
    const from = { ...this.options.selection, resourceVersion: this.#store.position };
    try {
      await this.api.watch(this.options.kind, { ...from, timeoutSeconds, signal, onOpen }, (event) => {
        if (signal.aborted) return;
        this.#store.applyEvent(event);
        confirm();
      });
    } catch (error) {
      if (watch.working && !signal.aborted) this.#lastAlive = clock.now();
      // After these answers the version is of no use: expired, ahead of the server, or its kind gone.
      this.#mustList = hasStatus(error, 404, 410, 500, 504);
      if (!hasStatus(error, 404, 410)) throw error;
      return this.#failures++ === 0 ? 0 : backoff(this.#failures, random, RETRY);
    } finally {
      for (const cancel of timers) cancel();
    }
    if (watch.overdue) throw new ApiError(0, 'Timeout', 'the watch went silent');
    if (watch.working) this.#alive();
    else if (!signal.aborted) throw new ApiError(0, '', 'the watch ended as soon as it began');
    return 0;
  }

  #alive(state = this.#state): void {
    this.#lastAlive = this.runtime.clock.now();
    if (this.#stopped() || (state === this.#state && this.#brokenSince === undefined)) return;
    if (this.#lastError) this.runtime.log.info('watching again', { kind: this.options.kind.kind });
    this.#state = state;
    this.#brokenSince = this.#lastError = undefined;
    this.#announce();
  }

  #fail(error: unknown): number {
    const { log, random } = this.runtime;
    if (this.#stopped()) return 0;
    if (messageOf(error) !== this.#lastError?.message) {
      log.warn('cannot list or watch; retrying', { kind: this.options.kind.kind, error });
    }
    this.#lastError = error instanceof Error ? error : new Error(messageOf(error));
    this.#break();
    const asked = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
    return Math.max(asked, backoff(this.#failures++, random, RETRY));
  }

  #break(): void {
    if (this.#stopped() || this.#brokenSince !== undefined) return;
    this.#brokenSince = this.#lastAlive;
    this.#announce();
  }

  #announce(): void {
    try {
      this.options.onState?.();
    } catch (error) {
      this.runtime.log.error('cannot apply a change', { kind: this.options.kind.kind, error });
    }
  }

  #stopped(): boolean {
    return this.runtime.signal.aborted;
  }

  #stop(): void {
    this.#interrupt.abort();
    for (const wake of [...this.#awaitingFirstRead.splice(0), ...this.#awaitingList.splice(0)]) wake();
  }
}

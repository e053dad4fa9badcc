import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { allOf, isAwaited, staleAt, type Watches } from './watches.js';

/** Whether what the watches have shown is whole and recent enough to decide on. */
export class Freshness {
  #awaited: readonly string[];
  #stale: readonly string[] = [];
  #missing = '';
  #cancel: Cancel | undefined;
  readonly #listeners = new Set<() => void>();

  constructor(
    private readonly watches: Watches,
    private readonly runtime: Runtime,
    private readonly staleAfter: number,
  ) {
    this.#awaited = allOf(watches).map(({ kind }) => kind.kind);
    runtime.signal.addEventListener('abort', () => this.#cancel?.());
  }

  /** The kinds that have yet to be read. */
  get awaited(): readonly string[] {
    return this.#awaited;
  }

  /** The kinds whose watch has been broken for too long. */
  get stale(): readonly string[] {
    return this.#stale;
  }

  get isTrusted(): boolean {
    return this.#awaited.length + this.#stale.length === 0;
  }

  /** False while an advisory kind is served and we cannot tell what there is of it. */
  knows(kind: keyof Watches): boolean {
    const watch = this.watches[kind];
    return watch.informer.state !== 'unread' && this.runtime.clock.now() < staleAt(watch, this.staleAfter);
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** To be called whenever a watch changes state. */
  update(): void {
    const { clock, log, signal } = this.runtime;
    const all = allOf(this.watches);
    const essential = all.filter((watch) => watch.need !== 'advisory' && !isAwaited(watch));
    const wasStale = this.#stale.length > 0;
    this.#awaited = all.filter(isAwaited).map(({ kind }) => kind.kind);
    this.#stale = essential
      .filter((watch) => clock.now() >= staleAt(watch, this.staleAfter))
      .map(({ kind }) => kind.kind);
    if (!wasStale && this.#stale.length > 0)
      log.error('watches have been broken for too long; deciding nothing until they recover', {
        kinds: this.#stale,
      });
    if (wasStale && this.#stale.length === 0) log.info('watches have recovered');

    const missing = all
      .filter((watch) => isAwaited(watch) && watch.informer.state === 'absent')
      .map(({ kind }) => kind.kind)
      .join(', ');
    if (missing && missing !== this.#missing)
      log.warn(
        `waiting for ${missing} to be served; install the CRDs with: gpu-ledger crds | kubectl apply -f -`,
      );
    this.#missing = missing;

    this.#cancel?.();
    const next = Math.min(
      ...essential.map((watch) => staleAt(watch, this.staleAfter)).filter((time) => time > clock.now()),
    );
    if (next < Infinity && !signal.aborted)
      this.#cancel = clock.after(next - clock.now(), () => this.update());
    for (const listener of this.#listeners) listener();
  }

  /** Lists every kind afresh. An advisory one that cannot be listed is not waited for. */
  async catchUp(signal: AbortSignal): Promise<void> {
    await Promise.all(
      allOf(this.watches).map(async (watch) => {
        const { informer } = watch;
        let listed = false;
        void informer.refresh().then(() => {
          listed = true;
          this.update();
        });
        await this.until(
          () => listed || (watch.need === 'advisory' && informer.brokenSince !== undefined),
          signal,
        );
      }),
    );
  }

  /** Resolves once `holds` does, or when `signal` aborts. */
  until(holds: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!signal.aborted && !holds()) return;
        unsubscribe();
        signal.removeEventListener('abort', check);
        resolve();
      };
      const unsubscribe = this.subscribe(check);
      signal.addEventListener('abort', check);
      check();
    });
  }
}

// The one policy for every write of the engine.
//
//   the answer                         means                  so
//   404, or 409 to a conditional one   the object changed     read it, and let the caller decide again
//   401, 429, or a failed read         it was not carried out back off, look whether it is still wanted, repeat
//   none, or most 5xx                  it may land yet        repeat it as it is until that is settled
//   any other                          it is refused          back off for up to a minute, and say so once
//
// A 409 after which the object is as it was is a refusal too: a webhook may choose its own status code.
import { targetOf } from '../api/targets.js';
import { ApiError, hasStatus, isTransient, isUncertain } from '../kube/api.js';
import { backoff } from '../kube/backoff.js';
import type { EventRecorder } from '../kube/events.js';
import { FairShare } from '../kube/fair-share.js';
import { keyOf } from '../kube/objects.js';
import { sleep } from '../runtime/clock.js';
import { messageOf, type Runtime } from '../runtime/runtime.js';
import type { Backoffs } from './backoffs.js';
import type { Changes } from './changes.js';
import type { Store } from './store.js';
import type { Write } from './writes.js';

/** In each case a conditional write can no longer land. After `changed` the ledger has the newer state. */
export type Outcome =
  | { readonly is: 'written' | 'changed' | 'gone' | 'unwanted' }
  | { readonly is: 'refused'; readonly why: string };

export interface Sending {
  /** Asked before every attempt, unless an earlier one may yet land. */
  readonly isWanted: () => boolean;
  /** Whether it waits for no other write, as those of a bind do not. */
  readonly urgent?: boolean;
  /** Whether it goes ahead of its namespace's notes, as a placement does unasked. */
  readonly first?: boolean;
  /** How often a first refusal is repeated before it counts. A webhook's time-out always is once. */
  readonly repeats?: number;
}

interface Parts {
  readonly store: Store;
  readonly runtime: Runtime;
  readonly events: EventRecorder;
  readonly changes: Changes;
  readonly backoffs: Backoffs;
}

/** The API server gives up on a request after 60 s, so by then a write has landed or never will. */
export const LONGEST_REQUEST_MS = 65_000;
/** A write in doubt is repeated for about half a minute before we ask whether the fault is its own. */
const REPEATS_IN_DOUBT = 12;
/** Failures that may pass are reported after about half a minute, or sooner where a tenant is waiting. */
const QUIET_FAILURES = { ordinary: 10, withWarning: 4 };
const CHANGED = { is: 'changed' } as const;

/** Its methods reject only when the term has ended, which unwinds whoever is writing. */
export class Writer {
  /** So that a burst of decisions cannot crowd out a bind. */
  readonly #share = new FairShare<() => Promise<void>>(32, (work) => work());

  constructor(private readonly parts: Parts) {}

  async send(write: Write, sending: Sending): Promise<Outcome> {
    const { isWanted, repeats = 0 } = sending;
    const { store } = this.parts;
    const { verb, table, object, unconditional } = write;
    const isCurrent = (): boolean => unconditional === true || !store.isSuperseded(table, object);
    for (let attempt = 0; isCurrent(); attempt++) {
      const progress = { sent: false };
      const send = async (): Promise<Outcome> => {
        if (!isCurrent()) return CHANGED;
        if (!isWanted()) return { is: 'unwanted' };
        progress.sent = true;
        await write.send(store);
        return { is: 'written' };
      };
      try {
        if (write.prepare) await write.prepare(store, isWanted);
        return await this.#inTurn(write, sending, send);
      } catch (error) {
        if (unconditional && verb !== 'create' && hasStatus(error, 404)) return { is: 'gone' };
        const mayHaveLanded = progress.sent && !unconditional;
        if (mayHaveLanded && hasStatus(error, 404, 409)) return this.#learn(write, error);
        if (mayHaveLanded && isUncertain(error)) return this.#settle(write, sending, error);
        if (unconditional || isTransient(error)) await this.#backOff(write, attempt, error);
        else if (!(await this.#mayRepeat(write, attempt, repeats, error))) return this.#refused(write, error);
      }
    }
    return CHANGED;
  }

  async pause(attempt: number): Promise<void> {
    const { clock, random, signal } = this.parts.runtime;
    await sleep(clock, backoff(attempt, random), signal);
    signal.throwIfAborted();
  }

  #inTurn<R>(
    { verb, object, change }: Write,
    { urgent, first }: Sending,
    send: () => Promise<R>,
  ): Promise<R> {
    if (urgent) return send();
    return new Promise((resolve, reject) =>
      this.#share.add(
        object.namespace ?? '',
        () => send().then(resolve, reject),
        first ?? (verb === 'place' || change === 'evict'),
      ),
    );
  }

  async #mayRepeat(
    { verb, object }: Write,
    attempt: number,
    repeats: number,
    refusal: unknown,
  ): Promise<boolean> {
    const isFirst = this.parts.backoffs.retryAt(verb, object.uid) === undefined;
    if (!isFirst || attempt >= Math.max(repeats, Number(hasStatus(refusal, 500)))) return false;
    if (attempt > 0) await this.pause(attempt);
    return true;
  }

  /** No read can show that a write will not land. Only a conflict does, or time. */
  async #settle(write: Write, sending: Sending, first: unknown): Promise<Outcome> {
    const { store, changes, runtime } = this.parts;
    const { table, object } = write;
    const isSuperseded = (): boolean => store.isSuperseded(table, object);
    let [error, sentAt] = [first, runtime.clock.monotonic()];
    // While nothing can be read either, it is an outage, and we go on.
    for (let attempt = 0, failuresAlone = 0; failuresAlone < 2; attempt++) {
      this.#log(write, attempt, error);
      await this.pause(attempt);
      if (attempt >= REPEATS_IN_DOUBT)
        failuresAlone += await store.read(table, object).then(
          () => 1,
          () => 0,
        );
      if (isSuperseded()) return CHANGED;
      try {
        await this.#inTurn(write, sending, () => write.send(store));
        return { is: 'written' };
      } catch (next) {
        if (hasStatus(next, 404, 409)) return this.#learn(write, next);
        if (isUncertain(next)) sentAt = runtime.clock.monotonic();
        error = next;
      }
    }
    await changes.until(object.uid, isSuperseded, sentAt + LONGEST_REQUEST_MS - runtime.clock.monotonic());
    return this.#learn(write, error);
  }

  /** For a write that has failed, and can no longer land. */
  async #learn(write: Write, failure: unknown): Promise<Outcome> {
    const { store } = this.parts;
    const { table, object } = write;
    for (let attempt = 0; !store.isSuperseded(table, object); attempt++) {
      try {
        const { uid, resourceVersion } = (await store.read(table, object))?.metadata ?? {};
        if (uid !== object.uid) return { is: 'gone' };
        return resourceVersion === object.version ? this.#refused(write, failure) : CHANGED;
      } catch (error) {
        await this.#backOff(write, attempt, error);
      }
    }
    return CHANGED;
  }

  async #backOff(write: Write, attempt: number, error: unknown): Promise<void> {
    const { runtime, backoffs, changes, store } = this.parts;
    const { verb, table, object, unconditional } = write;
    if (!isTransient(error)) this.#refused(write, error);
    else if (attempt === QUIET_FAILURES[write.warning ? 'withWarning' : 'ordinary'])
      this.#report(write, error);
    else this.#log(write, attempt, error);
    const ms = isTransient(error)
      ? Math.max(backoff(attempt, runtime.random), (error instanceof ApiError && error.retryAfterMs) || 0)
      : (backoffs.retryAt(verb, object.uid) ?? 0) - runtime.clock.now();
    await changes.until(object.uid, () => !unconditional && store.isSuperseded(table, object), ms);
    runtime.signal.throwIfAborted();
  }

  #refused(write: Write, error: unknown): Outcome {
    this.parts.runtime.signal.throwIfAborted();
    if (this.parts.backoffs.record(write.verb, write.object.uid) === 1) this.#report(write, error);
    return { is: 'refused', why: messageOf(error) };
  }

  #report(write: Write, error: unknown): void {
    const kind = this.parts.store.kindOf(write.table);
    const { reason, message } = write.warning?.(messageOf(error)) ?? {
      reason: 'WriteRefused',
      message: `gpu-ledger cannot ${write.verb} this ${kind.kind}, and will try again: ${messageOf(error)}`,
    };
    this.parts.events.record(targetOf(kind, write.object), 'Warning', reason, message);
    this.#log(write, 0, error);
  }

  #log({ verb, table, object }: Write, attempt: number, error: unknown): void {
    const { runtime, store } = this.parts;
    const fields = { verb, kind: store.kindOf(table).kind, key: keyOf(object), error };
    if (!runtime.signal.aborted) runtime.log[attempt === 0 ? 'warn' : 'debug']('a write failed', fields);
  }
}

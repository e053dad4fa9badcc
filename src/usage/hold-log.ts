import { timestamp } from '../runtime/clock.js';
import type { LogFields, Runtime } from '../runtime/runtime.js';
import type { BilledClaim } from './billed-claim.js';

interface Seen {
  readonly claim: BilledClaim;
  /** Undefined while it holds nothing. */
  readonly startedAt: number | undefined;
}

/** Writes one line at each start and each end of a hold, whether or not records can be stored. */
export class HoldLog {
  readonly #seen = new Map<string, Seen>();
  readonly #termStart: number;

  constructor(private readonly runtime: Runtime) {
    this.#termStart = runtime.clock.now();
  }

  note(key: string, claim: BilledClaim | undefined): void {
    const { clock, log } = this.runtime;
    const earlier = this.#seen.get(key);
    const goesOn = claim?.holds === true && claim.uid === earlier?.claim.uid;
    if (earlier?.startedAt !== undefined) {
      if (goesOn && claim.count !== earlier.claim.count)
        log.info('hold resized', { ...fields(claim, earlier.startedAt), previousCount: earlier.claim.count });
      if (goesOn) return void this.#seen.set(key, { claim, startedAt: earlier.startedAt });
      const latest = claim?.uid === earlier.claim.uid ? claim : earlier.claim;
      const endedAt = latest.heldUntil ?? clock.now();
      const seconds = Math.max(0, Math.floor((endedAt - earlier.startedAt) / 1000));
      log.info('hold ended', {
        ...fields(earlier.claim, earlier.startedAt),
        endedAt: timestamp(endedAt),
        seconds,
      });
    }
    if (!claim) return void this.#seen.delete(key);

    const startedAt = claim.holds ? (claim.heldSince ?? clock.now()) : undefined;
    this.#seen.set(key, { claim, startedAt });
    if (startedAt === undefined) return;
    // The leader that bound an inherited hold has logged its start.
    const inherited = !earlier && startedAt <= this.#termStart;
    if (!inherited) log.info('hold started', fields(claim, startedAt));
  }
}

function fields({ namespace, name, uid, className, count }: BilledClaim, startedAt: number): LogFields {
  return { namespace, claim: name, uid, className, count, startedAt: timestamp(startedAt) };
}

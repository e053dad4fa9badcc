import type { Assignment, Reservation } from '../../policy/model/request.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Holders } from '../ledger/reservations.js';
import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

/** From a filter call to its bind. */
export const UNTIL_BIND_MS = 5000;
/** From a nudge to its bind: kube-scheduler may first sit out a back-off of 10 s. */
export const UNTIL_RETRY_MS = 12_000;

export function holdersOf({ claims, pod }: Pick<Assignment, 'claims' | 'pod'>): Holders {
  return { claims: claims.map(({ key }) => key), pod };
}

/** Reservations with no write behind them. No call says that a pod was given up, so they expire. */
export class AssumedReservations {
  /** One has no timer while room is being made for it. */
  readonly #timers = new Map<Reservation, Cancel | undefined>();

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Runtime,
  ) {
    runtime.signal.addEventListener('abort', () => {
      for (const reservation of this.#timers.keys()) ledger.release(reservation);
    });
    ledger.subscribe((event) => {
      if (event.of !== 'release') return;
      this.#timers.get(event.reservation)?.();
      this.#timers.delete(event.reservation);
    }, runtime.signal);
  }

  has(reservation: Reservation): boolean {
    return this.#timers.has(reservation);
  }

  /** Does nothing if a write is under way for the claims or the pod: that has its own reservation. */
  assume(
    assignment: Pick<Assignment, 'node' | 'cause' | 'claims' | 'pod' | 'grants'>,
    ms?: number,
  ): Reservation | undefined {
    const holders = holdersOf(assignment);
    if (
      this.runtime.signal.aborted ||
      this.ledger.reservations.overlapping(holders).some(({ assumed }) => !assumed)
    )
      return undefined;
    const reservation = this.ledger.reserve({
      node: assignment.node,
      cause: assignment.cause,
      grants: assignment.grants,
      assumed: true,
      ...holders,
    });
    this.#timers.set(reservation, undefined);
    if (ms !== undefined) this.expire(reservation, ms);
    return reservation;
  }

  expire(reservation: Reservation, ms: number): void {
    if (!this.ledger.reservations.has(reservation)) return void this.#timers.delete(reservation);
    const cancel = this.runtime.clock.after(ms, () => this.ledger.release(reservation));
    this.#timers.set(reservation, cancel);
  }

  isMakingRoomFor(holders: Holders): boolean {
    return this.ledger.reservations
      .overlapping(holders)
      .some((other) => this.has(other) && !this.#timers.get(other));
  }

  forget(holders: Holders): void {
    for (const other of this.ledger.reservations.overlapping(holders))
      if (this.#timers.get(other)) this.ledger.release(other);
  }
}

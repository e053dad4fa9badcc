import { type Claim, heldOn } from '../../../policy/model/objects.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Clock } from '../../runtime/clock.js';

export interface Meter {
  readonly namespace: string;
  readonly className: string;
  held: number;
  idle: number;
  heldSeconds: number;
  idleSeconds: number;
  readAt: number;
  changedAt: number;
}

/** Long enough for a scrape to see a meter's last value. */
const KEPT_MS = 3_600_000;

/** Adds up held and idle units over time, from one change of a claim to the next. */
export class GpuSeconds {
  readonly #meters = new Map<string, Meter>();
  #sweptAt: number;

  constructor(
    ledger: Ledger,
    private readonly clock: Clock,
  ) {
    this.#sweptAt = clock.monotonic();
    for (const claim of ledger.objects.claims.values()) this.#count(claim, 1);
    ledger.subscribe((change) => {
      if (change.of !== 'claims') return;
      this.#count(change.previous, -1);
      this.#count(change.next, 1);
      // Namespaces come and go also where nobody scrapes.
      if (clock.monotonic() - this.#sweptAt > KEPT_MS) this.read();
    });
  }

  read(): Readonly<Meter>[] {
    this.#sweptAt = this.clock.monotonic();
    for (const [key, meter] of this.#meters) {
      this.#advance(meter);
      if (meter.held === 0 && meter.readAt - meter.changedAt > KEPT_MS) this.#meters.delete(key);
    }
    return [...this.#meters.values()];
  }

  #count(claim: Claim | undefined, sign: number): void {
    if (!claim || heldOn(claim) === undefined) return;
    const { namespace, className, count, phase } = claim;
    const key = `${namespace}/${className}`;
    const zero = { held: 0, idle: 0, heldSeconds: 0, idleSeconds: 0, readAt: 0, changedAt: 0 };
    const meter = this.#meters.get(key) ?? { namespace, className, ...zero };
    this.#meters.set(key, meter);
    this.#advance(meter);
    meter.changedAt = meter.readAt;
    meter.held += sign * count;
    if (phase === 'Bound') meter.idle += sign * count;
  }

  #advance(meter: Meter): void {
    const now = this.clock.monotonic();
    const seconds = (now - meter.readAt) / 1000;
    meter.heldSeconds += meter.held * seconds;
    meter.idleSeconds += meter.idle * seconds;
    meter.readAt = now;
  }
}

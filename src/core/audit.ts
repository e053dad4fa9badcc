import type { Reservation } from '../../policy/model/request.js';
import { LONGEST_REQUEST_MS } from '../commit/writer.js';
import type { Ledger } from '../ledger/ledger.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

const EVERY_MS = 60_000;
/** About a millisecond of work, between which requests are served. */
const STEPS_AT_A_TIME = 200;

export interface Audit {
  /** How many recounts have been completed. */
  runs: number;
  /** The differences that they found. Like the next, anything but 0 is a bug of ours. */
  totalDrift: number;
  /** How often the resync found work that no event had brought up. */
  missedEvents: number;
}

/** Compares the ledger with a recount now and then, and puts it right. */
export function startAudit(
  ledger: Ledger,
  { clock, signal, log }: Runtime,
  isOwned: (reservation: Reservation) => boolean,
): Audit {
  const audit = { runs: 0, totalDrift: 0, missedEvents: 0 };
  // One that nobody owns may be of a term that is still starting or ending, but not for this long.
  const hasLeaked = (reservation: Reservation): boolean =>
    !isOwned(reservation) && clock.now() - reservation.since > 2 * LONGEST_REQUEST_MS;
  const pause = async (ms: number): Promise<boolean> => {
    await sleep(clock, ms, signal);
    return !signal.aborted;
  };
  const run = async (): Promise<void> => {
    while (await pause(EVERY_MS)) {
      let [steps, drift] = [0, 0];
      for (const found of ledger.recount(hasLeaked)) {
        drift += found;
        if (++steps % STEPS_AT_A_TIME === 0 && !(await pause(5))) return;
      }
      if (drift > 0) log.error('the ledger had drifted from a recount, and was put right', { drift });
      audit.runs++;
      audit.totalDrift += drift;
    }
  };
  run().catch((error: unknown) => log.error('the self-check stopped', { error }));
  return audit;
}

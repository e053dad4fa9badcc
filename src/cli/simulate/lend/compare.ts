import type { Lending } from '../../../../policy/model/objects.js';
import { byClass, type Fleet, hasIdlePeriods, type Order, rounded } from '../workload.js';
import { type Borrowers, replayLending, type Totals } from './replay.js';

/** Each hold and each job is an object in the ledger, and each job is scheduled. */
export const LEND_LIMITS = { gpus: 16_384, orders: 200_000, jobs: 10_000_000 };
const HOUR_MS = 3_600_000;

/** The percentages are of the fleet, as means from the first arrival to the last. Null if those are one instant. */
export interface Use {
  readonly inUsePercent: number | null;
  readonly ownersPercent: number | null;
  readonly borrowersPercent: number | null;
  /** The part of `borrowersPercent` whose work was lost. */
  readonly lostPercent: number | null;
  readonly refused: number;
  readonly starts: number;
  readonly delayedStarts: number;
  readonly longestDelaySeconds: number;
  readonly evictions: number;
  readonly borrowedGpuHours: number;
  readonly lostGpuHours: number;
}

/** How the nodes of one class are used, without lending and with it. */
export interface LendComparison extends Fleet {
  readonly className: string;
  readonly orders: number;
  readonly withIdlePeriods: number;
  readonly hours: number;
  readonly afterIdleSeconds: number;
  readonly noticeSeconds: number;
  readonly borrowers: {
    /** Null for always enough. */
    readonly number: number | null;
    readonly gpus: number;
    readonly durationSeconds: number;
    readonly checkpointEverySeconds: number | null;
  };
  readonly withoutLending: Use;
  readonly withLending: Use;
}

export function compareLending(
  workload: readonly Order[],
  fleetOf: (className: string) => Fleet,
  lending: Lending,
  borrowers: Borrowers,
): LendComparison[] {
  const classes = byClass(workload).map(([className, unsorted]) => {
    const orders = unsorted.sort((a, b) => a.arrival - b.arrival);
    const [fleet, span] = [fleetOf(className), (orders.at(-1)?.arrival ?? 0) - (orders[0]?.arrival ?? 0)];
    checkLimits(className || 'this one', fleet, span, borrowers);
    return { className, orders, fleet, span };
  });
  const { number, gpus, duration, checkpointEvery } = borrowers;
  return classes.map(({ className, orders, fleet, span }) => {
    const capacity = fleet.nodes * fleet.gpusPerNode * span;
    return {
      className,
      ...fleet,
      orders: orders.length,
      withIdlePeriods: orders.filter(hasIdlePeriods).length,
      hours: rounded(span / HOUR_MS),
      afterIdleSeconds: lending.afterIdle / 1000,
      noticeSeconds: lending.notice / 1000,
      borrowers: {
        number: number < Infinity ? number : null,
        gpus,
        durationSeconds: duration / 1000,
        checkpointEverySeconds: checkpointEvery === undefined ? null : checkpointEvery / 1000,
      },
      withoutLending: useOf(replayLending(orders, fleet, { ...borrowers, number: 0 }), capacity),
      withLending: useOf(replayLending(orders, { ...fleet, lending }, borrowers), capacity),
    };
  });
}

function checkLimits(name: string, { nodes, gpusPerNode }: Fleet, span: number, borrowers: Borrowers): void {
  if (nodes * gpusPerNode > LEND_LIMITS.gpus)
    throw new Error(
      `--lend takes at most ${LEND_LIMITS.gpus} GPUs in a class; ${name} has ${nodes * gpusPerNode}`,
    );
  const atOnce = Math.min(borrowers.number, nodes * Math.floor(gpusPerNode / borrowers.gpus));
  const jobs = Math.ceil((atOnce * span) / borrowers.duration);
  if (jobs > LEND_LIMITS.jobs)
    throw new Error(
      `--lend takes at most ${LEND_LIMITS.jobs} borrowers' jobs in a class; ${name} has time for ${jobs}. ` +
        'Raise --borrower-duration, or replay fewer orders',
    );
}

function useOf(totals: Totals, capacity: number): Use {
  const { owned, borrowed, lost, refused, starts, delayedStarts, longestDelay, evictions } = totals;
  const percent = (gpuMs: number): number | null => (capacity > 0 ? rounded((100 * gpuMs) / capacity) : null);
  return {
    inUsePercent: percent(owned + borrowed),
    ownersPercent: percent(owned),
    borrowersPercent: percent(borrowed),
    lostPercent: percent(lost),
    refused,
    starts,
    delayedStarts,
    longestDelaySeconds: Math.ceil(longestDelay / 1000),
    evictions,
    borrowedGpuHours: rounded(borrowed / HOUR_MS),
    lostGpuHours: rounded(lost / HOUR_MS),
  };
}

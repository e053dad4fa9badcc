import { byClass, type Fleet, type Order, rounded, sizeOf } from '../workload.js';
import type { ClaimKind } from './objects.js';
import { type Lane, replayWaiting } from './replay.js';

/** Each hold is a claim in the ledger, and each size in line is looked at whenever GPUs come free. */
export const WAIT_LIMITS = { gpus: 16_384, orders: 200_000, sizes: 64, runs: 8 };

export interface WaitOptions {
  readonly claims: ClaimKind;
  readonly nodesPerDomain?: number | undefined;
  readonly reserveAfter: readonly number[];
}

/** The times are of the orders that were placed, and null if none was. */
export interface Waits {
  readonly count: number;
  readonly replicas: number;
  readonly orders: number;
  readonly medianSeconds: number | null;
  readonly p95Seconds: number | null;
  readonly longestSeconds: number | null;
  /** Once the last order had arrived. */
  readonly waitingAtEnd: number;
  readonly neverPlaced: number;
}

export interface Run {
  /** Null for the run without earmarks. */
  readonly reserveAfterSeconds: number | null;
  readonly heldPercent: number;
  readonly moves: number;
  /** The smallest first. */
  readonly sizes: readonly Waits[];
}

/** How long the orders of one class wait, without earmarks and with them. */
export interface WaitComparison extends Fleet {
  readonly className: string;
  readonly nodesPerDomain: number;
  readonly claims: ClaimKind;
  readonly orders: number;
  /** The GPU-time that is asked for, over the fleet's from the first arrival to the last. Null if that is none. */
  readonly demandPercent: number | null;
  readonly runs: readonly Run[];
}

export function compareWaits(
  workload: readonly Order[],
  fleetOf: (className: string) => Fleet,
  { claims, nodesPerDomain = Infinity, reserveAfter }: WaitOptions,
): WaitComparison[] {
  const classes = byClass(workload);
  for (const [className, orders] of classes) checkLimits(className, orders, fleetOf(className));
  return classes.map(([className, unsorted]) => {
    const orders = unsorted.sort((a, b) => a.arrival - b.arrival);
    const fleet = fleetOf(className);
    const setup = { ...fleet, nodesPerDomain: Math.min(nodesPerDomain, fleet.nodes), claims };
    const runs = [undefined, ...reserveAfter].map((after): Run => {
      const { lanes, held, moves } = replayWaiting(orders, { ...setup, reserveAfter: after });
      const sizes = [...lanes.values()].map(waitsOf);
      return {
        reserveAfterSeconds: after === undefined ? null : after / 1000,
        heldPercent: rounded(100 * held),
        moves,
        sizes: sizes.sort((a, b) => a.count * a.replicas - b.count * b.replicas || a.replicas - b.replicas),
      };
    });
    return { className, ...setup, orders: orders.length, demandPercent: demandOn(fleet, orders), runs };
  });
}

function checkLimits(className: string, orders: readonly Order[], { nodes, gpusPerNode }: Fleet): void {
  const check = (has: number, most: number, what: string): void => {
    if (has > most)
      throw new Error(
        `--wait takes at most ${most} ${what} in a class; ${className || 'this one'} has ${has}`,
      );
  };
  check(nodes * gpusPerNode, WAIT_LIMITS.gpus, 'GPUs');
  check(new Set(orders.map(sizeOf)).size, WAIT_LIMITS.sizes, 'sizes of order');
}

function waitsOf({ orders, waits, waitingAtEnd }: Lane): Waits {
  const sorted = waits.toSorted((a, b) => a - b);
  const percentile = (percent: number): number | null => {
    const wait = sorted[Math.ceil((percent * sorted.length) / 100) - 1];
    return wait === undefined ? null : Math.round(wait / 1000);
  };
  const { count = 0, replicas = 1 } = orders[0]?.order ?? {};
  return {
    count,
    replicas,
    orders: orders.length,
    medianSeconds: percentile(50),
    p95Seconds: percentile(95),
    longestSeconds: percentile(100),
    waitingAtEnd,
    neverPlaced: orders.length - waits.length,
  };
}

/** A hold with no end counts until the last arrival. */
function demandOn({ nodes, gpusPerNode }: Fleet, orders: readonly Order[]): number | null {
  const [first, last] = [orders[0]?.arrival ?? 0, orders.at(-1)?.arrival ?? 0];
  const asked = orders.reduce(
    (sum, { count, replicas = 1, arrival, duration }) =>
      sum + count * replicas * (duration < Infinity ? duration : last - arrival),
    0,
  );
  return last > first ? rounded((100 * asked) / (nodes * gpusPerNode * (last - first))) : null;
}

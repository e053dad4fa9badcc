import { createHash } from 'node:crypto';
import type { Order, Period, Size } from './workload.js';

export type Mix = readonly (Size & { readonly weight: number })[];

export interface Recipe {
  readonly seed: number;
  readonly orders: number;
  readonly mix: Mix;
  /** The most GPUs that are wanted at once. No count of the mix may be larger. */
  readonly ceiling: number;
  /** The part of each day for which a hold is idle, from 0 to 1. */
  readonly idleShare: number;
}

const MEAN_DAYS = 3;
const DAY_MS = 86_400_000;

/**
 * A queue that is never empty: each order arrives as soon as enough of the earlier ones have ended for it to
 * fit under the ceiling. That keeps a fleet as full as it may be, which is the hard case. Times are in days.
 */
export function generateWorkload({ seed, orders, mix, ceiling, idleShare }: Recipe): Order[] {
  const random = randomFrom(seed);
  /** The one that ends first is last. */
  const live: { readonly end: number; readonly count: number }[] = [];
  let wanted = 0;
  let now = 0;
  return Array.from({ length: orders }, () => {
    const { count } = draw(mix, random());
    wanted += count;
    for (let ended; wanted > ceiling && (ended = live.pop()); wanted -= ended.count) now = ended.end;
    const duration = -MEAN_DAYS * Math.log(random());
    const end = now + duration;
    live.splice(live.findLastIndex((other) => other.end > end) + 1, 0, { end, count });
    return { className: '', arrival: now, duration, count, idle: nights(duration, idleShare, random()) };
  });
}

/**
 * Orders of a Poisson process, whatever became of the earlier ones. From the first to the last, the GPU-time that
 * they ask for is that of `wanted` GPUs. Times are in milliseconds.
 */
export function generateArrivals(
  { seed, orders, mix, idleShare }: Omit<Recipe, 'ceiling'>,
  wanted: number,
): Order[] {
  const random = randomFrom(seed);
  let [clock, gpuDays] = [0, 0];
  const drawn = Array.from({ length: orders }, (_, index) => {
    const { count, replicas = 1 } = draw(mix, random());
    const days = -MEAN_DAYS * Math.log(random());
    const idle = nights(days, idleShare, random())
      .filter(([from, to]) => from < to)
      .map(([from, to]): Period => [inMs(from), inMs(to)]);
    if (index > 0) clock -= Math.log(random());
    gpuDays += count * replicas * days;
    return { className: '', arrival: clock, duration: inMs(days), count, replicas, idle };
  });
  for (const order of drawn) order.arrival = inMs((order.arrival / (clock || 1)) * (gpuDays / wanted));
  return drawn;
}

/** An order of `generateWorkload`. Instants are rounded, not lengths, so one that came as another ended still does. */
export function inMilliseconds(order: Order): Order {
  const arrival = inMs(order.arrival);
  const offset = (days: number): number => inMs(order.arrival + days) - arrival;
  const idle = order.idle.map(([from, to]): Period => [offset(from), offset(to)]);
  return { ...order, arrival, duration: offset(order.duration), idle };
}

function inMs(days: number): number {
  return Math.round(days * DAY_MS);
}

function draw(mix: Mix, chance: number): Size {
  let left = chance * mix.reduce((sum, { weight }) => sum + weight, 0);
  return mix.find(({ weight }) => (left -= weight) < 0) ?? mix[0] ?? { count: 1 };
}

/** Each owner stops at a time of day of its own. */
function nights(duration: number, share: number, timeOfDay: number): Period[] {
  const periods: Period[] = [];
  for (let from = timeOfDay - 1; from < duration; from++) {
    if (from + share > 0) periods.push([Math.max(0, from), Math.min(duration, from + share)]);
  }
  return periods;
}

/** Marsaglia's xorshift, in (0, 1). Hashing sets neighbouring seeds far apart. */
function randomFrom(seed: number): () => number {
  let state = createHash('sha256').update(String(seed)).digest().readInt32BE() || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

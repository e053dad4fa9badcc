import { SimulatedFleet } from './fleet.js';
import type { Strategy } from './strategies.js';
import { type Fleet, type Order, rounded } from './workload.js';

export interface Outcome {
  /** Orders of any size, for any cause. */
  readonly refused: number;
  /** Large orders that arrived while the fleet as a whole had enough GPUs free. */
  readonly largeWithEnoughFree: number;
  /** Those of them that no one node could take. */
  readonly largeRefused: number;
  readonly largeRefusedPercent: number;
  /** Free GPUs in remainders too small for a large order. Like `heldPercent`, a mean over time. */
  readonly strandedGpus: number;
  readonly heldPercent: number;
  readonly moves: number;
}

/** Places each order as it arrives. One that is refused goes away; it does not wait. */
export function replay(orders: readonly Order[], fleet: Fleet, large: number, strategy: Strategy): Outcome {
  const holdings = new SimulatedFleet(fleet, large);
  const counts = { refused: 0, largeWithEnoughFree: 0, largeRefused: 0, moves: 0 };
  const overTime = { span: 0, free: 0, stranded: 0 };
  const events = eventsOf(orders);

  for (const [index, { time, order, ends }] of events.entries()) {
    const elapsed = time - (events[index - 1]?.time ?? time);
    overTime.span += elapsed;
    overTime.free += elapsed * holdings.free;
    overTime.stranded += elapsed * holdings.stranded;
    if (ends) {
      holdings.release(order);
      continue;
    }
    const enoughFree = holdings.free >= order.count;
    const placements = enoughFree ? strategy(order, holdings) : [];
    if (enoughFree && order.count >= large && order.count <= fleet.gpusPerNode) {
      counts.largeWithEnoughFree++;
      if (placements.length === 0) counts.largeRefused++;
    }
    if (placements.length === 0) counts.refused++;
    else if (endOf(order) > time) for (const each of placements) holdings.hold(each.order, each.node);
    counts.moves += Math.max(0, placements.length - 1);
  }

  const mean = (total: number, last: number): number => (overTime.span > 0 ? total / overTime.span : last);
  return {
    ...counts,
    largeRefusedPercent: rounded((100 * counts.largeRefused) / Math.max(1, counts.largeWithEnoughFree)),
    strandedGpus: rounded(mean(overTime.stranded, holdings.stranded)),
    heldPercent: rounded(
      100 - (100 * mean(overTime.free, holdings.free)) / (fleet.nodes * fleet.gpusPerNode),
    ),
  };
}

/**
 * What ends at an instant goes before what arrives then. Time stops at the last arrival: the fleet's emptying
 * after it says nothing about a strategy.
 */
function eventsOf(orders: readonly Order[]): { time: number; order: Order; ends: boolean }[] {
  const last = orders.reduce((latest, { arrival }) => Math.max(latest, arrival), -Infinity);
  const ends = orders.map((order) => ({ time: endOf(order), order, ends: true }));
  const arrivals = orders.map((order) => ({ time: order.arrival, order, ends: false }));
  return [...ends.filter(({ time }) => time <= last), ...arrivals].sort((a, b) => a.time - b.time);
}

function endOf({ arrival, duration }: Order): number {
  return arrival + duration;
}

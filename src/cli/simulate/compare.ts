import { type Outcome, replay } from './replay.js';
import { STRATEGIES } from './strategies.js';
import { byClass, type Fleet, hasIdlePeriods, type Order } from './workload.js';

/** How each strategy does with the orders of one class. */
export interface Comparison extends Fleet {
  readonly className: string;
  readonly orders: number;
  /** Orders for more GPUs than a node has, which every strategy refuses. */
  readonly oversized: number;
  readonly withIdlePeriods: number;
  /** The count from which an order is large. */
  readonly large: number;
  readonly strategies: readonly (Outcome & { readonly strategy: string })[];
}

/** Unless `largeFrom` says otherwise, the large orders of a class are the largest that a node can take. */
export function compare(
  workload: readonly Order[],
  fleetOf: (className: string) => Fleet,
  largeFrom?: number,
): Comparison[] {
  return byClass(workload).map(([className, orders]) => {
    const fleet = fleetOf(className);
    const possible = orders.filter(({ count }) => count <= fleet.gpusPerNode);
    const large = largeFrom ?? possible.reduce((most, { count }) => Math.max(most, count), 1);
    const strategies = Object.entries(STRATEGIES).map(([strategy, choose]) => ({
      strategy,
      ...replay(orders, fleet, large, choose),
    }));
    return {
      className,
      ...fleet,
      orders: orders.length,
      oversized: orders.length - possible.length,
      withIdlePeriods: orders.filter(hasIdlePeriods).length,
      large,
      strategies,
    };
  });
}

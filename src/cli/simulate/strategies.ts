// Ways to choose a node. The last two are the ledger's own, from policy/.
import { bestFit } from '../../../policy/best-fit.js';
import { makeRoom } from '../../../policy/make-room.js';
import { total, type Units } from '../../../policy/units.js';
import { isIdle, type Order } from './workload.js';

/** Each class is replayed on its own nodes, so one resource is enough. */
const RESOURCE = 'simulated/gpu';

export class SimulatedNode {
  readonly holds = new Set<Order>();
  #free: number;

  constructor(
    readonly name: string,
    gpus: number,
  ) {
    this.#free = gpus;
  }

  free(): number {
    return this.#free;
  }

  hold(order: Order): void {
    if (order.count > this.#free) throw new Error(`the policy overbooked ${this.name}`);
    this.holds.add(order);
    this.#free -= order.count;
  }

  release(order: Order): void {
    if (this.holds.delete(order)) this.#free += order.count;
  }
}

export interface Choice {
  readonly node: SimulatedNode;
  /** The holds that leave the node first. */
  readonly moves: readonly { readonly order: Order; readonly to: SimulatedNode }[];
}

export type Strategy = (order: Order, nodes: readonly SimulatedNode[]) => Choice | undefined;

/** The stock scheduler favours the node that is least used. */
const spread: Strategy = ({ count }, nodes) =>
  withoutMoves(bestFit(nodes, (node) => (node.free() >= count ? -node.free() : undefined)));

const tightest: Strategy = ({ count }, nodes) =>
  withoutMoves(bestFit(nodes, (node) => (node.free() >= count ? node.free() - count : undefined)));

const afterMoves: Strategy = ({ count, arrival }, nodes) => {
  const units = (amount: number): Units => ({ [RESOURCE]: amount });
  const clearance = makeRoom({
    targets: nodes.map((node) => ({ node, lacks: units(count - node.free()) })),
    idleOn: (node) =>
      [...node.holds]
        .filter((order) => isIdle(order, arrival))
        .map((order) => ({ order, units: units(order.count), accepts: () => true })),
    withRoom(wanted) {
      const least = total(wanted);
      return nodes.filter((node) => node.free() >= least);
    },
  });
  return (
    clearance && {
      node: clearance.node,
      moves: clearance.moves.map(({ set, to }) => ({ order: set.order, to })),
    }
  );
};

function withoutMoves(node: SimulatedNode | undefined): Choice | undefined {
  return node && { node, moves: [] };
}

export const STRATEGIES = {
  spread,
  'best-fit': tightest,
  'best-fit-with-moves': (order, nodes) => tightest(order, nodes) ?? afterMoves(order, nodes),
} satisfies Record<string, Strategy>;

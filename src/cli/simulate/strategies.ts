// Ways to choose a node. The last two are gpu-ledger's own, and the first keeps to its filters.
import { preFilter } from '../../../policy/fit/demand.js';
import { fits } from '../../../policy/fit/filters.js';
import type { NodeInfo } from '../../../policy/model/cluster.js';
import type { MakeRoom } from '../../../policy/model/request.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { schedule } from '../../../policy/plan/schedule.js';
import type { SimulatedFleet } from './fleet.js';
import { RESOURCE, SIMULATED } from './ledger.js';
import { isIdle, type Order } from './workload.js';

interface Placement {
  readonly order: Order;
  readonly node: string;
}

/** The holds that move, and then the order itself. Empty if it is refused. */
export type Strategy = (order: Order, fleet: SimulatedFleet) => readonly Placement[];

/** The stock scheduler favours the node that is least used. */
const spread: Strategy = (order, { cluster }) => {
  const demand = preFilter(cluster, orderRequest(SIMULATED, SIMULATED, order.count));
  if ('reason' in demand) return [];
  let emptiest: NodeInfo | undefined;
  for (const node of cluster.nodes())
    if (node.free(RESOURCE) > (emptiest?.free(RESOURCE) ?? order.count - 1) && fits(demand, node))
      emptiest = node;
  return emptiest ? [{ order, node: emptiest.name }] : [];
};

function scheduled(order: Order, fleet: SimulatedFleet, makeRoom?: MakeRoom): Placement[] {
  const { plan } = schedule(fleet.cluster, { ...orderRequest(SIMULATED, SIMULATED, order.count), makeRoom });
  if (!plan) return [];
  const moves = plan.moves.flatMap(({ claims, node }) =>
    claims.map((claim) => ({ order: fleet.orderOf(claim), node })),
  );
  return [...moves, { order, node: plan.assignment.node }];
}

export const STRATEGIES = {
  spread,
  'best-fit': (order, fleet) => scheduled(order, fleet),
  'best-fit-with-moves': (order, fleet) =>
    scheduled(order, fleet, { mayMove: (claim) => isIdle(fleet.orderOf(claim), order.arrival) }),
} satisfies Record<string, Strategy>;

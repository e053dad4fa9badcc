import type { Claim } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { claimView } from '../../api/views/claim.js';
import type { Ledger } from '../../ledger/ledger.js';
import { emptyFleet, RESOURCE, SIMULATED } from './ledger.js';
import type { Fleet, Order } from './workload.js';

/** Where each hold is, with running totals so that no step has to count the fleet. */
export class SimulatedFleet {
  readonly cluster: Cluster;
  readonly #ledger: Ledger;
  readonly #claims = new Map<Order, Claim>();
  readonly #orders = new Map<string, Order>();
  #granted = 0;
  /** Free GPUs in remainders too small for a large order. */
  stranded: number;

  constructor(
    { nodes, gpusPerNode }: Fleet,
    private readonly large: number,
  ) {
    ({ ledger: this.#ledger, cluster: this.cluster } = emptyFleet({ nodes, gpusPerNode }, () => 0));
    this.stranded = nodes * (gpusPerNode % large);
  }

  get free(): number {
    return this.cluster.totalFree(RESOURCE);
  }

  orderOf(claim: Claim): Order {
    return this.#orders.get(claim.uid) as Order;
  }

  /** Holds an order's GPUs on a node, moving them there if it has them. */
  hold(order: Order, nodeName: string): void {
    this.release(order);
    // Of equal holds the youngest moves, and here that stands for the one that has been on its node longest.
    const arrival = -++this.#granted;
    const metadata = { namespace: SIMULATED, name: String(arrival), uid: String(arrival) };
    const spec = { className: SIMULATED, count: order.count };
    const claim = claimView({ metadata, spec, status: { phase: 'Bound', nodeName } }, arrival);
    this.#claims.set(order, claim);
    this.#orders.set(claim.uid, order);
    this.#put(claim, claim);
  }

  release(order: Order): void {
    const claim = this.#claims.get(order);
    if (!claim) return;
    this.#claims.delete(order);
    this.#orders.delete(claim.uid);
    this.#put(claim, undefined);
  }

  #put({ key, node = '' }: Claim, claim: Claim | undefined): void {
    const free = (): number => this.cluster.node(node)?.free(RESOURCE) ?? 0;
    const before = free();
    this.#ledger.put('claims', key, claim);
    if (free() < 0) throw new Error(`the policy overbooked ${node}`);
    this.stranded += (free() % this.large) - (before % this.large);
  }
}

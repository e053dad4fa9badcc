// A made-up fleet in the real ledger, so that `simulate` gets the answers that a cluster would.
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Claim } from '../../../policy/model/objects.js';
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';
import { claimView, classView } from '../../api/views/claim.js';
import { nodeView } from '../../api/views/node.js';
import { clusterOf } from '../../ledger/cluster.js';
import { Ledger } from '../../ledger/ledger.js';
import type { Fleet, Order } from './workload.js';

/** Each class is replayed on its own nodes, so one name of each sort is enough. */
export const SIMULATED = 'simulated';
export const RESOURCE = 'simulated/gpu';

/** Where each hold is, with running totals so that no step has to count the fleet. */
export class SimulatedFleet {
  readonly cluster: Cluster;
  readonly #ledger = new Ledger(
    () => 0,
    (error) => {
      throw error;
    },
  );
  readonly #claims = new Map<Order, Claim>();
  readonly #orders = new Map<string, Order>();
  #granted = 0;
  /** Free GPUs in remainders too small for a large order. */
  stranded: number;

  constructor(
    { nodes, gpusPerNode }: Fleet,
    private readonly large: number,
  ) {
    const source = { devicePlugin: { resourceName: RESOURCE } };
    const spec = { vendor: SIMULATED, model: SIMULATED, mode: 'passthrough', source } as const;
    this.#ledger.put('classes', SIMULATED, classView({ metadata: { name: SIMULATED }, spec }, 0));
    const status = {
      allocatable: { [RESOURCE]: String(gpusPerNode) },
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    for (let index = 0; index < nodes; index++) {
      const name = `n${String(index).padStart(5, '0')}`;
      this.#ledger.put('nodes', name, nodeView({ metadata: { name }, status }));
    }
    this.stranded = nodes * (gpusPerNode % large);
    this.cluster = clusterOf(this.#ledger, {
      mayEvict: () => true,
      settings: DEFAULT_SETTINGS,
      now: () => 0,
      knows: () => true,
      retryAt: () => undefined,
      rejections: new Map(),
    });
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

// The usable node that lacks least of a demand.
import type { Demand } from '../../../policy/fit/demand.js';
import { fits, hasHostRoom, hasRoom } from '../../../policy/fit/filters.js';
import { type Shortage, shortageOf } from '../../../policy/fit/host.js';
import { shortfall } from '../../../policy/fit/room.js';
import { isLargeEnough } from '../../../policy/fit/unresolvable.js';
import type { NodeInfo } from '../../../policy/model/cluster.js';
import { collect, sorted, type Steps } from '../steps.js';

export interface Miss {
  readonly node: NodeInfo;
  readonly gpus: number;
  readonly host: readonly Shortage[];
  /** Of `host`, what the node would lack even if it were empty. */
  readonly tooSmall: readonly Shortage[];
}

export function* nearestNode(demand: Demand): Steps<Miss | undefined> {
  const { cluster, held } = demand;
  const isAway = ({ node }: Miss): number => Number(!held.has(node.name));
  const worst = ({ host }: Miss): number => Math.max(0, ...host.map(({ lacks, wanted }) => lacks / wanted));
  // Borrowers leave by themselves, so they make no node less near.
  const unlent = { ...demand, mindsBorrowers: false };
  const misses = yield* collect(cluster.nodes(), (node) => {
    if (!fits(unlent, node, [hasRoom, hasHostRoom])) return undefined;
    if (!isLargeEnough(demand, node)) return undefined;
    const miss = missOn(demand, node);
    return miss.gpus > 0 || miss.host.length > 0 ? miss : undefined;
  });
  const [nearest] = yield* sorted(
    misses,
    (a, b) =>
      a.tooSmall.length - b.tooSmall.length ||
      a.gpus - b.gpus ||
      (a.gpus === 0 ? isAway(a) - isAway(b) : 0) ||
      worst(a) - worst(b) ||
      (a.node.name < b.node.name ? -1 : 1),
  );
  return nearest;
}

function missOn(demand: Demand, node: NodeInfo): Miss {
  const missing = shortfall(demand, node);
  const gpus = Object.keys(demand.units).reduce((sum, resource) => sum + (missing[resource] ?? 0), 0);
  const host = Object.keys(demand.host).flatMap((resource) => shortageOf(demand, node, resource) ?? []);
  const tooSmall = host.filter(({ resource, wanted }) => wanted > node.allocatable(resource));
  return { node, gpus, host, tooSmall };
}

// The usable node that lacks least of a demand.
import type { Demand } from '../../../policy/fit/demand.js';
import { fits, hasHostRoom, hasRoom } from '../../../policy/fit/filters.js';
import { type Shortage, shortageOf } from '../../../policy/fit/host.js';
import { shortfall } from '../../../policy/fit/room.js';
import type { NodeInfo } from '../../../policy/model/cluster.js';

export interface Miss {
  readonly node: NodeInfo;
  readonly gpus: number;
  readonly host: readonly Shortage[];
  /** Of `host`, what the node would lack even if it were empty. */
  readonly tooSmall: readonly Shortage[];
}

export function nearestNode(demand: Demand): Miss | undefined {
  const { cluster, units, held } = demand;
  const isAway = ({ node }: Miss): number => Number(!held.has(node.name));
  const worst = ({ host }: Miss): number => Math.max(0, ...host.map(({ lacks, wanted }) => lacks / wanted));
  return [...cluster.nodes()]
    .filter((node) => fits(demand, node, [hasRoom, hasHostRoom]))
    .filter((node) => Object.entries(units).every(([resource, count]) => node.allocatable(resource) >= count))
    .map((node) => missOn(demand, node))
    .filter(({ gpus, host }) => gpus > 0 || host.length > 0)
    .sort(
      (a, b) =>
        a.tooSmall.length - b.tooSmall.length ||
        a.gpus - b.gpus ||
        (a.gpus === 0 ? isAway(a) - isAway(b) : 0) ||
        worst(a) - worst(b) ||
        (a.node.name < b.node.name ? -1 : 1),
    )[0];
}

function missOn(demand: Demand, node: NodeInfo): Miss {
  const missing = shortfall(demand, node);
  const gpus = Object.keys(demand.units).reduce((sum, resource) => sum + (missing[resource] ?? 0), 0);
  const host = Object.keys(demand.host).flatMap((resource) => shortageOf(demand, node, resource) ?? []);
  const tooSmall = host.filter(({ resource, wanted }) => wanted > node.allocatable(resource));
  return { node, gpus, host, tooSmall };
}

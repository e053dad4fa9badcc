import type { NodeInfo } from '../model/cluster.js';

/** So many members, all on nodes that have one value of a label. */
export interface Shape {
  readonly replicas: number;
  readonly topologyKey: string | undefined;
}

export const ALONE: Shape = { replicas: 1, topologyKey: undefined };

/** The nodes by domain, each in the order given. Without a key there is one; a node without the label is in none. */
export function domainsOf(nodes: Iterable<NodeInfo>, { topologyKey }: Shape): Map<string, NodeInfo[]> {
  const domains = new Map<string, NodeInfo[]>();
  for (const info of nodes) {
    const { labels } = info.node;
    if (topologyKey !== undefined && !Object.hasOwn(labels, topologyKey)) continue;
    const domain = topologyKey === undefined ? '' : (labels[topologyKey] ?? '');
    if (!domains.get(domain)?.push(info)) domains.set(domain, [info]);
  }
  return domains;
}

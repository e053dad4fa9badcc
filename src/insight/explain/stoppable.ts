// The cheapest way to room: a pod without a claim was promised nothing, so it goes before anybody's hold.
import { claimsCovering } from '../../../policy/claim/reclaim.js';
import type { Demand } from '../../../policy/fit/demand.js';
import { fits, hasRoom, OF_ROOM } from '../../../policy/fit/filters.js';
import type { Charge, NodeInfo } from '../../../policy/model/cluster.js';
import type { Pod } from '../../../policy/model/consumer.js';
import { olderFirst } from '../../../policy/model/objects.js';
import { freeing } from '../../../policy/model/what-if.js';
import { collect, sorted, type Steps } from '../steps.js';
import { counted, some } from '../text/layout.js';

interface Way {
  readonly node: string;
  readonly pods: readonly Pod[];
  readonly priority: number;
}

/** Of the nodes on which stopping such pods would do, the one with the least important, and then the fewest. */
export function* podsToStopFor(demand: Demand): Steps<string | undefined> {
  const unlent = { ...demand, mindsBorrowers: false };
  const ways = yield* collect(demand.cluster.nodes(), (node) => wayOn(unlent, node));
  const [best] = yield* sorted(
    ways,
    (a, b) => a.priority - b.priority || a.pods.length - b.pods.length || (a.node < b.node ? -1 : 1),
  );
  if (!best) return undefined;
  const names = best.pods.map(({ key, priority }) => `${key} (priority ${priority})`);
  return `Stop ${counted(names.length, 'pod')} without a claim on ${best.node}: ${some(names)}.`;
}

function wayOn(demand: Demand, info: NodeInfo): Way | undefined {
  const { cluster, request, units } = demand;
  const { name: node } = info;
  if (!hasRoom(demand, info) || !demand.isFeasible(info) || !fits(demand, info, OF_ROOM)) return undefined;
  const chargesOf = ({ uid }: Pod): Charge[] =>
    cluster.chargesOf(uid).filter((one) => one.node === node && one.column === 'raw');
  const wouldDo = (pods: readonly Pod[]): boolean => {
    const after = cluster.with(freeing(pods.flatMap(chargesOf))).node(node);
    return after !== undefined && fits(demand, after);
  };
  const most = Math.max(0, request.pod?.priority ?? 0);
  let pods = cluster.objects.pods
    .by('node', node)
    .filter((pod) => pod.node === node && pod.priority <= most && claimsCovering(cluster, pod).length === 0)
    .filter((pod) => chargesOf(pod).some(({ resource = '' }) => resource in units))
    .sort((a, b) => a.priority - b.priority || olderFirst(b, a));
  if (pods.length === 0 || !wouldDo(pods)) return undefined;
  for (const pod of pods.toReversed()) {
    const others = pods.filter((other) => other !== pod);
    if (wouldDo(others)) pods = others;
  }
  return { node, pods, priority: Math.max(...pods.map(({ priority }) => priority)) };
}

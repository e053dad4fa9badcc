import { type Cluster, resourceOf } from '../../../policy/model/cluster.js';
import type { Earmark } from '../../../policy/model/earmark.js';
import { OVERDUE_FACTOR } from '../../../policy/queue/earmarks.js';
import { timestamp } from '../../runtime/clock.js';
import type { EarmarkRow } from '../report.js';

export function earmarkRow(cluster: Cluster, earmark: Earmark): EarmarkRow {
  const { className, holder, isSpare, since } = earmark;
  const resource = resourceOf(cluster, earmark) ?? '';
  const reserveAfter = cluster.objects.classes.get(className)?.reserveAfter ?? Infinity;
  const nodes = Array.from(earmark.nodes, ([name, units]) => {
    const count = units[resource] ?? 0;
    return { name, count, free: Math.min(count, Math.max(0, cluster.node(name)?.free(resource) ?? 0)) };
  });
  return {
    className,
    namespace: holder.namespace,
    object: `${holder.kind}/${holder.name}`,
    spare: isSpare,
    since: timestamp(since),
    overdue: !isSpare && cluster.now() - since >= OVERDUE_FACTOR * reserveAfter,
    nodes: nodes.sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

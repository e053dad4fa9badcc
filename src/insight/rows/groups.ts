import type { Group } from '../../../policy/model/group.js';
import { timestamp } from '../../runtime/clock.js';
import type { GroupRow } from '../report.js';
import { timeOf } from './tenants.js';

export function groupRow(group: Group): GroupRow {
  const { namespace, name, className, asked, replicas, phase, topologyKey, grant, queuePosition } = group;
  const waiting = group.conditions.find(({ type }) => type === 'Waiting');
  return {
    namespace,
    name,
    className,
    count: asked.count,
    replicas,
    readyReplicas: group.readyReplicas ?? 0,
    phase,
    terminating: group.deleting || undefined,
    topologyKey,
    domain: grant?.domain,
    from: timeOf(grant?.allocation.from),
    until: timeOf(grant?.allocation.until),
    queuePosition,
    reason: waiting?.reason,
    message: waiting?.message,
    createdAt: timestamp(group.createdAt),
  };
}

import type { Group, GroupGrant } from '../../../policy/model/group.js';
import { hostUnits } from '../host-resources.js';
import type { GpuClaimGroupObject } from '../objects.js';
import { askedIn } from './claim.js';
import { conditionsOf, identityOf, NO_LABELS, timeOf } from './identity.js';

export function groupView(object: GpuClaimGroupObject, arrival: number): Group {
  const { metadata, spec, status = {} } = object;
  const { phase = 'Pending' } = status;
  const grant = phase === 'Pending' || phase === 'Expired' ? undefined : grantOf(status);
  return {
    className: spec.className,
    asked: askedIn(spec),
    replicas: spec.replicas,
    topologyKey: spec.topologyKey,
    selector: spec.nodeSelector ?? NO_LABELS,
    lend: spec.lend !== false,
    generation: metadata?.generation ?? 1,
    phase: grant || phase === 'Expired' ? phase : 'Pending',
    grant,
    readyReplicas: status.readyReplicas,
    queuePosition: status.queuePosition,
    conditions: conditionsOf(status.conditions),
    ...identityOf(object, arrival),
  };
}

function grantOf(status: NonNullable<GpuClaimGroupObject['status']>): GroupGrant | undefined {
  const { allocation, members, domain, grantedAt } = status;
  if (!allocation || !members) return undefined;
  const { count, resources, from, until, booked = false } = allocation;
  return {
    allocation: {
      count,
      share: hostUnits(resources),
      from: timeOf(from),
      until: timeOf(until),
      isBooking: booked,
    },
    at: timeOf(grantedAt) ?? 0,
    domain,
    members: members.map(({ name, uid, nodeName }) => ({ name, uid, node: nodeName })),
  };
}

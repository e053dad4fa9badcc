import type { Group } from '../../policy/model/group.js';
import { timestamp } from '../runtime/clock.js';
import { FINALIZER, LABEL } from './keys.js';
import { GPU_CLAIM_GROUPS } from './kinds.js';
import type { GpuClaimObject } from './objects.js';

/** Its spec has no end: that can be edited, and is the group's alone. */
export function memberClaim(group: Group, name: string): GpuClaimObject {
  const { apiVersion, kind } = GPU_CLAIM_GROUPS;
  const { namespace, className, selector, asked } = group;
  return {
    metadata: {
      namespace,
      name,
      // A restored group makes its members again.
      labels: { [LABEL.group]: group.name, [LABEL.excludeFromBackup]: 'true' },
      finalizers: [FINALIZER.claim],
      ownerReferences: [{ apiVersion, kind, name: group.name, uid: group.uid, controller: true }],
    },
    spec: {
      className,
      count: asked.count,
      ...(Object.keys(selector).length > 0 && { nodeSelector: selector }),
      ...(asked.startsAt !== undefined && { startsAt: timestamp(asked.startsAt) }),
    },
  };
}

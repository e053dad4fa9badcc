import type { Consumer } from '../../policy/model/consumer.js';
import type { Member } from '../../policy/model/request.js';
import { FINALIZER, LABEL } from './keys.js';
import type { GpuClaimObject } from './objects.js';
import { kindOf } from './targets.js';

export function templateClaim(consumer: Consumer, { name, className, count }: Member): GpuClaimObject {
  const { apiVersion, kind } = kindOf(consumer);
  return {
    metadata: {
      namespace: consumer.namespace,
      name,
      // Its owner's UID would not survive a restore, and we make the claim again anyway.
      labels: { [LABEL.templateClaim]: 'true', [LABEL.excludeFromBackup]: 'true' },
      finalizers: [FINALIZER.claim],
      // It must not block its owner's deletion: its own finalizer waits for the owner to go.
      ownerReferences: [{ apiVersion, kind, name: consumer.name, uid: consumer.uid, controller: true }],
    },
    spec: { className, count },
  };
}

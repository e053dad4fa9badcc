import type { ObjectMeta } from '../kube/objects.js';
import { ANNOTATION } from './keys.js';
import type { PodSpec } from './objects.js';

export function asksToBorrow(metadata: ObjectMeta | undefined): boolean {
  return metadata?.annotations?.[ANNOTATION.borrow] === 'true';
}

/** Whether a pod can keep another from its node by more than the room that it takes. */
export function keepsOthersOut(spec: PodSpec | undefined): boolean {
  const containers = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
  return (
    Boolean(spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length) ||
    containers.some(({ ports }) => ports?.some(({ hostPort }) => hostPort ?? spec?.hostNetwork))
  );
}

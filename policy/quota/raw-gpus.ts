import type { Settings } from '../model/settings.js';
import { isEmpty, type Units } from '../model/units.js';
import { type Wait, wait } from '../model/wait.js';

export function allowsRaw({ rawGpus, rawGpuNamespaces = [] }: Settings, namespace: string): boolean {
  return rawGpus === 'allowed' || rawGpuNamespaces.includes(namespace);
}

/** Admission judged the pod by the claims that it had then, and one may since have been replaced with a smaller. */
export function beyondClaims(settings: Settings, namespace: string, raw: Units): Wait | undefined {
  if (isEmpty(raw) || allowsRaw(settings, namespace)) return undefined;
  return wait('Budget', 'the pod asks for more GPUs than its claims have, which is forbidden here');
}

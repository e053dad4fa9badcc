// What a ResourceQuota should show of our keys, which Kubernetes does not count.
import type { Cluster } from '../model/cluster.js';
import type { Quota } from '../model/objects.js';
import { RAW_KEY_PREFIX, TOTAL } from './budgets.js';

/** The figures of `status.used` that are wrong, put right. The quota controller resets the `requests.` form. */
export function usedToWrite({ objects }: Cluster, { namespace, keys }: Quota): Record<string, number> {
  const claims = objects.claims.by('granted', namespace);
  const wrong: Record<string, number> = {};
  for (const { key, className, used } of keys) {
    if (key.startsWith(RAW_KEY_PREFIX)) continue;
    const units = claims
      .filter((claim) => className === TOTAL || claim.className === className)
      .reduce((sum, { count }) => sum + count, 0);
    if (units !== (used ?? 0)) wrong[key] = units;
  }
  return wrong;
}

/** The keys that name no class, and so limit nothing. */
export function strayKeys({ keys }: Pick<Quota, 'keys'>, isClass: (name: string) => boolean): Quota['keys'] {
  return keys.filter(({ className }) => className !== TOTAL && !isClass(className));
}

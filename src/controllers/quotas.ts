// A ResourceQuota's `status.used`, and the warning about a key that names no class.
import type { Cluster } from '../../policy/model/cluster.js';
import type { Quota } from '../../policy/model/objects.js';
import { ON } from '../../policy/model/wait.js';
import { strayKeys, usedToWrite } from '../../policy/quota/status.js';
import { RESOURCE_QUOTAS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import { patch } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';

/** A class and a quota are often applied together, in either order. */
const CLASS_GRACE_MS = 5000;

export function reconcileQuota(cluster: Cluster, timers: Timers, quota: Quota): Effect[] {
  const used = Object.entries(usedToWrite(cluster, quota)).map(
    ([key, units]) => [key, String(units)] as const,
  );
  const write = patch('quotas', quota, { status: { used: Object.fromEntries(used) } });
  return [
    ...quota.keys.map(({ className }) => ON.class(className)),
    ...warnOfStrayKeys(cluster, timers, quota),
    ...(used.length > 0 ? [{ do: 'write' as const, write }] : []),
  ];
}

function warnOfStrayKeys(cluster: Cluster, timers: Timers, quota: Quota): Effect[] {
  const stray = strayKeys(quota, (name) => cluster.objects.classes.get(name) !== undefined);
  return stray.flatMap(({ key }): Effect[] => {
    const at = timers.since(`stray ${key}`) + CLASS_GRACE_MS;
    if (cluster.now() < at) return [{ at }];
    if (!timers.isNew(`warned of ${key}`)) return [];
    const message = `${key} names no GPUClass, so it limits nothing. List the classes with: kubectl get gpuclasses`;
    return [{ do: 'warn', target: targetOf(RESOURCE_QUOTAS, quota), reason: 'UnknownClass', message }];
  });
}

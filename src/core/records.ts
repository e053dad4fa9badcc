import { cancelledAt, timelineOf } from '../../policy/history/claim-intervals.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { type Claim, heldOn } from '../../policy/model/objects.js';
import type { Context } from '../commit/context.js';
import { type BilledClaim, startClaimRecords } from '../usage/claim-records.js';

function billed(cluster: Cluster, claim: Claim): BilledClaim {
  const { namespace, name, uid, className, count, deleting } = claim;
  const { heldSince, intervals } = timelineOf(cluster, claim);
  const holds = heldOn(claim) !== undefined;
  const heldUntil = intervals.at(-1)?.end ?? cancelledAt(claim);
  return { namespace, name, uid, className, count, heldSince, heldUntil, deleting, holds };
}

/** Keeps a usage record for each claim that holds, and returns what releases one. */
export function startRecords({ store, runtime, cluster, ledger }: Context): (claim: Claim) => Promise<void> {
  const { claims } = cluster.objects;
  const records = startClaimRecords(store.api, runtime, {
    usageMonitor: cluster.settings.usageMonitor,
    claim(key) {
      const claim = claims.get(key);
      return claim && billed(cluster, claim);
    },
  });
  for (const { key } of claims.values()) records.enqueue(key);
  ledger.subscribe((event) => event.of === 'claims' && records.enqueue(event.key), runtime.signal);
  return (claim) => records.release(billed(cluster, claim));
}

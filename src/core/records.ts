import { type Claim, heldOn } from '../../policy/model/objects.js';
import type { Context } from '../commit/context.js';
import { type BilledClaim, startClaimRecords } from '../usage/claim-records.js';

function billed(claim: Claim): BilledClaim {
  const { namespace, name, uid, className, count, boundAt, deleting } = claim;
  return { namespace, name, uid, className, count, boundAt, deleting, holds: heldOn(claim) !== undefined };
}

/** Keeps a usage record for each claim that holds, and returns what releases one. */
export function startRecords({ store, runtime, cluster, ledger }: Context): (claim: Claim) => Promise<void> {
  const { claims } = cluster.objects;
  const records = startClaimRecords(store.api, runtime, {
    usageMonitor: cluster.settings.usageMonitor,
    claim(key) {
      const claim = claims.get(key);
      return claim && billed(claim);
    },
  });
  for (const { key } of claims.values()) records.enqueue(key);
  ledger.subscribe((event) => event.of === 'claims' && records.enqueue(event.key), runtime.signal);
  return (claim) => records.release(billed(claim));
}

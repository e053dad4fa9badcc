import { cancelledAt, timelineOf } from '../../policy/history/claim-intervals.js';
import { type Claim, heldOn } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Context } from '../commit/context.js';
import { inSlices } from '../runtime/slices.js';
import { type BilledClaim, startClaimRecords } from '../usage/claim-records.js';

function billed(cluster: Cluster, claim: Claim): BilledClaim {
  const { namespace, name, uid, className, count, deleting } = claim;
  const { heldSince, intervals } = timelineOf(cluster, claim);
  const holds = heldOn(claim) !== undefined;
  const heldUntil = intervals.at(-1)?.end ?? cancelledAt(claim);
  return {
    namespace,
    name,
    uid,
    className,
    count,
    heldSince,
    heldUntil,
    deleting,
    holds,
    wasEdited: claim.generation > 1,
  };
}

/** Keeps a usage record for each claim that holds, and returns what releases one. */
export function startRecords(context: Context): (claim: Claim) => Promise<void> {
  const { store, runtime, cluster, ledger } = context;
  const { claims } = cluster.objects;
  const enqueue = ({ key }: { readonly key: string }): void => records.enqueue(key);
  const records = startClaimRecords(store.api, runtime, {
    usageMonitor: cluster.settings.usageMonitor,
    enqueued: Promise.resolve().then(() => inSlices(runtime, claims.values(), enqueue)),
    claim(key) {
      const claim = claims.get(key);
      return claim && billed(cluster, claim);
    },
  });
  ledger.subscribe((event) => event.of === 'claims' && enqueue(event), runtime.signal);
  return (claim) => records.release(billed(cluster, claim));
}

import { LRUCache } from 'lru-cache';
import { Counter, Histogram, type Registry } from 'prom-client';
import { waitingConsumerOf } from '../../../policy/claim/sets.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Core } from '../../core/core.js';

/** Only the leader evicts and binds, so a wait that spans a failover is not measured. */
export function registerReclaiming(registry: Registry, { cluster, journal }: Core): void {
  const evictions = new Counter({
    name: 'gpu_ledger_borrower_evictions_total',
    help: 'Borrowers that were evicted.',
    registers: [registry],
  });
  const waits = new Histogram({
    name: 'gpu_ledger_reclaim_wait_seconds',
    help: "From the first eviction of a borrower for an owner to the node of the owner's pod.",
    buckets: [1, 2, 5, 10, 20, 30, 45, 60, 120, 300, 1800],
    registers: [registry],
  });
  /** By the UID of a pod or a VMI. */
  const waitingSince = new LRUCache<string, number>({ max: 8192 });

  journal.subscribe(({ action, time, namespace, name, node }) => {
    if (action === 'Reclaimed' && node !== undefined) {
      evictions.inc();
      for (const uid of ownersWaitingOn(cluster, node))
        if (!waitingSince.has(uid)) waitingSince.set(uid, time);
    } else if (action === 'PodBound' || action === 'PodPinned') {
      const pod = cluster.objects.pods.get(`${namespace}/${name}`);
      const uid = pod?.vmi?.uid ?? pod?.uid;
      const since = uid === undefined ? undefined : waitingSince.get(uid);
      if (uid === undefined || since === undefined) return;
      waitingSince.delete(uid);
      waits.observe(Math.max(0, time - since) / 1000);
    }
  });
}

function ownersWaitingOn(cluster: Cluster, node: string): string[] {
  return cluster
    .reservationsOn(node)
    .flatMap(({ cause, claims }) => (cause === 'reclaim' ? claims : []))
    .flatMap((key) => cluster.objects.claims.get(key) ?? [])
    .flatMap((claim) => claim.attachedTo?.uid ?? waitingConsumerOf(cluster, claim)?.uid ?? []);
}

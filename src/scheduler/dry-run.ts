import { LRUCache } from 'lru-cache';
import { vmiOf } from '../../policy/claim/consumers.js';
import { HELD_FOR_OTHERS } from '../../policy/fit/filters.js';
import { heldOn } from '../../policy/model/claim.js';
import type { Pod } from '../../policy/model/consumer.js';
import { PODS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Context } from '../commit/context.js';
import { about } from '../commit/journal.js';
import { isOverbooked } from '../ledger/accounts.js';

/** For observe mode: returns what reports a pod that enforcing would have refused, once for each. */
export function startDryRun(context: Context): (pod: Pod, why: string) => void {
  const { cluster, ledger, runtime, journal, events } = context;
  const reported = new LRUCache<string, true>({ max: 256 });
  const report = (pod: Pod, message: string): void => {
    if (reported.has(pod.uid)) return;
    reported.set(pod.uid, true);
    journal.record({ ...about('pod', pod), action: 'WouldRefuse', message });
    const text = `gpu-ledger only observes; it would have refused this pod: ${message}`;
    events.record(targetOf(PODS, pod), 'Warning', 'WouldRefuse', text);
  };
  // The scheduler may never ask us, so a pod that it puts on a hold can show only afterwards.
  ledger.subscribe((event) => {
    const pod = event.of === 'pods' && event.previous?.node === undefined ? event.next : undefined;
    if (pod?.node === undefined) return;
    const isOnHold = cluster.chargesOf(pod.uid).some(({ node = '', resource = '' }) => {
      const account = cluster.account(node, resource);
      return account.held > 0 && isOverbooked(account);
    });
    // A pod that is bound without us counts as raw until its own claims have been attached to it.
    const isOwn = (vmiOf(cluster, pod) ?? pod).claimRefs?.some(
      ({ name }) => heldOn(cluster.objects.claims.get(`${pod.namespace}/${name}`)) === pod.node,
    );
    if (isOnHold && !isOwn) report(pod, HELD_FOR_OTHERS);
  }, runtime.signal);
  return report;
}

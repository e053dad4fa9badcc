// Tells people what became of a group. Each member has its own events too.
import { withOwnUse } from '../../policy/circumstances.js';
import type { Group } from '../../policy/model/group.js';
import { waitingOf } from '../api/claim-status.js';
import { GPU_CLAIM_GROUPS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Context } from '../commit/context.js';
import { about, type JournalAction } from '../commit/journal.js';

export function recordGroupEvents({ cluster, ledger, journal, events, runtime }: Context): void {
  ledger.subscribe((event) => {
    if (event.of !== 'groups' || !event.next || event.previous?.uid !== event.next.uid) return;
    const { previous, next } = event;
    const [target, news] = [targetOf(GPU_CLAIM_GROUPS, next), newsOf(previous, next)];
    if (news) {
      journal.record({ ...about('group', next), className: next.className, ...news });
      events.record(target, news.action === 'Granted' ? 'Normal' : 'Warning', news.action, news.message);
    }
    // Members are created within moments, and the writer reports its own refusals.
    const { reason = 'ClaimMissing', message = '' } = (next.phase === 'Pending' && waitingOf(next)) || {};
    if (!['ClaimMissing', 'WriteRefused', waitingOf(previous)?.reason].includes(reason))
      events.record(target, 'Warning', reason, withOwnUse(cluster, next.namespace, { reason, message }));
  }, runtime.signal);
}

function newsOf(previous: Group, next: Group): { action: JournalAction; message: string } | undefined {
  const { phase, grant, replicas, asked, className, topologyKey } = next;
  if (grant && !previous.grant) {
    const where = topologyKey === undefined ? '' : `, on nodes with ${topologyKey}=${grant.domain ?? ''}`;
    return { action: 'Granted', message: `${replicas} members of ${asked.count} ${className}${where}.` };
  }
  if (phase === previous.phase) return undefined;
  if (phase === 'Expired') return { action: phase, message: 'Its term has ended.' };
  return phase === 'Degraded' ? { action: phase, message: waitingOf(next)?.message ?? '' } : undefined;
}

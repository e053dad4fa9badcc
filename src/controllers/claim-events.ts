// Tells people what became of a claim, from the writes that the ledger has seen confirmed.
import { type Claim, grantedOn, heldOn, isGranted } from '../../policy/model/objects.js';
import type { Cause } from '../../policy/model/request.js';
import { unstartableOf, waitingOf } from '../api/claim-status.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Context } from '../commit/context.js';
import { about, type JournalAction } from '../commit/journal.js';
import { timestamp } from '../runtime/clock.js';

const WHY: Readonly<Record<Cause, string>> = {
  order: 'to be with its set',
  start: 'so that its consumer can start',
  health: 'because that node cannot keep it',
  startable: 'to where its owner can start',
  room: 'to make room for a larger order',
  adoption: 'where its consumer runs',
  resume: 'finishing an announced move',
  change: 'to where its edit fits',
  booking: 'to start on time',
  reclaim: 'so that its consumer can start',
  group: 'to be with its group',
};

interface News {
  readonly action: JournalAction;
  readonly message: string;
  /** Set if it is also worth an event. */
  readonly type?: 'Normal' | 'Warning' | undefined;
}

export function recordClaimEvents(context: Context): void {
  context.ledger.subscribe((event) => {
    if (event.of === 'claims' && event.previous) record(context, event.previous, event.next);
  }, context.runtime.signal);
}

function record(context: Context, previous: Claim, next: Claim | undefined): void {
  const { ledger, journal, events, cluster } = context;
  const target = targetOf(GPU_CLAIMS, previous);
  const node = grantedOn(next) ?? grantedOn(previous);
  const fromNode = grantedOn(previous) === node ? undefined : grantedOn(previous);
  const { className } = previous;
  const cause = ledger.reservations.ofClaim(previous.key)?.cause ?? 'resume';
  for (const news of [
    holdNews(previous, next, cause),
    next && termNews(previous, next),
    next && attachmentNews(previous, next),
  ]) {
    if (!news) continue;
    const { action, message, type } = news;
    const waitedMs =
      action === 'Bound' && previous.phase === 'Pending' ? cluster.now() - previous.createdAt : undefined;
    journal.record({ ...about('claim', previous), action, node, fromNode, className, message, waitedMs });
    if (type) events.record(target, type, action, message);
  }
  for (const { reason, message } of warningsOf(previous, next))
    events.record(target, 'Warning', reason, message);
}

function* warningsOf(
  previous: Claim,
  next: Claim | undefined,
): Generator<{ reason: string; message: string }> {
  // A template claim's wait is told to its consumer, a member's to its group, and a refused write by the writer.
  const waiting = next?.phase === 'Pending' && !next.isTemplate ? waitingOf(next) : undefined;
  if (
    waiting &&
    !['WriteRefused', 'Group'].includes(waiting.reason) &&
    waiting.reason !== waitingOf(previous)?.reason
  )
    yield waiting;
  const unstartable = unstartableOf(next);
  if (unstartable && unstartable.reason !== unstartableOf(previous)?.reason)
    yield { reason: 'Unstartable', message: unstartable.message };
}

function holdNews(previous: Claim, next: Claim | undefined, cause: Cause): News | undefined {
  const [from, to] = [heldOn(previous), heldOn(next)];
  const units = `${(to === undefined || !next ? previous : next).count} ${previous.className}`;
  if (from === to || next?.phase === 'Expired') return undefined;
  if (from === undefined)
    return {
      action: 'Bound',
      message: `Holds ${units} on ${to ?? ''}.`,
      type: previous.isTemplate ? undefined : 'Normal',
    };
  if (to !== undefined)
    return { action: 'Moved', message: `Moved from ${from} to ${to}, ${WHY[cause]}.`, type: 'Normal' };
  if (next?.phase === 'Lost')
    return { action: 'Lost', message: `Node ${from} can no longer serve its ${units}.`, type: 'Warning' };
  return { action: 'Released', message: `Gave back ${units} on ${from}.` };
}

function termNews(previous: Claim, next: Claim): News | undefined {
  const { phase, count, className, node = '', from = 0, until } = next;
  if (phase === 'Expired' && previous.phase !== phase)
    return { action: 'Expired', message: 'Its term has ended.', type: 'Warning' };
  if (next.isUnbooked && !previous.isUnbooked) {
    const message = `Node ${previous.node ?? ''} can no longer serve its booking, and no other has room.`;
    return { action: 'Unbooked', message, type: 'Warning' };
  }
  if (phase === 'Booked' && node !== grantedOn(previous)) {
    const message = `Booked ${count} ${className} on ${node} from ${timestamp(from)}.`;
    return { action: 'Booked', message, type: 'Normal' };
  }
  if (!isGranted(previous) || !isGranted(next)) return undefined;
  if (count !== previous.count)
    return { action: 'Resized', message: `From ${previous.count} to ${count} ${className}.`, type: 'Normal' };
  if (until === previous.until) return undefined;
  const message = until === undefined ? 'It has no end now.' : `It now ends at ${timestamp(until)}.`;
  return { action: 'EndChanged', message, type: 'Normal' };
}

function attachmentNews({ attachedTo: before }: Claim, { attachedTo: after }: Claim): News | undefined {
  const consumer = after ?? before;
  if (!consumer || before?.uid === after?.uid) return undefined;
  return {
    action: after ? 'Attached' : 'Detached',
    message: `${after ? 'To' : 'From'} ${consumer.kind}/${consumer.name}.`,
  };
}

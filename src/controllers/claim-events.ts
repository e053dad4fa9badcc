// Tells people what became of a claim, from the writes that the ledger has seen confirmed.
import { type Claim, heldOn } from '../../policy/model/objects.js';
import type { Cause } from '../../policy/model/request.js';
import { unstartableOf, waitingOf } from '../api/claim-status.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Context } from '../commit/context.js';
import { about, type JournalAction } from '../commit/journal.js';

const WHY: Readonly<Record<Cause, string>> = {
  order: 'to be with its set',
  start: 'so that its consumer can start',
  health: 'because that node cannot keep it',
  startable: 'to where its owner can start',
  room: 'to make room for a larger order',
  adoption: 'where its consumer runs',
  resume: 'finishing an announced move',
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
  const node = heldOn(next) ?? heldOn(previous);
  const cause = ledger.reservations.ofClaim(previous.key)?.cause ?? 'resume';
  for (const news of [holdNews(previous, next, cause), next && attachmentNews(previous, next)]) {
    if (!news) continue;
    const { action, message, type } = news;
    const waitedMs =
      action === 'Bound' && previous.phase === 'Pending' ? cluster.now() - previous.createdAt : undefined;
    journal.record({ ...about('claim', previous), action, node, message, waitedMs });
    if (type) events.record(target, type, action, message);
  }
  for (const { reason, message } of warningsOf(previous, next))
    events.record(target, 'Warning', reason, message);
}

function* warningsOf(
  previous: Claim,
  next: Claim | undefined,
): Generator<{ reason: string; message: string }> {
  // A template claim's wait is told to its consumer, and a refused write by the writer.
  const waiting = next?.phase === 'Pending' && !next.isTemplate ? waitingOf(next) : undefined;
  if (waiting && waiting.reason !== 'WriteRefused' && waiting.reason !== waitingOf(previous)?.reason)
    yield waiting;
  const unstartable = unstartableOf(next);
  if (unstartable && unstartable.reason !== unstartableOf(previous)?.reason)
    yield { reason: 'Unstartable', message: unstartable.message };
}

function holdNews(previous: Claim, next: Claim | undefined, cause: Cause): News | undefined {
  const [from, to] = [heldOn(previous), heldOn(next)];
  const units = `${previous.count} ${previous.className}`;
  if (from === to) return undefined;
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

function attachmentNews({ attachedTo: before }: Claim, { attachedTo: after }: Claim): News | undefined {
  const consumer = after ?? before;
  if (!consumer || before?.uid === after?.uid) return undefined;
  return {
    action: after ? 'Attached' : 'Detached',
    message: `${after ? 'To' : 'From'} ${consumer.kind}/${consumer.name}.`,
  };
}

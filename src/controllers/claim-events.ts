// Tells people what became of a claim, from the writes that the ledger has seen confirmed.
import { stateOfNode, whyLeft, withOwnUse } from '../../policy/circumstances.js';
import { inMaintenance } from '../../policy/fit/eligibility.js';
import { type Claim, grantedOn, heldOn, isGranted } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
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
  health: 'because that node could not keep its set',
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
    holdNews(cluster, previous, next, cause),
    next && termNews(cluster, previous, next),
    next && attachmentNews(previous, next),
  ]) {
    if (!news) continue;
    const { action, message, type } = news;
    const waitedMs =
      action === 'Bound' && previous.phase === 'Pending' ? cluster.now() - previous.createdAt : undefined;
    journal.record({ ...about('claim', previous), action, node, fromNode, className, message, waitedMs });
    if (type) events.record(target, type, action, message);
  }
  for (const { reason, message } of warningsOf(cluster, previous, next))
    events.record(target, 'Warning', reason, message);
}

function* warningsOf(
  cluster: Cluster,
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
    yield { reason: waiting.reason, message: withOwnUse(cluster, previous.namespace, waiting) };
  const unstartable = unstartableOf(next);
  if (unstartable && unstartable.reason !== unstartableOf(previous)?.reason)
    yield { reason: 'Unstartable', message: unstartable.message };
  const maintenance = next && startUnderMaintenance(cluster, previous, next);
  if (maintenance) yield { reason: 'Maintenance', message: maintenance };
}

/** A hold stays through maintenance, so its consumer is sent to a node that may be down, or about to be. */
function startUnderMaintenance(cluster: Cluster, previous: Claim, next: Claim): string | undefined {
  const { attachedTo: consumer } = next;
  const node = cluster.objects.nodes.get(heldOn(next) ?? '');
  if (!consumer || consumer.uid === previous.attachedTo?.uid || !node || !inMaintenance(node, cluster.now()))
    return undefined;
  return `Its GPUs for ${consumer.kind}/${consumer.name} are on ${node.name}, which ${stateOfNode(cluster, node.name) ?? ''}. Until then, its consumer may have to wait or be interrupted.`;
}

function whyMoved(cluster: Cluster, previous: Claim, cause: Cause): string {
  const { node = '' } = previous;
  const fault = cause === 'health' ? whyLeft(cluster, previous) : stateOfNode(cluster, node);
  if (fault === undefined) return WHY[cause];
  return cause === 'health' ? `because ${node} ${fault}` : `${WHY[cause]}; ${node} ${fault}`;
}

/** To follow a sentence on a node that can no longer serve a claim. */
function because(cluster: Cluster, previous: Claim): string {
  const fault = whyLeft(cluster, previous);
  return fault === undefined ? '' : ` The node ${fault}.`;
}

function holdNews(
  cluster: Cluster,
  previous: Claim,
  next: Claim | undefined,
  cause: Cause,
): News | undefined {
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
    return {
      action: 'Moved',
      message: `Moved from ${from} to ${to}, ${whyMoved(cluster, previous, cause)}.`,
      type: 'Normal',
    };
  if (next?.phase === 'Lost')
    return {
      action: 'Lost',
      message: `Node ${from} can no longer serve its ${units}.${because(cluster, previous)}`,
      type: 'Warning',
    };
  return { action: 'Released', message: `Gave back ${units} on ${from}.` };
}

function termNews(cluster: Cluster, previous: Claim, next: Claim): News | undefined {
  const { phase, count, className, node = '', from = 0, until } = next;
  if (phase === 'Expired' && previous.phase !== phase)
    return { action: 'Expired', message: 'Its term has ended.', type: 'Warning' };
  if (next.isUnbooked && !previous.isUnbooked) {
    const message = `Node ${previous.node ?? ''} can no longer serve its booking, and no other has room.${because(cluster, previous)}`;
    return { action: 'Unbooked', message, type: 'Warning' };
  }
  if (phase === 'Booked' && node !== grantedOn(previous)) {
    const left = previous.phase === 'Booked' ? whyLeft(cluster, previous) : undefined;
    const why = left === undefined ? '' : ` It was on ${previous.node ?? ''}, which ${left}.`;
    const message = `Booked ${count} ${className} on ${node} from ${timestamp(from)}.${why}`;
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

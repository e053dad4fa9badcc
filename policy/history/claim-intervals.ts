// A claim carries its own intervals. The write that changes it also closes one and opens the next, so no
// crash can come between the change and its history. The recorder copies them afterwards.
import { type Claim, grantedOn, type Phase } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import type { ConsumerRef } from '../model/consumer.js';
import { closed, type Interval, isOpen, nextId, type Use, wholeSecond } from '../model/interval.js';

/** With this many intervals that wait to be stored, starts and stops are no longer told apart. */
const MOST_UNSTORED = 16;
/** How long history may keep a template claim's name from the next start of its consumer. */
const NAME_KEPT_MS = 5000;

/** The part of a claim's status that its intervals follow. */
export interface Grant {
  readonly phase: Phase;
  readonly node: string | undefined;
  readonly count: number;
  /** The end of its term. No interval goes past it, however late we write. */
  readonly until: number | undefined;
  readonly attachedTo: Pick<ConsumerRef, 'kind' | 'name'> | undefined;
}

export interface Timeline {
  /** Oldest first. Only the last may be open. */
  readonly intervals: readonly Interval[];
  readonly heldSince: number | undefined;
}

type ClaimUse = Use & Pick<Interval, 'kind'>;
type Surroundings = Pick<Cluster, 'now' | 'recording'>;

/** A claim's timeline as it stands. One that an earlier release stored begins with its usage record. */
export function timelineOf({ recording }: Pick<Cluster, 'recording'>, claim: Claim): Timeline {
  const use = useOf(claim);
  if (claim.intervals.length > 0 || !use) return claim;
  const since = recording?.()?.recordCreatedAt(claim.uid) ?? claim.boundAt ?? 0;
  // A claim that was restored from a backup has the times of its original.
  const start = Math.max(since, claim.createdAt);
  return { intervals: [opened(claim, use, start, undefined)], heldSince: start };
}

/** The timeline that goes with a write that leaves the claim with `next`. */
export function timelineAfter(cluster: Surroundings, claim: Claim, next: Grant): Timeline {
  const recording = cluster.recording?.();
  const before = caughtUp(cluster, claim);
  const unstored = before.intervals.filter((interval) => recording?.isStored(interval) === false);
  const merge = unstored.length >= MOST_UNSTORED || recording?.isOverLimit(claim.namespace) === true;
  const last = before.intervals.at(-1);
  const estimated =
    last !== undefined &&
    !next.attachedTo &&
    next.phase !== 'Expired' &&
    recording?.endedUnseen(last) === true;
  const after = advance(claim, before, next, {
    at: Math.min(cluster.now(), next.until ?? Infinity),
    estimated,
    merge,
  });
  if (after.intervals === claim.intervals) return claim;
  // The last stays for its place in the series, and the one that has just ended for the log.
  const isNeeded = (interval: Interval, index: number): boolean =>
    index >= before.intervals.length - 1 || recording?.isStored(interval) === false;
  return { intervals: after.intervals.filter(isNeeded), heldSince: after.heldSince };
}

/** The intervals of a claim that is gone. Unless it went through its finalizer, the last is still open. */
export function finalIntervals(cluster: Surroundings, claim: Claim): readonly Interval[] {
  const { intervals } = endedIfCancelled(claim, timelineOf(cluster, claim));
  return intervals.map((each) =>
    isOpen(each) ? closed(each, Math.min(cluster.now(), claim.until ?? Infinity), 'deleted', true) : each,
  );
}

/** When an idle claim was deleted. Its hold ends then, however late we learn of it. */
export function cancelledAt({ deletedAt, attachedTo, until = Infinity }: Claim): number | undefined {
  return attachedTo || deletedAt === undefined ? undefined : Math.min(deletedAt, until);
}

export function endedIfCancelled(claim: Claim, timeline: Timeline): Timeline {
  const [at, last] = [cancelledAt(claim), timeline.intervals.at(-1)];
  if (at === undefined || !last || !isOpen(last)) return timeline;
  return { intervals: timeline.intervals.with(-1, closed(last, at, 'deleted')), heldSince: undefined };
}

/** Until when a deleted claim's finalizer waits for the recorder; undefined when it does not. */
export function finalizerWaitsUntil(cluster: Cluster, claim: Claim): number | undefined {
  const [last, recording] = [claim.intervals.at(-1), cluster.recording?.()];
  if (!last || recording?.isStored(last) !== false) return undefined;
  const { pods, vmis } = cluster.objects;
  const isAwaited =
    claim.isTemplate &&
    [...pods.by('claim', claim.key), ...vmis.by('claim', claim.key)].some(
      (consumer) => !consumer.finished && !consumer.deleting,
    );
  const until = isAwaited ? (last.end ?? last.start) + NAME_KEPT_MS : Infinity;
  return cluster.now() < until ? until : undefined;
}

/** Takes in what was written without intervals, as a replica of an earlier release does. */
function caughtUp(cluster: Surroundings, claim: Claim): Timeline {
  const timeline = endedIfCancelled(claim, timelineOf(cluster, claim));
  const last = timeline.intervals.at(-1);
  const ready = claim.conditions.find(({ type, status }) => type === 'Ready' && status === 'False');
  const isRebound = !isOpen(last) || last?.node !== claim.node;
  const known =
    grantedOn(claim) === undefined
      ? ready && Date.parse(ready.lastTransitionTime)
      : isRebound
        ? claim.boundAt
        : undefined;
  const when = { at: known ?? cluster.now(), estimated: known === undefined, merge: last?.merged === true };
  return advance(claim, timeline, claim, when);
}

interface When {
  readonly at: number;
  readonly estimated: boolean;
  readonly merge: boolean;
}

function advance(claim: Claim, timeline: Timeline, next: Grant, { at, estimated, merge }: When): Timeline {
  const { intervals, heldSince } = timeline;
  const use = claim.deleting && !next.attachedTo ? undefined : useOf(next);
  const last = intervals.at(-1);
  if (!last || !isOpen(last)) {
    if (!use) return timeline;
    const first = opened(claim, use, Math.max(wholeSecond(at), last?.end ?? 0), last);
    return { intervals: [...intervals, first], heldSince: startOfHold(first) };
  }
  const isSameHold = isSameAs(last, use);
  if (isSameHold && (last.merged ? merge : use?.consumer === last.consumer)) return timeline;
  const ended = closed(last, at, causeOf(claim, last, next, use), estimated);
  if (!use) return { intervals: intervals.with(-1, ended), heldSince: undefined };
  const following = opened(claim, use, ended.end ?? at, last);
  return {
    intervals: [
      ...intervals.with(-1, ended),
      merge && isSameHold ? { ...following, state: 'used', consumer: undefined, merged: true } : following,
    ],
    heldSince: last.kind === 'booked' ? startOfHold(following) : (heldSince ?? last.start),
  };
}

function isSameAs({ node, count, kind }: Interval, use: ClaimUse | undefined): boolean {
  return use?.node === node && use.count === count && use.kind === kind;
}

function startOfHold({ kind, start }: Interval): number | undefined {
  return kind === 'booked' ? undefined : start;
}

function causeOf({ deleting }: Claim, last: Interval, { phase }: Grant, use: ClaimUse | undefined): string {
  if (phase === 'Expired') return 'expired';
  if (use && use.kind !== last.kind) return 'started';
  if (!use) return phase === 'Lost' ? 'lost' : deleting ? 'deleted' : 'released';
  if (use.node !== last.node) return 'moved';
  if (use.count !== last.count) return 'resized';
  return use.consumer === undefined ? 'detached' : 'attached';
}

function useOf({ phase, node, count, attachedTo }: Grant): ClaimUse | undefined {
  if (node !== undefined && phase === 'Booked') return { kind: 'booked', count, node, state: 'idle' };
  if (node === undefined || (phase !== 'Bound' && phase !== 'Attached')) return undefined;
  return attachedTo
    ? { kind: 'claim', count, node, state: 'used', consumer: `${attachedTo.kind}/${attachedTo.name}` }
    : { kind: 'claim', count, node, state: 'idle' };
}

function opened(claim: Claim, use: ClaimUse, start: number, last: Interval | undefined): Interval {
  const { namespace, name, uid, className } = claim;
  return { id: nextId(uid, last), namespace, name, uid, className, ...use, start };
}

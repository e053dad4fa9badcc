// What a claim asks for, beside what it has: its size and its term.
import { FOR_EVER, isDated, type Span } from '../model/calendar.js';
import { type Allocation, type Asked, type Claim, isGranted } from '../model/claim.js';
import { type Cluster, shareOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { askedOf } from '../model/group.js';
import { wholeSecond } from '../model/interval.js';
import type { GpuClass } from '../model/objects.js';
import { type Member, memberOf } from '../model/request.js';
import { NO_UNITS, plus, times, type Units } from '../model/units.js';
import { type Hint, ON, type Wait, wait } from '../model/wait.js';

export const DEFAULT_TURNAROUND_MS = 300_000;
const WARNING_MS = 3_600_000;

type HasObjects = Pick<Cluster, 'objects'>;
export type Term = Pick<Allocation, 'from' | 'until'>;

export function turnaroundOf({ objects }: HasObjects, className: string): number {
  return objects.classes.get(className)?.booking.turnaround ?? DEFAULT_TURNAROUND_MS;
}

/** For how long an allocation takes its units: its term, and the time in which its consumer stops. */
export function spanOf(cluster: HasObjects, className: string, allocation: Allocation): Span {
  const { isBooking, from, until } = allocation;
  if (!isBooking && until === undefined) return FOR_EVER;
  return {
    from: isBooking ? from : undefined,
    until: (until ?? Infinity) + turnaroundOf(cluster, className),
  };
}

/** What a claim that is granted has. */
export function allocationOf({ count, share, from, until, phase }: Claim): Allocation {
  return { count, share, from, until, isBooking: phase === 'Booked' };
}

/** When a claim is to begin, if that is yet to come or it is still Booked. */
export function startOf(cluster: Pick<Cluster, 'now'>, { phase, from, asked }: Claim): number | undefined {
  if (phase === 'Booked') return from;
  return phase === 'Pending' && (asked.startsAt ?? 0) > cluster.now() ? asked.startsAt : undefined;
}

/**
 * Of the claims that are kept for one VM, those that it starts with: all whose term runs, or else the next to begin.
 * Expired ones count only if there is no other, so that the VM waits and does not boot without GPUs.
 */
export function ofTheFirstTerm(cluster: Pick<Cluster, 'now'>, claims: readonly Claim[]): Claim[] {
  const begins = (claim: Claim): number =>
    claim.phase === 'Expired' ? Infinity : (startOf(cluster, claim) ?? 0);
  const first = claims.reduce((earliest, claim) => Math.min(earliest, begins(claim)), Infinity);
  return claims.filter((claim) => begins(claim) === first);
}

/** The term that a member asks for, within its namespace's access. A claim that is granted keeps its start. */
export function askedTerm(cluster: Cluster, namespace: string, member: Member): Term {
  const { claim, asked = claim && askedOf(cluster, claim) } = member;
  const now = wholeSecond(cluster.now());
  const since =
    claim && isGranted(claim) ? (claim.from ?? claim.heldSince ?? claim.boundAt ?? now) : undefined;
  const isTemplate = member.isTemplate ?? claim?.isTemplate;
  const dates = isTemplate ? { endsAt: templateEnd(cluster, member, since ?? now) } : asked;
  // A member's end is its group's, which has been held to the access already.
  const term = termFrom(cluster, claim?.group && !member.asked ? undefined : namespace, dates, since);
  return { ...term, from: term.from ?? claim?.from };
}

/** `since` is the start of a term that is granted already. */
export function termFrom(
  cluster: Cluster,
  namespace: string | undefined,
  asked: Omit<Asked, 'count'> | undefined,
  since: number | undefined,
): Term {
  const access = cluster.objects.namespaces.get(namespace ?? '')?.accessUntil ?? Infinity;
  const now = wholeSecond(cluster.now());
  const from = since ?? Math.max(now, asked?.startsAt ?? 0);
  const until = Math.min(endOf(asked, from), access);
  return {
    from: until < Infinity || from > now ? from : undefined,
    until: until < Infinity ? until : undefined,
  };
}

function endOf(asked: Omit<Asked, 'count'> | undefined, from: number): number {
  return asked?.endsAt ?? from + (asked?.duration ?? Infinity);
}

/** A template claim's term is its class's longest. Editing that touches no hold. */
function templateEnd({ objects }: Cluster, { className, claim }: Member, from: number): number {
  const end = from + (objects.classes.get(className)?.booking.maxDuration ?? Infinity);
  if (!claim || !isGranted(claim)) return end;
  // The namespace's access may have cut it short, and have been extended since.
  return Math.max(claim.until ?? Infinity, end);
}

/** The first allocation of each claim that has none, by key. */
export function firstGrants(cluster: Cluster, claims: readonly Claim[]): Map<string, Allocation> {
  const orders = claims.filter(({ phase }) => phase === 'Pending');
  return new Map(
    orders.map((claim) => [claim.key, allocationFor(cluster, claim.namespace, memberOf(claim))]),
  );
}

/** A set needs one node from its first start to its last end. */
export function spanOfSet(
  cluster: Cluster,
  set: readonly { readonly className: string; readonly allocation: Allocation }[],
): Span {
  const spans = set.map(({ className, allocation }) => spanOf(cluster, className, allocation));
  if (!spans.some(isDated)) return FOR_EVER;
  const from = Math.min(...spans.map((each) => each.from ?? -Infinity));
  return {
    from: from > cluster.now() ? from : undefined,
    until: Math.max(...spans.map(({ until }) => until)),
  };
}

/** What a member would have, were it placed: what it has, or else what it asks for. */
export function allocationFor(cluster: Cluster, namespace: string, member: Member): Allocation {
  const { claim, count, change } = member;
  if (change) return change;
  if (claim && isGranted(claim)) {
    // A Lost member may have yet to be told of its group's later end.
    const until = Math.max(
      claim.until ?? Infinity,
      claim.group ? (askedOf(cluster, claim).endsAt ?? Infinity) : 0,
    );
    return { ...allocationOf(claim), until: until < Infinity ? until : undefined };
  }
  const { from, until } = askedTerm(cluster, namespace, member);
  return {
    count,
    share: shareOf(cluster, claim ?? member),
    from,
    until,
    isBooking: (from ?? 0) > cluster.now(),
  };
}

/** A hold keeps its share for each unit that stays. Units that it gains have the share of the class as it is now. */
export function resizedShare({ objects }: HasObjects, claim: Claim, count: number): Units {
  if (count >= claim.count) {
    const perUnit = objects.classes.get(claim.className)?.perUnit ?? NO_UNITS;
    return count === claim.count ? claim.share : plus(claim.share, times(perUnit, count - claim.count));
  }
  const shares = Object.entries(claim.share);
  return Object.fromEntries(shares.map(([name, all]) => [name, Math.ceil((all * count) / claim.count)]));
}

/**
 * Why a class does not allow a term. `previous` is what the claim has, of which nothing is judged again.
 * `adopted` is the running pod that the claim is to take over.
 */
export function termRefusal(
  cluster: Cluster,
  gpuClass: GpuClass,
  { from = cluster.now(), until }: Term,
  previous: Term | undefined,
  adopted?: Pod,
): Wait | undefined {
  const [now, end] = [cluster.now(), until ?? Infinity];
  if (previous && until === previous.until) return undefined;
  if (end <= now) return wait('Expired', "Its end has passed, or that of its namespace's access to GPUs.");
  if (end <= from) return notAllowed("It would start after its namespace's access to GPUs has ended.");
  return (
    (previous ? undefined : tooFarAhead(gpuClass, from, now)) ??
    tooLong(gpuClass, from, end, now) ??
    (until === undefined ? undefined : unenforceable(cluster, adopted))
  );
}

function notAllowed(message: string, ...retryOn: Hint[]): Wait {
  return wait('TermNotAllowed', message, retryOn);
}

function tooFarAhead(
  { name, booking: { maxAdvance } }: GpuClass,
  from: number,
  now: number,
): Wait | undefined {
  const opens = from - (maxAdvance ?? 0);
  const limit = maxAdvance === undefined ? 'takes no bookings' : 'takes no bookings so far ahead';
  return opens > now
    ? notAllowed(`GPUClass ${name} ${limit} (booking.maxAdvance).`, { at: opens })
    : undefined;
}

function tooLong({ name, booking }: GpuClass, from: number, end: number, now: number): Wait | undefined {
  const longest = booking.maxDuration ?? Infinity;
  if (end - from <= longest) return undefined;
  const needs = end === Infinity ? 'needs an endsAt or a duration' : 'allows no term so long';
  // An order with a fixed end asks for less as time goes by.
  const shortEnough = end - longest > now && end < Infinity ? [{ at: end - longest }] : [];
  return notAllowed(`GPUClass ${name} ${needs} (booking.maxDuration).`, ...shortEnough);
}

/** We grant no end that we could not enforce. `pod` is the one that runs on the claim, if any. */
export function unenforceable(cluster: Cluster, pod?: Pod): Wait | undefined {
  if (cluster.settings.mode === 'observe') return undefined;
  if (pod && !pod.claimRefs && !pod.finished)
    return notAllowed(`Pod ${pod.name} names no claim, so it could not be stopped at the end of a term.`);
  if (cluster.mayEvict()) return undefined;
  const message =
    "gpu-ledger may not stop a consumer at the end of its term. An operator must set the chart's evictions to true.";
  return notAllowed(message, ON.permissions);
}

/** An hour before the end, or a tenth of a shorter term. */
export function warningTime(from: number | undefined, until: number): number {
  return until - Math.min(WARNING_MS, (until - (from ?? -Infinity)) / 10);
}

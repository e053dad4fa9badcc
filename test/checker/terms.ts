// P12: a booking is kept, at every future instant; and a change that cannot be granted loses nothing.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import { isCharged } from './budgets.js';
import { type Decision, type Finding, wasClassed } from './decision.js';
import { type History, keyOf } from './history.js';
import { adopts } from './holds.js';

/** A deadline that has only just passed gets this long. */
const SLACK_MS = 2000;
const OVERDUE_MS = 60_000;
const UNIT_MS: Json = { h: 3_600_000, m: 60_000, s: 1000 };

const timeOr = (text: string | undefined, otherwise: number) => (text ? Date.parse(text) : otherwise);
export const lengthOf = (text = '') =>
  read.sum([...text.matchAll(/(\d+)([hms])/g)].map(([, amount, unit]) => Number(amount) * UNIT_MS[unit!]));
export const endOf = (claim: Json) => timeOr(claim?.status?.allocation?.until, Infinity);
const startOf = (claim: Json) => timeOr(claim?.status?.allocation?.from, -Infinity);
const accessOf = (namespace: Json) =>
  Date.parse(read.annotation(namespace, 'access-until') ?? '') || Infinity;

function askedEnd(claim: Json, from: number): number {
  const { endsAt, duration } = claim.spec;
  return timeOr(endsAt, duration ? from + lengthOf(duration) : Infinity);
}

/** What a claim takes of a node at an instant, with the time in which its consumer stops. */
function takenBy(history: History, claim: Json, node: string, resource: string, time: number): number {
  if (!(read.holds(claim) || read.isBooked(claim)) || claim.status.nodeName !== node) return 0;
  const turnaround = lengthOf(read.classOf(history, claim)?.spec.booking?.turnaround ?? '5m');
  if ((read.isBooked(claim) && time < startOf(claim)) || time >= endOf(claim) + turnaround) return 0;
  return read.resourceOf(history, claim) === resource ? read.countOf([claim]) : 0;
}

/** Of the pods that last for ever. One that has had a claim may be stopping at the end of its term. */
function rawOn(history: History, node: string, resource: string, wasKnown: (uid: string) => boolean): number {
  const claims = history.keys('GPUClaim').flatMap((key) => history.states('GPUClaim', key));
  const hadClaims = new Set(claims.map(({ object }) => object?.status?.attachedTo?.podUID));
  return read.tally(history, node, resource, (uid) => !hadClaims.has(uid) && wasKnown(uid)).raw;
}

/** P1 at the start of each booking on the node, for a write that takes more then. */
export function* judgeCalendar(decision: Decision, wasKnown: (uid: string) => boolean): Iterable<Finding> {
  const { history, horizon, key, before, after } = decision;
  const isClaim = after?.kind === 'GPUClaim';
  const node = isClaim ? after.status?.nodeName : !before?.spec.nodeName && after?.spec.nodeName;
  const claims = history.all('GPUClaim');
  const bookings = claims.filter((claim) => read.isBooked(claim) && claim.status.nodeName === node);
  if (
    bookings.length === 0 ||
    (isClaim && after.status.attachedTo && adopts(decision) && !read.holds(before))
  )
    return;
  const isRawPod =
    !isClaim && !read.isBorrower(after) && read.setOf(read.consumerOf(history, after)).length === 0;
  for (const resource of isClaim
    ? [read.resourceOf(history, after)]
    : isRawPod
      ? read.resourcesOf(after).filter((name) => wasClassed(decision, name))
      : [])
    for (const time of bookings.map((booking) => Math.max(startOf(booking), decision.at))) {
      const takes = (claim: Json) => takenBy(history, claim, node, resource, time);
      if (isClaim && takes(after) <= takes(before)) continue;
      const taken = read.sum(claims.map(takes)) + rawOn(history, node, resource, wasKnown);
      const nodes = history.believable('Node', node, horizon);
      const most = Math.max(...nodes.map((state) => read.allocatable(state, resource)));
      if (taken > most && read.sum(bookings.map(takes)) > 0)
        yield [
          'P12',
          `${key} took ${node} to ${taken} of ${most} ${resource} at ${new Date(time).toISOString()}`,
        ];
    }
}

export function* judgeTerm(decision: Decision): Iterable<Finding> {
  const { history, horizon, at, key, before, after } = decision;
  if (!before || !after) return;
  // A member's end is its group's.
  const groups = read.groupsOf(history, after, horizon) ?? [];
  const access = Math.min(
    ...history.believable('Namespace', after.metadata.namespace, horizon).map(accessOf),
    ...groups.map((group) => (read.isExpired(group) ? 0 : endOf(group))),
  );
  if (read.isExpired(before) && !read.isExpired(after)) yield ['P12', `${key} was Expired, and is no longer`];
  if (read.holds(after) && timeOr(after.spec.startsAt, 0) > at)
    yield ['P12', `${key} holds before its start`];
  const end = isCharged(before) ? endOf(before) : Math.min(access, askedEnd(before, Infinity));
  if (!read.isExpired(before) && read.isExpired(after) && end > at) yield ['P12', `${key} expired early`];
  const isUnbooked = read.isBooked(before) && after.status.phase === 'Pending';
  if (isUnbooked && !after.metadata.deletionTimestamp && access === Infinity && !hasFailed(history, before))
    yield ['P12', `${key} lost its booking on ${before.status.nodeName}, which has not failed`];
  if (!isCharged(before) || !isCharged(after)) return;
  const [had, has] = [before, after].map((claim) => read.countOf([claim])) as [number, number];
  if (has < Math.min(had, after.spec.count) || has > Math.max(had, after.spec.count))
    yield ['P12', `${key} went from ${had} to ${has} units, and asks for ${after.spec.count}`];
  // A member that outlasts its group's grant goes by what the group asks for.
  const askers = [after, ...groups.filter((group) => group?.status?.phase === 'Pending')];
  const asked = askers.map((asker) => askedEnd(asker, startOf(after)));
  const least = read.isTemplate(after) ? access : Math.min(access, ...asked);
  if (endOf(after) < Math.min(endOf(before), least)) yield ['P12', `${key} ends earlier than it asks`];
}

function hasFailed(history: History, claim: Json): boolean {
  const [, ...nodes] = history.states('Node', claim.status.nodeName).map(({ object }) => object);
  const mates = read.namersOf(history, claim).flatMap(read.setOf);
  const claims = [claim, ...mates.flatMap((key) => history.get('GPUClaim', key) ?? [])];
  const serves = (node: Json, one: Json) =>
    history.get('GPUClass', one.spec.className) &&
    read.serves(node, read.classOf(history, one)) &&
    read.hasLabels(node, read.labelsFor(history, one));
  return nodes.some((node) => !node || !read.isReady(node) || claims.some((one) => !serves(node, one)));
}

/** Whether a pod is that of a consumer whose claim has expired, or is long past its end. */
export function hasExpired(history: History, pod: Json, at: number): boolean {
  const uids = [pod.metadata.uid, read.consumerOf(history, pod)?.metadata.uid];
  return history
    .keys('GPUClaim')
    .flatMap((key) => history.states('GPUClaim', key))
    .filter(({ object }) => object?.status?.attachedTo && uids.includes(object.status.attachedTo.uid))
    .some(
      ({ object }) => read.isExpired(object) || endOf(history.last(object.metadata.uid)) + OVERDUE_MS <= at,
    );
}

export function* termsAtRest(history: History, now: number): Iterable<Finding> {
  const time = now - SLACK_MS;
  for (const group of history.all('GPUClaimGroup').filter(({ status }) => status?.allocation)) {
    const access = accessOf(history.get('Namespace', group.metadata.namespace));
    const asked = Math.min(
      access,
      askedEnd(group, timeOr(group.status.allocation.from ?? group.status.grantedAt, 0)),
    );
    const waits = group.status.conditions.some(({ type }: Json) => type === 'Waiting');
    if (group.metadata.deletionTimestamp) continue;
    if (endOf(group) <= time)
      yield ['P12', `${keyOf(group)} is past its end, and still ${group.status.phase}`];
    if (endOf(group) !== asked && endOf(group) > now && !waits)
      yield ['P7', `${keyOf(group)} does not have the end that it asks for, and does not say why`];
  }
  for (const claim of history.all('GPUClaim')) {
    const waits = claim.status?.conditions?.some(({ type }: Json) => type === 'Waiting');
    const key = keyOf(claim);
    const pod = history.living(claim.status?.attachedTo?.podUID);
    const runsOn = read.isRunning(pod) && !pod.metadata.deletionTimestamp;
    if (read.isExpired(claim) && runsOn) yield ['P12', `${key} has expired, and pod ${keyOf(pod)} runs on`];
    if (!isCharged(claim)) continue;
    if (endOf(claim) <= time) yield ['P12', `${key} is past its end, and still ${claim.status.phase}`];
    if (waits || claim.metadata.deletionTimestamp || read.isLost(claim) || read.isTemplate(claim)) continue;
    if (read.isBooked(claim) && startOf(claim) <= time)
      yield ['P12', `${key} has not started, and does not say why`];
    const access = accessOf(history.get('Namespace', claim.metadata.namespace));
    const hasItsEnd = endOf(claim) === Math.min(access, askedEnd(claim, startOf(claim)));
    if (read.isMember(claim)) continue;
    if (read.countOf([claim]) !== claim.spec.count || (!hasItsEnd && endOf(claim) > now))
      yield ['P7', `${key} does not have what it asks for, and does not say why`];
  }
}

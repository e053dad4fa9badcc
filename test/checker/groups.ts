// P13: a group is granted whole, or not at all. That is judged at the one write of its status that grants it.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import { exceededBudget, isCharged } from './budgets.js';
import type { Decision, Finding } from './decision.js';
import { type History, keyOf } from './history.js';

const isGranted = (group: Json) => Boolean(group?.status?.members);
const waitOf = (object: Json) => object.status?.conditions?.find(({ type }: Json) => type === 'Waiting');
const isPlaced = (claim: Json) => read.holds(claim) || read.isBooked(claim);

export const isGrant = (before: Json, after: Json) =>
  after?.kind === 'GPUClaimGroup' && isGranted(after) && !isGranted(before);

/** The members that have been granted a node, and have yet to be written. */
function dueOf(history: History, group: Json): { claim: Json; node: string }[] {
  return (group.status?.members ?? []).flatMap(({ uid, nodeName }: Json) => {
    const claim = history.living(uid);
    // A restored group's status still lists the members of the one that it was copied from.
    if (claim?.metadata.ownerReferences?.[0]?.uid !== group.metadata.uid) return [];
    const isUnwritten =
      !isCharged(claim) && !claim.status?.conditions?.some(({ type }: Json) => type === 'Booked');
    return isUnwritten && !read.isExpired(claim) && !claim.metadata.deletionTimestamp
      ? [{ claim, node: nodeName }]
      : [];
  });
}

/** The units on a node that grants keep for their members now, of those that the author must have known. */
export function keptByGrants(
  { history, horizon, key, at: now }: Decision,
  node: string,
  resource: string,
): number {
  const isKnown = (group: Json) =>
    keyOf(group) === key || history.believable('GPUClaimGroup', keyOf(group), horizon).every(isGranted);
  const due = history
    .all('GPUClaimGroup')
    .filter((group) => isGranted(group) && !group.status.allocation.booked && isKnown(group))
    // A former leader's grant can land after the group's end, and no member is written then.
    .filter((group) => !(Date.parse(group.status.allocation.until) <= now))
    .flatMap((group) => dueOf(history, group));
  return read.countOf(
    due.flatMap(({ claim, node: at }) =>
      at === node && read.resourceOf(history, claim) === resource ? [claim] : [],
    ),
  );
}

export function* judgeGrant(decision: Decision, wasKnown: (uid: string) => boolean): Iterable<Finding> {
  const { history, horizon, at, key, before, after } = decision;
  if (!isGrant(before, after)) return;
  const { spec, status, metadata } = after;
  const names = Array.from({ length: spec.replicas }, (_, index) => `${metadata.name}-${index}`);
  if (
    status.members.map(({ name }: Json) => name).join() !== names.join() ||
    status.allocation.count !== spec.count
  )
    yield [
      'P13',
      `${key} was granted ${status.members.length} members of ${status.allocation.count}, which is not all`,
    ];
  const classes = history.believable('GPUClass', spec.className, horizon).filter(Boolean);
  const resource = read.resourceOf(history, after);
  for (const name of new Set<string>(status.members.map(({ nodeName }: Json) => nodeName))) {
    const nodes = history.believable('Node', name, horizon);
    const selector = {
      ...spec.nodeSelector,
      ...(spec.topologyKey && { [spec.topologyKey]: status.domain ?? null }),
    };
    const suits = (node: Json) =>
      read.hasLabels(node, selector) && classes.some((one) => read.isEligible(node, one, at));
    if (!nodes.some(suits))
      yield ['P13', `${key} was granted ${name}, which is not an eligible node of its domain`];
    const { held, raw } = read.tally(history, name, resource, wasKnown);
    const taken = held + raw + keptByGrants(decision, name, resource);
    const most = Math.max(...nodes.map((node) => read.allocatable(node, resource)));
    if (!status.allocation.booked && taken > most)
      yield ['P13', `${key} took ${name} to ${taken} of ${most} ${resource}`];
  }
  const members = dueOf(history, after).map(({ claim }) => claim);
  const budget = members.length > 0 && exceededBudget(history, members, horizon);
  if (budget) yield ['P4', `${key} was granted, though ${budget}`];
}

export function* judgeMember({ history, horizon, key, before, after }: Decision): Iterable<Finding> {
  const groups = read.groupsOf(history, after ?? before, horizon);
  if (!groups) return;
  if (isCharged(after) && !isCharged(before) && !groups.some(isGranted))
    yield ['P13', `${key} is ${after.status.phase}, though its group is not granted`];
  const arrives = isPlaced(after) && !(isCharged(before) && before.status.nodeName === after.status.nodeName);
  const nodes = arrives ? history.believable('Node', after.status.nodeName, horizon) : [];
  const isInDomain = (group: Json) => nodes.some((node) => read.hasLabels(node, read.domainOf(group)));
  // The members of a group that is gone are only waiting to go too.
  if (arrives && isGranted(groups.at(-1)) && !groups.filter(isGranted).some(isInDomain))
    yield ['P13', `${key} went to ${after.status.nodeName}, outside its domain`];
  const isDeleted =
    before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);
  const stands = (group: Json) => isGranted(group) && !group.metadata.deletionTimestamp;
  if (isDeleted && isCharged(before) && groups.every(stands))
    yield ['P13', `${key} was deleted, though its group stands`];
}

export function* groupsAtRest(history: History): Iterable<Finding> {
  for (const group of history.all('GPUClaimGroup').filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const { spec, status = {}, metadata } = group;
    const key = keyOf(group);
    const members = history
      .all('GPUClaim')
      .filter(
        (claim) =>
          claim.metadata.ownerReferences?.[0]?.uid === metadata.uid && !claim.metadata.deletionTimestamp,
      );
    const has = members.filter(isGranted(group) ? isPlaced : isCharged).length;
    if (!isGranted(group) && has > 0)
      yield ['P13', `${key} is ${status.phase}, and ${has} of its members have GPUs`];
    if (isGranted(group) && has < spec.replicas && status.phase !== 'Degraded')
      yield ['P13', `${key} is ${status.phase} with ${has} of ${spec.replicas} members`];
    if (status.phase === 'Degraded' && members.filter(read.holds).length === spec.replicas)
      yield ['P13', `${key} is Degraded, though every member holds`];
    if (status.readyReplicas !== members.filter(read.holds).length)
      yield ['P13', `${key} says that ${status.readyReplicas} members are ready`];
    if (!['Bound', 'Booked', 'Expired'].includes(status.phase) && !waitOf(group)?.message)
      yield ['P7', `${key} is ${status.phase ?? 'new'}, and does not say why`];
    for (const claim of members.filter(isCharged))
      if (claim.status.allocation.until !== status.allocation?.until)
        yield ['P13', `${keyOf(claim)} does not end when its group does`];
    const isTaken = (index: number) => history.get('GPUClaim', `${key}-${index}`);
    const isOpen = status.phase !== 'Expired' && waitOf(group)?.reason !== 'NameTaken';
    if (isOpen && !Array.from({ length: spec.replicas }, (_, index) => index).every(isTaken))
      yield ['P13', `${key} lacks a member, which was not made again`];
  }
}

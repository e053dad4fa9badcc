// What a write of ours may do to a claim.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import { exceededBudget, isCharged } from './budgets.js';
import type { Decision, Finding } from './decision.js';
import { type History, keyOf } from './history.js';

/** Since when, and until which version, a node has had fewer units than are held there. */
export type Shortage = (
  node: string,
  resource: string,
) => { since: number; untilVersion: number } | undefined;

export function* judgeClaim(decision: Decision, lostGrace: number, shortage: Shortage): Iterable<Finding> {
  const { history, horizon, key, before, after } = decision;
  const pod = runningPodOf(history, key, before);
  const keepsPod =
    read.covers(after, pod ?? { metadata: {} }) && after.status.nodeName === pod?.spec.nodeName;
  if (
    pod &&
    !keepsPod &&
    (read.holds(after) || (read.holds(before) && !read.isLost(after) && !read.isExpired(after)))
  ) {
    yield ['P3', `${key} was taken from pod ${keyOf(pod)}, which still runs`];
  }
  // A template claim may give back what it had for a pod that was never placed.
  const mayGiveBack = after?.metadata.deletionTimestamp || (after && read.isTemplate(after) && !pod);
  const isOfTerms = read.isBooked(before) || read.isExpired(after);
  if (isCharged(before) && after && !isCharged(after) && !mayGiveBack && !isOfTerms) {
    yield ['P6', `${key} was ${before.status.phase}, and is Pending again`];
  }
  if (
    !before?.status?.allocation &&
    after?.status?.allocation &&
    after.status.allocation.count !== after.spec.count
  ) {
    yield ['P5', `${key} is granted ${after.status.allocation.count}, and asked for ${after.spec.count}`];
  }
  if (read.holds(before) && read.isLost(after) && !mayBeLost(decision, lostGrace, shortage)) {
    yield ['P2', `${key} is Lost, though ${before.status.nodeName} could keep it`];
  }
  if (isCharged(after) && (!isCharged(before) || read.countOf([after]) > read.countOf([before]))) {
    const budget = exceededBudget(history, [after], horizon);
    if (budget) yield ['P4', `${key} was bound, though ${budget}`];
  }
  const arrives =
    (read.holds(after) || read.isBooked(after)) &&
    !(isCharged(before) && before.status.nodeName === after.status.nodeName);
  if (arrives && !adopts(decision) && !mayArrive(decision)) {
    yield ['P1', `${key} was bound to ${after.status.nodeName}, which takes no new units`];
  }
}

/**
 * The units on a node that announced moves keep, beyond those held there: a move holds both its nodes until
 * it is whole. The moves of `except`, and those that the author cannot have known of, are left out.
 */
export function keptByMoves(
  { history, horizon, key: except }: Decision,
  node: string,
  resource: string,
): number {
  const kept = history.all('GPUClaim').flatMap((carrier) => {
    const move = carrier.status?.move;
    if (
      !move ||
      !history.believable('GPUClaim', keyOf(carrier), horizon).every((state) => state?.status?.move)
    )
      return [];
    const members = move.members.map(({ uid, from }: Json) => ({ claim: history.living(uid), from }));
    if (members.some(({ claim }: Json) => claim && keyOf(claim) === except)) return [];
    const isHere = (claim: Json) => read.holds(claim) && claim.status.nodeName === node;
    const hasArrived = (claim: Json) => read.holds(claim) && claim.status.nodeName === move.nodeName;
    return members
      .filter(
        ({ claim, from }: Json) =>
          claim && !isHere(claim) && (hasArrived(claim) ? from : move.nodeName) === node,
      )
      .map(({ claim }: Json) => claim);
  });
  // A booking keeps nothing yet, and an order that has been edited since keeps what was decided on.
  const isPresent = (claim: Json) =>
    read.holds(claim) || read.isLost(claim) || (!claim.spec.startsAt && !(claim.metadata.generation > 1));
  return read.countOf(
    kept.filter((claim) => isPresent(claim) && read.resourceOf(history, claim) === resource),
  );
}

/** The pod that the claim last covered, if that still runs. */
function runningPodOf(history: History, key: string, claim: Json): Json {
  const states = history.states('GPUClaim', key).slice(0, -1);
  const last = states.findLast(
    ({ object }) => object?.metadata.uid === claim?.metadata.uid && read.holds(object),
  )?.object;
  const pod = history.living(last?.status.attachedTo?.podUID);
  return read.isRunning(pod) && pod.spec.nodeName === last.status.nodeName ? pod : undefined;
}

/** Taking over a pod's units gives out nothing new. */
export function adopts({ history, horizon, after }: Decision): boolean {
  const pod = history.last(after.status.attachedTo?.podUID);
  const runs = (state: Json) => read.isRunning(state) && read.covers(after, state);
  return pod !== undefined && history.believable('Pod', keyOf(pod), horizon).some(runs);
}

/** The units of a pod that a claim took over, and that had ended without the author's knowing. */
export function unitsOfEndedPod(decision: Decision, resource: string): number {
  const { history, after } = decision;
  if (after?.kind !== 'GPUClaim' || !adopts(decision)) return 0;
  const uid = after.status.attachedTo.podUID;
  return read.isRunning(history.living(uid)) ? 0 : read.unitsOf(history.last(uid), resource);
}

function mayArrive({ history, horizon, at, after }: Decision): boolean {
  const nodes = history.believable('Node', after.status.nodeName, horizon);
  const classes = history.believable('GPUClass', after.spec.className, horizon).filter(Boolean);
  return nodes.some((node) => classes.some((gpuClass) => read.isEligible(node, gpuClass, at)));
}

const serves = (history: History, node: Json, gpuClass: Json, claim: Json) =>
  gpuClass !== undefined &&
  read.serves(node, gpuClass) &&
  read.hasLabels(node, read.labelsFor(history, claim));

/** A relist can hide a recovery between two blinks, so any earlier one will do. */
function wasUnservedBy(history: History, claim: Json, time: number): boolean {
  const upTo = (kind: string, key: string) =>
    history
      .states(kind, key)
      .filter(({ at }) => at <= time)
      .map(({ object }) => object);
  const [, ...nodes] = upTo('Node', claim.status.nodeName);
  const [never, ...classes] = upTo('GPUClass', claim.spec.className);
  return nodes.some(
    (node) =>
      node && (classes.length > 0 ? classes : [never]).some((one) => !serves(history, node, one, claim)),
  );
}

/** A set is lost whole, so the cause may lie with a claim that was named beside this one. */
function mayBeLost(decision: Decision, lostGrace: number, shortage: Shortage): boolean {
  const { history, horizon, key, before, at } = decision;
  const believed = (kind: string) =>
    history.keys(kind).flatMap((other) => history.believable(kind, other, horizon));
  const mates = ['VirtualMachine', 'VirtualMachineInstance', 'Pod']
    .flatMap(believed)
    .map(read.setOf)
    .filter((set) => set.includes(key))
    .flatMap((set) => set.filter((other) => other !== key))
    .flatMap((other) => history.believable('GPUClaim', other, horizon));
  if (mates.some(read.isLost)) return true;

  return [before, ...mates.filter(read.holds)].some((claim) => {
    const short = shortage(claim.status.nodeName, read.resourceOf(history, claim));
    const wasShort = short && at - short.since >= lostGrace && short.untilVersion > horizon('Node');
    const classes = history.believable('GPUClass', claim.spec.className, horizon);
    return history.believable('Node', claim.status.nodeName, horizon).some((node) => {
      if (!node) return true;
      if (read.inMaintenance(node, at)) return false;
      const downFor = read.isReady(node) ? -1 : at - Date.parse(read.readiness(node)?.lastTransitionTime);
      const isUnserved = classes.some((gpuClass) => !serves(history, node, gpuClass, claim));
      return (
        wasShort || downFor >= lostGrace || (isUnserved && wasUnservedBy(history, claim, at - lostGrace))
      );
    });
  });
}

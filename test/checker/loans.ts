// P14: a loan never costs the owner its GPUs, only a stated wait.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import type { Decision, Finding } from './decision.js';
import { type History, keyOf } from './history.js';
import { lengthOf } from './terms.js';

const isDeleting = (object: Json) => Boolean(object?.metadata.deletionTimestamp);
const lendingOf = (gpuClass: Json) => gpuClass?.spec.lending;
const noticeOf = (gpuClass: Json) => lengthOf(lendingOf(gpuClass)?.notice ?? '30s');
const afterIdleOf = (gpuClass: Json) => lengthOf(lendingOf(gpuClass)?.afterIdle ?? '10m');
export const mayBorrow = (namespace: Json) =>
  namespace?.metadata.labels?.[`${read.GROUP}/may-borrow`] === 'true';

export const isKeptEmpty = (history: History, claim: Json) =>
  (read.groupsOf(history, claim)?.[0] ?? claim).spec.lend === false;

export const podsOn = (history: History, node: string) =>
  history.all('Pod').filter((pod) => read.isRunning(pod) && pod.spec.nodeName === node);

/** For each object of a kind, all that the author may have taken it to be. */
const believed = ({ history, horizon }: Decision, kind: string) =>
  history.keys(kind).map((key) => history.believable(kind, key, horizon));

/** The same, of the class that offers a resource. */
const classesOf = (decision: Decision, resource: string) =>
  believed(decision, 'GPUClass').find((states) =>
    states.some((state) => state?.spec.source.devicePlugin.resourceName === resource),
  ) ?? [];

const isSurely = (states: Json[]) => states.length > 0 && states.every(Boolean);

const isEntitled = (decision: Decision, pod: Json, test: 'some' | 'every') =>
  decision.history.believable('Namespace', pod.metadata.namespace, decision.horizon)[test](mayBorrow) &&
  read.resourcesOf(pod).every((resource) => classesOf(decision, resource)[test](lendingOf));

/** When a claim was last in use, or else began to hold. */
function idleSince(history: History, claim: Json): number {
  const states = history.states('GPUClaim', keyOf(claim));
  const last = states.findLastIndex(({ object }) => object?.status?.phase !== 'Bound');
  // A write that lands late was decided on, and dated, before.
  return Math.min(
    states[last + 1]?.at ?? Infinity,
    Date.parse(claim.status.intervals?.at(-1).start ?? claim.status.boundAt),
  );
}

export function* judgeLoan(
  decision: Decision,
  wasKnown: (uid: string) => boolean,
  wasLater: (uid: string) => boolean,
): Iterable<Finding> {
  const { history, at, key, before, after } = decision;
  const node = after?.spec.nodeName;
  if (!node || before?.spec.nodeName) return;
  const resources = read.resourcesOf(after).filter((resource) => isSurely(classesOf(decision, resource)));
  const pods = podsOn(history, node).filter((pod) => wasKnown(pod.metadata.uid));
  const lent = pods.filter(read.isBorrower);
  const usedBy = (some: Json[], resource: string) => read.sum(some.map((pod) => read.unitsOf(pod, resource)));
  const nodes = history.believable('Node', node, decision.horizon);
  const mostOf = (resource: string) => Math.max(...nodes.map((state) => read.allocatable(state, resource)));
  if (!read.isBorrower(after)) {
    for (const resource of resources)
      if (usedBy(lent, resource) > 0 && usedBy(pods, resource) > mostOf(resource))
        yield ['P14', `pod ${key} was bound to ${resource} that a borrower uses on ${node}`];
    return;
  }
  if (resources.length > 0 && !isEntitled(decision, after, 'some'))
    yield ['P14', `pod ${key} may not borrow, and was bound`];
  for (const resource of resources) {
    const afterIdle = Math.min(...classesOf(decision, resource).map(afterIdleOf));
    const isUnlendable = (claim: Json) =>
      read.holds(claim) &&
      claim.status.nodeName === node &&
      read.resourceOf(history, claim) === resource &&
      (claim.status.phase === 'Attached' ||
        (!read.isMember(claim) && claim.spec.lend === false) ||
        at < idleSince(history, claim) + afterIdle);
    const bySize = (a: Json, b: Json) => read.countOf([a]) - read.countOf([b]);
    const kept = believed(decision, 'GPUClaim').flatMap((states) =>
      states.every(isUnlendable) ? states.toSorted(bySize).slice(0, 1) : [],
    );
    const { raw } = read.tally(history, node, resource, (uid) => wasKnown(uid) && !wasLater(uid));
    // A later raw pod may leave the borrower on a hold, as it would had the Binding been prompt. If that hold wants
    // its units the loan is called in, which is judged at rest. But no two pods ever have one unit.
    const taken = Math.max(read.countOf(kept) + raw + usedBy(lent, resource), usedBy(pods, resource));
    const most = mostOf(resource);
    if (taken > most)
      yield [
        'P14',
        `pod ${key} borrowed on ${node}, where ${taken} of ${most} ${resource} are now spoken for`,
      ];
  }
}

/** For a running borrower that we have deleted. */
export function* judgeEviction(decision: Decision): Iterable<Finding> {
  const { key, before, after } = decision;
  const classes = read.resourcesOf(before).flatMap((resource) => classesOf(decision, resource));
  const grace = (after?.metadata.deletionGracePeriodSeconds ?? 0) * 1000;
  if (grace === 0 || grace > Math.max(...(classes.length > 0 ? classes : [undefined]).map(noticeOf)))
    yield ['P14', `pod ${key} was evicted with ${grace} ms of grace`];
  if (isEntitled(decision, before, 'every') && !isWanted(decision, before.spec.nodeName))
    yield ['P14', `pod ${key} was evicted, though nobody has a right to its units`];
}

/** Whether all that runs on a node, with all that may want to, is more than it has; or an owner is refused there. */
function isWanted(decision: Decision, node: string): boolean {
  const { history, horizon, at } = decision;
  const ofEach = (kind: string, test: (state: Json) => unknown): Json[] =>
    believed(decision, kind).flatMap((states) => {
      const found = states.filter((state) => state && test(state));
      return [...new Map(found.map((state) => [state.metadata.uid, state])).values()];
    });
  const isHere = (claim: Json) => claim.status?.nodeName === node;
  const isRefused = ({ status }: Json) =>
    status.conditions?.some(({ reason }: Json) => reason === 'Scheduler');
  if (ofEach('GPUClaim', (claim) => isHere(claim) && isRefused(claim)).length > 0) return true;
  const isWaiting = (pod: Json) =>
    !pod.spec.nodeName && !read.isBorrower(pod) && read.resourcesOf(pod).length > 0;
  const pods = ofEach(
    'Pod',
    (pod) => !read.isFinished(pod) && (pod.spec.nodeName === node || isWaiting(pod)),
  );
  const starting = ofEach('VirtualMachineInstance', (vmi) => vmi.status?.phase !== 'Running').flatMap(
    read.setOf,
  );
  const isDue = (claim: Json) =>
    read.isBooked(claim) &&
    Date.parse(claim.status.allocation.from) - noticeOf(read.classOf(history, claim)) <= at;
  const isKept = (claim: Json) =>
    (read.groupsOf(history, claim, horizon) ?? [claim]).some((state) => state?.spec.lend === false);
  const claims = ofEach(
    'GPUClaim',
    (claim) => starting.includes(keyOf(claim)) || (isHere(claim) && (isKept(claim) || isDue(claim))),
  );
  return [...read.resourcesOf(decision.before), ...read.HOST].some((resource) => {
    const wanted =
      read.sum(pods.map((pod) => read.unitsOf(pod, resource))) +
      read.shareOf(history, claims, resource) +
      read.countOf(claims.filter((claim) => read.resourceOf(history, claim) === resource));
    return history
      .believable('Node', node, horizon)
      .some((state) => wanted > read.allocatable(state, resource));
  });
}

export function* loansAtRest(history: History): Iterable<Finding> {
  for (const pod of history
    .all('Pod')
    .filter((one) => read.isBorrower(one) && read.isRunning(one) && !isDeleting(one))) {
    const node = pod.spec.nodeName;
    const pods = podsOn(history, node);
    for (const resource of read.resourcesOf(pod)) {
      const gpuClass = history
        .all('GPUClass')
        .find(({ spec }) => spec.source.devicePlugin.resourceName === resource);
      // A pod can be created just as its namespace goes, and is then the namespace controller's to delete.
      const namespace = history.get('Namespace', pod.metadata.namespace);
      const isOff = !lendingOf(gpuClass) || !mayBorrow(namespace);
      if (gpuClass && namespace && isOff && read.annotation(pod, 'bound-by'))
        yield ['P14', `pod ${keyOf(pod)} borrows on, though it may not`];
      const empty = history
        .all('GPUClaim')
        .filter((claim) => claim.status?.phase === 'Bound' && claim.status.nodeName === node)
        .filter((claim) => isKeptEmpty(history, claim) && read.resourceOf(history, claim) === resource);
      const taken =
        read.countOf(empty) +
        read.sum(pods.filter((one) => !isDeleting(one)).map((one) => read.unitsOf(one, resource)));
      if (empty.length > 0 && taken > read.allocatable(history.get('Node', node), resource))
        yield ['P14', `pod ${keyOf(pod)} borrows what ${keyOf(empty[0])} keeps empty`];
    }
  }
}

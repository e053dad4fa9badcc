// What a write of ours may do to a pod or a VMI.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import type { Decision, Finding } from './decision.js';
import { hasExpired } from './terms.js';

const startsDeleting = ({ before, after }: Decision) =>
  before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);

export function* judgePod(decision: Decision): Iterable<Finding> {
  const { history, key, before, after } = decision;
  const pod = after ?? before;
  const consumer = read.consumerOf(history, pod);
  if (read.resourcesOf(pod).length === 0 && read.setOf(consumer).length === 0) {
    yield ['P8', `pod ${key} has nothing to do with GPUs, and was changed`];
  }
  if (
    startsDeleting(decision) &&
    (read.isRunning(before) || consumer === pod) &&
    !hasExpired(history, pod, decision.at)
  ) {
    yield ['P8', `pod ${key} was deleted, though it is ${consumer === pod ? 'a plain pod' : 'bound'}`];
  }

  const place = (state: Json) => state?.spec.nodeName ?? read.annotation(state, 'pinned-to');
  const starts = after && (place(after) !== place(before) || after.spec.nodeName !== before?.spec.nodeName);
  for (const claimKey of starts ? read.setOf(consumer) : []) {
    const claim = history.get('GPUClaim', claimKey);
    const groups = read.groupsOf(history, claim, decision.horizon);
    if (groups?.every((group) => group?.status?.phase === 'Pending') && !read.annotation(before, 'pinned-to'))
      yield ['P13', `pod ${key} was sent to ${claimKey}, whose group is not granted`];
    // A pin cannot be undone, so a pod can still be bound after its node has lost the claims.
    const wasPinned =
      read.annotation(before, 'pinned-to') !== undefined && (read.isLost(claim) || read.isExpired(claim));
    if (wasPinned && read.isExpired(claim)) continue;
    if ((wasPinned || read.covers(claim, pod)) && claim.status.nodeName === place(pod)) continue;
    const state = claim ? `${claim.status?.phase} on ${claim.status?.nodeName}` : 'missing';
    yield ['P3', `pod ${key} was sent to ${place(pod)} without ${claimKey}, which is ${state}`];
  }
}

export function* judgeVmi(decision: Decision): Iterable<Finding> {
  if (!startsDeleting(decision)) return;
  const { history, horizon, key, before } = decision;
  const knownToRun = (pod: Json) =>
    history
      .believable('Pod', `${pod.metadata.namespace}/${pod.metadata.name}`, horizon)
      .every(read.isRunning);
  const pods = history
    .all('Pod')
    .filter((pod) => read.consumerOf(history, pod)?.metadata.uid === before.metadata.uid);
  if (before.status?.phase === 'Running' || pods.some(knownToRun))
    yield ['P8', `VMI ${key} was deleted while it ran`];
}

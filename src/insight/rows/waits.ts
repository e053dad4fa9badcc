import { consumerSet } from '../../../policy/claim/attachment.js';
import { currentPod, isStarting, vmiOf } from '../../../policy/claim/consumers.js';
import type { Claim } from '../../../policy/model/claim.js';
import { type Cluster, gpuUnits } from '../../../policy/model/cluster.js';
import { type Consumer, isConsumer, isWaiting, type Pod } from '../../../policy/model/consumer.js';
import { type Group, groupOf, membersOf } from '../../../policy/model/group.js';
import { claimsOf } from '../../../policy/model/request.js';
import { isEmpty } from '../../../policy/model/units.js';
import type { Wait } from '../../../policy/model/wait.js';
import { isChangeWait, waitingOf } from '../../api/claim-status.js';
import { judgeRawPod } from '../judge.js';
import { whyNotLent } from '../not-lent.js';
import { collect, each, kept, sorted, type Steps } from '../steps.js';

export interface Waiter {
  readonly namespace: string;
  readonly object: string;
  readonly since: number;
  readonly reason: string;
  readonly message: string;
  readonly classes: readonly string[];
  readonly claims: readonly Claim[];
  /** Those of a consumer's claims that wait for the same reason, and so are not listed again. */
  readonly standsFor?: readonly Claim[];
  readonly queuePosition?: number | undefined;
  readonly borrows?: boolean;
}

type Cause = Pick<Waiter, 'reason' | 'message'> & { readonly since?: number };

/** Everything that waits, oldest first. A consumer stands for its claims, and a group for whatever waits for it. */
export function* waiters(cluster: Cluster): Steps<Waiter[]> {
  const { vmis, pods, claims, groups } = cluster.objects;
  const unbound = yield* kept(pods.values(), isWaiting);
  const consumers = yield* waitingConsumers(cluster, [...vmis.values(), ...unbound]);
  // By key, since a claim may change between two steps.
  const spokenFor = new Set<string>();
  yield* each(consumers, (waiter) => {
    for (const claim of waiter.standsFor ?? []) spokenFor.add(claim.key);
  });
  const orders = yield* collect(claims.values(), (claim) => {
    const cause = waitingOf(claim) && !spokenFor.has(claim.key) ? storedCause(claim) : undefined;
    if (!cause) return undefined;
    const { reason, message, since } = cause;
    const { namespace, name, className } = claim;
    return {
      namespace,
      object: `claim/${name}`,
      since,
      reason,
      message,
      classes: [className],
      claims: [claim],
      queuePosition: claim.queuePosition,
    };
  });
  const ofGroups = yield* collect(groups.values(), (group) => waitingGroup(cluster, group));
  const isOfGroup = ({ reason, claims: own }: Waiter): boolean =>
    reason === 'Group' && own.some((claim) => groupOf(cluster, claim)?.phase === 'Pending');
  const others = yield* kept([...consumers, ...orders], (waiter) => !isOfGroup(waiter));
  return yield* sorted(
    [...others, ...ofGroups, ...(yield* waitingRawPods(cluster, unbound, true))],
    (a, b) => a.since - b.since || (a.namespace + a.object < b.namespace + b.object ? -1 : 1),
  );
}

/** Those of some pods that wait, each for itself. A tenant may be shown these, so they count nothing of others. */
export function* waitingPods(cluster: Cluster, pods: readonly Pod[]): Steps<Waiter[]> {
  const unbound = pods.filter(isWaiting);
  return [
    ...(yield* waitingConsumers(cluster, unbound)),
    ...(yield* waitingRawPods(cluster, unbound, false)),
  ];
}

function waitingConsumers(cluster: Cluster, consumers: readonly Consumer[]): Steps<Waiter[]> {
  return collect(consumers, (consumer) =>
    isConsumer(consumer) && isStarting(cluster, consumer) ? waitingConsumer(cluster, consumer) : undefined,
  );
}

/** Once it is granted, a member that lacks a node waits for itself. */
function waitingGroup(cluster: Cluster, group: Group): Waiter | undefined {
  const cause = storedCause(group);
  if (!cause) return undefined;
  const { namespace, name, className, queuePosition, phase } = group;
  const claims = membersOf(cluster, group);
  if (phase === 'Degraded' && cause.reason === 'Capacity' && claims.some(waitingOf)) return undefined;
  return { ...cause, namespace, object: `group/${name}`, classes: [className], claims, queuePosition };
}

/** An edit that is not granted holds up no consumer. */
function waitsFor(reason: string, claim: Claim): boolean {
  const own = waitingOf(claim);
  return own?.reason === reason && !isChangeWait(own);
}

function storedCause(object: Claim | Group): Required<Cause> | undefined {
  const condition = object.conditions.find(({ type }) => type === 'Waiting');
  if (!condition) return undefined;
  const since = Date.parse(condition.lastTransitionTime) || object.createdAt;
  return { reason: condition.reason, message: condition.message, since };
}

/** The claims' conditions are read rather than worked out again: that would look at every node for each. */
function waitingConsumer(cluster: Cluster, consumer: Consumer): Waiter | undefined {
  const { namespace, kind, name, createdAt } = consumer;
  const { members, blocker } = consumerSet(cluster, consumer);
  const claims = claimsOf(members);
  const refusal = currentPod(cluster, consumer)?.unschedulable;
  const stored = claims.filter((claim) => !isChangeWait(waitingOf(claim))).map(storedCause);
  const cause: Cause | undefined = blocker ?? stored.find(Boolean) ?? schedulers(refusal);
  if (!cause) return undefined;
  const { reason, message } = cause;
  const classes = members.map(({ className }) => className);
  const queuePosition = claims.find((claim) => claim.queuePosition)?.queuePosition;
  const standsFor = claims.filter((claim) => waitsFor(reason, claim));
  return {
    namespace,
    object: `${kind}/${name}`,
    since: Math.min(createdAt, ...standsFor.map((claim) => storedCause(claim)?.since ?? createdAt)),
    standsFor,
    reason,
    message,
    classes,
    claims,
    queuePosition,
  };
}

function schedulers(message: string | undefined): Cause | undefined {
  return message === undefined ? undefined : { reason: 'Scheduler', message };
}

function* waitOf(cluster: Cluster, pod: Pod, withFigures: boolean): Steps<Wait | undefined> {
  const result = judgeRawPod(cluster, pod);
  if (result.plan) return undefined;
  const { wait, demand } = result;
  if (!pod.borrows || wait.reason !== 'Capacity' || !demand) return wait;
  return { ...wait, message: (yield* whyNotLent(demand, withFigures)).message };
}

function* waitingRawPods(cluster: Cluster, unbound: readonly Pod[], withFigures: boolean): Steps<Waiter[]> {
  // A queue of thousands is usually made of a few signatures.
  const verdicts = new Map<string, Wait | undefined>();
  const waiting: Waiter[] = [];
  for (const pod of unbound) {
    const { namespace, name, createdAt: since, unschedulable, borrows, keepsOthersOut } = pod;
    if (unschedulable === undefined) continue;
    // Each pod may need a scheduling cycle of its own.
    yield;
    const units = gpuUnits(cluster, pod);
    if (isEmpty(units) || isConsumer(pod) || vmiOf(cluster, pod)?.claimRefs) continue;
    const signature = JSON.stringify([
      namespace,
      units,
      pod.requests,
      pod.rules,
      pod.volumes,
      pod.tolerations,
      borrows,
      keepsOthersOut,
    ]);
    if (!verdicts.has(signature)) verdicts.set(signature, yield* waitOf(cluster, pod, withFigures));
    const { reason, message } = verdicts.get(signature) ?? { reason: 'Scheduler', message: unschedulable };
    const classes = Object.keys(units)
      .flatMap((resource) => cluster.objects.classes.by('resource', resource))
      .map((gpuClass) => gpuClass.name);
    waiting.push({ namespace, object: `pod/${name}`, since, reason, message, classes, claims: [], borrows });
  }
  return waiting;
}

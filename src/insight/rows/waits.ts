import { consumerSet } from '../../../policy/claim/attachment.js';
import { currentPod, isStarting, vmiOf } from '../../../policy/claim/consumers.js';
import { type Cluster, gpuUnits } from '../../../policy/model/cluster.js';
import { type Claim, type Consumer, isConsumer, type Pod } from '../../../policy/model/objects.js';
import { claimsOf } from '../../../policy/model/request.js';
import { isEmpty } from '../../../policy/model/units.js';
import type { Wait } from '../../../policy/model/wait.js';
import { rawRequest } from '../../../policy/plan/requests.js';
import { schedule } from '../../../policy/plan/schedule.js';
import { isChangeWait, waitingOf } from '../../api/claim-status.js';
import { collect, each, kept, sorted, type Steps } from '../steps.js';

export interface Waiter {
  readonly namespace: string;
  readonly object: string;
  readonly since: number;
  readonly reason: string;
  readonly message: string;
  readonly classes: readonly string[];
  readonly claims: readonly Claim[];
}

type Cause = Pick<Waiter, 'reason' | 'message'> & { readonly since?: number };

/** Everything that waits, oldest first. A consumer stands for its claims. */
export function* waiters(cluster: Cluster): Steps<Waiter[]> {
  const { vmis, pods, claims } = cluster.objects;
  const unbound = yield* kept(
    pods.values(),
    (pod) => pod.node === undefined && !pod.finished && !pod.deleting,
  );
  const consumers = yield* collect([...vmis.values(), ...unbound], (consumer) =>
    isConsumer(consumer) && isStarting(cluster, consumer) ? waitingConsumer(cluster, consumer) : undefined,
  );
  // By key, since a claim may change between two steps.
  const spokenFor = new Set<string>();
  yield* each(consumers, (waiter) => {
    for (const claim of waiter.claims) if (speaksFor(waiter, claim)) spokenFor.add(claim.key);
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
    };
  });
  return yield* sorted(
    [...consumers, ...orders, ...(yield* waitingRawPods(cluster, unbound))],
    (a, b) => a.since - b.since || (a.namespace + a.object < b.namespace + b.object ? -1 : 1),
  );
}

/** An edit that is not granted holds up no consumer, and waiting for a start says nothing of a booking's room. */
function speaksFor({ reason }: Waiter, claim: Claim): boolean {
  const own = waitingOf(claim);
  return !isChangeWait(own) && (reason !== 'NotStarted' || own?.reason === reason);
}

function storedCause(claim: Claim): Required<Cause> | undefined {
  const condition = claim.conditions.find(({ type }) => type === 'Waiting');
  if (!condition) return undefined;
  const since = Date.parse(condition.lastTransitionTime) || claim.createdAt;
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
  return { namespace, object: `${kind}/${name}`, since: createdAt, reason, message, classes, claims };
}

function schedulers(message: string | undefined): Cause | undefined {
  return message === undefined ? undefined : { reason: 'Scheduler', message };
}

function* waitingRawPods(cluster: Cluster, unbound: readonly Pod[]): Steps<Waiter[]> {
  // A queue of thousands is usually made of a few signatures.
  const verdicts = new Map<string, Wait | undefined>();
  const waiting: Waiter[] = [];
  for (const pod of unbound) {
    const { namespace, name, createdAt: since, unschedulable } = pod;
    if (unschedulable === undefined) continue;
    // Each pod may need a scheduling cycle of its own.
    yield;
    const units = gpuUnits(cluster, pod);
    if (isEmpty(units) || isConsumer(pod) || vmiOf(cluster, pod)?.claimRefs) continue;
    const signature = JSON.stringify([namespace, units, pod.requests, pod.rules, pod.volumes]);
    if (!verdicts.has(signature)) {
      const result = schedule(cluster, rawRequest(pod));
      verdicts.set(signature, result.plan ? undefined : result.wait);
    }
    const { reason, message } = verdicts.get(signature) ?? { reason: 'Scheduler', message: unschedulable };
    const classes = Object.keys(units)
      .flatMap((resource) => cluster.objects.classes.by('resource', resource))
      .map((gpuClass) => gpuClass.name);
    waiting.push({ namespace, object: `pod/${name}`, since, reason, message, classes, claims: [] });
  }
  return waiting;
}

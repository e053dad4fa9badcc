// The last step of a start, which is all that the extender and the gate do differently: a Binding, or a pin.
import { isDeepStrictEqual } from 'node:util';
import { stillHasRoom } from '../../policy/fit/room.js';
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import { placeOf, type Pod } from '../../policy/model/consumer.js';
import type { Assignment } from '../../policy/model/request.js';
import { ANNOTATION } from '../api/keys.js';
import { PODS } from '../api/kinds.js';
import { pinPatch } from '../api/pin.js';
import type { KubeApi } from '../kube/api.js';
import type { Context } from './context.js';
import { about } from './journal.js';
import { nextStep, NO_ROOM } from './steps.js';
import { patchWholePod, type Write } from './writes.js';

/** KubeVirt patches a new launcher several times, so conflicts are ordinary. */
const MOST_ATTEMPTS = 10;

export const ABANDONED = 'the API server has yet to confirm the binding';
export const POD_GONE = 'the pod is gone';
export const ELSEWHERE = 'the pod is on another node already';

export type PodStep =
  | { readonly is: 'pin' }
  | {
      readonly is: 'bind';
      /** Once kube-scheduler has been told of a failure, it may give the node's CPU and memory to another pod. */
      isAbandoned(): boolean;
      /** Told the result as soon as it is known, which is before the ledger has it. */
      report(failure: string | undefined): void;
    };

/** With a version, the API server refuses the Binding if the pod has changed. That is what makes fencing work. */
export function postBinding(
  api: KubeApi,
  { namespace, name, uid, version }: { namespace: string; name: string; uid: string; version?: string },
  node: string,
): Promise<unknown> {
  const annotations = { [ANNOTATION.boundBy]: 'gpu-ledger' };
  return api.post(PODS, { namespace, name }, 'binding', {
    apiVersion: 'v1',
    kind: 'Binding',
    metadata: { namespace, name, uid, ...(version && { resourceVersion: version }), annotations },
    target: { apiVersion: 'v1', kind: 'Node', name: node },
  });
}

/** Resolves to why it failed, if it did. */
export async function placePod(
  context: Context,
  assignment: Assignment,
  step: PodStep,
): Promise<string | undefined> {
  const { cluster, store, writer } = context;
  const { node } = assignment;
  for (let attempt = 0; ; attempt++) {
    const pod = podByUid(cluster, assignment.pod?.uid);
    if (!pod) return POD_GONE;
    const place = step.is === 'bind' ? pod.node : placeOf(pod);
    if (place !== undefined) return place === node ? succeed(context, assignment, pod, step) : ELSEWHERE;
    const obstacle = (): string | undefined => obstacleTo(cluster, assignment, pod, step);
    const failure = obstacle() ?? (attempt === MOST_ATTEMPTS ? 'the pod keeps changing' : undefined);
    if (failure !== undefined) return failure;
    const sending = { isWanted: () => obstacle() === undefined, urgent: step.is === 'bind' };
    const outcome = await writer.send(writeOf(pod, node, step), sending);
    if (outcome.is === 'written') return succeed(context, assignment, pod, step);
    if (outcome.is === 'gone') return POD_GONE;
    if (outcome.is === 'refused') return outcome.why;
    if (outcome.is === 'changed' && (attempt >= 3 || !store.isSuperseded('pods', pod)))
      await writer.pause(Math.max(0, attempt - 3));
  }
}

function succeed(
  { cluster, journal }: Context,
  { node, claims }: Assignment,
  pod: Pod,
  step: PodStep,
): string | undefined {
  const message =
    claims.length > 0 ? `With GPUClaim ${claims.map(({ name }) => name).join(', ')}.` : 'With no claim.';
  const action = step.is === 'bind' ? 'PodBound' : 'PodPinned';
  journal.record({ ...about('pod', pod), action, node, message, waitedMs: cluster.now() - pod.createdAt });
  return undefined;
}

/** Whether the ledger has the result of the step. */
export function isPlaced(cluster: Cluster, { uid }: Pod, step: PodStep): boolean {
  const pod = podByUid(cluster, uid);
  return !pod || pod.finished || (step.is === 'bind' ? pod.node !== undefined : !pod.gated);
}

function writeOf(pod: Pod, node: string, step: PodStep): Write {
  if (step.is === 'pin') return patchWholePod(pod, (object) => pinPatch(object, node));
  return {
    verb: 'place',
    table: 'pods',
    object: pod,
    change: node,
    send: ({ api }) => postBinding(api, pod, node),
  };
}

/** Each attempt checks everything again. */
function obstacleTo(cluster: Cluster, assignment: Assignment, pod: Pod, step: PodStep): string | undefined {
  if (pod.deleting || pod.finished) return 'the pod is being deleted';
  if (!isDeepStrictEqual(pod.claimRefs, assignment.pod?.claimRefs))
    return "the pod's claims annotation changed";
  if (nextStep(cluster, assignment).is !== 'done') return "the pod's GPUClaims changed";
  const takesMore = cluster.chargesOf(pod.uid).some(({ resource = '' }) => resource in assignment.needs);
  if (takesMore && !stillHasRoom(cluster, assignment)) return NO_ROOM;
  if (step.is === 'bind') return step.isAbandoned() ? ABANDONED : undefined;
  return pod.gated ? undefined : 'the pod is no longer gated';
}

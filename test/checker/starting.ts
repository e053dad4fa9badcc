// P9: no write of ours leaves a hold where its owner cannot run; and if something else does, the claim says so.
// What an owner needs is read from its last pod and its VirtualMachine, not from what the claim remembers.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import type { Decision, Finding } from './decision.js';
import { type History, keyOf } from './history.js';
import { adopts } from './holds.js';

export function* judgeArrival(decision: Decision): Iterable<Finding> {
  const { history, horizon, key, before, after } = decision;
  if (
    history.living(after?.status?.attachedTo?.podUID) &&
    isGivenPod(before, after) &&
    !read.isTemplate(after) &&
    !after.status.lastRun?.consumer
  )
    yield ['P9', `${key} was given a pod, and does not remember what limits it`];
  const node = after?.status?.nodeName;
  const isPlaced = (claim: Json) => read.holds(claim) || read.isBooked(claim);
  if (!isPlaced(after) || (isPlaced(before) && before.status.nodeName === node)) return;
  const nodes = history.believable('Node', node, horizon);
  if (!nodes.some((state) => read.hasLabels(state, after.spec.nodeSelector)))
    yield ['P9', `${key} was bound to ${node}, against its nodeSelector`];

  // A consumer that is starting goes by its own rules.
  const believed = (kind: string) =>
    history
      .keys(kind)
      .map((other) => history.believable(kind, other, horizon))
      .filter((states) => states.some((state) => read.setOf(state).includes(key)));
  const [vms, ...others] = believed('VirtualMachine');
  const consumers = [...believed('VirtualMachineInstance'), ...believed('Pod')].flat();
  if (adopts(decision) || others.length > 0 || consumers.some((one) => one && !read.isFinished(one))) return;
  const named = (vms ?? [undefined]).map((vm) => (read.setOf(vm).includes(key) ? vm : undefined));
  const owners = read.annotation(after, 'vm') ? [...named, undefined] : named;
  if (!owners.some((vm) => nodes.some((state) => read.hasLabels(state, selectorOf(history, after, vm)))))
    yield ['P9', `${key} was moved to ${node}, where its owner cannot run`];
}

/** A pod that has to wait may never start, and says nothing yet of where the owner can run. */
function isGivenPod(before: Json, after: Json): boolean {
  const waits = after.status.conditions?.some(({ type }: Json) => type === 'Waiting');
  return after.status.attachedTo.podUID !== before?.status?.attachedTo?.podUID && !waits;
}

/** The last pod that we gave a claim, unless it was not this VirtualMachine's. */
function lastPodOf(history: History, claim: Json, vm: Json): Json {
  const states = history.states('GPUClaim', keyOf(claim)).map(({ object }) => object);
  const memoryOf = (state: Json) => JSON.stringify(state?.status?.lastRun);
  const last = states.findLast(
    (state, index) =>
      state?.metadata.uid === claim.metadata.uid &&
      state.status?.attachedTo?.podUID &&
      (isGivenPod(states[index - 1], state) || memoryOf(states[index - 1]) !== memoryOf(state)),
  );
  const { vmi, podUID } = last?.status.lastRun?.consumer ? last.status.attachedTo : ({} as Json);
  return !vm || vmi === vm.metadata.name ? history.last(podUID) : undefined;
}

/** A VirtualMachine's is its template's, and what KubeVirt added to that in its last pod. */
function selectorOf(history: History, claim: Json, vm: Json): Json {
  const pod = lastPodOf(history, claim, vm);
  const ofPod = Object.entries(pod?.spec.nodeSelector ?? {});
  if (!vm) return Object.fromEntries(ofPod);
  const ofVmi = (pod && read.consumerOf(history, pod)?.spec.nodeSelector) ?? {};
  return {
    ...Object.fromEntries(ofPod.filter(([key]) => !(key in ofVmi))),
    ...vm.spec.template.spec.nodeSelector,
  };
}

export function* unstartableAtRest(history: History): Iterable<Finding> {
  for (const claim of history.all('GPUClaim')) {
    const said = claim.status?.conditions?.find(({ type }: Json) => type === 'Startable');
    if (said && claim.status.phase !== 'Bound')
      yield ['P9', `${keyOf(claim)} is ${claim.status.phase}, and still says Startable=False`];
    const set = idleSetOf(history, claim);
    if (!set) continue;
    const cause = causeOf(history, claim, set.claims, set.vm);
    if (cause && !said) yield ['P9', `${keyOf(claim)} does not say that ${cause}`];
    if (said?.reason === 'Split' && !cause) yield ['P9', `${keyOf(claim)} says that it is split, and is not`];
  }
}

/** Undefined unless the claim is Bound, and it is beyond doubt what it goes with. */
function idleSetOf(history: History, claim: Json): { claims: Json[]; vm: Json } | undefined {
  const namersOf = (one: Json) => read.namersOf(history, one).filter((namer) => !read.isFinished(namer));
  const [vm] = namersOf(claim);
  if (vm && vm.kind !== 'VirtualMachine') return undefined;
  const claims = vm ? read.setOf(vm).map((key) => history.get('GPUClaim', key)) : [claim];
  const isIdle = (one: Json) =>
    one?.status?.phase === 'Bound' &&
    !one.metadata.deletionTimestamp &&
    !read.isTemplate(one) &&
    !read.annotation(one, 'vm') &&
    history.get('GPUClass', one.spec.className) &&
    namersOf(one).length <= 1;
  return claims.every(isIdle) ? { claims, vm } : undefined;
}

function causeOf(history: History, claim: Json, claims: Json[], vm: Json): string | undefined {
  const name = claim.status.nodeName;
  const node = history.get('Node', name);
  if (claims.some(({ status }) => status.nodeName !== name)) return 'its set is split';
  if (!node) return undefined;
  if (!read.isReady(node) || node.spec?.unschedulable) return `${name} is closed`;
  if (claims.length === 1 && !read.hasLabels(node, selectorOf(history, claim, vm)))
    return `${name} does not match its owner's selector`;
  const pods = history
    .all('Pod')
    .filter((pod) => read.isRunning(pod) && pod.spec.nodeName === name && !read.isBorrower(pod));
  const last = claims.length === 1 ? lastPodOf(history, claim, vm) : undefined;
  const isAsItRan =
    last &&
    (!vm ||
      JSON.stringify(vm.spec.template.spec.domain) ===
        JSON.stringify(read.consumerOf(history, last)?.spec.domain));
  const lacking = read.HOST.find((resource) => {
    const wanted = read.shareOf(history, claims, resource) || (isAsItRan ? read.unitsOf(last, resource) : 0);
    return (
      wanted > 0 &&
      wanted + read.sum(pods.map((pod) => read.unitsOf(pod, resource))) > read.allocatable(node, resource)
    );
  });
  return lacking && `${name} has too little ${lacking} for its owner`;
}

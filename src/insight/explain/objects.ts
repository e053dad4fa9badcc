// Finds the question that the controllers would put to the policy for an object.
import { asksForChange } from '../../../policy/claim/changes.js';
import { currentPod, hasStarted, vmiOf } from '../../../policy/claim/consumers.js';
import { inUse, podsToStop } from '../../../policy/claim/lifecycle.js';
import { awaitsAdoption, startingConsumerOf, waitingConsumerOf } from '../../../policy/claim/sets.js';
import { startOf } from '../../../policy/claim/terms.js';
import { type Claim, grantedOn, heldOn } from '../../../policy/model/claim.js';
import { type Cluster, gpuUnits, isGpu } from '../../../policy/model/cluster.js';
import { type Consumer, consumerId, isConsumer, type Pod } from '../../../policy/model/consumer.js';
import { memberOf } from '../../../policy/model/request.js';
import { isEmpty } from '../../../policy/model/units.js';
import { podRequest } from '../../../policy/plan/requests.js';
import { waitingOf } from '../../api/claim-status.js';
import { timestamp } from '../../runtime/clock.js';
import { judge, judgeConsumer, judgeRawPod } from '../judge.js';
import { claimRow } from '../rows/tenants.js';
import type { Steps } from '../steps.js';
import { adviceFor } from './advice.js';
import { aboutLoan } from './borrowers.js';
import { aboutIdleClaim } from './idle.js';
import { aboutBooking, aboutEdit, aboutExpired, aboutStart } from './terms.js';
import { granted, plainly, type Verdict, verdictOf } from './verdict.js';

/** KubeVirt lists a launcher in its VMI a moment after it has made it. */
const LISTED_WITHIN_MS = 10_000;

export function* aboutConsumer(cluster: Cluster, consumer: Consumer): Steps<Verdict> {
  const pod = currentPod(cluster, consumer);
  const claims = cluster.objects.claims.by('consumer', consumerId(consumer.namespace, consumer));
  if (consumer.finished) return plainly('Unconcerned', 'It has finished.', undefined, claims);
  if (hasStarted(cluster, consumer)) {
    const raw = pod && cluster.chargesOf(pod.uid).some(({ resource = '' }) => isGpu(cluster, resource));
    const caveat = raw ? ' It has GPUs that no claim holds, and may not get them back after a stop.' : '';
    const loan = pod && aboutLoan(cluster, pod);
    return plainly(
      'Placed',
      runs(cluster, pod?.node) + (endOf(cluster, claims) ?? '') + (loan ?? caveat),
      pod?.node,
      claims,
    );
  }
  if (isConsumer(consumer)) return yield* aboutStart(cluster, judgeConsumer(cluster, consumer));
  return pod
    ? yield* verdictOf(cluster, judgeRawPod(cluster, pod))
    : plainly('Unconcerned', 'It names no claim, and has no GPU pod.');
}

function runs({ objects }: Cluster, node: string | undefined): string {
  if (node === undefined) return 'It runs.';
  return objects.nodes.get(node)?.ready
    ? `It runs on ${node}.`
    : `It was started on ${node}, and may not be running.`;
}

/** What the first of a running consumer's claims to end means for it. */
function endOf(cluster: Cluster, claims: readonly Claim[]): string | undefined {
  const expired = claims.find(({ phase }) => phase === 'Expired');
  const stops = expired && cluster.settings.mode === 'enforce' && podsToStop(cluster, expired).length > 0;
  if (expired) return ` GPUClaim ${expired.name} has expired${stops ? ', so it is being stopped' : ''}.`;
  const end = Math.min(...claims.map(({ until }) => until ?? Infinity));
  const first = claims.find(({ until }) => until === end);
  return first && ` GPUClaim ${first.name} ends at ${timestamp(end)}.`;
}

export function* aboutPod(cluster: Cluster, pod: Pod): Steps<Verdict> {
  const vmi = vmiOf(cluster, pod);
  if (vmi && currentPod(cluster, vmi) === pod) return yield* aboutConsumer(cluster, vmi);
  if (!pod.claimRefs && isEmpty(gpuUnits(cluster, pod)))
    return plainly('Unconcerned', 'It asks for no GPU of any class.');
  const asked = pod.vmi && pod.node === undefined && !pod.finished ? podRequest(cluster, pod) : undefined;
  if (asked?.is !== 'request' || asked.unseen === undefined) return yield* aboutConsumer(cluster, pod);
  if (vmi && asked.isLag && cluster.now() < pod.createdAt + LISTED_WITHIN_MS)
    return yield* aboutConsumer(cluster, vmi);
  const advice = asked.isLag
    ? "Check that KubeVirt's virt-controller is running, or delete the pod if KubeVirt did not make it."
    : `See what its VirtualMachineInstance has or waits for: explain vmi/${pod.vmi?.name ?? ''}`;
  return {
    ...plainly('Waits', `It cannot be bound: ${asked.unseen}.`),
    reason: 'ClaimInUse',
    advice: [advice],
  };
}

export function* aboutClaim(cluster: Cluster, claim: Claim): Steps<Verdict> {
  if (claim.phase === 'Expired') return aboutExpired(claim);
  const isEdited = grantedOn(claim) !== undefined && asksForChange(cluster, claim);
  const edit = isEdited ? yield* aboutEdit(cluster, claim) : undefined;
  const verdict = yield* aboutGrant(cluster, claim);
  // What keeps its owner from starting matters more than its edit.
  return verdict.verdict === 'Waits' ? verdict : (edit ?? verdict);
}

function* aboutGrant(cluster: Cluster, claim: Claim): Steps<Verdict> {
  if (startOf(cluster, claim) !== undefined) return yield* aboutBooking(cluster, claim);
  if (awaitsAdoption(claim)) return yield* aboutAdoption(cluster, claim);
  const user = claim.attachedTo && `${claim.attachedTo.kind}/${claim.attachedTo.name}`;
  const node = heldOn(claim);
  if (inUse(cluster, claim)) {
    if (node !== undefined) return plainly('Placed', `${granted(claim)} for ${user ?? ''}.`, node, [claim]);
    const message = `It is Lost while ${user ?? ''} still runs on ${claim.node ?? ''}.`;
    const advice = ['Repair that node, or stop the consumer so that the claim can move.'];
    return {
      ...plainly('Waits', message, undefined, [claim]),
      reason: waitingOf(claim)?.reason ?? 'Capacity',
      advice,
    };
  }
  const consumer =
    startingConsumerOf(cluster, claim) ??
    (node === undefined ? waitingConsumerOf(cluster, claim) : undefined);
  return consumer
    ? yield* verdictOf(cluster, judgeConsumer(cluster, consumer))
    : yield* aboutIdleClaim(cluster, claim);
}

/** An adoption has only one possible node, so its limits and its own condition say all there is. */
function* aboutAdoption(cluster: Cluster, claim: Claim): Steps<Verdict> {
  const stored = waitingOf(claim);
  const claims = [claimRow(claim)];
  if (stored?.reason === 'NotAdoptable') {
    const advice = adviceFor(stored.reason);
    return { ...plainly('Waits', stored.message), reason: stored.reason, claims, advice };
  }
  const judgement = judge(cluster, {
    namespace: claim.namespace,
    cause: 'adoption',
    members: [memberOf(claim)],
  });
  // That request lacks the pod, which can be a reason that comes first.
  if (!judgement.plan && !judgement.demand && judgement.wait.reason === stored?.reason)
    return yield* verdictOf(cluster, judgement);
  const message = stored?.message ?? 'The server has yet to look at this adoption.';
  return {
    ...plainly('Waits', message),
    reason: stored?.reason,
    claims,
    advice: stored ? adviceFor(stored.reason) : [],
  };
}

// Adoption: a claim takes over the GPUs of a pod that runs already. It is asked for by annotation, or follows
// a restore, a pod that was bound without us, or the recovery of a Lost claim's node. It turns raw units into
// held ones, so it works on a full fleet.
import { preFilter } from '../fit/demand.js';
import { serves, servesClaim } from '../fit/eligibility.js';
import { lacks } from '../fit/room.js';
import { type Attachment, type Claim, heldOn } from '../model/claim.js';
import { type Cluster, type NodeInfo, sharesOf, unitsOf } from '../model/cluster.js';
import { claimKeysOf, type Consumer, consumerId, placeOf, type Pod, refersTo } from '../model/consumer.js';
import { type GpuClass, olderFirst } from '../model/objects.js';
import { type Assignment, memberOf } from '../model/request.js';
import { beyond, sumUnits, type Units } from '../model/units.js';
import { type Hint, ON, type Wait, wait } from '../model/wait.js';
import { requestHints } from '../plan/hints.js';
import { attachmentTo } from '../plan/requests.js';
import { backingOff, classNotFound } from '../quota/admit.js';
import { isNamedBy, isOpenTo } from './attachment.js';
import { consumerAt, consumersNaming, currentPod, vmiOf, vmOf } from './consumers.js';
import { coveredPod } from './lifecycle.js';
import { awaitsAdoption, isUnderWay } from './sets.js';
import { firstGrants, startOf } from './terms.js';

interface Running {
  readonly consumer: Consumer;
  readonly pod: Pod;
  readonly node: NodeInfo;
}

/** With neither an assignment nor a wait, another write for the pod or the claims has to end first. */
export interface Adoption {
  readonly assignment?: Assignment;
  readonly wait?: Wait;
  readonly retryOn: readonly Hint[];
}

/** Undefined if the claim has nothing to adopt. */
export function adopt(cluster: Cluster, claim: Claim): Adoption | undefined {
  if (startOf(cluster, claim) !== undefined) return undefined;
  const found = awaitsAdoption(claim) ? annotatedTarget(cluster, claim) : adoptableBy(cluster, claim);
  if (!found || 'reason' in found) return found && { wait: found, retryOn: found.retryOn ?? [] };
  const { consumer, pod, node } = found;
  const request = { namespace: claim.namespace, cause: 'adoption', members: [memberOf(claim)], pod } as const;
  const admitted = preFilter(cluster, request);
  const adoption: Adoption =
    'reason' in admitted
      ? { wait: admitted, retryOn: requestHints(request, admitted) }
      : convert(cluster, [claim], pod, node, attachmentTo(consumer, pod.uid));
  const hints = [
    ON.class(claim.className),
    ON.node(node.name),
    ON.consumer(consumerId(claim.namespace, consumer)),
  ];
  return { ...adoption, retryOn: [...adoption.retryOn, ...hints] };
}

/** For the claims of a running pod. While they were Lost its units counted as raw, so they are still there. */
export function readopt(cluster: Cluster, claims: readonly Claim[], pod: Pod): Adoption | undefined {
  const lost = claims.filter(({ phase }) => phase === 'Lost');
  const info = cluster.node(lost[0]?.node ?? '');
  if (!info?.node.ready || placeOf(pod) !== info.name) return undefined;
  const isServed = claims.every((claim) => servesClaim(cluster, info.node, claim));
  return isServed ? convert(cluster, lost, pod, info, lost[0]?.attachedTo) : undefined;
}

/** The claims that are about to cover a running pod, as when its node has just come back. */
export function claimsAdopting(cluster: Cluster, pod: Pod): readonly Claim[] {
  const { claims } = cluster.objects;
  const attached = claims.by('pod', pod.uid).filter(({ namespace }) => namespace === pod.namespace);
  const named = (claimKeysOf(vmiOf(cluster, pod) ?? pod) ?? []).flatMap((key) => claims.get(key) ?? []);
  const adoptions = [readopt(cluster, attached, pod), ...named.map((claim) => adopt(cluster, claim))];
  return adoptions.flatMap((one) => (one?.assignment?.pod?.uid === pod.uid ? one.assignment.claims : []));
}

/** The running consumer that names a claim, and whose pod has raw units that the claim could cover. */
export function adoptableBy(cluster: Cluster, claim: Claim): Running | undefined {
  const gpuClass = cluster.objects.classes.get(claim.className);
  const covered = coveredPod(cluster, claim);
  const coversOne = covered?.finished === false && covered.node === claim.node;
  if (!gpuClass || coversOne || (claim.deleting && !claim.attachedTo)) return undefined;
  if (claim.phase === 'Expired' || startOf(cluster, claim) !== undefined) return undefined;
  for (const consumer of consumersNaming(cluster, claim.key).sort(olderFirst)) {
    const found = running(cluster, consumer, currentPod(cluster, consumer));
    if (
      !found?.node.node.ready ||
      !mayTake(cluster, claim, found) ||
      !servesClaim(cluster, found.node.node, claim)
    )
      continue;
    if (gpuClass.resource in uncovered(cluster, found.pod) || cluster.reservationOf(found.pod)) return found;
  }
  return undefined;
}

/** The pod's units that no claim covers. */
export function uncovered(cluster: Cluster, pod: Pod): Units {
  return sumUnits(cluster.chargesOf(pod.uid));
}

function mayTake(cluster: Cluster, claim: Claim, { consumer, pod }: Running): boolean {
  if (!isNamedBy(claim, consumer) || pod.borrows) return false;
  if (claim.attachedTo) return refersTo(claim.attachedTo, consumer);
  // We attach a pod's claims before we bind it, so here its annotation was edited afterwards.
  if ((claim.phase !== 'Pending' && pod.boundByUs) || !isOpenTo(claim, consumer)) return false;
  return !consumer.deleting && (consumer.kind === 'vmi' || claim.isTemplate || !vmOf(cluster, claim.key));
}

function running(
  cluster: Cluster,
  consumer: Consumer | undefined,
  pod: Pod | undefined,
): Running | undefined {
  const node = cluster.node(pod?.node ?? '');
  return consumer?.finished === false && pod && node ? { consumer, pod, node } : undefined;
}

function annotatedTarget(cluster: Cluster, claim: Claim): Running | Wait {
  const { namespace, className } = claim;
  const gpuClass = cluster.objects.classes.get(className);
  if (!gpuClass) return classNotFound(className);
  const [subject, kind, name] = /^(vmi|pod)\/([a-z0-9.-]{1,253})$/.exec(claim.adopt?.trim() ?? '') ?? [];
  const hints = [ON.class(className)];
  const refuse = (message: string): Wait => wait('NotAdoptable', message, hints);
  if (!subject || !name) return refuse('The adopt annotation must be vmi/NAME or pod/NAME.');
  const target = { kind: kind === 'vmi' ? 'vmi' : 'pod', name, uid: undefined } as const;
  const consumer = consumerAt(cluster, namespace, target);
  const pod = consumer && podOfTarget(cluster, consumer);
  hints.push(ON.consumer(consumerId(namespace, target)), ...(pod?.node ? [ON.node(pod.node)] : []));
  const found = running(cluster, consumer, pod);
  if (!found)
    return refuse(
      `${subject} is missing or does not run. Remove the adopt annotation to order GPUs anywhere.`,
    );
  const fault = whyNotAdoptable(cluster, claim, gpuClass, found, subject);
  return fault === undefined ? found : refuse(fault);
}

function whyNotAdoptable(
  cluster: Cluster,
  claim: Claim,
  gpuClass: GpuClass,
  found: Running,
  subject: string,
): string | undefined {
  const { count } = claim;
  if (found.pod.borrows) return `${subject} has borrowed its GPUs, so they are not its to keep.`;
  // Another claim is adopting this pod; what it leaves is known when it is done.
  if (cluster.reservationOf(found.pod)) return undefined;
  const { resource } = gpuClass;
  const units = found.pod.units[resource] ?? 0;
  if (units < count) return `${subject} has ${units} ${resource}, fewer than the ${count} claimed.`;
  if ((uncovered(cluster, found.pod)[resource] ?? 0) < count)
    return `The GPUs of ${subject} are covered by another claim already.`;
  if (servesClaim(cluster, found.node.node, claim)) return undefined;
  return `The node of ${subject} ${mismatch(found.node, gpuClass)}.`;
}

function mismatch({ node }: NodeInfo, gpuClass: GpuClass): string {
  return serves(node, gpuClass)
    ? "does not match the claim's nodeSelector"
    : `does not serve GPUClass ${gpuClass.name}`;
}

/** A launcher is adopted through its VMI. After a migration, that runs in a pod that is labelled as the target. */
function podOfTarget(cluster: Cluster, consumer: Consumer): Pod | undefined {
  if (consumer.kind === 'pod' && consumer.vmi) return undefined;
  const runs = (pod: Pod): boolean =>
    pod.namespace === consumer.namespace && pod.node !== undefined && !pod.finished;
  return currentPod(cluster, consumer) ?? cluster.objects.pods.by('vmi', consumer.uid).find(runs);
}

const NO_ROOM = wait(
  'Capacity',
  'Its consumer runs already, on a node that has no room for the rest of the claim.',
);

/** Only what the claims have beyond the pod's raw units needs room. */
function convert(
  cluster: Cluster,
  claims: readonly Claim[],
  pod: Pod,
  info: NodeInfo,
  attach: Attachment | undefined,
): Adoption {
  const node = info.name;
  const refused = backingOff(cluster, claims);
  if (refused) return { wait: refused, retryOn: refused.retryOn ?? [] };
  if (isUnderWay(cluster, claims, pod)) return { retryOn: [] };
  const claimed = unitsOf(
    cluster,
    claims.filter((claim) => heldOn(claim) !== node),
  );
  const needs = beyond(claimed, uncovered(cluster, pod));
  const hasRoom = Object.entries(claimed).every(([resource, units]) => {
    const { raw, assumed } = cluster.account(node, resource);
    const more = needs[resource] ?? 0;
    // A pod that has all its GPUs may be running on someone else's hold, which must stay theirs.
    const frees = { [resource]: pod.node !== undefined && more === 0 ? raw + assumed : units - more };
    const freed = cluster.with([{ node, frees }]).node(node);
    return freed !== undefined && lacks(freed, resource, units) === 0;
  });
  if (!hasRoom) return { wait: NO_ROOM, retryOn: [] };
  // A claim that has been granted its share keeps it, as it follows its pod.
  const shares = sharesOf(
    cluster,
    claims.filter(({ phase }) => phase === 'Pending'),
  );
  const [short] =
    Object.entries(beyond(shares, uncovered(cluster, pod))).find((need) => lacks(info, ...need) > 0) ?? [];
  const grants = firstGrants(cluster, claims);
  if (short === undefined)
    return { assignment: { node, cause: 'adoption', claims, pod, attach, needs, grants }, retryOn: [] };
  const message = `Its consumer runs already, on a node that has too little ${short} for the rest of its share.`;
  return { wait: wait('HostResources', message), retryOn: [] };
}

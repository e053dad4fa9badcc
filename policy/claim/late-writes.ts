// What a former leader's writes could still do. Each is conditional on one object's resourceVersion, so any
// change to that object fences it. Until then the object's units are withheld wherever it could be bound.
import { type Cluster, gpuUnits, resourcesOf } from '../model/cluster.js';
import { type Claim, heldOn, type Pod } from '../model/objects.js';
import { beyond, isEmpty, isHostResource, NO_UNITS, plus, times, type Units } from '../model/units.js';
import { consumerSet } from './attachment.js';
import { consumerAt, isStarting, vmiOf } from './consumers.js';
import { inUse } from './lifecycle.js';
import { isUnderWay } from './sets.js';

export interface LateWrite {
  /** What it would take of some node: GPUs, and a claim's share of the host. */
  readonly takes: Units;
  /** What it would newly count against budgets, by class or resource name. */
  readonly spends: Units;
  /** The UIDs of the claims that must not be written before it is fenced. */
  readonly claims: readonly string[];
}

/** `isProtected`: whether it has our finalizer, which is written before any units are. */
export function lateWriteTo(cluster: Cluster, claim: Claim, isProtected: boolean): LateWrite | undefined {
  const carriers = cluster.objects.claims.by('moving', claim.uid).map(({ uid }) => uid);
  const nothing = { takes: NO_UNITS, spends: NO_UNITS, claims: [...new Set([claim.uid, ...carriers])] };
  // An announced move has its units reserved already.
  if (claim.move || isUnderWay(cluster, [claim])) return nothing;
  // A template claim may be giving its units back.
  if (heldOn(claim) !== undefined) return claim.isTemplate && !inUse(cluster, claim) ? nothing : undefined;
  const takes = resourcesOf(cluster, [claim]);
  if (claim.phase === 'Lost') return { ...nothing, takes };
  if ((!isProtected && !claim.deleting) || wouldBeAnnounced(cluster, claim)) return undefined;
  return { ...nothing, takes, spends: { [claim.className]: claim.count } };
}

/** Several claims that arrive together are announced first, and a late announcement is judged afresh. */
function wouldBeAnnounced(cluster: Cluster, claim: Claim): boolean {
  const owner = consumerAt(cluster, claim.namespace, claim.owner);
  if (!owner || !isStarting(cluster, owner)) return false;
  const waiting = consumerSet(cluster, owner).members.filter(
    (member) => member.claim?.isTemplate && member.claim.phase === 'Pending',
  );
  return waiting.length > 1 && waiting.some((member) => member.claim === claim);
}

export function lateBindingOf(cluster: Cluster, pod: Pod): LateWrite | undefined {
  if (pod.node !== undefined || pod.finished) return undefined;
  const attached = cluster.objects.claims.by('pod', pod.uid);
  // A consumer's claims are attached before its pod is bound or pinned, and a gated pod cannot be bound.
  const namesClaims = (pod.vmi ? vmiOf(cluster, pod) : pod)?.claimRefs !== undefined;
  if (attached.length === 0 && (namesClaims || pod.gated || pod.gatedByOthers)) return undefined;
  const holding = attached.filter((claim) => heldOn(claim) !== undefined);
  const takes = beyond(gpuUnits(cluster, pod), resourcesOf(cluster, holding));
  if (attached.length === 0 && isEmpty(takes)) return undefined;
  return { takes, spends: takes, claims: attached.map(({ uid }) => uid) };
}

/**
 * The most that the former leader can have had reserved on a node, of one resource. That includes failed cards
 * and the units of pods that bypassed us, of which it may not have known; and those of pods in the namespaces
 * in which it may have been `adopting`.
 */
export function slackOn(
  cluster: Cluster,
  name: string,
  resource: string,
  adopting: ReadonlySet<string>,
): number {
  if (isHostResource(resource)) return Math.max(0, cluster.node(name)?.free(resource) ?? 0);
  const { held, raw, reserved } = cluster.account(name, resource);
  const uncertain = cluster.objects.pods
    .by('node', name)
    .filter(({ boundByUs, namespace }) => !boundByUs || adopting.has(namespace))
    .flatMap(({ uid }) => cluster.chargesOf(uid))
    .filter((charge) => charge.resource === resource && charge.column === 'raw')
    .reduce((sum, { units }) => sum + units, 0);
  return installedOn(cluster, name, resource) - held - reserved - raw + uncertain;
}

export function installedOn({ objects }: Cluster, name: string, resource: string): number {
  const node = objects.nodes.get(name);
  return Math.max(node?.capacity[resource] ?? 0, node?.allocatable[resource] ?? 0);
}

export function couldLand(takes: Units, slack: Units): boolean {
  return Object.entries(takes).every(
    ([resource, units]) => isHostResource(resource) || units <= (slack[resource] ?? 0),
  );
}

/** So many late writes would each take the same. */
export interface Size {
  readonly takes: Units;
  readonly count: number;
}

/** What to withhold on a node: all that could land there, but no more than could have been reserved. */
export function withheldOn(slack: Units, sizes: readonly Size[]): Units {
  const all = sizes
    .filter(({ takes }) => couldLand(takes, slack))
    .reduce((sum, { takes, count }) => plus(sum, times(takes, count)), NO_UNITS);
  return beyond(all, beyond(all, slack));
}

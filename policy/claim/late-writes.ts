// What a former leader's writes could still do. Each is conditional on one object's resourceVersion, so any
// change to that object fences it. Until then the object's units are withheld wherever it could be bound.
import { type Claim, grantedOn, heldOn } from '../model/claim.js';
import { type Cluster, gpuUnits, resourcesOf, unitsOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { type Group, groupOf, membersOf } from '../model/group.js';
import { beyond, isEmpty, isHostResource, NO_UNITS, plus, times, type Units } from '../model/units.js';
import { consumerSet } from './attachment.js';
import { asksForChange, extension } from './changes.js';
import { consumerAt, isStarting, vmiOf } from './consumers.js';
import { groupTerm } from './groups.js';
import { inUse } from './lifecycle.js';
import { dueTo, endOf } from './members.js';
import { isUnderWay } from './sets.js';

export interface LateWrite {
  /** What it would take of some node: GPUs, and a claim's share of the host or a pod's requests. */
  readonly takes: Units;
  /** The least of that with which it could land, if it need not take all. */
  readonly least?: Units;
  /** What it would newly count against budgets, by class or resource name. */
  readonly spends: Units;
  /** The UIDs of the claims that must not be written before it is fenced. */
  readonly claims: readonly string[];
}

/** `isProtected`: whether it has our finalizer, which is written before any units are. */
export function lateWriteTo(cluster: Cluster, claim: Claim, isProtected: boolean): LateWrite | undefined {
  const carriers = cluster.objects.claims.by('moving', claim.uid).map(({ uid }) => uid);
  const nothing = { takes: NO_UNITS, spends: NO_UNITS, claims: [...new Set([claim.uid, ...carriers])] };
  // Its group may be deleted before the write lands, and with that its units would be free.
  if (dueTo(cluster, claim)) return { ...nothing, takes: resourcesOf(cluster, [claim]) };
  if (claim.phase === 'Pending' && groupOf(cluster, claim)?.phase === 'Pending') return undefined;
  if (asksForChange(cluster, claim)) return { ...nothing, ...lateChange(cluster, claim) };
  // An announced move has its units reserved already.
  if (claim.move || isUnderWay(cluster, [claim])) return nothing;
  if (claim.phase === 'Expired') return undefined;
  if (couldStartTooLate(cluster, claim)) return { ...nothing, takes: resourcesOf(cluster, [claim]) };
  // A template claim may be giving its units back.
  if (grantedOn(claim) !== undefined) return claim.isTemplate && !inUse(cluster, claim) ? nothing : undefined;
  const takes = resourcesOf(cluster, [claim]);
  if (claim.phase === 'Lost') return { ...nothing, takes };
  if ((!isProtected && !claim.deleting) || wouldBeAnnounced(cluster, claim)) return undefined;
  return { ...nothing, takes, spends: { [claim.className]: claim.count } };
}

/** A grant, which gives nothing to a member that does not exist; or a later end. */
export function lateGrantOf(cluster: Cluster, group: Group): LateWrite | undefined {
  const { className, replicas, asked } = group;
  const one = [{ className, count: asked.count }];
  const size = { takes: times(resourcesOf(cluster, one), replicas), least: unitsOf(cluster, one) };
  const members = membersOf(cluster, group).map(({ uid }) => uid);
  if (group.grant)
    return (groupTerm(cluster, group).until ?? Infinity) > endOf(group)
      ? { ...size, spends: NO_UNITS, claims: [group.uid, ...members] }
      : undefined;
  return group.phase === 'Pending' && members.length > 0
    ? { ...size, spends: { [className]: asked.count * replicas }, claims: [group.uid] }
    : undefined;
}

/** A booking's start that lands after its end would take what may be another's by then. */
function couldStartTooLate(cluster: Cluster, { phase, from = 0, until }: Claim): boolean {
  return phase === 'Booked' && until !== undefined && from <= cluster.now();
}

/** A longer term takes all its units for longer, and growth takes the difference. */
function lateChange(cluster: Cluster, claim: Claim): Omit<LateWrite, 'claims'> {
  const { className } = claim;
  const more = Math.max(0, claim.asked.count - claim.count);
  const isWhole = claim.phase === 'Lost' || extension(cluster, claim) !== undefined;
  const takes = resourcesOf(cluster, [
    ...(isWhole ? [claim] : []),
    ...(more > 0 ? [{ className, count: more }] : []),
  ]);
  const least = unitsOf(cluster, [
    { className, count: Math.min(more || Infinity, isWhole ? claim.count : more) },
  ]);
  return { takes, least, spends: more > 0 ? { [className]: more } : NO_UNITS };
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
  // A loan takes nothing from the ledger, and one that lands late is called in like any other.
  if (pod.borrows) return { takes: NO_UNITS, spends: NO_UNITS, claims: [] };
  const attached = cluster.objects.claims.by('pod', pod.uid);
  // A consumer's claims are attached before its pod is bound or pinned, and a gated pod cannot be bound.
  const namesClaims = (pod.vmi ? vmiOf(cluster, pod) : pod)?.claimRefs !== undefined;
  if (attached.length === 0 && (namesClaims || pod.gated || pod.gatedByOthers)) return undefined;
  const holding = attached.filter((claim) => heldOn(claim) !== undefined);
  const covered = resourcesOf(cluster, holding);
  const spends = beyond(gpuUnits(cluster, pod), covered);
  if (attached.length === 0 && isEmpty(spends)) return undefined;
  return {
    takes: plus(spends, beyond(pod.requests, covered)),
    spends,
    claims: attached.map(({ uid }) => uid),
  };
}

/**
 * The most that the former leader can have had reserved on a node, of one resource. That includes failed cards
 * and the units of pods that bypassed us, of which it may not have known; those of terms that end; and those of pods in the namespaces
 * in which it may have been `adopting`.
 */
export function slackOn(
  cluster: Cluster,
  name: string,
  resource: string,
  adopting: ReadonlySet<string>,
): number {
  const ending = cluster
    .calendar(name, resource)
    .reduce((sum, { from, units }) => sum + (from === undefined ? units : 0), 0);
  const { booked } = cluster.account(name, resource);
  if (isHostResource(resource))
    return Math.max(0, (cluster.node(name)?.free(resource) ?? 0) + booked + ending);
  const { held, raw, reserved } = cluster.account(name, resource);
  const uncertain = cluster.objects.pods
    .by('node', name)
    .filter(({ boundByUs, namespace }) => !boundByUs || adopting.has(namespace))
    .flatMap(({ uid }) => cluster.chargesOf(uid))
    .filter((charge) => charge.resource === resource && charge.column === 'raw')
    .reduce((sum, { units }) => sum + units, 0);
  return installedOn(cluster, name, resource) - held - reserved - raw + uncertain + ending;
}

export function installedOn({ objects }: Cluster, name: string, resource: string): number {
  const node = objects.nodes.get(name);
  return Math.max(node?.capacity[resource] ?? 0, node?.allocatable[resource] ?? 0);
}

export function couldLand(
  { takes, least = takes }: Pick<LateWrite, 'takes' | 'least'>,
  slack: Units,
): boolean {
  return Object.entries(least).every(
    ([resource, units]) => isHostResource(resource) || units <= (slack[resource] ?? 0),
  );
}

/** So many late writes would each take the same. */
export interface Size extends Pick<LateWrite, 'takes' | 'least'> {
  readonly count: number;
}

/** What to withhold on a node: all that could land there, but no more than could have been reserved. */
export function withheldOn(slack: Units, sizes: readonly Size[]): Units {
  const all = sizes
    .filter((size) => couldLand(size, slack))
    .reduce((sum, { takes, count }) => plus(sum, times(takes, count)), NO_UNITS);
  return beyond(all, beyond(all, slack));
}

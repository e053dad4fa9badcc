// Which claims go together: a starting consumer's, a running consumer's, or a stopped VM's.
import { overlaps, type Span } from '../model/calendar.js';
import { type Claim, grantedOn } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { claimKeysOf, type Consumer, consumerId, type Pod, refersTo, type Vm } from '../model/consumer.js';
import { olderFirst } from '../model/objects.js';
import { memberOf } from '../model/request.js';
import { isBlocked, isNamedBy, nextConsumerOf } from './attachment.js';
import { consumersNaming, isStarting, vmOf } from './consumers.js';
import { inUse } from './lifecycle.js';
import { allocationFor, spanOf, startOf } from './terms.js';

/** Whether a write that has begun, or is announced, is taking the pod or any of the claims somewhere. */
export function isUnderWay(cluster: Cluster, claims: readonly Claim[], pod?: Pod): boolean {
  const isWritten = (reservation: { assumed: boolean } | undefined): boolean =>
    reservation?.assumed === false;
  return (
    isWritten(pod && cluster.reservationOf(pod)) ||
    claims.some((claim) => isWritten(cluster.destinationOf(claim)))
  );
}

export function awaitsAdoption(claim: Claim): boolean {
  return claim.phase === 'Pending' && claim.adopt !== undefined;
}

/** The consumer that is starting with a claim. Its set is then placed as that consumer's. */
export function startingConsumerOf(cluster: Cluster, claim: Claim): Consumer | undefined {
  const next = nextConsumerOf(cluster, claim.key);
  return next && !isBlocked(cluster, next) ? next : undefined;
}

/** The oldest consumer that could have a claim and has yet to start, whether or not something blocks it. */
export function waitingConsumerOf(cluster: Cluster, claim: Claim): Consumer | undefined {
  return consumersNaming(cluster, claim.key)
    .filter((consumer) => !claim.attachedTo || refersTo(claim.attachedTo, consumer))
    .filter((consumer) => isNamedBy(claim, consumer) && isStarting(cluster, consumer))
    .sort(olderFirst)[0];
}

/** The claims that are attached to the same consumer as this one, itself included. Oldest first. */
export function attachedWith({ objects }: Cluster, { namespace, attachedTo }: Claim): Claim[] {
  const claims = attachedTo ? objects.claims.by('consumer', consumerId(namespace, attachedTo)) : [];
  return claims.filter((other) => other.attachedTo?.uid === attachedTo?.uid).sort(olderFirst);
}

export interface IdleSet {
  /** Oldest first. */
  readonly claims: readonly Claim[];
  readonly vm: Vm | undefined;
}

/** The claims that go where this one goes, while no consumer uses it or is starting with it. They start together. */
export function idleSetOf(cluster: Cluster, claim: Claim): IdleSet {
  const vm = vmOf(cluster, claim.key);
  const peers = claim.attachedTo
    ? attachedWith(cluster, claim).filter((other) => !inUse(cluster, other))
    : claimsOfVm(cluster, claim.isTemplate ? undefined : vm);
  const isAlike = (other: Claim): boolean =>
    other !== claim && other.phase !== 'Expired' && startOf(cluster, other) === startOf(cluster, claim);
  const claims = [claim, ...peers.filter(isAlike)].sort(olderFirst);
  return { claims, vm: claim.attachedTo ? vmOfAttached(cluster, claims) : vm };
}

/** The same whichever claim asks, though no VirtualMachine names a template claim. Else each would undo the other's status. */
function vmOfAttached(cluster: Cluster, claims: readonly Claim[]): Vm | undefined {
  const vms = claims.flatMap(({ key }) => vmOf(cluster, key) ?? []);
  return vms.find(({ name }) => name === claims[0]?.attachedTo?.name) ?? vms[0];
}

/** The granted claims of a set's VirtualMachine that start at another time, and whose terms overlap its own. */
export function peersOf(cluster: Cluster, { claims, vm }: IdleSet): Claim[] {
  const spanOfClaim = (claim: Claim): Span =>
    spanOf(cluster, claim.className, allocationFor(cluster, claim.namespace, memberOf(claim)));
  const isPeer = (other: Claim): boolean =>
    grantedOn(other) !== undefined &&
    claims.every((claim) => startOf(cluster, claim) !== startOf(cluster, other)) &&
    claims.some((claim) => overlaps(spanOfClaim(claim), spanOfClaim(other)));
  return (claimKeysOf(vm) ?? []).flatMap((key) => cluster.objects.claims.get(key) ?? []).filter(isPeer);
}

function claimsOfVm(cluster: Cluster, vm: Vm | undefined): Claim[] {
  if (!vm) return [];
  return vm.claimNames
    .flatMap((name) => cluster.objects.claims.get(`${vm.namespace}/${name}`) ?? [])
    .filter((claim) => !claim.attachedTo && !claim.isTemplate && !claim.deleting && !awaitsAdoption(claim))
    .filter((claim) => vmOf(cluster, claim.key) === vm && !startingConsumerOf(cluster, claim));
}

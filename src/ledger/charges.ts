// What one claim or one pod takes, as a function of the present state alone. That is why a unit is
// counted once, whatever order the events come in.
import { dueTo } from '../../policy/claim/members.js';
import { allocationOf, spanOf } from '../../policy/claim/terms.js';
import { isDated } from '../../policy/model/calendar.js';
import { type Allocation, type Claim, grantedOn, heldOn, isGranted } from '../../policy/model/claim.js';
import {
  type Charge,
  type Column,
  type Destination,
  type Objects,
  resourceOf,
  resourcesOf,
  shareOf,
} from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import { beyond, isHostResource } from '../../policy/model/units.js';
import type { Reservations } from './reservations.js';

interface State {
  readonly objects: Objects;
  readonly reservations: Pick<Reservations, 'ofClaim' | 'ofPod'>;
  readonly countsLoans: boolean;
}

export function destinationOf({ objects, reservations }: State, claim: Claim): Destination | undefined {
  const reservation = reservations.ofClaim(claim.key);
  const move = objects.claims
    .by('moving', claim.uid)
    .find(({ namespace }) => namespace === claim.namespace)?.move;
  const from = move?.members.find(({ uid }) => uid === claim.uid)?.from;
  if (move && reservation?.assumed !== false)
    return { node: move.node, from, assumed: false, cause: 'resume' };
  const due = reservation?.assumed === false ? undefined : dueTo({ objects }, claim);
  if (due) return { node: due.node, from: grantedOn(claim), assumed: false, cause: 'group' };
  return (
    reservation && {
      node: reservation.node,
      from: from ?? reservation.from.get(claim.key),
      assumed: reservation.assumed,
      cause: reservation.cause,
    }
  );
}

export function claimCharges(state: State, claim: Claim): Charge[] {
  const node = grantedOn(claim);
  const own = isGranted(claim) ? allocationOf(claim) : undefined;
  const to = claim.phase === 'Expired' ? undefined : destinationOf(state, claim);
  const has = own ? charged(state, claim, own, { node, column: 'held', spends: own.count }) : [];
  if (!to) return has;
  const place = { node: to.node, column: to.assumed ? 'assumed' : 'reserved' } as const;
  const granted = grantAt(state, claim, to.node);
  if (!own || to.node !== node) {
    const next = granted ?? own ?? asAnnounced(state, claim);
    return [...has, ...charged(state, claim, next, { ...place, spends: unitsGained(own, next) })];
  }
  // It has arrived, but its set may not have: the old node is held until the move is whole.
  const from = to.from ?? node;
  const left = from === node ? [] : charged(state, claim, own, { ...place, node: from, spends: 0 });
  return [...(granted ? changedInPlace(state, claim, granted, place) : has), ...left];
}

function grantAt({ objects, reservations }: State, claim: Claim, node: string): Allocation | undefined {
  const reservation = reservations.ofClaim(claim.key);
  const due = dueTo({ objects }, claim);
  const reserved =
    reservation?.node === node && !(due && reservation.assumed) ? reservation.grants : undefined;
  return reserved?.get(claim.key) ?? (due?.node === node ? due.allocation : undefined);
}

function unitsGained(own: Allocation | undefined, next: Allocation): number {
  return Math.max(0, next.count - (own?.count ?? 0));
}

/** What it has takes the new term, and what it gains is reserved. So is all of a booking that begins. */
function changedInPlace(
  state: State,
  claim: Claim,
  next: Allocation,
  place: Omit<Place, 'spends'>,
): Charge[] {
  const own = allocationOf(claim);
  const kept = { ...own, until: next.until, isBooking: own.isBooking && next.isBooking };
  const gained = { ...kept, count: unitsGained(own, next), share: beyond(next.share, own.share) };
  const column = kept.isBooking === own.isBooking ? 'held' : place.column;
  return [
    ...charged(state, claim, kept, { ...place, column, spends: own.count }),
    ...charged(state, claim, gained, { ...place, spends: gained.count }),
  ];
}

/** An order that a move announces has no allocation yet. Unless its spec has a fixed end, it may last for ever. */
function asAnnounced(state: State, claim: Claim): Allocation {
  const { startsAt, endsAt } = claim.asked;
  const share = shareOf(state, claim);
  return { count: claim.count, share, from: startsAt, until: endsAt, isBooking: startsAt !== undefined };
}

interface Place extends Pick<Charge, 'node' | 'column'> {
  /** How many of its units count against budgets here. */
  readonly spends: number;
}

function charged(
  state: State,
  claim: Claim,
  allocation: Allocation,
  { node, column, spends }: Place,
): Charge[] {
  const { namespace, className } = claim;
  const resource = resourceOf(state, claim);
  const dates = spanOf(state, className, allocation);
  const span = isDated(dates) ? dates : undefined;
  const gpus = (units: number, spent: string | undefined): Charge[] =>
    units > 0
      ? [{ node: resource === undefined ? undefined : node, resource, column, units, namespace, spent, span }]
      : [];
  return [
    ...gpus(spends, className),
    ...gpus(allocation.count - spends, undefined),
    ...Object.entries(allocation.share).map(([name, units]) => ({
      node,
      resource: name,
      column,
      units,
      namespace,
      spent: undefined,
      span,
    })),
  ];
}

export function podCharges(state: State, pod: Pod): Charge[] {
  const place = pod.finished ? undefined : placeAndColumn(state, pod);
  if (!place) return [];
  const [node, column] = place;
  if (pod.borrows && state.countsLoans)
    return podChargesOn(state, pod, node, 'borrowed').map((charge) => ({ ...charge, spent: undefined }));
  const charges = podChargesOn(state, pod, node, column);
  if (column !== 'assumed' || pod.nominated === undefined || pod.nominated === node) return charges;
  // Room that is reserved for it elsewhere may come to nothing, and others have been evicted for this.
  const nominated = podChargesOn(state, pod, pod.nominated, column);
  return [...charges, ...nominated.map((charge) => ({ ...charge, spent: undefined }))];
}

function podChargesOn(state: State, pod: Pod, node: string, column: Column): Charge[] {
  const { claims } = state.objects;
  const { namespace } = pod;
  const reservation = state.reservations.ofPod(pod.uid);
  const covering = new Set(
    [
      ...claims.by('pod', pod.uid).filter((claim) => claim.namespace === namespace && heldOn(claim) === node),
      ...(reservation?.node === node ? reservation.claims.flatMap((key) => claims.get(key) ?? []) : []),
    ].filter(({ phase }) => phase !== 'Expired'),
  );
  const uncovered = Object.entries(
    beyond({ ...pod.units, ...pod.requests }, resourcesOf(state, [...covering])),
  );
  return uncovered.map(([resource, units]) => ({
    node,
    resource,
    column,
    units,
    namespace,
    spent: isHostResource(resource) ? undefined : resource,
  }));
}

function placeAndColumn({ objects, reservations }: State, pod: Pod): [string, Column] | undefined {
  if (pod.node !== undefined) return [pod.node, 'raw'];
  // Anyone can copy a pin into a pod. One of ours comes after its claims have been given to that pod.
  // An Expired claim has no node, and its pod can be bound until we have deleted it.
  const vouches = (claim: Claim): boolean =>
    claim.namespace === pod.namespace && (claim.phase === 'Expired' ? !pod.deleting : claim.node === pod.pin);
  if (pod.pin !== undefined && objects.claims.by('pod', pod.uid).some(vouches)) return [pod.pin, 'reserved'];
  const reservation = reservations.ofPod(pod.uid);
  if (reservation) return [reservation.node, reservation.assumed ? 'assumed' : 'reserved'];
  return pod.nominated === undefined ? undefined : [pod.nominated, 'assumed'];
}

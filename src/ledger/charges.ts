// What one claim or one pod takes, as a function of the present state alone. That is why a unit is
// counted once, whatever order the events come in.
import {
  type Charge,
  type Column,
  type Destination,
  type Objects,
  resourceOf,
  resourcesOf,
  shareOf,
} from '../../policy/model/cluster.js';
import { type Claim, heldOn, type Pod } from '../../policy/model/objects.js';
import { beyond, isHostResource } from '../../policy/model/units.js';
import type { Reservations } from './reservations.js';

interface State {
  readonly objects: Objects;
  readonly reservations: Pick<Reservations, 'ofClaim' | 'ofPod'>;
}

export function destinationOf({ objects, reservations }: State, claim: Claim): Destination | undefined {
  const reservation = reservations.ofClaim(claim.key);
  const move = objects.claims
    .by('moving', claim.uid)
    .find(({ namespace }) => namespace === claim.namespace)?.move;
  const from = move?.members.find(({ uid }) => uid === claim.uid)?.from;
  if (move && reservation?.assumed !== false) return { node: move.node, from, assumed: false };
  return (
    reservation && {
      node: reservation.node,
      from: from ?? reservation.from.get(claim.key),
      assumed: reservation.assumed,
    }
  );
}

export function claimCharges(state: State, claim: Claim): Charge[] {
  const { namespace, className, count } = claim;
  const resource = resourceOf(state, claim);
  const share = Object.entries(shareOf(state, claim));
  const charge = (node: string | undefined, column: Column, counted: boolean): Charge[] => [
    {
      node: resource === undefined ? undefined : node,
      resource,
      column,
      units: count,
      namespace,
      spent: counted ? className : undefined,
    },
    ...share.map(([name, units]) => ({ node, resource: name, column, units, namespace, spent: undefined })),
  ];
  const node = heldOn(claim);
  const charges = claim.phase === 'Pending' ? [] : charge(node, 'held', true);
  const to = destinationOf(state, claim);
  if (!to) return charges;
  const column = to.assumed ? 'assumed' : 'reserved';
  if (to.node !== node) return [...charges, ...charge(to.node, column, claim.phase === 'Pending')];
  // It has arrived, but its set may not have: the old node is held until the move is whole.
  return to.from === undefined || to.from === node
    ? charges
    : [...charges, ...charge(to.from, column, false)];
}

export function podCharges(state: State, pod: Pod): Charge[] {
  const place = pod.finished ? undefined : placeAndColumn(state, pod);
  if (!place) return [];
  const [node, column] = place;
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
  const covering = new Set([
    ...claims.by('pod', pod.uid).filter((claim) => claim.namespace === namespace && heldOn(claim) === node),
    ...(reservation?.node === node ? reservation.claims.flatMap((key) => claims.get(key) ?? []) : []),
  ]);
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
  const vouches = (claim: Claim): boolean => claim.namespace === pod.namespace && claim.node === pod.pin;
  if (pod.pin !== undefined && objects.claims.by('pod', pod.uid).some(vouches)) return [pod.pin, 'reserved'];
  const reservation = reservations.ofPod(pod.uid);
  if (reservation) return [reservation.node, reservation.assumed ? 'assumed' : 'reserved'];
  return pod.nominated === undefined ? undefined : [pod.nominated, 'assumed'];
}

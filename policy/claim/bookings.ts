// A booking: where it is best kept, when it can start, and the earliest start that would fit.
import type { Demand, ResolvedMember } from '../fit/demand.js';
import { servesClaim, unfitToStart } from '../fit/eligibility.js';
import { fits, OF_ROOM } from '../fit/filters.js';
import { firstTimeWith, THIS_INSTANT } from '../model/calendar.js';
import type { Claim } from '../model/claim.js';
import { type Cluster, type NodeInfo, unitsOf } from '../model/cluster.js';
import type { Assignment, Cause, Request } from '../model/request.js';
import { idleRequest } from '../plan/requests.js';
import { mustMove, reasonToMove } from './health.js';
import { type IdleSet, peersOf } from './sets.js';
import { allocationOf, startOf, termRefusal } from './terms.js';

/**
 * Starts the bookings of one set where they are, if that node has their GPUs free now. Later bookings do not
 * count against them: should a card have failed, those are the ones to move.
 */
export function startInPlace(cluster: Cluster, claims: readonly Claim[]): Assignment | undefined {
  const info = cluster.node(claims[0]?.node ?? '');
  if (!info) return undefined;
  const isServed = (claim: Claim): boolean => {
    const gpuClass = cluster.objects.classes.get(claim.className);
    const unfit = gpuClass && unfitToStart({ ...info.node, cordoned: false }, gpuClass);
    return claim.node === info.name && !unfit && servesClaim(cluster, info.node, claim);
  };
  const needs = unitsOf(cluster, claims);
  const isFree = ([resource, units]: [string, number]): boolean =>
    info.free(resource) + info.booked(resource) + cluster.account(info.name, resource).assumed >= units;
  if (!claims.every(isServed) || !Object.entries(needs).every(isFree)) return undefined;
  const grants = new Map(claims.map((claim) => [claim.key, { ...allocationOf(claim), isBooking: false }]));
  const none = { pod: undefined, attach: undefined };
  return { node: info.name, cause: 'booking', claims, ...none, needs, grants, span: THIS_INSTANT };
}

/** For a set whose start is yet to come. A new booking is confirmed only beside the claim that it follows. */
export function bookingRequest(cluster: Cluster, set: IdleSet, cause: Cause): Request {
  const request = idleRequest(set.claims[0]?.namespace ?? '', set, cause);
  const within = cause === 'order' ? nodeToFollow(cluster, set) : undefined;
  return { ...request, prefers: peersOf(cluster, set)[0]?.node, within };
}

/** A booking follows the claim of its VirtualMachine that starts first, unless that is about to leave its node. */
export function nodeToFollow(cluster: Cluster, set: IdleSet): string | undefined {
  const begins = (claim: Claim): number => startOf(cluster, claim) ?? 0;
  const start = Math.min(...set.claims.map(begins));
  const [first] = peersOf(cluster, set).sort((a, b) => begins(a) - begins(b));
  return first && begins(first) < start && !mustMove(reasonToMove(cluster, first)) ? first.node : undefined;
}

/**
 * How much a booking would get in the way on a node, as a list to compare in order: the units that an order with
 * no end could no longer have, and then how long they would stand empty before it.
 */
export function obstruction({ units, span, now, whole }: Demand, node: NodeInfo): [number, number] {
  let [blocked, freedAt] = [0, now];
  for (const [resource, count] of Object.entries(units)) {
    const forEver = Math.max(0, whole.node(node.name)?.free(resource) ?? 0);
    blocked += forEver - Math.min(forEver, node.free(resource) - count);
    for (const { until } of whole.calendar(node.name, resource))
      if (until <= (span.from ?? now)) freedAt = Math.max(freedAt, until);
  }
  return [blocked, (span.from ?? now) - freedAt];
}

/** The first time from `earliest` on at which some node has room for as long as the demand lasts. */
export function earliestStart(cluster: Cluster, demand: Demand, earliest: number): number | undefined {
  const length = demand.span.until - (demand.span.from ?? demand.now);
  const wanted = Object.entries({ ...demand.units, ...demand.host });
  let best = Infinity;
  for (const node of cluster.nodes()) {
    const startOn = (from: number): number =>
      Math.max(
        ...wanted.map(([resource, units]) => {
          const needed = units - node.free(resource) - node.booked(resource);
          return firstTimeWith(cluster.calendar(node.name, resource), needed, from, length);
        }),
      );
    // Waiting for one resource may run into a booking of another.
    let [start, next] = [earliest, startOn(earliest)];
    while (next > start && next < best) [start, next] = [next, startOn(next)];
    if (next < best && fits(demand, node, OF_ROOM)) best = next;
    if (best === earliest) break;
  }
  return best < Infinity ? best : undefined;
}

/** The same, unless the classes or the namespace's access would refuse a term that starts then. */
export function earliestAllowedStart(demand: Demand, earliest: number): number | undefined {
  const { whole: cluster, members, request } = demand;
  const at = earliestStart(cluster, demand, earliest) ?? Infinity;
  const access = cluster.objects.namespaces.get(request.namespace)?.accessUntil ?? Infinity;
  const isRefused = ({ gpuClass, allocation: { from = earliest, until } }: ResolvedMember): boolean =>
    termRefusal(cluster, gpuClass, { from: at, until: until && until + at - from }, undefined) !== undefined;
  return at < access && !members.some(isRefused) ? at : undefined;
}

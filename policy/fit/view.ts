// The cluster as one request sees it: for its own term, and with what is its own as room.
import { forBorrowers } from '../lending/lendable.js';
import { during, FOR_EVER, isDated, type Span } from '../model/calendar.js';
import type { Claim } from '../model/claim.js';
import type { Charge, Cluster } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { claimsOf, type Member, type Request } from '../model/request.js';
import type { Units } from '../model/units.js';
import { freeing } from '../model/what-if.js';

/**
 * Whether what a set has counts as free, and all that it asks for as new. So it is with a booking and with a
 * change, which the calendar may refuse on the very node that they are on.
 */
export function isAfresh(members: readonly Member[]): boolean {
  return members.some(({ change, claim }) => change !== undefined || claim?.phase === 'Booked');
}

/** `endless` are the resources that it needs beyond `span`. `isOwn` if no other request sees the same. */
export function viewOf(
  cluster: Cluster,
  { members, pod, without = [] }: Request,
  span: Span,
  endless: Units,
): { cluster: Cluster; isOwn: boolean } {
  const chargesOf = ({ uid }: Claim | Pod): readonly Charge[] => cluster.chargesOf(uid);
  if (pod?.borrows)
    return { cluster: forBorrowers(cluster).with(freeing(chargesOf(pod))), isOwn: chargesOf(pod).length > 0 };
  const own = claimsOf(members);
  const [kept, gone] = isAfresh(members) ? [[], [...own, ...without]] : [own, without];
  const outranked = pod
    ? cluster.objects.pods.by('nominated', 'any').filter((other) => other.priority < pod.priority)
    : [];
  const credit = freeing([
    ...[...kept, ...outranked].flatMap(chargesOf).filter(({ column }) => column === 'assumed'),
    ...[...gone, ...(pod ? [pod] : [])].flatMap(chargesOf),
  ]);
  const dated = [...own, ...without].filter((claim) => chargesOf(claim).some((charge) => charge.span));
  const spanOf = (resource: string): Span => (resource in endless ? FOR_EVER : span);
  const seen =
    isDated(span) || dated.length > 0
      ? during(cluster, spanOf, new Set(dated.map(({ uid }) => uid)))
      : cluster;
  return { cluster: seen.with(credit), isOwn: credit.length > 0 };
}

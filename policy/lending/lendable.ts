// The cluster as a borrower sees it: `free` is what no pod uses or is about to. Loans stand outside the ledger's
// own sum, so nobody else sees them.
import type { Demand } from '../fit/demand.js';
import { type Claim, heldOn } from '../model/claim.js';
import { type Cluster, isGpu, type NodeInfo, resourceOf } from '../model/cluster.js';
import { isOpen } from '../model/objects.js';
import { whatIf } from '../model/what-if.js';
import { DEFAULT_LENDING, hasRefusedOwner, lendableFrom, lendingOf } from './rules.js';

export function unitsIn(cluster: Cluster, claim: Claim, resource: string): number {
  return resourceOf(cluster, claim) === resource ? claim.count : (claim.share[resource] ?? 0);
}

/** When borrowers are told to leave for a booking. */
export function noticeTime({ objects }: Cluster, booking: Claim): number {
  return (booking.from ?? 0) - (objects.classes.get(booking.className)?.lending ?? DEFAULT_LENDING).notice;
}

/** What the bookings that are about to start need, beyond what those of `taken` that end before them give back. */
export function bookedSoon(
  cluster: Cluster,
  node: string,
  resource: string,
  taken: readonly Claim[],
): number {
  const sum = (claims: readonly Claim[]): number =>
    claims.reduce((units, claim) => units + unitsIn(cluster, claim, resource), 0);
  const soon = cluster.objects.claims
    .by('node', node)
    .filter((claim) => claim.phase === 'Booked' && noticeTime(cluster, claim) <= cluster.now());
  const needs = soon.map(({ from = 0 }) => {
    const hasEnded = ({ until = Infinity }: Claim): boolean => until <= from;
    const begun = soon.filter((other) => (other.from ?? 0) <= from && !hasEnded(other));
    return sum(begun) - sum(taken.filter(hasEnded));
  });
  return Math.max(0, ...needs);
}

export function lendableOn(cluster: Cluster, { name, node }: NodeInfo, resource: string): number {
  const { allocatable, ordinary, raw, reserved, assumed, borrowed } = cluster.account(name, resource);
  const left = allocatable - ordinary - raw - reserved - assumed - borrowed;
  const isClosed = (): boolean => !lendingOf(cluster, resource, node) || hasRefusedOwner(cluster, name);
  if (isGpu(cluster, resource) && (left < 0 || isClosed())) return -Infinity;
  const kept = cluster.objects.claims
    .by('node', name)
    .filter((claim) => heldOn(claim) === name && lendableFrom(cluster, claim) > cluster.now());
  const held = kept.reduce((units, claim) => units + unitsIn(cluster, claim, resource), 0);
  return left - held - bookedSoon(cluster, name, resource, kept);
}

export function forBorrowers(base: Cluster): Cluster {
  const seen = (info: NodeInfo): NodeInfo => {
    const known: Record<string, number> = {};
    return {
      name: info.name,
      node: info.node,
      allocatable: (resource) => info.allocatable(resource),
      free: (resource) => (known[resource] ??= lendableOn(base, info, resource)),
      booked: () => 0,
    };
  };
  const cluster: Cluster = {
    ...base,
    node(name) {
      const info = base.node(name);
      return info && seen(info);
    },
    *nodes() {
      for (const info of base.nodes()) yield seen(info);
    },
    // It has no index. `loanCandidates` stops long before it has seen them all.
    withRoom: (resource, units, onlyOpen) =>
      [...cluster.nodes()]
        .filter((info) => info.allocatable(resource) >= units && (!onlyOpen || isOpen(info.node)))
        .filter((info) => info.free(resource) >= Math.max(1, units))
        .sort((a, b) => a.free(resource) - b.free(resource) || (a.name < b.name ? -1 : 1)),
    with: (changes) => whatIf(cluster, changes),
  };
  return cluster;
}

/** The feasible nodes that may have enough to lend: first those whose units nobody holds. */
export function* loanCandidates(demand: Demand): Generator<NodeInfo> {
  const { whole, cluster, units, request } = demand;
  const [resource = '', wanted = 0] = Object.entries(units)[0] ?? [];
  const own = request.pod && whole.reservationOf(request.pod)?.node;
  const unused = (name: string): number => {
    const { allocatable, raw, borrowed } = whole.account(name, resource);
    return allocatable - raw - (name === own ? 0 : borrowed);
  };
  const isUnheld = (info: NodeInfo): boolean =>
    info.free(resource) -
      info.allocatable(resource) +
      whole.account(info.name, resource).raw +
      unused(info.name) >=
    wanted;
  for (const first of [true, false])
    for (const info of first ? whole.withRoom(resource, wanted) : whole.nodes()) {
      const node =
        unused(info.name) >= wanted &&
        isUnheld(info) === first &&
        demand.isFeasible(info) &&
        cluster.node(info.name);
      if (node) yield node;
    }
}

/**
 * How soon a loan on a node is likely to be called in, as a list to compare in order: whether it needs held units,
 * whether it needs booked or earmarked ones, and how lately a hold there was in use.
 */
export function riskOfRecall({ whole, units, request }: Demand, { name }: NodeInfo): number[] {
  let [needsHeld, needsPromised] = [false, false];
  const own = request.pod ? whole.chargesOf(request.pod.uid).filter(({ node }) => node === name) : [];
  for (const [resource, wanted] of Object.entries(units)) {
    const { borrowed, booked } = whole.account(name, resource);
    const others = borrowed - (own.find((charge) => charge.resource === resource)?.units ?? 0);
    const free = (whole.node(name)?.free(resource) ?? 0) - others;
    const earmarked = whole
      .earmarks()
      .reduce((sum, { nodes }) => sum + (nodes.get(name)?.[resource] ?? 0), 0);
    needsHeld ||= wanted > free + booked;
    needsPromised ||= wanted > free - earmarked;
  }
  const idle = needsHeld
    ? whole.objects.claims.by('node', name).map((claim) => lendableFrom(whole, claim))
    : [];
  return [
    Number(needsHeld),
    Number(needsPromised),
    Math.max(0, ...idle.filter((from) => from <= whole.now())),
  ];
}

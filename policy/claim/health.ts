// When a hold must leave its node, when it had better, and when it is Lost.
import { inMaintenance } from '../fit/eligibility.js';
import { type Claim, grantedOn, heldOn } from '../model/claim.js';
import { type Cluster, resourceOf } from '../model/cluster.js';
import { type GpuClass, type NodeView, olderFirst } from '../model/objects.js';
import { inUse, isOnlyPinned } from './lifecycle.js';

/** The node cannot keep the hold: the claim moves, or else is Lost. */
type MustMove = 'Gone' | 'NotServed' | 'Down' | 'Short';
/** An idle hold had better leave. It stays if there is nowhere to go. */
type ShouldMove = 'Cordoned' | 'Crowded';

export function mustMove(reason: MustMove | ShouldMove | undefined): reason is MustMove {
  return reason !== undefined && reason !== 'Cordoned' && reason !== 'Crowded';
}

/** When so many nodes fail at once, the fault is more likely the network's than theirs. */
export function isMassFailure(failing: number, gpuNodes: number): boolean {
  return failing >= 3 && failing * 3 > gpuNodes;
}

/**
 * When the last mass failure ended, as far as a new process can tell: it takes the nodes that have
 * recovered to have been down together.
 */
export function lastCalm(recoveries: readonly number[], notReady: number, gpuNodes: number): number {
  const latestFirst = recoveries.toSorted((a, b) => b - a);
  return latestFirst.find((_, index) => isMassFailure(notReady + index + 1, gpuNodes)) ?? -Infinity;
}

/** When the grace ends for a fault that began at `since`. The end of a mass failure starts every grace afresh. */
export function graceEnd(cluster: Cluster, since: number): number {
  return Math.max(since, cluster.calmSince()) + cluster.settings.lostGrace;
}

function isPastGrace(cluster: Cluster, since: number | undefined): boolean {
  return since !== undefined && cluster.now() >= graceEnd(cluster, since);
}

/** Whether an idle hold may leave a node that could keep it. One whose last run is incomplete might never start again. */
export function mayLeave(gpuClass: GpuClass, claim: Claim | undefined): boolean {
  return gpuClass.onCordon === 'Move' && !claim?.lastRun?.incomplete;
}

export function lostCapacity(
  cluster: Cluster,
  node: NodeView,
  resource: string,
): 'Down' | 'Short' | undefined {
  if (inMaintenance(node, cluster.now())) return undefined;
  if (!node.ready && isPastGrace(cluster, node.readyChangedAt)) return 'Down';
  return isPastGrace(cluster, cluster.account(node.name, resource).shortSince) ? 'Short' : undefined;
}

export function reasonToMove(cluster: Cluster, claim: Claim): MustMove | ShouldMove | undefined {
  const name = grantedOn(claim);
  if (name === undefined) return undefined;
  const gpuClass = cluster.objects.classes.get(claim.className);
  const node = cluster.objects.nodes.get(name);
  if (cluster.calmSince() === Infinity) return undefined;
  if (!node) return 'Gone';
  if (inMaintenance(node, cluster.now())) return undefined;
  if (isPastGrace(cluster, cluster.unservedSince(claim))) return 'NotServed';
  if (!gpuClass) return undefined;
  const lost = lostCapacity(cluster, node, gpuClass.resource);
  if (lost === 'Down') return lost;
  // Whether a booking has room is a question for the calendar.
  if (claim.phase === 'Booked') return node.cordoned && mayLeave(gpuClass, claim) ? 'Cordoned' : undefined;
  return reasonToGiveWay(cluster, claim, node, gpuClass, lost);
}

/** For a hold on a node that serves it, but may be cordoned or have too few units. */
function reasonToGiveWay(
  cluster: Cluster,
  claim: Claim,
  node: NodeView,
  gpuClass: GpuClass,
  lost: 'Short' | undefined,
): MustMove | ShouldMove | undefined {
  const { name } = node;
  const use = useOf(cluster, claim);
  if (use === USE.running) return undefined;
  const { allocatable, held, raw } = cluster.account(name, gpuClass.resource);
  if (lost && !keeps(cluster, claim, name, allocatable)) return lost;
  if (use === USE.pinned) return undefined;
  if (node.cordoned) return mayLeave(gpuClass, claim) ? 'Cordoned' : undefined;
  // While allocatable is below the holds alone, it may be a dip that the grace is there to ride out.
  const crowded = held <= allocatable && held + raw > allocatable;
  return crowded && !keeps(cluster, claim, name, allocatable - raw) ? 'Crowded' : undefined;
}

/** A pinned launcher can be replaced, but an idle hold moves for less. */
const USE = { running: 0, pinned: 1, idle: 2 };

function useOf(cluster: Cluster, claim: Claim): number {
  if (isOnlyPinned(cluster, claim)) return USE.pinned;
  return inUse(cluster, claim) ? USE.running : USE.idle;
}

/** Whether a claim still fits in `room`, once those in use and the older ones that fit have had theirs. */
function keeps(cluster: Cluster, claim: Claim, node: string, room: number): boolean {
  const stays = (other: Claim): boolean => {
    const to = cluster.destinationOf(other);
    return other === claim || (heldOn(other) === node && (!to || to.assumed || to.node === node));
  };
  const ranked = cluster.objects.claims
    .by('node', node)
    .filter((other) => stays(other) && resourceOf(cluster, other) === resourceOf(cluster, claim))
    .map((other) => ({ other, use: useOf(cluster, other) }))
    .sort((a, b) => a.use - b.use || olderFirst(a.other, b.other));
  let left = room;
  for (const { other, use } of ranked) {
    const fits = use === USE.running || other.count <= left;
    if (other.uid === claim.uid) return fits;
    if (fits) left -= other.count;
  }
  return true;
}

/**
 * Of a set that has nowhere to go, the claims to mark Lost: where a node cannot keep one, all on that node.
 * Those at fault come last, so that whoever looks again halfway comes to the same conclusion.
 */
export function lostClaims(cluster: Cluster, claims: readonly Claim[]): Claim[] {
  const atFault = claims.filter((claim) => mustMove(reasonToMove(cluster, claim)));
  const beside = (claim: Claim): boolean => atFault.some((other) => heldOn(other) === heldOn(claim));
  return [...claims.filter((claim) => !atFault.includes(claim) && beside(claim)), ...atFault];
}

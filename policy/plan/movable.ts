// Which holds may be moved to make room for another request.
import { vmOf } from '../claim/consumers.js';
import { knowsItsOwner } from '../claim/last-run.js';
import { idleSetOf, peersOf, startingConsumerOf } from '../claim/sets.js';
import { type Claim, isGranted, isUnused } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { olderFirst } from '../model/objects.js';
import type { Request } from '../model/request.js';
import { idleRequest } from './requests.js';

/** A set moves whole, so each of its claims must be free to. */
function isMovable(cluster: Cluster, claim: Claim, node: string): boolean {
  return (
    isUnused(claim) &&
    claim.node === node &&
    !claim.attachedTo &&
    !claim.deleting &&
    cluster.objects.classes.get(claim.className)?.onCordon === 'Move' &&
    knowsItsOwner(claim, vmOf(cluster, claim.key)) &&
    !cluster.destinationOf(claim) &&
    !startingConsumerOf(cluster, claim)
  );
}

/** The sets that may leave a node for `request`. The youngest first, so that of equal sets the oldest stays. */
export function movableSets(cluster: Cluster, node: string, { members, makeRoom }: Request): Request[] {
  const isFree = (claim: Claim): boolean =>
    makeRoom?.mayMove?.(claim) !== false &&
    !members.some((member) => member.claim?.key === claim.key) &&
    isMovable(cluster, claim, node);
  const free = cluster.objects.claims.by('node', node).filter(isFree);
  return free
    .sort((a, b) => olderFirst(b, a))
    .flatMap((first) => {
      const { claims: all, vm } = idleSetOf(cluster, first);
      const claims = all.filter(isGranted);
      const moves = claims[0] === first && claims.every((claim) => free.includes(claim));
      // Its VirtualMachine needs it beside a claim that starts at another time.
      if (peersOf(cluster, { claims, vm }).length > 0) return [];
      return moves ? idleRequest(first.namespace, { claims, vm }, 'room') : [];
    });
}

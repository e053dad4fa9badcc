import { allocationFor, firstGrants, spanOfSet } from '../claim/terms.js';
import { type Claim, grantedOn } from '../model/claim.js';
import { type Cluster, unitsOf } from '../model/cluster.js';
import { type Assignment, memberOf } from '../model/request.js';
import { NO_UNITS, plus } from '../model/units.js';
import { admit } from '../quota/admit.js';

/** What is left of the move that a claim announces, and whether it may still be carried out. */
export function resumption(
  cluster: Cluster,
  carrier: Claim,
): { rest: Assignment; allowed: boolean } | undefined {
  const { move, namespace } = carrier;
  if (!move) return undefined;
  const { claims: all, classes } = cluster.objects;
  const others = move.members.flatMap(({ uid }) => all.by('uid', uid));
  const claims = [...new Set([carrier, ...others])].filter((claim) => claim.namespace === namespace);
  const arriving = claims.filter((claim) => grantedOn(claim) !== move.node);
  const members = arriving.flatMap((claim) => {
    const [gpuClass, member] = [classes.get(claim.className), memberOf(claim)];
    const allocation = allocationFor(cluster, namespace, member);
    return gpuClass && claim.phase !== 'Expired'
      ? { ...member, gpuClass, phase: claim.phase, allocation }
      : [];
  });
  // An announcement can land after we have taken over and given the same budget away.
  const request = { namespace, cause: 'resume', members: claims.map(memberOf) } as const;
  const allowed = members.length === arriving.length && !admit(cluster, request, members, NO_UNITS);
  const grants = firstGrants(cluster, arriving);
  const needs = [...grants.values()].reduce((sum, { share }) => plus(sum, share), unitsOf(cluster, arriving));
  const [span, none] = [spanOfSet(cluster, members), { pod: undefined, attach: undefined }];
  return { rest: { node: move.node, cause: 'resume', claims, ...none, needs, span, grants }, allowed };
}

import { type Cluster, unitsOf } from '../model/cluster.js';
import { type Claim, heldOn } from '../model/objects.js';
import { type Assignment, memberOf } from '../model/request.js';
import { NO_UNITS } from '../model/units.js';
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
  const arriving = claims.filter((claim) => heldOn(claim) !== move.node);
  const members = arriving.flatMap((claim) => {
    const gpuClass = classes.get(claim.className);
    return gpuClass ? { gpuClass, count: claim.count, phase: claim.phase } : [];
  });
  // An announcement can land after we have taken over and given the same budget away.
  const request = { namespace, cause: 'resume', members: claims.map(memberOf) } as const;
  const allowed = members.length === arriving.length && !admit(cluster, request, members, NO_UNITS);
  const needs = unitsOf(cluster, arriving);
  return {
    rest: { node: move.node, cause: 'resume', claims, pod: undefined, attach: undefined, needs },
    allowed,
  };
}

// A group as a whole: its members' names, its term, and how well it is.
import { type Allocation, type Claim, grantedOn, heldOn } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { type Group, type GroupPhase, memberNames, membersOf } from '../model/group.js';
import { type Assignment, memberOf } from '../model/request.js';
import { type Hint, ON, type Wait, wait, waitReasonOf } from '../model/wait.js';
import { schedule } from '../plan/schedule.js';
import { backingOff } from '../quota/admit.js';
import { dueTo, isStray } from './members.js';
import { allocationOf, type Term, termFrom } from './terms.js';

/** What is wrong with the first of a group's names that has no member. `missing` can be created now. */
export function lackOf(cluster: Cluster, group: Group): { wait: Wait; missing?: string } | undefined {
  const claims = memberNames(group).map((name) => ({
    name,
    claim: cluster.objects.claims.get(`${group.namespace}/${name}`),
  }));
  const taken = claims.find(({ claim }) => claim && claim.group?.name !== group.name);
  const missing = claims.find(({ claim }) => !claim)?.name;
  if (taken) {
    const message = `GPUClaim ${taken.name} exists already, and a member needs that name. Delete it, or rename the group.`;
    return { wait: wait('NameTaken', message), ...(group.grant && missing !== undefined && { missing }) };
  }
  if (missing !== undefined)
    return {
      wait: wait(
        'ClaimMissing',
        'Its members have yet to be created. If that lasts, its ClaimMissing event says why.',
      ),
      missing,
    };
  const going = claims.find(({ claim }) => claim && (claim.deleting || isStray(cluster, claim)));
  return (
    going && { wait: wait('ClaimInUse', `GPUClaim ${going.name} is made again once its consumer is done.`) }
  );
}

/** The term that a group asks for. One that is granted keeps its start. */
export function groupTerm(cluster: Cluster, { namespace, asked, grant }: Group): Term {
  return termFrom(cluster, namespace, asked, grant && (grant.allocation.from ?? grant.at));
}

/** A later end for every member that has a node, where it is; or why one of them cannot have that. */
export function extendGroup(
  cluster: Cluster,
  group: Group,
  until: Allocation['until'],
): { assignments: Assignment[] } | { wait: Wait; retryOn: readonly Hint[] } {
  const byNode = new Map<string, Claim[]>();
  for (const claim of membersOf(cluster, group)) {
    const node = claim.deleting ? undefined : grantedOn(claim);
    if (node !== undefined) byNode.set(node, [...(byNode.get(node) ?? []), claim]);
  }
  const refusal = backingOff(cluster, [group]);
  if (refusal ?? byNode.size === 0)
    return {
      wait: refusal ?? wait('Capacity', 'It changes once it holds again.'),
      retryOn: refusal?.retryOn ?? [],
    };
  const assignments: Assignment[] = [];
  for (const [node, claims] of byNode) {
    const members = claims.map((claim) => ({
      ...memberOf(claim),
      change: { ...allocationOf(claim), until },
    }));
    const result = schedule(cluster, {
      namespace: group.namespace,
      cause: 'change',
      members,
      feasible: [node],
    });
    if (!result.plan) return { wait: result.wait, retryOn: [...result.retryOn, ON.node(node)] };
    assignments.push(result.plan.assignment);
  }
  return { assignments };
}

export interface Health {
  readonly phase: GroupPhase;
  /** The members that hold their GPUs. */
  readonly readyReplicas: number;
  readonly wait: Wait | undefined;
}

/** Of a group that is granted. */
export function healthOf(cluster: Cluster, group: Group): Health {
  const members = membersOf(cluster, group).filter(({ deleting }) => !deleting);
  const why =
    lackOf(cluster, group)?.wait ?? members.map((claim) => ailmentOf(cluster, group, claim)).find(Boolean);
  const isBooked = members.some((claim) =>
    claim.phase === 'Pending' ? group.grant?.allocation.isBooking : claim.phase === 'Booked',
  );
  return {
    phase: why ? 'Degraded' : isBooked ? 'Booked' : 'Bound',
    readyReplicas: members.filter((claim) => heldOn(claim) !== undefined).length,
    wait: why,
  };
}

function ailmentOf(cluster: Cluster, { topologyKey, grant }: Group, claim: Claim): Wait | undefined {
  if (dueTo(cluster, claim))
    return cluster.retryAt(claim.uid) === undefined
      ? undefined
      : wait('WriteRefused', `GPUClaim ${claim.name} cannot be written; its WriteRefused event says why.`);
  const isLate =
    claim.phase === 'Booked' && waitReasonOf(claim) !== undefined && (claim.from ?? 0) <= cluster.now();
  if (grantedOn(claim) !== undefined && !isLate) return undefined;
  const where = topologyKey === undefined ? '' : ` with ${topologyKey}=${grant?.domain ?? ''}`;
  return wait(
    'Capacity',
    `GPUClaim ${claim.name} needs another node${where}; its own status says why it waits.`,
  );
}

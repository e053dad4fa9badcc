// The members of a group: what they are due, when one may be placed alone, and when one must go.
import { type Allocation, type Claim, grantedOn, isGranted } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { type Group, groupOf, membersOf } from '../model/group.js';
import { ON, type Wait, wait } from '../model/wait.js';
import { allocationOf } from './terms.js';

export interface Due {
  readonly node: string;
  readonly allocation: Allocation;
}

/** What its group has been granted for a member, and its own status has yet to say. The ledger charges that. */
export function dueTo(cluster: Pick<Cluster, 'objects'>, claim: Claim): Due | undefined {
  const grant = claim.group && !claim.deleting ? groupOf(cluster, claim)?.grant : undefined;
  if (!grant) return undefined;
  const { allocation } = grant;
  if (claim.phase === 'Pending') {
    const listed = claim.isUnbooked ? undefined : grant.members.find(({ uid }) => uid === claim.uid);
    return listed && { node: listed.node, allocation };
  }
  const node = grantedOn(claim);
  if (node === undefined || (allocation.until ?? Infinity) <= (claim.until ?? Infinity)) return undefined;
  return { node, allocation: { ...allocationOf(claim), until: allocation.until } };
}

/** Whether a grant still has a member. A restored group's has none, and is decided afresh. */
export function stands(cluster: Pick<Cluster, 'objects'>, group: Group): boolean {
  const has = (claim: Claim): boolean =>
    !claim.deleting && (isGranted(claim) || claim.isUnbooked || dueTo(cluster, claim) !== undefined);
  return group.grant !== undefined && membersOf(cluster, group).some(has);
}

/** Why a member may not be placed or used now. Only its group's grant gives the first of them a node. */
export function groupRefusal(cluster: Cluster, claim: Claim): Wait | undefined {
  if (!claim.group) return undefined;
  const group = groupOf(cluster, claim);
  const name = `GPUClaimGroup ${claim.group.name}`;
  if (grantedOn(claim) !== undefined && group?.phase !== 'Pending') return undefined;
  if (!group || !stands(cluster, group))
    return wait('Group', `GPUClaim ${claim.name} is granted with ${name}, whose status says why that waits.`);
  const isChanging = membersOf(cluster, group).some((one) => cluster.destinationOf(one)?.cause === 'change');
  return isChanging
    ? wait('Group', `The end of ${name} is being changed.`, [ON.unlocked(group.uid)])
    : undefined;
}

/** Whether a claim is marked as a member, and is none that its group could use. It is deleted, and made again. */
export function isStray(cluster: Cluster, claim: Claim): boolean {
  if (!claim.group || !cluster.knows('groups')) return false;
  const group = groupOf(cluster, claim);
  if (!group || group.deleting) return true;
  if (claim.className !== group.className || claim.count !== group.asked.count) return true;
  if (group.phase === 'Pending') return claim.phase !== 'Pending' || claim.isUnbooked;
  return claim.phase === 'Expired' && group.grant !== undefined && endOf(group) > cluster.now();
}

/** Of a group that is granted. */
export function endOf({ grant }: Group): number {
  return grant?.allocation.until ?? Infinity;
}

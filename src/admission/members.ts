// A Job is applied together with its group, so its pods may be reviewed before the members are made.
import type { Claim } from '../../policy/model/claim.js';
import { type Group, memberNames } from '../../policy/model/group.js';
import type { NamedClaim } from './lookup.js';

/** The name of the group that a claim is a member of or, if it does not exist, could be. */
export function groupNameOf(name: string, claim: Claim | undefined): string | undefined {
  return claim ? claim.group?.name : /^(.+)-\d+$/.exec(name)?.[1];
}

/** A member has its group's end. One that has yet to be made is the order that it will be. */
export function withGroup(
  name: string,
  claim: Claim | undefined,
  group: Group | undefined,
): NamedClaim | undefined {
  if (!group) return claim;
  const { className, asked, grant } = group;
  const term = { asked, until: claim?.until ?? grant?.allocation.until };
  if (claim) return { ...claim, ...term };
  const isComing = !group.deleting && group.phase !== 'Expired' && memberNames(group).includes(name);
  return isComing ? { className, count: asked.count, phase: 'Pending', ...term } : undefined;
}

// A GPUClaimGroup: claims that are granted together. Its status has the grant, and its members follow that.
import type { Allocation, Asked, Claim } from './claim.js';
import type { Cluster } from './cluster.js';
import type { Labels } from './node-rules.js';
import type { Condition, Identity } from './objects.js';

export type GroupPhase = 'Pending' | 'Booked' | 'Bound' | 'Degraded' | 'Expired';

export interface GroupGrant {
  /** Of each member. */
  readonly allocation: Allocation;
  readonly at: number;
  /** The value of `topologyKey` on its nodes. */
  readonly domain: string | undefined;
  readonly members: readonly { readonly name: string; readonly uid: string; readonly node: string }[];
}

export interface Group extends Identity {
  readonly className: string;
  /** `count` is that of each member. */
  readonly asked: Asked;
  readonly replicas: number;
  readonly topologyKey: string | undefined;
  readonly selector: Labels;
  readonly lend: boolean;
  readonly generation: number;
  readonly phase: GroupPhase;
  /** Undefined while it is Pending, and once it has expired. */
  readonly grant: GroupGrant | undefined;
  /** Undefined until a status is written. */
  readonly readyReplicas: number | undefined;
  readonly queuePosition: number | undefined;
  readonly conditions: readonly Condition[];
}

type HasObjects = Pick<Cluster, 'objects'>;

export function memberNames({ name, replicas }: Pick<Group, 'name' | 'replicas'>): string[] {
  return Array.from({ length: replicas }, (_, index) => `${name}-${index}`);
}

/** Undefined for a claim that is no member, and for one whose group is gone. */
export function groupOf({ objects }: HasObjects, claim: Claim | undefined): Group | undefined {
  const group = claim?.group && objects.groups.get(`${claim.namespace}/${claim.group.name}`);
  return group?.uid === claim?.group?.uid ? group : undefined;
}

/** The members that exist, in the order of their numbers. */
export function membersOf({ objects }: HasObjects, group: Group): Claim[] {
  return memberNames(group).flatMap((name) => {
    const claim = objects.claims.get(`${group.namespace}/${name}`);
    return claim?.group?.uid === group.uid ? claim : [];
  });
}

/** The labels that a claim's node must have. A member stays in its group's domain. */
export function selectorOf(cluster: HasObjects, claim: Claim): Labels {
  const { topologyKey, grant } = (claim.group && groupOf(cluster, claim)) ?? {};
  return topologyKey === undefined || grant?.domain === undefined
    ? claim.selector
    : { ...claim.selector, [topologyKey]: grant.domain };
}

/** What a claim asks for. A member asks for the term that its group has, or else asks for. */
export function askedOf(cluster: HasObjects, claim: Claim): Asked {
  if (!claim.group) return claim.asked;
  const group = groupOf(cluster, claim);
  if (group?.phase === 'Pending') return group.asked;
  const endsAt = group?.phase === 'Expired' ? 0 : (group?.grant?.allocation ?? claim).until;
  return { count: claim.count, startsAt: claim.asked.startsAt, endsAt };
}

// What a verdict gains from the queue: a position, an earmark, and the groups of its claims.
import { type Claim, grantedOn } from '../../../policy/model/claim.js';
import { type Cluster, gpuUnits, resourceOf } from '../../../policy/model/cluster.js';
import type { Pod } from '../../../policy/model/consumer.js';
import { type Group, groupOf } from '../../../policy/model/group.js';
import { lineOf } from '../../../policy/queue/line.js';
import type { EarmarkRow } from '../report.js';
import { earmarkRow } from '../rows/earmarks.js';
import { groupRow } from '../rows/groups.js';
import { claimRow, rawPodRows } from '../rows/tenants.js';
import { collect, step, type Steps } from '../steps.js';
import type { Occupant } from './explanation.js';
import type { Verdict } from './verdict.js';

/** For a verdict on a group, or on some claims and the pod that they are for. */
export function* withQueue(cluster: Cluster, verdict: Verdict, own?: Pod | Group): Steps<Verdict> {
  const claims = verdict.claims.flatMap(
    ({ namespace, name }) => cluster.objects.claims.get(`${namespace}/${name}`) ?? [],
  );
  const told = own && 'replicas' in own ? verdict : withGroups(cluster, verdict, claims);
  if (verdict.verdict !== 'Waits') return told;
  const waiters = [
    ...claims,
    ...claims.flatMap((claim) => waitingGroupOf(cluster, claim)),
    ...(own ? [own] : []),
  ];
  const uids = new Set(waiters.map(({ uid }) => uid));
  const earmark = cluster.earmarks().find(({ users }) => [...uids].some((uid) => users.has(uid)));
  const row = earmark && earmarkRow(cluster, earmark);
  return {
    ...told,
    queuePosition: yield* positionOf(cluster, waiters, uids),
    earmark: row && { ...row, waitsFor: yield* occupantsOf(cluster, row, uids) },
  };
}

function waitingGroupOf(cluster: Cluster, claim: Claim): Group[] {
  const group = groupOf(cluster, claim);
  return group?.phase === 'Pending' ? [group] : [];
}

/** A set that is in the lines of several classes is as far back as in the longest. */
function* positionOf(
  cluster: Cluster,
  waiters: readonly (Claim | Group | Pod)[],
  uids: ReadonlySet<string>,
): Steps<number | undefined> {
  const { classes } = cluster.objects;
  const wanted = waiters.flatMap((waiter) =>
    'className' in waiter
      ? (classes.get(waiter.className) ?? [])
      : Object.keys(gpuUnits(cluster, waiter)).flatMap((resource) => classes.by('resource', resource)),
  );
  let position = 0;
  for (const gpuClass of new Set(wanted)) {
    const line = yield* step(() => lineOf(cluster, gpuClass));
    position = Math.max(position, 1 + line.findIndex(({ object }) => uids.has(object.uid)));
  }
  return position || undefined;
}

/** Who has GPUs on the earmarked nodes that are still short. */
function* occupantsOf(cluster: Cluster, earmark: EarmarkRow, own: ReadonlySet<string>): Steps<Occupant[]> {
  const { claims, pods } = cluster.objects;
  const resource = resourceOf(cluster, earmark);
  const short = earmark.nodes.filter(({ count, free }) => free < count);
  const byNode = yield* collect(short, ({ name: nodeName }): Occupant[] => {
    const raw = pods
      .by('node', nodeName)
      .flatMap((pod) => rawPodRows(cluster, pod))
      .filter(({ resourceName }) => resourceName === resource)
      .map(({ namespace, name, count }) => ({ nodeName, namespace, object: `pod/${name}`, count }));
    const held = claims
      .by('node', nodeName)
      .filter((claim) => grantedOn(claim) === nodeName && resourceOf(cluster, claim) === resource)
      .filter(({ uid }) => !own.has(uid))
      .map(claimRow)
      .map(({ namespace, name, count, attachedTo: usedBy, until }) => {
        return { nodeName, namespace, object: `claim/${name}`, count, usedBy, until };
      });
    return [...raw, ...held].sort((a, b) => (a.namespace + a.object < b.namespace + b.object ? -1 : 1));
  });
  return byNode.flat();
}

function withGroups(cluster: Cluster, verdict: Verdict, claims: readonly Claim[]): Verdict {
  const members = new Map(claims.flatMap((claim) => (claim.group ? [[claim.group.name, claim]] : [])));
  if (members.size === 0) return verdict;
  const groups = [...members.values()].flatMap((claim) => groupOf(cluster, claim) ?? []);
  // The reason Group says so itself.
  const isSaid = verdict.reason === 'Group';
  const sentences = Array.from(members, ([name, claim]) =>
    isSaid ? '' : ` GPUClaim ${claim.name} is a member of GPUClaimGroup ${name}${caveatOf(cluster, claim)}.`,
  );
  return {
    ...verdict,
    message: verdict.message + sentences.join(''),
    groups: groups.map(groupRow),
    advice: isSaid
      ? Array.from(members.keys(), (name) => `See what its group waits for: explain group/${name}`)
      : verdict.advice,
  };
}

function caveatOf(cluster: Cluster, claim: Claim): string {
  if (!cluster.knows('groups'))
    return ', which cannot be read, so this answer leaves out its domain and its term';
  const group = groupOf(cluster, claim);
  if (!group) return ', which is gone, so the claim is deleted once nothing uses it';
  const { topologyKey, grant } = group;
  return topologyKey === undefined || grant?.domain === undefined
    ? ''
    : `, and stays on nodes with ${topologyKey}=${grant.domain}`;
}

import { vmiOf } from '../../../policy/claim/consumers.js';
import type { Claim } from '../../../policy/model/claim.js';
import { type Cluster, type Column, isGpu, resourceOf } from '../../../policy/model/cluster.js';
import { claimKeysOf, type Pod } from '../../../policy/model/consumer.js';
import type { Budget } from '../../../policy/model/objects.js';
import { isEmpty } from '../../../policy/model/units.js';
import { caps, TOTAL } from '../../../policy/quota/budgets.js';
import { budgetsOf, usageOf } from '../../../policy/quota/usage.js';
import { unstartableOf } from '../../api/claim-status.js';
import { timestamp } from '../../runtime/clock.js';
import type { AskedRow, BorrowerRow, BudgetRow, ClaimRow, RawPodRow, TenantRow } from '../report.js';
import { each, type Steps } from '../steps.js';

export const timeOf = (ms: number | undefined): string | undefined => (ms === undefined ? ms : timestamp(ms));

function askedRow(claim: Claim): AskedRow | undefined {
  const { count, startsAt, endsAt, duration } = claim.asked;
  if (count === claim.count && (startsAt ?? endsAt ?? duration) === undefined) return undefined;
  return {
    count,
    startsAt: timeOf(startsAt),
    endsAt: timeOf(endsAt),
    durationSeconds: duration && duration / 1000,
  };
}

/** An Expired claim has no allocation, but its last interval says when it ended. */
function endOf({ phase, until, intervals }: Claim): number | undefined {
  const last = intervals.at(-1);
  return phase === 'Expired' && last?.cause === 'expired' ? last.end : until;
}

export function claimRow(claim: Claim): ClaimRow {
  const { namespace, name, className, count, phase, node, attachedTo, createdAt, share } = claim;
  const cause = unstartableOf(claim);
  return {
    namespace,
    name,
    className,
    count,
    phase,
    terminating: claim.deleting || undefined,
    from: timeOf(claim.from),
    until: timeOf(endOf(claim)),
    asked: askedRow(claim),
    nodeName: node,
    attachedTo: attachedTo && `${attachedTo.kind}/${attachedTo.name}`,
    createdAt: timestamp(createdAt),
    group: claim.group?.name,
    share: isEmpty(share) ? undefined : share,
    unstartable: cause && { reason: cause.reason, message: cause.message, since: cause.lastTransitionTime },
  };
}

/** A row for each kind of GPU that the pod has beyond its claims, and has not borrowed. */
export function rawPodRows(cluster: Cluster, pod: Pod): RawPodRow[] {
  return podRows(cluster, pod, 'raw').map((row) => {
    const lost = Math.min(row.count, lostUnits(cluster, pod, row.resourceName));
    return lost > 0 ? { ...row, lost } : row;
  });
}

/** A Lost claim covers nothing, so its node is charged for the pod that is still there as for a raw one. */
function lostUnits(cluster: Cluster, pod: Pod, resource: string): number {
  return (claimKeysOf(vmiOf(cluster, pod) ?? pod) ?? [])
    .flatMap((key) => cluster.objects.claims.get(key) ?? [])
    .filter(
      (claim) => claim.phase === 'Lost' && claim.node === pod.node && resourceOf(cluster, claim) === resource,
    )
    .reduce((sum, { count }) => sum + count, 0);
}

export function podRows(cluster: Cluster, { uid, namespace, name }: Pod, wanted: Column): RawPodRow[] {
  const rows: RawPodRow[] = [];
  for (const { column, node, resource = '', units } of cluster.chargesOf(uid)) {
    if (column === wanted && node !== undefined && isGpu(cluster, resource))
      rows.push({ namespace, name, nodeName: node, resourceName: resource, count: units });
  }
  return rows;
}

export type Holdings = { -readonly [Key in keyof Omit<TenantRow, 'namespace' | 'budgets'>]: TenantRow[Key] };

const COLUMN_OF = {
  Attached: 'inUse',
  Bound: 'idle',
  Lost: 'lost',
  Pending: 'pending',
  Booked: 'booked',
} as const;

/** By namespace. Those in `others` are there even if they have nothing. */
export function* holdingsOf(
  claims: readonly Claim[],
  rawPods: readonly RawPodRow[],
  borrowers: readonly BorrowerRow[],
  others: readonly string[],
): Steps<Map<string, Holdings>> {
  const all = new Map<string, Holdings>();
  const of = (namespace: string): Holdings => {
    const holdings = all.get(namespace) ?? { inUse: 0, idle: 0, lost: 0, raw: 0, pending: 0 };
    all.set(namespace, holdings);
    return holdings;
  };
  yield* each(claims, ({ namespace, phase, count }) => {
    const holdings = of(namespace);
    if (phase !== 'Expired') holdings[COLUMN_OF[phase]] = (holdings[COLUMN_OF[phase]] ?? 0) + count;
  });
  yield* each(rawPods, ({ namespace, count, lost = 0 }) => (of(namespace).raw += count - lost));
  yield* each(borrowers, ({ namespace, count }) => {
    const holdings = of(namespace);
    holdings.borrowed = (holdings.borrowed ?? 0) + count;
  });
  others.forEach(of);
  return all;
}

/** The GPUs of Lost claims in a budget's scope for which their pods are charged too. */
function chargedTwice(cluster: Cluster, scope: string, subtree: boolean, resource: string): number {
  const { classes, claims, pods } = cluster.objects;
  const users = classes
    .by('resource', resource)
    .flatMap(({ name }) => claims.by('lost', name))
    .filter(({ namespace }) => caps({ scope, subtree }, namespace))
    .flatMap(({ attachedTo }) => (attachedTo?.podUid ? pods.by('uid', attachedTo.podUid) : []));
  return [...new Set(users)]
    .flatMap((pod) => rawPodRows(cluster, pod))
    .reduce((sum, row) => sum + (row.resourceName === resource ? (row.lost ?? 0) : 0), 0);
}

/** Every limit that an order in the namespace must keep, those of the tenants above it included. */
export function budgetRows(cluster: Cluster, namespace: string): BudgetRow[] {
  const usage = usageOf(cluster);
  const budgets = budgetsOf(cluster, namespace);
  const rowsOf = ({ owner: source, scope, subtree, limits, rawLimits, unreadable }: Budget): BudgetRow[] => [
    ...Object.entries(limits).map(([key, limit]) => ({
      source,
      key,
      used: usage.units(scope, subtree, key),
      limit,
    })),
    ...Object.entries(rawLimits)
      .filter(([key]) => isGpu(cluster, key))
      .map(([key, limit]) => ({
        source,
        key,
        used: usage.ofResource(scope, subtree, key) - chargedTwice(cluster, scope, subtree, key),
        limit,
      })),
    ...unreadable.map((key) => ({ source, key, used: 0 })),
  ];
  const limit = budgets.some(({ limits }) => Object.keys(limits).length > 0)
    ? undefined
    : cluster.settings.defaultBudget;
  const fallback = {
    source: 'the default budget',
    key: TOTAL,
    used: usage.units(namespace, false, TOTAL),
    limit,
  };
  return [...budgets.flatMap(rowsOf), ...(limit === undefined ? [] : [fallback])];
}

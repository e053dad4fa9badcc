import type { Claim } from '../../../policy/model/claim.js';
import { isConsumer, type Pod } from '../../../policy/model/consumer.js';
import type { Group } from '../../../policy/model/group.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { unstartableOf, waitingOf } from '../../api/claim-status.js';
import type { BudgetRow, ClaimRow, GroupRow } from '../report.js';
import { groupRow } from '../rows/groups.js';
import { budgetRows, claimRow } from '../rows/tenants.js';
import { type Waiter, waiters, waitingPods } from '../rows/waits.js';
import { collect, type Steps } from '../steps.js';
import { BUDGET_FIELDS, CLAIM_FIELDS, GROUP_FIELDS, type OfferRow, pick } from './answers.js';
import type { Own } from './own.js';
import { type Cause, told, toldUnstartable } from './reasons.js';

export function offerRow({ name, displayName, mode, resource, maxCount, status }: GpuClass): OfferRow {
  const { free, maxFreePerNode, conditions } = status;
  return {
    name,
    displayName,
    mode,
    resourceName: resource,
    free,
    largestOrder: maxFreePerNode && Math.min(maxFreePerNode, maxCount),
    problems: conditions.filter((condition) => condition.status === 'True').map(({ type }) => type),
  };
}

export function ownClaimRow(claim: Claim): ClaimRow {
  const cause = unstartableOf(claim);
  return {
    ...pick(claimRow(claim), CLAIM_FIELDS),
    unstartable: cause && { ...toldUnstartable(cause.reason), since: cause.lastTransitionTime },
  };
}

export function ownGroupRow(group: Group): GroupRow {
  const cause = waitingOf(group);
  return { ...pick(groupRow(group), GROUP_FIELDS), ...(cause && told(cause, group.namespace)) };
}

export function ownBudgetRows({ cluster, namespace }: Own): BudgetRow[] {
  return budgetRows(cluster, namespace).map((row) => pick(row, BUDGET_FIELDS));
}

/** What waits, oldest first. Its messages have yet to go through `told`. */
export function* ownWaiters(own: Own): Steps<Waiter[]> {
  const { cluster, namespace, whole } = own;
  const all = yield* waiters(cluster);
  // A raw pod has no status of ours, and a ledger with no nodes cannot judge it.
  const rawPodOf = ({ object }: Waiter): Pod | undefined => {
    const [kind, name = ''] = object.split('/');
    const pod = kind === 'pod' ? cluster.objects.pods.get(`${namespace}/${name}`) : undefined;
    return pod && !isConsumer(pod) ? pod : undefined;
  };
  const judged = whole ? yield* waitingPods(whole, yield* collect(all, rawPodOf)) : [];
  const causes = new Map<string, Cause>(judged.map((waiter) => [waiter.object, waiter]));
  return yield* collect(all, (waiter) => {
    if (!rawPodOf(waiter)) return waiter;
    const { reason = 'Scheduler', message = '' } = causes.get(waiter.object) ?? {};
    return { ...waiter, reason, message };
  });
}

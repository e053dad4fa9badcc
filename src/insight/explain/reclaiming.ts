// What borrowers mean for whoever has a right to their GPUs. It is told how many they are, and never who.
import type { Demand } from '../../../policy/fit/demand.js';
import { borrowersOn, isLentOut } from '../../../policy/lending/in-use.js';
import { reclaimingOn } from '../../../policy/lending/reclaim.js';
import { noticeOf } from '../../../policy/lending/rules.js';
import { hasNotice, overstaysAt, victimsFor } from '../../../policy/lending/victims.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Pod } from '../../../policy/model/consumer.js';
import { bestFit } from '../../../policy/plan/best-fit.js';
import type { Unschedulable } from '../../../policy/plan/schedule.js';
import { timestamp } from '../../runtime/clock.js';
import { counted } from '../text/layout.js';
import { adviceFor } from './advice.js';
import type { Outcome } from './verdict.js';

const PAUSE =
  'If borrowers were evicted for a pod of this namespace that then did not start, the next eviction waits up to an hour.';

const longestNotice = (cluster: Cluster, pods: readonly Pod[]): string =>
  `${Math.max(...pods.map((pod) => noticeOf(cluster, pod))) / 1000}s`;
const lastDeadline = (pods: readonly Pod[]): string =>
  timestamp(Math.max(...pods.map(({ deletion }) => deletion?.deadline ?? 0)));

/** For a set that is idle on a node: a sentence if its owner would find borrowers in its way. */
export function delayOfStart(demand: Demand, node: string): string {
  if (!isLentOut(demand, node)) return '';
  const notice = longestNotice(demand.whole, borrowersOn(demand.whole, node));
  return ` Its room there is lent, so a start there waits up to ${notice} for borrowers to stop.`;
}

export function aboutReclaiming({ wait, reclaim }: Unschedulable, demand: Demand): Outcome {
  const { whole: cluster, request, held } = demand;
  const [home] = held.keys();
  const nodeName =
    reclaim?.node ??
    reclaimingOn(cluster, request) ??
    home ??
    bestFit({ ...demand, mindsBorrowers: false })?.name;
  const waits = {
    verdict: 'Waits',
    reason: wait.reason,
    message: wait.message,
    nodeName,
    advice: adviceFor(wait.reason),
  } as const;
  if (nodeName === undefined) return waits;
  const told = borrowersOn(cluster, nodeName).filter((pod) => hasNotice(cluster, pod));
  const overdue = told.filter((pod) => cluster.now() >= overstaysAt(pod));
  const leaving = told.filter((pod) => !overdue.includes(pod));
  const untold = victimsFor(demand, nodeName) ?? [];
  const about = (pods: readonly Pod[], say: () => string): string =>
    pods.length > 0 ? ` ${counted(pods.length, 'borrower')} on ${nodeName} ${say()}.` : '';
  const message =
    wait.message +
    about(leaving, () => `must stop by ${lastDeadline(leaving)}`) +
    about(untold, () => `will be evicted, with up to ${longestNotice(cluster, untold)} to stop`) +
    about(
      overdue,
      () => `outstayed the grace that ended at ${lastDeadline(overdue)}, and will not be forced away`,
    );
  const unstick = [
    `Check the kubelet of ${nodeName}, and the finalizers of the borrower that status --node ${nodeName} -o wide shows.`,
    'Make room on another node: it moves there by itself.',
  ];
  const mayBePaused = untold.length > 0 && !held.has(nodeName);
  const advice = mayBePaused ? [...waits.advice, PAUSE] : waits.advice;
  return { ...waits, message, advice: overdue.length > 0 && !reclaim ? unstick : advice };
}

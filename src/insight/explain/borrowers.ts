// A borrower: its loan, or what would get it one.
import type { Demand } from '../../../policy/fit/demand.js';
import { noticeOf } from '../../../policy/lending/rules.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Pod } from '../../../policy/model/consumer.js';
import type { Wait } from '../../../policy/model/wait.js';
import { whyNotLent } from '../not-lent.js';
import { borrowerRows } from '../rows/borrowers.js';
import type { Steps } from '../steps.js';
import { adviceFor } from './advice.js';
import type { Outcome } from './verdict.js';

/** For a pod that runs; undefined unless it has a loan. */
export function aboutLoan(cluster: Cluster, pod: Pod): string | undefined {
  const [loan] = borrowerRows(cluster, pod);
  if (!loan) return undefined;
  if (loan.stopsBy === undefined)
    return ` Its GPUs are borrowed. When they are wanted it is evicted, with at most ${noticeOf(cluster, pod) / 1000}s to stop.`;
  return loan.overdue
    ? ` Its GPUs are borrowed, and it has outstayed its grace, which ended at ${loan.stopsBy}.`
    : ` Its GPUs are borrowed, and it has been told to stop by ${loan.stopsBy}.`;
}

export function* whyNoLoan({ reason, message }: Wait, demand: Demand | undefined): Steps<Outcome> {
  const waits = (text: string, advice: string[]): Outcome => ({
    verdict: 'Waits',
    reason,
    message: text,
    advice,
  });
  if (reason === 'NotEntitled')
    return waits(message, [
      'Change what the message names.',
      'Create the pod again without the borrow annotation.',
    ]);
  if (reason !== 'Capacity' || !demand) return waits(message, adviceFor(reason));
  const why = yield* whyNotLent(demand, true);
  if (why.isTooLarge) return waits(why.message, ['Ask for fewer GPUs, or add a larger node.']);
  return waits(why.message, [
    'Wait: it starts by itself once one node has enough to lend.',
    'Ask for fewer GPUs, or order a claim instead of borrowing.',
  ]);
}

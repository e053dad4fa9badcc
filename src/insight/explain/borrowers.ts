// A borrower: its loan, or why nothing can be lent. It is told figures, and never whose GPUs they are.
import type { Demand } from '../../../policy/fit/demand.js';
import { bookedSoon, unitsIn } from '../../../policy/lending/lendable.js';
import {
  hasRefusedOwner,
  isKeptEmpty,
  lendableFrom,
  lendingOf,
  noticeOf,
} from '../../../policy/lending/rules.js';
import type { Cluster, NodeInfo } from '../../../policy/model/cluster.js';
import { heldOn, type Pod } from '../../../policy/model/objects.js';
import type { Wait } from '../../../policy/model/wait.js';
import { timestamp } from '../../runtime/clock.js';
import { borrowerRows } from '../rows/borrowers.js';
import { each, type Steps } from '../steps.js';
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
  const waits = (more: string, advice: string[]): Outcome => ({
    verdict: 'Waits',
    reason,
    message: message + more,
    advice,
  });
  if (reason === 'NotEntitled')
    return waits('', [
      'Change what the message names.',
      'Create the pod again without the borrow annotation.',
    ]);
  if (reason !== 'Capacity' || !demand) return waits('', adviceFor(reason));
  const sentences: string[] = [];
  for (const resource of Object.keys(demand.units))
    sentences.push(yield* whatIsNotLent(demand.whole, resource));
  return waits(sentences.join(''), [
    'Wait: it starts by itself once one node has enough to lend.',
    'Ask for fewer GPUs, or order a claim instead of borrowing.',
  ]);
}

const CAUSES = {
  used: 'in use or about to be',
  borrowed: 'lent already',
  keptEmpty: 'kept empty by their owners',
  recent: 'idle for less than afterIdle',
  booked: 'about to go to a booking',
  refused: 'on a node where an owner cannot start',
};

type Unlent = Partial<Record<keyof typeof CAUSES, number>> & { readonly next?: number };

function* whatIsNotLent(cluster: Cluster, resource: string): Steps<string> {
  const nodes: Unlent[] = [];
  let all = 0;
  yield* each(cluster.nodes(), (info) => {
    if (!lendingOf(cluster, resource, info.node)) return;
    all += info.allocatable(resource);
    nodes.push(unlentOn(cluster, info, resource));
  });
  const parts = Object.entries(CAUSES).flatMap(([cause, words]) => {
    const units = nodes.reduce((sum, node) => sum + (node[cause as keyof typeof CAUSES] ?? 0), 0);
    return units > 0 ? `${units} ${words}` : [];
  });
  const next = nodes.reduce((first, node) => Math.min(first, node.next ?? Infinity), Infinity);
  const later = next < Infinity ? ` The next idle hold can be lent from ${timestamp(next)}.` : '';
  return parts.length > 0
    ? ` Of the ${all} ${resource} on nodes that lend: ${parts.join(', ')}.${later}`
    : '';
}

function unlentOn(cluster: Cluster, info: NodeInfo, resource: string): Unlent {
  const { name } = info;
  if (hasRefusedOwner(cluster, name)) return { refused: info.allocatable(resource) };
  const { raw, reserved, assumed, borrowed } = cluster.account(name, resource);
  const kept = cluster.objects.claims
    .by('node', name)
    .filter((claim) => heldOn(claim) === name && unitsIn(cluster, claim, resource) > 0)
    .filter((claim) => lendableFrom(cluster, claim) > cluster.now());
  const units = { used: raw + reserved + assumed, keptEmpty: 0, recent: 0 };
  let next = Infinity;
  for (const claim of kept) {
    const from = lendableFrom(cluster, claim);
    const isEmptied = claim.phase === 'Bound' && isKeptEmpty(cluster, claim);
    units[from < Infinity ? 'recent' : isEmptied ? 'keptEmpty' : 'used'] += claim.count;
    next = Math.min(next, from);
  }
  const booked = bookedSoon(cluster, name, resource, kept);
  // A borrower that is leaving is on units that are counted above.
  const left = info.allocatable(resource) - units.used - units.keptEmpty - units.recent - booked;
  return { ...units, booked, borrowed: Math.max(0, Math.min(borrowed, left)), next };
}

// Puts the policy's judgement into words.
import { unenforceable } from '../../../policy/claim/terms.js';
import type { Demand } from '../../../policy/fit/demand.js';
import type { Shortage } from '../../../policy/fit/host.js';
import type { Claim } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { claimsOf } from '../../../policy/model/request.js';
import type { Units } from '../../../policy/model/units.js';
import type { Wait } from '../../../policy/model/wait.js';
import { notManaged } from '../../../policy/quota/admit.js';
import { isChangeWait, waitingOf } from '../../api/claim-status.js';
import { timestamp } from '../../runtime/clock.js';
import type { Judgement } from '../judge.js';
import { hostOf } from '../rows/nodes.js';
import { budgetRows, claimRow } from '../rows/tenants.js';
import type { Steps } from '../steps.js';
import { counted } from '../text/layout.js';
import { adviceFor, adviceToPlace } from './advice.js';
import { whyNoLoan } from './borrowers.js';
import type { Explanation, NearestNode } from './explanation.js';
import { nearestNode } from './nearest.js';
import { groupNodes } from './node-groups.js';
import { aboutReclaiming } from './reclaiming.js';

export type Verdict = Omit<Explanation, 'object' | 'namespace'>;

export function plainly(
  verdict: Verdict['verdict'],
  message: string,
  nodeName?: string,
  claims: readonly Claim[] = [],
): Verdict {
  return { verdict, message, nodeName, claims: claims.map(claimRow), nodes: [], budgets: [], advice: [] };
}

/** The start of a sentence on what a claim has. */
export function granted({ phase, count, className, node = '', from = 0, until }: Claim): string {
  const what = `${count} ${className} on ${node}`;
  const end = until === undefined ? '' : ` until ${timestamp(until)}`;
  return phase === 'Booked'
    ? `It has booked ${what} from ${timestamp(from)}${end}`
    : `It holds ${what}${end}`;
}

export function nearestRow(cluster: Cluster, name: string, shortages: readonly Shortage[] = []): NearestNode {
  const each = (figure: 'wanted' | 'lacks'): Units =>
    Object.fromEntries(shortages.map((shortage) => [shortage.resource, shortage[figure]]));
  return { name, host: hostOf(cluster, name), wanted: each('wanted'), lacks: each('lacks') };
}

/** Only where the host is part of what is lacking. */
export function* shortOfHost(cluster: Cluster, { demand }: Judgement): Steps<NearestNode | undefined> {
  const miss = demand && (yield* nearestNode(demand));
  return miss?.host.length ? nearestRow(cluster, miss.node.name, miss.host) : undefined;
}

/** A command that reads the cluster may lack the server's flags, but the server has written them on the class. */
export function storedRefusal(demand: Demand | undefined): Wait | undefined {
  const closed = demand?.members.find(
    ({ phase, gpuClass }) =>
      phase === 'Pending' &&
      gpuClass.status.conditions.some(
        ({ type, status }) => type === 'ResourceNotManaged' && status === 'True',
      ),
  );
  return closed && notManaged(closed.gpuClass);
}

export function* verdictOf(cluster: Cluster, judged: Judgement): Steps<Verdict> {
  const wait = storedRefusal(judged.demand);
  const judgement = wait ? { request: judged.request, demand: undefined, wait, retryOn: [] } : judged;
  const { request, demand } = judgement;
  const claims = claimsOf(request.members);
  return {
    claims: claims.map(claimRow),
    nodes: demand ? yield* groupNodes(demand) : [],
    nearest: judgement.plan ? undefined : yield* shortOfHost(cluster, judgement),
    budgets: budgetRows(cluster, request.namespace),
    scheduler: request.pod?.unschedulable,
    ...(yield* outcomeOf(cluster, judgement, claims)),
  };
}

export type Outcome = Pick<Verdict, 'verdict' | 'reason' | 'message' | 'nodeName' | 'advice'>;

function* outcomeOf(cluster: Cluster, judgement: Judgement, claims: readonly Claim[]): Steps<Outcome> {
  const waits = (reason: string, message: string, advice: string[]): Outcome => ({
    verdict: 'Waits',
    reason,
    message,
    advice,
  });
  if (!judgement.plan) {
    const { wait, demand } = judgement;
    const { reason, message } = wait;
    if (judgement.request.pod?.borrows) return yield* whyNoLoan(wait, demand);
    if (reason === 'Reclaiming' && demand) return aboutReclaiming(judgement, demand);
    return waits(reason, message, yield* adviceToPlace(reason, demand));
  }
  const { request, plan, how } = judgement;
  const nodeName = plan.assignment.node;
  if (plan.moves.length > 0) {
    const message = `It fits on ${nodeName} after moving ${counted(plan.moves.length, 'idle set')} off it.`;
    return { verdict: 'Fits', message, nodeName, advice: [] };
  }
  if (how === 'cordoned') {
    const message = `Its GPUs are held on ${nodeName}, which is cordoned, and cannot go elsewhere.`;
    return { ...waits('Cordoned', message, adviceFor('Cordoned')), nodeName };
  }
  const message =
    how === 'stay' && request.cause !== 'change'
      ? `Its GPUs are held on ${nodeName}.`
      : `It fits on ${nodeName}.`;
  if (request.pod?.unschedulable !== undefined) {
    return {
      ...waits('Scheduler', `${message} The scheduler refuses the pod.`, adviceFor('Scheduler')),
      nodeName,
    };
  }
  // We may have been asked with other settings than the server's, or the server may be down.
  const stored = claims
    .map(waitingOf)
    .find((one) => one && isChangeWait(one) === (request.cause === 'change'));
  // Only the leader knows what the API server has refused, and whether it may evict.
  if (stored?.reason === 'WriteRefused')
    return waits(stored.reason, stored.message, adviceFor(stored.reason));
  const forbidden = unenforceable({ ...cluster, mayEvict: () => false });
  if (forbidden && stored?.message.endsWith(forbidden.message))
    return waits(forbidden.reason, forbidden.message, adviceFor(forbidden.reason));
  const advice = stored
    ? [`The server last wrote ${stored.reason}: ${stored.message} If that lasts, run doctor.`]
    : [];
  return { verdict: 'Fits', message, nodeName, advice };
}

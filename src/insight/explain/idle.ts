// A stopped VM and an idle claim are judged by the pod that their owner would have next.
import { idleSetOf } from '../../../policy/claim/sets.js';
import { startability } from '../../../policy/claim/startable.js';
import { type Claim, heldOn } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Vm } from '../../../policy/model/consumer.js';
import { claimsOf, memberOf, type Request } from '../../../policy/model/request.js';
import { isEmpty } from '../../../policy/model/units.js';
import { idleRequest } from '../../../policy/plan/requests.js';
import { judge, judgeConsumer, type Judgement } from '../judge.js';
import type { Steps } from '../steps.js';
import { adviceToStart } from './advice.js';
import { verdictOnOrder } from './earliest.js';
import { delayOfStart } from './reclaiming.js';
import { aboutStart } from './terms.js';
import { granted, plainly, shortOfHost, type Verdict, verdictOf } from './verdict.js';

export function* aboutStoppedVm(cluster: Cluster, vm: Vm): Steps<Verdict> {
  if (vm.claimNames.length === 0)
    return plainly('Unconcerned', 'It is stopped, and names no standing claim.');
  const claimRefs = vm.claimNames.map((name) => ({ name, template: undefined }));
  const next = {
    kind: 'vmi',
    claimRefs,
    malformed: undefined,
    finished: false,
    running: false,
    activePods: [],
  } as const;
  const first = judgeConsumer(cluster, { ...vm, ...next, vm: vm.name, createdAt: Infinity });
  const judgement = first.demand ? judge(cluster, withTemplate(first.request, vm)) : first;
  const verdict = (yield* unstartable(cluster, judgement)) ?? (yield* aboutNextStart(cluster, judgement));
  return { ...verdict, message: `It is stopped. Were it started now: ${verdict.message}` };
}

/** Nothing is being taken back for an owner that has yet to come. */
function* aboutNextStart(cluster: Cluster, judgement: Judgement): Steps<Verdict> {
  const verdict = yield* aboutStart(cluster, judgement);
  if (verdict.reason !== 'Reclaiming' || judgement.plan || !judgement.reclaim || !judgement.demand)
    return verdict;
  const { node } = judgement.reclaim;
  const fits = judgement.demand.held.has(node) ? `Its GPUs are held on ${node}.` : `It fits on ${node}.`;
  const message = fits + delayOfStart(judgement.demand, node);
  return { ...verdict, verdict: 'Fits', reason: undefined, message, advice: [] };
}

/** For a claim that no consumer uses or waits for. */
export function* aboutIdleClaim(cluster: Cluster, claim: Claim): Steps<Verdict> {
  const { claims: all, vm } = idleSetOf(cluster, claim);
  const claims = all.filter((other) => claim.phase === 'Pending' || other.phase !== 'Pending');
  const request = { ...idleRequest(claim.namespace, { claims, vm }, 'order'), makeRoom: {} };
  const node = heldOn(claim);
  const judgement = judge(cluster, vm && node !== undefined ? withTemplate(request, vm) : request);
  if (node === undefined) return yield* verdictOnOrder(cluster, judgement);
  if (judgement.plan && judgement.how === 'stay')
    return plainly('Placed', `${granted(claim)}, idle.${delayOfStart(judgement.demand, node)}`, node, [
      claim,
    ]);
  return (yield* unstartable(cluster, judgement)) ?? (yield* verdictOf(cluster, judgement));
}

/** A VM that has never run has no remembered requests, so its template's stand in for them. */
function withTemplate(request: Request, vm: Vm): Request {
  const constraints = request.constraints ?? vm;
  return isEmpty(constraints.requests)
    ? { ...request, constraints: { ...constraints, requests: vm.requests } }
    : request;
}

/** What the `Startable` condition says, with no grace. Room elsewhere does not change it: nothing holds that. */
function* unstartable(cluster: Cluster, judgement: Judgement): Steps<Verdict | undefined> {
  const { request, demand, plan } = judgement;
  const held = claimsOf(request.members).filter((claim) => heldOn(claim) !== undefined);
  if (!demand || held.length === 0 || (plan && judgement.how !== 'gather')) return undefined;
  const { cause } = startability(cluster, { ...request, members: held.map(memberOf) });
  if (!cause) return undefined;
  const verdict = yield* verdictOf(cluster, judgement);
  const elsewhere = plan ? ` ${verdict.message} Nothing is held for it there yet.` : '';
  return {
    ...verdict,
    verdict: 'Waits',
    reason: cause.reason,
    message: cause.message + elsewhere,
    nodeName: demand.held.size === 1 ? heldOn(held[0]) : undefined,
    nearest: yield* shortOfHost(cluster, judgement),
    advice: yield* adviceToStart(cause.reason, demand),
  };
}

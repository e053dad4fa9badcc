// Claims that have yet to start or have ended, and edits that are not granted.
import { changeRequest, extension, growth } from '../../../policy/claim/changes.js';
import { vmOf } from '../../../policy/claim/consumers.js';
import { bookingRequest } from '../../../policy/claim/bookings.js';
import { inUse } from '../../../policy/claim/lifecycle.js';
import { attachedWith, idleSetOf } from '../../../policy/claim/sets.js';
import { startOf } from '../../../policy/claim/terms.js';
import type { Allocation, Claim } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { claimsOf, type Request } from '../../../policy/model/request.js';
import { idleRequest } from '../../../policy/plan/requests.js';
import { isChangeWait, waitingOf } from '../../api/claim-status.js';
import { timestamp } from '../../runtime/clock.js';
import { judge, type Judgement } from '../judge.js';
import type { Steps } from '../steps.js';
import { verdictOnOrder } from './earliest.js';
import { granted, plainly, type Verdict, verdictOf } from './verdict.js';

export function aboutExpired(claim: Claim): Verdict {
  const { attachedTo: user } = claim;
  const rest = user ? `, but ${user.kind}/${user.name} has yet to stop` : ', and can be deleted';
  return plainly('Unconcerned', `Its term has ended. It holds nothing${rest}.`, undefined, [claim]);
}

/** For a claim whose start is yet to come. */
export function* aboutBooking(cluster: Cluster, claim: Claim): Steps<Verdict> {
  const set = idleSetOf(cluster, claim);
  const ask = (claims: readonly Claim[], cause: Request['cause']): Judgement =>
    judge(cluster, { ...bookingRequest(cluster, { ...set, claims }, cause), makeRoom: {} });
  if (claim.phase !== 'Booked') return yield* verdictOnOrder(cluster, ask(set.claims, 'order'));
  const booked = set.claims.filter(({ phase }) => phase === 'Booked');
  const judgement = ask(booked, 'health');
  if (!judgement.plan) {
    const verdict = yield* verdictOf(cluster, judgement);
    const message = `${granted(claim)}, but as things are it could not start. ${verdict.message}`;
    return { ...verdict, message, nodeName: claim.node };
  }
  const to = judgement.plan.assignment.node;
  const move = to === claim.node ? '' : ` It could not start there as things are, and has room on ${to}.`;
  const cordon = judgement.how === 'cordoned' ? ' That node is cordoned.' : '';
  return plainly('Booked', `${granted(claim)}.${move}${cordon}`, claim.node, [claim]);
}

/** A consumer that waits for a start is told if that start is in doubt. */
export function* aboutStart(cluster: Cluster, judgement: Judgement): Steps<Verdict> {
  const verdict = yield* verdictOf(cluster, judgement);
  if (verdict.reason !== 'NotStarted') return verdict;
  for (const claim of claimsOf(judgement.request.members)) {
    const own = startOf(cluster, claim) === undefined ? undefined : yield* aboutBooking(cluster, claim);
    if (own?.verdict === 'Waits')
      return { ...own, claims: verdict.claims, message: `GPUClaim ${claim.name} waits. ${own.message}` };
  }
  return verdict;
}

/** For a claim that holds or is booked, and asks for something else. Undefined if nothing is in the way of that. */
export function* aboutEdit(cluster: Cluster, claim: Claim): Steps<Verdict | undefined> {
  const changes = [extension(cluster, claim), growth(cluster, claim)].flatMap((change) =>
    change
      ? { change, judgement: judge(cluster, { ...changeRequest(cluster, claim, change), makeRoom: {} }) }
      : [],
  );
  const refused = changes.find(({ judgement }) => !judgement.plan) ?? changes[0];
  if (!refused) return aboutReduction(claim);
  const { change, judgement } = refused;
  const verdict = yield* verdictOf(cluster, onFeasibleNodes(judgement));
  const end = change.until === undefined ? 'no end' : `an end at ${timestamp(change.until)}`;
  const wish = change.count > claim.count ? String(change.count) : end;
  const message = `${granted(claim)}, and keeps that. It asks for ${wish}. ${verdict.message}`;
  if (verdict.verdict !== 'Waits') return { ...verdict, message };
  const advice = [...onceIdle(cluster, claim, change), ...verdict.advice, WITHDRAW];
  return { ...verdict, message, nodeName: claim.node, advice };
}

const WITHDRAW = 'Change the spec back to withdraw the edit.';

/** Less is granted as soon as it can be, so the claim's own condition says all there is. */
function aboutReduction(claim: Claim): Verdict | undefined {
  const stored = waitingOf(claim);
  if (!stored || !isChangeWait(stored)) return undefined;
  const advice = [...(stored.reason === 'ClaimInUse' ? ['Stop its consumer.'] : []), WITHDRAW];
  const verdict = plainly('Waits', `${granted(claim)}. ${stored.message}`, claim.node, [claim]);
  return { ...verdict, reason: stored.reason, advice };
}

/** A claim in use changes only where it is, so room elsewhere is of no help to it. */
function onFeasibleNodes(judgement: Judgement): Judgement {
  const { demand } = judgement;
  if (!demand || !judgement.request.feasible) return judgement;
  const nodes = [...demand.held.keys()].flatMap((name) => demand.cluster.node(name) ?? []);
  return { ...judgement, demand: { ...demand, cluster: { ...demand.cluster, nodes: () => nodes } } };
}

function onceIdle(cluster: Cluster, claim: Claim, change: Allocation): string[] {
  if (!inUse(cluster, claim)) return [];
  const set = { claims: attachedWith(cluster, claim), vm: vmOf(cluster, claim.key) };
  const request = idleRequest(claim.namespace, set, 'change');
  const members = request.members.map((member) =>
    member.claim?.uid === claim.uid ? { ...member, count: change.count, change } : member,
  );
  const to = judge(cluster, { ...request, members, makeRoom: {} }).plan?.assignment.node;
  return to === undefined ? [] : [`Stop its consumer: once it is idle, it fits on ${to}.`];
}

// A claim's edits and its end: less is granted at once, more is ordered, and at the end its consumer is stopped.
import {
  asksForChange,
  changeRequest,
  extension,
  growth,
  reduction,
  userOf,
} from '../../policy/claim/changes.js';
import { coveredPod, holderOf, podsToStop } from '../../policy/claim/lifecycle.js';
import { isUnderWay } from '../../policy/claim/sets.js';
import {
  askedTerm,
  termRefusal,
  turnaroundOf,
  unenforceable,
  warningTime,
} from '../../policy/claim/terms.js';
import { type Allocation, type Claim, grantedOn } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { claimKeysOf } from '../../policy/model/consumer.js';
import { groupOf } from '../../policy/model/group.js';
import { claimsOf, memberOf } from '../../policy/model/request.js';
import { ON, type Wait, wait } from '../../policy/model/wait.js';
import { changeWaitOf, isChangeWait, type StatusChange, waitingOf } from '../api/claim-status.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { kindOf, targetOf } from '../api/targets.js';
import { evict } from '../commit/evict.js';
import type { Effect } from '../commit/executor.js';
import { about } from '../commit/journal.js';
import { patchStatus } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';
import { timestamp } from '../runtime/clock.js';
import type { Controllers } from './context.js';
import { attempt } from './place.js';

export interface TermStep {
  readonly effects: readonly Effect[];
  /** Whether nothing else is to be done about the claim until a write has ended. */
  readonly isBusy?: boolean;
}

interface Increase extends TermStep {
  readonly wait?: Wait | undefined;
}

/** For how long an end may be put off. It outlasts a new leader's fence. */
export const OVERDUE_MS = 70_000;
const NOTHING: TermStep = { effects: [] };
const EXPIRED: StatusChange = { hold: 'Expired', waiting: null };

function write(cluster: Cluster, claim: Claim, change: StatusChange): TermStep {
  const patch = patchStatus(cluster, claim, change);
  return patch ? { effects: [{ do: 'write', write: patch }], isBusy: true } : NOTHING;
}

export function reconcileTerm(context: Controllers, timers: Timers, claim: Claim): TermStep {
  const { cluster } = context;
  if (claim.phase === 'Pending') return ofOrder(cluster, claim);
  if (claim.phase === 'Expired') return { effects: stopConsumer(cluster, claim), isBusy: true };
  const less = asksForChange(cluster, claim) ? reduction(cluster, claim) : undefined;
  if ((claim.until ?? Infinity) <= cluster.now()) return expire(context, timers, claim, less);
  if (less) return reduce(cluster, claim, less);
  if (!asksForChange(cluster, claim)) return { effects: warnOfEnd(cluster, timers, claim) };
  const longer = increase(context, timers, claim, extension(cluster, claim), true);
  if (longer.isBusy)
    return { effects: [...longer.effects, ...warnOfEnd(cluster, timers, claim)], isBusy: true };
  const larger = increase(context, timers, claim, growth(cluster, claim), true);
  const effects = [...longer.effects, ...larger.effects, ...warnOfEnd(cluster, timers, claim)];
  if (larger.isBusy) return { effects, isBusy: true };
  const why = longer.wait ?? larger.wait ?? whyNotLess(cluster, claim);
  const said = say(cluster, claim, why);
  return { ...said, effects: [...effects, ...(why.retryOn ?? []), ...said.effects] };
}

function expire(context: Controllers, timers: Timers, claim: Claim, less: Allocation | undefined): TermStep {
  const { cluster } = context;
  const lastChance = timers.since('over') + OVERDUE_MS;
  const busy = ({ effects }: TermStep, at: number): TermStep => ({
    effects: [...effects, { at }],
    isBusy: true,
  });
  if (cluster.now() >= lastChance) {
    // A tenant that keeps its claim from being written does not keep its pod running by that.
    const stopping = stopConsumer(cluster, claim);
    return stopping.length > 0 ? { effects: stopping, isBusy: true } : write(cluster, claim, EXPIRED);
  }
  // A member's end is its group's to judge.
  if (groupOf(cluster, claim)?.grant && !extension(cluster, claim)) return busy(NOTHING, lastChance);
  // An extension that we find after an outage is judged first, and at the count that it asks for.
  const asked = extension(cluster, claim);
  if (asked && less) return busy(reduce(cluster, claim, less), lastChance);
  const longer = increase(context, timers, claim, asked, false);
  if (longer.isBusy) return busy(longer, lastChance);
  const mayPass =
    longer.wait?.reason === 'WriteRefused' || (longer.wait !== undefined && context.isSettling());
  return mayPass ? busy(longer, cluster.now() + 1000) : busy(write(cluster, claim, EXPIRED), lastChance);
}

/** A template claim only waits: it lasts as long as its consumer, which may yet get more time. */
function ofOrder(cluster: Cluster, claim: Claim): TermStep {
  if (claim.isTemplate) return NOTHING;
  const mayExpire = !claim.group || groupOf(cluster, claim)?.phase === 'Expired';
  const { from = 0, until = Infinity } = askedTerm(cluster, claim.namespace, memberOf(claim));
  if (until <= cluster.now() && mayExpire) return write(cluster, claim, EXPIRED);
  // A duration has yet to begin.
  const end = claim.asked.endsAt ?? cluster.objects.namespaces.get(claim.namespace)?.accessUntil ?? Infinity;
  return {
    effects: [from, until, end].filter((at) => at > cluster.now() && at < Infinity).map((at) => ({ at })),
  };
}

function reduce(cluster: Cluster, claim: Claim, less: Allocation): TermStep {
  const isVoid = less.isBooking && (less.until ?? Infinity) <= (less.from ?? 0);
  return write(
    cluster,
    claim,
    isVoid ? { hold: claim.group ? 'Unbooked' : 'Pending', waiting: null } : { grant: less },
  );
}

function increase(
  context: Controllers,
  timers: Timers,
  claim: Claim,
  change: Allocation | undefined,
  mayMakeRoom: boolean,
): Increase {
  const { cluster } = context;
  if (!change || claim.deleting) return NOTHING;
  if (grantedOn(claim) === undefined) return extendLost(cluster, claim, change);
  const request = changeRequest(cluster, claim, change);
  if (isUnderWay(cluster, claimsOf(request.members))) return { effects: [], isBusy: true };
  const { effects, fits, wait: why } = attempt(context, timers, request, mayMakeRoom);
  if (fits) return { effects: [{ do: 'commit', plan: fits.plan }], isBusy: true };
  return { effects: [...effects, ON.node(claim.node ?? '')], wait: why, isBusy: !why };
}

/** A Lost claim is on no calendar, so it can have any end that its class allows. It grows once it is rebound. */
function extendLost(cluster: Cluster, claim: Claim, change: Allocation): Increase {
  const gpuClass = cluster.objects.classes.get(claim.className);
  if (!gpuClass || change.count !== claim.count) return NOTHING;
  const refusal = termRefusal(cluster, gpuClass, change, claim);
  return refusal
    ? { effects: [ON.class(claim.className)], wait: refusal }
    : write(cluster, claim, { grant: change });
}

function whyNotLess(cluster: Cluster, claim: Claim): Wait {
  if (claim.asked.count < claim.count)
    return wait(
      'ClaimInUse',
      'Its consumer uses more than the new count. It shrinks when that stops.',
      (claimKeysOf(userOf(cluster, claim)) ?? []).map(ON.claim),
    );
  return (
    unenforceable(cluster, coveredPod(cluster, claim)) ?? wait('Capacity', 'It changes once it holds again.')
  );
}

/** Whatever else the claim waits for matters more, and keeps the condition. */
function say(cluster: Cluster, claim: Claim, why: Wait): TermStep {
  const stored = waitingOf(claim);
  if (claim.phase === 'Lost' || claim.deleting || (stored && !isChangeWait(stored))) return NOTHING;
  return write(cluster, claim, { waiting: changeWaitOf(why) });
}

function warnOfEnd(cluster: Cluster, timers: Timers, claim: Claim): Effect[] {
  const { from, until } = claim;
  if (until === undefined) return [];
  const at = warningTime(from, until);
  if (cluster.now() < at) return [{ at }];
  const holder = holderOf(cluster, claim);
  const message = `GPUClaim ${claim.name} ends at ${timestamp(until)}, and its consumer is then stopped.`;
  const targets = [targetOf(GPU_CLAIMS, claim), ...(holder ? [targetOf(kindOf(holder), holder)] : [])];
  return [
    { at: until },
    ...targets
      .filter(({ uid }) => timers.isNew(`expiring ${until} ${uid}`))
      .map((target): Effect => ({ do: 'warn', target, reason: 'Expiring', message })),
  ];
}

/** One pod at a time: the claim is reconciled again when that changes. */
function stopConsumer(cluster: Cluster, claim: Claim): Effect[] {
  const [pod] = podsToStop(cluster, claim);
  if (!pod) return [];
  const message = `The term of GPUClaim ${claim.name} has ended.`;
  const then: (outcome: { is: string }) => Effect[] = ({ is }) =>
    is === 'written'
      ? [
          { do: 'record', decision: { ...about('pod', pod), action: 'Evicted', node: pod.node, message } },
          { do: 'warn', target: targetOf(kindOf(pod), pod), reason: 'Expired', message },
        ]
      : [];
  const eviction = evict(
    pod,
    { reason: 'GPUClaimExpired', message, lastTransitionTime: timestamp(cluster.now()) },
    turnaroundOf(cluster, claim.className),
  );
  return [{ do: 'write', write: eviction, then, ifObserving: () => [] }];
}

// A claim's own business: its announced move, letting go of its consumer, its finalizer, and going away.
import { adopt } from '../../policy/claim/adoption.js';
import { consumerSet, nextConsumerOf } from '../../policy/claim/attachment.js';
import { consumersNaming, isStarting } from '../../policy/claim/consumers.js';
import { mustMove, reasonToMove } from '../../policy/claim/health.js';
import { holderOf, inUse, type Release, releaseOf } from '../../policy/claim/lifecycle.js';
import { rejectionsOf } from '../../policy/claim/rejections.js';
import { idleSetOf, isUnderWay, startingConsumerOf } from '../../policy/claim/sets.js';
import { startOf } from '../../policy/claim/terms.js';
import { finalizerWaitsUntil } from '../../policy/history/claim-intervals.js';
import { lendableFrom } from '../../policy/lending/rules.js';
import { type Claim, isGranted } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { LOANS, ON } from '../../policy/model/wait.js';
import { resumption } from '../../policy/plan/resume.js';
import { backingOff } from '../../policy/quota/admit.js';
import { ANNOTATION, FINALIZER } from '../api/keys.js';
import { GPU_CLAIMS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import { patchIntervals, patchStatus, remove, setFinalizer, tableOf, type Write } from '../commit/writes.js';
import { KEY } from '../queue/keys.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { reconcileBooking } from './bookings.js';
import { reconcileIdle } from './idle-sets.js';
import { reconcileInUse } from './in-use.js';
import { followGroup } from './members.js';
import { updateStatus } from './status.js';
import { reconcileTerm } from './terms.js';

export function reconcileClaim(context: Controllers, timers: Timers, claim: Claim): Effect[] {
  enqueueIfWinnerChanged(context, timers, claim);
  return [...warnOfSecondVm(context.cluster, timers, claim), ...advance(context, timers, claim)];
}

function advance(context: Controllers, timers: Timers, claim: Claim): Effect[] {
  const { cluster } = context;
  if (claim.move) return resumeMove(cluster, claim);
  const following = followGroup(cluster, claim);
  if (following) return following;
  const release = releaseOf(cluster, claim);
  const due =
    release === 'detach-after-grace'
      ? timers.since(`attached to ${claim.attachedTo?.name ?? ''}`) + cluster.settings.attachmentGrace
      : 0;
  const later = cluster.now() < due ? [{ at: due }] : [];
  if (isUnderWay(cluster, [claim])) return later;
  if (release && later.length === 0) return letGo(context, claim, release);
  const term = reconcileTerm(context, timers, claim);
  return [...later, ...term.effects, ...(term.isBusy ? [] : mendOrKeep(context, timers, claim))];
}

function mendOrKeep(context: Controllers, timers: Timers, claim: Claim): Effect[] {
  const { cluster } = context;
  if (isGranted(claim) && !claim.deleting && !claim.finalizers.includes(FINALIZER.claim))
    return [{ do: 'write', write: setFinalizer(claim, true) }];
  const mended = patchIntervals(cluster, claim);
  if (mended) return [{ do: 'write', write: mended }];
  const rejections = rejectionsOf(cluster, claim).flatMap(({ node, until }) => [
    { at: until },
    ON.node(node),
  ]);
  return [...rejections, ...offerToBorrowers(context, timers, claim), ...keep(context, timers, claim)];
}

function offerToBorrowers({ cluster, queue }: Controllers, timers: Timers, claim: Claim): Effect[] {
  const at = lendableFrom(cluster, claim);
  if (at > cluster.now()) return at < Infinity ? [{ at }] : [];
  if (timers.isNew('lendable')) queue.roomGrew(LOANS);
  return [];
}

/** Those that wait for a claim say whom it goes to. */
function enqueueIfWinnerChanged({ cluster, queue }: Controllers, timers: Timers, { key }: Claim): void {
  const consumers = consumersNaming(cluster, key);
  if (!consumers.some((consumer) => isStarting(cluster, consumer))) return;
  if (!timers.isNew(`goes to ${nextConsumerOf(cluster, key)?.uid ?? ''}`)) return;
  for (const consumer of consumers) queue.add(KEY.consumer(consumer));
}

/** VirtualMachines may take turns on a claim, but more often one was copied from another. */
function warnOfSecondVm({ objects }: Cluster, timers: Timers, claim: Claim): Effect[] {
  const vms = objects.vms.by('claim', claim.key);
  if (vms.length < 2 || claim.vm !== undefined) return [];
  const newcomers = vms.filter(({ uid }) => timers.isNew(`named by ${uid}`));
  if (newcomers.length === 0) return [];
  const names = vms.map(({ name }) => name).sort();
  const message = `${names.length} VirtualMachines name it, among them ${names.slice(0, 2).join(' and ')}. While one runs, no other can start. To keep it for one, annotate it with ${ANNOTATION.vm}=NAME.`;
  return [{ do: 'warn', target: targetOf(GPU_CLAIMS, claim), reason: 'SharedClaim', message }];
}

/** Finishes a move that a claim announces and that nobody is carrying out, such as a predecessor's. */
export function resumeMove(cluster: Cluster, carrier: Claim): Effect[] {
  const resumed = resumption(cluster, carrier);
  if (!resumed) return [];
  const { rest, allowed } = resumed;
  const write = allowed ? undefined : patchStatus(cluster, carrier, { move: null });
  if (write) return [{ do: 'write', write }];
  const refused = backingOff(cluster, rest.claims);
  return refused ? [...(refused.retryOn ?? [])] : [{ do: 'commit', plan: { assignment: rest, moves: [] } }];
}

function keep(context: Controllers, timers: Timers, claim: Claim): Effect[] {
  const { cluster, queue } = context;
  const start = startOf(cluster, claim);
  if (start !== undefined) return reconcileBooking(context, timers, idleSetOf(cluster, claim), start);
  const used = inUse(cluster, claim);
  const starting = used ? undefined : startingConsumerOf(cluster, claim);
  if (starting) {
    // The rest of its status is that consumer's to decide.
    queue.add(KEY.consumer(starting));
    // But a consumer's set is not placed until its template claims exist, and making them may be refused for long.
    const isIncomplete = (): boolean =>
      consumerSet(cluster, starting).members.some((member) => !member.claim);
    if (!mustMove(reasonToMove(cluster, claim)) || !isIncomplete()) return [];
  }
  const adoption = adopt(cluster, claim);
  const { assignment, wait, retryOn = [] } = adoption ?? {};
  if (assignment) return [...retryOn, { do: 'commit', plan: { assignment, moves: [] } }];
  if (adoption && (!wait || claim.phase === 'Pending'))
    return [...retryOn, ...(wait ? updateStatus(cluster, [claim], () => ({ waiting: wait })) : [])];
  // A hold that cannot follow its pod stays an ordinary hold.
  return [...retryOn, ...(used ? reconcileInUse(context, claim) : reconcileIdle(context, timers, claim))];
}

function letGo({ cluster, releaseRecord }: Controllers, claim: Claim, release: Release): Effect[] {
  const { namespace, attachedTo, finalizers } = claim;
  const recorded =
    release === 'finalize' && !isGranted(claim) ? finalizerWaitsUntil(cluster, claim) : undefined;
  // The recorder enqueues it once its intervals are stored.
  if (recorded !== undefined) return recorded === Infinity ? [] : [{ at: recorded }];
  const mayStay =
    cluster.recording?.()?.isKept() === true || finalizers.some((name) => name !== FINALIZER.claim);
  let write: Write | undefined;
  if (release === 'delete') write = remove('claims', claim);
  else if (release !== 'finalize') write = patchStatus(cluster, claim, { attachedTo: null });
  // The history or someone else's finalizer may keep the claim for long; it must not keep the GPUs.
  else if (isGranted(claim) && mayStay)
    write = patchStatus(cluster, claim, { hold: 'Pending', attachedTo: null, waiting: null });
  else if (isGranted(claim) || finalizers.includes(FINALIZER.claim)) write = setFinalizer(claim, false);
  const prepare: Write['prepare'] = async (store, isWanted) => {
    // Absence from a watch does not prove that a consumer is gone: someone else may have seen it first.
    if (attachedTo && !holderOf(cluster, claim))
      await store.read(tableOf(attachedTo), { namespace, name: attachedTo.name });
    if (release === 'delete' && claim.group)
      await store.read('groups', { namespace, name: claim.group.name });
    // The record goes first, so that nothing can be left billing once the claim is gone.
    if (release === 'finalize' && isWanted()) await releaseRecord(claim);
  };
  return write ? [{ do: 'write', write: { ...write, prepare } }] : [];
}

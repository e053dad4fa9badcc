// What each event of the ledger enqueues: only what it touches. The resync finds whatever is missing here.
import { type Claim, isGranted } from '../../policy/model/claim.js';
import { isGpu, podByUid } from '../../policy/model/cluster.js';
import {
  claimKeysOf,
  type Consumer,
  type ConsumerKind,
  isWaiting,
  placeOf,
  type Pod,
  type Vm,
  type Vmi,
} from '../../policy/model/consumer.js';
import type { Earmark } from '../../policy/model/earmark.js';
import type { Group } from '../../policy/model/group.js';
import type { Budget, GpuClass, NamespaceView, NodeView } from '../../policy/model/objects.js';
import type { Reservation } from '../../policy/model/request.js';
import { isHostResource } from '../../policy/model/units.js';
import { HOST, LOANS, NODES, ON, waitReasonOf } from '../../policy/model/wait.js';
import { scopesAbove } from '../../policy/quota/budgets.js';
import { nomineeHints, nomineesBeside } from '../../policy/quota/nominees.js';
import { type AccountChange, freeIn, isOverbooked } from '../ledger/accounts.js';
import type { LedgerEvent } from '../ledger/ledger.js';
import { KEY } from '../queue/keys.js';
import type { Controllers } from './context.js';
import {
  enqueueBorrowersOn,
  enqueueClaim,
  enqueueClaimsOn,
  enqueueConsumer,
  enqueueForAnyRoom,
  enqueueForMovable,
  enqueueForNode,
  enqueueIfOverbooked,
  withPeers,
} from './enqueue.js';
import { forgetEndedRejections, onNotAdmitted } from './rejections.js';

/** After a gap in a watch, `next` may be another object of the same name. */
interface Update<V> {
  readonly key: string;
  readonly previous: V | undefined;
  readonly next: V | undefined;
}

/** Whether an update changed the part of its object that `partOf` picks. */
function differs<V>({ previous, next }: Update<V>, partOf: (view: V | undefined) => unknown): boolean {
  return JSON.stringify(partOf(previous)) !== JSON.stringify(partOf(next));
}

export function handleEvent(context: Controllers, event: LedgerEvent): void {
  const { queue } = context;
  switch (event.of) {
    case 'claims':
      // Nothing is lent beside an owner that kube-scheduler refuses.
      if (event.previous && waitReasonOf(event.previous) === 'Scheduler') queue.roomGrew(LOANS);
      return onClaim(context, event);
    case 'groups':
      return onGroup(context, event);
    case 'earmark':
      return onEarmark(context, event.earmark);
    case 'pods':
      return onPod(context, event);
    case 'vmis':
      return onVmi(context, event);
    case 'vms':
      return onVm(context, event);
    case 'nodes':
      return onNode(context, event);
    case 'classes':
      return onClass(context, event);
    case 'account':
      return (isHostResource(event.resource) ? onHostAccount : onAccount)(context, event);
    case 'release':
      return onRelease(context, event.reservation);
    case 'namespaces':
      return onNamespace(context, event);
    case 'calendar':
      return onCalendar(context, event);
    case 'quotas':
      queue.add(KEY.quota(event.key));
      return onBudget(context, event);
    case 'tenants':
      return onBudget(context, event);
    case 'refund':
      return [event.namespace, ...scopesAbove(event.namespace)].forEach((scope) =>
        queue.notify(ON.refund(scope)),
      );
    case 'volumeClaims':
    case 'volumes':
      queue.notify(event.of === 'volumes' ? ON.volume(event.key) : ON.volumeClaim(event.key));
      // It may have tied a stopped VM's holds to their node.
      if (event.previous !== undefined && differs<unknown>(event, (view) => view)) enqueueForAnyRoom(context);
      return;
    case 'unserved':
      return queue.add(KEY.node(event.node));
    case 'disruptionBudgets':
      // A pod may be waiting for a victim that the budget kept.
      return (event.next?.disruptionsAllowed ?? Infinity) > (event.previous?.disruptionsAllowed ?? Infinity)
        ? enqueueForAnyRoom(context)
        : undefined;
    case 'permits':
    case 'priorityClasses':
      return context.enqueueClasses();
    case 'outage':
      return onOutage(context);
    case 'inventories':
      return;
  }
}

function onCalendar(
  { queue }: Controllers,
  { node, resource, frees }: LedgerEvent & { of: 'calendar' },
): void {
  queue.notify(ON.node(node));
  if (frees) queue.roomGrew(isHostResource(resource) ? HOST : resource);
}

function onNamespace(context: Controllers, update: Update<NamespaceView>): void {
  const { cluster, queue } = context;
  queue.notify(ON.namespace(update.key));
  if (update.next?.unreadable) queue.add(KEY.namespace(update.key));
  if (differs(update, (namespace) => [namespace?.accessUntil, namespace?.priority]))
    for (const { key } of cluster.objects.claims.by('namespace', update.key)) enqueueClaim(context, key);
}

function onGroup(context: Controllers, update: Update<Group>): void {
  const { cluster, queue } = context;
  queue.add(KEY.group(update.key));
  const gist = (group?: Group): unknown => [
    group?.uid,
    group?.deleting,
    group?.lend,
    group?.phase === 'Expired',
    group?.grant?.allocation ?? group?.asked,
  ];
  if (!differs(update, gist)) return;
  for (const group of [update.previous, update.next])
    for (const { key, node } of group ? cluster.objects.claims.by('group', group.uid) : []) {
      enqueueClaim(context, key);
      enqueueBorrowersOn(context, node);
    }
}

function onEarmark(context: Controllers, { holder, nodes }: Earmark): void {
  const { queue } = context;
  for (const units of nodes.values()) for (const resource in units) queue.roomGrew(resource);
  if (holder.kind === 'claim') enqueueClaim(context, holder.key);
  else
    queue.add(
      holder.kind === 'group' ? KEY.group(holder.key) : KEY.consumer({ kind: 'pod', key: holder.key }),
    );
  context.enqueueClasses();
}

function onBudget({ queue }: Controllers, update: Update<Budget>): void {
  // Most updates of a quota are of its status.
  if (!differs(update, (budget) => [budget?.limits, budget?.rawLimits, budget?.unreadable])) return;
  for (const budget of [update.previous, update.next]) if (budget) queue.notify(ON.namespace(budget.scope));
}

/** What its group and the other claims of its set go by. */
function gistOfClaim(claim: Claim | undefined): unknown {
  const { uid, group, phase, node, count, asked, until, deleting, move } = claim ?? {};
  return [uid, group, phase, node, count, asked?.count, until, deleting, move, claim && waitReasonOf(claim)];
}

function onClaim(context: Controllers, update: Update<Claim>): void {
  const { key, previous, next } = update;
  enqueueClaim(context, key);
  for (const claim of [previous, next].filter((each) => each !== undefined)) {
    const { namespace, attachedTo, move, phase, node } = claim;
    enqueueBorrowersOn(context, node);
    if (phase === 'Booked' && node) context.queue.add(KEY.node(node));
    for (const { name, from } of move?.members ?? []) {
      enqueueClaim(context, `${namespace}/${name}`);
      enqueueIfOverbooked(context, from);
    }
    if (attachedTo)
      enqueueConsumer(context, { kind: attachedTo.kind, key: `${namespace}/${attachedTo.name}` }, []);
  }
  if (previous?.phase !== next?.phase) context.enqueueClasses();
  if (differs(update, gistOfClaim)) context.queue.notify(ON.claim(key));
  if (differs(update, (claim) => claim && isGranted(claim) && [claim.className, claim.count]))
    onSpending(context, (next ?? previous)?.namespace ?? '');
  if (differs(update, (claim) => [claim?.phase, claim?.deleting, claim?.rejections.length, claim?.vm]))
    enqueueForMovable(context, withPeers(context, key));
}

function onSpending(context: Controllers, namespace: string): void {
  const { cluster, queue } = context;
  for (const { key } of cluster.objects.quotas.by('scope', namespace)) queue.add(KEY.quota(key));
  notifyOfNominees(context, nomineesBeside(cluster, namespace));
}

/** Budget is kept for a pod only while it is nominated, and fits behind those that come before it. */
function onNomination(context: Controllers, { previous, next }: Update<Pod>): void {
  if (previous?.nominated !== undefined) notifyOfNominees(context, [previous]);
  if (next?.nominated !== undefined && previous?.nominated === undefined)
    notifyOfNominees(context, nomineesBeside(context.cluster, next.namespace));
}

function notifyOfNominees({ cluster, queue }: Controllers, pods: readonly Pod[]): void {
  for (const pod of pods) for (const hint of nomineeHints(cluster, pod)) queue.notify(hint);
}

function onConsumer(
  context: Controllers,
  kind: ConsumerKind,
  { key, previous, next }: Update<Consumer>,
): void {
  enqueueConsumer(context, { kind, key }, [previous, next]);
  if (!previous) return;
  const same = next?.uid === previous.uid ? next : undefined;
  if (!same) {
    context.activations.forget(previous.uid);
    context.warned.delete(previous.uid);
  }
  const kept = same && !same.finished && !same.deleting ? claimKeysOf(same) : undefined;
  enqueueForMovable(context, claimKeysOf(previous)?.filter((claimKey) => !kept?.includes(claimKey)) ?? []);
}

function onPod(context: Controllers, update: Update<Pod>): void {
  const { cluster, queue, activations } = context;
  const { previous, next } = update;
  const pod = next ?? previous;
  onConsumer(context, 'pod', update);
  if (pod?.vmi) {
    const key = `${pod.namespace}/${pod.vmi.name}`;
    enqueueConsumer(context, { kind: 'vmi', key }, [cluster.objects.vmis.get(key)]);
  }
  if (pod) context.reclaims.update(pod.uid);
  onNomination(context, update);
  if (placeOf(next) !== placeOf(previous) || previous?.requests !== next?.requests)
    enqueueIfOverbooked(context, placeOf(next) ?? placeOf(previous));
  onPodForLoans(context, update);
  if (pod?.node === undefined) return;
  activations.forget(pod.uid);
  if (pod.deleting) queue.notify(ON.node(pod.node));
  if (next?.notAdmitted !== undefined && previous?.notAdmitted === undefined)
    onNotAdmitted(context, next, pod.node, next.notAdmitted);
}

function onPodForLoans(context: Controllers, { previous, next }: Update<Pod>): void {
  const pod = next ?? previous;
  if (pod && !isWaiting(next)) context.recalls.end(pod);
  enqueueBorrowersOn(context, placeOf(next) ?? placeOf(previous));
  if (!pod?.borrows || pod.node === undefined || previous?.node !== undefined) return;
  // An owner that was starting may now find it in its way.
  enqueueClaimsOn(context, pod.node);
  context.queue.notify(ON.lent);
}

function onVmi(context: Controllers, update: Update<Vmi>): void {
  onConsumer(context, 'vmi', update);
  for (const pod of context.cluster.objects.pods.by('vmi', update.next?.uid ?? ''))
    context.queue.add(KEY.consumer(pod));
}

function onVm(context: Controllers, update: Update<Vm>): void {
  const keys = [update.previous, update.next].flatMap((vm) => claimKeysOf(vm) ?? []);
  for (const key of keys) enqueueClaim(context, key);
  if (differs(update, (vm) => [vm?.claimNames, vm?.rules, vm?.template])) {
    enqueueForMovable(context, keys);
    for (const key of keys) context.queue.notify(ON.claim(key));
  }
  context.queue.add(KEY.consumer({ kind: 'vmi', key: update.key }));
}

function onNode(context: Controllers, update: Update<NodeView>): void {
  // Most updates are heartbeats.
  if (!differs(update, (node) => ({ ...node, version: '' }))) return;
  if (update.previous?.digest !== update.next?.digest) forgetEndedRejections(context);
  context.queue.add(KEY.node(update.key));
  enqueueForNode(context, update.key);
}

function onClass(context: Controllers, update: Update<GpuClass>): void {
  const { cluster, queue } = context;
  const { key, previous, next } = update;
  context.enqueueClasses();
  if (differs(update, (gpuClass) => [gpuClass?.uid, gpuClass?.deleting, gpuClass?.finalizers]))
    queue.add(KEY.class(key));
  if (!differs(update, (gpuClass) => ({ ...gpuClass, version: '', status: '', finalizers: '' }))) return;
  queue.notify(ON.class(key));
  for (const claim of cluster.objects.claims.by('class', key)) enqueueClaim(context, claim.key);
  if (previous) queue.roomGrew(previous.resource);
  queue.roomGrew(NODES);
  enqueueForAnyRoom(context);
  if (previous?.resource !== next?.resource) onResources(context);
}

/** For a change in which resources the classes name. A pod that waits for a new one has had no reason to be queued. */
function onResources(context: Controllers): void {
  const { cluster, queue } = context;
  for (const { name } of cluster.nodes()) {
    queue.add(KEY.node(name));
    enqueueBorrowersOn(context, name);
  }
  for (const { resource } of cluster.objects.classes.values())
    for (const pod of cluster.objects.pods.by('unschedulable', resource)) queue.add(KEY.consumer(pod));
}

function onAccount(context: Controllers, { node, resource, previous, next }: AccountChange): void {
  const { cluster, queue } = context;
  if (!isGpu(cluster, resource)) return;
  queue.notify(ON.node(node));
  if (freeIn(next) > freeIn(previous)) queue.roomGrew(resource);
  if (next.borrowed < previous.borrowed) queue.roomGrew(LOANS);
  if (next.allocatable > previous.allocatable) queue.roomGrew(NODES);
  if (freeIn(next) !== freeIn(previous) || next.shortSince !== previous.shortSince) context.enqueueClasses();
  const overbooked = isOverbooked(previous) || isOverbooked(next);
  if (overbooked || (previous.held === 0) !== (next.held === 0)) queue.add(KEY.node(node));
  if (overbooked) enqueueClaimsOn(context, node);
}

function onHostAccount(context: Controllers, { node, resource, previous, next }: AccountChange): void {
  const { cluster, queue } = context;
  if (!Object.keys(cluster.objects.nodes.get(node)?.allocatable ?? {}).some((name) => isGpu(cluster, name)))
    return;
  queue.notify(ON.node(node));
  if (freeIn(next) > freeIn(previous)) queue.roomGrew(HOST);
  for (const { perUnit } of cluster.objects.classes.values())
    if (resource in perUnit) context.enqueueClasses();
}

function onRelease(context: Controllers, { claims, pod, from, node: at, assumed }: Reservation): void {
  if (pod && !assumed) context.recalls.interrupt(pod);
  enqueueBorrowersOn(context, at);
  for (const node of from.values()) enqueueIfOverbooked(context, node);
  for (const key of claims) {
    enqueueClaim(context, key);
    context.queue.notify(ON.claim(key));
  }
  enqueueForMovable(context, claims);
  const current = podByUid(context.cluster, pod?.uid);
  if (current) onPod(context, { key: current.key, previous: current, next: current });
}

function onOutage(context: Controllers): void {
  for (const name of context.accounts.nodeNames()) {
    context.queue.add(KEY.node(name));
    enqueueForNode(context, name);
  }
}

// A node's deadlines, what is said about it, our taint, and the annotation that keeps the autoscaler from it.
import { graceEnd } from '../../policy/claim/health.js';
import { isGpu } from '../../policy/model/cluster.js';
import type { NodeView } from '../../policy/model/objects.js';
import { ANNOTATION, GUARDS, LABEL } from '../api/keys.js';
import { NODES } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import { patch, setReclaimingTaint } from '../commit/writes.js';
import { isOverbooked } from '../ledger/accounts.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { enqueueForNode } from './enqueue.js';

export function reconcileNode(context: Controllers, timers: Timers, node: NodeView): Effect[] {
  const { cluster } = context;
  const effects: Effect[] = [];
  const warn = (reason: string, message: string): void =>
    void effects.push({ do: 'warn', target: targetOf(NODES, node), reason, message });
  const accounts = [...context.accounts.on(node.name)].filter(([resource]) => isGpu(cluster, resource));
  const faults = [
    node.ready ? undefined : node.readyChangedAt,
    ...accounts.map(([, { shortSince }]) => shortSince),
    ...cluster.objects.claims.by('node', node.name).map((claim) => cluster.unservedSince(claim)),
  ];
  for (const at of [node.maintenanceUntil, ...faults.map((since) => since && graceEnd(cluster, since))]) {
    if (at === undefined) continue;
    if (cluster.now() < at) effects.push({ at });
    else if (timers.isNew(`passed ${at}`)) enqueueForNode(context, node.name);
  }
  if (node.maintenanceUnreadable && timers.isNew('unreadable maintenance')) {
    const message = `${ANNOTATION.maintenanceUntil} is ignored: it must be an RFC 3339 time, such as 2030-01-02T15:04:05Z.`;
    warn('InvalidMaintenanceTime', message);
  }
  for (const [resource, account] of accounts) {
    const { allocatable, held, raw } = account;
    // Allocatable is 0 for a moment after every restart of kubelet.
    if (allocatable === 0 || !isOverbooked(account) || !timers.isNew(`overbooked ${resource}`)) continue;
    const message = `The node has ${allocatable} ${resource}, but ${held} are held and pods without claims have ${raw}. A GPU has failed, or a pod has bypassed gpu-ledger.`;
    warn('Overbooked', message);
  }
  const isBooked = cluster.objects.claims.by('node', node.name).some(({ phase }) => phase === 'Booked');
  const taintedUntil = context.reclaims.taintedUntil(node.name);
  if (taintedUntil !== undefined) effects.push({ at: taintedUntil });
  if (node.isReclaiming !== (taintedUntil !== undefined))
    return [...effects, { do: 'write', write: setReclaimingTaint(node, !node.isReclaiming) }];
  return [
    ...effects,
    ...guard(
      node,
      cluster.settings.guardScaleDown && (isBooked || accounts.some(([, { held }]) => held > 0)),
    ),
  ];
}

/** A node with only idle holds looks empty to an autoscaler. We remove only what we set. */
function guard(node: NodeView, wanted: boolean): Effect[] {
  const change = (which: keyof typeof GUARDS, on: boolean): [string, string | null][] =>
    node[which] === 'theirs' || on === (node[which] === 'ours')
      ? []
      : GUARDS[which].map((key) => [key, on ? 'true' : null]);
  const changes = [
    ...change('scaleDownGuard', wanted),
    ...change('disruptionGuard', wanted && LABEL.karpenterPool in node.labels),
  ];
  if (changes.length === 0) return [];
  const annotations = Object.fromEntries(changes);
  return [{ do: 'write', write: patch('nodes', node, { metadata: { annotations } }) }];
}

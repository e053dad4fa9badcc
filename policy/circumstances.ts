// What events and `explain` add to a condition's text. It changes too often to be stored, and is all the tenant's own.
import { inMaintenance, servesClaim } from './fit/eligibility.js';
import type { Claim } from './model/claim.js';
import { type Cluster, resourceOf } from './model/cluster.js';
import { timeText } from './model/interval.js';

/** What is the matter with a node, to follow its name. */
export function stateOfNode(cluster: Cluster, name: string): string | undefined {
  const node = cluster.objects.nodes.get(name);
  if (!node) return 'no longer exists';
  const states = [
    !node.ready && 'NotReady',
    node.cordoned && 'cordoned',
    inMaintenance(node, cluster.now()) && `under maintenance until ${timeText(node.maintenanceUntil ?? 0)}`,
  ].filter(Boolean);
  return states.length > 0 ? `is ${states.join(' and ')}` : undefined;
}

/** The same, of the node that a claim has just left or lost. */
export function whyLeft(cluster: Cluster, claim: Claim): string | undefined {
  const { node: name = '', className, count, phase } = claim;
  const [node, resource] = [cluster.objects.nodes.get(name), resourceOf(cluster, claim)];
  const state = stateOfNode(cluster, name);
  if (!node?.ready || resource === undefined) return state;
  const { allocatable, held, raw } = cluster.account(name, resource);
  // What is held now need not overlap a booking.
  const needed = count + (phase === 'Booked' ? 0 : held);
  const faults: [boolean, string][] = [
    [!(resource in node.allocatable), `no longer offers ${resource}`],
    [!servesClaim(cluster, node, claim), `lacks a label that the claim or GPUClass ${className} selects`],
    [allocatable < needed, 'has lost GPUs'],
    [phase === 'Bound' && allocatable < needed + raw, 'is overbooked by pods without a claim'],
  ];
  const fault = faults.find(([isSo]) => isSo)?.[1];
  return [state, fault].filter(Boolean).join(' and ') || undefined;
}

/** A wait's message, and for a budget what the namespace itself has. A tenant's limit counts others too. */
export function withOwnUse(
  cluster: Cluster,
  namespace: string,
  { reason, message }: { readonly reason?: string | undefined; readonly message: string },
): string {
  if (reason !== 'Budget') return message;
  const used = [...cluster.spent(namespace, false)]
    .filter(([, units]) => units > 0)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([item, units]) => `${units} ${item} ${item.includes('/') ? 'without a claim' : 'in claims'}`);
  return `${message.replace(/\.$/, '')}. Namespace ${namespace} itself has ${used.join(', ') || 'no GPUs'}.`;
}

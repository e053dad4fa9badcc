// Whether a node takes units of a class, whoever asks and however many are free.
import type { Claim } from '../model/claim.js';
import type { Cluster } from '../model/cluster.js';
import { selectorOf } from '../model/group.js';
import type { GpuClass, NodeView } from '../model/objects.js';
import { hasLabels } from './node-affinity.js';
import { tolerates } from './taints.js';

export type Ineligibility = 'NotServed' | 'Cordoned' | 'NotReady' | 'Tainted' | 'Maintenance' | 'Conflict';

export function serves(node: NodeView, gpuClass: GpuClass): boolean {
  return gpuClass.resource in node.allocatable && hasLabels(node.labels, gpuClass.selector);
}

/** Whether a node serves a claim's class, and has the labels that the claim itself asks for. */
export function servesClaim({ objects }: Pick<Cluster, 'objects'>, node: NodeView, claim: Claim): boolean {
  const gpuClass = objects.classes.get(claim.className);
  return (
    gpuClass !== undefined && serves(node, gpuClass) && hasLabels(node.labels, selectorOf({ objects }, claim))
  );
}

export function inMaintenance(node: NodeView, now: number): boolean {
  return node.maintenanceUntil !== undefined && now < node.maintenanceUntil;
}

/** The other classes with a class's resource name. A node that serves two of them takes neither. */
export function conflictingWith({ objects }: Pick<Cluster, 'objects'>, gpuClass: GpuClass): GpuClass[] {
  return objects.classes.by('resource', gpuClass.resource).filter((other) => other !== gpuClass);
}

/** Why a consumer cannot start on units of this class that the node holds for it already. */
export function unfitToStart(node: NodeView, gpuClass: GpuClass): Ineligibility | undefined {
  if (!serves(node, gpuClass)) return 'NotServed';
  if (node.cordoned) return 'Cordoned';
  if (!node.ready) return 'NotReady';
  return node.taints.every((taint) => tolerates(gpuClass.tolerations, taint)) ? undefined : 'Tainted';
}

/** Why a node takes no new units of a class. */
export function ineligibility(
  node: NodeView,
  gpuClass: GpuClass,
  conflicting: readonly GpuClass[],
  now: number,
): Ineligibility | undefined {
  const unfit = unfitToStart(node, gpuClass);
  if (unfit) return unfit;
  if (inMaintenance(node, now)) return 'Maintenance';
  return conflicting.some((other) => serves(node, other)) ? 'Conflict' : undefined;
}

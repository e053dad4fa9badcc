// What the API server does for particular kinds.
import { ApiError } from '../../../src/kube/api.js';
import type { Kind } from '../../../src/kube/objects.js';
import { type Json, mergePatch, same } from './json.js';

const WITHOUT_STATUS_SUBRESOURCE = new Set([
  'VirtualMachineInstance',
  'Workload',
  'GPUHistory',
  'Lease',
  'Event',
]);

export const hasStatusSubresource = (kind: Kind) => !WITHOUT_STATUS_SUBRESOURCE.has(kind.kind);

export const conflict = (message: string) => new ApiError(409, 'Conflict', message);
export const invalid = (message: string) => new ApiError(422, 'Invalid', message);

export const isFinished = (object: Json) => ['Succeeded', 'Failed'].includes(object.status?.phase);

export function withCondition(conditions: Json[] | undefined, condition: Json): Json[] {
  return [...(conditions ?? []).filter(({ type }) => type !== condition.type), condition];
}

/** The status that a new object starts with, whatever was sent. */
export function initialStatus(kind: Kind, object: Json): Json {
  if (kind.kind === 'Node' || !hasStatusSubresource(kind)) return object.status;
  if (kind.kind === 'Namespace') return { phase: 'Active' };
  if (kind.kind !== 'Pod') return undefined;
  const gated = { type: 'PodScheduled', status: 'False', reason: 'SchedulingGated' };
  return { phase: 'Pending', conditions: object.spec?.schedulingGates?.length ? [gated] : undefined };
}

/** Changes `object`, which is the server's own copy of a request. */
export function applyDefaults(kind: Kind, object: Json): void {
  if (kind.kind === 'GPUClass' && object.spec) object.spec.onCordon ??= 'Move';
  if (kind.kind !== 'Pod') return;
  object.spec ??= { containers: [] };
  object.spec.schedulerName ??= 'default-scheduler';
  for (const { resources } of [...(object.spec.containers ?? []), ...(object.spec.initContainers ?? [])]) {
    if (resources?.limits) resources.requests = { ...resources.limits, ...resources.requests };
  }
}

export function validateUpdate(kind: Kind, before: Json, after: Json): void {
  const added = (list: (object: Json) => string[] | undefined) =>
    list(after)?.some((item) => !list(before)?.includes(item));
  if (before.metadata.deletionTimestamp && added((object) => object.metadata.finalizers)) {
    throw invalid('no new finalizers can be added if the object is being deleted');
  }
  if (same(before.spec, after.spec)) return;
  if (kind.kind === 'GPUClaim') validateClaimEdit(before, after);
  if (kind.kind !== 'Pod') return;
  if (added((pod) => pod.spec.schedulingGates?.map(({ name }: Json) => name))) {
    throw invalid('spec.schedulingGates: only deletion is allowed');
  }
  const whileGated = before.spec.schedulingGates?.length ? { affinity: null, nodeSelector: null } : {};
  const fixed = (pod: Json) =>
    mergePatch(pod.spec, { schedulingGates: null, tolerations: null, ...whileGated });
  if (!same(fixed(before), fixed(after))) throw invalid('pod updates may not change these fields of spec');
}

function validateClaimEdit({ spec, status }: Json, after: Json): void {
  for (const field of ['className', 'nodeSelector', 'startsAt'])
    if (!same(spec[field], after.spec[field])) throw invalid(`${field} is immutable`);
  if (spec.count !== after.spec.count && (status?.phase ?? 'Pending') !== 'Pending' && !status.allocation)
    throw invalid('count can be edited only while the claim is Pending or has a status.allocation');
}

/** Seconds that kubelet gets to stop the object; 0 for all but a bound, unfinished pod. */
export function gracePeriod(kind: Kind, object: Json, requested: number | undefined): number {
  if (kind.kind !== 'Pod' || !object.spec.nodeName || isFinished(object)) return 0;
  return requested ?? object.spec.terminationGracePeriodSeconds ?? 30;
}

/** The pod as a Binding leaves it. */
export function bound(pod: Json, binding: Json, now: string): Json {
  const { name, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) throw conflict(`pod ${name} is being deleted, cannot be assigned to a host`);
  if (pod.spec.nodeName) throw conflict(`pod ${name} is already assigned to node "${pod.spec.nodeName}"`);
  if (pod.spec.schedulingGates?.length) throw conflict(`pod ${name} has non-empty .spec.schedulingGates`);
  const scheduled = { type: 'PodScheduled', status: 'True', lastTransitionTime: now };
  return mergePatch(pod, {
    metadata: { annotations: binding.metadata?.annotations },
    spec: { nodeName: binding.target.name },
    status: { conditions: withCondition(pod.status?.conditions, scheduled) },
  });
}

import type { Labels } from '../../../policy/model/node-rules.js';
import type { Condition, Identity } from '../../../policy/model/objects.js';
import { keyOf, type KubeObject } from '../../kube/objects.js';
import type { Condition as WireCondition } from '../objects.js';

export const NONE: readonly never[] = [];
export const NO_LABELS: Labels = {};

/**
 * Never spread it, or anything else, first in a view: Node 20 then gives each view a hidden class of its
 * own, which costs memory and makes every read of a field slow.
 */
export function identityOf({ metadata = {} }: KubeObject, arrival: number): Identity {
  return {
    key: keyOf(metadata),
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    version: metadata.resourceVersion ?? '',
    createdAt: timeOf(metadata.creationTimestamp) ?? 0,
    arrival,
    deleting: Boolean(metadata.deletionTimestamp),
  };
}

export function timeOf(text: string | undefined): number | undefined {
  const time = text ? Date.parse(text) : NaN;
  return Number.isNaN(time) ? undefined : time;
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** Of an annotation, which nothing has validated. */
export function writtenTime(text: string | undefined): number | undefined {
  return text && RFC_3339.test(text) ? timeOf(text) : undefined;
}

export function controllerOf({
  metadata,
}: KubeObject): { kind: string; name: string; uid: string } | undefined {
  return metadata?.ownerReferences?.find((owner) => owner.controller);
}

export function conditionsOf(conditions: readonly WireCondition[] | undefined): readonly Condition[] {
  return conditions ?? NONE;
}

import { createHash } from 'node:crypto';
import type { Taint } from '../../../policy/model/node-rules.js';
import type { NodeView } from '../../../policy/model/objects.js';
import { sumUnits, type Units } from '../../../policy/model/units.js';
import { hostUnits } from '../host-resources.js';
import { ANNOTATION, GUARDS, RECLAIMING_TAINT } from '../keys.js';
import type { GpuDevice, GpuNodeObject, Node } from '../objects.js';
import { isExtendedResource } from '../pod-units.js';
import { wholeUnits } from '../quantity.js';
import { NONE, timeOf, writtenTime } from './identity.js';

const MIRROR_TAINTS = new Set(
  ['unschedulable', 'not-ready', 'unreachable'].map((key) => `node.kubernetes.io/${key}`),
);
const JOINING_MS = 600_000;

export function nodeView({ metadata = {}, spec = {}, status = {} }: Node): NodeView {
  const ready = status.conditions?.find((condition) => condition.type === 'Ready');
  const annotations = metadata.annotations ?? {};
  const all = (spec.taints ?? []).map(({ key, value, effect }): Taint => ({ key, value, effect }));
  const taints = all.filter(({ key }) => key !== RECLAIMING_TAINT.key);
  const state = [status.allocatable, taints, ready?.status, ready?.lastTransitionTime];
  return {
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    labels: metadata.labels ?? {},
    taints: taints.filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !MIRROR_TAINTS.has(key)),
    softTaints: taints.filter(({ effect }) => effect === 'PreferNoSchedule'),
    isReclaiming: taints.length < all.length,
    allocatable: extendedUnits(status.allocatable),
    host: hostUnits(status.allocatable),
    capacity: extendedUnits(status.capacity),
    ...readinessOf(ready?.status === 'True', ready?.lastTransitionTime, metadata.creationTimestamp),
    cordoned: spec.unschedulable === true,
    ...maintenanceOf(annotations[ANNOTATION.maintenanceUntil]?.trim()),
    scaleDownGuard: guardOf(annotations, GUARDS.scaleDownGuard),
    disruptionGuard: guardOf(annotations, GUARDS.disruptionGuard),
    digest: createHash('sha256').update(JSON.stringify(state)).digest('hex').slice(0, 12),
    version: metadata.resourceVersion ?? '',
  };
}

function readinessOf(
  ready: boolean,
  changed: string | undefined,
  created: string | undefined,
): Pick<NodeView, 'ready' | 'readyChangedAt' | 'recoveredAt'> {
  const createdAt = timeOf(created) ?? 0;
  const readyChangedAt = timeOf(changed) ?? createdAt;
  const recovered = ready && readyChangedAt > createdAt + JOINING_MS;
  return { ready, readyChangedAt, recoveredAt: recovered ? readyChangedAt : undefined };
}

function maintenanceOf(
  text: string | undefined,
): Pick<NodeView, 'maintenanceUntil' | 'maintenanceUnreadable'> {
  const maintenanceUntil = writtenTime(text);
  return { maintenanceUntil, maintenanceUnreadable: text !== undefined && maintenanceUntil === undefined };
}

function extendedUnits(quantities: Record<string, string> = {}): Units {
  const extended = Object.entries(quantities).filter(([name]) => isExtendedResource(name));
  return Object.fromEntries(extended.map(([name, quantity]) => [name, wholeUnits(quantity) ?? 0]));
}

function guardOf(
  annotations: Record<string, string>,
  [mark, guard]: readonly [string, string],
): NodeView['scaleDownGuard'] {
  if (mark in annotations) return 'ours';
  return guard in annotations ? 'theirs' : undefined;
}

/** What a node's agent reports. */
export interface Inventory {
  readonly devices: readonly GpuDevice[];
  readonly unhealthy: Units;
}

export function inventoryView({ status }: GpuNodeObject): Inventory {
  const devices = status?.devices ?? NONE;
  const failed = devices.flatMap(({ healthy, resourceName }) =>
    healthy === false && resourceName?.includes('/') ? [{ resource: resourceName, units: 1 }] : [],
  );
  return { devices, unhealthy: sumUnits(failed) };
}

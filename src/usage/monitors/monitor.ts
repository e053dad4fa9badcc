import { hasLabels } from '../../../policy/fit/node-affinity.js';
import type { EventTarget } from '../../kube/events.js';
import { keyOf } from '../../kube/objects.js';
import { CLAIM_RECORD_KIND, RECORD_LABEL_PREFIX } from '../keys.js';
import { type MonitorObject, type MonitorStatus, WORKLOAD_MONITORS } from '../kinds.js';
import { cutAndHashed, type Strings } from '../record.js';

/** What of a monitor decides its records. */
export interface MonitorRules {
  readonly selector: Strings;
  /** Those of its labels that its records inherit. */
  readonly labels: Strings;
  readonly kind: string;
  readonly type: string | undefined;
}

export interface Monitor {
  readonly key: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly createdAt: string;
  readonly rules: MonitorRules;
  readonly minReplicas: number;
  readonly status: MonitorStatus;
}

export interface Selectable {
  readonly namespace: string;
  readonly labels: Strings;
}

const LONGEST_LABEL_VALUE = 63;

export function monitorOf({ metadata = {}, spec = {}, status = {} }: MonitorObject): Monitor {
  const { namespace = '', name = '', uid = '', resourceVersion = '', creationTimestamp = '' } = metadata;
  const inherited = Object.entries(metadata.labels ?? {}).filter(([key]) =>
    key.startsWith(RECORD_LABEL_PREFIX),
  );
  const { selector = {}, kind = '', type, minReplicas = 0 } = spec;
  return {
    key: keyOf(metadata),
    namespace,
    name,
    uid,
    resourceVersion,
    createdAt: creationTimestamp,
    rules: { selector, labels: Object.fromEntries(inherited), kind, type },
    minReplicas,
    status,
  };
}

export function selects(monitor: Monitor, { namespace, labels }: Selectable): boolean {
  return namespace === monitor.namespace && hasLabels(labels, monitor.rules.selector);
}

/** Records of that kind would pass for claims' records, and be deleted as strays. */
export function hasReservedKind(monitor: Monitor): boolean {
  return monitor.rules.kind === CLAIM_RECORD_KIND;
}

/** Of the monitors that select an object, the oldest writes its record, so that two never fight. */
export function recorderOf(source: Selectable, monitors: readonly Monitor[]): Monitor | undefined {
  const rank = ({ createdAt, name }: Monitor): string => `${createdAt} ${name}`;
  return monitors
    .filter((monitor) => selects(monitor, source) && !hasReservedKind(monitor))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))[0];
}

/** A name may be longer than a label value. */
export function monitorLabel({ name }: Monitor): string {
  return name.length <= LONGEST_LABEL_VALUE ? name : cutAndHashed('', name, LONGEST_LABEL_VALUE);
}

export function eventTarget({ namespace, name, uid }: Monitor): EventTarget {
  return { apiVersion: WORKLOAD_MONITORS.apiVersion, kind: WORKLOAD_MONITORS.kind, namespace, name, uid };
}

// kube-scheduler's own filters, and its choice of victims.
import { allows } from '../../../policy/fit/node-affinity.js';
import { tolerates } from '../../../policy/fit/taints.js';
import { VOLUME_CLAIMS, VOLUMES } from '../../../src/api/kinds.js';
import { podUnits } from '../../../src/api/pod-units.js';
import type { Json } from '../api/json.js';
import type { ApiServer } from '../api/server.js';

const SUFFIXES: Record<string, number> = {
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
};
const amount = (quantity: unknown = 0) =>
  parseFloat(String(quantity)) * (SUFFIXES[String(quantity).replace(/^[\d.]+/, '')] ?? 1);

export const priorityOf = (pod: Json): number => pod.spec.priority ?? 0;

const requestsBySpec = new WeakMap<object, Record<string, number>>();

/** Extended resources, CPU and memory. */
export function requestsOf({ spec }: Json): Record<string, number> {
  let requests = requestsBySpec.get(spec);
  if (!requests) {
    const host = ['cpu', 'memory'].map((name) => [
      name,
      spec.containers.reduce((sum: number, c: Json) => sum + amount(c.resources?.requests?.[name]), 0),
    ]);
    requests = { ...podUnits(spec), ...Object.fromEntries(host.filter(([, wanted]) => wanted > 0)) };
    requestsBySpec.set(spec, requests!);
  }
  return requests;
}

/** Why the pod cannot use the node however empty it is; undefined when it can. */
export function objection(server: ApiServer, pod: Json, node: Json): string | undefined {
  const tolerated = (taint: Json) =>
    taint.effect === 'PreferNoSchedule' || tolerates(pod.spec.tolerations ?? [], taint);
  const ready = node.status?.conditions?.some(
    ({ type, status }: Json) => type === 'Ready' && status === 'True',
  );
  if (
    node.spec?.unschedulable &&
    !tolerated({ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' })
  ) {
    return 'node(s) were unschedulable';
  }
  // The node lifecycle controller would have tainted a node that is not Ready.
  const taints = [
    ...(node.spec?.taints ?? []),
    ...(ready ? [] : [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }]),
  ];
  if (!taints.every(tolerated)) return 'node(s) had untolerated taint(s)';

  const view = { name: node.metadata.name, labels: node.metadata.labels ?? {} };
  const own =
    pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  if (!allows({ selector: pod.spec.nodeSelector ?? {}, required: own ? [own] : [] }, view)) {
    return "node(s) didn't match Pod's node affinity/selector";
  }
  if (!allows({ selector: {}, required: volumeTerms(server, pod) }, view)) {
    return "node(s) didn't match PersistentVolume's node affinity";
  }
  return undefined;
}

function volumeTerms(server: ApiServer, pod: Json): Json[] {
  return (pod.spec.volumes ?? []).flatMap(({ persistentVolumeClaim }: Json) => {
    const claim = server.find(VOLUME_CLAIMS, `${pod.metadata.namespace}/${persistentVolumeClaim?.claimName}`);
    const terms = server.find(VOLUMES, claim?.spec?.volumeName ?? '')?.spec?.nodeAffinity?.required
      ?.nodeSelectorTerms;
    return terms ? [terms] : [];
  });
}

/** What the node lacks for the pod beside `others`; undefined when it fits. */
export function shortage(pod: Json, node: Json, others: readonly Json[]): string | undefined {
  for (const [resource, wanted] of Object.entries(requestsOf(pod))) {
    const allocatable = node.status?.allocatable?.[resource];
    if (!resource.includes('/') && allocatable === undefined) continue;
    const used = others.reduce((sum, other) => sum + (requestsOf(other)[resource] ?? 0), 0);
    if (used + wanted > amount(allocatable) + 1e-6) return `Insufficient ${resource}`;
  }
  return undefined;
}

/** Evicts every pod of lower priority, then spares as many as it can, the most important first. */
export function victimsOn(pod: Json, node: Json, others: readonly Json[]): Json[] {
  const evictable = (other: Json) => other.spec.nodeName && priorityOf(other) < priorityOf(pod);
  const kept = others.filter((other) => !evictable(other));
  if (shortage(pod, node, kept)) return [];
  const victims = [];
  for (const other of others.filter(evictable).sort((a, b) => priorityOf(b) - priorityOf(a))) {
    if (shortage(pod, node, [...kept, other])) victims.push(other);
    else kept.push(other);
  }
  return victims;
}

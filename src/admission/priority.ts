// Gives a consumer's pod the priority with which it takes its share of the host back.
import { isWithinShares, priorityClassOf } from '../../policy/claim/reclaim.js';
import { sharesOf } from '../../policy/model/cluster.js';
import type { Entry } from '../api/claims-annotation.js';
import { podRequests } from '../api/host-resources.js';
import type { Pod } from '../api/objects.js';
import { type Claimed, excess } from './claimed.js';
import type { Lookup } from './lookup.js';
import { type Operation, remove, set } from './verdict.js';

export function prioritize(
  pod: Pod,
  units: ReadonlyMap<string, number>,
  entries: readonly Entry[],
  claimed: Claimed,
  lookup: Lookup,
): Operation[] {
  const name = priorityClassOf([...claimed.byClass.keys()], (each) => lookup.priorityClass(each)?.value);
  if (name === undefined || hasOwnPriority(pod, lookup) || couldEvictNeighbours(pod)) return [];
  const claims = entries.flatMap((entry) => ('claim' in entry && lookup.claim(entry.claim)) || []);
  const classes = new Map(lookup.classes.map((offer) => [offer.name, offer]));
  const isCovered =
    claims.length === entries.length &&
    excess(units, claimed) === undefined &&
    isWithinShares(podRequests(pod), sharesOf({ objects: { classes } }, claims));
  if (!isCovered) return [];
  // The Priority plugin runs again after us, and refuses a pod whose numbers are not its class's.
  const stale = (['priority', 'preemptionPolicy'] as const).filter(
    (field) => pod.spec?.[field] !== undefined,
  );
  return [set(pod, ['spec', 'priorityClassName'], name), ...stale.map((field) => remove(['spec', field]))];
}

/** The Priority plugin has filled in the cluster's default class before we are called. */
function hasOwnPriority({ spec }: Pod, lookup: Lookup): boolean {
  const own = spec?.priorityClassName;
  return own ? !lookup.priorityClass(own)?.isDefault : false;
}

/** kube-scheduler also evicts the pods that are in the way of these, however small the pod. */
function couldEvictNeighbours({ spec }: Pod): boolean {
  const containers = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
  return (
    Boolean(spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length) ||
    Boolean(
      spec?.topologySpreadConstraints?.some(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule'),
    ) ||
    containers.some(({ ports = [] }) => ports.some(({ hostPort }) => hostPort || spec?.hostNetwork))
  );
}

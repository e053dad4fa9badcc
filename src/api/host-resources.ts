// CPU, memory and huge pages, between quantities and the whole numbers that the ledger counts.
import { LRUCache } from 'lru-cache';
import { isEmpty, isHostResource, larger, NO_UNITS, plus, type Units } from '../../policy/model/units.js';
import type { Pod, Quantities } from './objects.js';
import { containersIn, peak } from './pod-units.js';
import { formatQuantity, parseQuantity } from './quantity.js';

/** 256 TiB: more than any node has, and small enough for sums to stay exact. */
const LARGEST = 2n ** 48n;

const nanosIn = (resource: string): bigint => (resource === 'cpu' ? 1_000_000n : 1_000_000_000n);

/** The replicas of a workload ask for the same, so they share one object. */
const known = new LRUCache<string, Units>({ max: 1024 });

/** The host's resources among some quantities, rounded up as kube-scheduler does, and leaving out zeroes. */
export function hostUnits(quantities: Quantities | undefined): Units {
  const units: Record<string, number> = {};
  for (const resource in quantities) {
    const nanos = isHostResource(resource) ? (parseQuantity(quantities[resource])?.nanos ?? 0n) : 0n;
    const amount = (nanos + nanosIn(resource) - 1n) / nanosIn(resource);
    if (amount > 0n) units[resource] = Number(amount < LARGEST ? amount : LARGEST);
  }
  return isEmpty(units) ? NO_UNITS : units;
}

function hostQuantity(resource: string, amount: number): string {
  return formatQuantity({
    nanos: BigInt(amount) * nanosIn(resource),
    notation: resource === 'cpu' ? 'decimal' : 'binary',
  });
}

/** Undefined for none. */
export function hostQuantities(units: Units): Record<string, string> | undefined {
  const entries = Object.entries(units).map(([resource, amount]) => [
    resource,
    hostQuantity(resource, amount),
  ]);
  return entries.length > 0 ? (Object.fromEntries(entries) as Record<string, string>) : undefined;
}

/** What kube-scheduler counts for a pod. While one is resized in place, that is the larger of its two sizes. */
export function podRequests({ spec, status }: Pod): Units {
  const statuses = [status?.containerStatuses, status?.initContainerStatuses].flatMap((list) => list ?? []);
  const isInfeasible = status?.conditions?.some(
    ({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible',
  );
  const sized = (list: unknown) =>
    containersIn(list).map(({ name, restartPolicy, resources }) => {
      const actual = statuses.find((other) => other.name === name);
      const wanted = actual?.resources && isInfeasible ? undefined : resources?.requests;
      return { restartPolicy, amounts: [wanted, actual?.resources?.requests, actual?.allocatedResources] };
    });
  const parts = [sized(spec?.containers), sized(spec?.initContainers)] as const;
  const key = JSON.stringify([parts, spec?.resources?.requests, spec?.overhead]);
  const cached = known.get(key);
  if (cached) return cached;
  const [containers, initContainers] = parts.map((list) =>
    list.map(({ restartPolicy, amounts }) => ({
      restartPolicy,
      units: amounts.map(hostUnits).reduce(larger),
    })),
  );
  const ofContainers = peak(containers ?? [], initContainers ?? []);
  const requests = plus(
    { ...ofContainers, ...hostUnits(spec?.resources?.requests) },
    hostUnits(spec?.overhead),
  );
  if (key.length < 4096) known.set(key, requests);
  return requests;
}

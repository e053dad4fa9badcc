import { isEmpty, larger, NO_UNITS, plus, type Units } from '../../policy/model/units.js';
import type { PodSpec, Quantities } from './objects.js';
import { wholeUnits } from './quantity.js';

type Container = PodSpec['containers'][number];

interface Sized {
  readonly restartPolicy?: string | undefined;
  readonly units: Units;
}

/** Whether a device plugin could advertise this name: it has a domain, and not Kubernetes' own. */
export function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/') && !name.startsWith('requests.');
}

/** The units of each extended resource that kube-scheduler counts for a pod, leaving out zeroes. */
export function podUnits(spec: PodSpec | undefined): Units {
  // The API server copies a limit to an absent request, but a template has not been through that yet.
  const sized = (list: unknown): Sized[] =>
    containersIn(list).map(({ restartPolicy, resources }) => ({
      restartPolicy,
      units: extendedUnits({ ...resources?.limits, ...resources?.requests }),
    }));
  const units = plus(
    peak(sized(spec?.containers), sized(spec?.initContainers)),
    extendedUnits(spec?.overhead),
  );
  return isEmpty(units) ? NO_UNITS : units;
}

function extendedUnits(quantities: Quantities | undefined): Units {
  const units: Record<string, number> = {};
  for (const name in quantities) {
    const amount = isExtendedResource(name) ? wholeUnits(quantities[name]) : undefined;
    if (amount) units[name] = amount;
  }
  return units;
}

/** Init containers run one at a time, beside the sidecars started so far; then the rest run together. */
export function peak(containers: readonly Sized[], initContainers: readonly Sized[]): Units {
  let [sidecars, starting] = [NO_UNITS, NO_UNITS];
  for (const { units, restartPolicy } of initContainers) {
    starting = larger(starting, plus(sidecars, units));
    if (restartPolicy === 'Always') sidecars = plus(sidecars, units);
  }
  return larger(
    starting,
    containers.reduce((sum, { units }) => plus(sum, units), sidecars),
  );
}

/** A pod in the body of a request has not been validated. */
export function containersIn(list: unknown): Container[] {
  return Array.isArray(list) ? (list.filter(Boolean) as Container[]) : [];
}

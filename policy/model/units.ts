/**
 * Whole units by resource name: devices, whose names have a slash, or the host's `cpu` in thousandths and
 * its `memory` and `hugepages-*` in bytes. No such name collides with a key of Object.
 */
export type Units = Readonly<Record<string, number>>;

export const NO_UNITS: Units = {};

export function sumUnits(
  items: Iterable<{ readonly resource: string | undefined; readonly units: number }>,
): Units {
  const sum: Record<string, number> = {};
  for (const { resource, units } of items)
    if (resource !== undefined) sum[resource] = (sum[resource] ?? 0) + units;
  return sum;
}

export function plus(a: Units, b: Units): Units {
  const sum = { ...a };
  for (const [resource, units] of Object.entries(b)) sum[resource] = (sum[resource] ?? 0) + units;
  return sum;
}

/** What is left of `wanted` once `covered` is taken off. */
export function beyond(wanted: Units, covered: Units): Units {
  const left: Record<string, number> = {};
  for (const [resource, units] of Object.entries(wanted)) {
    if (units > (covered[resource] ?? 0)) left[resource] = units - (covered[resource] ?? 0);
  }
  return left;
}

export function isEmpty(units: Units): boolean {
  return Object.keys(units).length === 0;
}

export function total(units: Units): number {
  return Object.values(units).reduce((sum, each) => sum + each, 0);
}

/** The larger amount of each resource. */
export function larger(a: Units, b: Units): Units {
  return plus(a, beyond(b, a));
}

export function times(units: Units, factor: number): Units {
  return Object.fromEntries(Object.entries(units).map(([resource, each]) => [resource, each * factor]));
}

export function isHostResource(name: string): boolean {
  return name === 'cpu' || name === 'memory' || name.startsWith('hugepages-');
}

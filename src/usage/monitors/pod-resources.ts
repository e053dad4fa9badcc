import type { Pod } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import {
  addQuantities,
  formatQuantity,
  parseQuantity,
  type Quantity,
  wholeUnits,
} from '../../api/quantity.js';
import { USAGE_ANNOTATION } from '../keys.js';
import type { Strings } from '../record.js';

export interface PodResources {
  readonly resources: Strings;
  /** What was wrong with the annotation, if anything. */
  readonly warning: string | undefined;
}

const ANNOTATION = `annotation ${USAGE_ANNOTATION.resources}`;
/** The API server replaces half a surrogate pair, so a record with one would never read back as written. */
const STORABLE_NAME = /^\P{Surrogate}+$/u;
const MOST_NAMED = 5;
const LONGEST_NAMED = 80;

/** The sum of the containers' requests, overridden by the pod's annotation. */
export function podResources({ metadata, spec }: Pod): PodResources {
  const sums = new Map<string, Quantity>();
  for (const container of spec?.containers ?? []) {
    for (const [name, text] of Object.entries(container.resources?.requests ?? {})) {
      const [sum, request] = [sums.get(name), parseQuantity(text)];
      if (request) sums.set(name, sum ? addQuantities(sum, request) : request);
    }
  }
  const { overrides, warning } = readOverrides(metadata?.annotations?.[USAGE_ANNOTATION.resources]);
  // A device that a sidecar or an init container asks for is the pod's for as long as it runs.
  const devices = Object.entries(podUnits(spec)).flatMap(([name, units]) => {
    const quantity = parseQuantity(units);
    return quantity ? [[name, quantity] as const] : [];
  });
  const entries = [...sums, ...devices, ...overrides].map(
    ([name, quantity]) => [name, formatQuantity(quantity)] as const,
  );
  return { resources: Object.fromEntries(entries), warning };
}

/** A resource that is billed elsewhere in full is left out. */
export function lessUnits(resources: Strings, billed: ReadonlyMap<string, number> | undefined): Strings {
  if (!billed) return resources;
  const entries = Object.entries(resources).flatMap(([name, quantity]): [string, string][] => {
    const [units, elsewhere] = [wholeUnits(quantity), billed.get(name)];
    if (units === undefined || elsewhere === undefined) return [[name, quantity]];
    return units > elsewhere ? [[name, String(units - elsewhere)]] : [];
  });
  return Object.fromEntries(entries);
}

function readOverrides(text: string | undefined): { overrides: Map<string, Quantity>; warning?: string } {
  const overrides = new Map<string, Quantity>();
  if (text === undefined) return { overrides };
  const map = parseMap(text);
  if (!map)
    return { overrides, warning: `${ANNOTATION} is ignored: it must be a JSON map such as {"cpu":"2"}` };

  const skipped: string[] = [];
  for (const [name, value] of Object.entries(map)) {
    const quantity = parseQuantity(value);
    if (STORABLE_NAME.test(name) && quantity && quantity.nanos >= 0n) overrides.set(name, quantity);
    else skipped.push(name);
  }
  if (skipped.length === 0) return { overrides };
  const named = skipped.slice(0, MOST_NAMED).map((name) => JSON.stringify(name.slice(0, LONGEST_NAMED)));
  const list = named.join(', ') + (skipped.length > MOST_NAMED ? ' and more' : '');
  return {
    overrides,
    warning: `${ANNOTATION}: skipped ${list}; each entry needs a name and a quantity of zero or more`,
  };
}

export function parseMap(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

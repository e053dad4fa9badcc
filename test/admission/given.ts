import type { Lookup, Offer } from '../../src/admission/lookup.js';
import type { Rules } from '../../src/admission/rules.js';
import type { Verdict } from '../../src/admission/verdict.js';

export const L40S = 'nvidia.com/L40S';
export const TOLERATION = { key: 'gpu', operator: 'Exists', effect: 'NoSchedule' };

const classes: Offer[] = [
  { name: 'l40s', resource: L40S, mode: 'passthrough', maxCount: Infinity, tolerations: [TOLERATION] },
  { name: 'pair', resource: L40S, mode: 'passthrough', maxCount: 2, tolerations: [] },
  { name: 'a100', resource: 'nvidia.com/A100', mode: 'passthrough', maxCount: 8, tolerations: [] },
  { name: 'v4', resource: 'nvidia.com/4Q', mode: 'vgpu', maxCount: 1, tolerations: [] },
  { name: 'v8', resource: 'nvidia.com/8Q', mode: 'vgpu', maxCount: 1, tolerations: [] },
].map((offer) => ({ perUnit: {}, priorityClassName: undefined, booking: {}, ...offer }));

/** One claim exists: `train`, for two of `l40s`. */
export const lookup = (changes: Partial<Lookup> = {}): Lookup => ({
  namespace: 'acme',
  classes,
  entitled: true,
  mayBorrow: true,
  accessUntil: undefined,
  claim: (name) => (name === 'train' ? { className: 'l40s', count: 2 } : undefined),
  priorityClass: () => undefined,
  permits: () => true,
  ...changes,
});

export const rules = (changes: Partial<Rules> = {}): Rules => ({
  enforce: true,
  gate: false,
  scheduler: undefined,
  takesOver: [],
  workloadOverrides: false,
  managedResources: [L40S, 'amd.com/gpu'],
  allowsRaw: () => true,
  ...changes,
});

export const TRAIN = { claim: 'train' };
export const template = (className, count = 1) => ({ claimTemplate: { className, count } });
export const naming = (...entries) => ({
  annotations: { 'gpu.cozystack.io/claims': JSON.stringify(entries) },
});

/** Applies a verdict's patch as strictly as the API server does: a missing parent throws. */
export function patched(object, { patch = [] }: Verdict) {
  const copy = structuredClone(object);
  for (const operation of patch) {
    const steps = operation.path.split('/').map((step) => step.replaceAll('~1', '/'));
    const parent = steps.slice(1, -1).reduce((inner, step) => inner[step], copy);
    if (operation.op === 'add') parent[steps.at(-1)] = operation.value;
    else delete parent[steps.at(-1)];
  }
  return copy;
}

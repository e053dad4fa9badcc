// For platforms whose VMs cannot name claims: there a claim names its VM.
import { parseClaims } from '../api/claims-annotation.js';
import { ANNOTATION } from '../api/keys.js';
import type { GpuClaimObject } from '../api/objects.js';
import type { KubeObject } from '../kube/objects.js';
import { set, type Verdict } from './verdict.js';

/** The names of the claims, among those of its namespace, that are annotated with a VM's name. */
export function claimsFor(vm: string | undefined, claims: readonly GpuClaimObject[]): string[] {
  return claims
    .filter(
      ({ metadata }) => vm && metadata?.annotations?.[ANNOTATION.vm] === vm && !metadata.deletionTimestamp,
    )
    .map(({ metadata }) => metadata?.name ?? '')
    .sort();
}

/** Adds those claims to a VMI's annotation. The next webhook then treats it like any VMI that names claims. */
export function nameVmClaims(vmi: KubeObject, claims: readonly GpuClaimObject[]): Verdict {
  const { metadata } = vmi;
  const parsed = parseClaims(metadata) ?? { entries: [] };
  if ('error' in parsed) return {};
  // A VMI has the name of its VM.
  const added = claimsFor(metadata?.name, claims)
    .filter((name) => !parsed.entries.some((entry) => 'claim' in entry && entry.claim === name))
    .map((claim) => ({ claim }));
  if (added.length === 0) return {};
  // They go last, since a template claim is named after its place in the list.
  const own = JSON.parse(metadata?.annotations?.[ANNOTATION.claims] ?? '[]') as unknown[];
  return {
    patch: [set(vmi, ['metadata', 'annotations', ANNOTATION.claims], JSON.stringify([...own, ...added]))],
  };
}

// For platforms whose VMs cannot name claims: there a claim names its VM.
import { asksToBorrow } from '../api/borrower.js';
import { type Entry, parseClaims } from '../api/claims-annotation.js';
import { ANNOTATION } from '../api/keys.js';
import type { GpuClaimObject } from '../api/objects.js';
import type { KubeObject } from '../kube/objects.js';
import { set, type Verdict } from './verdict.js';

/** An entry for each claim of a VM's namespace that is annotated with its name, and that it does not name yet. */
export function entriesFor(
  vm: string | undefined,
  own: readonly Entry[],
  claims: readonly GpuClaimObject[],
): Entry[] {
  return claims
    .filter(({ metadata }) => vm && metadata?.annotations?.[ANNOTATION.vm]?.trim() === vm)
    .flatMap(({ metadata }) => (metadata?.deletionTimestamp ? [] : (metadata?.name ?? [])))
    .filter((name) => !own.some((entry) => 'claim' in entry && entry.claim === name))
    .sort()
    .map((claim) => ({ claim }));
}

/** Adds those claims to a VMI's annotation. The next webhook then treats it like any VMI that names claims. */
export function nameVmClaims(vmi: KubeObject, claims: readonly GpuClaimObject[]): Verdict {
  const { metadata } = vmi;
  const parsed = parseClaims(metadata) ?? { entries: [] };
  if ('error' in parsed) return {};
  // A VMI has the name of its VM.
  const added = entriesFor(metadata?.name, parsed.entries, claims);
  if (added.length === 0) return {};
  if (asksToBorrow(metadata))
    return {
      refusal: `a borrower uses no claim, and a GPUClaim names this VM in the annotation ${ANNOTATION.vm}`,
    };
  // They go last, since a template claim is named after its place in the list.
  const own = JSON.parse(metadata?.annotations?.[ANNOTATION.claims] ?? '[]') as unknown[];
  return {
    patch: [set(vmi, ['metadata', 'annotations', ANNOTATION.claims], JSON.stringify([...own, ...added]))],
  };
}

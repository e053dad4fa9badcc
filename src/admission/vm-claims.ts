// For platforms whose VMs cannot name claims: there a claim names its VM.
import { ofTheFirstTerm } from '../../policy/claim/terms.js';
import { asksToBorrow } from '../api/borrower.js';
import { type Entry, parseClaims } from '../api/claims-annotation.js';
import { ANNOTATION } from '../api/keys.js';
import type { GpuClaimObject } from '../api/objects.js';
import { claimView } from '../api/views/claim.js';
import type { KubeObject } from '../kube/objects.js';
import { set, type Verdict } from './verdict.js';

/** Entries for the claims that are annotated with a VM's name, are its to start with, and that it does not name yet. */
export function entriesFor(
  vm: string | undefined,
  own: readonly Entry[],
  claims: readonly GpuClaimObject[],
  now: number,
): Entry[] {
  const kept = claims
    .filter(({ metadata }) => vm && metadata?.annotations?.[ANNOTATION.vm]?.trim() === vm)
    .map((object) => claimView(object, 0))
    .filter(({ deleting }) => !deleting);
  return ofTheFirstTerm({ now: () => now }, kept)
    .map(({ name }) => name)
    .filter((name) => !own.some((entry) => 'claim' in entry && entry.claim === name))
    .sort()
    .map((claim) => ({ claim }));
}

/** Adds those claims to a VMI's annotation. The next webhook then treats it like any VMI that names claims. */
export function nameVmClaims(vmi: KubeObject, claims: readonly GpuClaimObject[], now: number): Verdict {
  const { metadata } = vmi;
  const parsed = parseClaims(metadata) ?? { entries: [] };
  if ('error' in parsed) return {};
  // A VMI has the name of its VM.
  const added = entriesFor(metadata?.name, parsed.entries, claims, now);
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

// kubelet does not shorten a grace that has begun (kubernetes/kubernetes#83916). So a pod that deleted itself with
// a long one, just before its claim's end, would keep the GPUs of whoever has booked them next. A borrower
// could keep its owner's in the same way.
import { DEFAULT_TURNAROUND_MS } from '../../policy/claim/terms.js';
import { DEFAULT_LENDING } from '../../policy/lending/rules.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Entry } from '../api/claims-annotation.js';
import { LABEL } from '../api/keys.js';
import type { Pod } from '../api/objects.js';
import type { Lookup, Offer } from './lookup.js';
import { type Operation, remove, set } from './verdict.js';

const GRACE = 'terminationGracePeriodSeconds';
const MARK = ['metadata', 'labels', LABEL.maxGrace];

/** Whether a claim has an end, or asks for one. */
export function hasEnd({ until, asked }: Partial<Pick<Claim, 'until' | 'asked'>>): boolean {
  return (until ?? asked?.endsAt ?? asked?.duration) !== undefined;
}

/** For a consumer's pod, if one of its claims ends. */
export function capToTurnaround(
  pod: Pod,
  units: ReadonlyMap<string, number>,
  entries: readonly Entry[],
  lookup: Lookup,
): Operation[] {
  const ending = entries.flatMap((entry) => endingClasses(entry, units, lookup));
  return capGrace(
    pod,
    ending.map(({ booking }) => booking.turnaround ?? DEFAULT_TURNAROUND_MS),
  );
}

/** For a borrower, which may get the GPUs of any of these classes. If none lends yet, one may later. */
export function capToNotice(pod: Pod, classes: readonly Offer[]): Operation[] {
  const notices = classes.flatMap(({ lending }) => lending?.notice ?? []);
  return capGrace(pod, notices.length > 0 ? notices : [DEFAULT_LENDING.notice]);
}

/** Caps the grace of a pod that we may have to evict. The label tells the chart's policies the cap. */
function capGrace(pod: Pod, limitsMs: readonly number[]): Operation[] {
  const marked = pod.metadata?.labels?.[LABEL.maxGrace];
  if (limitsMs.length === 0) return marked === undefined ? [] : [remove(MARK)];

  const most = Math.min(...limitsMs) / 1000;
  const tooLong = gracesOf(pod).filter(({ seconds = 0 }) => seconds > most);
  return [
    ...tooLong.map(({ path }) => set(pod, path, most)),
    ...(marked === String(most) ? [] : [set(pod, MARK, String(most))]),
  ];
}

/** The class of an entry's claim, if that ends. A claim that does not exist yet may be of any that the pod can use. */
function endingClasses(entry: Entry, units: ReadonlyMap<string, number>, lookup: Lookup): Offer[] {
  const claim = 'claim' in entry ? lookup.claim(entry.claim) : undefined;
  const className = 'claim' in entry ? claim?.className : entry.template.className;
  const classes = lookup.classes.filter(({ name, resource }) =>
    className === undefined ? units.has(resource) : name === className,
  );
  if (lookup.accessUntil !== undefined || (claim && hasEnd(claim))) return classes;
  // A claim that is granted no end keeps that. Any other gets its GPUs only with one.
  const isGrantedForEver = claim !== undefined && claim.phase !== 'Pending';
  return isGrantedForEver ? [] : classes.filter(({ booking }) => booking.maxDuration !== undefined);
}

/** The API server has filled in the pod's own. A probe's is for the container that fails it. */
function gracesOf({ spec }: Pod): { path: string[]; seconds: number | undefined }[] {
  const ofProbes = (['containers', 'initContainers'] as const).flatMap((list) =>
    (spec?.[list] ?? []).flatMap((container, index) =>
      (['livenessProbe', 'startupProbe'] as const).map((probe) => ({
        path: ['spec', list, String(index), probe, GRACE],
        seconds: container[probe]?.[GRACE],
      })),
    ),
  );
  return [{ path: ['spec', GRACE], seconds: spec?.[GRACE] }, ...ofProbes];
}

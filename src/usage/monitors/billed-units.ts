// Which of a pod's GPUs a claim's record already bills.
import { parseClaims } from '../../api/claims-annotation.js';
import { VMIS } from '../../api/kinds.js';
import { templateClaimName } from '../../api/names.js';
import type { GpuClaimObject, Pod } from '../../api/objects.js';

/** A claim that has a record. */
export interface Hold {
  readonly namespace: string;
  readonly name: string;
  readonly className: string;
  readonly count: number;
  readonly nodeName: string | undefined;
  readonly podUid: string | undefined;
}

export interface GpuUser {
  readonly uid: string;
  /** Where it has its GPUs; undefined before it is bound and after it has finished. */
  readonly runsOn: string | undefined;
  readonly namedClaims: readonly string[];
}

export function holdOf({ metadata, spec, status }: GpuClaimObject): Hold | undefined {
  if (status?.phase !== 'Bound' && status?.phase !== 'Attached') return undefined;
  return {
    namespace: metadata?.namespace ?? '',
    name: metadata?.name ?? '',
    className: spec.className,
    count: status.allocation?.count ?? spec.count,
    nodeName: status.nodeName,
    podUid: status.phase === 'Attached' ? status.attachedTo?.podUID : undefined,
  };
}

export function gpuUserOf({ metadata = {}, spec, status }: Pod): GpuUser {
  const parsed = parseClaims(metadata);
  const vmi = metadata.ownerReferences?.find(({ kind, controller }) => controller && kind === VMIS.kind);
  const consumer = vmi?.name ?? metadata.name ?? '';
  const finished = status?.phase === 'Succeeded' || status?.phase === 'Failed';
  return {
    uid: metadata.uid ?? '',
    runsOn: finished ? undefined : spec?.nodeName,
    namedClaims: (parsed && 'entries' in parsed ? parsed.entries : []).map((entry, index) =>
      'claim' in entry ? entry.claim : templateClaimName(consumer, index),
    ),
  };
}

/**
 * A pod that has its GPUs is paid for only by claims that cover it, so editing its annotation saves
 * nothing. One that waits or has finished has no GPUs beyond those of the claims that it names.
 */
export function paysFor(hold: Hold, { uid, runsOn, namedClaims }: GpuUser): boolean {
  if (runsOn === undefined) return hold.podUid === uid || namedClaims.includes(hold.name);
  return hold.podUid === uid && hold.nodeName === runsOn;
}

/** By resource name. `holds` are those of the pod's namespace. */
export function billedUnits(
  user: GpuUser,
  holds: readonly Hold[],
  resourceOf: (className: string) => string | undefined,
): Map<string, number> {
  const units = new Map<string, number>();
  for (const hold of holds) {
    const resource = paysFor(hold, user) ? resourceOf(hold.className) : undefined;
    if (resource !== undefined) units.set(resource, (units.get(resource) ?? 0) + hold.count);
  }
  return units;
}

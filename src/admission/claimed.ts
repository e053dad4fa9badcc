import { mixedVgpus, overMaxCount, unentitled } from '../../policy/quota/limits.js';
import type { Entry } from '../api/claims-annotation.js';
import { LABEL } from '../api/keys.js';
import type { Lookup, Offer } from './lookup.js';
import type { Rules } from './rules.js';

/** What a consumer's claims add up to. */
export interface Claimed {
  readonly byClass: ReadonlyMap<Offer, number>;
  readonly byResource: ReadonlyMap<string, number>;
  /** A sentence for each claim or class that is named and does not exist. */
  readonly missing: readonly string[];
}

export function claimedBy(entries: readonly Entry[], lookup: Lookup): Claimed {
  const byClass = new Map<Offer, number>();
  const byResource = new Map<string, number>();
  const missing = new Set<string>();
  for (const entry of entries) {
    const order = 'claim' in entry ? lookup.claim(entry.claim) : entry.template;
    const offer = lookup.classes.find(({ name }) => name === order?.className);
    if (order && offer) {
      byClass.set(offer, (byClass.get(offer) ?? 0) + order.count);
      byResource.set(offer.resource, (byResource.get(offer.resource) ?? 0) + order.count);
    } else if (order) {
      missing.add(`GPUClass ${order.className} does not exist`);
    } else if ('claim' in entry) {
      missing.add(`GPUClaim ${entry.claim} does not exist in namespace ${lookup.namespace}`);
    }
  }
  return { byClass, byResource, missing: [...missing] };
}

/** Why one consumer may not have all of these units. */
export function classFault({ byClass }: Claimed, lookup: Lookup): string | undefined {
  const shares = Array.from(byClass, ([gpuClass, count]) => ({ gpuClass, count }));
  const [limit, mixed] = [overMaxCount(shares), mixedVgpus(shares)];
  const vgpu = unentitled(shares, lookup.entitled);
  if (mixed) return `its claims mix the vGPU classes ${mixed.join(' and ')}; use one`;
  if (vgpu !== undefined)
    return `namespace ${lookup.namespace} is not entitled to the vGPU class ${vgpu}; it needs the label ${LABEL.vgpuEntitlement}=true`;
  return (
    limit &&
    `its claims have ${limit.count} GPUs of class ${limit.gpuClass.name}, which allows ${limit.gpuClass.maxCount}`
  );
}

/** Why a consumer that asks for these GPUs, by resource name, asks for too many. */
export function excess(asked: ReadonlyMap<string, number>, { byResource }: Claimed): string | undefined {
  for (const [resource, units] of asked) {
    const claimed = byResource.get(resource) ?? 0;
    if (units > claimed) return `it asks for ${units} of ${resource}, and its claims have ${claimed}`;
  }
  return undefined;
}

export function isGpu(resource: string, lookup: Lookup, rules: Rules): boolean {
  return (
    rules.managedResources.includes(resource) || lookup.classes.some((offer) => offer.resource === resource)
  );
}

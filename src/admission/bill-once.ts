import type { Pod } from '../api/objects.js';
import { USAGE_ANNOTATION } from '../usage/keys.js';
import { parseMap } from '../usage/monitors/pod-resources.js';
import type { Claimed } from './claimed.js';
import type { Rules } from './rules.js';
import { type Operation, set } from './verdict.js';

/**
 * Cozystack bills a pod's requests, and the claims' own records bill the same GPUs. So the annotation that
 * overrides its figures is left with only what no claim covers. In observe mode a pod may run without its claims.
 */
export function billOnce(
  pod: Pod,
  units: ReadonlyMap<string, number>,
  { byResource }: Claimed,
  { enforce, workloadOverrides }: Rules,
): Operation[] {
  const uncovered = [...units]
    .filter(([resource]) => byResource.has(resource))
    .map(
      ([resource, asked]) =>
        [resource, String(Math.max(0, asked - (byResource.get(resource) ?? 0)))] as const,
    );
  if (!enforce || !workloadOverrides || uncovered.length === 0) return [];
  const own = pod.metadata?.annotations?.[USAGE_ANNOTATION.resources] ?? '{}';
  // Cozystack ignores the whole map if one value is not a string.
  const kept = Object.entries(parseMap(own) ?? {}).filter(([, value]) => typeof value === 'string');
  const text = JSON.stringify(Object.fromEntries([...kept, ...uncovered]));
  return text === own ? [] : [set(pod, ['metadata', 'annotations', USAGE_ANNOTATION.resources], text)];
}

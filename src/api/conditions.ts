import type { Condition } from '../../policy/model/objects.js';
import { timestamp } from '../runtime/clock.js';

export type Statement = Omit<Condition, 'lastTransitionTime'>;

/**
 * The list with our conditions as `wanted` has them (undefined removes one) and others' left alone.
 * It is the same array when nothing differs, so that nothing is written at rest.
 */
export function withConditions(
  conditions: readonly Condition[],
  wanted: Readonly<Record<string, Omit<Statement, 'type'> | undefined>>,
  now: number,
): readonly Condition[] {
  let result = conditions;
  for (const [type, next] of Object.entries(wanted)) {
    const stored = result.find((condition) => condition.type === type);
    if (
      stored?.status === next?.status &&
      stored?.reason === next?.reason &&
      stored?.message === next?.message
    )
      continue;
    const lastTransitionTime =
      stored && stored.status === next?.status ? stored.lastTransitionTime : timestamp(now);
    const updated = next ? [{ type, ...next, lastTransitionTime }] : [];
    result = stored
      ? result.flatMap((condition) => (condition === stored ? updated : [condition]))
      : [...result, ...updated];
  }
  return result;
}

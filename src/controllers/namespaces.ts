import type { NamespaceView } from '../../policy/model/objects.js';
import { ANNOTATION } from '../api/keys.js';
import { NAMESPACES } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';

const WARNINGS = {
  accessUntil: {
    reason: 'InvalidAccessTime',
    message: `${ANNOTATION.accessUntil} is ignored: it must be an RFC 3339 time, such as 2030-01-02T15:04:05Z.`,
  },
  priority: {
    reason: 'InvalidPriority',
    message: `${ANNOTATION.priority} counts as 0: it must be an integer of 32 bits, such as 1000 or -10.`,
  },
};

/** An annotation that cannot be read is said so once. */
export function reconcileNamespace(timers: Timers, namespace: NamespaceView): Effect[] {
  return (['accessUntil', 'priority'] as const).flatMap((field): Effect[] => {
    const text = namespace.unreadable?.[field];
    if (text === undefined || !timers.isNew(`unreadable ${field} ${text}`)) return [];
    return [{ do: 'warn', target: targetOf(NAMESPACES, namespace), ...WARNINGS[field] }];
  });
}

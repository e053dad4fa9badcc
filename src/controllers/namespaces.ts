import type { NamespaceView } from '../../policy/model/objects.js';
import { ANNOTATION } from '../api/keys.js';
import { NAMESPACES } from '../api/kinds.js';
import type { Effect } from '../commit/executor.js';
import type { Timers } from '../queue/queue.js';

/** An end of access that cannot be read is ignored, and said so once. */
export function reconcileNamespace(timers: Timers, { name, unreadableAccess }: NamespaceView): Effect[] {
  if (!unreadableAccess || !timers.isNew(`unreadable ${unreadableAccess.text}`)) return [];
  const target = {
    apiVersion: NAMESPACES.apiVersion,
    kind: NAMESPACES.kind,
    name,
    uid: unreadableAccess.uid,
  };
  const message = `${ANNOTATION.accessUntil} is ignored: it must be an RFC 3339 time, such as 2030-01-02T15:04:05Z.`;
  return [{ do: 'warn', target, reason: 'InvalidAccessTime', message }];
}

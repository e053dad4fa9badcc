// Earmarks are in no object, so they are read from the leader; whether each may exist is judged from the objects.
import * as read from '../checker/accounts.js';
import { type History, keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import type { World } from '../support/world.js';

export const earmarkedNodes = ({ leader }: World) =>
  new Set(leader!.core.ledger.earmarks.flatMap(({ nodes }) => [...nodes.keys()]));

export function* unfoundedEarmarks(world: World, history: History): Iterable<string> {
  const { earmarks } = world.leader!.core.ledger;
  for (const { holder, className, isSpare } of earmarks) {
    const object: Json = history.living(holder.uid);
    const reserveAfter = parseInt(history.get('GPUClass', className)?.spec.reserveAfter) * 1000;
    const waits = object && !object.spec.nodeName && ['Pending', 'Lost'].includes(object.status?.phase);
    const isOld = (one: Json) =>
      world.clock.now() >= Date.parse(one.metadata.creationTimestamp) + reserveAfter;
    const isDue = isSpare
      ? read.isLost(object)
      : waits && [object, ...read.namersOf(history, object)].some(isOld);
    if (!reserveAfter || !isDue) yield `${holder.kind} ${holder.key} has an earmark that it should not have`;
    if (earmarks.filter((other) => other.className === className && !other.isSpare).length > 1)
      yield `class ${className} has two earmarks`;
  }
  for (const object of [...history.all('GPUClaim'), ...history.all('GPUClaimGroup')]) {
    const reason = object.status?.conditions?.find(({ type }: Json) => type === 'Waiting')?.reason;
    if (reason === 'Earmarked' && earmarks.length === 0)
      yield `${keyOf(object)} waits for an earmark, and there is none`;
  }
}

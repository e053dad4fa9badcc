import { isGranted } from '../../policy/model/claim.js';
import type { Context } from '../commit/context.js';
import { DROPPED } from '../commit/store.js';
import { patchStatus } from '../commit/writes.js';
import { sleep } from '../runtime/clock.js';

const FIRST_MS = 3000;
const EVERY_MS = 100;

/** Stores the allocation of each hold that an earlier release left without one, so slowly that nothing waits. */
export async function fillInAllocations({ cluster, writer, locks, runtime }: Context): Promise<void> {
  const { claims } = cluster.objects;
  const lacking = [...claims.values()].filter((claim) => isGranted(claim) && !claim.hasAllocation);
  for (const [index, { key }] of lacking.entries()) {
    await sleep(runtime.clock, index === 0 ? FIRST_MS : EVERY_MS, runtime.signal);
    runtime.signal.throwIfAborted();
    const claim = claims.get(key);
    const write =
      claim?.hasAllocation === false ? patchStatus(cluster, claim, { allocate: true }) : undefined;
    if (!claim || !write) continue;
    const outcome = await locks.exclusively([claim.uid], () => writer.send(write, { isWanted: () => true }));
    // The CRD has no such field, so every other would be dropped too.
    if (outcome.is === 'refused' && outcome.why === DROPPED) return;
    if (outcome.is === 'changed') lacking.push(claim);
  }
}

import { addToHead, type Waiter, waitersOf, wrongPositions } from '../../policy/queue/line.js';
import type { Context } from '../commit/context.js';
import { DROPPED } from '../commit/store.js';
import { sleep } from '../runtime/clock.js';
import { messageOf } from '../runtime/runtime.js';
import { inSlices } from '../runtime/slices.js';

const LAG_MS = 5000;
const LONGEST_REST_MS = 60_000;

/**
 * Keeps `status.queuePosition`. It lags and writes one object at a time, so that a moving line causes no storm.
 * Nothing depends on it, so it takes no lock, and a write that fails is only tried again later.
 */
export async function showQueuePositions({ cluster, ledger, store, locks, runtime }: Context): Promise<void> {
  const { clock, signal, log } = runtime;
  let wake = (): void => undefined;
  let isDue = true;
  ledger.subscribe((event) => {
    if (!['claims', 'groups', 'pods', 'namespaces', 'classes'].includes(event.of)) return;
    isDue = true;
    wake();
  }, signal);
  signal.addEventListener('abort', () => wake());
  for (let restMs = LAG_MS; ;) {
    if (!isDue) await new Promise<void>((resolve) => (wake = resolve));
    await sleep(clock, restMs, signal);
    signal.throwIfAborted();
    isDue = false;
    let hasFailed = false;
    const heads: Waiter[][] = [];
    for (const gpuClass of [...cluster.objects.classes.values()]) {
      const head: Waiter[] = [];
      await inSlices(runtime, waitersOf(cluster, gpuClass), (waiter) => addToHead(head, waiter));
      heads.push(head);
    }
    signal.throwIfAborted();
    for (const [object, queuePosition = null] of wrongPositions(cluster, heads)) {
      const table = 'replicas' in object ? 'groups' : 'claims';
      if (locks.isTaken(object.uid) || store.isSuperseded(table, object)) isDue = true;
      else
        try {
          await store.patch(table, object, { status: { queuePosition } }, 'version');
        } catch (error) {
          // The CRD has no such field, so every other would be dropped too.
          if (messageOf(error).includes(DROPPED)) return;
          log.debug('cannot write a queue position', { key: object.key, error });
          hasFailed = isDue = true;
        }
    }
    restMs = hasFailed ? Math.min(2 * restMs, LONGEST_REST_MS) : LAG_MS;
  }
}

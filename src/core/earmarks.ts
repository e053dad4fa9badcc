import type { Cluster } from '../../policy/model/cluster.js';
import { NO_EARMARKING, nextEarmarks } from '../../policy/queue/earmarks.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Cancel } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

const SOON_MS = 200;
/** On a large fleet they are worked out less often, so that this takes no more than its share of the time. */
const REST_FOR_WORK = 20;

/**
 * Keeps the ledger's earmarks up to date on every replica, from the first call of the function that it returns.
 * That works them out at once.
 */
export function followEarmarks(
  ledger: Ledger,
  cluster: Cluster,
  { clock, signal, log }: Runtime,
): () => void {
  let state = NO_EARMARKING;
  let restMs: number | undefined;
  let timer: { readonly at: number; readonly cancel: Cancel } | undefined;
  const isUsed = (): boolean =>
    state.earmarks.length > 0 ||
    [...cluster.objects.classes.values()].some(({ reserveAfter }) => reserveAfter !== undefined);
  const refreshAt = (at: number): void => {
    if (at >= (timer?.at ?? Infinity) || signal.aborted) return;
    timer?.cancel();
    timer = { at, cancel: clock.after(Math.max(1, at - clock.now()), refresh) };
  };
  const refresh = (): void => {
    timer?.cancel();
    timer = undefined;
    const began = clock.monotonic();
    try {
      state = nextEarmarks(cluster, state);
    } catch (error) {
      log.error('cannot work out the earmarks', { error });
    }
    restMs = Math.max(SOON_MS, REST_FOR_WORK * (clock.monotonic() - began));
    ledger.setEarmarks(state.earmarks);
    refreshAt(Math.max(state.changesAt, clock.now() + restMs));
  };
  ledger.subscribe(() => restMs !== undefined && isUsed() && refreshAt(clock.now() + restMs), signal);
  signal.addEventListener('abort', () => timer?.cancel());
  return refresh;
}

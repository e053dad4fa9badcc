// Tells the recorder of writes to the pages that it has not seen, such as a former leader's that lands late.
// An informer would list the whole history a second time, hundreds of pages at once.
import { GPU_HISTORIES } from '../../api/kinds.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { backoff } from '../../kube/backoff.js';
import type { KubeObject } from '../../kube/objects.js';
import { sleep, within } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import { eachPage } from './pages.js';

/** A watch that outlasts its time-out is on a dead connection. */
const WATCH_SECONDS = 20;
const OVERDUE_MS = 5000;
const PAUSE_MS = 1000;

/** Reports each page that changes after the version `from`, and perhaps others, until the signal aborts. */
export async function watchPages(
  api: KubeApi,
  { clock, random, signal, log }: Runtime,
  from: string,
  onChange: (page: KubeObject) => void,
): Promise<void> {
  let [resourceVersion, mustList] = [from, false];
  for (let failures = 0; !signal.aborted;) {
    const watch = new AbortController();
    const stop = (): void => watch.abort();
    signal.addEventListener('abort', stop);
    try {
      if (mustList) for await (const page of eachPage(api, (at) => (resourceVersion = at))) onChange(page);
      mustList = false;
      const options = { resourceVersion, timeoutSeconds: WATCH_SECONDS, signal: watch.signal };
      const watching = api.watch(GPU_HISTORIES, options, ({ type, object }) => {
        resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
        if (type !== 'BOOKMARK') onChange(object);
      });
      await within(clock, WATCH_SECONDS * 1000 + OVERDUE_MS, watching);
      failures = 0;
    } catch (error) {
      // The version has expired, or is ahead of the server.
      mustList ||= hasStatus(error, 410, 500, 504);
      if (++failures === 3 && !hasStatus(error, 404))
        log.warn('cannot watch the usage history; retrying', { error });
    }
    stop();
    signal.removeEventListener('abort', stop);
    await sleep(clock, backoff(failures, random, { firstMs: PAUSE_MS, maxMs: 10 * PAUSE_MS }), signal);
  }
}

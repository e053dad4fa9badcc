import type { Pod } from '../../policy/model/objects.js';
import { PODS } from '../api/kinds.js';
import type { Pod as PodObject } from '../api/objects.js';
import { ApiError, isTransient } from '../kube/api.js';
import type { Store } from './store.js';
import type { Write } from './writes.js';

const CONDITION = 'DisruptionTarget';
const DEFAULT_GRACE_SECONDS = 30;
const MOST_FAILURES = 3;

interface Why {
  readonly reason: string;
  readonly message: string;
  readonly lastTransitionTime: string;
}

/**
 * Marks a pod as disrupted, so that a Job can tell this from a failure, and deletes it by its UID. It has its own
 * grace, but at most `longestMs`. That is never 0, which would take the pod away while its GPUs are in use.
 */
export function evict(pod: Pod, why: Why, longestMs: number): Write {
  const marks = { failed: 0 };
  const send = async (store: Store): Promise<void> => {
    const { spec } = await marked(store, pod, why, marks);
    const own = spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
    const gracePeriodSeconds = Math.max(1, Math.min(own, Math.floor(longestMs / 1000)));
    const ref = { namespace: pod.namespace, name: pod.name };
    await store.api.delete(PODS, ref, { preconditions: { uid: pod.uid }, gracePeriodSeconds });
    await store.read('pods', pod);
  };
  return { verb: 'delete', table: 'pods', object: pod, change: 'evict', unconditional: true, send };
}

/** A tenant that keeps its pod from being changed does not keep it running by that: it only goes without the mark. */
async function marked(store: Store, pod: Pod, why: Why, marks: { failed: number }): Promise<PodObject> {
  for (;;) {
    const object: PodObject = (await store.read('pods', pod)) ?? {};
    if (object.metadata?.uid !== pod.uid) throw new ApiError(404, 'NotFound', 'it is gone');
    const all = object.status?.conditions ?? [];
    if (
      marks.failed >= MOST_FAILURES ||
      all.some(({ type, status }) => type === CONDITION && status === 'True')
    )
      return object;
    const mark = { type: CONDITION, status: 'True', ...why };
    const conditions = [...all.filter(({ type }) => type !== CONDITION), mark];
    const current = { ...pod, version: object.metadata.resourceVersion ?? '' };
    try {
      await store.patch('pods', current, { status: { conditions } }, 'version');
      return object;
    } catch (error) {
      marks.failed++;
      // The writer repeats it after a pause.
      if (isTransient(error)) throw error;
    }
  }
}

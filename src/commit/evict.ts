import type { Pod } from '../../policy/model/consumer.js';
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
  let [object, failures]: [PodObject, number] = [{}, 0];
  const read = async (store: Store): Promise<void> => {
    object = (await store.read('pods', pod)) ?? {};
    if (object.metadata?.uid !== pod.uid) throw new ApiError(404, 'NotFound', 'it is gone');
  };
  // A tenant that keeps its pod from being changed does not keep it running by that: it only goes without the mark.
  const markIfPossible = async (store: Store): Promise<void> => {
    while (failures < MOST_FAILURES) {
      try {
        await mark(store, pod, object, why);
        return;
      } catch (error) {
        failures++;
        // The writer repeats it after a pause.
        if (isTransient(error)) throw error;
        await read(store);
      }
    }
  };
  const send = async (store: Store): Promise<void> => {
    await markIfPossible(store);
    const own = object.spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
    const gracePeriodSeconds = Math.max(1, Math.min(own, Math.floor(longestMs / 1000)));
    const ref = { namespace: pod.namespace, name: pod.name };
    await store.api.delete(PODS, ref, { preconditions: { uid: pod.uid }, gracePeriodSeconds });
    await store.read('pods', pod);
  };
  return {
    verb: 'delete',
    table: 'pods',
    object: pod,
    change: 'evict',
    unconditional: true,
    prepare: read,
    send,
  };
}

async function mark(store: Store, pod: Pod, { metadata, status }: PodObject, why: Why): Promise<void> {
  const all = status?.conditions ?? [];
  if (all.some((condition) => condition.type === CONDITION && condition.status === 'True')) return;
  const conditions = [
    ...all.filter(({ type }) => type !== CONDITION),
    { type: CONDITION, status: 'True', ...why },
  ];
  await store.patch(
    'pods',
    { ...pod, version: metadata?.resourceVersion ?? '' },
    { status: { conditions } },
    'version',
  );
}

import { PODS } from '../../api/kinds.js';
import type { Pod } from '../../api/objects.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import { Informer } from '../../kube/informer.js';
import { refOf } from '../../kube/objects.js';
import { WorkQueue } from '../../kube/queue.js';
import { timestamp } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';

export interface KubeletOptions {
  /** Which pods ignore SIGTERM, and so run until their grace is over. */
  readonly ignoresSigterm?: (pod: Pod) => boolean;
}

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';

/** The Job controller keeps such a pod until kubelet has given it a final phase. */
function awaitsFinalPhase({ metadata, status }: Pod): boolean {
  const isFinal = status?.phase === 'Succeeded' || status?.phase === 'Failed';
  return !isFinal && (metadata?.finalizers?.includes(JOB_TRACKING) ?? false);
}

function hasWork({ metadata, spec, status }: Pod): boolean {
  if (!spec?.nodeName) return false;
  if (metadata?.deletionTimestamp) return metadata.deletionGracePeriodSeconds !== 0;
  return (status?.phase ?? 'Pending') === 'Pending';
}

/**
 * A stand-in for the kubelet of every node: a bound pod runs at once, and goes when it is deleted.
 * It starts no container. To make a pod linger, give it a finalizer.
 */
export function startKubeletStandIn(
  api: KubeApi,
  runtime: Runtime,
  { ignoresSigterm }: KubeletOptions = {},
): void {
  /** When each pod that ignores SIGTERM is killed, by UID. Like kubelet, it counts from when it saw the deletion. */
  const killAt = new Map<string, number>();

  async function stop(key: string, pod: Pod): Promise<void> {
    const { uid = '', deletionGracePeriodSeconds = 0 } = pod.metadata ?? {};
    const now = runtime.clock.monotonic();
    const at = killAt.get(uid) ?? now + (ignoresSigterm?.(pod) ? deletionGracePeriodSeconds * 1000 : 0);
    if (at > now) {
      killAt.set(uid, at);
      queue.addAfter(key, at - now);
      return;
    }
    if (awaitsFinalPhase(pod))
      await unlessMissing(
        api.patch(PODS, refOf(key), { metadata: { uid }, status: { phase: 'Failed' } }, 'status'),
      );
    await unlessMissing(api.delete(PODS, refOf(key), { gracePeriodSeconds: 0, preconditions: { uid } }));
    killAt.delete(uid);
  }

  async function act(key: string): Promise<void> {
    const pod = pods.get(key);
    if (!pod) return;
    const { resourceVersion, deletionTimestamp } = pod.metadata ?? {};
    if (deletionTimestamp) return stop(key, pod);
    const now = timestamp(runtime.clock.now());
    const conditions = [
      ...(pod.status?.conditions ?? []).filter(({ type }) => type !== 'Ready'),
      { type: 'Ready', status: 'True', lastTransitionTime: now },
    ];
    const patch = { metadata: { resourceVersion }, status: { phase: 'Running', startTime: now, conditions } };
    await unlessMissing(api.patch(PODS, refOf(key), patch, 'status'));
  }

  const queue = new WorkQueue(runtime, 'kubelet stand-in', act, { concurrency: 8 });
  const pods: Informer<Pod, Pod> = new Informer(api, runtime, {
    kind: PODS,
    view: (pod) => (hasWork(pod) ? pod : undefined),
    onChange: (key) => queue.add(key),
  });
}

// Between filter and bind, kube-scheduler waits for a pod's `WaitForFirstConsumer` volumes. They end up on the
// node that it chose, so the pod's room there must not go to anyone else meanwhile.
import { podByUid } from '../../policy/model/cluster.js';
import { isWaiting, type Pod } from '../../policy/model/consumer.js';
import { podRequest } from '../../policy/plan/requests.js';
import { schedule } from '../../policy/plan/schedule.js';
import { UNTIL_BIND_MS } from '../commit/assumed.js';
import type { Context } from '../commit/context.js';
import { sleep } from '../runtime/clock.js';

/** kube-scheduler's own limit, `bindTimeoutSeconds`. */
const LONGEST_MS = 600_000;
const RENEW_MS = 1000;

export class VolumeBindings {
  /** By the pod's UID: when filter last passed it. */
  readonly #passedAt = new Map<string, number>();

  /** It takes up the pods that a predecessor has passed, before anything else is placed. */
  constructor(private readonly context: Context) {
    for (const pod of context.cluster.objects.pods.values())
      if (isWaiting(pod) && !pod.gated && this.#keepRoom(pod)) this.passed(pod);
  }

  passed(pod: Pod): void {
    if (this.#unbound(pod).length === 0) return;
    const isFollowed = this.#passedAt.has(pod.uid);
    this.#passedAt.set(pod.uid, this.context.cluster.now());
    if (!isFollowed) void this.#follow(pod.uid).finally(() => this.#passedAt.delete(pod.uid));
  }

  /** A pod that is offered to filter again is no longer waiting for its volumes. */
  refused(pod: Pod): void {
    if (this.#passedAt.has(pod.uid)) this.#passedAt.set(pod.uid, -Infinity);
  }

  async #follow(uid: string): Promise<void> {
    const { cluster, runtime } = this.context;
    for (;;) {
      await sleep(runtime.clock, RENEW_MS, runtime.signal);
      const [pod, waited] = [podByUid(cluster, uid), cluster.now() - (this.#passedAt.get(uid) ?? -Infinity)];
      if (runtime.signal.aborted || !isWaiting(pod) || waited > LONGEST_MS) return;
      if (!this.#keepRoom(pod) && waited > UNTIL_BIND_MS) return;
    }
  }

  /** False if no node has been selected for any of its volumes. */
  #keepRoom(pod: Pod): boolean {
    const { cluster, assumed } = this.context;
    const node = this.#unbound(pod).find((selected) => selected !== undefined);
    if (node === undefined) return false;
    const asked = podRequest(cluster, pod, [node]);
    const plan = asked.is === 'request' ? schedule(cluster, asked.request).plan : undefined;
    if (plan) assumed.assume(plan.assignment, UNTIL_BIND_MS);
    return true;
  }

  /** For each of its volumes that is not bound, the node that kube-scheduler has selected, if any. */
  #unbound({ namespace, volumes }: Pod): (string | undefined)[] {
    return volumes
      .map((name) => this.context.cluster.objects.volumeClaims.get(`${namespace}/${name}`))
      .filter((claim) => claim?.volume === undefined)
      .map((claim) => claim?.selectedNode);
  }
}

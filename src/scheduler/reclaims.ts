// Two schedulers do not see each other's nominations, so the room that a consumer frees by preemption would go
// to its victim's replacement. This follows the pods for which a node is tainted against that.
import { LONGEST_RECLAIM_MS, reclaimsOn } from '../../policy/claim/reclaim.js';
import { tolerates } from '../../policy/fit/taints.js';
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import { isWaiting, type Pod } from '../../policy/model/consumer.js';
import { podRequest } from '../../policy/plan/requests.js';
import { RECLAIMING_TAINT } from '../api/keys.js';

/** The other scheduler must hear of the Binding before it hears that the taint has gone. */
const AFTER_BINDING_MS = 1000;

export class Reclaims {
  /** By the pod's UID. An entry stays for as long as its pod waits, so that the limit holds. */
  readonly #byPod = new Map<string, { readonly node: string; until: number }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly onChange: (node: string) => void,
  ) {}

  /** For a pod that has victims on a node, or has been nominated for it. */
  begin(pod: Pod, node: string): void {
    const { evictions, mode } = this.cluster.settings;
    if (!evictions || mode !== 'enforce' || this.#byPod.get(pod.uid)?.node === node) return;
    if (!tolerates(pod.tolerations, RECLAIMING_TAINT)) return;
    const asked = podRequest(this.cluster, pod);
    if (asked.is !== 'request' || reclaimsOn(this.cluster, asked.request) !== node) return;
    this.#end(pod.uid);
    this.#byPod.set(pod.uid, { node, until: this.cluster.now() + LONGEST_RECLAIM_MS });
    this.onChange(node);
  }

  /**
   * For a new leader. kube-scheduler drops the nomination of a pod that it tries while nobody answers, so then
   * only the taint shows that the room was freed for that pod.
   */
  resume(): void {
    const { pods, claims } = this.cluster.objects;
    for (const { uid } of pods.by('nominated', 'any')) this.update(uid);
    for (const { name, node } of this.cluster.nodes())
      for (const { key } of node.isReclaiming ? claims.by('node', name) : [])
        for (const pod of pods.by('claim', key).filter(isWaiting)) this.begin(pod, name);
  }

  /** After any change to a pod. */
  update(uid: string): void {
    const pod = podByUid(this.cluster, uid);
    if (!isWaiting(pod)) this.#end(uid);
    else if (pod.nominated !== undefined) this.begin(pod, pod.nominated);
  }

  /** Until when a node should have the taint; undefined if it should not. */
  taintedUntil(node: string): number | undefined {
    const now = this.cluster.now();
    let last = now;
    for (const [uid, entry] of this.#byPod) {
      if (entry.until <= now && !isWaiting(podByUid(this.cluster, uid))) this.#byPod.delete(uid);
      if (entry.node === node) last = Math.max(last, entry.until);
    }
    return last > now ? last : undefined;
  }

  #end(uid: string): void {
    const entry = this.#byPod.get(uid);
    if (!entry) return;
    entry.until = Math.min(entry.until, this.cluster.now() + AFTER_BINDING_MS);
    this.onChange(entry.node);
  }
}

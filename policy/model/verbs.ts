// What kube-scheduler asks, free of its wire format. `P` is a pod as the scheduler sent it.

/** We cannot answer now; the scheduler tries again with back-off. */
export interface Unavailable {
  readonly error: string;
}

export interface Filtered {
  readonly passed: readonly string[];
  /** Why each node was refused. It may be left empty when some node passed. */
  readonly refused: ReadonlyMap<string, string>;
}

export interface Score {
  readonly node: string;
  readonly score: number;
}

/** The UIDs of the pods to evict, by node. */
export type Victims = ReadonlyMap<string, readonly string[]>;

export interface BindRequest {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly node: string;
}

/** Only `bind` may wait: the others run one pod at a time, so their latency is the whole cluster's. */
export interface Verbs<P> {
  filter(pod: P, nodes: readonly string[]): Filtered | Unavailable;
  /** A node that is left out scores 0. */
  prioritize(pod: P, nodes: readonly string[]): readonly Score[];
  /** Keeps the nodes on which evictions would let the pod pass. It may name other victims than it was sent. */
  preempt(pod: P, victims: Victims): Victims;
  /** Resolves to the reason for a refusal, or to undefined once the pod is bound. It never rejects. */
  bind(request: BindRequest): Promise<string | undefined>;
}

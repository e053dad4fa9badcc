// The four verbs. Observe mode is their last step: it finds the same, reports it, and lets the pod through.
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import type { Filtered, Verbs, Victims } from '../../policy/model/verbs.js';
import { withVictims } from '../../policy/plan/preempt.js';
import type { Pod as PodObject } from '../api/objects.js';
import { podView } from '../api/views/consumer.js';
import type { Context } from '../commit/context.js';
import type { KubeApi } from '../kube/api.js';
import type { SchedulingQueue } from '../queue/queue.js';
import type { Activations } from './activations.js';
import { bindAsItIs, Binder } from './bind.js';
import { startDryRun } from './dry-run.js';
import { Filter } from './filter.js';
import type { Reclaims } from './reclaims.js';

export interface LeaderVerbs extends Verbs<Pod> {
  /** Resolves when the binds under way have their answers. */
  drain(): Promise<void>;
}

const PASS_ALL = {
  filter: (_pod: unknown, nodes: readonly string[]): Filtered => ({ passed: nodes, refused: new Map() }),
  prioritize: () => [],
  preempt: (_pod: unknown, victims: Victims) => withVictims(victims),
};

export function leaderVerbs(
  context: Context,
  queue: SchedulingQueue,
  activations: Activations,
  reclaims: Reclaims,
): LeaderVerbs {
  const filter = new Filter(context, queue, activations, reclaims);
  const report = context.cluster.settings.mode === 'observe' ? startDryRun(context) : undefined;
  const binder = new Binder(context, activations, (pod, refusal) => (report?.(pod, refusal), !report));
  const binds: Pick<LeaderVerbs, 'bind' | 'drain'> = {
    bind: (request) => binder.bind(request),
    drain: () => binder.drain(),
  };
  if (!report)
    return {
      filter: (pod, nodes) => filter.enforce(pod, nodes, filter.run(pod, nodes)),
      prioritize: (pod, nodes) => filter.prioritize(pod, nodes),
      preempt: (pod, victims) => filter.preempt(pod, victims),
      ...binds,
    };
  const observe = (pod: Pod, nodes: readonly string[]): Filtered => {
    const result = filter.run(pod, nodes);
    if (result.is === 'refused') report(pod, result.reasonOn(nodes[0] ?? ''));
    return PASS_ALL.filter(pod, nodes);
  };
  return { ...PASS_ALL, filter: observe, ...binds };
}

/** While `leader` gives none, GPU pods wait, for the reason that `whyNot` gives, and others pass. */
export function verbsOf(
  cluster: Cluster,
  api: KubeApi,
  leader: () => Verbs<Pod> | undefined,
  whyNot: () => string,
): Verbs<PodObject> {
  const standby: Verbs<Pod> =
    cluster.settings.mode === 'observe'
      ? { ...PASS_ALL, bind: (request) => bindAsItIs(api, request) }
      : {
          filter: () => ({ error: whyNot() }),
          prioritize: () => [],
          preempt: () => new Map(),
          bind: () => Promise.resolve(whyNot()),
        };
  const verbs = (): Verbs<Pod> => leader() ?? standby;
  // The scheduler's copy may be newer than ours, or come before it.
  const viewOf = (object: PodObject): Pod | undefined => {
    const known = podByUid(cluster, object.metadata?.uid);
    const same = known !== undefined && known.version === object.metadata?.resourceVersion;
    return same ? known : podView(object, known?.arrival ?? Number.MAX_SAFE_INTEGER);
  };
  return {
    filter(object, nodes) {
      const pod = viewOf(object);
      return pod ? verbs().filter(pod, nodes) : PASS_ALL.filter(pod, nodes);
    },
    prioritize(object, nodes) {
      const pod = viewOf(object);
      return pod ? verbs().prioritize(pod, nodes) : [];
    },
    preempt(object, victims) {
      const pod = viewOf(object);
      return pod ? verbs().preempt(pod, victims) : withVictims(victims);
    },
    bind: (request) => verbs().bind(request),
  };
}

import type { Pod } from '../../policy/model.js';
import type { Filtered, Verbs } from '../../policy/verbs.js';
import type { Pod as PodObject } from '../api/objects.js';
import { podView } from '../api/views/consumer.js';
import type { KubeApi } from '../kube/api.js';
import type { Leader } from './leadership.js';
import type { Ledger } from '../ledger/ledger.js';
import { bindAsItIs } from '../placement/binder.js';
import type { Settings } from '../../policy/settings.js';

export interface Desk {
  readonly ledger: Ledger;
  readonly api: KubeApi;
  readonly settings: Settings;
  /** Undefined while this replica may not decide. */
  readonly decider: () => Leader | undefined;
  readonly whyNot: () => string;
}

/** The four verbs. While we cannot decide, GPU pods wait and others pass; in observe mode all pass. */
export function verbsOf({ ledger, api, settings, decider, whyNot }: Desk): Verbs<PodObject> {
  const observing = settings.mode === 'observe';
  const pass = (nodes: readonly string[]): Filtered => ({ passed: nodes, refused: new Map() });
  // The scheduler's copy may be newer than ours, or come before it.
  const viewOf = (object: PodObject): Pod | undefined => {
    const known = ledger.pod(object.metadata?.uid);
    const same = known !== undefined && known.version === object.metadata?.resourceVersion;
    return same ? known : podView(object, known?.arrival ?? Number.MAX_SAFE_INTEGER);
  };
  return {
    filter(object, nodes) {
      const pod = viewOf(object);
      if (!pod) return pass(nodes);
      return decider()?.screening.filter(pod, nodes) ?? (observing ? pass(nodes) : { error: whyNot() });
    },
    prioritize(object, nodes) {
      const pod = viewOf(object);
      return (pod && decider()?.screening.prioritize(pod, nodes)) ?? [];
    },
    preempt(object, victims) {
      const pod = viewOf(object);
      const all = [...victims].filter(([, uids]) => uids.length > 0).map(([node]) => node);
      return pod ? (decider()?.screening.preempt(pod, victims) ?? (observing ? all : [])) : all;
    },
    bind(request) {
      return (
        decider()?.binder.bind(request) ?? (observing ? bindAsItIs(api, request) : Promise.resolve(whyNot()))
      );
    },
  };
}

import type { Verbs } from '../policy/model/verbs.js';
import { type Candidates, readBinding, readCandidates, readPreemption } from './requests.js';

export const VERBS = ['filter', 'prioritize', 'preempt', 'bind'] as const;
export type Verb = (typeof VERBS)[number];

/** For each verb, the reply to a parsed body. A body of the wrong shape throws `BadRequest`. */
export type Answers = Readonly<Record<Verb, (body: unknown) => object | Promise<object>>>;

/** The scheduler reads the nodes that passed in the form in which it offered them. */
function inFormOf({ names, nodes }: Candidates, passed: readonly string[]): object {
  if (!nodes) return { NodeNames: passed };
  const kept = new Set<string | undefined>(passed);
  return { Nodes: { items: nodes.filter((_node, index) => kept.has(names[index])) } };
}

export function answers<P>(verbs: Verbs<P>): Answers {
  return {
    filter(body) {
      const candidates = readCandidates(body);
      const result = verbs.filter(candidates.pod as P, candidates.names);
      if ('error' in result) return { Error: result.error };
      return {
        ...inFormOf(candidates, result.passed),
        FailedNodes: {},
        // Evicting pods cannot lift a refusal of ours, so the scheduler need not look for victims there.
        FailedAndUnresolvableNodes: Object.fromEntries(result.refused),
        Error: '',
      };
    },

    prioritize(body) {
      const { pod, names } = readCandidates(body);
      return verbs.prioritize(pod as P, names).map(({ node, score }) => ({ Host: node, Score: score }));
    },

    preempt(body) {
      const { pod, victims } = readPreemption(body);
      const kept = verbs.preempt(pod as P, new Map([...victims].map(([node, { uids }]) => [node, uids])));
      const entries = [...kept].map(([node, uids]): [string, object] => [
        node,
        {
          Pods: uids.map((uid) => ({ UID: uid })),
          NumPDBViolations: victims.get(node)?.budgetViolations ?? 0,
        },
      ]);
      return { NodeNameToMetaVictims: Object.fromEntries(entries) };
    },

    async bind(body) {
      return { Error: (await verbs.bind(readBinding(body))) ?? '' };
    },
  };
}

import type { Verbs } from '../../policy/model/verbs.js';
import { withVictims } from '../../policy/plan/preempt.js';

export const POD = {
  metadata: { name: 'notebook', namespace: 'tenant-acme', uid: 'pod-1' },
  spec: { containers: [{ name: 'main', resources: { limits: { 'nvidia.com/L40S': '2' } } }] },
};

export const BINDING = { PodName: 'notebook', PodNamespace: 'tenant-acme', PodUID: 'pod-1', Node: 'good-1' };

export const isGood = (node: string) => node.startsWith('good');

/** Verbs that like the nodes whose names begin with `good`. */
export const choosy: Verbs<unknown> = {
  filter: (_pod, nodes) => ({
    passed: nodes.filter(isGood),
    refused: new Map(nodes.filter((node) => !isGood(node)).map((node) => [node, 'held'])),
  }),
  prioritize: (_pod, nodes) => nodes.filter(isGood).map((node) => ({ node, score: 10 })),
  preempt: (_pod, victims) => new Map([...withVictims(victims)].filter(([node]) => isGood(node))),
  bind: async ({ node }) => (isGood(node) ? undefined : 'held'),
};

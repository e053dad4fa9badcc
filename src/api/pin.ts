// How the scheduling gate sends a pod to one node: by narrowing its required node affinity.
import { isEmptyTerm } from '../../policy/fit/node-affinity.js';
import type { Requirement, NodeSelectorTerm } from '../../policy/model/node-rules.js';
import { ANNOTATION, SCHEDULING_GATE } from './keys.js';
import type { Pod } from './objects.js';

const NODE_NAME = 'metadata.name';

/** A merge patch that pins a gated pod to `node` and removes our gate, unless the pod has changed. */
export function pinPatch(pod: Pod, node: string): object {
  const pin: Requirement = { key: NODE_NAME, operator: 'In', values: [node] };
  const terms = requiredTerms(pod) ?? [];
  // Terms are ORed, so each needs the pin. An empty one matches nothing, and the API server keeps it so.
  const narrowed = terms.map((term) =>
    isEmptyTerm(term) ? term : { ...term, matchFields: [...(term.matchFields ?? []), pin] },
  );
  const nodeSelectorTerms = terms.length > 0 ? narrowed : [{ matchFields: [pin] }];
  const otherGates = pod.spec?.schedulingGates?.filter((gate) => gate.name !== SCHEDULING_GATE) ?? [];
  return {
    metadata: {
      resourceVersion: pod.metadata?.resourceVersion,
      annotations: { [ANNOTATION.pinnedTo]: node },
    },
    spec: {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
      schedulingGates: otherGates.length > 0 ? otherGates : null,
    },
  };
}

/** The node that we pinned a pod to. A pod's own term can look the same, so the annotation must agree. */
export function ourPin(pod: Pod): string | undefined {
  const node = pod.metadata?.annotations?.[ANNOTATION.pinnedTo];
  if (node === undefined) return undefined;
  // The pin and the gate's removal are one update: a pod that has both was copied from a pinned one.
  if (pod.spec?.schedulingGates?.some((gate) => gate.name === SCHEDULING_GATE)) return undefined;
  const first = requiredTerms(pod)?.find((term) => !isEmptyTerm(term));
  return first && endsWithPin(first, node) ? node : undefined;
}

/** A pod's required terms as its author wrote them; undefined when it has none, and so may go anywhere. */
export function ownTerms(pod: Pod): readonly NodeSelectorTerm[] | undefined {
  const terms = requiredTerms(pod);
  const node = ourPin(pod);
  if (!terms || node === undefined) return terms;
  const own = terms.map((term) => (endsWithPin(term, node) ? withoutLastField(term) : term));
  return own.every(isEmptyTerm) ? undefined : own;
}

function requiredTerms(pod: Pod): readonly NodeSelectorTerm[] | undefined {
  return pod.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

function endsWithPin(term: NodeSelectorTerm, node: string): boolean {
  const last = term.matchFields?.at(-1);
  return (
    last?.key === NODE_NAME && last.operator === 'In' && last.values?.length === 1 && last.values[0] === node
  );
}

function withoutLastField({ matchFields = [], ...rest }: NodeSelectorTerm): NodeSelectorTerm {
  return matchFields.length > 1 ? { ...rest, matchFields: matchFields.slice(0, -1) } : rest;
}

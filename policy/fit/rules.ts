// The node rules of a request: those of its pod, of that pod's volumes, and of the claims themselves.
import type { Cluster } from '../model/cluster.js';
import type { Constrained } from '../model/consumer.js';
import { selectorOf } from '../model/group.js';
import { ANY_NODE, type NodeRules, type NodeSelectorTerm, requirementsOf } from '../model/node-rules.js';
import type { Request } from '../model/request.js';

/** Every node is matched against each of these, so a tenant must not be able to choose how many there are. */
const MOST_REQUIREMENTS = 128;

type Terms = readonly NodeSelectorTerm[];

const named = (name: string): NodeSelectorTerm => ({
  matchFields: requirementsOf({ 'metadata.name': name }),
});

/** Rules that are too large are left to kube-scheduler, and an idle set then stays where it holds. */
export function rulesOf(cluster: Cluster, request: Request, heldOn: readonly string[]): NodeRules {
  const { namespace, constraints, members, idle } = request;
  const isTooLarge = constraints !== undefined && sizeOf(constraints) > MOST_REQUIREMENTS;
  const { rules = ANY_NODE, volumes = [] } = (isTooLarge ? undefined : constraints) ?? {};
  const more: Terms[] = isTooLarge && idle && heldOn.length > 0 ? [heldOn.map(named)] : [];
  if (request.within !== undefined) more.push([named(request.within)]);
  for (const name of volumes) more.push(...termsOfVolume(cluster, `${namespace}/${name}`));
  for (const { claim, selector } of members) {
    const matchExpressions = requirementsOf(claim ? selectorOf(cluster, claim) : (selector ?? {}));
    if (matchExpressions.length > 0) more.push([{ matchExpressions }]);
  }
  return more.length > 0 ? { ...rules, required: [...rules.required, ...more] } : rules;
}

function termsOfVolume({ objects }: Cluster, key: string): Terms[] {
  const { volume = '', selectedNode } = objects.volumeClaims.get(key) ?? {};
  const terms = objects.volumes.get(volume);
  return [...(terms ? [terms] : []), ...(selectedNode ? [[named(selectedNode)]] : [])];
}

function sizeOf({ rules, volumes }: Constrained): number {
  let size = Object.keys(rules.selector).length + volumes.length;
  for (const terms of rules.required)
    for (const { matchExpressions, matchFields } of terms)
      size += Math.max(1, (matchExpressions?.length ?? 0) + (matchFields?.length ?? 0));
  return size;
}

// What is true of any verdict's nodes, claims and classes, whichever way it was reached.
import { stateOfNode, withOwnUse } from '../../../policy/circumstances.js';
import { inMaintenance } from '../../../policy/fit/eligibility.js';
import { type Claim, grantedOn } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { some } from '../text/layout.js';
import type { Verdict } from './verdict.js';

const NODES_TOLD = 3;

export function withCaveats(cluster: Cluster, namespace: string, verdict: Verdict): Verdict {
  const claims = verdict.claims.flatMap(
    ({ name }) => cluster.objects.claims.get(`${namespace}/${name}`) ?? [],
  );
  const sentences = [
    withOwnUse(cluster, namespace, verdict),
    ...aboutNodes(cluster, verdict, claims),
    ...aboutTerminating(claims),
  ];
  return { ...verdict, message: sentences.join(' ') };
}

/** A cordon alone is left out: it stops nothing that runs, and a verdict that it matters to says so itself. */
function aboutNodes(cluster: Cluster, { nodeName }: Verdict, claims: readonly Claim[]): string[] {
  const names = new Set([nodeName, ...claims.map(grantedOn)].filter((name) => name !== undefined));
  const ailing = [...names].filter((name) => {
    const node = cluster.objects.nodes.get(name);
    return !node?.ready || inMaintenance(node, cluster.now());
  });
  const rest = ailing.slice(NODES_TOLD);
  return [
    ...ailing.slice(0, NODES_TOLD).map((name) => `Node ${name} ${stateOfNode(cluster, name) ?? ''}.`),
    ...(rest.length > 0 ? [`Also down or under maintenance: ${some(rest)}.`] : []),
  ];
}

function aboutTerminating(claims: readonly Claim[]): string[] {
  const deleted = claims.filter(({ deleting }) => deleting);
  const [first, second] = deleted;
  if (!first) return [];
  if (second) return [`GPUClaims ${some(deleted.map(({ name }) => name))} are Terminating.`];
  const { name, attachedTo: user } = first;
  const until = user && grantedOn(first) ? `, and holds its GPUs until ${user.kind}/${user.name} stops` : '';
  return [`GPUClaim ${name} is Terminating${until}.`];
}

// Whether the owner of an idle set could start on it now.
import { demandOf } from '../fit/demand.js';
import { inMaintenance } from '../fit/eligibility.js';
import { filterStatus, isNotRejected } from '../fit/filters.js';
import { lackingResource } from '../fit/host.js';
import type { Cluster } from '../model/cluster.js';
import type { Request } from '../model/request.js';
import { isEmpty } from '../model/units.js';
import { type Hint, ON } from '../model/wait.js';
import { volumeHints } from '../plan/hints.js';
import { mayLeave } from './health.js';

/** How long a cause must last before the claim says so and moves: labels blink, and pods come and go. */
export const UNSTARTABLE_GRACE_MS = 30_000;

export interface Unstartable {
  readonly reason: string;
  readonly message: string;
}

export interface Startability {
  readonly cause?: Unstartable;
  /** Whether the set should look for a better node. A fault of the node itself has its rules in health.ts. */
  readonly shouldMove?: boolean;
  readonly retryOn: readonly Hint[];
}

const SPLIT = {
  reason: 'Split',
  message: 'The claims of its VirtualMachine hold on different nodes, and cannot be gathered on one.',
};

/** By the reason of the filter that refuses its node. */
const CAUSES: Readonly<Record<string, string>> = {
  NotServed: 'the node does not offer its GPU class',
  Cordoned: 'the node is cordoned',
  NotReady: 'the node is NotReady',
  Tainted: 'the node has a taint that its GPU class does not tolerate',
  Evicted: 'the node has lost its GPUs',
  Full: 'the node has too few GPUs left',
  NodeAffinity: 'the node does not match the node rules of its owner or of its GPUClaims',
};

/** For a request whose claims are all Bound. */
export function startability(cluster: Cluster, request: Request): Startability {
  const demand = demandOf(cluster, request);
  if ('reason' in demand)
    return { cause: { reason: demand.reason, message: demand.message }, retryOn: demand.retryOn ?? [] };
  const nodes = [...demand.held.keys()].flatMap((name) => demand.cluster.node(name) ?? []);
  const retryOn = [
    ...volumeHints(demand),
    ...(isEmpty(demand.host) ? [] : nodes.map(({ name }) => ON.node(name))),
  ];
  const mayMove =
    cluster.calmSince() !== Infinity &&
    demand.members.every(({ gpuClass, claim }) => mayLeave(gpuClass, claim)) &&
    // A node that has stopped serving a claim has the longer grace of health.ts.
    !demand.members.some(({ claim }) => claim && cluster.unservedSince(claim) !== undefined) &&
    !nodes.some(({ node }) => inMaintenance(node, demand.now));
  if (demand.held.size > 1) return { cause: SPLIT, shouldMove: mayMove, retryOn };
  const [home] = nodes;
  const status = home && filterStatus(demand, home, [isNotRejected]);
  if (!status) return { retryOn };
  const why =
    status.reason === 'HostResources'
      ? `the node has too little ${lackingResource(demand, home) ?? ''} that is neither used nor held by GPUClaims`
      : (CAUSES[status.reason] ?? status.message);
  const cause = { reason: status.reason, message: `Its owner could not start on its node: ${why}.` };
  return { cause, shouldMove: mayMove && status.wait !== undefined, retryOn };
}

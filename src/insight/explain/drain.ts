// What a drain would do to a node's holds: each set is put to the policy as if the node were closed.
import { vmOf } from '../../../policy/claim/consumers.js';
import { coveredPod, inUse } from '../../../policy/claim/lifecycle.js';
import { attachedWith, idleSetOf } from '../../../policy/claim/sets.js';
import { inMaintenance } from '../../../policy/fit/eligibility.js';
import { type Change, type Cluster, type NodeInfo, resourcesOf } from '../../../policy/model/cluster.js';
import { type Claim, heldOn, olderFirst } from '../../../policy/model/objects.js';
import type { Request } from '../../../policy/model/request.js';
import { idleRequest } from '../../../policy/plan/requests.js';
import { schedule, type Scheduled, type Unschedulable } from '../../../policy/plan/schedule.js';
import { claimRow, rawPodRows } from '../rows/tenants.js';
import { type Drain, type DrainRow, QuestionError } from './explanation.js';

type Fate = Pick<DrainRow, 'fate' | 'to' | 'why'>;

const UNLESS_DOWN = 'Lost if the node is down past the grace; set maintenance-until';

const NO_ROOM: Readonly<Record<string, string>> = {
  NodeAffinity: 'its owner can run on no other node that has room',
  HostResources: 'no other node with the GPUs has the CPU, memory or huge pages',
};

export function drain(cluster: Cluster, name: string): Drain {
  const info = cluster.node(name);
  if (!info) throw new QuestionError(404, `node ${name} does not exist`);
  // Two sets cannot move into the same room.
  const changes: Change[] = [{ node: name, removed: true }];
  const holds = setsOn(cluster, name).flatMap(({ claims, request }) => {
    const result = schedule(cluster.with(changes), request);
    const to = result.plan?.assignment;
    const fate = fateOf(cluster, info, claims, result);
    // An idle set takes only its shares, whatever its owner asked for when it last ran.
    const isIdle = !claims.some((claim) => inUse(cluster, claim));
    if (to && fate.to)
      changes.push({ node: to.node, takes: isIdle ? resourcesOf(cluster, claims) : to.needs });
    return claims.map(claimRow).map(({ namespace, name: claim, count, attachedTo: usedBy }) => ({
      namespace,
      object: `claim/${claim}`,
      count,
      usedBy,
      ...fate,
    }));
  });
  const raw = [...cluster.objects.pods.values()]
    .filter(({ node }) => node === name)
    .flatMap((pod) => rawPodRows(cluster, pod))
    .map(({ namespace, name: pod, count }): DrainRow => {
      return { namespace, object: `pod/${pod}`, count, fate: 'evict', why: 'no claim holds its GPUs' };
    });
  return { node: name, safe: holds.every(({ fate }) => fate !== 'lose'), rows: [...holds, ...raw] };
}

function fateOf(
  cluster: Cluster,
  { node }: NodeInfo,
  claims: readonly Claim[],
  result: Scheduled | Unschedulable,
): Fate {
  const to = result.plan?.assignment.node;
  const noRoom = (result.plan ? undefined : NO_ROOM[result.wait.reason]) ?? 'no other node has room';
  const evicted = claims.some((claim) => inUse(cluster, claim));
  const maintained = inMaintenance(node, cluster.now());
  const standing = claims.filter((claim) => !claim.isTemplate);
  const stays = standing.some((claim) => cluster.objects.classes.get(claim.className)?.onCordon === 'Stay');
  if (stays || (!evicted && standing.some(({ lastRun }) => lastRun?.incomplete))) {
    const why = stays
      ? 'its class has onCordon: Stay'
      : "its last pod's node rules were too large to remember";
    const caveat = maintained || to !== undefined ? '' : `. ${UNLESS_DOWN}`;
    return { fate: 'keep', why: why + caveat };
  }
  if (to !== undefined && (evicted || !maintained))
    return { fate: 'move', to, why: evicted ? 'once its consumer is evicted' : 'it is idle' };
  if (standing.length < claims.length)
    return { fate: 'lose', why: `a template claim goes with its consumer, and ${noRoom}` };
  return maintained
    ? { fate: 'keep', why: 'the node is under maintenance' }
    : { fate: 'lose', why: `${noRoom}. ${UNLESS_DOWN}` };
}

/** Idle sets first: a cordon moves them at once, and the others only after their eviction. */
function setsOn(cluster: Cluster, node: string): { claims: Claim[]; request: Request }[] {
  const held = cluster.objects.claims
    .by('node', node)
    .filter((claim) => heldOn(claim) === node)
    .sort((a, b) => Number(inUse(cluster, a)) - Number(inUse(cluster, b)) || olderFirst(a, b));
  const left = new Set(held);
  return held.flatMap((first) => {
    if (!left.has(first)) return [];
    const { namespace, attachedTo, key } = first;
    const peers = attachedTo ? attachedWith(cluster, first) : idleSetOf(cluster, first).claims;
    const claims = peers.filter((claim) => left.delete(claim));
    const idle = idleRequest(namespace, { claims, vm: vmOf(cluster, key) }, 'health');
    // A pod that is still there says more than a last run that is missing or incomplete.
    const remembers = first.lastRun?.consumer !== undefined && !first.lastRun.incomplete;
    const pod = remembers ? undefined : coveredPod(cluster, first);
    return { claims, request: { ...idle, constraints: pod ?? idle.constraints } };
  });
}

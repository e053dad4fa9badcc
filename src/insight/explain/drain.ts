// What a drain would do to a node's holds and bookings: each set is put to the policy as if the node were closed.
import { vmOf } from '../../../policy/claim/consumers.js';
import { coveredPod, inUse } from '../../../policy/claim/lifecycle.js';
import { attachedWith, idleSetOf } from '../../../policy/claim/sets.js';
import { allocationOf, spanOf } from '../../../policy/claim/terms.js';
import { inMaintenance } from '../../../policy/fit/eligibility.js';
import { during, type Entry, FOR_EVER, isDated } from '../../../policy/model/calendar.js';
import { type Change, type Cluster, type NodeInfo, resourcesOf } from '../../../policy/model/cluster.js';
import { groupOf } from '../../../policy/model/group.js';
import { type Claim, grantedOn, olderFirst } from '../../../policy/model/objects.js';
import type { Assignment, Request } from '../../../policy/model/request.js';
import { beyond, NO_UNITS } from '../../../policy/model/units.js';
import { idleRequest } from '../../../policy/plan/requests.js';
import { schedule, type Scheduled, type Unschedulable } from '../../../policy/plan/schedule.js';
import { borrowerRows } from '../rows/borrowers.js';
import { claimRow, rawPodRows } from '../rows/tenants.js';
import { type Drain, type DrainRow, QuestionError } from './explanation.js';

type Fate = Pick<DrainRow, 'fate' | 'to' | 'why'>;

const IF_DOWN = 'if the node is down past the grace; set maintenance-until';

const NO_ROOM: Readonly<Record<string, string>> = {
  NodeAffinity: 'its owner can run on no other node that has room',
  HostResources: 'no other node with the GPUs has the CPU, memory or huge pages',
};

export function drain(cluster: Cluster, name: string): Drain {
  const info = cluster.node(name);
  if (!info) throw new QuestionError(404, `node ${name} does not exist`);
  // Two sets cannot move into the same room.
  const moves = new Moves(cluster, name);
  const holds = setsOn(cluster, name).flatMap(({ claims, request }) => {
    const supposed = moves.supposed();
    // An earmark may delay a move, but never keeps a hold on a node that is down.
    const heeding = schedule(supposed, request);
    const isEarmarked = !heeding.plan && heeding.wait.reason === 'Earmarked';
    const result = isEarmarked ? schedule({ ...supposed, earmarks: () => [] }, request) : heeding;
    const to = result.plan?.assignment;
    const fate = fateOf(cluster, info, claims, result);
    if (to && fate.to) moves.add(to, claims);
    return claims.map(claimRow).map(({ namespace, name: claim, count, attachedTo: usedBy, phase, from }) => ({
      namespace,
      object: `claim/${claim}`,
      count,
      usedBy,
      bookedFrom: phase === 'Booked' ? from : undefined,
      ...fate,
    }));
  });
  const pods = [...cluster.objects.pods.values()].filter(({ node }) => node === name);
  const evicted = (rowsOf: typeof rawPodRows, why: string): DrainRow[] =>
    pods
      .flatMap((pod) => rowsOf(cluster, pod))
      .map(({ namespace, name: pod, count }) => ({
        namespace,
        object: `pod/${pod}`,
        count,
        fate: 'evict',
        why,
      }));
  const unheld = [
    ...evicted(rawPodRows, 'no claim holds its GPUs'),
    ...evicted(borrowerRows, 'it has borrowed its GPUs'),
  ];
  return { node: name, safe: holds.every(({ fate }) => fate !== 'lose'), rows: [...holds, ...unheld] };
}

/** The cluster without a node, and with the sets that have left it so far. Each takes room only for its term. */
class Moves {
  readonly #changes: Change[];
  readonly #entries: { node: string; resource: string; entry: Entry }[] = [];

  constructor(
    private readonly cluster: Cluster,
    drained: string,
  ) {
    this.#changes = [{ node: drained, removed: true }];
  }

  add({ node, needs }: Assignment, claims: readonly Claim[]): void {
    const { cluster } = this;
    // An idle set takes only its shares, whatever its owner asked for when it last ran.
    const isUsed = claims.some((claim) => inUse(cluster, claim));
    this.#changes.push({ node, takes: isUsed ? beyond(needs, resourcesOf(cluster, claims)) : NO_UNITS });
    for (const claim of claims) {
      const span = spanOf(cluster, claim.className, allocationOf(claim));
      const takes = resourcesOf(cluster, [claim]);
      if (span.from === undefined) this.#changes.push({ node, takes });
      for (const [resource, units] of isDated(span) ? Object.entries(takes) : [])
        this.#entries.push({ node, resource, entry: { uid: claim.uid, units, ...span } });
    }
  }

  supposed(): Cluster {
    const base = this.cluster.with(this.#changes);
    if (this.#entries.length === 0) return base;
    const dated = new Set([...base.datedNodes(), ...this.#entries.map(({ node }) => node)]);
    const calendar = (node: string, resource: string): Entry[] => [
      ...base.calendar(node, resource),
      ...this.#entries.flatMap((one) => (one.node === node && one.resource === resource ? one.entry : [])),
    ];
    return during({ ...base, calendar, datedNodes: () => dated }, () => FOR_EVER);
  }
}

function whyNoRoom(cluster: Cluster, claims: readonly Claim[], result: Scheduled | Unschedulable): string {
  const domain = claims.map((claim) => groupOf(cluster, claim)?.grant?.domain).find(Boolean);
  if (domain !== undefined) return `no other node of its group's domain, ${domain}, has room for it`;
  return (result.plan ? undefined : NO_ROOM[result.wait.reason]) ?? 'no other node has room';
}

function fateOf(
  cluster: Cluster,
  { node }: NodeInfo,
  claims: readonly Claim[],
  result: Scheduled | Unschedulable,
): Fate {
  const to = result.plan?.assignment.node;
  const noRoom = whyNoRoom(cluster, claims, result);
  const evicted = claims.some((claim) => inUse(cluster, claim));
  const isBooking = claims.some(({ phase }) => phase === 'Booked');
  const unlessDown = `${isBooking ? 'Pending again' : 'Lost'} ${IF_DOWN}`;
  const maintained = inMaintenance(node, cluster.now());
  const standing = claims.filter((claim) => !claim.isTemplate);
  const stays = standing.some((claim) => cluster.objects.classes.get(claim.className)?.onCordon === 'Stay');
  if (stays || (!evicted && standing.some(({ lastRun }) => lastRun?.incomplete))) {
    const why = stays
      ? 'its class has onCordon: Stay'
      : "its last pod's node rules were too large to remember";
    const caveat = maintained || to !== undefined ? '' : `. ${unlessDown}`;
    return { fate: 'keep', why: why + caveat };
  }
  if (to !== undefined && (evicted || !maintained))
    return {
      fate: 'move',
      to,
      why: evicted ? 'once its consumer is evicted' : `it is ${isBooking ? 'booked' : 'idle'}`,
    };
  if (standing.length < claims.length)
    return { fate: 'lose', why: `a template claim goes with its consumer, and ${noRoom}` };
  return maintained
    ? { fate: 'keep', why: 'the node is under maintenance' }
    : { fate: 'lose', why: `${noRoom}. ${unlessDown}` };
}

/** Idle sets and bookings first: a cordon moves them at once, and the others only after their eviction. */
function setsOn(cluster: Cluster, node: string): { claims: Claim[]; request: Request }[] {
  const held = cluster.objects.claims
    .by('node', node)
    .filter((claim) => grantedOn(claim) === node)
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

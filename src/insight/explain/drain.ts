// What a drain would do to holds and bookings: each set is put to the policy as if all the drained nodes were closed.
import { vmOf } from '../../../policy/claim/consumers.js';
import { coveredPod, inUse } from '../../../policy/claim/lifecycle.js';
import { attachedWith, idleSetOf } from '../../../policy/claim/sets.js';
import { inMaintenance } from '../../../policy/fit/eligibility.js';
import { matchesLabel } from '../../../policy/fit/node-affinity.js';
import { type Claim, grantedOn } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { groupOf } from '../../../policy/model/group.js';
import { olderFirst } from '../../../policy/model/objects.js';
import type { Request } from '../../../policy/model/request.js';
import { idleRequest } from '../../../policy/plan/requests.js';
import { schedule, type Scheduled, type Unschedulable } from '../../../policy/plan/schedule.js';
import { borrowerRows } from '../rows/borrowers.js';
import { claimRow, rawPodRows } from '../rows/tenants.js';
import { collect, each, sorted, step, type Steps } from '../steps.js';
import { type Drain, type DrainRow, type Question, QuestionError } from './explanation.js';
import { Moves } from './moves.js';

type Fate = Pick<DrainRow, 'fate' | 'to' | 'why'>;

/** The claims that would leave together. */
interface Leaving {
  readonly claims: readonly Claim[];
  readonly request: Request;
  readonly isMaintained: boolean;
  /** Why a cordon does not move it. */
  readonly stays: string | undefined;
}

const IF_DOWN = 'if the node is down past the grace; set maintenance-until';

const NO_ROOM: Readonly<Record<string, string>> = {
  NodeAffinity: 'its owner can run on no other node that has room',
  HostResources: 'no other node with the GPUs has the CPU, memory or huge pages',
};

const TERMINATING: Fate = { fate: 'evict', why: 'it is Terminating, and goes once nothing uses it' };

export function* drain(cluster: Cluster, question: Question & { kind: 'node' }): Steps<Drain> {
  if ('name' in question) {
    const { name } = question;
    if (!cluster.node(name)) throw new QuestionError(404, `node ${name} does not exist`);
    const rows = (yield* fates(cluster, [name])).get(name) ?? [];
    return { node: name, safe: rows.every(isSafe), rows };
  }
  const { selector, requirements } = question;
  const matching = yield* collect(cluster.objects.nodes.values(), ({ name, labels }) =>
    requirements.every((requirement) => matchesLabel(requirement, labels)) ? name : undefined,
  );
  // A mistyped selector must not pass for a safe drain.
  if (matching.length === 0) throw new QuestionError(404, `no node matches the selector ${selector}`);
  const nodes = yield* sorted(matching, (a, b) => (a < b ? -1 : 1));
  const rows: DrainRow[] = [];
  yield* each(yield* fates(cluster, nodes), ([node, own]) => {
    for (const row of own) rows.push({ node, ...row });
  });
  return { selector, nodes, safe: rows.every(isSafe), rows };
}

function isSafe({ fate }: DrainRow): boolean {
  return fate !== 'lose';
}

/** The rows of each node. */
function* fates(cluster: Cluster, nodes: readonly string[]): Steps<Map<string, DrainRow[]>> {
  const rows = new Map(nodes.map((node) => [node, [] as DrainRow[]]));
  const tell = (claim: Claim, fate: Fate): unknown => rows.get(claim.node ?? '')?.push(rowOf(claim, fate));
  const held: Claim[] = [];
  yield* each(nodes, (node) => {
    for (const claim of cluster.objects.claims.by('node', node).filter((one) => grantedOn(one) === node))
      if (claim.deleting) tell(claim, TERMINATING);
      else held.push(claim);
  });
  const moves = new Moves(cluster, nodes);
  for (const set of yield* setsOf(cluster, held)) {
    const fate = yield* step(() => leave(cluster, moves, set));
    for (const claim of set.claims) tell(claim, fate);
  }
  yield* each(rows, ([node, own]) => own.push(...unheldOn(cluster, node)));
  return rows;
}

function rowOf(claim: Claim, fate: Fate): DrainRow {
  const { namespace, name, count, attachedTo: usedBy, phase, from } = claimRow(claim);
  const bookedFrom = phase === 'Booked' ? from : undefined;
  return { namespace, object: `claim/${name}`, count, usedBy, bookedFrom, ...fate };
}

function unheldOn(cluster: Cluster, node: string): DrainRow[] {
  const pods = cluster.objects.pods.by('node', node).filter((pod) => pod.node === node);
  const evicted = (rowsOf: typeof rawPodRows, why: string): DrainRow[] =>
    pods
      .flatMap((pod) => rowsOf(cluster, pod))
      .map(({ namespace, name, count }) => ({ namespace, object: `pod/${name}`, count, fate: 'evict', why }));
  return [
    ...evicted(rawPodRows, 'no claim holds its GPUs'),
    ...evicted(borrowerRows, 'it has borrowed its GPUs'),
  ];
}

/** The room that its fate counts on is then no other set's. */
function leave(cluster: Cluster, moves: Moves, set: Leaving): Fate {
  const supposed = moves.supposed();
  // An earmark may delay a move, but never keeps a hold on a node that is down.
  const heeding = schedule(supposed, set.request);
  const isEarmarked = !heeding.plan && heeding.wait.reason === 'Earmarked';
  const result = isEarmarked ? schedule({ ...supposed, earmarks: () => [] }, set.request) : heeding;
  const fate = fateOf(cluster, set, result);
  if (result.plan && (fate.to !== undefined || !set.isMaintained))
    moves.add(result.plan.assignment, set.claims);
  return fate;
}

function whyNoRoom(cluster: Cluster, claims: readonly Claim[], result: Scheduled | Unschedulable): string {
  const domain = claims.map((claim) => groupOf(cluster, claim)?.grant?.domain).find(Boolean);
  if (domain !== undefined) return `no other node of its group's domain, ${domain}, has room for it`;
  return (result.plan ? undefined : NO_ROOM[result.wait.reason]) ?? 'no other node has room';
}

function fateOf(
  cluster: Cluster,
  { claims, isMaintained, stays }: Leaving,
  result: Scheduled | Unschedulable,
): Fate {
  const to = result.plan?.assignment.node;
  const noRoom = whyNoRoom(cluster, claims, result);
  const evicted = claims.some((claim) => inUse(cluster, claim));
  const isBooking = claims.some(({ phase }) => phase === 'Booked');
  const unlessDown = `${isBooking ? 'Pending again' : 'Lost'} ${IF_DOWN}`;
  if (stays !== undefined)
    return { fate: 'keep', why: isMaintained || to !== undefined ? stays : `${stays}. ${unlessDown}` };
  if (to !== undefined && (evicted || !isMaintained))
    return {
      fate: 'move',
      to,
      why: evicted ? 'once its consumer is evicted' : `it is ${isBooking ? 'booked' : 'idle'}`,
    };
  if (claims.some(({ isTemplate }) => isTemplate))
    return { fate: 'lose', why: `a template claim goes with its consumer, and ${noRoom}` };
  return isMaintained
    ? { fate: 'keep', why: 'the node is under maintenance' }
    : { fate: 'lose', why: `${noRoom}. ${unlessDown}` };
}

/**
 * In the order in which they would look for room. A cordon moves idle sets and bookings at once, and the others
 * after their eviction. Those that stay need room only once their node is down.
 */
function* setsOf(cluster: Cluster, held: readonly Claim[]): Steps<Leaving[]> {
  const left = new Map<string, Claim>();
  const ranked = yield* collect(held, (claim) => {
    left.set(claim.uid, claim);
    return { claim, use: Number(inUse(cluster, claim)) };
  });
  const inOrder = yield* sorted(ranked, (a, b) => a.use - b.use || olderFirst(a.claim, b.claim));
  const sets = yield* collect(inOrder, ({ claim: first }) => {
    if (!left.has(first.uid)) return undefined;
    const peers = first.attachedTo ? attachedWith(cluster, first) : idleSetOf(cluster, first).claims;
    // The ledger may have moved on since an earlier step, and each claim is told of once, as it was then.
    const claims = [...new Set([...peers, first].flatMap(({ uid }) => left.get(uid) ?? []))];
    for (const { uid } of claims) left.delete(uid);
    return leaving(cluster, first, claims);
  });
  return [...sets.filter(({ stays }) => !stays), ...sets.filter(({ stays }) => stays)];
}

function leaving(cluster: Cluster, first: Claim, claims: readonly Claim[]): Leaving {
  const idle = idleRequest(first.namespace, { claims, vm: vmOf(cluster, first.key) }, 'health');
  // A pod that is still there says more than a last run that is missing or incomplete.
  const remembers = first.lastRun?.consumer !== undefined && !first.lastRun.incomplete;
  const pod = remembers ? undefined : coveredPod(cluster, first);
  const isMaintained = claims.every(({ node: name = '' }) => {
    const node = cluster.objects.nodes.get(name);
    return node !== undefined && inMaintenance(node, cluster.now());
  });
  const request = { ...idle, constraints: pod ?? idle.constraints };
  return { claims, request, isMaintained, stays: whyItStays(cluster, claims) };
}

function whyItStays(cluster: Cluster, claims: readonly Claim[]): string | undefined {
  const standing = claims.filter((claim) => !claim.isTemplate);
  if (standing.some((claim) => cluster.objects.classes.get(claim.className)?.onCordon === 'Stay'))
    return 'its class has onCordon: Stay';
  return standing.some(({ lastRun }) => lastRun?.incomplete) && !claims.some((claim) => inUse(cluster, claim))
    ? "its last pod's node rules were too large to remember"
    : undefined;
}

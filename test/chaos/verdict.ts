// What must be true once the faults have stopped. Each function lists what is not.
import { isDeepStrictEqual } from 'node:util';
import { LABEL } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, NAMESPACES, NODES, PODS } from '../../src/api/kinds.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import * as read from '../checker/accounts.js';
import { check, type Checker } from '../checker/checker.js';
import { keyOf } from '../checker/history.js';
import { isKeptEmpty, podsOn } from '../checker/loans.js';
import type { Json } from '../support/api/json.js';
import type { Postgres } from '../support/postgres.js';
import type { Observer } from './observer.js';
import type { Replica } from './replica.js';
import { LOST_GRACE_MS, RESOURCES, STALE_AFTER_MS } from './rig.js';

const [RESOURCE] = RESOURCES as [string];
/** A dead watch is noticed within 25 s; the rest is for a loaded machine. */
const LAG_MS = STALE_AFTER_MS + 25_000;

export function judge({ changes }: Observer): Checker {
  return check(changes, { lag: LAG_MS, lostGrace: LOST_GRACE_MS });
}

const waitingReason = (claim: Json) =>
  claim.status?.conditions?.find(({ type }: Json) => type === 'Waiting')?.reason;

/** A pin cannot be undone, and we never delete a plain pod, so one whose claims have left its node waits for good. */
function isStranded(pod: Json, claims: readonly Json[]): boolean {
  const pin = read.annotation(pod, 'pinned-to');
  return (
    pin !== undefined &&
    !pod.metadata.ownerReferences &&
    claims.some((claim) => claim?.status?.nodeName !== pin)
  );
}

const isMember = (claim: Json) => claim?.metadata.labels?.[LABEL.group] !== undefined;

/** Whether a group that waits fits a domain whole, or a member that lacks a node fits its group's. */
function hasRoom(checker: Checker, group: Json): boolean {
  const { count, replicas, topologyKey } = group.spec;
  const seats = new Map<string | undefined, number>();
  for (const { metadata } of checker.history.all('Node')) {
    const domain = metadata.labels[topologyKey];
    const fitting = Math.floor(checker.recount(metadata.name, RESOURCE).free / count);
    if (!topologyKey || domain) seats.set(domain, (seats.get(domain) ?? 0) + fitting);
  }
  if (group.status?.phase === 'Degraded') return seats.get(group.status.domain)! > 0;
  return waitingReason(group) !== 'Budget' && Math.max(...seats.values()) >= replicas;
}

const unitsOfAll = (pods: readonly Json[]) => read.sum(pods.map((pod) => read.unitsOf(pod, RESOURCE)));
const borrowedOn = ({ history }: Checker, node: string) =>
  unitsOfAll(podsOn(history, node).filter(read.isBorrower));

/** What a borrower could have at rest: the free units, and those of holds that nobody waits for or keeps empty. */
function lendableOn(checker: Checker, node: string): number {
  const { history } = checker;
  const idle = history
    .all('GPUClaim')
    .filter(({ status }) => status?.phase === 'Bound' && status.nodeName === node)
    .filter((claim) => !read.isTemplate(claim) && !isKeptEmpty(history, claim))
    .filter(
      (claim) =>
        !history.all('Pod').some((pod) => read.setOf(read.consumerOf(history, pod)).includes(keyOf(claim))),
    );
  return checker.recount(node, RESOURCE).free + read.countOf(idle) - borrowedOn(checker, node);
}

/** What waits, though it fits a node as things are. */
export function leftWaiting(checker: Checker): string[] {
  const { history } = checker;
  const room = Math.max(
    ...history.all('Node').map(({ metadata }) => checker.recount(metadata.name, RESOURCE).free),
  );
  const lendable = Math.max(...history.all('Node').map(({ metadata }) => lendableOn(checker, metadata.name)));
  const claimsOf = (pod: Json) =>
    read.setOf(read.consumerOf(history, pod)).map((key) => history.get('GPUClaim', key));
  const pods = history.all('Pod').filter((pod) => {
    const claims = claimsOf(pod);
    if (pod.spec.nodeName || isStranded(pod, claims)) return false;
    if (read.isBorrower(pod)) return read.unitsOf(pod, RESOURCE) <= lendable;
    const isWhole =
      claims.length > 0 &&
      claims.every((claim) => read.holds(claim) && claim.status.nodeName === claims[0].status.nodeName);
    const lacksBudget = claims.some((claim) => claim && waitingReason(claim) === 'Budget');
    return isWhole || (!lacksBudget && !claims.some(isMember) && read.unitsOf(pod, RESOURCE) <= room);
  });
  const orders = history.all('GPUClaim').filter((claim) => {
    if (read.holds(claim) || isMember(claim) || waitingReason(claim) === 'Budget') return false;
    const sets = read
      .namersOf(history, claim)
      .map((namer) => read.setOf(namer).map((key) => history.get('GPUClaim', key)));
    return Math.max(claim.spec.count, ...sets.map((set) => read.countOf(set.filter(Boolean)))) <= room;
  });
  const groups = history
    .all('GPUClaimGroup')
    .filter((group) => group.status?.readyReplicas !== group.spec.replicas && hasRoom(checker, group));
  return [...pods, ...orders, ...groups].map(
    (object) => `P7: ${object.kind} ${keyOf(object)} fits, and still waits`,
  );
}

export function overBudgetStill(observer: Observer): string[] {
  const refused = [GPU_CLAIMS, GPU_CLAIM_GROUPS]
    .flatMap(observer.all)
    .filter((order) => waitingReason(order) === 'Budget');
  return refused.map((order) => `P7: ${order.kind} ${keyOf(order)} still waits for a budget that was raised`);
}

export async function movedIntervals(postgres: Postgres): Promise<Json[]> {
  const text = (time: Date) => time.toISOString().replace('.000', '');
  const rows = await postgres.query('SELECT * FROM gpu_ledger_intervals');
  return rows.map((row) => ({
    ...row,
    consumer: row.consumer ?? undefined,
    start: text(row.started_at),
    end: text(row.ended_at),
  }));
}

export function stillTerminating(observer: Observer): string[] {
  const deleted = observer.all(NAMESPACES).filter(({ metadata }) => metadata.deletionTimestamp);
  return deleted.map(({ metadata }) => `Namespace ${metadata.name} is still terminating`);
}

/** How many claims held when the deletion of their namespace reached them. */
export function heldInDeletedNamespaces({ changes }: Observer): number {
  const objects = changes.map(({ object }) => object).filter(({ metadata }) => metadata.deletionTimestamp);
  const deletedAt = new Map(
    objects
      .filter(({ kind }) => kind === 'Namespace')
      .map(({ metadata }) => [metadata.name, metadata.deletionTimestamp]),
  );
  const claims = objects.filter(
    (object) =>
      object.kind === 'GPUClaim' &&
      read.holds(object) &&
      object.metadata.deletionTimestamp > deletedAt.get(object.metadata.namespace),
  );
  return new Set(claims.map(({ metadata }) => metadata.uid)).size;
}

export function leftOver(observer: Observer): string[] {
  return [PODS, GPU_CLAIMS, GPU_CLAIM_GROUPS, WORKLOADS]
    .flatMap((kind) => observer.all(kind))
    .map((object) => `${object.kind} ${keyOf(object)} is left over`);
}

/** Where a replica's ledger differs from a recount of the API server's objects, or a node is overbooked. */
export async function miscounted(
  observer: Observer,
  checker: Checker,
  replicas: readonly Replica[],
): Promise<string[]> {
  const problems: string[] = [];
  for (const replica of replicas) {
    const { nodes } = await replica.ledger();
    for (const { metadata, status } of observer.all(NODES)) {
      const resource = RESOURCES.find((name) => name in status.allocatable)!;
      const shown = nodes.find(({ name }) => name === metadata.name)?.resources[resource];
      const borrowed = borrowedOn(checker, metadata.name);
      const counted = { ...checker.recount(metadata.name, resource), reserved: 0, borrowed };
      if (counted.free < 0) problems.push(`P1: ${metadata.name} is overbooked: ${JSON.stringify(counted)}`);
      if (isDeepStrictEqual({ borrowed: 0, ...shown }, counted)) continue;
      problems.push(
        `P6: ${replica.name} shows ${JSON.stringify(shown)} on ${metadata.name}, not ${JSON.stringify(counted)}`,
      );
    }
  }
  return [...new Set(problems)];
}

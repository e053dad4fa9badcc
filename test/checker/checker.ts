// Judges every write, in the order of resourceVersions, and tells our decisions from faults done to us. Our own
// earlier writes never excuse one. The simulation knows exactly what each watch had delivered when we decided; on a
// real control plane the checker allows for the longest time that a watch can be stale.
import type { Json } from '../support/api/json.js';
import * as read from './accounts.js';
import { isCharged } from './budgets.js';
import { type Decision, type Finding, type PromiseName, wasClassed } from './decision.js';
import { groupsAtRest, isGrant, judgeGrant, judgeMember, keptByGrants } from './groups.js';
import { History, type Horizon, keyOf } from './history.js';
import { adopts, judgeClaim, keptByMoves, unitsOfEndedPod } from './holds.js';
import { intervalsAtRest } from './intervals.js';
import { judgeLoan, loansAtRest } from './loans.js';
import { judgePod, judgeVmi } from './pods.js';
import { judgeArrival, unstartableAtRest } from './starting.js';
import { judgeRecord, judgeRelease, recordsAtRest } from './records.js';
import { endOf, judgeCalendar, judgeTerm, termsAtRest } from './terms.js';

/** A watch event, or an item of the first list as `ADDED`. */
export interface Change {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  /** It must have its `kind`, which the items of a built-in list lack. */
  readonly object: Json;
  /** When it happened, in ms since the epoch. */
  readonly at: number;
  /** Whether gpu-ledger wrote it. When left out, it is told from the change itself. */
  readonly ours?: boolean | undefined;
  /** What the author knew when it decided. When left out, all that is older than `lag`. */
  readonly horizon?: Horizon | undefined;
  /** Which leader wrote it, counting up. When left out, all are one. */
  readonly leader?: number | undefined;
  /** Its place among that leader's decisions, counting up. When left out, writes land in that order. */
  readonly turn?: number | undefined;
}

export interface CheckerOptions {
  /** The longest, in ms, from a change by someone else to the last write of ours made in ignorance of it. */
  readonly lag?: number;
  readonly lostGrace?: number;
}

export interface Violation {
  readonly promise: PromiseName;
  readonly message: string;
  readonly version: number;
}

type Slot = readonly [node: string, resource: string];

/** Judges every change against the promises. Changes must come in the order of their resourceVersions. */
export class Checker {
  readonly violations: Violation[] = [];
  readonly history = new History();
  readonly #times: { at: number; version: number }[] = [];
  /** By UID: the horizon of the announcement or pin that a later write only carries out. */
  readonly #committed = new Map<string, Horizon>();
  /** By UID: the horizon of the grant or the later end that a member has yet to be told of. */
  readonly #due = new Map<string, Horizon>();
  /** By UID: the version at which a pod was bound that bypassed us, or whose resources no class names. */
  readonly #bypassed = new Map<string, number>();
  /** By UID: who bound a pod, and when. */
  readonly #bindings = new Map<string, { leader: number; turn: number; version: number; isLoan: boolean }>();
  readonly #shortages = new Map<string, { since: number; untilVersion: number }>();

  constructor(private readonly options: CheckerOptions = {}) {}

  observe(change: Change): void {
    const { history } = this;
    const { object, at } = change;
    const [key, version] = [keyOf(object), Number(object.metadata.resourceVersion)];
    if (version < this.#version)
      throw new Error(`${object.kind} ${key} at version ${version} is out of order`);
    const before = history.get(object.kind, key);
    const after = change.type === 'DELETED' ? undefined : object;
    const bindsPinned =
      isBinding(before, after) && read.annotation(after, 'pinned-to') === after.spec.nodeName;
    const ours = bindsPinned || (change.ours ?? looksOurs(history, before, after));
    const slots = this.#slotsOf(before, after);
    const takenBefore = ours ? slots.map((slot) => taken(read.tally(history, ...slot))) : [];

    history.record(object.kind, key, { version, at, object: after });
    if (ours) {
      const horizon = this.#horizonOf(change, before, after);
      const decision = { history, horizon, at, key, before, after };
      if (isBinding(before, after) && change.leader !== undefined)
        this.#bindings.set(object.metadata.uid, {
          leader: change.leader,
          turn: change.turn ?? version,
          version,
          isLoan: read.isBorrower(after),
        });
      for (const [i, slot] of slots.entries())
        this.#report(this.#judgeUnits(decision, slot, takenBefore[i]!), version);
      this.#report(this.#judge(object.kind, decision), version);
      if (isCharged(after) && (!isCharged(before) || endOf(after) !== endOf(before)))
        this.#due.delete(object.metadata.uid);
      if (isBinding(before, after) && !read.resourcesOf(after).some((name) => wasClassed(decision, name)))
        this.#bypassed.set(object.metadata.uid, version);
    } else if (isBinding(before, after)) this.#bypassed.set(object.metadata.uid, version);
    if (object.kind !== 'Pod') for (const slot of slots) this.#noteShortage(slot, at, version);
    this.#times.push({ at, version });
  }

  /** Judges what must hold once faults have stopped and gpu-ledger has had time to act. */
  atRest({ records = true, evicts = true, now = this.#times.at(-1)?.at ?? 0 } = {}): void {
    this.#report(termsAtRest(this.history, now), this.#version);
    this.#report(groupsAtRest(this.history), this.#version);
    if (evicts) this.#report(loansAtRest(this.history), this.#version);
    if (records) this.#report(recordsAtRest(this.history), this.#version);
    this.#report(silentWaits(this.history), this.#version);
  }

  /** Judges what must hold once nothing has changed for half a minute. */
  longAtRest(): void {
    this.#report(unstartableAtRest(this.history), this.#version);
  }

  /** The same for the usage history, where every hold began under gpu-ledger's eyes. */
  historyAtRest(inDatabase: readonly Json[] = []): void {
    this.#report(intervalsAtRest(this.history, inDatabase), this.#version);
  }

  /** What `/ledger` should show for a node, with nothing reserved. */
  recount(node: string, resource: string): { allocatable: number; held: number; raw: number; free: number } {
    const allocatable = read.allocatable(this.history.get('Node', node), resource);
    const { held, raw } = read.tally(this.history, node, resource);
    return { allocatable, held, raw, free: allocatable - held - raw };
  }

  get #version(): number {
    return this.#times.at(-1)?.version ?? 0;
  }

  *#judge(kind: string, decision: Decision): Iterable<Finding> {
    if (kind === 'Pod' || kind === 'GPUClaim') yield* judgeCalendar(decision, this.#wasKnown(decision));
    if (kind === 'Pod')
      yield* [
        ...judgePod(decision),
        ...judgeLoan(decision, this.#wasKnownToLender(decision), this.#wasLater(decision)),
      ];
    if (kind === 'VirtualMachineInstance') yield* judgeVmi(decision);
    if (kind === 'Workload') yield* judgeRecord(decision);
    if (kind === 'GPUClaimGroup') yield* judgeGrant(decision, this.#wasKnown(decision));
    if (kind !== 'GPUClaim') return;
    yield* judgeMember(decision);
    yield* judgeClaim(decision, this.options.lostGrace ?? 300_000, (...slot) =>
      this.#shortages.get(slot.join()),
    );
    yield* judgeRelease(decision);
    yield* judgeArrival(decision);
    yield* judgeTerm(decision);
  }

  #wasKnown({ horizon }: Decision) {
    return (podUid: string) => (this.#bypassed.get(podUid) ?? 0) <= horizon('Pod');
  }

  /** Whether a pod's Binding overtook this one, having been decided on after it. */
  #wasLater({ after }: Decision) {
    const own = this.#bindings.get(after?.metadata.uid);
    return (podUid: string) => {
      const other = this.#bindings.get(podUid);
      return Boolean(own && other?.leader === own.leader && other.turn > own.turn);
    };
  }

  /** Nothing is withheld for a former leader's loan, so it and the next leader's pods are placed in ignorance. */
  #wasKnownToLender(decision: Decision) {
    const own = this.#bindings.get(decision.after?.metadata.uid);
    return (podUid: string) => {
      const other = this.#bindings.get(podUid);
      const crosses =
        own && other && (other.leader > own.leader || (other.leader < own.leader && other.isLoan));
      return crosses ? other.version <= decision.horizon('Pod') : this.#wasKnown(decision)(podUid);
    };
  }

  *#judgeUnits(decision: Decision, [node, resource]: Slot, takenBefore: number): Iterable<Finding> {
    const { history, horizon, key, after } = decision;
    const now = read.tally(history, node, resource);
    const isHost = read.HOST.includes(resource);
    const names = isHost && after?.kind === 'Pod' ? read.resourcesOf(after) : [resource];
    if (taken(now) <= takenBefore || !names.some((name) => wasClassed(decision, name))) return;
    // A claim that follows its running pod takes the share with it that it was granted.
    if (isHost && after.kind === 'GPUClaim' && isCharged(decision.before) && adopts(decision)) return;
    // So does a booking that starts where it is.
    if (isHost && read.isBooked(decision.before) && decision.before.status.nodeName === node) return;
    const { held, raw } = read.tally(history, node, resource, this.#wasKnown(decision));
    const nodes = history.believable('Node', node, horizon);
    // A node that does not list the resource may serve it through DRA, which we do not count.
    const lacksIt = ({ status }: Json) => !(resource in { ...status?.capacity, ...status?.allocatable });
    if (held === 0 && nodes.some((state) => state && lacksIt(state))) return;
    const most = Math.max(...nodes.map((state) => read.allocatable(state, resource)));
    const kept =
      keptByMoves(decision, node, resource) +
      (this.#isDue(after) ? 0 : keptByGrants(decision, node, resource));
    const overtaken = taken(now) - takenBefore <= unitsOfEndedPod(decision, resource);
    if (held + (overtaken ? 0 : raw) + kept <= most) return;
    const promise = isHost ? 'P9' : after?.kind === 'Pod' && held > 0 ? 'P2' : 'P1';
    yield [
      promise,
      `${key} took ${node} to ${held} held, ${raw} raw and ${kept} moving of ${most} ${resource}`,
    ];
  }

  /** When a card fails after a grant, some of the members that are due on that node can still be written. */
  #isDue(claim: Json): boolean {
    return this.#due.has(claim?.metadata.uid);
  }

  /** An announced move, a grant, a pin and the mark of an eviction cannot be taken back, so what follows from one is judged as of then. */
  #horizonOf({ object, at, horizon: given }: Change, before: Json, after: Json): Horizon {
    const known = given
      ? 0
      : (this.#times.findLast((time) => time.at <= at - (this.options.lag ?? 0))?.version ?? 0);
    const own = given ?? (() => known);
    const move = after?.status?.move;
    const announces = move && JSON.stringify(move) !== JSON.stringify(before?.status?.move);
    if (announces) for (const { uid } of move.members) this.#committed.set(uid, own);
    if (read.annotation(after, 'pinned-to') && !read.annotation(before, 'pinned-to'))
      this.#committed.set(object.metadata.uid, own);
    if (isMarked(after) && !isMarked(before)) this.#committed.set(object.metadata.uid, own);
    const isExtension =
      object.kind === 'GPUClaimGroup' && endOf(after) > endOf(before) && after?.status?.members;
    if (isGrant(before, after) || isExtension)
      for (const { uid } of after.status.members) this.#due.set(uid, own);
    const committed = this.#committed.get(object.metadata.uid) ?? this.#due.get(object.metadata.uid);
    if (before?.status?.move && !move)
      for (const { uid } of before.status.move.members) this.#committed.delete(uid);
    return committed ?? own;
  }

  #slotsOf(before: Json, after: Json): Slot[] {
    const slots = [before, after].flatMap((object): Slot[] => {
      if (object?.kind === 'GPUClaim' && read.holds(object))
        return [
          read.resourceOf(this.history, object),
          ...Object.keys(object.status.allocation?.resources ?? {}),
        ].map((name) => [object.status.nodeName, name]);
      if (object?.kind === 'Node')
        return Object.keys(object.status?.allocatable ?? {}).map((name) => [object.metadata.name, name]);
      return object === after && isBinding(before, after)
        ? [...read.resourcesOf(after), ...read.HOST].map((name) => [after.spec.nodeName, name])
        : [];
    });
    return [...new Map(slots.map((slot) => [slot.join(), slot])).values()];
  }

  /** A relist can hide a recovery between two dips, so a shortage is dated from a node's first. */
  #noteShortage([node, resource]: Slot, at: number, version: number): void {
    const { allocatable, held } = this.recount(node, resource);
    const known = this.#shortages.get([node, resource].join());
    if (held > allocatable)
      this.#shortages.set([node, resource].join(), { since: known?.since ?? at, untilVersion: Infinity });
    else if (known?.untilVersion === Infinity) known.untilVersion = version;
  }

  #report(findings: Iterable<Finding>, version: number): void {
    for (const [promise, message] of findings) this.violations.push({ promise, message, version });
  }
}

/** Judges a whole run, whose changes may have been gathered from several watches in any order. */
export function check(changes: readonly Change[], options?: CheckerOptions): Checker {
  const checker = new Checker(options);
  const versionOf = ({ object }: Change) => Number(object.metadata.resourceVersion);
  for (const change of changes.toSorted((a, b) => versionOf(a) - versionOf(b))) checker.observe(change);
  return checker;
}

const taken = ({ held, raw }: read.Tally) => held + raw;

const isMarked = (pod: Json) =>
  pod?.status?.conditions?.some(({ type }: Json) => type === 'DisruptionTarget');

function isBinding(before: Json, after: Json): boolean {
  return after?.kind === 'Pod' && Boolean(after.spec.nodeName) && !before?.spec.nodeName;
}

/** Only we write a claim's status and its record, take off its finalizer, and sign a Binding or a pin. */
function looksOurs(history: History, before: Json, after: Json): boolean {
  const { kind, status, metadata } = after ?? before ?? {};
  // The namespace controller deletes records too, and may do so before their claims.
  const isSweptUp = () => !after && history.get('Namespace', metadata.namespace)?.metadata.deletionTimestamp;
  if (kind === 'Workload') return status?.kind === 'gpu-claim' && !(before && after) && !isSweptUp();
  if (!before) return false;
  if (kind === 'GPUClaimGroup')
    return Boolean(after) && JSON.stringify(before.status) !== JSON.stringify(status);
  if (kind === 'GPUClaim')
    return after ? JSON.stringify(before.status) !== JSON.stringify(status) : Boolean(metadata.finalizers);
  const signs = (name: string) => !read.annotation(before, name) && Boolean(read.annotation(after, name));
  return kind === 'Pod' && (signs('bound-by') || signs('pinned-to'));
}

function* silentWaits(history: History): Iterable<Finding> {
  for (const claim of history.all('GPUClaim')) {
    const waiting = claim.status?.conditions?.find(({ type }: Json) => type === 'Waiting');
    if (claim.status?.move) yield ['P6', `${keyOf(claim)} announces a move that was never finished`];
    if (read.holds(claim) || claim.metadata.deletionTimestamp || (waiting?.reason && waiting.message))
      continue;
    if (read.isBooked(claim) || read.isExpired(claim)) continue;
    const awaitsItsNode = read.isLost(claim) && claim.status.conditions?.some(({ message }: Json) => message);
    if (!awaitsItsNode && !awaitsScheduler(history, claim))
      yield ['P7', `${keyOf(claim)} is ${claim.status?.phase ?? 'new'}, and does not say why`];
  }
}

/** A template claim that fits is bound with its pod, whose own condition says what the scheduler objects to. */
function awaitsScheduler(history: History, claim: Json): boolean {
  const owner = claim.metadata.ownerReferences?.[0]?.uid;
  const isRefused = (pod: Json) =>
    pod.status?.conditions?.some(({ reason }: Json) => reason === 'Unschedulable');
  return history
    .all('Pod')
    .some((pod) => owner && read.consumerOf(history, pod)?.metadata.uid === owner && isRefused(pod));
}

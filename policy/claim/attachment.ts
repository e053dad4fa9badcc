// Which claims a consumer gets: all that it names, or none.
import type { Claim } from '../model/claim.js';
import type { Cluster, Objects } from '../model/cluster.js';
import { type ClaimRef, type Consumer, refersTo } from '../model/consumer.js';
import { timeText, wholeSecond } from '../model/interval.js';
import { olderFirst } from '../model/objects.js';
import { type Member, memberOf } from '../model/request.js';
import type { Wait, WaitReason } from '../model/wait.js';
import { consumersNaming, isStarting, priorityOf, vmOf } from './consumers.js';
import { startOf } from './terms.js';

export interface Blocker extends Wait {
  /** Whether a watch that lags by a moment would explain it. */
  readonly transient: boolean;
}

export interface ConsumerSet {
  readonly members: readonly Member[];
  readonly blocker: Blocker | undefined;
}

export function consumerSet(cluster: Cluster, consumer: Consumer): ConsumerSet {
  const { claimRefs = [], malformed } = consumer;
  if (malformed !== undefined) return { members: [], blocker: blocker('InvalidClaims', malformed) };
  const blockers = claimRefs.flatMap(
    (ref) => blockerOf(cluster, consumer, ref) ?? outranked(cluster, consumer, ref) ?? [],
  );
  const members = claimRefs.flatMap((ref) => {
    const claim = claimAt(cluster, consumer, ref);
    if (claim && answers(claim, ref, consumer)) return memberOf(claim);
    return ref.template ? { name: ref.name, ...ref.template, claim: undefined, isTemplate: true } : [];
  });
  return { members, blocker: blockers.find(({ transient }) => !transient) ?? blockers[0] };
}

/** Whether a claim is one that the consumer's annotation asks for. */
export function isNamedBy(claim: Claim, consumer: Consumer): boolean {
  return consumer.claimRefs?.some((ref) => answers(claim, ref, consumer)) ?? false;
}

/** A claim that is annotated with a VirtualMachine's name serves no other consumer. A VMI has its VM's name. */
export function isOpenTo({ vm }: Claim, { kind, name }: Consumer): boolean {
  return vm === undefined || (kind === 'vmi' && name === vm);
}

function answers(claim: Claim, { name, template }: ClaimRef, consumer: Consumer): boolean {
  if (claim.name !== name) return false;
  if (!template) return !claim.isTemplate;
  const isAlike = claim.className === template.className && claim.count === template.count;
  return claim.isTemplate && refersTo(claim.owner, consumer) && isAlike;
}

function claimAt({ objects }: Cluster, { namespace }: Consumer, { name }: ClaimRef): Claim | undefined {
  return objects.claims.get(`${namespace}/${name}`);
}

function blocker(reason: WaitReason, message: string, transient = false): Blocker {
  return { reason, message, transient };
}

function blockerOf(cluster: Cluster, consumer: Consumer, ref: ClaimRef): Blocker | undefined {
  const claim = claimAt(cluster, consumer, ref);
  const subject = `GPUClaim ${ref.name}`;
  if (!claim && ref.template) return undefined;
  if (!claim) return blocker('ClaimMissing', `${subject} does not exist. Create it in this namespace.`, true);
  if (!answers(claim, ref, consumer)) return wrongClaim(claim, ref, consumer);
  const outside = outsideTerm(cluster, claim);
  if (outside ?? refersTo(claim.attachedTo, consumer)) return outside;
  if (claim.deleting) return blocker('ClaimInUse', `${subject} is being deleted.`);
  if (!isOpenTo(claim, consumer))
    return blocker(
      'ClaimInUse',
      `${subject} serves VirtualMachine ${claim.vm ?? ''} only, as its annotation says.`,
    );
  if (claim.attachedTo) {
    const { kind, name } = claim.attachedTo;
    const advice =
      consumer.kind === 'pod' && consumer.isReplica
        ? ' A Deployment that uses a claim needs the Recreate strategy, or maxSurge: 0.'
        : '';
    const predecessor = kind === consumer.kind && name === consumer.name;
    const message = `${subject} is attached to ${predecessor ? 'an earlier ' : ''}${kind}/${name}.${advice}`;
    return blocker('ClaimInUse', message, predecessor);
  }
  const vm = consumer.kind === 'pod' && !ref.template ? vmOf(cluster, claim.key) : undefined;
  return vm && blocker('ClaimInUse', `${subject} is kept for VirtualMachine ${vm.name}, which names it.`);
}

function outsideTerm(cluster: Cluster, claim: Claim): Blocker | undefined {
  // Until that is written, an extension may yet be granted.
  if (claim.phase === 'Expired' || (claim.until ?? Infinity) <= cluster.now())
    return blocker(
      'Expired',
      `GPUClaim ${claim.name} has expired. Order another.`,
      claim.phase !== 'Expired',
    );
  const start = startOf(cluster, claim);
  if (start === undefined) return undefined;
  const message = `GPUClaim ${claim.name} starts at ${timeText(start)}, and its consumer then starts too.`;
  return { ...blocker('NotStarted', message), retryOn: start > cluster.now() ? [{ at: start }] : [] };
}

function wrongClaim({ name, owner, isTemplate }: Claim, ref: ClaimRef, consumer: Consumer): Blocker {
  const subject = `GPUClaim ${name}`;
  if (!ref.template)
    return blocker(
      'ClaimInUse',
      `${subject} was made from a claimTemplate, and serves its own consumer only.`,
    );
  if (isTemplate && (!owner || (owner.kind === consumer.kind && owner.name === consumer.name))) {
    const message = `${subject} was made for an earlier ${consumer.kind}/${consumer.name}, and has yet to go.`;
    return blocker('ClaimInUse', message, true);
  }
  const message = `${subject} exists already, and a claimTemplate needs that name. Delete it, or rename the consumer.`;
  return blocker('NameTaken', message);
}

function outranked(cluster: Cluster, consumer: Consumer, ref: ClaimRef): Blocker | undefined {
  if (ref.template || refersTo(claimAt(cluster, consumer, ref)?.attachedTo, consumer)) return undefined;
  const winner = nextConsumerOf(cluster, `${consumer.namespace}/${ref.name}`);
  return winner && winner.uid !== consumer.uid && isAhead(cluster, winner, consumer)
    ? blocker(
        'ClaimInUse',
        `GPUClaim ${ref.name} goes to ${winner.kind}/${winner.name}, which ${priorityOf(cluster, winner) > priorityOf(cluster, consumer) ? 'has a higher priority' : 'asked first'}.`,
      )
    : undefined;
}

function isAhead(cluster: Cluster, a: Consumer, b: Consumer): boolean {
  return (priorityOf(cluster, b) - priorityOf(cluster, a) || olderFirst(a, b)) < 0;
}

interface Answers {
  readonly revision: number;
  readonly second: number;
  readonly winners: Map<string, Consumer | undefined>;
  readonly contends: Map<Consumer, boolean>;
  readonly isBlocked: Map<Consumer, boolean>;
}

/**
 * Every replica of a large Deployment asks about the same claim, and every claim of a large set about the same
 * consumer. So the answers are kept while nothing changes.
 */
const answersByObjects = new WeakMap<Objects, Answers>();

function answersFor(cluster: Cluster): Answers {
  const known = answersByObjects.get(cluster.objects);
  // A start can pass with no object changing.
  const [revision, second] = [cluster.revision(), wholeSecond(cluster.now())];
  if (known?.revision === revision && known.second === second) return known;
  const fresh: Answers = { revision, second, winners: new Map(), contends: new Map(), isBlocked: new Map() };
  answersByObjects.set(cluster.objects, fresh);
  return fresh;
}

function remembered<K, V>(known: Map<K, V>, key: K, workOut: () => V): V {
  if (!known.has(key)) known.set(key, workOut());
  return known.get(key) as V;
}

/** Of the consumers that name a claim and could start, the one of highest priority wins, and then the oldest. */
export function nextConsumerOf(cluster: Cluster, claimKey: string): Consumer | undefined {
  const { winners, contends } = answersFor(cluster);
  const couldStart = (consumer: Consumer): boolean =>
    isStarting(cluster, consumer) &&
    remembered(
      contends,
      consumer,
      () => !consumer.claimRefs?.some((ref) => blockerOf(cluster, consumer, ref)),
    );
  return remembered(winners, claimKey, () => {
    let first: Consumer | undefined;
    for (const consumer of consumersNaming(cluster, claimKey))
      if (!(first && isAhead(cluster, first, consumer)) && couldStart(consumer)) first = consumer;
    return first;
  });
}

export function isBlocked(cluster: Cluster, consumer: Consumer): boolean {
  const workOut = (): boolean => consumerSet(cluster, consumer).blocker !== undefined;
  return remembered(answersFor(cluster).isBlocked, consumer, workOut);
}

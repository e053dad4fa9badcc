// What should have happened by the time that all is quiet. Where a rule leaves room for doubt, this says nothing.
import * as read from '../checker/accounts.js';
import { exceededBudget, isCharged } from '../checker/budgets.js';
import type { Checker } from '../checker/checker.js';
import { type History, keyOf } from '../checker/history.js';
import { isKeptEmpty, mayBorrow, podsOn } from '../checker/loans.js';
import type { Json } from '../support/api/json.js';
import { objection, shortage } from '../support/scheduler/fit.js';
import type { World } from '../support/world.js';
import { earmarkedNodes, unfoundedEarmarks } from './earmarks.js';

const isDeleting = (object: Json) => Boolean(object.metadata.deletionTimestamp);
const isWaiting = (pod: Json) => !pod.spec.nodeName && !read.isFinished(pod) && !isDeleting(pod);
const waitReason = (claim: Json) =>
  claim.status?.conditions?.find(({ type }: Json) => type === 'Waiting')?.reason;
/** A timer that has only just run out gets this long to act. */
const SLACK_MS = 2000;

export class Overdue {
  readonly #history: History;
  readonly #nodes: Json[];
  readonly #now: number;
  readonly #earmarked: ReadonlySet<string>;

  constructor(
    private readonly world: World,
    private readonly checker: Checker,
  ) {
    this.#history = checker.history;
    this.#nodes = this.#history.all('Node');
    this.#earmarked = earmarkedNodes(world);
    this.#now = world.clock.now() - SLACK_MS;
  }

  *list(): Iterable<string> {
    yield* unfoundedEarmarks(this.world, this.#history);
    for (const group of this.#history.all('GPUClaimGroup')) {
      const domain = this.#domainFor(group);
      if (domain !== undefined)
        yield `${keyOf(group)} waits (${waitReason(group)}), though it would fit in ${domain}`;
    }
    for (const pod of this.#history.all('Pod').filter(isWaiting)) {
      const node = this.#nodeFor(pod);
      if (node) yield `pod ${keyOf(pod)} waits, though it could start on ${keyOf(node)}`;
      if (pod.spec.schedulingGates && !this.#isExplained(pod))
        yield `pod ${keyOf(pod)} is gated, and nothing says why`;
    }
    const mayReclaim = this.#history.all('Pod').some((pod) => isWaiting(pod) && pod.spec.priorityClassName);
    for (const node of mayReclaim ? [] : this.#nodes)
      if (node.spec?.taints?.some(({ key }: Json) => key.endsWith('/reclaiming')))
        yield `${keyOf(node)} is tainted, though nobody is taking a share back`;
    for (const claim of this.#history.all('GPUClaim')) {
      const why = this.#leftBehind(claim) ?? this.#unplaced(claim) ?? this.#notGrown(claim);
      if (why)
        yield `${keyOf(claim)} is ${claim.status?.phase} (${waitReason(claim) ?? 'not waiting'}), though ${why}`;
    }
  }

  #domainFor(group: Json): string | undefined {
    const { replicas, count, topologyKey, startsAt } = group.spec;
    const members = Array.from({ length: replicas }, (_, index) =>
      this.#history.get('GPUClaim', `${keyOf(group)}-${index}`),
    );
    const isOwn = (claim: Json) => read.groupsOf(this.#history, claim)?.[0] === group && !isDeleting(claim);
    if (group.status?.phase !== 'Pending' || isDeleting(group) || startsAt || !members.every(isOwn))
      return undefined;
    const hasWishes = ({ spec }: Json) => spec.template?.spec.nodeSelector ?? spec.template?.spec.volumes;
    if (members.some((claim) => read.namersOf(this.#history, claim).some(hasWishes))) return undefined;
    if (!this.#mayPlace(members, true)) return undefined;
    const room = new Map<string, number>();
    for (const node of this.#nodes) {
      const domain = topologyKey ? node.metadata.labels[topologyKey] : 'the fleet';
      const fitting =
        members.findLastIndex((_, index) => this.#hasRoom(node, members.slice(0, index + 1))) + 1;
      if (domain !== undefined) room.set(domain, (room.get(domain) ?? 0) + fitting * count);
    }
    return [...room].find(([, units]) => units >= replicas * count)?.[0];
  }

  /** The scheduler explains every other wait. An event that cannot be written in an outage is dropped. */
  #isExplained(pod: Json): boolean {
    const consumer = read.consumerOf(this.#history, pod);
    const isWarning = ({ type, involvedObject }: Json) =>
      type === 'Warning' && involvedObject.uid === consumer.metadata.uid;
    const wasDropped = this.world.leader!.runtime.logged.some(({ message }) => message === 'event dropped');
    return (
      read.isFinished(consumer) ||
      isDeleting(consumer) ||
      wasDropped ||
      this.#history.all('Event').some(isWarning)
    );
  }

  #nodeFor(pod: Json): Json {
    const consumer = read.consumerOf(this.#history, pod);
    const claims = read.setOf(consumer).map((key) => this.#history.get('GPUClaim', key));
    if (claims.length > 0 && !this.#mayUse(consumer, claims)) return undefined;
    if (this.#hasAccessEnd(pod) || claims.some((claim) => this.#isAhead(claim))) return undefined;
    const lends = (resource: string) =>
      this.#history
        .all('GPUClass')
        .some(({ spec }) => spec.lending && spec.source.devicePlugin.resourceName === resource);
    const mayEvict = !read.isBorrower(pod) && (claims.length > 0 || read.resourcesOf(pod).some(lends));
    return this.#nodes.find((node) => {
      const others = this.#history
        .all('Pod')
        .filter((other) => other !== pod && this.#placeOf(other) === keyOf(node))
        // A borrower would be evicted for it, unless that has outstayed its grace.
        .filter((other) => !mayEvict || !read.isBorrower(other) || isDeleting(other));
      if (objection(this.world.server, pod, node) ?? shortage(pod, node, others)) return false;
      if (read.inMaintenance(node, this.#now)) return false;
      return read.isBorrower(pod) ? this.#couldLend(node, pod) : this.#hasRoom(node, claims, pod);
    });
  }

  /** Of what is free for ever, and of the holds that nothing but a stopped VirtualMachine names. */
  #couldLend(node: Json, pod: Json): boolean {
    const [history, name] = [this.#history, keyOf(node)];
    const claims = history.all('GPUClaim').filter((claim) => claim.status?.nodeName === name);
    if (!mayBorrow(history.get('Namespace', pod.metadata.namespace))) return false;
    if (claims.some((claim) => waitReason(claim) === 'Scheduler')) return false;
    const idle = claims.filter(
      (claim) =>
        claim.status.phase === 'Bound' &&
        claim.status.intervals?.at(-1).state === 'idle' &&
        read.classOf(history, claim).spec.lending &&
        !isKeptEmpty(history, claim) &&
        read.namersOf(history, claim).every(({ kind }) => kind === 'VirtualMachine'),
    );
    const lends = (resource: string) =>
      history
        .all('GPUClass')
        .some(
          (one) =>
            one.spec.lending &&
            read.serves(node, one) &&
            one.spec.source.devicePlugin.resourceName === resource,
        );
    return [...read.resourcesOf(pod), ...read.HOST].every((resource) => {
      const isHost = read.HOST.includes(resource);
      const held = isHost
        ? read.shareOf(history, idle, resource)
        : read.countOf(idle.filter((claim) => read.resourceOf(history, claim) === resource));
      const wanted = read.sum(
        [pod, ...podsOn(history, name).filter(read.isBorrower)].map((one) => read.unitsOf(one, resource)),
      );
      return (isHost || lends(resource)) && wanted <= this.#free(name, resource, pod) + held;
    });
  }

  #hasAccessEnd({ metadata }: Json): boolean {
    return read.annotation(this.#history.get('Namespace', metadata.namespace), 'access-until') !== undefined;
  }

  #isAhead(claim: Json): boolean {
    return read.isBooked(claim) || Date.parse(claim.spec.startsAt) > this.#now;
  }

  /** Only growth in place, of a claim with no share of the host, is required. */
  #notGrown(claim: Json): string | undefined {
    const more = claim.spec.count - read.countOf([claim]);
    if (more <= 0 || !read.holds(claim) || isDeleting(claim) || !this.#mayPlace([claim])) return undefined;
    const [node, gpuClass] = [
      this.#history.get('Node', claim.status.nodeName),
      read.classOf(this.#history, claim),
    ];
    const isPlain = this.#history.all('ResourceQuota').length + this.#history.all('HelmRelease').length === 0;
    if (!isPlain || gpuClass.spec.perUnit || claim.status.allocation.resources || claim.status.lastRun)
      return undefined;
    if (read.namersOf(this.#history, claim).length > 0 || !this.#hasRoom(node, [claim])) return undefined;
    const fits = this.#free(keyOf(node), read.resourceOf(this.#history, claim)) >= more;
    return fits ? `${keyOf(node)} has room for it to grow` : undefined;
  }

  #mayUse(consumer: Json, claims: Json[]): boolean {
    if (!this.#history.living(consumer.metadata.uid) || read.isFinished(consumer) || isDeleting(consumer))
      return false;
    const isFree = (claim: Json) => {
      const holder = claim.status?.attachedTo?.uid ?? consumer.metadata.uid;
      const rivals = read
        .namersOf(this.#history, claim)
        .filter((namer) => namer.kind !== 'VirtualMachineInstance' || namer !== consumer);
      const isRival = (namer: Json) =>
        namer.kind === 'VirtualMachine'
          ? consumer.kind === 'Pod'
          : namer !== consumer && read.consumerOf(this.#history, namer) === namer && !read.isFinished(namer);
      const only = read.annotation(claim, 'vm');
      return (
        holder === consumer.metadata.uid &&
        (!only || (consumer.kind !== 'Pod' && consumer.metadata.name === only)) &&
        !isDeleting(claim) &&
        (read.holds(claim) && claim.status.attachedTo ? true : !rivals.some(isRival))
      );
    };
    return claims.every((claim) => claim && isFree(claim)) && this.#mayPlace(claims);
  }

  #mayPlace(claims: Json[], asGroup = false): boolean {
    const isHindered = (claim: Json) => {
      const gpuClass = this.#history.get('GPUClass', claim.spec.className);
      const stays =
        gpuClass?.spec.onCordon === 'Stay' &&
        this.#history.get('Node', claim.status?.nodeName)?.spec.unschedulable;
      const isKept = read.inMaintenance(this.#history.get('Node', claim.status?.nodeName), this.#now);
      const adopts = read.annotation(claim, 'adopt') && !isCharged(claim);
      const isOver = read.isExpired(claim) || (!isCharged(claim) && this.#hasAccessEnd(claim));
      return (
        isOver ||
        (!asGroup && read.groupsOf(this.#history, claim)?.some((group) => !group?.status?.members)) ||
        !gpuClass ||
        isDeleting(gpuClass) ||
        stays ||
        isKept ||
        adopts ||
        waitReason(claim) === 'NodeRejected'
      );
    };
    const orders = claims.filter((claim) => !isCharged(claim));
    return (
      !claims.some(isHindered) &&
      (orders.length === 0 || !exceededBudget(this.#history, orders, () => Infinity))
    );
  }

  /** Whether the claims, and what they leave uncovered of the pod, fit on the node. */
  #hasRoom(node: Json, claims: Json[], pod?: Json): boolean {
    const name = keyOf(node);
    const welcomes = (claim: Json) =>
      read.isEligible(node, read.classOf(this.#history, claim), this.#now) &&
      read.hasLabels(node, claim.spec.nodeSelector) &&
      read.hasLabels(node, read.domainOf(read.groupsOf(this.#history, claim)?.[0])) &&
      (pod || read.hasLabels(node, claim.status?.lastRun?.nodeSelector)) &&
      !claim.status?.rejectedNodes?.some(({ nodeName }: Json) => nodeName === name);
    const resources = [
      ...claims.map((claim) => read.resourceOf(this.#history, claim)),
      ...(pod ? read.resourcesOf(pod) : []),
    ];
    const isOwner = pod && claims.length > 0 && claims.every(isCharged);
    const takesRaw = () =>
      resources.some(
        (one) =>
          read.unitsOf(pod, one) >
          read.countOf(claims.filter((claim) => read.resourceOf(this.#history, claim) === one)),
      );
    return (
      (!this.#earmarked.has(name) || (isOwner && !takesRaw())) &&
      claims.every(welcomes) &&
      read.HOST.every((resource) => this.#hasHostRoom(name, resource, claims, pod)) &&
      resources.every((resource) => {
        const own = claims.filter((claim) => read.resourceOf(this.#history, claim) === resource);
        const here = read.countOf(own.filter((claim) => read.holds(claim) && claim.status.nodeName === name));
        return (
          Math.max(read.countOf(own), pod ? read.unitsOf(pod, resource) : 0) - here <=
          this.#free(name, resource, pod)
        );
      })
    );
  }

  #hasHostRoom(node: string, resource: string, claims: Json[], pod?: Json): boolean {
    const here = claims.filter((claim) => read.holds(claim) && claim.status.nodeName === node);
    const wanted = Math.max(
      read.shareOf(this.#history, claims, resource),
      ...(pod
        ? [read.unitsOf(pod, resource)]
        : claims.map(({ status }) => read.amount(status?.lastRun?.requests, resource))),
    );
    return (
      wanted === 0 || wanted - read.shareOf(this.#history, here, resource) <= this.#free(node, resource, pod)
    );
  }

  /** Less what pinned and nominated pods may have reserved, and every booking, whenever it is. */
  #free(node: string, resource: string, except?: Json): number {
    const expected = this.#history
      .all('Pod')
      .filter((pod) => pod !== except && !pod.spec.nodeName && this.#placeOf(pod) === node);
    const bookings = this.#history
      .all('GPUClaim')
      .filter((claim) => read.isBooked(claim) && claim.status.nodeName === node);
    const booked = read.HOST.includes(resource)
      ? read.shareOf(this.#history, bookings, resource)
      : read.countOf(bookings);
    return (
      this.checker.recount(node, resource).free -
      booked -
      read.sum(expected.map((pod) => read.unitsOf(pod, resource)))
    );
  }

  #placeOf(pod: Json): string | undefined {
    if (read.isFinished(pod)) return undefined;
    return pod.spec.nodeName ?? read.annotation(pod, 'pinned-to') ?? pod.status?.nominatedNodeName;
  }

  #leftBehind(claim: Json): string | undefined {
    const { attachedTo, nodeName } = claim.status ?? {};
    const users = [
      attachedTo?.uid,
      attachedTo?.podUID,
      ...(read.isTemplate(claim) ? [claim.metadata.ownerReferences?.[0]?.uid] : []),
    ];
    if (users.map((uid) => this.#history.living(uid)).some((user) => user && !read.isFinished(user)))
      return undefined;
    if (claim.status?.phase === 'Attached') return 'its consumer and pod have ended';
    const isOrphan = read.groupsOf(this.#history, claim)?.some((group) => !group);
    if (isDeleting(claim) || read.isTemplate(claim) || isOrphan)
      return 'nothing uses it, and it should be gone';
    if (read.holds(claim) && !this.#history.get('Node', nodeName) && !this.#isMassFailure())
      return `${nodeName} is gone`;
    return undefined;
  }

  /** For a claim that nothing names, or only one stopped VirtualMachine with no wishes. */
  #unplaced(claim: Json): string | undefined {
    const claims = this.#idleSetOf(claim);
    if (read.isBooked(claim) || (claims?.length !== 1 && claims?.some((one) => this.#isAhead(one))))
      return undefined;
    if (!claims || !this.#mayPlace(claims) || (isCharged(claim) && this.#isMassFailure())) return undefined;
    const home = this.#history.get('Node', claim.status?.nodeName);
    const isWhole = claims.every(
      (member) => read.holds(member) && member.status.nodeName === claim.status?.nodeName,
    );
    if (read.holds(claim) && !(isWhole && home?.spec.unschedulable && read.isReady(home))) return undefined;
    const node = this.#nodes.find((candidate) => this.#hasRoom(candidate, claims));
    if (node) return `${keyOf(node)} has room`;
    return claims.length === 1 && !isCharged(claim) ? this.#roomByOneMove(claim) : undefined;
  }

  #idleSetOf(claim: Json): Json[] | undefined {
    const [vm, ...others] = read.namersOf(this.#history, claim);
    const { nodeSelector, volumes } = vm?.spec.template?.spec ?? {};
    if (others.length > 0 || (vm && (vm.kind !== 'VirtualMachine' || nodeSelector || volumes)))
      return undefined;
    const claims = vm ? read.setOf(vm).map((key) => this.#history.get('GPUClaim', key)) : [claim];
    const isIdle = (member: Json) =>
      member &&
      !isDeleting(member) &&
      !read.isTemplate(member) &&
      !member.status?.attachedTo &&
      !read.annotation(member, 'vm') &&
      !member.status?.lastRun?.volumes &&
      !this.#wasEdited(vm, member) &&
      read.namersOf(this.#history, member).length <= 1;
    return claims.every(isIdle) ? claims : undefined;
  }

  #wasEdited(vm: Json, claim: Json): boolean {
    const domains = this.#history
      .states('VirtualMachine', vm ? keyOf(vm) : '')
      .flatMap(({ object }) => object?.spec.template.spec ?? []);
    return Boolean(claim.status?.lastRun) && new Set(domains.map((spec) => JSON.stringify(spec))).size > 1;
  }

  #roomByOneMove(order: Json): string | undefined {
    if (this.#isMassFailure() || this.#history.all('GPUClaim').some(read.isBooked)) return undefined;
    if (order.spec.startsAt || read.isMember(order) || this.#earmarked.size > 0) return undefined;
    const gpuClass = read.classOf(this.#history, order);
    if (gpuClass.spec.onCordon === 'Stay') return undefined;
    for (const hold of this.#history.all('GPUClaim')) {
      if (hold.status?.phase !== 'Bound' || hold.spec.className !== order.spec.className) continue;
      const home = this.#history.get('Node', hold.status.nodeName);
      if (this.#idleSetOf(hold)?.length !== 1 || !read.isEligible(home, gpuClass, this.#now)) continue;
      const [owner] = read.namersOf(this.#history, hold);
      if (owner && hold.status.lastRun?.consumer !== `vm/${owner.metadata.name}`) continue;
      if (!read.hasLabels(home, order.spec.nodeSelector) || !this.#hasHostRoom(keyOf(home), 'cpu', [order]))
        continue;
      if (
        this.#free(keyOf(home), read.resourceOf(this.#history, order)) + read.countOf([hold]) <
        order.spec.count
      )
        continue;
      const refuge = this.#nodes.find((node) => node !== home && this.#hasRoom(node, [hold]));
      if (refuge) return `moving ${keyOf(hold)} to ${keyOf(refuge)} would make room on ${keyOf(home)}`;
    }
    return undefined;
  }

  #isMassFailure(): boolean {
    const classes = this.#history.all('GPUClass');
    const offers = (node: Json, { spec }: Json) =>
      read.hasLabels(node, spec.nodeSelector) &&
      node.status.allocatable[spec.source.devicePlugin.resourceName] !== '0';
    return (
      this.#nodes.filter((node) => !read.isReady(node) || !classes.every((one) => offers(node, one)))
        .length >= 3
    );
  }
}

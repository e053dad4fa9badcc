import type { Verbs } from '../../../policy/model/verbs.js';
import { NODES, PODS } from '../../../src/api/kinds.js';
import type { Pod } from '../../../src/api/objects.js';
import { keyOf } from '../../../src/kube/objects.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { copy, type Json } from '../api/json.js';
import { isFinished, withCondition } from '../api/rules.js';
import type { ApiServer } from '../api/server.js';
import { objection, priorityOf, requestsOf, shortage, victimsOn } from './fit.js';
import { SchedulingQueue, type Waiting } from './queue.js';

export interface SchedulerOptions {
  /** Gives undefined while the extender is down. Without it, this is the stock scheduler. */
  readonly extender?: (() => Verbs<Pod> | undefined) | undefined;
  /** By default, every extended resource. */
  readonly managedResources?: readonly string[] | undefined;
  /** Breaks ties between nodes; by default the first wins. */
  readonly random?: () => number;
}

/** What happens between choosing a node and binding to it. */
export interface BindPlan {
  readonly delay: number;
  /** The bind is never sent, as when a volume cannot be bound; or it is sent again this much later. */
  readonly mishap?: 'never' | { readonly againAfter: number };
}

/** One scheduling cycle's result. */
export interface Attempt {
  readonly key: string;
  readonly at: number;
  readonly priority: number;
  readonly node?: string;
  readonly message?: string;
  /** How many pods it preempted. */
  readonly evicted?: number;
}

const HTTP_TIMEOUT_MS = 5000;
const UNREACHABLE = 'the extender: connection refused';
const nameOf = (node: Json): string => node.metadata.name;

/** A model of kube-scheduler: what an extender can notice of it. Its cache never lags. */
export class Scheduler {
  readonly attempts: Attempt[] = [];
  /** Every bind that the extender refused, or did not answer. */
  readonly failedBinds: Attempt[] = [];
  planBind: () => BindPlan = () => ({ delay: 1 });
  readonly #queue: SchedulingQueue;
  #paused = false;
  #crashes = 0;

  constructor(
    private readonly server: ApiServer,
    private readonly options: SchedulerOptions = {},
  ) {
    this.#queue = new SchedulingQueue(server, ({ notBefore }) => {
      server.clock.after(notBefore - server.clock.monotonic(), () => this.#paused || this.cycle());
    });
  }

  /** Until the returned function is called, only `cycle` schedules. */
  pause(): () => void {
    this.#paused = true;
    return () => {
      this.#paused = false;
      while (this.cycle());
    };
  }

  /** Like `pause`, but it also forgets its binds under way, and so writes nothing about how they end. */
  crash(): () => void {
    this.#crashes++;
    return this.pause();
  }

  /** Tries the next pod, if one is due. */
  cycle(): Attempt | undefined {
    const waiting = this.#queue.next();
    if (!waiting) return undefined;
    const { key } = waiting;
    const priority = this.server.get(PODS, key).spec?.priority ?? 0;
    const attempt = { key, at: this.server.clock.now(), priority, ...this.#schedule(waiting) };
    this.attempts.push(attempt);
    return attempt;
  }

  /** What the real one does every five minutes. This one does it only when told. */
  retryRefused(): void {
    this.#queue.retryRefused();
  }

  #schedule(waiting: Waiting): Omit<Attempt, 'key' | 'at' | 'priority'> {
    const pod: Json = this.server.get(PODS, waiting.key);
    const nodes = this.server.list(NODES);
    const nominated = nodes.filter((node) => nameOf(node) === pod.status?.nominatedNodeName);
    let found = this.#filter(pod, nominated);
    if (found.passed.length === 0) found = this.#filter(pod, nodes);
    if (found.error) {
      this.#fail(waiting, 'SchedulerError', found.error, pod.status?.nominatedNodeName);
      return { message: found.error };
    }
    if (found.passed.length === 0) {
      const message = `0/${nodes.length} nodes are available: ${tally([...found.refused.values()])}.`;
      const full = nodes.filter((node) => found.refused.get(nameOf(node))?.startsWith('Insufficient'));
      const { node, victims } = this.#preempt(pod, full);
      this.#fail(waiting, 'Unschedulable', message, node);
      for (const victim of victims) this.#write(() => this.server.delete(PODS, keyOf(victim.metadata)));
      return victims.length > 0 ? { message, evicted: victims.length } : { message };
    }
    const node = this.#best(pod, found.passed);
    Object.assign(waiting, { state: 'binding', node });
    const plan = this.planBind();
    this.server.clock.after(plan.delay, () => this.#bind(waiting, pod, node, plan));
    return { node };
  }

  #filter(
    pod: Json,
    nodes: Json[],
  ): { passed: readonly string[]; refused: Map<string, string>; error?: string } {
    const refused = new Map<string, string>();
    for (const node of nodes) {
      const why = objection(this.server, pod, node) ?? shortage(pod, node, this.#occupants(node, pod));
      if (why) refused.set(nameOf(node), why);
    }
    const offered = nodes.map(nameOf).filter((name) => !refused.has(name));
    if (offered.length === 0 || !this.#asksExtender(pod)) return { passed: offered, refused };
    const answer = this.options.extender?.()?.filter(copy(pod), offered) ?? { error: UNREACHABLE };
    if ('error' in answer) return { passed: [], refused, error: answer.error };
    const stranger = answer.passed.find((name) => !offered.includes(name));
    if (stranger) throw new Error(`the extender passed ${stranger}, which it was not offered`);
    return { passed: answer.passed, refused: new Map([...refused, ...answer.refused]) };
  }

  /** The emptiest node, unless the extender's score, at weight 10, says otherwise. */
  #best(pod: Json, passed: readonly string[]): string {
    if (passed.length === 1) return passed[0]!;
    const scores = this.#asksExtender(pod) ? this.options.extender?.()?.prioritize(copy(pod), passed) : [];
    const scored = passed.map((name) => {
      const emptiness = 99 / (1 + this.#occupants(this.server.get(NODES, name), pod).length);
      const extended = 100 * (scores?.find(({ node }) => node === name)?.score ?? 0);
      return { name, score: emptiness + extended + (this.options.random?.() ?? 0) / 10 };
    });
    return scored.reduce((best, next) => (next.score > best.score ? next : best)).name;
  }

  #preempt(pod: Json, full: Json[]): { node?: string | undefined; victims: Json[] } {
    const none = { victims: [] };
    if (pod.spec.preemptionPolicy === 'Never') return none;
    const nominated = full.find((node) => nameOf(node) === pod.status?.nominatedNodeName);
    const isDying = (other: Json) => other.metadata.deletionTimestamp && priorityOf(other) < priorityOf(pod);
    if (nominated && this.#occupants(nominated, pod).some(isDying))
      return { node: nameOf(nominated), victims: [] };

    let candidates = full
      .map((node) => ({ node: nameOf(node), victims: victimsOn(pod, node, this.#occupants(node, pod)) }))
      .filter(({ victims }) => victims.length > 0);
    if (candidates.length > 0 && this.#asksExtender(pod)) {
      const uids = new Map(candidates.map(({ node, victims }) => [node, victims.map((v) => v.metadata.uid)]));
      const kept = this.options.extender?.()?.preempt(copy(pod), uids) ?? [];
      const podOn = (node: string, uid: string) =>
        this.server.list(PODS).find(({ metadata, spec }) => metadata?.uid === uid && spec?.nodeName === node);
      candidates = [...kept].map(([node, chosen]) => ({
        node,
        victims: chosen.map((uid) => podOn(node, uid)),
      }));
      // A victim that it does not know on that node fails the whole attempt.
      const hasFailed = candidates.some(({ victims }) => victims.includes(undefined));
      // A nomination is cleared only if the scheduler finds no candidate itself.
      if (hasFailed || candidates.length === 0) return { node: pod.status?.nominatedNodeName, victims: [] };
    }
    return candidates.sort((a, b) => a.victims.length - b.victims.length)[0] ?? none;
  }

  #bind(waiting: Waiting, pod: Json, node: string, { mishap }: BindPlan): void {
    const isCurrent = () => this.#queue.get(waiting.key) === waiting;
    const crashes = this.#crashes;
    let answered = false;
    const answer = (refusal: string | undefined) => {
      if (answered) return;
      answered = true;
      if (crashes !== this.#crashes) {
        if (isCurrent()) this.#queue.fail(waiting, 'queued');
        // A restarted scheduler has assumed nothing, so nothing may stay refused on this pod's account.
        return this.#queue.retryRefused();
      }
      if (refusal === undefined) return this.#requireBound(waiting, node);
      this.failedBinds.push({ key: waiting.key, at: this.server.clock.now(), node, message: refusal });
      if (isCurrent()) this.#fail(waiting, 'SchedulerError', `binding rejected: ${refusal}`, undefined);
      // Forgetting an assumed pod counts as the deletion of a bound one.
      this.#queue.retryRefused();
    };
    if (mishap === 'never') return answer('its volumes could not be bound');
    if (!this.#asksExtender(pod)) {
      if (isCurrent()) this.#write(() => this.server.bind(PODS, waiting.key, { target: { name: node } }));
      return;
    }
    const { namespace, name, uid } = pod.metadata;
    const send = () =>
      this.options.extender?.()?.bind({ namespace, name, uid, node }) ?? Promise.resolve(UNREACHABLE);
    this.server.clock.after(HTTP_TIMEOUT_MS, () => answer('the extender: timed out'));
    void send().then((refusal) => this.server.clock.after(0, () => answer(refusal)));
    if (mishap) this.server.clock.after(mishap.againAfter, () => void send());
  }

  #requireBound({ key, uid }: Waiting, node: string): void {
    const pod = this.server.find(PODS, key);
    if (pod?.metadata?.uid !== uid || pod.spec?.nodeName === node) return;
    throw new Error(`the extender said that it bound ${key} to ${node}, but did not`);
  }

  #fail(waiting: Waiting, reason: string, message: string, nominatedNodeName: string | undefined): void {
    const { status }: Json = this.server.get(PODS, waiting.key);
    const before = status?.conditions?.find(({ type }: Json) => type === 'PodScheduled');
    // A gated pod's condition has no time, and the time changes only with the condition's status.
    const lastTransitionTime = before?.lastTransitionTime ?? timestamp(this.server.clock.now());
    const condition = { type: 'PodScheduled', status: 'False', reason, message, lastTransitionTime };
    const conditions = withCondition(status?.conditions, condition);
    const patch = { status: { conditions, nominatedNodeName: nominatedNodeName ?? null } };
    this.#write(() => this.server.patch(PODS, waiting.key, patch, 'status'));
    if (status?.nominatedNodeName && status.nominatedNodeName !== nominatedNodeName)
      this.#queue.retryRefused();
    this.#queue.fail(waiting, reason === 'Unschedulable' ? 'refused' : 'queued');
  }

  /** The pods that are bound to a node, assumed on it, or nominated for it with no lower priority. */
  #occupants(node: Json, pod: Json): Json[] {
    return this.server.list(PODS).filter((other: Json) => {
      if (other === pod || isFinished(other)) return false;
      const place = other.spec.nodeName ?? this.#queue.get(keyOf(other.metadata))?.node;
      const nominated = priorityOf(other) >= priorityOf(pod) ? other.status?.nominatedNodeName : undefined;
      return (place ?? nominated) === nameOf(node);
    });
  }

  #asksExtender(pod: Json): boolean {
    const { extender, managedResources } = this.options;
    const isManaged = (resource: string) => managedResources?.includes(resource) ?? resource.includes('/');
    return extender !== undefined && Object.keys(requestsOf(pod)).some(isManaged);
  }

  #write(act: () => void): void {
    this.server.as('kube-scheduler', act);
  }
}

function tally(reasons: string[]): string {
  const counted = [...new Set(reasons)].map(
    (reason) => `${reasons.filter((r) => r === reason).length} ${reason}`,
  );
  return counted.sort().join(', ');
}

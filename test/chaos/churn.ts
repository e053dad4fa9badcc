import { setTimeout as pause } from 'node:timers/promises';
import { quotaKey, SCHEDULING_GATE } from '../../src/api/keys.js';
import { GPU_CLASSES, NAMESPACES, NODES, PODS, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { hasStatus, type KubeApi, unlessMissing } from '../../src/kube/api.js';
import * as build from '../../src/sandbox/builders.js';
import { createAll, kindOf } from '../../src/sandbox/create.js';
import type { Json } from '../support/api/json.js';
import type { Dice } from '../support/random.js';
import type { Observer } from './observer.js';
import { GATED } from './rig.js';

const NODE_NAMES = ['n0', 'n1', 'n2', 'n3', 'n4', 'n5'];
const [OPEN, CAPPED] = ['open', 'capped'];
/** With about three GPUs each, those that do not borrow want a little more than there is. */
const MOST_JOBS = 34;
const STEP_MS = 120;

const LENDING = { afterIdle: '1s', notice: '2s' };

const RACK = 'example.com/rack';

/** Standing claims and their one consumer, a group and a pod for each member, a raw pod, or a borrower. */
interface Job {
  readonly claims: readonly Json[];
  readonly consumers: readonly Json[];
  running: boolean;
}

/** The nodes of a list take turns between two racks. */
const nodeInRack = (name: string, index: number) =>
  build.node(name, 8, { labels: { [RACK]: `rack-${index % 2}` } });

/**
 * Tenants who order, borrow, start, stop, delete and leave, and an operator who cordons, removes, budgets, earmarks
 * and lends.
 */
export class Churn {
  steps = 0;
  #serial = 0;
  /** The namespace of the tenant that leaves next. */
  #passing = 'passing';
  #jobs: Job[] = [];

  constructor(
    private readonly api: KubeApi,
    private readonly observer: Observer,
    private readonly dice: Dice,
  ) {}

  async setUp(): Promise<void> {
    const nodes = NODE_NAMES.map(nodeInRack);
    const tenants = [OPEN, CAPPED, this.#passing].map((name) => build.namespace(name, build.MAY_BORROW));
    await createAll(
      this.api,
      build.gpuClass(build.DEFAULT_CLASS, { reserveAfter: '2s', lending: LENDING }),
      ...nodes,
      ...tenants,
      build.quota(CAPPED, { [quotaKey('total')]: '12' }),
    );
    while (this.#jobs.length < MOST_JOBS / 2) await this.#addJob();
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const step = this.dice.weighted<() => Promise<unknown>>([
        [30, () => (this.#jobs.length < MOST_JOBS ? this.#addJob() : this.#endJob())],
        [14, () => this.#endJob()],
        [44, () => this.#toggle(this.dice.pick(this.#jobs))],
        [6, () => this.#cordon(this.dice.pick(NODE_NAMES), this.dice.chance(0.3))],
        [1, () => this.#removeNode(this.dice.pick(NODE_NAMES))],
        [3, () => this.#restoreNodes()],
        [1, () => this.#leave()],
        [2, () => this.#budget(this.dice.between(4, 20))],
        [1, () => this.#reserveAfter(this.dice.pick(['1s', '5s', null]))],
        [1, () => this.#lend(this.dice.chance(0.8) ? LENDING : null)],
        [3, () => this.#keepEmpty(this.dice.pick(this.#jobs), this.dice.chance(0.5))],
      ]);
      await Promise.all([step(), pause(STEP_MS)]);
      this.steps++;
    }
  }

  /** Leaves the cluster whole, and about full. No pod ends after this, so an earmark would keep GPUs empty for good. */
  async mend(): Promise<void> {
    await this.#reserveAfter(null);
    await this.#lend(LENDING);
    await this.#restoreNodes();
    for (const name of NODE_NAMES) await this.#cordon(name, false);
  }

  /** After this everything fits: no job needs more than one node, or two of a rack. */
  async makeRoomForAll(): Promise<void> {
    await this.#budget(1000);
    await createAll(this.api, ...this.#jobs.map((_job, i) => nodeInRack(`spare-${i}`, i)));
  }

  async endAll(): Promise<void> {
    while (this.#jobs.length > 0) await this.#endJob();
  }

  async #addJob(): Promise<void> {
    const job = this.#newJob();
    this.#jobs.push(job);
    // GitOps applies things in any order.
    if (this.dice.chance(0.3)) await this.#toggle(job);
    await createAll(this.api, ...job.claims);
  }

  #newJob(): Job {
    const { dice } = this;
    const namespace = dice.weighted([
      [45, OPEN],
      [30, CAPPED],
      [25, this.#passing],
    ]);
    const shape = dice.pick(['raw', 'pod', 'pod', 'vm', 'vm', 'group', 'borrower', 'borrower'] as const);
    if (shape === 'borrower') return this.#newBorrower(namespace);
    if (shape === 'group') return this.#newGroup(namespace);
    if (shape === 'raw') {
      return {
        claims: [],
        consumers: [build.pod(`raw-${this.#serial++}`, { namespace, gpus: dice.between(1, 3) })],
        running: false,
      };
    }
    const gated = dice.chance(0.3);
    const name = `${gated ? GATED : ''}${shape}-${this.#serial++}`;
    const claims = Array.from({ length: dice.pick([0, 1, 1, 2]) }, (_, i) =>
      build.claim(`${name}-${i}`, dice.between(1, 3), { namespace }),
    );
    const templateUnits = claims.length === 0 || dice.chance(0.2) ? dice.between(1, 2) : 0;
    const options = {
      namespace,
      gpus: claims.reduce((sum, { spec }) => sum + spec.count, templateUnits),
      claims: [
        ...claims.map(({ metadata }) => metadata!.name!),
        ...(templateUnits ? [build.template(templateUnits)] : []),
      ],
    };
    const spec = gated ? { schedulingGates: [{ name: SCHEDULING_GATE }] } : {};
    return {
      claims,
      consumers: [shape === 'vm' ? build.vm(name, options) : build.pod(name, { ...options, spec })],
      running: false,
    };
  }

  /** A VM comes back by itself after an eviction, and a pod when its job is next started. */
  #newBorrower(namespace: string): Job {
    const options = { namespace, gpus: this.dice.between(1, 4), ...build.BORROWING };
    const make = this.dice.pick([build.pod, build.vm]);
    return { claims: [], consumers: [make(`borrower-${this.#serial++}`, options)], running: false };
  }

  #newGroup(namespace: string): Job {
    const { dice } = this;
    const [name, replicas, gpus] = [`group-${this.#serial++}`, dice.between(2, 3), dice.between(1, 3)];
    const topologyKey = dice.chance(0.7) ? RACK : undefined;
    const members = Array.from({ length: replicas }, (_, index) => `${name}-${index}`);
    return {
      claims: [build.group(name, replicas, gpus, { namespace, topologyKey })],
      consumers: members.map((member) => build.pod(member, { namespace, gpus, claims: [member] })),
      running: false,
    };
  }

  async #endJob(): Promise<void> {
    const [job] = this.#jobs.splice(this.dice.between(0, this.#jobs.length - 1), 1);
    if (!job) return;
    const objects = [...job.consumers, ...job.claims];
    for (const object of this.dice.chance(0.5) ? objects : objects.reverse()) await this.#delete(object);
  }

  /** Kubernetes' namespace controller ends its jobs. Another tenant takes its place. */
  async #leave(): Promise<void> {
    const name = this.#passing;
    this.#jobs = this.#jobs.filter(({ consumers }) => consumers[0].metadata.namespace !== name);
    this.#passing = `passing-${this.#serial++}`;
    await this.api.delete(NAMESPACES, { name });
    await createAll(this.api, build.namespace(this.#passing, build.MAY_BORROW));
  }

  /** A consumer comes back under its old name, as a VMI does. */
  async #toggle(job: Job | undefined): Promise<void> {
    if (!job) return;
    job.running = !job.running;
    for (const consumer of job.consumers)
      await (job.running ? this.#createUnlessThere(consumer) : this.#delete(consumer));
  }

  async #cordon(name: string, unschedulable: boolean): Promise<void> {
    await unlessMissing(this.api.patch(NODES, { name }, { spec: { unschedulable } }));
  }

  /** Its pods follow, as Kubernetes' pod collector would see to. */
  async #removeNode(name: string): Promise<void> {
    await unlessMissing(this.api.delete(NODES, { name }));
    for (const pod of this.observer.all(PODS))
      if (pod.spec.nodeName === name) await this.#delete({ ...pod, apiVersion: 'v1' });
  }

  async #restoreNodes(): Promise<void> {
    for (const node of NODE_NAMES.map(nodeInRack)) await this.#createUnlessThere(node);
  }

  #reserveAfter(reserveAfter: string | null): Promise<unknown> {
    return this.api.patch(GPU_CLASSES, { name: build.DEFAULT_CLASS }, { spec: { reserveAfter } });
  }

  #lend(lending: typeof LENDING | null): Promise<unknown> {
    return this.api.patch(GPU_CLASSES, { name: build.DEFAULT_CLASS }, { spec: { lending } });
  }

  async #keepEmpty(job: Job | undefined, isKept: boolean): Promise<void> {
    for (const claim of job?.claims ?? [])
      await unlessMissing(this.api.patch(kindOf(claim), claim.metadata, { spec: { lend: !isKept } }));
  }

  #budget(units: number): Promise<unknown> {
    const spec = { hard: { [quotaKey('total')]: String(units) } };
    return this.api.patch(RESOURCE_QUOTAS, { namespace: CAPPED, name: 'gpus' }, { spec });
  }

  async #createUnlessThere(object: Json): Promise<void> {
    await createAll(this.api, object).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }

  async #delete(object: Json): Promise<void> {
    await unlessMissing(this.api.delete(kindOf(object), object.metadata));
  }
}

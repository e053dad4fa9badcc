// The language of the case tables: the real core on the in-memory API, with every write checked
// against the promises.
import { afterEach, describe, expect } from '@jest/globals';
import { ANNOTATION, SCHEDULING_GATE } from '../../src/api/keys.js';
import { GPU_CLAIMS, NAMESPACES, NODES, PODS, VMIS, VMS } from '../../src/api/kinds.js';
import type { Kind } from '../../src/kube/objects.js';
import { freeIn } from '../../src/ledger/accounts.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as plain from '../../src/sandbox/builders.js';
import { kindOf } from '../../src/sandbox/create.js';
import { launcherOf } from '../../src/sandbox/stand-ins/launcher.js';
import type { Settings } from '../../policy/model/settings.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Request } from '../support/api/client.js';
import { copy, type Json, mergePatch } from '../support/api/json.js';
import type { Write } from '../support/api/server.js';
import { checked } from '../support/checked.js';
import { World } from '../support/world.js';
import { Consumer } from './consumers.js';
import { Observer } from './observer.js';
import { givenUid, gpuClass, HOUR, LINGER, Thing } from './things.js';

interface Options {
  readonly gate?: boolean;
  readonly extender?: boolean;
  readonly kubeVirt?: boolean;
  readonly collector?: false;
  readonly down?: boolean;
  readonly mayEvict?: boolean;
  readonly schedulerPaused?: boolean;
  readonly unserved?: readonly Kind[];
  readonly settings?: Partial<Settings>;
}

type Part = Thing | Thing[] | Options;

/** gpu-ledger does not run until `world.boot`. */
export const down = { down: true };
/** The case makes and lists a VMI's pods itself. */
export const withoutKubeVirt = { kubeVirt: false };
/** The case calls the verbs itself, until `world.resumeScheduler`. */
export const schedulerPaused = { schedulerPaused: true };
/** For objects whose owners are not part of the case. */
export const withoutCollector = { collector: false } as const;
export const atTheGate = { gate: true, extender: false };
export const unserved = (...kinds: Kind[]) => ({ unserved: kinds });
export const settings = (settings: Partial<Settings>) => ({ settings });

/** Requests, for a fault to meet. */
export const placing = (name: string, node: string) => (request: Request) =>
  request.kind.kind === GPU_CLAIMS.kind && request.name === name && request.body?.status?.nodeName === node;
export const binding = { kind: PODS, subresource: 'binding' };

const running: Case[] = [];
afterEach(async () => {
  for (const world of running.splice(0)) await world.finish();
});

/** A cluster with these things, oldest first, and the classes `l40s` and `h100`, once it has settled. */
export async function given(...parts: Part[]): Promise<Case> {
  const things = parts.flat().filter((part) => part instanceof Thing);
  const options = Object.assign({}, ...parts.flat().filter((part) => !(part instanceof Thing)));
  const world = new Case(new World(options), options, things);
  running.push(world);
  if (!options.down) world.boot();
  await world.settle();
  return world;
}

export function throughBothEntrances(cases: (givenThere: typeof given) => void): void {
  describe('through the extender', () => cases(given));
  describe('through the gate', () => cases((...parts) => given(atTheGate, ...parts)));
}

/** What a case can do. Each asynchronous step ends when the cluster has settled. */
export class Case extends Observer {
  readonly clock;
  readonly scheduler;
  readonly resumeScheduler;
  readonly #checker;
  readonly #errors: Json[] = [];

  constructor(
    readonly cluster: World,
    private readonly options: Options,
    things: Thing[],
  ) {
    super(cluster.server);
    ({ clock: this.clock, scheduler: this.scheduler } = cluster);
    this.resumeScheduler = options.schedulerPaused ? this.scheduler.pause() : undefined;
    this.#checker = checked(cluster);
    for (const thing of [gpuClass('l40s'), gpuClass('h100'), ...things]) this.#put(thing, true);
    this.server.unserve(...(options.unserved ?? []));
  }

  get core() {
    return this.cluster.leader!.core;
  }

  /** gpu-ledger's connection, on which faults are set. */
  get api() {
    return this.cluster.leader!.api;
  }

  /** Starts gpu-ledger, after a `kill -9` if it runs. It sends nothing until time passes. */
  boot() {
    return this.cluster.restart();
  }

  crash() {
    this.cluster.crash();
  }

  /** Crashes gpu-ledger the instant that a matching write has landed, and waits for that. */
  async crashAfter(matches: (write: Write) => unknown) {
    const stop = this.server.onWrite((write) => matches(write) && this.crash());
    await this.clock.until(() => !this.cluster.leader);
    stop();
  }

  settle() {
    return this.cluster.settle();
  }

  async pass(ms: number) {
    await this.clock.advance(ms);
    await this.settle();
  }

  /** Creates or replaces things, and lets no time pass. */
  put(...things: (Thing | Thing[])[]) {
    for (const thing of things.flat()) this.#put(thing, false);
  }

  async apply(...things: (Thing | Thing[])[]) {
    this.put(...things);
    await this.settle();
  }

  start(...consumers: Thing[]) {
    return this.apply(...consumers);
  }

  stop(vm: string) {
    return this.patch(VMS, vm, { spec: { runStrategy: 'Halted' } });
  }

  resume(vm: string) {
    return this.patch(VMS, vm, { spec: { runStrategy: 'Always' } });
  }

  /** A patch of the status goes to that subresource, where the kind has one. */
  edit(kind: Kind, name: string, patch: Json) {
    const subresource = patch.status && kind !== VMIS ? 'status' : undefined;
    this.server.patch(kind, this.find(kind, name).metadata, patch, subresource);
  }

  async patch(kind: Kind, name: string, patch: Json) {
    this.edit(kind, name, patch);
    await this.settle();
  }

  /** Deletes things, and lets no time pass. */
  drop(...things: Thing[]) {
    for (const { kind, object } of things.map((thing) => this.#stored(thing)))
      this.server.delete(kind, object.metadata);
  }

  async remove(...things: Thing[]) {
    this.drop(...things);
    await this.settle();
  }

  letGo(thing: Thing) {
    const { kind, object } = this.#stored(thing);
    const finalizers = object.metadata.finalizers.filter((name: string) => name !== LINGER);
    return this.patch(kind, object.metadata.name, { metadata: { finalizers } });
  }

  /** Enters a pod in its VMI's `activePods`, and lets no time pass. */
  list(pod: string) {
    const { metadata, spec } = this.podOf(pod);
    const status = { phase: 'Scheduling', activePods: { [metadata.uid]: spec.nodeName ?? '' } };
    this.edit(VMIS, metadata.ownerReferences[0].name, { status });
  }

  /** The node that an unbound pod waits for: its pin at the gate, and its claims' node otherwise. */
  sentTo(name: string): string | undefined {
    const pod = this.podOf(name);
    if (pod.spec.nodeName) return `${pod.spec.nodeName}, and bound there`;
    if (this.options.gate) return pod.metadata.annotations[ANNOTATION.pinnedTo];
    const set = this.server.list(GPU_CLAIMS).filter(({ status }) => status?.attachedTo?.vmi === name);
    return [...new Set(set.map(({ status }) => status?.nodeName))].join(' and ');
  }

  filter(name: string, nodes = this.server.list(NODES).map(({ metadata }) => metadata!.name!)): Json {
    return this.core.verbs.filter(copy(this.podOf(name)), nodes);
  }

  /** The answer needs time to pass. */
  sendBind(pod: string, node: string) {
    const { namespace, name, uid } = this.podOf(pod).metadata;
    return this.core.verbs.bind({ namespace, name, uid, node });
  }

  bind(pod: string, node: string) {
    return this.clock.run(this.sendBind(pod, node));
  }

  /** The ledger's own count, for what the API server cannot show. */
  units(node: string, className = 'l40s'): Json {
    const account = this.core.ledger.accounts.get(node, plain.resourceOf(className));
    return { ...account, reserved: account.reserved + account.assumed, free: freeIn(account) };
  }

  /** Any other error in the log fails the case. */
  expectLoggedError(words: RegExp) {
    this.#errors.push({ message: expect.stringMatching(words) });
  }

  async finish() {
    const { leader } = this.cluster;
    await this.settle();
    // Whatever this finds is logged as an error.
    if (leader) await this.clock.run(leader.core.resync());
    if (leader)
      this.#checker.atRest({
        records: !this.options.unserved?.includes(WORKLOADS),
        evicts: this.options.mayEvict !== false,
        now: this.clock.now(),
      });
    const drift = [...(leader?.core.ledger.recount() ?? [])].filter(Boolean);
    this.crash();
    expect([drift, leader?.core.audit.totalDrift ?? 0]).toEqual([[], 0]);
    // Observing gives held units away by design.
    if (this.options.settings?.mode !== 'observe') expect(this.#checker.violations).toEqual([]);
    expect(leader?.runtime.logged.filter(({ level }) => level === 'error') ?? []).toMatchObject(this.#errors);
  }

  #stored(thing: Thing) {
    const built = thing.build(this.server);
    return { kind: kindOf(built), object: this.find(kindOf(built), built.metadata.name) };
  }

  #put(thing: Thing, old: boolean) {
    const object = thing.build(this.server);
    const { name, namespace } = object.metadata;
    const kind = kindOf(object);
    const node = thing instanceof Consumer ? thing.node : undefined;
    if (namespace && !this.find(NAMESPACES, namespace)) this.cluster.seed(plain.namespace(namespace));
    const existing = this.server.find(kind, object.metadata);
    if (existing) {
      const metadata = { finalizers: existing.metadata?.finalizers, ...object.metadata };
      this.server.replace(kind, { ...object, metadata });
      if (object.status) this.server.replace(kind, object, 'status');
      return;
    }
    if (old) {
      object.metadata.uid = givenUid(object.kind, name);
      object.metadata.creationTimestamp = timestamp(this.clock.now() - HOUR + this.server.version * 1000);
    }
    if (node) return this.#putRunning(object, node);
    if (this.options.gate && object.kind === 'Pod' && object.metadata.annotations?.[ANNOTATION.claims]) {
      object.spec.schedulingGates = [...(object.spec.schedulingGates ?? []), { name: SCHEDULING_GATE }];
    }
    if (object.kind === 'Pod' && !old) this.server.create(kind, object);
    else this.server.seed(kind, object);
  }

  #putRunning(object: Json, nodeName: string) {
    const isVmi = object.kind === VMIS.kind;
    const owner = isVmi ? this.server.seed(VMIS, object) : undefined;
    const bound = { spec: { nodeName }, status: { phase: 'Running' } };
    const pod = this.server.seed(PODS, mergePatch(owner ? launcherOf(owner) : object, bound));
    const { name, uid, annotations } = (owner ?? pod).metadata;
    const podUID = pod.metadata.uid;
    if (isVmi)
      this.edit(VMIS, name, { status: { phase: 'Running', nodeName, activePods: { [podUID]: nodeName } } });
    for (const { claim } of JSON.parse(annotations?.[ANNOTATION.claims] ?? '[]')) {
      const status = this.claim(claim);
      if (status?.nodeName !== nodeName) continue;
      const attachedTo = { [isVmi ? 'vmi' : 'pod']: name, uid, podUID };
      this.edit(GPU_CLAIMS, claim, {
        status: { phase: status.phase === 'Lost' ? 'Lost' : 'Attached', attachedTo },
      });
    }
  }
}

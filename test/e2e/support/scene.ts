import { expect } from '@jest/globals';
import {
  GPU_CLAIM_GROUPS,
  GPU_CLAIMS,
  GPU_CLASSES,
  namespacedKind,
  NODES,
  PODS,
  VMIS,
  VMS,
} from '../../../src/api/kinds.js';
import type { GpuClassObject, Pod } from '../../../src/api/objects.js';
import { listAll, unlessMissing } from '../../../src/kube/api.js';
import type { KubeObject } from '../../../src/kube/objects.js';
import * as build from '../../../src/sandbox/builders.js';
import { WORKLOADS } from '../../../src/usage/kinds.js';
import { type Cluster, eventually } from './cluster.js';

const EVENTS = namespacedKind<KubeObject & Record<string, never>>('v1', 'Event');
const MOST_SCENES = 100;
const CLASSES = ['l40s', 'h100'] as const;

type ClassName = (typeof CLASSES)[number];
/** A number stands for units of l40s. */
type Gpus = number | Partial<Record<ClassName, number>>;
type Consumer<Build extends (...args: never[]) => unknown> = Omit<
  NonNullable<Parameters<Build>[1]>,
  'gpus'
> & { gpus: Gpus };
export type ClassSpecs = Partial<Record<ClassName, Partial<GpuClassObject['spec']>>>;

/** kube-scheduler reads its managed resources once, so it is given those of every scene to come. */
export const SCENE_RESOURCES = Array.from({ length: MOST_SCENES }, (_, index) =>
  CLASSES.map((name) => build.resourceOf(`s${index}-${name}`)),
).flat();

let scenes = 0;

/**
 * One test's corner of a shared cluster: its own namespace, nodes, classes and resource names. The test
 * says `n1` and `l40s`, and the scene adds and strips its prefix.
 */
export class Scene {
  readonly #id = `s${scenes++}`;
  readonly namespace = `tenant-${this.#id}`;

  private constructor(readonly cluster: Cluster) {}

  static async open(cluster: Cluster, classes: ClassSpecs = {}, labels = {}) {
    if (scenes === MOST_SCENES) throw new Error('raise MOST_SCENES');
    const scene = new Scene(cluster);
    await cluster.create(
      build.namespace(scene.namespace, labels),
      ...CLASSES.map((name) => build.gpuClass(scene.full(name), classes[name])),
    );
    return scene;
  }

  full = (name: string) => `${this.#id}-${name}`;
  short = (name?: string) => name?.replace(`${this.#id}-`, '');
  ref = (name: string) => ({ namespace: this.namespace, name });
  template = (count = 1, className: ClassName = 'l40s') => build.template(count, this.full(className));

  #gpus(gpus: Gpus) {
    const counts = Object.entries(typeof gpus === 'number' ? { l40s: gpus } : gpus);
    return Object.fromEntries(counts.map(([name, count]) => [build.resourceOf(this.full(name)), count]));
  }

  /** Resolves once kube-scheduler and gpu-ledger both know the node. */
  async addNode(name: string, gpus: Gpus, options: Parameters<typeof build.node>[2] = {}) {
    const node = build.node(this.full(name), this.#gpus(gpus), options);
    await this.cluster.create(node);
    await this.#schedulerKnows(name, {});
    await eventually(async () => expect((await this.ledger()).nodes).toHaveProperty([name]));
  }

  /** A pod without GPUs that selects these labels shows when kube-scheduler has seen them. */
  async #schedulerKnows(name: string, labels: object) {
    const nodeSelector = { 'kubernetes.io/hostname': this.full(name), ...labels };
    const probe = `probe-${name}`;
    await this.addPod(probe, { gpus: {}, spec: { nodeSelector, tolerations: [{ operator: 'Exists' }] } });
    await eventually(async () => expect((await this.pod(probe)).node).toBe(name));
    await this.cluster.api.delete(PODS, this.ref(probe), { gracePeriodSeconds: 0 });
  }

  async changeNode(name: string, spec: object) {
    const labels = { changed: 'true' };
    await this.cluster.api.patch(NODES, { name: this.full(name) }, { metadata: { labels }, spec });
    await this.#schedulerKnows(name, labels);
  }

  cordon = (name: string) => this.changeNode(name, { unschedulable: true });
  deleteNode = (name: string) => this.cluster.api.delete(NODES, { name: this.full(name) });

  /** As the node controller would report it, with its taint. */
  async failNode(name: string, minutesAgo: number) {
    const lastTransitionTime = new Date(Date.now() - minutesAgo * 60_000).toISOString();
    const status = { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime }] };
    await this.cluster.api.patch(NODES, { name: this.full(name) }, { status }, 'status');
    await this.changeNode(name, {
      taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }],
    });
  }

  order(name: string, count = 1, className: ClassName = 'l40s') {
    return this.cluster.create(
      build.claim(name, count, { namespace: this.namespace, className: this.full(className) }),
    );
  }

  /** Orders a claim, for which `node` must be the best fit. */
  async hold(name: string, node: string, count = 1, className: ClassName = 'l40s') {
    await this.order(name, count, className);
    await this.claimBecomes(name, { phase: 'Bound', node });
  }

  /** Of `l40s`, and not created. */
  newGroup(name: string, replicas: number, count: number, options: Parameters<typeof build.group>[3] = {}) {
    return build.group(name, replicas, count, {
      namespace: this.namespace,
      className: this.full('l40s'),
      ...options,
    });
  }

  async groups() {
    const groups = await listAll(this.cluster.api, GPU_CLAIM_GROUPS, { namespace: this.namespace });
    return groups.map(({ metadata = {}, status = {} }) => ({
      ...metadata,
      ...status,
      nodes: status.members?.map(({ nodeName }) => this.short(nodeName)),
      waiting: status.conditions?.find(({ type }) => type === 'Waiting')?.reason,
    }));
  }

  groupBecomes(name: string, expected: Record<string, unknown>) {
    return eventually(async () => {
      const group = (await this.groups()).find((each) => each.name === name);
      expect(group).toMatchObject(expected);
      return group;
    });
  }

  addPod(name: string, { gpus, ...options }: Consumer<typeof build.pod>) {
    return this.cluster.create(
      build.pod(name, { ...options, namespace: this.namespace, gpus: this.#gpus(gpus) }),
    );
  }

  addVm(name: string, { gpus, ...options }: Consumer<typeof build.vm>) {
    return this.cluster.create(
      build.vm(name, { ...options, namespace: this.namespace, gpus: this.#gpus(gpus) }),
    );
  }

  setRunStrategy(name: string, runStrategy: string) {
    return this.cluster.api.patch(VMS, this.ref(name), { spec: { runStrategy } });
  }

  async claims() {
    const claims = await listAll(this.cluster.api, GPU_CLAIMS, { namespace: this.namespace });
    return claims.map(({ metadata = {}, spec, status = {} }) => {
      const waiting = status.conditions?.find(({ type }) => type === 'Waiting');
      const { reason, message } = waiting ?? {};
      return { ...metadata, ...spec, ...status, node: this.short(status.nodeName), waiting: reason, message };
    });
  }

  claim = async (name: string) => (await this.claims()).find((claim) => claim.name === name);

  claimBecomes(name: string, expected: Record<string, unknown>) {
    return eventually(async () => expect(await this.claim(name)).toMatchObject(expected));
  }

  /** A launcher goes by the name of its VM. */
  async pods() {
    const pods = await listAll(this.cluster.api, PODS, { namespace: this.namespace });
    return pods.map((object: Pod) => {
      const { metadata = {}, spec, status } = object;
      const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
      return {
        object,
        name: metadata.ownerReferences?.[0]?.name ?? metadata.name,
        uid: metadata.uid,
        node: this.short(spec?.nodeName),
        running: status?.phase === 'Running' && !metadata.deletionTimestamp,
        gated: Boolean(spec?.schedulingGates),
        refusal: scheduled?.reason === 'Unschedulable' ? scheduled.message : undefined,
      };
    });
  }

  async pod(name: string) {
    const pod = (await this.pods()).find((each) => each.name === name);
    if (!pod) throw new Error(`${name} has no pod`);
    return pod;
  }

  podBecomes(name: string, expected: Record<string, unknown>) {
    return eventually(async () => {
      const pod = await this.pod(name);
      expect(pod).toMatchObject(expected);
      return pod;
    });
  }

  runsOn = (name: string, node: string) => this.podBecomes(name, { running: true, node });
  isRefused = (name: string) => this.podBecomes(name, { node: undefined, refusal: expect.any(String) });
  vmi = (name: string) => unlessMissing(this.cluster.api.get(VMIS, this.ref(name)));
  record = (claim: string) => unlessMissing(this.cluster.api.get(WORKLOADS, this.ref(`gpu-${claim}`)));
  gpuClass = (name: ClassName = 'l40s') => this.cluster.api.get(GPU_CLASSES, { name: this.full(name) });

  /** Every version that the scene's objects of a kind have from now on: those of one name, or all. */
  async versionsOf(kind) {
    const { api, signal } = this.cluster;
    const { namespace } = this;
    const { resourceVersion } = await api.list(kind, { namespace });
    const versions = [];
    api
      .watch(kind, { namespace, resourceVersion, signal }, ({ type, object }) => {
        if (type !== 'BOOKMARK') versions.push(object);
      })
      .catch(() => undefined);
    return (name?: string) => versions.filter(({ metadata }) => !name || metadata.name === name);
  }

  /** The reasons of an object's events. */
  async events(uid: string | undefined) {
    const selection = { namespace: this.namespace, fieldSelector: `involvedObject.uid=${uid}` };
    return (await listAll(this.cluster.api, EVENTS, selection)).map(({ reason }) => reason as string);
  }

  /** What /ledger says of this scene. */
  async ledger() {
    const { nodes, claims } = await (await fetch(`${this.cluster.url}/ledger`)).json();
    const own = nodes.filter(({ name }) => name.startsWith(this.full('')));
    return {
      nodes: Object.fromEntries(own.map(({ name, resources }) => [this.short(name), resources])),
      claims: claims.filter(({ namespace }) => namespace === this.namespace),
    };
  }

  /** Held units plus uncovered pod units of l40s by node, counted from the API server's objects. */
  async unitsGivenOut() {
    const className = this.full('l40s');
    const held = (await this.claims()).filter(
      (claim) => claim.className === className && /Bound|Attached/.test(claim.phase ?? ''),
    );
    const given: Record<string, number> = {};
    for (const { node = '', count } of held) given[node] = (given[node] ?? 0) + count;
    for (const { node, uid, object } of await this.pods()) {
      if (!node) continue;
      const units = Number(object.spec?.containers[0]?.resources?.limits?.[build.resourceOf(className)] ?? 0);
      const covering = held.filter((claim) => claim.node === node && claim.attachedTo?.podUID === uid);
      given[node] =
        (given[node] ?? 0) + Math.max(0, units - covering.reduce((sum, { count }) => sum + count, 0));
    }
    return given;
  }
}

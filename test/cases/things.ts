// What a case is made of. Units are of the class `l40s`, in the namespace `tenant-acme`, unless it says otherwise.
import { ANNOTATION, API_VERSION, FINALIZER, LABEL, quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, VMIS } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as plain from '../../src/sandbox/builders.js';
import { ownedBy } from '../../src/sandbox/stand-ins/launcher.js';
import { copy, type Json, mergePatch } from '../support/api/json.js';
import type { ApiServer } from '../support/api/server.js';

export const ACME = 'tenant-acme';
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
/** A device that is no GPU, so that only kube-scheduler counts it. */
export const NIC = 'example.com/nic';
export const LINGER = 'example.com/linger';

/** The UID of an object that is there from the start, so that another can refer to it. */
export const givenUid = (kind: string, name: string) => `${kind}-${name}`;

/** An object, and changes that are made once the time and the other objects are known. */
export class Thing {
  readonly #changes: ((server: ApiServer) => object)[] = [];

  constructor(protected readonly base: Json) {}

  build(server: ApiServer): Json {
    return this.#changes.reduce((object, change) => mergePatch(object, change(server)), copy(this.base));
  }

  /** Applies a merge patch. */
  set(patch: object | ((server: ApiServer) => object)) {
    this.#changes.push(typeof patch === 'function' ? patch : () => patch);
    return this;
  }

  /** Puts it in the namespace of another tenant. */
  of(tenant: string) {
    return this.set({ metadata: { namespace: `tenant-${tenant}` } });
  }

  labelled(labels: Record<string, string>) {
    return this.set({ metadata: { labels } });
  }

  annotated(annotations: Record<string, string>) {
    return this.set({ metadata: { annotations } });
  }

  /** Once deleted, it stays until `world.letGo`. */
  lingering() {
    return this.set({ metadata: { finalizers: [LINGER] } });
  }
}

const fromNow = (server: ApiServer, ms: number) => timestamp(server.clock.now() + ms);

class NodeThing extends Thing {
  cordoned() {
    return this.set({ spec: { unschedulable: true } });
  }

  tainted(key: string, effect = 'NoSchedule') {
    return this.set({ spec: { taints: [{ key, effect }] } });
  }

  notReadyFor(ms: number) {
    return this.#ready('False', ms);
  }

  justReady() {
    return this.#ready('True', 0);
  }

  /** It has less memory than a `large` VM needs. */
  small() {
    return this.set({ status: { allocatable: { memory: '4Gi' } } });
  }

  having(allocatable: Record<string, string | number>) {
    return this.set({ status: { allocatable } });
  }

  withNic() {
    return this.having({ [NIC]: '1' });
  }

  inMaintenanceFor(ms: number) {
    return this.set((server) => ({
      metadata: { annotations: { [ANNOTATION.maintenanceUntil]: fromNow(server, ms) } },
    }));
  }

  #ready(status: string, ms: number) {
    return this.set((server) => ({
      status: { conditions: [{ type: 'Ready', status, lastTransitionTime: fromNow(server, -ms) }] },
    }));
  }
}

export function node(name: string, l40s: number, others: Record<string, number> = {}) {
  const units = Object.entries({ l40s, ...others }).map(([className, count]) => [
    plain.resourceOf(className),
    count,
  ]);
  return new NodeThing(plain.node(name, Object.fromEntries(units)));
}

class ClaimThing extends Thing {
  on(nodeName: string) {
    return this.set((server) => ({
      metadata: { finalizers: [FINALIZER.claim] },
      status: { phase: 'Bound', nodeName, boundAt: fromNow(server, -HOUR) },
    }));
  }

  /** As this release binds it: unlike after `on` alone, it is known never to have run. */
  granted(resources?: Record<string, string>, count = 1) {
    return this.set({ status: { allocation: { count, resources } } });
  }

  /** `consumer` is `vm/NAME` or `pod/NAME`. */
  lastRunBy(consumer: string, run = {}) {
    return this.set({ status: { lastRun: { consumer, ...run } } });
  }

  startingIn(ms: number) {
    return this.set((server) => ({ spec: { startsAt: fromNow(server, ms) } }));
  }

  endingIn(ms: number) {
    return this.set((server) => ({ spec: { endsAt: fromNow(server, ms) } }));
  }

  lasting(duration: string) {
    return this.set({ spec: { duration } });
  }

  /** After `on`: it is granted its spec's count for this term, and is Booked if that has yet to begin. */
  term(fromMs: number, untilMs?: number, count = 1) {
    return this.set((server) => {
      const [from, until] = [fromMs, untilMs].map((ms) => (ms === undefined ? ms : fromNow(server, ms)));
      return {
        spec: { ...(fromMs > 0 && { startsAt: from }), endsAt: until },
        status: { ...(fromMs > 0 && { phase: 'Booked' }), allocation: { count, from, until } },
      };
    });
  }

  selecting(nodeSelector: Record<string, string>) {
    return this.set({ spec: { nodeSelector } });
  }

  keptEmpty() {
    return this.set({ spec: { lend: false } });
  }

  onlyFor(vm: string) {
    return this.annotated({ [ANNOTATION.vm]: vm });
  }

  lostOn(nodeName: string) {
    return this.on(nodeName).set({ status: { phase: 'Lost' } });
  }

  /** To a VMI that is there from the start. */
  attachedTo(vmi: string) {
    return this.set({ status: { phase: 'Attached', attachedTo: { vmi, uid: givenUid(VMIS.kind, vmi) } } });
  }

  /** As someone else would write it, with no UID. */
  markedFor(vmi: string) {
    return this.set({ status: { phase: 'Attached', attachedTo: { vmi } } });
  }

  /** Makes it a template claim. */
  madeFor(vmi: string, uid = givenUid(VMIS.kind, vmi)) {
    const ownerReferences = ownedBy(VMIS, { metadata: { name: vmi, uid } });
    return this.labelled({ [LABEL.templateClaim]: 'true' }).set({ metadata: { ownerReferences } });
  }

  rejecting(nodeName: string) {
    return this.set((server) => ({
      status: {
        rejectedNodes: [{ nodeName, reason: 'Insufficient memory', until: fromNow(server, 10 * MINUTE) }],
      },
    }));
  }

  adopting(target: string) {
    return this.annotated({ [ANNOTATION.adopt]: target });
  }
}

export const claim = (name: string, count = 1, className = 'l40s') =>
  new ClaimThing(plain.claim(name, count, { className, namespace: ACME }));

class GroupThing extends ClaimThing {
  within(topologyKey: string) {
    return this.set({ spec: { topologyKey } });
  }

  /** For the policy's tables, where its members are `member` things. */
  grantedOn(nodes: string[], more: Json = {}) {
    return this.set((server) => {
      const { metadata, spec } = this.base;
      const members = nodes.map((nodeName, index) => {
        const name = `${metadata.name}-${index}`;
        return { name, uid: givenUid('GPUClaim', name), nodeName };
      });
      const status = {
        phase: 'Bound',
        grantedAt: fromNow(server, 0),
        allocation: { count: spec.count },
        members,
      };
      return { status: mergePatch(status, more) };
    });
  }
}

export const group = (name: string, replicas: number, count = 1) =>
  new GroupThing(plain.group(name, replicas, count, { namespace: ACME }));

/** `name` is that of a group that is there from the start, and a number. */
export function member(name: string, count = 1) {
  const owner = name.replace(/-\d+$/, '');
  const ownerReferences = ownedBy(GPU_CLAIM_GROUPS, {
    metadata: { name: owner, uid: givenUid('GPUClaimGroup', owner) },
  });
  return claim(name, count)
    .labelled({ [LABEL.group]: owner })
    .set({ metadata: { ownerReferences } });
}

export const gpuClass = (name = 'l40s', spec = {}) => new Thing(plain.gpuClass(name, spec));
export const bookableClass = (booking = {}, spec = {}) =>
  gpuClass('l40s', { booking: { maxAdvance: '876000h', ...booking }, ...spec });
export const stayClass = (name = 'l40s') => gpuClass(name, { onCordon: 'Stay' });
export const vgpuClass = (name: string) => gpuClass(name, { mode: 'vgpu', profile: 'L40S-12Q' });

export const priorityClass = (name: string, value: number, more = {}) =>
  new Thing({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name },
    value,
    ...more,
  });

/** It covers the pods with the label `app: NAME`. */
export const disruptionBudget = (name: string, disruptionsAllowed: number) =>
  new Thing({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace: ACME },
    spec: { selector: { matchLabels: { app: name } } },
    status: { disruptionsAllowed },
  });

export const namespace = (tenant: string) => new Thing(plain.namespace(`tenant-${tenant}`));
export const lending = (terms = {}, spec = {}) => [
  gpuClass('l40s', { lending: terms, ...spec }),
  namespace('batch').labelled({ [LABEL.mayBorrow]: 'true' }),
];
export const entitled = () => namespace('acme').labelled({ [LABEL.vgpuEntitlement]: 'true' });

/** A key without a slash is a class's name, or `total`. */
const keyed = (limits: object) =>
  Object.fromEntries(
    Object.entries(limits).map(([key, limit]) => [key.includes('/') ? key : quotaKey(key), String(limit)]),
  );

export const budget = (limits: object) => new Thing(plain.quota(ACME, keyed(limits)));

export const tenant = (name: string, limits: object, parent = 'root') =>
  new Thing(plain.tenant(`tenant-${name}`, `tenant-${parent}`, keyed(limits)));

export const nameIs = (name: string) => ({
  matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }],
});
export const labelIs = (key: string, value: string) => ({
  matchExpressions: [{ key, operator: 'In', values: [value] }],
});

/** A PersistentVolumeClaim, bound to a local volume on `nodeName` if that is given. */
export function disk(name: string, nodeName?: string): Thing[] {
  const metadata = { name, namespace: ACME };
  const request = new Thing({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: {} });
  if (!nodeName) return [request.set({ status: { phase: 'Pending' } })];
  const nodeAffinity = { required: { nodeSelectorTerms: [labelIs('kubernetes.io/hostname', nodeName)] } };
  return [
    new Thing({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: `pv-${name}` },
      spec: { nodeAffinity },
    }),
    request.set({ spec: { volumeName: `pv-${name}` }, status: { phase: 'Bound' } }),
  ];
}

/** The agent's report of a node whose devices of one class are all unhealthy. */
export function unhealthy(name: string, className: string, count: number) {
  const resourceName = plain.resourceOf(className);
  const devices = Array.from({ length: count }, (_, i) => ({
    pciAddress: `0000:4${i}:00.0`,
    function: 'whole',
    resourceName,
    healthy: false,
    allocatable: true,
  }));
  const status = { resourceNames: [resourceName], devices };
  return new Thing({ apiVersion: API_VERSION, kind: 'GPUNode', metadata: { name }, status });
}

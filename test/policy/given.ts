// A `Cluster` for the policy's tables: the things of test/cases, put through the real views into a real
// ledger. There is no API server, and time stands still at NOW.
import type { Cluster } from '../../policy/model/cluster.js';
import { DEFAULT_SETTINGS, type Settings } from '../../policy/model/settings.js';
import { quotaView, tenantBudget } from '../../src/api/budgets.js';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, PODS, VMIS, VMS } from '../../src/api/kinds.js';
import { claimView, classView } from '../../src/api/views/claim.js';
import { ordinaryPodView, podView, vmiView, vmView } from '../../src/api/views/consumer.js';
import { groupView } from '../../src/api/views/group.js';
import { nodeView } from '../../src/api/views/node.js';
import * as views from '../../src/api/views/surroundings.js';
import { keyOf } from '../../src/kube/objects.js';
import { timestamp } from '../../src/runtime/clock.js';
import { resourceOf } from '../../src/sandbox/builders.js';
import { ownedBy } from '../../src/sandbox/stand-ins/launcher.js';
import { Consumer, launcher } from '../cases/consumers.js';
import { ACME, givenUid, gpuClass, nameIs, Thing } from '../cases/things.js';
import { type Json, mergePatch } from '../support/api/json.js';
import { emptyCluster } from '../support/cluster.js';

export const NOW = Date.parse('2026-01-01T00:00:00Z');
export const [L40S, H100] = [resourceOf('l40s'), resourceOf('h100')];

const VIEWS = {
  GPUClass: ['classes', classView],
  Node: ['nodes', nodeView],
  GPUClaim: ['claims', claimView],
  GPUClaimGroup: ['groups', groupView],
  Pod: ['pods', podView],
  VirtualMachineInstance: ['vmis', vmiView],
  VirtualMachine: ['vms', vmView],
  Namespace: ['namespaces', views.namespaceView],
  ResourceQuota: ['quotas', quotaView],
  HelmRelease: ['tenants', tenantBudget],
  PersistentVolumeClaim: ['volumeClaims', views.volumeClaimView],
  PersistentVolume: ['volumes', views.volumeTerms],
  PodDisruptionBudget: ['disruptionBudgets', views.disruptionBudgetView],
  PriorityClass: ['priorityClasses', views.priorityClassView],
  KubeVirt: ['permits', views.permittedResources],
};

export type Given = ReturnType<typeof given>;
/** A thing; what surrounds the ledger; or a step to take once the things are there. */
type Part = Thing | Partial<Cluster> | ((world: Json) => void);

/** A cluster with these things, oldest first, and the classes `l40s` and `h100`. */
export function given(...nested: (Part | Part[])[]) {
  const parts = nested.flat();
  const time = { now: NOW };
  const surroundings = parts.filter((part) => !(part instanceof Thing) && typeof part === 'object');
  const { ledger, cluster } = emptyCluster(Object.assign({ now: () => time.now }, ...surroundings));
  const things = parts.filter((part) => part instanceof Thing);
  build([gpuClass('l40s'), gpuClass('h100'), ...things]).forEach((object, arrival) => {
    const [table, view] = VIEWS[object.kind];
    const seen = view(object, arrival);
    const ordinary = table === 'pods' && !seen && ordinaryPodView(object);
    if (ordinary) ledger.putOrdinary(ordinary, ordinary);
    else ledger.put(table, keyOf(object.metadata), seen);
  });
  const { claims, pods, vmis } = cluster.objects;
  const world = {
    cluster,
    ledger,
    time,
    node: (name: string) => found(name, cluster.node(name)),
    gpuClass: (name = 'l40s') => found(name, cluster.objects.classes.get(name)),
    claim: (name: string) => found(name, claims.get(`${ACME}/${name}`)),
    group: (name: string) => found(name, cluster.objects.groups.get(`${ACME}/${name}`)),
    pod: (name: string) => found(name, pods.get(`${ACME}/${name}`)),
    consumer: (name: string) => found(name, vmis.get(`${ACME}/${name}`) ?? pods.get(`${ACME}/${name}`)),
  };
  for (const part of parts) if (typeof part === 'function') part(world);
  return world;
}

function found<T>(name: string, object: T | undefined): T {
  if (object === undefined) throw new Error(`the case has nothing called ${name}`);
  return object;
}

/** A VMI belongs to the VM of its name, and lists its launchers. One that runs has the launcher `NAME-pod`. */
function build(things: Thing[]): Json[] {
  const objects: Json[] = [];
  const list = ({ kind }) => objects.filter((object) => object.kind === kind);
  const get = (kind, key) => list(kind).find(({ metadata }) => keyOf(metadata) === key);
  const add = (thing: Thing) => {
    const object = thing.build({ clock: { now: () => NOW }, list, get } as Json);
    object.metadata.uid ??= givenUid(object.kind, object.metadata.name);
    objects.push(object);
    return object;
  };
  for (const thing of things) {
    const object = add(thing);
    const node = thing instanceof Consumer ? thing.node : undefined;
    if (node === undefined) continue;
    const { name, namespace, annotations } = object.metadata;
    const pod = object.kind === VMIS.kind ? add(launcher(`${name}-pod`, name)) : object;
    pod.spec.nodeName = node;
    object.status = { phase: 'Running', ...object.status };
    const attachment = attachedTo(`${pod === object ? 'pod' : 'vmi'}/${name}`, pod.metadata.name);
    for (const entry of JSON.parse(annotations?.[ANNOTATION.claims] ?? '[]')) {
      const claim = get(GPU_CLAIMS, `${namespace}/${entry.claim}`);
      if (claim?.status?.phase === 'Bound' && claim.status.nodeName === node)
        Object.assign(claim, mergePatch(claim, mergePatch(attachment, { status: { phase: 'Attached' } })));
    }
  }
  for (const vmi of list(VMIS)) {
    const vm = get(VMS, keyOf(vmi.metadata));
    if (vm) vmi.metadata.ownerReferences = ownedBy(VMS, vm);
    const own = list(PODS).filter(({ metadata }) => metadata.ownerReferences?.[0].uid === vmi.metadata.uid);
    const activePods = Object.fromEntries(own.map(({ metadata }) => [metadata.uid, '']));
    vmi.status = { activePods, ...vmi.status };
  }
  return objects;
}

// Patches, for `thing.set`.

export const deleting = { metadata: { deletionTimestamp: timestamp(NOW) } };
export const finished = { status: { phase: 'Succeeded' } };
/** A VMI that lists none of its launchers. */
export const listingNoPod = { status: { activePods: {} } };
export const migrationTarget = { metadata: { labels: { 'kubevirt.io/migrationJobUID': 'job' } } };
/** Unlike `runningOn`, it attaches no claim. */
export const boundTo = (nodeName: string) => ({ spec: { nodeName } });
export const nominatedFor = (nominatedNodeName: string) => ({ status: { nominatedNodeName } });

export function pinnedTo(node: string) {
  const required = { nodeSelectorTerms: [nameIs(node)] };
  return {
    metadata: { annotations: { [ANNOTATION.pinnedTo]: node } },
    spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } } },
  };
}

/** To `vmi/NAME` or `pod/NAME`, covering the pod that is named. It leaves the claim's phase as it is. */
export function attachedTo(consumer: string, pod?: string) {
  const [kind, name] = consumer.split('/');
  const uid = givenUid(kind === 'vmi' ? VMIS.kind : PODS.kind, name);
  return { status: { attachedTo: { [kind]: name, uid, podUID: pod && givenUid(PODS.kind, pod) } } };
}

export const waitingFor = (reason: string) => ({
  status: { conditions: [{ type: 'Waiting', status: 'True', reason }] },
});
export const unschedulable = {
  status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] },
};

/** A claim announces that these claims, each with the node that it leaves, go to `nodeName`. */
export function announcing(nodeName: string, from: Record<string, string | undefined>) {
  const members = Object.keys(from).map((name) => ({
    name,
    uid: givenUid(GPU_CLAIMS.kind, name),
    from: from[name],
  }));
  return { status: { move: { nodeName, members } } };
}

// Surroundings.

export const settings = (some: Partial<Settings>) => ({ settings: { ...DEFAULT_SETTINGS, ...some } });
export const massFailure = { calmSince: () => Infinity };
/** The API server has refused to let us place the claim or pod with this name. */
export const backingOffUntil = (name: string, at: number) => ({
  retryAt: (uid: string) => (uid.endsWith(`-${name}`) ? at : undefined),
});

// Steps.

export const after = (ms: number) => (world: Given) => void (world.time.now += ms);

const reservation = (assumed: boolean) => (node: string, claims: string[], pod?: string) => (world: Given) =>
  void world.ledger.reserve({
    node,
    cause: 'start',
    assumed,
    claims: claims.map((name) => world.claim(name).key),
    pod: pod === undefined ? undefined : world.pod(pod),
  });
export const reserved = reservation(false);
export const assumed = reservation(true);

/** For the claim `holder`, which need not exist, and is older than all else. */
export const earmarking = (node: string, units: number) => (world: Given) => {
  const holder = {
    kind: 'claim',
    key: `${ACME}/holder`,
    namespace: ACME,
    name: 'holder',
    uid: givenUid(GPU_CLAIMS.kind, 'holder'),
  } as const;
  const rank = { tier: 2, namespace: ACME, priority: 0, createdAt: -1, arrival: 0 };
  const nodes = new Map([[node, { [L40S]: units }]]);
  const users = new Set([holder.uid]);
  world.ledger.setEarmarks([
    { className: 'l40s', holder, users, rank, nodes, isSpare: false, since: NOW, fitsSince: undefined },
  ]);
};

export const names = (objects: Iterable<{ name: string }>) => Array.from(objects, ({ name }) => name);

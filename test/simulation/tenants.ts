// What tenants do.
import { ANNOTATION, RECLAIMING_TAINT, SCHEDULING_GATE } from '../../src/api/keys.js';
import {
  GPU_CLAIMS,
  NAMESPACES,
  NODES,
  PODS,
  VMIS,
  VMS,
  VOLUME_CLAIMS,
  VOLUMES,
} from '../../src/api/kinds.js';
import { podUnits } from '../../src/api/pod-units.js';
import type { Kind } from '../../src/kube/objects.js';
import * as build from '../../src/sandbox/builders.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { isRunning } from '../checker/accounts.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import { drawDates } from './dates.js';
import { type Action, OWNER, type Scene, ZONES } from './fleet.js';

const NAMES_PER_KIND = 6;
const SLOW_FINALIZER = 'example.com/slow';

/** A name that no object of this kind has in the namespace. */
function freeName({ world, dice }: Scene, kind: Kind, namespace: string, stem: string): string | undefined {
  const names = Array.from({ length: NAMES_PER_KIND }, (_, i) => `${stem}${i}`);
  return dice.pick(names.filter((name) => !world.server.find(kind, { namespace, name })));
}

function anyOf({ world, dice }: Scene, kind: Kind, wanted: (object: Json) => unknown = () => true): Json {
  return dice.pick(
    world.server.list(kind).filter((object) => !object.metadata?.deletionTimestamp && wanted(object)),
  );
}

const drawCount = ({ dice, fleet }: Scene) => dice.pick([1, 1, 1, 2, 2, fleet.mostUnits]);
const drawUnits = (scene: Scene) => ({
  [build.resourceOf(scene.dice.pick(scene.fleet.classes))]: drawCount(scene),
});
const isStanding = (claim: Json) => !claim.metadata.name.includes('-gpu-');

function orderIn(scene: Scene, namespace: string, count = drawCount(scene)): Json {
  const name = freeName(scene, GPU_CLAIMS, namespace, 'c');
  const className = scene.dice.pick(scene.fleet.classes);
  const nodeSelector = scene.dice.chance(scene.fleet.fussiness / 4)
    ? { zone: scene.dice.pick(ZONES) }
    : undefined;
  return (
    name &&
    scene.world.server.create(
      GPU_CLAIMS,
      build.claim(name, count, { namespace, className, nodeSelector, ...drawDates(scene) }),
    )
  );
}

/** One to three entries, the units that they add up to, and sometimes a unit that they do not cover. */
function drawSet(scene: Scene, namespace: string) {
  const { dice, fleet } = scene;
  const claims: build.ClaimEntry[] = [];
  const gpus: Record<string, number> = {};
  const add = (entry: build.ClaimEntry, { className, count }: Json) => {
    claims.push(entry);
    gpus[build.resourceOf(className)] = (gpus[build.resourceOf(className)] ?? 0) + count;
  };
  for (let left = dice.pick([1, 1, 1, 2, 2, 3]); left > 0; left--) {
    const usable = (claim: Json) =>
      claim.metadata.namespace === namespace && isStanding(claim) && !claims.includes(claim.metadata.name);
    const standing =
      dice.chance(0.7) &&
      ((dice.chance(0.6) && anyOf(scene, GPU_CLAIMS, usable)) || orderIn(scene, namespace, 1));
    const className = dice.pick(fleet.classes);
    if (standing && usable(standing)) add(standing.metadata.name, standing.spec);
    else add(build.template(1, className), { className, count: 1 });
  }
  if (dice.chance(0.1)) gpus[Object.keys(gpus)[0]!]!++;
  return { claims, gpus };
}

const drawCpu = ({ dice, fleet }: Scene) =>
  fleet.cpu === 'plenty' ? undefined : dice.pick(['1', '2', '2', '3', '5']);

function drawWishes(
  scene: Scene,
  namespace: string,
  isVm: boolean,
): { cpu?: string; memory?: string; spec: Json } {
  return { cpu: drawCpu(scene), ...drawRules(scene, namespace, isVm) };
}

function drawRules(scene: Scene, namespace: string, isVm: boolean): { memory?: string; spec: Json } {
  const { world, dice, fleet } = scene;
  const wish = dice.chance(fleet.fussiness) && dice.pick(['zone', 'volume', 'memory', 'memory']);
  if (wish === 'zone') return { spec: { nodeSelector: { zone: dice.pick(ZONES) } } };
  if (wish === 'memory') return { memory: '64Gi', spec: {} };
  const node = wish === 'volume' && isVm && anyOf(scene, NODES);
  if (!node) return { spec: {} };
  const name = `disk${world.server.version}`;
  const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node.metadata.name] }];
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
  world.server.seed(VOLUMES, { metadata: { name }, spec: { nodeAffinity } });
  world.server.seed(VOLUME_CLAIMS, {
    metadata: { namespace, name },
    spec: { volumeName: name },
    status: { phase: 'Bound' },
  });
  return { spec: { volumes: [{ name, persistentVolumeClaim: { claimName: name } }] } };
}

function createPod(
  scene: Scene,
  what: string,
  options: (namespace: string) => Parameters<typeof build.pod>[1],
) {
  const namespace = scene.dice.pick(scene.fleet.namespaces);
  const name = freeName(scene, PODS, namespace, 'p');
  if (!name) return undefined;
  const drawn = options(namespace);
  scene.world.server.create(PODS, build.pod(name, { namespace, ...drawn }));
  return `${what} ${namespace}/${name}: ${JSON.stringify(drawn)}`;
}

function remove(scene: Scene, kind: Kind, options = {}): string | undefined {
  const object = anyOf(scene, kind);
  if (object) scene.world.server.delete(kind, keyOf(object), options);
  return object && `delete ${kind.kind} ${keyOf(object)} ${JSON.stringify(options)}`;
}

const order: Action = (scene) => {
  const claim = orderIn(scene, scene.dice.pick(scene.fleet.namespaces));
  return claim && `order ${keyOf(claim)}: ${JSON.stringify(claim.spec)}`;
};

const cancelOrder: Action = (scene) =>
  remove(
    scene,
    GPU_CLAIMS,
    scene.dice.chance(0.2) ? { propagationPolicy: scene.dice.pick(['Orphan', 'Foreground']) } : {},
  );

const createVm: Action = (scene) => {
  const namespace = scene.dice.pick(scene.fleet.namespaces);
  const name = freeName(scene, VMS, namespace, 'vm');
  if (!name) return undefined;
  const runStrategy = scene.dice.pick(['Always', 'Always', 'Always', 'Halted', 'Halted', 'Once']);
  const drawn = { runStrategy, ...drawSet(scene, namespace), ...drawWishes(scene, namespace, true) };
  const vm: Json = build.vm(name, { namespace, ...drawn });
  // KubeVirt then adds a selector that the template does not show.
  const dedicatedCpuPlacement = scene.dice.chance(scene.fleet.fussiness / 2);
  if (dedicatedCpuPlacement) vm.spec.template.spec.domain.cpu = { dedicatedCpuPlacement };
  scene.world.server.create(VMS, vm);
  return `create VM ${namespace}/${name}: ${JSON.stringify({ ...drawn, dedicatedCpuPlacement })}`;
};

const startOrStopVm: Action = (scene) => {
  const vm = anyOf(scene, VMS);
  const runStrategy = vm?.spec.runStrategy === 'Halted' ? 'Always' : 'Halted';
  if (vm) scene.world.server.patch(VMS, keyOf(vm), { spec: { runStrategy } });
  return vm && `${runStrategy === 'Always' ? 'start' : 'stop'} VM ${keyOf(vm)}`;
};

const editTemplate: Action = (scene) => {
  const vm = anyOf(scene, VMS, ({ spec }) => spec.runStrategy === 'Halted');
  const spec = scene.dice.chance(0.5)
    ? { nodeSelector: { zone: scene.dice.pick([...ZONES, null]) } }
    : { domain: { resources: { requests: { cpu: drawCpu(scene) ?? '1' } } } };
  if (vm) scene.world.server.patch(VMS, keyOf(vm), { spec: { template: { spec } } });
  return vm && `edit VM ${keyOf(vm)}: ${JSON.stringify(spec)}`;
};

const keepForVm: Action = (scene) => {
  const claim = anyOf(scene, GPU_CLAIMS, isStanding);
  const annotations = { [ANNOTATION.vm]: scene.dice.pick(['vm0', 'vm1', 'vm2', null]) };
  if (claim) scene.world.server.patch(GPU_CLAIMS, keyOf(claim), { metadata: { annotations } });
  return claim && `annotate ${keyOf(claim)}: ${JSON.stringify(annotations)}`;
};

/** As admission would leave a consumer of a class with a priority, or as its owner might. */
function drawPriority({ dice, fleet }: Scene): Json {
  if (fleet.cpu !== 'shared' || dice.chance(0.4)) return { priority: dice.pick([0, 0, 10]) };
  const tolerations = [{ ...RECLAIMING_TAINT, operator: 'Exists' }];
  return { priorityClassName: OWNER.name, priority: OWNER.value, tolerations };
}

const createConsumer: Action = (scene) =>
  createPod(scene, 'create consumer', (namespace) => {
    const { entrance } = scene.fleet;
    const gated = entrance === 'gate' || (entrance === 'both' && scene.dice.chance(0.5));
    const { spec, ...wishes } = drawWishes(scene, namespace, false);
    const schedulingGates = gated ? [{ name: SCHEDULING_GATE }] : undefined;
    return {
      ...drawSet(scene, namespace),
      ...wishes,
      spec: { ...spec, ...drawPriority(scene), schedulingGates },
    };
  });

const createRawPod =
  (priorities: number[]): Action =>
  (scene) =>
    scene.fleet.entrance === 'gate'
      ? undefined
      : createPod(scene, 'create raw pod', (namespace) => {
          const { spec, ...wishes } = drawWishes(scene, namespace, false);
          return {
            gpus: drawUnits(scene),
            ...wishes,
            spec: { ...spec, priority: scene.dice.pick(priorities) },
          };
        });

const bypass: Action = (scene) => {
  const node = anyOf(scene, NODES);
  return node && createPod(scene, 'bypass with', () => ({ gpus: 1, spec: { nodeName: node.metadata.name } }));
};

const finishPod: Action = (scene) => {
  const pod = anyOf(scene, PODS, isRunning);
  const phase = scene.dice.pick(['Succeeded', 'Failed']);
  if (pod) scene.world.server.patch(PODS, keyOf(pod), { status: { phase } }, 'status');
  return pod && `end pod ${keyOf(pod)}`;
};

/** kubelet fails a pod, and the next one of its VM is likely to follow it there. */
const failAdmission: Action = (scene) => {
  const pod = anyOf(scene, PODS, isRunning);
  if (pod)
    scene.world.server.patch(
      PODS,
      keyOf(pod),
      { status: { phase: 'Failed', reason: 'TopologyAffinityError' } },
      'status',
    );
  return pod && `kubelet fails pod ${keyOf(pod)}`;
};

const adopt: Action = (scene) => {
  const isRaw = (pod: Json) =>
    !pod.metadata.annotations?.[ANNOTATION.claims] && Object.keys(podUnits(pod.spec)).length > 0;
  const pod = anyOf(scene, PODS, (candidate) => isRunning(candidate) && isRaw(candidate));
  const name = pod && freeName(scene, GPU_CLAIMS, pod.metadata.namespace, 'c');
  if (!name) return undefined;
  const [resource, count] = Object.entries(podUnits(pod.spec))[0]!;
  const vmi = pod.metadata.ownerReferences?.[0].name;
  const target = vmi ? `vmi/${vmi}` : `pod/${pod.metadata.name}`;
  const className = scene.fleet.classes.find((candidate) => build.resourceOf(candidate) === resource)!;
  const { namespace } = pod.metadata;
  scene.world.server.create(
    GPU_CLAIMS,
    build.claim(name, count, { namespace, className, annotations: { [ANNOTATION.adopt]: target } }),
  );
  return `adopt ${target} with ${namespace}/${name}`;
};

const createRawVm: Action = (scene) => {
  const namespace = scene.dice.pick(scene.fleet.namespaces);
  const name = scene.fleet.entrance !== 'gate' && freeName(scene, VMS, namespace, 'vm');
  if (name) scene.world.server.create(VMS, build.vm(name, { namespace, gpus: drawUnits(scene) }));
  return name ? `create VM ${namespace}/${name}, with no claims` : undefined;
};

/** Someone else's finalizer keeps an object for a few seconds after it is deleted. */
const deleteSlowly: Action = (scene) => {
  const { server, clock } = scene.world;
  const kind: Kind = scene.dice.pick([GPU_CLAIMS, PODS]);
  const object = anyOf(scene, kind);
  if (!object) return undefined;
  const key = keyOf(object);
  const setFinalizers = (change: (names: string[]) => string[]) => {
    const current = server.find(kind, key)?.metadata;
    if (current) server.patch(kind, key, { metadata: { finalizers: change(current.finalizers ?? []) } });
  };
  setFinalizers((names) => [...names, SLOW_FINALIZER]);
  server.delete(kind, key);
  clock.after(scene.dice.between(100, 9000), () =>
    setFinalizers((names) => names.filter((name) => name !== SLOW_FINALIZER)),
  );
  return `delete ${kind.kind} ${key}, slowly`;
};

const removeOrAddNamespace: Action = ({ world: { server }, fleet }) => {
  const name = fleet.namespaces[2];
  if (!name) return undefined;
  const exists = server.find(NAMESPACES, name);
  if (exists) server.delete(NAMESPACES, name);
  else server.create(NAMESPACES, build.namespace(name));
  return `${exists ? 'delete' : 'create'} namespace ${name}`;
};

export const TENANT_ACTIONS: readonly (readonly [number, Action])[] = [
  [10, order],
  [6, cancelOrder],
  [8, createVm],
  [10, startOrStopVm],
  [2, (scene) => remove(scene, VMS)],
  [2, (scene) => remove(scene, VMIS)],
  [2, deleteSlowly],
  [1, removeOrAddNamespace],
  [5, createConsumer],
  [7, createRawPod([0])],
  [3, createRawPod([10, 20])],
  [1, createRawVm],
  [1, bypass],
  [5, (scene) => createPod(scene, 'create ordinary pod', () => ({ cpu: drawCpu(scene) }))],
  [2, editTemplate],
  [1, keepForVm],
  [2, failAdmission],
  [3, finishPod],
  [7, (scene) => remove(scene, PODS, scene.dice.chance(0.2) ? { gracePeriodSeconds: 0 } : {})],
  [3, adopt],
  [1, (scene) => remove(scene, WORKLOADS)],
];

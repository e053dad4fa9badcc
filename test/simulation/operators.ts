// What operators do, and what happens to their hardware.
import { ANNOTATION, quotaKey } from '../../src/api/keys.js';
import { GPU_CLASSES, HELM_RELEASES, NODES, PODS, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import type { Kind } from '../../src/kube/objects.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as build from '../../src/sandbox/builders.js';
import { isReady } from '../checker/accounts.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import { type Action, drawClass, drawNode, NODE_NAMES, type Scene, ZONES } from './fleet.js';

/** An action that patches one node. `undo` says which nodes it would put right; those come first, half the time. */
function onNode(undo: (node: Json) => unknown, change: (node: Json, scene: Scene) => Json): Action {
  return (scene) => {
    const { world, dice } = scene;
    const nodes = world.server.list(NODES);
    const node = (dice.chance(0.5) && dice.pick(nodes.filter(undo))) || dice.pick(nodes);
    if (!node) return undefined;
    const patch = change(node, scene);
    world.server.patch(NODES, keyOf(node), patch, patch.status && 'status');
    return `change node ${keyOf(node)}: ${JSON.stringify(patch)}`;
  };
}

const isCordoned = (node: Json) => node.spec.unschedulable;
const cordon = onNode(isCordoned, (node) => ({ spec: { unschedulable: isCordoned(node) ? null : true } }));

const cordonAll: Action = ({ world: { server } }) => {
  const nodes = server.list(NODES);
  const unschedulable = nodes.some(isCordoned) ? null : true;
  for (const node of nodes) server.patch(NODES, keyOf(node), { spec: { unschedulable } });
  return `${unschedulable ? 'cordon' : 'uncordon'} every node`;
};

const isTainted = (node: Json) => node.spec.taints;
const taint = onNode(isTainted, (node, { dice }) => ({
  spec: {
    taints: isTainted(node)
      ? null
      : [{ key: 'repair', effect: dice.pick(['NoSchedule', 'PreferNoSchedule']) }],
  },
}));

const isOutOfPool = (node: Json) => !node.metadata.labels.pool;
const relabel = onNode(isOutOfPool, (node, { dice }) => ({
  metadata: {
    labels: isOutOfPool(node) || dice.chance(0.5) ? { pool: 'gpu', zone: dice.pick(ZONES) } : { pool: null },
  },
}));

/** A labeller restarts, on one node or on all, and its label is gone for less than the grace. */
const blink: Action = ({ world: { server, clock }, dice }) => {
  const [label, ms] = [dice.pick(['pool', 'pool', 'zone', 'cpumanager']), dice.between(100, 12_000)];
  const nodes = server.list(NODES).filter((_node, index) => index === 0 || dice.chance(0.5));
  const set = (name: string, value: string | null) =>
    server.find(NODES, name) && server.patch(NODES, name, { metadata: { labels: { [label]: value } } });
  for (const node of nodes) {
    const value = node.metadata?.labels?.[label] ?? null;
    set(keyOf(node), null);
    if (value !== null) clock.after(ms, () => set(keyOf(node), value));
  }
  return `${label} is gone from ${nodes.map(keyOf).join(', ')} for ${ms} ms`;
};

const editShare: Action = ({ world: { server }, dice, fleet }) => {
  const perUnit = dice.pick([null, { cpu: '1' }, { cpu: '3' }]);
  if (fleet.cpu === 'plenty') return undefined;
  server.patch(GPU_CLASSES, 'l40s', { spec: { perUnit } });
  return `set perUnit to ${JSON.stringify(perUnit)}`;
};

const failOrRecover = onNode(
  (node) => !isReady(node),
  (node, { world }) => {
    const lastTransitionTime = timestamp(world.clock.now());
    return {
      status: {
        conditions: [{ type: 'Ready', status: isReady(node) ? 'Unknown' : 'True', lastTransitionTime }],
      },
    };
  },
);

const L40S = build.resourceOf('l40s');
const isShort = ({ status }: Json) => status.allocatable[L40S] !== status.capacity[L40S];
const loseOrRegainCards = onNode(isShort, (node, { dice }) => {
  const cards = Number(node.status.capacity[L40S]);
  return { status: { allocatable: { [L40S]: String(isShort(node) ? cards : dice.between(0, cards - 1)) } } };
});

const maintain = onNode(
  (node) => !isReady(node),
  (_, { world, dice }) => {
    const until = timestamp(world.clock.now() + dice.pick([5000, 30_000, 3_600_000]));
    return { metadata: { annotations: { [ANNOTATION.maintenanceUntil]: until } } };
  },
);

const addNode: Action = (scene) => {
  const { server } = scene.world;
  const name = scene.dice.pick(NODE_NAMES.filter((candidate) => !server.find(NODES, candidate)));
  if (name) server.create(NODES, drawNode(scene, name));
  return name && `add node ${name}`;
};

const removeNode: Action = ({ world: { server, clock }, dice }) => {
  const node = dice.pick(server.list(NODES));
  if (!node) return undefined;
  const name = keyOf(node);
  server.delete(NODES, name);
  clock.after(dice.between(0, 10_000), () => {
    if (server.find(NODES, name)) return;
    for (const pod of server.list(PODS, { fieldSelector: `spec.nodeName=${name}` })) {
      server.as('pod-collector', () => server.delete(PODS, keyOf(pod), { gracePeriodSeconds: 0 }));
    }
  });
  return `remove node ${name}`;
};

function setBudget(kind: Kind, budget: (scene: Scene, limits: Record<string, string>) => Json): Action {
  return (scene) => {
    const { world, dice } = scene;
    const limits = { [quotaKey(dice.pick(['total', 'l40s']))]: String(dice.between(0, 5)) };
    const object = budget(scene, limits);
    const exists = world.server.find(kind, keyOf(object));
    if (exists && dice.chance(0.4)) {
      world.server.delete(kind, keyOf(object));
      return `remove ${kind.kind} ${keyOf(object)}`;
    }
    world.server[exists ? 'replace' : 'create'](kind, object);
    return `set ${kind.kind} ${keyOf(object)} to ${JSON.stringify(limits)}`;
  };
}

const removeOrAddClass: Action = (scene) => {
  const { server } = scene.world;
  const name = scene.fleet.classes[1];
  if (!name) return undefined;
  const exists = server.find(GPU_CLASSES, name);
  if (exists) server.delete(GPU_CLASSES, name);
  else server.create(GPU_CLASSES, drawClass(scene, name));
  return `${exists ? 'delete' : 'create'} class ${name}`;
};

export const OPERATOR_ACTIONS: readonly (readonly [number, Action])[] = [
  [6, cordon],
  [2, cordonAll],
  [1, taint],
  [1, relabel],
  [3, blink],
  [1, editShare],
  [4, failOrRecover],
  [3, loseOrRegainCards],
  [2, maintain],
  [3, addNode],
  [2, removeNode],
  [
    3,
    setBudget(RESOURCE_QUOTAS, ({ dice, fleet }, limits) => build.quota(dice.pick(fleet.namespaces), limits)),
  ],
  [
    2,
    setBudget(HELM_RELEASES, ({ dice }, limits) =>
      build.tenant(dice.pick(['tenant-a', 'tenant-root']), 'tenant-root', limits),
    ),
  ],
  [1, removeOrAddClass],
];

// Groups, and priorities in the queue.
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, NAMESPACES } from '../../src/api/kinds.js';
import * as build from '../../src/sandbox/builders.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import { drawDates, drawNewEnd } from './dates.js';
import type { Action, Scene } from './fleet.js';

const NAMES = ['g0', 'g1', 'g2'];

function onGroup(act: (scene: Scene, group: Json) => string | undefined): Action {
  return (scene) => {
    const groups = scene.world.server
      .list(GPU_CLAIM_GROUPS)
      .filter(({ metadata }) => !metadata?.deletionTimestamp);
    const group = scene.dice.pick(groups);
    return group && act(scene, group);
  };
}

const order: Action = (scene) => {
  const { world, dice, fleet } = scene;
  const namespace = dice.pick(fleet.namespaces);
  const name = dice.pick(
    NAMES.filter((each) => !world.server.find(GPU_CLAIM_GROUPS, `${namespace}/${each}`)),
  );
  if (!name || !fleet.hasGroups) return undefined;
  const group = build.group(name, dice.pick([1, 2, 2, 3, 4]), dice.pick([1, 1, 2, fleet.mostUnits]), {
    namespace,
    className: dice.pick(fleet.classes),
    topologyKey: dice.pick(['zone', 'zone', undefined, 'kubernetes.io/hostname']),
    ...drawDates(scene),
  });
  world.server.create(GPU_CLAIM_GROUPS, group);
  return `order group ${keyOf(group)}: ${JSON.stringify(group.spec)}`;
};

const cancel = onGroup(({ world, dice }, group) => {
  const propagationPolicy = dice.pick(['Background', 'Background', 'Foreground', 'Orphan']);
  world.server.delete(GPU_CLAIM_GROUPS, keyOf(group), { propagationPolicy });
  return `delete group ${keyOf(group)}, ${propagationPolicy}`;
});

const changeEnd = onGroup((scene, group) => {
  if (!scene.fleet.hasDates || group.status?.phase === 'Expired') return undefined;
  const spec = drawNewEnd(scene, group);
  scene.world.server.patch(GPU_CLAIM_GROUPS, keyOf(group), { spec });
  return `edit group ${keyOf(group)}: ${JSON.stringify(spec)}`;
});

/** It comes back with its status, and with another UID. */
const restore = onGroup(({ world: { server } }, { apiVersion, kind, metadata, spec, status }) => {
  const { name, namespace } = metadata;
  if (server.find(NAMESPACES, namespace)?.metadata?.deletionTimestamp) return undefined;
  server.delete(GPU_CLAIM_GROUPS, { namespace, name });
  server.seed(GPU_CLAIM_GROUPS, { apiVersion, kind, metadata: { name, namespace }, spec, status });
  return `restore group ${namespace}/${name}`;
});

const takeAName: Action = ({ world: { server }, dice, fleet }) => {
  const claim = build.claim(`${dice.pick(NAMES)}-${dice.between(0, 1)}`, 1, {
    namespace: dice.pick(fleet.namespaces),
  });
  if (!fleet.hasGroups || server.find(GPU_CLAIMS, keyOf(claim))) return undefined;
  return `order ${keyOf(server.create(GPU_CLAIMS, claim))}, with a member's name`;
};

const setPriority: Action = ({ world: { server }, dice, fleet }) => {
  const [namespace, priority] = [dice.pick(fleet.namespaces), dice.pick(['5', '50', '-1', 'high', null])];
  if (!server.find(NAMESPACES, namespace)) return undefined;
  server.patch(NAMESPACES, namespace, { metadata: { annotations: { [ANNOTATION.priority]: priority } } });
  return `the priority of ${namespace} is ${priority}`;
};

export const GROUP_ACTIONS: readonly (readonly [number, Action])[] = [
  [14, order],
  [3, cancel],
  [5, changeEnd],
  [1, restore],
  [1, takeAName],
  [2, setPriority],
];

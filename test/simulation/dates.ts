// Resizing, and claims with dates. Terms are seconds long, so that outages span their starts and ends.
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, NAMESPACES } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import { isMember } from '../checker/accounts.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import type { World } from '../support/world.js';
import type { Action, Scene } from './fleet.js';

const SECONDS = [3, 8, 15, 30, 60, 3000];

const drawTime = ({ world, dice }: Scene, from = world.clock.now()) =>
  timestamp(from + 1000 * dice.between(1, dice.pick(SECONDS)!));

function drawEnd(scene: Scene, from?: number): Json {
  const { dice } = scene;
  return dice.pick([{}, { endsAt: drawTime(scene, from) }, { duration: `${dice.pick(SECONDS)}s` }]);
}

export function drawDates(scene: Scene): Json {
  const { dice, fleet } = scene;
  if (!fleet.hasDates || dice.chance(0.3)) return {};
  const startsAt = dice.chance(0.5) ? drawTime(scene) : undefined;
  return { startsAt, ...drawEnd(scene, startsAt ? Date.parse(startsAt) : undefined) };
}

function edit(change: (scene: Scene, claim: Json) => Json): Action {
  return (scene) => {
    const { server } = scene.world;
    const isOpen = ({ metadata, status }: Json) =>
      !metadata.name.includes('-gpu-') && !isMember({ metadata }) && status?.phase !== 'Expired';
    const claim = scene.fleet.hasDates && scene.dice.pick(server.list(GPU_CLAIMS).filter(isOpen));
    if (!claim) return undefined;
    const spec = change(scene, claim);
    server.patch(GPU_CLAIMS, keyOf(claim), { spec });
    return `edit ${keyOf(claim)}: ${JSON.stringify(spec)}`;
  };
}

const resize = edit(({ dice, fleet }) => ({ count: dice.between(1, fleet.mostUnits) }));

/** Sometimes to a time that has passed. */
export function drawNewEnd(scene: Scene, { spec }: Json): Json {
  const from = Math.max(scene.world.clock.now() - 3000, Date.parse(spec.startsAt ?? '') || 0);
  return { endsAt: null, duration: null, ...drawEnd(scene, from) };
}

const limitAccess: Action = (scene) => {
  const { world, dice, fleet } = scene;
  const namespace = dice.pick(fleet.namespaces)!;
  if (!fleet.hasDates || !world.server.find(NAMESPACES, namespace)) return undefined;
  const until = dice.chance(0.7) ? drawTime(scene) : null;
  world.server.patch(NAMESPACES, namespace, {
    metadata: { annotations: { [ANNOTATION.accessUntil]: until } },
  });
  return `access of ${namespace} ends at ${until}`;
};

export const DATE_ACTIONS: readonly (readonly [number, Action])[] = [
  [10, resize],
  [8, edit(drawNewEnd)],
  [1, limitAccess],
];

/** Whether something starts or ends about now, so that the cluster is not at rest though it is quiet. */
export function isNearADate({ server, clock }: World): boolean {
  const times = [
    ...[...server.list(GPU_CLAIMS), ...server.list(GPU_CLAIM_GROUPS)].flatMap(({ spec, status }) => [
      spec.startsAt,
      spec.endsAt,
      status?.allocation?.until,
    ]),
    ...server.list(NAMESPACES).map(({ metadata }) => metadata?.annotations?.[ANNOTATION.accessUntil]),
  ];
  return times.some((time) => Math.abs(Date.parse(time ?? '') - clock.now()) < 3000);
}

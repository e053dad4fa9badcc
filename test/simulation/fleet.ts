// The cluster that a seed starts with. Names come from small pools, so that they are reused and contended.
import type { KubeObject } from '../../src/kube/objects.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as build from '../../src/sandbox/builders.js';
import type { Settings } from '../../policy/model/settings.js';
import type { Json } from '../support/api/json.js';
import type { Dice } from '../support/random.js';
import type { World } from '../support/world.js';

/** Short, so that a seed outlasts every grace several times. */
export const SETTINGS: Partial<Settings> = {
  lostGrace: 20_000,
  attachmentGrace: 15_000,
  refusalGrace: 8000,
  staleAfter: 25_000,
};

/** The priority with which an owner takes its share back. */
export const OWNER = { name: 'gpu-owner', value: 100 };
export const ZONES = ['east', 'west'];
export const NODE_NAMES = ['n1', 'n2', 'n3', 'n4', 'n5'];
const NAMESPACE_NAMES = ['tenant-a', 'tenant-a-dev', 'tenant-b'];

/** Small fleets collide more, so each seed draws its own. */
export interface Fleet {
  /** With `gate` the scheduler has no extender, and so no raw pod may be scheduled. */
  readonly entrance: 'extender' | 'gate' | 'both';
  readonly nodes: number;
  readonly mostUnits: number;
  readonly classes: readonly string[];
  readonly namespaces: readonly string[];
  /** How often a consumer has rules of its own: a zone, a local volume, or more memory than a small node. */
  readonly fussiness: number;
  /** Whether CPU is scarce, and whether classes then sell it with their GPUs. */
  readonly cpu: 'plenty' | 'scarce' | 'shared';
  /** Whether claims are resized, and have starts and ends. */
  readonly hasDates: boolean;
  readonly hasGroups: boolean;
  /** In seconds. */
  readonly reserveAfter: number | undefined;
}

/** What an action works with. It returns what it did, or nothing if it found nothing to act on. */
export interface Scene {
  readonly world: World;
  readonly dice: Dice;
  readonly fleet: Fleet;
}
export type Action = (scene: Scene) => string | undefined;

export function drawFleet(dice: Dice): Fleet {
  return {
    entrance: dice.pick(['extender', 'extender', 'gate', 'both'] as const),
    nodes: dice.between(2, 4),
    mostUnits: dice.pick([2, 3, 4, 4]),
    classes: dice.chance(0.3) ? ['l40s', 'h100'] : ['l40s'],
    namespaces: NAMESPACE_NAMES.slice(0, dice.between(1, 3)),
    fussiness: dice.pick([0, 0, 0.3, 0.7]),
    cpu: dice.pick(['plenty', 'scarce', 'shared', 'shared'] as const),
    hasDates: dice.chance(0.5),
    hasGroups: dice.chance(0.4),
    reserveAfter: dice.pick([undefined, undefined, 1, 5]),
  };
}

export function drawNode({ world, dice, fleet }: Scene, name: string): Json {
  const offered = fleet.classes.filter((className) => className === 'l40s' || dice.chance(0.6));
  const gpus = Object.fromEntries(
    offered.map((c) => [build.resourceOf(c), dice.between(1, fleet.mostUnits)]),
  );
  return build.node(name, gpus, {
    labels: { zone: dice.pick(ZONES), pool: 'gpu', cpumanager: String(dice.chance(0.6)) },
    cpu: fleet.cpu === 'plenty' ? '128' : String(dice.pick([2, 2, 3]) * fleet.mostUnits + 1),
    since: timestamp(world.clock.now()),
    memory: dice.chance(Math.min(fleet.fussiness, 0.5)) ? '32Gi' : '1Ti',
  });
}

export function drawClass({ dice, fleet }: Scene, name: string): KubeObject {
  return build.gpuClass(name, {
    onCordon: dice.chance(0.2) ? 'Stay' : 'Move',
    nodeSelector: { pool: 'gpu' },
    ...(fleet.hasDates && { booking: { maxAdvance: '1h', turnaround: '3s' } }),
    ...(fleet.reserveAfter && { reserveAfter: `${fleet.reserveAfter}s` }),
    ...(fleet.cpu === 'shared' && { perUnit: { cpu: '2' }, priorityClassName: OWNER.name }),
  });
}

export function populate(scene: Scene): void {
  const { world, fleet } = scene;
  world.seed(
    ...['tenant-root', ...fleet.namespaces].map((name) => build.namespace(name)),
    {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: OWNER.name },
      value: OWNER.value,
    } as Json,
    ...fleet.classes.map((name) => drawClass(scene, name)),
    ...NODE_NAMES.slice(0, fleet.nodes).map((name) => drawNode(scene, name)),
  );
}

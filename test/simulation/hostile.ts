// P10: what one tenant may do to keep the others waiting.
import { GPU_CLAIMS, NAMESPACES, PODS } from '../../src/api/kinds.js';
import * as build from '../../src/sandbox/builders.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import type { Scene } from './fleet.js';

const [HOSTILE, NEIGHBOUR] = ['hostile', 'neighbour'];
const WEBHOOK_MS = 3000;
const ANSWERED_WITHIN_MS = 1000;

/** More than may be written at once, of a kind that never fits. */
const FLOODS: Readonly<Record<string, (scene: Scene) => void>> = {
  'orders that are larger than any node'({ world }) {
    for (let count = 9; count < 49; count++)
      world.server.create(GPU_CLAIMS, build.claim(`large-${count}`, count, { namespace: HOSTILE }));
  },
  'pods with many template claims'({ world }) {
    const claims = Array.from({ length: 20 }, () => build.template(1));
    for (const name of ['p0', 'p1'])
      world.server.create(PODS, build.pod(name, { namespace: HOSTILE, claims, gpus: 20 }));
  },
};

/** A tenant behind a slow webhook floods us. A neighbour's order must be bound, or told why not, all the same. */
export async function floodBesideAnOrder(scene: Scene): Promise<string> {
  const { server, clock, leader } = scene.world;
  const flood = scene.dice.pick(Object.keys(FLOODS))!;
  for (const name of [HOSTILE, NEIGHBOUR]) server.create(NAMESPACES, build.namespace(name));
  const mend = leader!.api.always({ namespace: HOSTILE, isWrite: true }, { delay: WEBHOOK_MS });
  FLOODS[flood]!(scene);
  await clock.advance(scene.dice.between(0, WEBHOOK_MS));
  const order = keyOf(server.create(GPU_CLAIMS, build.claim('order', 1, { namespace: NEIGHBOUR })));
  await clock.advance(ANSWERED_WITHIN_MS);
  const { status }: Json = server.get(GPU_CLAIMS, order);
  if (!status?.phase) throw new Error(`P10: ${order} has no answer, behind another tenant's ${flood}`);
  mend();
  return `a flood of ${flood}`;
}

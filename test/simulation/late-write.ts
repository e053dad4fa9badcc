// The one moment that the fence is for, which random faults seldom hit: a dead leader's write is on its way, its
// successor cannot change that object, and someone else wants the same room.
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, NAMESPACES, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import * as build from '../../src/sandbox/builders.js';
import type { Json } from '../support/api/json.js';
import { type Faults, givesUnits } from './faults.js';
import type { Scene } from './fleet.js';

const [EARLY, RIVAL] = ['early', 'rival'];
const LONGEST_BACKOFF_MS = 60_000;

export async function raceALateWrite({ world, dice, fleet }: Scene, faults: Faults): Promise<string> {
  const { server, clock } = world;
  const count = (server.get(GPU_CLASSES, 'l40s') as Json).status?.maxFreePerNode;
  if (!count) return 'no race, as nothing is free';
  const create = (namespace: string) => {
    server.create(NAMESPACES, build.namespace(namespace));
    if (namespace === EARLY && fleet.hasGroups)
      server.create(GPU_CLAIM_GROUPS, build.group('order', count, 1, { namespace }));
    else if (fleet.entrance === 'gate' || namespace === RIVAL || dice.chance(0.5))
      server.create(GPU_CLAIMS, build.claim('order', count, { namespace }));
    else server.create(PODS, build.pod('raw', { namespace, gpus: count }));
  };
  const late = world.leader!.api.hold((request) => request.namespace === EARLY && givesUnits(request));
  create(EARLY);
  const deadline = clock.now() + 2000;
  await clock.until(() => late.fired || clock.now() >= deadline, 2000);
  const { leader, restartScheduler } = faults.failOver();
  const mend = leader.api.always(
    { namespace: EARLY, isWrite: true },
    new ApiError(403, 'Forbidden', 'denied'),
  );
  create(RIVAL);
  await clock.advance(dice.between(1500, 5000));
  late.release();
  mend();
  restartScheduler();
  await clock.advance(LONGEST_BACKOFF_MS);
  return 'a race with a late write';
}

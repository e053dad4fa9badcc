// No starvation: a large order gets in behind a stream of small pods that would never leave a node empty.
import { SCHEDULING_GATE } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, NAMESPACES, NODES, PODS } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import * as build from '../../src/sandbox/builders.js';
import { holds, isRunning } from '../checker/accounts.js';
import { keyOf } from '../checker/history.js';
import type { Json } from '../support/api/json.js';
import type { Faults } from './faults.js';
import type { Scene } from './fleet.js';

const [SMALL, LARGE, CLASS] = ['small', 'large', 'a100'];
const RESOURCE = build.resourceOf(CLASS);
const [UNITS, NODE_COUNT, STEP_MS, RESERVE_AFTER_STEPS] = [3, 3, 3000, 2];
/** A small pod ends in each step, the oldest first. */
const STEPS_TO_DRAIN = UNITS * NODE_COUNT;
/** For kube-scheduler's back-off, and for a new leader. */
const SPARE_STEPS = 6;

export async function starveALargeOrder({ world, dice, fleet }: Scene, faults: Faults): Promise<string> {
  const { server, clock } = world;
  const isGated = fleet.entrance === 'gate';
  const pod = (namespace: string, name: string, count: number, isRaw: boolean) =>
    build.pod(name, {
      namespace,
      gpus: { [RESOURCE]: count },
      ...(!isRaw && { claims: [build.template(count, CLASS)] }),
      ...(isGated && { spec: { schedulingGates: [{ name: SCHEDULING_GATE }] } }),
    });
  for (const name of [SMALL, LARGE]) server.create(NAMESPACES, build.namespace(name));
  server.create(
    GPU_CLASSES,
    build.gpuClass(CLASS, { reserveAfter: `${(RESERVE_AFTER_STEPS * STEP_MS) / 1000}s` }),
  );
  for (let index = 0; index < NODE_COUNT; index++)
    server.create(NODES, build.node(`s${index}`, { [RESOURCE]: UNITS }, { since: timestamp(clock.now()) }));
  await clock.advance(STEP_MS);
  let made = 0;
  const areRaw = !isGated && dice.chance(0.5);
  const addSmall = () => server.create(PODS, pod(SMALL, `p${made++}`, 1, areRaw));
  const running = (): Json[] =>
    server
      .list(PODS, { namespace: SMALL })
      .filter((one) => isRunning(one) && !one.metadata?.deletionTimestamp);
  while (made < STEPS_TO_DRAIN) addSmall();
  await clock.until(() => running().length === made, 60_000);
  // They end in turn across the nodes, so that no node has two units free at once.
  const turn = Array.from({ length: UNITS }, (_, unit) =>
    Array.from(
      { length: NODE_COUNT },
      (_, node) => running().filter(({ spec }) => spec.nodeName === `s${node}`)[unit],
    ),
  ).flat();

  const kind = dice.pick(['claim', 'group', 'consumer', ...(isGated ? [] : ['raw pod'])]);
  if (kind === 'claim')
    server.create(GPU_CLAIMS, build.claim('order', UNITS, { namespace: LARGE, className: CLASS }));
  else if (kind === 'group')
    server.create(GPU_CLAIM_GROUPS, build.group('order', 2, UNITS, { namespace: LARGE, className: CLASS }));
  else server.create(PODS, pod(LARGE, 'order', UNITS, kind === 'raw pod'));
  const isIn = () =>
    server.list(PODS, { namespace: LARGE }).some(isRunning) ||
    server.list(GPU_CLAIMS, { namespace: LARGE }).some(holds);

  const [steps, failOverAt] = [RESERVE_AFTER_STEPS + STEPS_TO_DRAIN + SPARE_STEPS, dice.between(0, 20)];
  for (let step = 0; step < steps && !isIn(); step++) {
    if (step === failOverAt) faults.failOver().restartScheduler();
    turn.push(...running().filter(({ metadata }) => !turn.some((one) => one?.metadata.uid === metadata.uid)));
    const oldest = turn.find((one) => one && server.find(PODS, keyOf(one)));
    addSmall();
    if (oldest) server.delete(PODS, keyOf(oldest), { gracePeriodSeconds: 0 });
    await clock.advance(STEP_MS);
  }
  if (!isIn()) throw new Error(`P7: a ${kind} of ${UNITS} starves behind ${made} small pods`);
  return `a large ${kind} behind a stream of small pods`;
}

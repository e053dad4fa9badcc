import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { beforeAll, expect, test } from '@jest/globals';
import { annotation, holds, isBooked, isLost, isRunning } from '../checker/accounts.js';
import { isOurs } from '../support/world.js';
import { describeFailure, simulate } from './simulate.js';

const SEEDS = 250;
/** They reach what the first do not: a move of several claims, and a race for a nominated pod's budget. */
const CHOSEN = [309, 1880679];

const newly = (is) => (write) => write.previous && is(write.object) && !is(write.previous);
const says =
  (text) =>
  ({ object }) =>
    object.kind === 'Event' && text.test(`${object.reason} ${object.message}`);

/** Seeds that never got this far would pass without proving anything. */
const MILESTONES = {
  'a Binding': newly((pod) => annotation(pod, 'bound-by')),
  'a pinned pod bound': newly((pod) => annotation(pod, 'pinned-to') && isRunning(pod)),
  'a template claim attached': newly((claim) => claim.metadata.name.includes('-gpu-') && holds(claim)),
  'a move of several claims': newly(
    (claim) => claim.status?.move?.members.filter(({ from }) => from).length > 1,
  ),
  'a move that makes room': says(/Moved .*room/),
  'a claim Lost': newly(isLost),
  'a Lost claim back': ({ previous, object }) => isLost(previous) && holds(object),
  'an adoption': newly((claim) => annotation(claim, 'adopt') && holds(claim)),
  'a preemption': newly((pod) => pod.status?.nominatedNodeName),
  'a refused write': says(/^WriteRefused/),
  'a share granted': newly((claim) => claim.status?.allocation?.resources),
  'a hold whose owner could not start': says(/^Unstartable/),
  'a move to where the owner can start': says(/Moved .*owner can start/),
  'a booking that starts': ({ previous, object }) => isBooked(previous) && holds(object),
  'a booking that moves': ({ previous, object }) =>
    isBooked(previous) && isBooked(object) && previous.status.nodeName !== object.status.nodeName,
  'a pod stopped at the end of a term': (write) =>
    write.object.involvedObject?.kind === 'Pod' && says(/^Expired The term/)(write),
  'a claim that grows': ({ previous, object }) =>
    object.status?.allocation?.count > previous?.status?.allocation?.count,
  'an extension': ({ previous, object }) =>
    object.status?.allocation?.until > previous?.status?.allocation?.until,
  'a group granted on several nodes': newly(
    (group) => new Set(group.status?.members?.map(({ nodeName }) => nodeName)).size > 1,
  ),
  'a group Degraded, and whole again': ({ previous, object }) =>
    previous?.status?.phase === 'Degraded' && object.status.phase === 'Bound',
  'a wait behind an earmark': says(/^Earmarked/),
  'a borrower evicted for someone': says(/^Reclaimed .*has a right/),
  'an owner that waits for a borrower': says(/^Reclaiming/),
  'a budget reached': says(/^Budget/),
  'a late write of a former leader': (write, leader) =>
    isOurs(write) && holds(write.object) && write.author < leader,
};

const failures = [];
const reached = new Set();

beforeAll(async () => {
  for (const seed of [...Array.from({ length: SEEDS }, (_, index) => index + 1), ...CHOSEN]) {
    const outcome = await simulate(seed);
    if (outcome.failure) failures.push(describeFailure(outcome));
    let leader = '';
    for (const write of outcome.world.server.writes) {
      if (isOurs(write) && write.author > leader) leader = write.author;
      for (const name in MILESTONES)
        if (!reached.has(name) && MILESTONES[name](write, leader)) reached.add(name);
    }
  }
}, 900_000);

test(`seeds 1 to ${SEEDS} break no promise`, () => {
  expect(failures).toEqual([]);
});

test.each(Object.keys(MILESTONES))('they include %s', (name) => {
  expect(reached).toContain(name);
});

test('a seed replays exactly, and another seed goes another way', async () => {
  const traceOf = async (seed) => (await simulate(seed)).trace.lines();
  const trace = await traceOf(7);
  expect(await traceOf(8)).not.toEqual(trace);
  expect(await traceOf(7)).toEqual(trace);
});

test('a finished seed can be collected, so that a long run fits in memory', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const worlds = [];
  for (let seed = 1; seed <= 10; seed++) worlds.push(new WeakRef((await simulate(seed)).world));
  await new Promise(setImmediate);
  collect();
  // The engine may keep the last one or two in its own caches.
  expect(worlds.filter((world) => world.deref()).length).toBeLessThan(5);
});

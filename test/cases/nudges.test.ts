import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { NODES, PODS } from '../../src/api/kinds.js';
import { NodeBitmap } from '../../src/scheduler/feasible-nodes.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { budget, claim, MINUTE, nameIs, node } from './things.js';
import { down, given } from './world.js';

/** Replaces the pod `raw` while a write to it is on its way. */
async function expectSuccessorUntouched(world, write) {
  world.drop(rawPod('raw'));
  world.put(rawPod('raw', 9));
  write.release();
  await world.pass(MINUTE);
  expect(world.podOf('raw').metadata.annotations?.[ANNOTATION.nudge]).toBeUndefined();
  expect(world.api.requests.filter(({ verb, kind }) => verb === 'patch' && kind === PODS)).toHaveLength(1);
}

describe('nudges', () => {
  async function queueing(...names) {
    const world = await given(node('n1', 3), claim('a').on('n1'), claim('b', 2).on('n1'));
    for (const name of names) await world.start(rawPod(name, name === 'big' ? 3 : 1));
    return world;
  }

  test('reach a pod that was refused on a node which had been replaced under its name', async () => {
    const world = await given(node('n1', 1));
    world.api.lag(NODES, 3000);
    world.api.lag(PODS, 4000);
    world.drop(node('n1', 1));
    await world.apply(node('n1', 3), rawPod('raw', 3));
    expect(world.stateOf('raw')).toBe('on n1');
  });

  test('count a node as offered that was gone from the ledger when the scheduler named it', async () => {
    const world = await given(node('n1', 1), node('n2', 1));
    const { ledger } = world.core;
    await world.remove(node('n1', 1));
    const offered = new NodeBitmap(ledger, ['n1']);
    await world.apply(node('n1', 1));
    expect(['n1', 'n2'].map((name) => offered.has(ledger.accounts.node(name)))).toEqual([true, false]);
  });

  test('go to the oldest pods that could now fit, and to no more', async () => {
    const names = ['big', 'z', 'y', 'x'];
    const world = await queueing(...names);
    await world.remove(claim('b'));
    expect(names.map((name) => world.nudges(name))).toEqual([0, 1, 1, 0]);
    expect(names.map((name) => world.stateOf(name))).toEqual(['waiting', 'on n1', 'on n1', 'waiting']);
  });

  test('come within a second', async () => {
    const world = await queueing('raw');
    world.drop(claim('a'));
    await world.clock.until(() => world.nodeOf('raw'), 1000);
    expect(world.nudges('raw')).toBe(1);
  });

  test('are not sent for changes that cannot help', async () => {
    const world = await queueing('raw');
    await world.apply(claim('other', 1, 'h100'), budget({ total: 9 }), pod('web'));
    await world.pass(10 * MINUTE);
    expect(world.nudges('raw')).toBe(0);
  });

  test('pass on to the next pod when the scheduler cannot place the first', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'));
    await world.start(rawPod('first').large());
    await world.start(rawPod('second'));
    await world.apply(node('n1', 1).small());
    world.drop(claim('a'));
    await world.pass(MINUTE);
    expect([world.stateOf('first'), world.stateOf('second')]).toEqual(['waiting', 'on n1']);
  });

  test('follow a hold that moves away', async () => {
    const world = await given(node('n1', 1).labelled({ zone: 'a' }), node('n2', 1), claim('a').on('n1'));
    await world.start(rawPod('raw').selecting({ zone: 'a' }));
    await world.start(vm('vm').with('a').requiring(nameIs('n2')));
    expect([world.nodeOf('vm'), world.nodeOf('raw')]).toEqual(['n2', 'n1']);
  });

  test('follow the end of maintenance', async () => {
    const world = await given(node('n1', 1).inMaintenanceFor(2 * MINUTE), rawPod('raw'));
    expect(world.stateOf('raw')).toBe('waiting');
    await world.pass(2 * MINUTE);
    expect(world.nodeOf('raw')).toBe('n1');
  });

  test('are repeated when they cannot be written', async () => {
    const world = await queueing('raw');
    const mend = world.api.always({ verb: 'patch', kind: PODS }, 'error');
    world.drop(claim('a'));
    await world.pass(MINUTE);
    mend();
    await world.settle();
    expect(world.nodeOf('raw')).toBe('n1');
  });

  test('never land on a later pod of the same name', async () => {
    const world = await queueing('raw');
    const nudge = world.api.hold({ verb: 'patch', kind: PODS });
    world.drop(claim('a'));
    await world.clock.until(() => nudge.fired);
    await expectSuccessorUntouched(world, nudge);
  });

  test('reach pods that an earlier process refused', async () => {
    const world = await queueing('raw');
    world.boot();
    await world.settle();
    await world.remove(claim('a'));
    expect(world.nodeOf('raw')).toBe('n1');
  });

  test("keep a waiting VM's turn from a younger order", async () => {
    const world = await given(node('n1', 1), claim('a').of('other').on('n1'));
    await world.start(vm('vm').with(template(1)));
    await world.apply(claim('order'));
    await world.remove(claim('a'));
    expect([world.nodeOf('vm'), world.reasons()]).toEqual(['n1', { order: 'Capacity' }]);
  });

  test('do not keep a unit for ever for a VM that the scheduler cannot place', async () => {
    const world = await given(node('n1', 1).small(), claim('a').of('other').on('n1'));
    await world.start(vm('vm').with(template(1)).large());
    await world.apply(claim('order'));
    world.drop(claim('a'));
    await world.pass(2 * MINUTE);
    expect([world.stateOf('vm'), world.claims().order]).toEqual(['waiting', 'Bound on n1']);
  });
});

test('a fence never lands on a later pod of the same name', async () => {
  const world = await given(down, node('n1', 1), rawPod('raw', 2));
  world.boot();
  const fence = world.api.hold({ verb: 'patch', kind: PODS });
  await world.clock.until(() => fence.fired);
  await expectSuccessorUntouched(world, fence);
  expect(world.core.leading()).toBe(true);
});

import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { launcher, pod, rawPod, template, temporaryPod, vm, vmi } from './consumers.js';
import { claim, gpuClass, labelIs, MINUTE, nameIs, node } from './things.js';
import { atTheGate, down, given, schedulerPaused, withoutKubeVirt } from './world.js';

const REFUSAL_GRACE = 30_000;
const gated = (...parts) => given(atTheGate, ...parts);
const deleting = { verb: 'delete', kind: PODS };

/** `vm` is pinned to n1, and kube-scheduler has refused it there for less than the grace. */
async function refused(...more) {
  const world = await gated(node('n1', 2), claim('a').on('n1'), ...more);
  await world.start(vm('vm').with('a').needingNic());
  expect([world.stateOf('vm'), world.deletions()]).toEqual(['pinned to n1', []]);
  return world;
}

async function expectKept(world) {
  await world.pass(2 * MINUTE);
  expect([world.deletions(), world.rejectedBy('a')]).toEqual([[], []]);
}

describe('pinning', () => {
  const [zone, host] = [labelIs('zone', 'a'), labelIs('kubernetes.io/hostname', 'n1')];
  const pin = nameIs('n1');

  test.each([
    ['one term is narrowed in place', pod('p').requiring(zone), [{ ...zone, ...pin }]],
    ['no term becomes one', pod('p'), [pin]],
    [
      'an empty term stays empty beside narrowed ones',
      pod('p').requiring(zone, {}, host),
      [{ ...zone, ...pin }, {}, { ...host, ...pin }],
    ],
  ])('%s', async (_name, consumer, nodeSelectorTerms) => {
    const world = await gated(node('n1', 1).labelled({ zone: 'a' }), claim('a').on('n1'));
    await world.start(consumer.with('a'));
    const { affinity, nodeName } = world.podOf('p').spec;
    expect(affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
      nodeSelectorTerms,
    });
    expect(nodeName).toBe('n1');
  });

  test("another controller's gate is left on", async () => {
    const schedulingGates = [{ name: 'example.com/queue' }];
    const world = await gated(node('n1', 1), claim('a').on('n1'));
    await world.start(pod('p').with('a').set({ spec: { schedulingGates } }));
    expect([world.stateOf('p'), world.podOf('p').spec.schedulingGates]).toEqual([
      'pinned to n1',
      schedulingGates,
    ]);
  });

  test('a pinned pod that also passes through the extender is bound once', async () => {
    const world = await gated({ extender: true }, node('n1', 1), node('n2', 2), claim('a').on('n1'));
    await world.start(vm('vm').with('a', template(1)));
    expect([world.nodeOf('vm'), world.scheduler.failedBinds]).toEqual(['n2', []]);
  });

  test('the raw units of a pinned pod are kept for it until it is bound, also across a restart', async () => {
    const world = await gated(schedulerPaused, node('n1', 2), claim('a').on('n1'));
    await world.start(pod('p').with('a').asking(2));
    world.boot();
    await world.apply(claim('order'));
    world.resumeScheduler();
    await world.settle();
    expect([world.nodeOf('p'), world.reasons()]).toEqual(['n1', { order: 'Capacity' }]);
  });
});

describe('a pinned launcher that kube-scheduler refuses', () => {
  test('is deleted, its node is rejected for ten minutes, and the next pod goes elsewhere', async () => {
    const world = await gated(node('n1', 2), node('n2', 1).withNic(), claim('a').on('n1'));
    await world.start(vm('vm').with('a', template(1)).needingNic());
    await world.clock.until(() => world.rejectedBy('a').length > 0, REFUSAL_GRACE);
    const [rejection] = world.claim('a').rejectedNodes;
    expect(rejection).toMatchObject({
      nodeName: 'n1',
      reason: expect.stringContaining('Insufficient example.com/nic'),
    });
    expect((Date.parse(rejection.until) - world.clock.now()) / MINUTE).toBeCloseTo(10, 1);

    await world.settle();
    expect([world.deletions(), world.stateOf('vm')]).toEqual([['pod of vm'], 'waiting']);
    expect(world.reasons()).toEqual({ a: 'NodeRejected', 'vm-gpu-1': 'NodeRejected' });
    await world.apply(node('n3', 2).withNic());
    expect(world.nodeOf('vm')).toBe('n3');
  });

  test('for a taint that its class tolerates is deleted', async () => {
    const world = await refused(gpuClass('l40s', { tolerations: [{ key: 'gpu', operator: 'Exists' }] }));
    await world.apply(node('n1', 2).tainted('gpu'));
    await world.pass(REFUSAL_GRACE);
    expect(world.deletions()).toEqual(['pod of vm']);
  });

  test.each([
    ['has a taint that its class does not tolerate', node('n1', 2).tainted('gpu')],
    ['is cordoned', node('n1', 2).cordoned()],
    ['is NotReady', node('n1', 2).notReadyFor(0)],
  ])('on a node that %s is kept', async (_state, changed) => {
    const world = await refused();
    await world.apply(changed);
    await expectKept(world);
  });

  test('is kept for the whole grace', async () => {
    const world = await refused();
    const since = world.scheduler.attempts[0].at;
    await world.clock.until(() => world.deletions().length > 0);
    // The condition's time is in whole seconds.
    expect(Math.abs(world.clock.now() - since - REFUSAL_GRACE)).toBeLessThanOrEqual(1000);
  });

  test('is kept while a GPU pod on its node terminates', async () => {
    const leaving = rawPod('leaving').runningOn('n1').lingering();
    const world = await refused(leaving);
    await world.remove(leaving);
    await expectKept(world);
    await world.letGo(leaving);
    await world.pass(REFUSAL_GRACE);
    expect(world.deletions()).toEqual(['pod of vm']);
  });

  test('is kept while it is nominated', async () => {
    const world = await refused();
    await world.patch(PODS, world.podOf('vm').metadata.name, { status: { nominatedNodeName: 'n1' } });
    await expectKept(world);
  });

  test('where its claims are not is kept', async () => {
    const world = await refused(node('n2', 1));
    world.crash();
    world.edit(GPU_CLAIMS, 'a', { status: { nodeName: 'n2' } });
    world.put(claim('theirs', 2).of('other').on('n1'));
    world.boot();
    await expectKept(world);
  });

  test('because its node lost a label is deleted, and nothing is rejected', async () => {
    const inZone = (name) => node(name, 1).labelled({ zone: 'a' });
    const world = await gated(schedulerPaused, inZone('n1'), inZone('n2'), claim('a').on('n1'));
    await world.start(vm('vm').with('a').selecting({ zone: 'a' }));
    world.put(node('n1', 1));
    world.resumeScheduler();
    await world.pass(REFUSAL_GRACE);
    expect([world.deletions(), world.rejectedBy('a'), world.nodeOf('vm')]).toEqual([['pod of vm'], [], 'n2']);
  });

  test('rejects nothing until its delete has succeeded', async () => {
    const world = await refused();
    const mend = world.api.always(deleting, 'error');
    await expectKept(world);
    mend();
    await world.settle();
    expect([world.deletions(), world.rejectedBy('a')]).toEqual([['pod of vm'], ['n1']]);
  });

  test('and then binds, unknown to us, is kept', async () => {
    const world = await refused();
    const deletion = world.api.hold(deleting);
    await world.clock.until(() => deletion.fired);
    world.server.bind(PODS, world.podOf('vm').metadata, { target: { name: 'n1' } });
    deletion.release();
    await expectKept(world);
  });

  test('is recognised as ours when its own terms name nodes too', async () => {
    const world = await gated(node('n1', 1), claim('a').on('n1'));
    await world.start(vm('vm').with('a').needingNic().requiring(nameIs('n0'), nameIs('n1')));
    await world.pass(REFUSAL_GRACE);
    expect([world.deletions(), world.rejectedBy('a')]).toEqual([['pod of vm'], ['n1']]);
  });

  test('is not ours when someone else removed the gate and its own term names the node', async () => {
    const world = await gated(
      down,
      node('n1', 1),
      claim('a').on('n1'),
      vm('vm').with('a').needingNic().requiring(nameIs('n1')),
    );
    world.edit(PODS, world.podOf('vm').metadata.name, { spec: { schedulingGates: null } });
    world.boot();
    await expectKept(world);
  });

  test('on a cordoned node has its VMI deleted once there is room elsewhere', async () => {
    const world = await refused();
    await world.apply(node('n1', 2).cordoned(), node('n2', 1).withNic());
    await world.pass(REFUSAL_GRACE);
    expect([world.deletions(), world.nodeOf('vm'), world.rejectedBy('a')]).toEqual([['VMI vm'], 'n2', []]);
  });

  test('on a cordoned node keeps a VMI that nothing would start again', async () => {
    const world = await gated(node('n1', 1).cordoned(), claim('a').on('n1'), vmi('vm').with('a'));
    await world.apply(node('n2', 1));
    await expectKept(world);
    expect(world.stateOf('vm')).toBe('pinned to n1');
  });
});

test.each([
  ['plain pod', pod('p')],
  ['VMI with no VM', vmi('p')],
  ['VM that runs once', vm('p').runStrategy('Once')],
])('a %s that is refused where it is pinned is never deleted, and is told why', async (_what, consumer) => {
  const world = await gated(
    node('n1', 1),
    node('n2', 1).withNic(),
    claim('a').on('n1'),
    consumer.with('a').needingNic(),
  );
  await expectKept(world);
  expect([world.stateOf('p'), world.warnings('p')]).toEqual(['pinned to n1', ['NodeRejected']]);
});

describe('a rejection', () => {
  async function rejected() {
    const world = await refused();
    await world.pass(REFUSAL_GRACE);
    expect([world.stateOf('vm'), world.rejectedBy('a')]).toEqual(['waiting', ['n1']]);
    return world;
  }

  test('ends on time', async () => {
    const world = await rejected();
    const until = Date.parse(world.claim('a').rejectedNodes[0].until);
    await world.clock.advance(until - 1000 - world.clock.now());
    expect(world.stateOf('vm')).toBe('waiting');
    await world.clock.advance(3000);
    expect([world.stateOf('vm'), world.rejectedBy('a')]).toEqual(['pinned to n1', []]);
  });

  test.each([
    ['allocatable', node('n1', 2).withNic(), 'on n1'],
    ['Ready transition', node('n1', 2).justReady(), 'pinned to n1'],
    ['taints', node('n1', 2).tainted('busy', 'PreferNoSchedule'), 'pinned to n1'],
  ])("ends with a change of the node's %s", async (_what, changed, state) => {
    const world = await rejected();
    await world.apply(changed);
    expect([world.stateOf('vm'), world.rejectedBy('a')]).toEqual([state, []]);
  });

  test('outlasts a heartbeat, a new list and a restart', async () => {
    const world = await rejected();
    const [ready] = world.find(NODES, 'n1').status.conditions;
    await world.patch(NODES, 'n1', {
      status: { conditions: [{ ...ready, lastHeartbeatTime: '2030-01-01T00:01:00Z' }] },
    });
    world.api.expireWatches(NODES);
    await world.settle();
    world.boot();
    await world.settle();
    expect([world.stateOf('vm'), world.rejectedBy('a')]).toEqual(['waiting', ['n1']]);
  });

  test("is remembered for a VM's next VMI, for as long as it lasts", async () => {
    const world = await gated(
      node('n1', 1),
      node('n2', 2).withNic(),
      vm('vm').with(template(1)).needingNic(),
    );
    await world.pass(REFUSAL_GRACE);
    expect(world.nodeOf('vm')).toBe('n2');
    await world.stop('vm');
    await world.pass(10 * MINUTE);
    await world.resume('vm');
    expect(world.stateOf('vm')).toBe('pinned to n1');
  });
});

test("when the claims' node is deleted, only the VMI that is pinned there is deleted", async () => {
  const names = ['pinned', 'gated', 'podless', 'provisioned'];
  const world = await gated(
    withoutKubeVirt,
    schedulerPaused,
    [node('n1', 4), node('n2', 4)],
    names.flatMap((name) => [
      claim(`${name}-gpu`).on('n1'),
      vm(name).with(`${name}-gpu`),
      vmi(name).with(`${name}-gpu`).ownedByVm(name),
    ]),
    [launcher('first', 'pinned'), temporaryPod('temporary', 'provisioned')],
  );
  for (const name of ['first', 'temporary']) world.list(name);
  await world.settle();
  world.server.bind(PODS, world.podOf('temporary').metadata, { target: { name: 'n1' } });
  await world.patch(PODS, 'temporary', { status: { phase: 'Succeeded' } });
  expect(world.stateOf('pinned')).toBe('pinned to n1');

  world.crash();
  world.put(launcher('second', 'gated'));
  world.list('second');
  world.drop(node('n1', 4));
  world.boot();
  world.resumeScheduler();
  await world.pass(MINUTE);
  expect([world.deletions(), world.nodeOf('gated')]).toEqual([['VMI pinned'], 'n2']);
});

// What follows when kubelet or kube-scheduler refuses a consumer's pod.
import { expect, test } from '@jest/globals';
import { PODS } from '../../src/api/kinds.js';
import { pod, template, vm } from './consumers.js';
import { claim, MINUTE, node } from './things.js';
import { atTheGate, given, throughBothEntrances } from './world.js';

/** Has kubelet fail the next pods that are bound to n1. Returns the nodes of all pods that get bound. */
function failing(world, times, reason = 'TopologyAffinityError') {
  const tried: string[] = [];
  world.server.onWrite(({ kind, object, previous }) => {
    if (kind.kind !== PODS.kind || !object.spec.nodeName || !previous || previous.spec.nodeName) return;
    tried.push(object.spec.nodeName);
    if (object.spec.nodeName !== 'n1' || times-- <= 0) return;
    const status = { phase: 'Failed', reason, message: 'Pod was rejected' };
    world.clock.after(0, () => world.edit(PODS, object.metadata.name, { status }));
  });
  return tried;
}

throughBothEntrances((given) => {
  const fleet = () => [node('n1', 1), node('n2', 2), claim('a').on('n1')];

  test.each(['TopologyAffinityError', 'UnexpectedAdmissionError', 'OutOfcpu'])(
    'after two launchers fail with %s, the VM starts on another node',
    async (reason) => {
      const world = await given(fleet());
      const tried = failing(world, 9, reason);
      await world.start(vm('vm').with('a'));
      expect([tried, world.claims()]).toEqual([['n1', 'n1', 'n2'], { a: 'Attached on n2' }]);
      expect(world.claim('a').rejectedNodes).toMatchObject([
        { nodeName: 'n1', reason: `${reason}: Pod was rejected` },
      ]);
    },
  );

  test('so does a VM with a template claim', async () => {
    const world = await given(node('n1', 1), node('n2', 2));
    const tried = failing(world, 9);
    await world.start(vm('vm').with(template()));
    expect(tried).toEqual(['n1', 'n1', 'n2']);
  });

  test('so does the third plain pod, also after a restart', async () => {
    const world = await given(fleet());
    const tried = failing(world, 9);
    for (const name of ['p', 'q']) await world.start(pod(name).with('a'));
    world.boot();
    await world.start(pod('r').with('a'));
    expect(tried).toEqual(['n1', 'n1', 'n2']);
  });

  test.each([
    ['one failure', 1, 'OutOfcpu'],
    ['failures after admission', 3, 'Evicted'],
  ])('%s reject nothing', async (_what, times, reason) => {
    const world = await given(fleet());
    failing(world, times, reason);
    await world.start(vm('vm').with('a'));
    expect([world.claims(), world.rejectedBy('a')]).toEqual([{ a: 'Attached on n1' }, []]);
  });

  test('with no other node, the same one is tried again', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'));
    const tried = failing(world, 3);
    await world.start(vm('vm').with('a'));
    expect([tried.length, world.claims(), world.deletions()]).toEqual([4, { a: 'Attached on n1' }, []]);
  });

  test('a consumer that kube-scheduler refuses gives its claims that message, until it starts', async () => {
    const world = await given(node('n1', 2), claim('a').on('n1'), claim('b').on('n1'));
    await world.start(pod('p').with('a', 'b').needingNic());
    expect(world.reasons()).toEqual({ a: 'Scheduler', b: 'Scheduler' });
    expect(world.condition('a').message).toContain(world.refusalOf('p'));
    await world.apply(node('n1', 2).withNic());
    expect([world.nodeOf('p'), world.reasons()]).toEqual(['n1', {}]);
  });

  test('that reason goes with the pod', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), pod('p').with('a').needingNic());
    await world.remove(pod('p'));
    expect(world.reasons()).toEqual({});
  });

  test('a lack of GPUs is Capacity, whatever the scheduler says', async () => {
    const world = await given(node('n1', 1), pod('p').with(template(2)).needingNic());
    expect(world.reasons()).toEqual({ 'p-gpu-0': 'Capacity' });
  });
});

test('the reason is Scheduler when it refuses the only node that has free GPUs', async () => {
  const world = await given(node('n1', 1).withNic(), node('n2', 1), claim('theirs').of('other').on('n1'), {
    settings: { compaction: false },
  });
  await world.start(pod('p').with(template()).needingNic());
  await world.pass(MINUTE);
  expect(world.reasons()).toEqual({ 'p-gpu-0': 'Scheduler' });
});

test.each([
  ['Always', ['pod of vm']],
  ['RerunOnFailure', ['pod of vm']],
  ['Manual', []],
  ['Once', []],
])(
  'with runStrategy %s, a pinned launcher that is refused leads to the deletions %j',
  async (strategy, deletions) => {
    const world = await given(atTheGate, node('n1', 1), node('n2', 1).withNic(), claim('a').on('n1'));
    await world.start(vm('vm').with('a').needingNic());
    await world.apply(vm('vm').with('a').needingNic().runStrategy(strategy));
    await world.pass(2 * MINUTE);
    const isKept = deletions.length === 0;
    expect([world.deletions(), world.stateOf('vm')]).toEqual([deletions, isKept ? 'pinned to n1' : 'on n2']);
    expect(world.warnings('vm').includes('NodeRejected')).toBe(isKept);
  },
);

test('a VM that runs once is kept and warned when the node of its pinned launcher is deleted', async () => {
  const world = await given(atTheGate, node('n1', 1), node('n2', 1).withNic(), claim('a').on('n1'));
  await world.start(vm('vm').with('a').needingNic().runStrategy('Once'));
  await world.remove(node('n1', 1));
  await world.pass(2 * MINUTE);
  expect([world.deletions(), world.warnings('vm')]).toEqual([[], ['NodeRejected']]);
});

import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { template, vm, vmi } from './consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node, stayClass, unhealthy } from './things.js';
import { given, throughBothEntrances } from './world.js';

const full = (name, count) => claim('theirs', count).of('other').on(name);

throughBothEntrances((given) => {
  test('a starting VM leaves a node that is NotReady', async () => {
    const world = await given(node('n1', 2).notReadyFor(MINUTE), node('n2', 2), claim('a').on('n1'));
    await world.start(vm('vm').with('a'));
    expect(world.nodeOf('vm')).toBe('n2');
  });

  test('with nowhere else to go it waits for that node, and starts when it is back', async () => {
    const world = await given(node('n1', 2).notReadyFor(MINUTE), claim('a').on('n1'));
    await world.start(vm('vm').with('a'));
    expect([world.stateOf('vm'), world.reasons()]).toEqual(['waiting', { a: 'Capacity' }]);
    await world.apply(node('n1', 2).justReady());
    expect(world.nodeOf('vm')).toBe('n1');
  });

  test('a tainted node keeps only the claims of classes that tolerate it', async () => {
    const world = await given(
      gpuClass('l40s', { tolerations: [{ key: 'gpu', operator: 'Exists' }] }),
      [node('n1', 2, { h100: 2 }).tainted('gpu'), node('n2', 2, { h100: 2 })],
      [claim('a').on('n1'), claim('b', 1, 'h100').on('n1')],
    );
    await world.start(vm('vm1').with('a').tolerating('gpu'), vm('vm2').with('b').tolerating('gpu'));
    expect([world.nodeOf('vm1'), world.nodeOf('vm2')]).toEqual(['n1', 'n2']);
  });

  test('a starting VM leaves a cordoned node', async () => {
    const world = await given(
      node('n1', 2).cordoned(),
      node('n2', 2),
      claim('a').on('n1'),
      vm('vm').with('a'),
    );
    expect(world.nodeOf('vm')).toBe('n2');
  });

  test('with nowhere else to go it is sent to its cordoned node, and starts when that is uncordoned', async () => {
    const world = await given(node('n1', 2).cordoned(), node('n2', 2), full('n2', 2), claim('a').on('n1'));
    await world.start(vm('vm').with('a'));
    expect(world.sentTo('vm')).toBe('n1');
    await world.apply(node('n1', 2));
    expect(world.nodeOf('vm')).toBe('n1');
  });

  test('a Stay claim keeps to its cordoned node while that is NotReady within the grace', async () => {
    const world = await given(
      stayClass(),
      node('n1', 2).cordoned().notReadyFor(MINUTE),
      node('n2', 2),
      claim('a').on('n1'),
    );
    await world.start(vm('vm').with('a'));
    expect(world.sentTo('vm')).toBe('n1');
  });

  test('a Stay claim leaves a cordoned node that has been NotReady past the grace', async () => {
    const world = await given(
      stayClass(),
      node('n1', 2).cordoned().notReadyFor(HOUR),
      node('n2', 2),
      claim('a').on('n1'),
      vm('vm').with('a'),
    );
    expect(world.nodeOf('vm')).toBe('n2');
  });

  describe('a set with a Stay claim on a cordoned node', () => {
    const mixed = (nodeOfB) => [
      stayClass('l40s'),
      node('n1', 2, { h100: 2 }).cordoned(),
      node('n2', 2, { h100: 2 }).labelled({ role: 'h100' }),
      claim('a').on('n1'),
      claim('b', 1, 'h100').on(nodeOfB),
    ];

    test('waits when the rest of it is elsewhere', async () => {
      const world = await given(mixed('n2'), vm('vm').with('a', 'b'));
      expect([world.stateOf('vm'), world.reasons()]).toEqual(['waiting', { a: 'Cordoned', b: 'Cordoned' }]);
      expect([world.pathOf('a'), world.pathOf('b')]).toEqual([['n1'], ['n2']]);
    });

    test('waits when it needs new units', async () => {
      const world = await given(mixed('n2'), vm('vm').with('a', template(1)));
      expect([world.stateOf('vm'), world.warnings('vm')]).toEqual(['waiting', ['Cordoned']]);
    });

    test('keeps its Move claim with it', async () => {
      const world = await given(mixed('n1'), vm('vm').with('a', 'b'));
      await world.pass(10 * MINUTE);
      expect([world.sentTo('vm'), world.pathOf('b'), world.deletions()]).toEqual(['n1', ['n1'], []]);
    });

    test("is let go when the other claim's devices are unhealthy past the grace", async () => {
      const world = await given(mixed('n1'), unhealthy('n1', 'h100', 2), vm('vm').with('a', 'b').stopped());
      await world.pass(5 * MINUTE);
      await world.resume('vm');
      expect([world.nodeOf('vm'), world.deletions()]).toEqual(['n2', []]);
    });

    test("is let go when the node no longer serves the other claim's class", async () => {
      const world = await given(
        mixed('n1'),
        gpuClass('h100', { nodeSelector: { role: 'h100' } }),
        vm('vm').with('a', 'b'),
      );
      await world.pass(5 * MINUTE);
      expect([world.nodeOf('vm'), world.deletions()]).toEqual(['n2', []]);
    });
  });

  test('a Lost claim joins the rest of a starting set', async () => {
    const world = await given(
      node('n1', 4),
      node('n2', 1),
      claim('a').on('n1'),
      claim('b').lostOn('gone'),
      vmi('vm').with('a', 'b'),
    );
    expect([world.nodeOf('vm'), world.claims()]).toEqual([
      'n1',
      { a: 'Attached on n1', b: 'Attached on n1' },
    ]);
  });

  test('a VM whose node is deleted under it comes back on another', async () => {
    const world = await given(
      node('n1', 2),
      node('n2', 4),
      claim('a').on('n1'),
      vm('vm').with('a', template(1)),
    );
    await world.remove(node('n1', 2));
    expect(world.claims()).toEqual({ a: 'Lost on n1', 'vm-gpu-1': 'Lost on n1' });
    world.server.delete(PODS, world.podOf('vm').metadata);
    await world.settle();
    expect([world.nodeOf('vm'), world.records()]).toEqual(['n2', ['gpu-a', 'gpu-vm-gpu-1']]);
  });

  test('a VM starts on its own hold when its node has just come back with its GPUs', async () => {
    const world = await given(node('n1', 0), claim('a').on('n1'), vm('vm').with('a'));
    await world.pass(2 * MINUTE);
    expect([world.stateOf('vm'), world.reasons()]).toEqual(['waiting', { a: 'Capacity' }]);
    await world.apply(node('n1', 1));
    expect([world.nodeOf('vm'), world.deletions(), world.recordHistory('a')]).toEqual(['n1', [], ['ADDED']]);
  });

  test('a VM does not wait out the grace for GPUs that are missing, when another node has room', async () => {
    const world = await given(node('n1', 0), node('n2', 1), claim('a').on('n1'), vm('vm').with('a'));
    expect([world.nodeOf('vm'), world.deletions()]).toEqual(['n2', []]);
  });

  test('the units of a VMI that still runs on a Lost claim are not given away', async () => {
    const world = await given(
      node('n1', 2),
      claim('b', 2).lostOn('n1'),
      vmi('vm').with('b').runningOn('n1'),
      vm('vm2').with(template(1)),
    );
    expect([world.stateOf('vm2'), world.nodeOf('vm')]).toEqual(['waiting', 'n1']);
  });
});

describe('an idle claim', () => {
  test('stays on a node that is NotReady, until the grace is over', async () => {
    const world = await given(node('n1', 2).notReadyFor(MINUTE), node('n2', 2), claim('a').on('n1'));
    await world.pass(3 * MINUTE);
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
    await world.pass(MINUTE);
    expect([world.claims(), world.recordHistory('a')]).toEqual([{ a: 'Bound on n2' }, ['ADDED']]);
  });

  test('leaves a node that lacks a label which the class selects with an empty value', async () => {
    const world = await given(
      gpuClass('l40s', { nodeSelector: { role: '' } }),
      node('n1', 2),
      node('n2', 2).labelled({ role: '' }),
      claim('a').on('n1'),
    );
    await world.pass(5 * MINUTE);
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('is not rebound on a node that it has rejected', async () => {
    const world = await given(node('n1', 1), node('n2', 2), claim('a').lostOn('gone').rejecting('n1'));
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('outlasts dips in allocatable that are each shorter than the grace', async () => {
    const world = await given(node('n1', 1), node('n2', 1), claim('a').on('n1'));
    for (const allocatable of [0, 1, 0, 1]) {
      await world.apply(node('n1', allocatable));
      await world.pass(4 * MINUTE);
    }
    expect([world.pathOf('a'), world.phasesOf('a'), world.recordHistory('a')]).toEqual([
      ['n1'],
      ['Bound'],
      ['ADDED'],
    ]);
  });

  test('is Lost when its node goes and no other has room, and rebound when one has', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'));
    await world.remove(node('n1', 1));
    expect([world.claims(), world.records()]).toEqual([{ a: 'Lost on n1' }, []]);
    expect(world.condition('a', 'Ready').status).toBe('False');
    await world.apply(node('n2', 1));
    expect([world.claims(), world.records()]).toEqual([{ a: 'Bound on n2' }, ['gpu-a']]);
  });

  test('stays on a cordoned node, saying so, until another has room', async () => {
    const world = await given(node('n1', 1).cordoned(), claim('a').on('n1'));
    expect([world.claims(), world.reasons()]).toEqual([{ a: 'Bound on n1' }, { a: 'Cordoned' }]);
    await world.apply(node('n2', 1));
    expect([world.claims(), world.reasons()]).toEqual([{ a: 'Bound on n2' }, {}]);
  });

  test("follows a change of its class's resource name", async () => {
    const world = await given(node('n1', 1), node('n2', 0, { renamed: 1 }), claim('a').on('n1'));
    await world.apply(gpuClass('l40s', { source: { devicePlugin: { resourceName: 'nvidia.com/RENAMED' } } }));
    await world.pass(5 * MINUTE);
    expect([world.claims(), world.units('n1').held]).toEqual([{ a: 'Bound on n2' }, 0]);
  });

  test('is not ordered onto devices that the agent calls unhealthy', async () => {
    const world = await given(node('n1', 2), unhealthy('n1', 'l40s', 1), claim('a', 2));
    expect(world.reasons()).toEqual({ a: 'Capacity' });
    await world.apply(unhealthy('n1', 'l40s', 0));
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('of a Stay class stays on a cordoned node', async () => {
    const world = await given(stayClass(), node('n1', 1).cordoned(), node('n2', 1), claim('a').on('n1'));
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('gives way on a node that is short past the grace if it is the youngest', async () => {
    const world = await given(
      node('n1', 3),
      node('n2', 1),
      ['c', 'b', 'a'].map((name) => claim(name).on('n1')),
    );
    await world.apply(node('n1', 1));
    await world.pass(5 * MINUTE);
    expect(world.claims().c).toBe('Bound on n1');
    expect([world.claims().a, world.claims().b].sort()).toEqual(['Bound on n2', 'Lost on n1']);
  });

  test("moves with the rest of its stopped VM's set, and only where that VM may run", async () => {
    const world = await given(
      [
        node('n1', 2).labelled({ zone: 'a' }),
        node('narrow', 1).labelled({ zone: 'a' }),
        node('far', 2),
        node('near', 4).labelled({ zone: 'a' }),
      ],
      [claim('a').on('n1'), claim('b').on('n1'), vm('vm').with('a', 'b').selecting({ zone: 'a' }).stopped()],
    );
    await world.remove(node('n1', 2));
    expect(world.claims()).toEqual({ a: 'Bound on near', b: 'Bound on near' });
  });
});

describe('a claim whose pod runs', () => {
  const running = () =>
    given(node('n1', 1), node('n2', 1), claim('a').on('n1'), vmi('vm').with('a').runningOn('n1'));

  test.each([
    ['cordoned', node('n1', 1).cordoned()],
    ['short past the grace', node('n1', 0)],
  ])('stays on a node that is %s, and leaves once the pod has gone', async (_state, changed) => {
    const world = await running();
    await world.apply(changed);
    await world.pass(10 * MINUTE);
    expect(world.claims()).toEqual({ a: 'Attached on n1' });
    await world.remove(vmi('vm'));
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('is Lost past the grace, is not rebound meanwhile, and is Attached again if the node recovers', async () => {
    const world = await running();
    await world.apply(node('n1', 1).notReadyFor(0));
    await world.pass(10 * MINUTE);
    expect([world.claims(), world.records()]).toEqual([{ a: 'Lost on n1' }, []]);
    await world.apply(node('n1', 1).justReady());
    expect([world.claims(), world.pathOf('a'), world.deletions()]).toEqual([
      { a: 'Attached on n1' },
      ['n1'],
      [],
    ]);
  });
});

test('a deleted Lost claim whose pod still runs is held again when its node recovers, and then left alone', async () => {
  const world = await given(
    node('n1', 1).notReadyFor(HOUR),
    claim('a').lostOn('n1'),
    vmi('vm').with('a').runningOn('n1'),
  );
  await world.remove(claim('a'));
  await world.apply(node('n1', 1).justReady());
  const writes = () =>
    world.api.requests.filter(({ isWrite, kind }) => isWrite && kind === GPU_CLAIMS).length;
  const before = writes();
  await world.pass(10 * MINUTE);
  expect([world.claims(), writes()]).toEqual([{ a: 'Attached on n1' }, before]);
  await world.remove(vmi('vm'));
  expect([world.claims(), world.records()]).toEqual([{}, []]);
});

test('a Lost claim that waits beside an order is rebound, though an older set of that size is not', async () => {
  const world = await given(
    claim('a', 3).lostOn('gone'),
    claim('b'),
    vm('one').with('a', 'b').stopped(),
    claim('c').lostOn('gone'),
    claim('d', 3),
    vm('two').with('c', 'd').stopped(),
  );
  await world.apply(node('n1', 1));
  expect(world.claims().c).toBe('Bound on n1');
});

test('a Lost claim is rebound without the member of its set that is being deleted', async () => {
  const lost = (name) => claim(name).attachedTo('vm').lostOn('gone');
  const world = await given(lost('a'), lost('b'), vmi('vm').with('a', 'b', 'missing'));
  await world.remove(claim('b'));
  await world.apply(node('n1', 2));
  expect([world.claim('a').nodeName, world.units('n1').free]).toEqual(['n1', 1]);
});

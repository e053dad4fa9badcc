// A claim remembers where its owner can run, and every move that we start honours that.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, PODS, VMS } from '../../src/api/kinds.js';
import { launcher, pod, template, vm, vmi } from './consumers.js';
import { claim, disk, HOUR, labelIs, MINUTE, node } from './things.js';
import { given, throughBothEntrances, withoutKubeVirt } from './world.js';

const inRack = (name, rack, count = 1) => node(name, count).labelled({ rack });
const a = () => claim('a').on('n1').granted();
/** KubeVirt keeps every launcher off such a node, which no template shows. */
const obsolete = (name, count) =>
  node(name, count).labelled({ 'node-labeller.kubevirt.io/obsolete-host-model': 'true' });
const editTemplate = (world, spec) => world.patch(VMS, 'vm', { spec: { template: { spec } } });

async function ran(world, consumer) {
  await world.start(consumer);
  expect(world.claims().a).toBe('Attached on n1');
  await (world.find(VMS, 'vm') ? world.stop('vm') : world.remove(consumer));
  return world;
}

throughBothEntrances((given) => {
  test('the last run is written with the attachment, at no write of its own', async () => {
    const world = await given(inRack('n1', 'r2'), disk('root', 'n1'), a());
    const before = world.writes(GPU_CLAIMS).length;
    const p = pod('p').with('a').selecting({ rack: 'r2' }).requiring(labelIs('rack', 'r2'));
    await world.start(p.mounting('root').needing({ cpu: '1500m', memory: '2Gi' }));
    expect(world.claim('a').lastRun).toEqual({
      consumer: 'pod/p',
      nodeSelector: { rack: 'r2' },
      nodeSelectorTerms: [labelIs('rack', 'r2')],
      volumes: ['root'],
      requests: { cpu: '1500m', memory: '2Gi' },
    });
    expect(world.writes(GPU_CLAIMS)).toHaveLength(before + 1);
  });

  test('a starting pod goes by its own rules, and replaces the memory', async () => {
    const world = await given(inRack('n1', 'r2'), node('n2', 1).labelled({ zone: 'b' }), a());
    await ran(world, pod('p').with('a').selecting({ rack: 'r2' }).large());
    await world.start(pod('q').with('a').selecting({ zone: 'b' }));
    expect(world.nodeOf('q')).toBe('n2');
    expect(world.claim('a').lastRun).toEqual({ consumer: 'pod/q', nodeSelector: { zone: 'b' } });
  });

  test('a pod with enormous affinity terms starts, and its claim stays small', async () => {
    const terms = Array.from({ length: 2000 }, (_, index) => labelIs('rack', `r${index}`));
    const world = await given(inRack('n1', 'r2'), node('n2', 1), a());
    await ran(
      world,
      pod('p')
        .with('a')
        .requiring(...terms),
    );
    expect(world.claim('a').lastRun).toEqual({ consumer: 'pod/p', incomplete: true });
    await world.apply(inRack('n1', 'r2').cordoned());
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('a pod that had to wait is remembered once it is bound', async () => {
    const world = await given(inRack('n1', 'r1'), a(), pod('p').with('a').selecting({ rack: 'r2' }));
    await world.apply(inRack('n1', 'r2'));
    expect(world.claim('a').lastRun).toEqual({ consumer: 'pod/p', nodeSelector: { rack: 'r2' } });
  });

  test('a pod that is resized is remembered at its new size', async () => {
    const world = await given(node('n1', 1), a(), pod('p').with('a').needing({ cpu: '1' }));
    const containerStatuses = [{ name: 'main', resources: { requests: { cpu: '2' } } }];
    await world.patch(PODS, 'p', { status: { containerStatuses } });
    expect(world.claim('a').lastRun.requests).toEqual({ cpu: '2' });
  });

  test('a pod that never starts leaves the memory as it was', async () => {
    const world = await given(inRack('n1', 'r2'), a());
    await ran(world, pod('p').with('a').selecting({ rack: 'r2' }));
    const mistyped = pod('q').with('a').selecting({ rack: 'typo' });
    await world.start(mistyped);
    await world.remove(mistyped);
    expect(world.claim('a').lastRun).toEqual({ consumer: 'pod/p', nodeSelector: { rack: 'r2' } });
  });
});

describe.each([
  ['selector', (p) => p.selecting({ rack: 'r2' })],
  ['affinity', (p) => p.requiring(labelIs('rack', 'r2'))],
  ['memory', (p) => p.large()],
])("an ended pod's %s", (_what, limited) => {
  const used = async (count = 1) =>
    ran(await given(inRack('n1', 'r2', count), inRack('n2', 'r1').small(), a()), limited(pod('p').with('a')));

  test.each([
    ['a cordon', (world) => world.apply(inRack('n1', 'r2').cordoned()), 'Bound on n1'],
    ['a failed node', (world) => world.apply(inRack('n1', 'r2').notReadyFor(HOUR)), 'Lost on n1'],
    ['a deleted node', (world) => world.remove(node('n1', 1)), 'Lost on n1'],
  ])('limits where %s sends the hold, also after a restart', async (_cause, strike, meanwhile) => {
    const world = await used();
    world.boot();
    await strike(world);
    expect(world.claims()).toEqual({ a: meanwhile });
    await world.apply(inRack('n3', 'r2', 8));
    expect(world.claims()).toEqual({ a: 'Bound on n3' });
  });

  test('limits where the hold goes to make room', async () => {
    const world = await used(2);
    await world.apply(claim('order', 2).of('other'));
    expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
    await world.apply(inRack('n3', 'r2'));
    expect(world.claims()).toEqual({ a: 'Bound on n3', order: 'Bound on n1' });
  });
});

test("an ended pod's local volume keeps the hold on its node", async () => {
  const world = await given(node('n1', 1), node('n2', 1), disk('root', 'n1'), a());
  await ran(world, pod('p').with('a').mounting('root'));
  await world.apply(node('n1', 1).cordoned());
  expect(world.claims()).toEqual({ a: 'Bound on n1' });
});

test('a stopped VM with dedicated CPUs is not moved to a node without the CPU manager', async () => {
  const world = await given(
    withoutKubeVirt,
    [node('n1', 4).labelled({ cpumanager: 'true' }), node('n2', 2).labelled({ cpumanager: 'false' })],
    [claim('a', 2).on('n1'), vm('vm').with('a'), vmi('vm').with('a').ownedByVm('vm')],
  );
  world.put(launcher('launcher', 'vm').set({ spec: { nodeSelector: { cpumanager: 'true' } } }));
  world.list('launcher');
  await world.settle();
  await world.patch(PODS, 'launcher', { status: { phase: 'Succeeded' } });
  await world.remove(vmi('vm'));
  await world.apply(claim('order', 4).of('other'));
  expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
  await world.apply(node('n3', 2).labelled({ cpumanager: 'true' }));
  expect(world.claims()).toEqual({ a: 'Bound on n3', order: 'Bound on n1' });
});

describe('a template that is edited after the run', () => {
  const requiring = (rack) => ({
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [labelIs('rack', rack)] },
    },
  });

  test.each([
    ['changes its selector', (v) => v.selecting({ rack: 'r1' }), { nodeSelector: { rack: 'r2' } }],
    ['drops its selector', (v) => v.selecting({ rack: 'r1' }), { nodeSelector: null }],
    ['changes its affinity', (v) => v.requiring(labelIs('rack', 'r1')), { affinity: requiring('r2') }],
    ['drops its volume', (v) => v.mounting('root'), { volumes: null }],
    ['asks for less', (v) => v.large(), { domain: { resources: { requests: { memory: '1Gi' } } } }],
  ])('wins if it %s', async (_how, limited, edit) => {
    const world = await given(inRack('n1', 'r1'), inRack('n2', 'r2').small(), disk('root', 'n1'), a());
    await ran(world, limited(vm('vm').with('a')));
    await world.apply(inRack('n1', 'r1').cordoned());
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
    await editTemplate(world, edit);
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('leaves the rest of the memory in force', async () => {
    const world = await ran(await given(node('n1', 1), obsolete('n2', 1), a()), vm('vm').with('a'));
    await editTemplate(world, { domain: { resources: { requests: { memory: '2Gi' } } } });
    await world.apply(node('n1', 1).cordoned());
    expect(world.claims()).toEqual({ a: 'Bound on n1' });
  });

  test('wins if it was edited while the VM ran', async () => {
    const world = await given(inRack('n1', 'r1'), inRack('n2', 'r2'), a());
    await world.start(vm('vm').with('a').requiring(labelIs('rack', 'r1')));
    await editTemplate(world, { affinity: requiring('r2') });
    await world.stop('vm');
    await world.pass(MINUTE);
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });
});

describe("a stopped VM's hold, in the way of an order", () => {
  const stopped = () => vm('vm').with('a').stopped();
  const order = () => claim('order', 2).of('other');

  test('stays until the VM has run once', async () => {
    const world = await given(node('n1', 2), claim('a'), stopped());
    await world.apply(node('n2', 1), order());
    expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
    await world.resume('vm');
    await world.stop('vm');
    expect(world.claims()).toEqual({ a: 'Bound on n2', order: 'Bound on n1' });
  });

  test("stays if only another owner's run is remembered", async () => {
    const world = await given(node('n1', 2), node('n2', 1), a().lastRunBy('pod/p'), stopped(), order());
    expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
  });

  test('still leaves a cordoned node before its first run', async () => {
    const world = await given(node('n1', 2).cordoned(), node('n2', 1), a(), stopped());
    expect(world.claims()).toEqual({ a: 'Bound on n2' });
  });

  test('moves by its template if it is of the last release, also once we have written to it', async () => {
    const world = await given(node('n1', 2), claim('a').on('n1'), stopped().selecting({ rack: 'r1' }));
    await world.apply(inRack('n1', 'r1', 2), inRack('n2', 'r2'));
    await world.pass(10 * MINUTE);
    expect(world.claim('a').allocation).toEqual({ count: 1 });
    world.boot();
    await world.apply(order());
    expect(world.claims().order).toBe('Pending');
    await world.apply(inRack('n3', 'r1'));
    expect(world.claims()).toEqual({ a: 'Bound on n3', order: 'Bound on n1' });
  });

  test('of the last release is remembered from a run that began before the upgrade', async () => {
    const running = pod('p').with('a').selecting({ rack: 'r1' }).runningOn('n1');
    const world = await given(inRack('n1', 'r1', 2), inRack('n2', 'r2'), claim('a').on('n1'), running);
    await world.remove(running);
    await world.apply(order());
    expect(world.claims()).toEqual({ a: 'Bound on n1', order: 'Pending' });
  });
});

describe("a claim's nodeSelector", () => {
  const picky = () => claim('a').selecting({ rack: 'r2' });

  test('is the reason when it alone is in the way', async () => {
    const world = await given(inRack('n1', 'r1'), picky(), claim('large', 2).selecting({ rack: 'r2' }));
    expect(world.reasons()).toEqual({ a: 'NodeAffinity', large: 'Capacity' });
    await world.apply(inRack('n1', 'r2'));
    expect(world.claims().a).toBe('Bound on n1');
  });

  test('holds up no order behind it that differs only in that', async () => {
    const world = await given(picky(), claim('b'));
    await world.apply(inRack('n1', 'r1'));
    expect(world.claims()).toEqual({ a: 'Pending', b: 'Bound on n1' });
  });

  test('limits a move', async () => {
    const world = await given(
      inRack('n1', 'r2').cordoned(),
      inRack('n2', 'r1'),
      inRack('n3', 'r2', 8),
      picky().on('n1'),
    );
    expect(world.claims()).toEqual({ a: 'Bound on n3' });
  });

  test('refuses the adoption of a pod on another node', async () => {
    const world = await given(
      inRack('n1', 'r1'),
      pod('p').asking(1).runningOn('n1'),
      picky().adopting('pod/p'),
    );
    expect(world.reasons()).toEqual({ a: 'NotAdoptable' });
  });

  throughBothEntrances((given) => {
    test('limits the whole set of a consumer that has no selector', async () => {
      const world = await given(inRack('n1', 'r2'), inRack('n2', 'r1', 2), picky().on('n1'));
      await world.start(vm('vm').with('a', template()));
      expect([world.stateOf('vm'), world.reasons().a]).toEqual(['waiting', 'NodeAffinity']);
      await world.apply(inRack('n3', 'r2', 8));
      expect(world.nodeOf('vm')).toBe('n3');
    });
  });
});

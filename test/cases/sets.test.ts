import { expect, test } from '@jest/globals';
import { LABEL } from '../../src/api/keys.js';
import { GPU_CLAIMS, PODS, VMIS } from '../../src/api/kinds.js';
import { launcher, pod, template, temporaryPod, vm, vmi } from './consumers.js';
import { budget, claim, MINUTE, node } from './things.js';
import { given, throughBothEntrances, withoutKubeVirt } from './world.js';

throughBothEntrances((given) => {
  test('a VM starts where its claim is, and nothing moves', async () => {
    const world = await given(node('n1', 2), node('n2', 8), claim('a').on('n1'));
    await world.start(vm('vm').with('a'));
    expect(world.nodeOf('vm')).toBe('n1');
    expect(world.pathOf('a')).toEqual(['n1']);
    expect(world.claim('a').attachedTo).toEqual({
      vmi: 'vm',
      uid: world.find(VMIS, 'vm').metadata.uid,
      podUID: world.podOf('vm').metadata.uid,
    });
  });

  const apart = () => [
    node('n1', 2),
    node('n2', 0, { h100: 2 }),
    claim('a').on('n1'),
    claim('b', 1, 'h100').on('n2'),
  ];

  test('claims of two classes are gathered on the node that has both', async () => {
    const world = await given(apart(), node('both', 2, { h100: 2 }));
    await world.start(vm('vm').with('a', 'b'));
    expect(world.nodeOf('vm')).toBe('both');
    expect(world.claims()).toEqual({ a: 'Attached on both', b: 'Attached on both' });
    expect([world.recordHistory('a'), world.recordHistory('b')]).toEqual([['ADDED'], ['ADDED']]);
  });

  test('a set that fits no node waits where it is, says where that is, and starts when a node comes', async () => {
    const world = await given(apart());
    await world.start(vm('vm').with('a', 'b'));
    expect(world.stateOf('vm')).toBe('waiting');
    expect(world.reasons()).toEqual({ a: 'Capacity', b: 'Capacity' });
    for (const name of ['a', 'b']) {
      expect(world.condition(name).message).toContain('GPUClaim a (Attached, n1)');
      expect(world.condition(name).message).toContain('GPUClaim b (Attached, n2)');
    }
    expect([world.pathOf('a'), world.pathOf('b')]).toEqual([['n1'], ['n2']]);

    await world.apply(node('both', 2, { h100: 2 }));
    expect([world.nodeOf('vm'), world.reasons()]).toEqual(['both', {}]);
  });

  test('a template claim is made once, labelled, owned by the VMI, and placed beside the standing claim', async () => {
    const world = await given(node('n1', 2), node('n2', 1), claim('a').on('n1'));
    await world.start(vm('vm').with('a', template(1)));
    expect(world.nodeOf('vm')).toBe('n1');
    expect(world.claims()).toEqual({ a: 'Attached on n1', 'vm-gpu-1': 'Attached on n1' });
    expect(world.writes(GPU_CLAIMS, 'vm-gpu-1').filter(({ type }) => type === 'ADDED')).toHaveLength(1);
    expect(world.find(GPU_CLAIMS, 'vm-gpu-1').metadata).toMatchObject({
      labels: { [LABEL.templateClaim]: 'true' },
      ownerReferences: [{ kind: VMIS.kind, name: 'vm', uid: world.find(VMIS, 'vm').metadata.uid }],
    });
  });

  test('a standing claim moves when its node has no room for the template claim', async () => {
    const world = await given(node('n1', 1), node('n2', 2), claim('a').on('n1'));
    await world.start(vm('vm').with('a', template(1)));
    expect(world.nodeOf('vm')).toBe('n2');
    expect(world.claim('a')).toMatchObject({ phase: 'Attached', nodeName: 'n2' });
  });

  test('two template claims go to the node that has room for both', async () => {
    const world = await given(node('n1', 1), node('n2', 2));
    await world.start(vm('vm').with(template(1), template(1)));
    expect(world.nodeOf('vm')).toBe('n2');
    expect([world.pathOf('vm-gpu-0'), world.pathOf('vm-gpu-1')]).toEqual([['n2'], ['n2']]);
  });

  test.each([
    ['vm1', 'vm2'],
    ['vm2', 'vm1'],
  ])('of two waiting VMs the older, %s, gets the one GPU', async (older, younger) => {
    const world = await given();
    await world.start(vm(older).with(template(1)));
    await world.start(vm(younger).with(template(1)));
    await world.apply(node('n1', 1));
    expect([world.stateOf(older), world.stateOf(younger)]).toEqual(['on n1', 'waiting']);
    expect(world.claim(`${younger}-gpu-0`).phase).toBe('Pending');
    expect(world.reasons()).toEqual({ [`${younger}-gpu-0`]: 'Capacity' });
  });

  test('while one claim is in use, the others stay as they are', async () => {
    const world = await given(
      [node('n1', 4), node('n2', 4)],
      [claim('a').on('n1').attachedTo('vm'), claim('b').on('n2'), claim('c').on('n2')],
      [vmi('other').with('c').runningOn('n2'), vmi('vm').with('a', 'b', 'c')],
    );
    expect([world.stateOf('vm'), world.warnings('vm')]).toEqual(['waiting', ['ClaimInUse']]);
    expect([world.pathOf('a'), world.pathOf('b'), world.phasesOf('b')]).toEqual([['n1'], ['n2'], ['Bound']]);
    expect(world.claim('c').attachedTo.vmi).toBe('other');
  });

  test("a tenant's own claim with a template claim's name is left alone, and the VM starts when it goes", async () => {
    const world = await given(node('n1', 4), claim('a').on('n1'), claim('vm-gpu-1').on('n1'));
    const before = world.find(GPU_CLAIMS, 'vm-gpu-1');
    await world.start(vm('vm').with('a', template(1)));
    expect(world.stateOf('vm')).toBe('waiting');
    expect(world.condition('a')).toMatchObject({
      reason: 'NameTaken',
      message: expect.stringContaining('vm-gpu-1'),
    });
    expect(world.find(GPU_CLAIMS, 'vm-gpu-1')).toEqual(before);

    await world.remove(claim('vm-gpu-1'));
    expect([world.nodeOf('vm'), world.reasons()]).toEqual(['n1', {}]);
  });

  test('with no claim to say it on, a taken name is one Warning on the VMI', async () => {
    const world = await given(node('n1', 4), claim('vm-gpu-0').on('n1'));
    await world.start(vm('vm').with(template(1)));
    await world.pass(10 * MINUTE);
    expect(world.events('vm')).toMatchObject([
      { involvedObject: { kind: VMIS.kind }, type: 'Warning', reason: 'NameTaken', count: 1 },
    ]);
  });

  test("the template claim of a VM's previous VMI is waited for, never taken over", async () => {
    const previous = claim('vm-gpu-0').on('n1').madeFor('vm', 'previous').lingering();
    const world = await given(node('n1', 2), previous);
    await world.start(vm('vm').with(template(1)));
    expect(world.stateOf('vm')).toBe('waiting');
    expect(world.phasesOf('vm-gpu-0')).not.toContain('Attached');

    await world.letGo(previous);
    expect(world.nodeOf('vm')).toBe('n1');
    expect(world.find(GPU_CLAIMS, 'vm-gpu-0').metadata.ownerReferences[0].uid).toBe(
      world.find(VMIS, 'vm').metadata.uid,
    );
  });

  test('a template claim that is marked as attached to another VMI starts neither while it is', async () => {
    const world = await given(
      node('n1', 4),
      [vmi('vma').with(template(1)), vmi('vmb').with('vma-gpu-0')],
      claim('vma-gpu-0').on('n1').madeFor('vma').attachedTo('vmb'),
    );
    await world.pass(10 * MINUTE);
    expect(world.stateOf('vmb')).toBe('waiting');
    const marked = world.claim('vma-gpu-0').attachedTo?.vmi === 'vmb';
    expect(world.stateOf('vma')).toBe(marked ? 'waiting' : 'on n1');
  });

  test('units beyond its claims are raw, and a pod waits until they are free', async () => {
    const world = await given(node('n1', 4), claim('a').on('n1'), claim('b', 3).of('other').on('n1'));
    await world.start(pod('greedy').with('a').asking(2));
    expect(world.stateOf('greedy')).toBe('waiting');

    await world.remove(claim('b'));
    expect([world.nodeOf('greedy'), world.gpuClass().free]).toEqual(['n1', 2]);
  });

  test('the lingering pod of a failed VMI stays covered, so its GPU is not counted twice', async () => {
    const world = await given(
      node('n1', 2),
      claim('a').on('n1'),
      claim('b').on('n1'),
      vmi('failed').with('a').runningOn('n1'),
    );
    await world.patch(VMIS, 'failed', { status: { phase: 'Failed' } });
    await world.pass(10 * MINUTE);
    expect([world.claim('a').phase, world.units('n1').free]).toEqual(['Attached', 0]);

    await world.start(vm('vm').with('b'));
    expect(world.nodeOf('vm')).toBe('n1');
  });

  test('a pod that its VMI does not list never starts, and nothing moves for it', async () => {
    const world = await given(
      withoutKubeVirt,
      node('n1', 1),
      node('n2', 2),
      claim('a').on('n1'),
      vmi('vm').with('a'),
    );
    await world.start(
      launcher('forged', 'vm').set({ spec: { nodeSelector: { 'kubernetes.io/hostname': 'n2' } } }),
    );
    await world.pass(10 * MINUTE);
    expect([world.stateOf('forged'), world.pathOf('a')]).toEqual(['waiting', ['n1']]);
  });

  test("the temporary pod for a volume goes to the set's node, and so does the launcher after it", async () => {
    const world = await given(
      withoutKubeVirt,
      node('n1', 1),
      node('n2', 8),
      claim('a').on('n2'),
      vmi('vm').with('a'),
    );
    world.put(temporaryPod('temporary', 'vm'));
    world.list('temporary');
    await world.settle();
    expect(world.nodeOf('temporary')).toBe('n2');

    world.edit(PODS, 'temporary', { status: { phase: 'Succeeded' } });
    world.put(launcher('launcher', 'vm'));
    world.list('launcher');
    await world.settle();
    expect(world.nodeOf('launcher')).toBe('n2');
  });

  test('a waiting VM gets one Warning for each new reason', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'));
    await world.start(vm('vm').with('a', template(1)));
    await world.apply(node('n2', 1));
    await world.pass(10 * MINUTE);
    expect(world.warnings('vm')).toEqual(['Capacity']);

    await world.apply(budget({ l40s: 0 }));
    expect(world.warnings('vm')).toEqual(['Capacity', 'Budget']);
  });

  test('a launcher that waits after its temporary pod did gets a new Warning', async () => {
    const world = await given(withoutKubeVirt, vmi('vm').with(template(1)), temporaryPod('temporary', 'vm'));
    world.list('temporary');
    await world.settle();
    await world.apply(node('n1', 1));
    expect([world.nodeOf('temporary'), world.warnings('vm')]).toEqual(['n1', ['Capacity']]);

    world.edit(PODS, 'temporary', { status: { phase: 'Succeeded' } });
    world.put(node('n1', 1).notReadyFor(0), launcher('launcher', 'vm'));
    world.list('launcher');
    await world.settle();
    expect([world.stateOf('launcher'), world.warnings('vm')]).toEqual(['waiting', ['Capacity', 'Capacity']]);
  });
});

test("an order says what it waits for alone, once another VM starts with the rest of its stopped VM's set", async () => {
  const world = await given(
    budget({ total: 1 }),
    claim('a'),
    claim('b'),
    vm('stopped').with('a', 'b').stopped(),
  );
  expect(world.reasons()).toEqual({ a: 'Budget', b: 'Budget' });
  await world.start(vm('other').with('b'));
  expect(world.reasons()).toEqual({ a: 'Capacity', b: 'Capacity' });
});

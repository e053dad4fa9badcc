// Two VMs that name one claim.
import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { pod, vm, vmi } from './consumers.js';
import { claim, MINUTE, node } from './things.js';
import { given, throughBothEntrances } from './world.js';

const a = () => claim('a').on('n1');
const annotate = (world, name) =>
  world.patch(GPU_CLAIMS, 'a', { metadata: { annotations: { [ANNOTATION.vm]: name } } });

throughBothEntrances((given) => {
  test('they take turns, and the claim is warned once', async () => {
    const world = await given(node('n1', 2), a(), vm('one').with('a'));
    expect(world.warnings('a')).toEqual([]);
    await world.start(vm('two').with('a'));
    await world.stop('one');
    await world.pass(10 * MINUTE);
    expect([world.nodeOf('two'), world.warnings('a')]).toEqual(['n1', ['SharedClaim']]);
  });

  test.each([
    ['an older VM', vm('two')],
    ['a VMI', vmi('two')],
    ['a pod', pod('two')],
  ])('an annotated claim keeps %s waiting, and its own VM starts', async (_who, other) => {
    const world = await given(
      node('n1', 2),
      a().onlyFor('one'),
      other.with('a'),
      vm('one').with('a').stopped(),
    );
    expect([world.stateOf('two'), world.warnings('two'), world.warnings('a')]).toEqual([
      'waiting',
      ['ClaimInUse'],
      [],
    ]);
    await world.resume('one');
    expect(world.nodeOf('one')).toBe('n1');
  });

  test.each([
    ['removed', null],
    ['changed', 'two'],
    ['changed, with stray spaces', ' two '],
  ])('the other VM starts when the annotation is %s', async (_how, name) => {
    const world = await given(node('n1', 1), a().onlyFor('one'), vm('two').with('a'));
    expect(world.stateOf('two')).toBe('waiting');
    await annotate(world, name);
    expect(world.nodeOf('two')).toBe('n1');
  });
});

test('annotating a claim that another VM is using takes effect when that stops', async () => {
  const world = await given(node('n1', 1), a(), vm('two').with('a'));
  await annotate(world, 'one');
  expect(world.claims()).toEqual({ a: 'Attached on n1' });
  await world.stop('two');
  await world.resume('two');
  expect(world.stateOf('two')).toBe('waiting');
});

test('a pod with the name of the VM is not that VM', async () => {
  const world = await given(node('n1', 1), a().onlyFor('one'), pod('one').with('a'));
  expect(world.stateOf('one')).toBe('waiting');
});

test('a third VM is worth another warning, but one less is not', async () => {
  const named = (name) => vm(name).with('a').stopped();
  const world = await given(node('n1', 1), a(), named('one'), named('two'));
  await world.apply(named('three'));
  await world.remove(named('three'));
  expect(world.warnings('a')).toEqual(['SharedClaim', 'SharedClaim']);
});

test('when a claim goes to another consumer, those behind say so on their other claims', async () => {
  const holds = ['b', 'c', 'd'].map((name) => claim(name).on('n1'));
  const consumers = [
    pod('first').with('a', 'd'),
    pod('second').with('a', 'b'),
    pod('rival').with('b').urgent(),
    pod('third').with('a', 'c'),
  ];
  const world = await given(
    node('n1', 3),
    claim('a'),
    holds,
    consumers.map((each) => each.needingNic()),
  );
  expect(world.condition('c').message).toMatch(/pod\/first/);
  await world.apply(vm('vm').with('d').stopped());
  expect(world.condition('c').message).not.toMatch(/pod\/first/);
});

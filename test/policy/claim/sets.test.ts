import { expect, test } from '@jest/globals';
import { idleSetOf, isUnderWay, startingConsumerOf, waitingConsumerOf } from '../../../policy/claim/sets.js';
import { rawPod, template, vm, vmi } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { announcing, assumed, attachedTo, deleting, given, names, reserved } from '../given.js';

const [a, b] = ['a', 'b'].map((name) => () => claim(name).on('n1'));
const both = vm('v').with('a', 'b');

test.each([
  ['no other, with no VM', [a(), b()], 'a'],
  ["its VM's, oldest first", [claim('b'), a(), both], 'b a'],
  ['none that is deleted', [a(), b().set(deleting), both], 'a'],
  ['none that is attached', [a(), b().attachedTo('other'), both], 'a'],
  ['no template claim', [a(), b().madeFor('other'), both], 'a'],
  ['none, being a template claim itself', [a().madeFor('other'), b(), both], 'a'],
  ['none that awaits adoption', [a(), claim('b').adopting('pod/p'), both], 'a'],
  ['one that has been adopted', [a(), b().adopting('pod/p'), both], 'a b'],
  ["none of an older VM's", [a(), b(), vm('old').with('b'), both], 'a'],
  ['none that a consumer is starting with', [a(), b(), both, vmi('other').with('b')], 'a'],
  ['those attached to the same consumer', [a().attachedTo('v'), b().attachedTo('v')], 'a b'],
  [
    'none attached to its predecessor',
    [
      a().attachedTo('v'),
      b()
        .attachedTo('v')
        .set({ status: { attachedTo: { uid: 'earlier' } } }),
    ],
    'a',
  ],
  [
    'none of them that is in use',
    [a().attachedTo('v'), b().set(attachedTo('vmi/v', 'p')), rawPod('p').runningOn('n1')],
    'a',
  ],
])('an idle claim goes with %s', (_, things, set) => {
  const world = given(things);
  expect(names(idleSetOf(world.cluster, world.claim('a')).claims).join(' ')).toBe(set);
});

test.each([
  ['two consumers name it', [a(), vmi('x').with('a'), vmi('y').with('a')], 'x', 'x'],
  ['the older lacks another claim', [a(), vmi('x').with('a', 'missing'), vmi('y').with('a')], 'y', 'x'],
  [
    'its consumer loses another claim to an older one',
    [a(), b(), vmi('x').with('b'), vmi('y').with('a', 'b')],
    undefined,
    'y',
  ],
  ['it is attached to the younger', [a().attachedTo('y'), vmi('x').with('a'), vmi('y').with('a')], 'y', 'y'],
  ["it is someone else's template claim", [a().madeFor('other'), vmi('x').with('a')], undefined, undefined],
  ['its consumer runs', [a(), vmi('x').with('a').runningOn('n1')], undefined, undefined],
])('who is starting with a claim, and who waits for it, when %s', (_, things, starting, waiting) => {
  const world = given(things);
  expect(startingConsumerOf(world.cluster, world.claim('a'))?.name).toBe(starting);
  expect(waitingConsumerOf(world.cluster, world.claim('a'))?.name).toBe(waiting);
});

test.each([
  ['at rest', [a()], false],
  ['only assumed', [a(), assumed('n2', ['a'])], false],
  ['reserved', [a(), reserved('n2', ['a'])], true],
  ["in another claim's announced move", [a(), b().set(announcing('n2', { a: 'n1', b: 'n1' }))], true],
])('whether a claim is being placed when it is %s', (_, things, verdict) => {
  const world = given(node('n2', 2), things);
  expect(isUnderWay(world.cluster, [world.claim('a')])).toBe(verdict);
});

test("an attached set has its VirtualMachine's rules, also when its template claim asks", () => {
  const attached = [claim('a').on('n1'), claim('v-gpu-1').on('n1').madeFor('v')].map((one) =>
    one.set(attachedTo('vmi/v')),
  );
  const world = given(vm('v').with('a', template()), vmi('v').with('a', template()), attached);
  expect(['a', 'v-gpu-1'].map((name) => idleSetOf(world.cluster, world.claim(name)).vm?.name)).toEqual([
    'v',
    'v',
  ]);
});

import { expect, test } from '@jest/globals';
import { inQueueOrder, rankOf } from '../../policy/queue-order.js';
import { pod, rawPod } from '../cases/consumers.js';
import { claim } from '../cases/things.js';
import { announcing, backingOffUntil, given, names, NOW } from './given.js';

const a = () => claim('a').on('n1');

test.each([
  ['the oldest goes first', [claim('a'), pod('p').with('b'), claim('b')], 'a p b'],
  ['a higher priority goes before age', [claim('a'), claim('b'), rawPod('p').urgent(1)], 'p a b'],
  ['a negative one goes after younger orders', [rawPod('p').urgent(-1), claim('a'), claim('b')], 'a b p'],
  [
    'no priority goes before a Lost claim',
    [claim('a'), rawPod('p').urgent(), claim('b').lostOn('n1')],
    'b p a',
  ],
  ['a Lost claim goes before older orders', [claim('a'), rawPod('p'), claim('b').lostOn('n1')], 'b a p'],
  ['so does its consumer', [claim('a'), claim('b').lostOn('n1'), pod('p').with('b')], 'b p a'],
  [
    'an announced move goes before all',
    [claim('b').lostOn('n1'), rawPod('p'), a().set(announcing('n2', { a: 'n1' }))],
    'a b p',
  ],
  [
    'what was refused goes last, even if Lost',
    [claim('a').lostOn('n1'), rawPod('p'), claim('b'), backingOffUntil('a', NOW + 1)],
    'p b a',
  ],
  [
    'it stays last once its back-off is over',
    [rawPod('p'), claim('a'), claim('b'), backingOffUntil('p', NOW - 1)],
    'a b p',
  ],
  [
    'a consumer goes last with its refused claim',
    [pod('p').with('a'), claim('a'), claim('b'), backingOffUntil('a', NOW + 1)],
    'b p a',
  ],
])('%s', (_, things, expected) => {
  const world = given(things);
  const queue = [world.claim('b'), world.pod('p'), world.claim('a')];
  queue.sort((x, y) => inQueueOrder(rankOf(world.cluster, x), rankOf(world.cluster, y)));
  expect(names(queue).join(' ')).toBe(expected);
});

test('what asks for no room goes before a Lost claim', () => {
  const world = given(claim('a').lostOn('n1'));
  expect(
    inQueueOrder(rankOf(world.cluster, undefined), rankOf(world.cluster, world.claim('a'))),
  ).toBeLessThan(0);
});

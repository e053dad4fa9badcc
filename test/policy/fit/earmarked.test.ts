import { expect, test } from '@jest/globals';
import { takesEarmarked } from '../../../policy/fit/earmarked.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, namespace, node } from '../../cases/things.js';
import { assumed, earmarking, given, nominatedFor } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const elsewhere = claim('a', 2).on('n2');

test.each([
  ['an order for what is beyond the earmark', [], order(1), false],
  ['an order for more', [], order(2), true],
  [
    'an order of higher priority',
    [namespace('acme').annotated({ [ANNOTATION.priority]: '1' })],
    order(2),
    false,
  ],
  ['a raw pod', [rawPod('p', 2)], start('p'), true],
  ['one for which others have been evicted', [rawPod('p', 2).set(nominatedFor('n1'))], start('p'), false],
  ['one that had the room before', [rawPod('p', 2), assumed('n1', [], 'p')], start('p'), false],
  ['its holder', [claim('holder', 2)], idle('holder'), false],
  ['a Lost claim', [claim('a', 2).lostOn('n2')], idle('a'), false],
  ['a hold that only had better move', [elsewhere], idle('a'), true],
  ['an owner that starts', [elsewhere, pod('p').with('a')], start('p'), false],
  ['an owner that asks for more than it holds', [elsewhere, pod('p').with('a').asking(3)], start('p'), true],
])('whether it takes of 3 earmarked units among 4: %s', (_, parts, ask, expected) => {
  const world = given(node('n1', 4), node('n2', 2), parts, earmarking('n1', 3));
  expect(takesEarmarked(demandOf(world, ask), world.node('n1'))).toBe(expected);
});

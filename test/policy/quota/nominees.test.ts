import { expect, test } from '@jest/globals';
import { nomineesAhead } from '../../../policy/quota/nominees.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { ACME, claim, node } from '../../cases/things.js';
import { assumed, given, nominatedFor } from '../given.js';
import { idle, order, start } from '../requests.js';

const nominee = () => pod('nominee').with('a').urgent(5).set(nominatedFor('n1'));
const second = () => pod('second').with('b').urgent(5).set(nominatedFor('n1'));

test.each([
  ["an order yields to a nominated pod's Pending claim", [claim('a'), nominee()], order(), ['a']],
  ['so does a pod of the same priority', [claim('a'), nominee(), rawPod('p').urgent(5)], start('p'), ['a']],
  ['one of a higher priority does not', [claim('a'), nominee(), rawPod('p').urgent(6)], start('p'), []],
  ['nor does the pod itself', [claim('a'), nominee()], start('nominee'), []],
  ['or the claim', [claim('a'), nominee()], idle('a'), []],
  [
    'of two nominated pods, the later yields',
    [claim('a'), claim('b'), nominee(), second()],
    start('second'),
    ['a'],
  ],
  ['and the first does not', [claim('a'), claim('b'), nominee(), second()], start('nominee'), []],
  ['a pod that lacks another claim keeps nothing', [claim('a'), nominee().with('a', 'gone')], order(), []],
  ['a pod that is not nominated keeps nothing', [claim('a'), pod('p').with('a')], order(), []],
  ['a claim that holds counts already', [claim('a').on('n1'), nominee()], order(), []],
  ['so does one with a reservation', [claim('a'), nominee(), assumed('n1', ['a'])], order(), []],
  ['a namespace below counts', [claim('a').of('acme-dev'), nominee().of('acme-dev')], order(), ['a']],
  ['another namespace is left out', [claim('a').of('other'), nominee().of('other')], order(), []],
])('%s', (_, things, ask, expected) => {
  const world = given(node('n1', 8), things);
  const ahead = nomineesAhead(world.cluster, ask(world), [{ scope: ACME, subtree: true }]);
  expect(ahead.flatMap(({ members }) => members.map(({ name }) => name))).toEqual(expected);
});

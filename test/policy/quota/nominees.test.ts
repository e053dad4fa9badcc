import { expect, test } from '@jest/globals';
import { keptForNominees } from '../../../policy/quota/nominees.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, node, tenant } from '../../cases/things.js';
import { assumed, given, nominatedFor } from '../given.js';
import { idle, order, start } from '../requests.js';

const nominee = () => pod('nominee').with('a').urgent(5).set(nominatedFor('n1'));
const second = () => pod('second').with('b').urgent(5).set(nominatedFor('n1'));

test.each([
  ["an order yields to a nominated pod's Pending claim", [claim('a'), nominee()], order(), 1],
  ['so does a pod of the same priority', [claim('a'), nominee(), rawPod('p').urgent(5)], start('p'), 1],
  ['one of a higher priority does not', [claim('a'), nominee(), rawPod('p').urgent(6)], start('p'), 0],
  ['nor does the pod itself', [claim('a'), nominee()], start('nominee'), 0],
  ['or the claim', [claim('a'), nominee()], idle('a'), 0],
  [
    'of two nominated pods, the later yields',
    [claim('a'), claim('b'), nominee(), second()],
    start('second'),
    1,
  ],
  ['and the first does not', [claim('a'), claim('b'), nominee(), second()], start('nominee'), 0],
  ['a pod that lacks another claim keeps nothing', [claim('a'), nominee().with('a', 'gone')], order(), 0],
  ['a pod that is not nominated keeps nothing', [claim('a'), pod('p').with('a')], order(), 0],
  ['a claim that holds counts already', [claim('a').on('n1'), nominee()], order(), 0],
  ['so does one with a reservation', [claim('a'), nominee(), assumed('n1', ['a'])], order(), 0],
  ['a namespace below counts', [claim('a').of('acme-dev'), nominee().of('acme-dev')], order(), 1],
  ['another namespace is left out', [claim('a').of('other'), nominee().of('other')], order(), 0],
  ['a pod that exceeds the budget keeps nothing', [claim('a', 3), nominee()], order(), 0],
])('%s', (_, things, ask, expected) => {
  const world = given(node('n1', 8), tenant('acme', { total: 2 }), things);
  const { kept } = keptForNominees(world.cluster, ask(world));
  expect([...kept.values()]).toEqual(expected > 0 ? [new Map([['l40s', expected]])] : []);
});

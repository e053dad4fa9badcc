import { expect, test } from '@jest/globals';
import { allows } from '../../../policy/fit/node-affinity.js';
import { rulesOf } from '../../../policy/fit/rules.js';
import { pod, vm } from '../../cases/consumers.js';
import { claim, disk, nameIs, node } from '../../cases/things.js';
import { given, names } from '../given.js';
import { idle, start } from '../requests.js';

const onlyN2 = (count) => Array.from({ length: count }, () => nameIs('n2'));
const owner = () => vm('v').with('a').stopped();

test.each([
  ['no rules', [claim('a')], idle('a'), ['n1', 'n2']],
  ["a claim's selector", [claim('a').selecting({ 'kubernetes.io/hostname': 'n2' })], idle('a'), ['n2']],
  ['a volume', [claim('a'), ...disk('d', 'n2'), owner().mounting('d')], idle('a'), ['n2']],
  ['as many terms as we read', [claim('a'), owner().requiring(...onlyN2(128))], idle('a'), ['n2']],
  ['more, for an order', [claim('a'), owner().requiring(...onlyN2(129))], idle('a'), ['n1', 'n2']],
  ['more, for an idle hold', [claim('a').on('n1'), owner().requiring(...onlyN2(129))], idle('a'), ['n1']],
  [
    'more, for a pod',
    [
      claim('a').on('n1'),
      pod('p')
        .with('a')
        .requiring(...onlyN2(129)),
    ],
    start('p'),
    ['n1', 'n2'],
  ],
])('the nodes that are allowed by %s', (_, things, ask, expected) => {
  const world = given(node('n1', 1), node('n2', 1), things);
  const rules = rulesOf(world.cluster, ask(world), world.claim('a').node ? ['n1'] : []);
  expect(names([...world.cluster.nodes()].filter((info) => allows(rules, info.node)))).toEqual(expected);
});

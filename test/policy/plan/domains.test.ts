import { expect, test } from '@jest/globals';
import { domainsOf } from '../../../policy/plan/domains.js';
import { node } from '../../cases/things.js';
import { given, names } from '../given.js';

test.each([
  ['rack', { a: ['n1', 'n2'], '': ['n3'] }],
  [undefined, { '': ['n1', 'n2', 'n3', 'n4'] }],
  ['constructor', {}],
])('the domains of %s', (topologyKey, expected) => {
  const racks = ['a', 'a', ''].map((rack, index) => node(`n${index + 1}`, 1).labelled({ rack }));
  const domains = domainsOf(given(racks, node('n4', 1)).cluster.nodes(), { replicas: 1, topologyKey });
  expect(Object.fromEntries(Array.from(domains, ([name, nodes]) => [name, names(nodes)]))).toEqual(expected);
});

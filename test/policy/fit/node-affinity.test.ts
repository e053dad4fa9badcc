import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { allows, hasLabels } from '../../../policy/fit/node-affinity.js';
import { labels, nodeNames, SEEDED, termLists } from '../../api/generated.js';

const n1 = { name: 'n1', labels: { zone: 'a', rack: '7', role: '' } };
const label = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const field = (operator, ...values) => ({ matchFields: [{ key: 'metadata.name', operator, values }] });
const matches = (terms, node = n1) => allows({ selector: {}, required: [terms] }, node);

test.each([
  ['zone In a b', true],
  ['zone In b', false],
  ['absent In a', false],
  ['zone NotIn b', true],
  ['zone NotIn a b', false],
  ['absent NotIn a', true],
  ['role Exists', true],
  ['constructor Exists', false],
  ['absent DoesNotExist', true],
  ['role DoesNotExist', false],
  ['rack Gt 6', true],
  ['rack Gt 7', false],
  ['rack Lt 10', true],
  ['rack Lt 7', false],
  ['role Lt 1', false],
  ['absent Lt 1', false],
  // The scheduler cannot parse these.
  ['zone Like a', false],
  ['zone NotIn', false],
  ['zone NotIn b/c', false],
  ['zone Exists a', false],
  ['rack Gt 1 2', false],
  ['rack Gt -1', false],
  ['rack Lt 9223372036854775808', false],
])('%s: %s', (requirement, verdict) => {
  const [key, operator, ...values] = requirement.split(' ');
  expect(matches([label(key, operator, ...values)])).toBe(verdict);
});

test.each([
  ['the name is in a field', [field('In', 'n1')], true],
  ['the name is ruled out', [field('NotIn', 'n1')], false],
  ['another name is ruled out', [field('NotIn', 'n2')], true],
  ['a field has two values', [field('In', 'n1', 'n2')], false],
  ['a field has another operator', [field('Exists', 'n2')], false],
  ['one of several terms matches', [{}, label('zone', 'Like'), field('In', 'n1')], true],
  ['half of a term matches', [{ ...label('zone', 'Exists'), ...field('In', 'n2') }], false],
  ['the only term is empty', [{ matchExpressions: [] }], false],
  ['there is no term', [], false],
])('when %s', (_name, terms, verdict) => {
  expect(matches(terms)).toBe(verdict);
});

test('a selector’s key with an empty value must be present and empty', () => {
  expect(
    [{ role: '' }, { absent: '' }, { zone: '' }].map((selector) => hasLabels(n1.labels, selector)),
  ).toEqual([true, false, false]);
});

test('terms are ORed; the selector, the pod’s list and each volume’s are ANDed', () => {
  fc.assert(
    fc.property(labels, termLists, termLists, nodeNames, labels, (selector, own, volume, name, labels) => {
      const node = { name, labels } as typeof n1;
      const selected = Object.entries(selector).every(([key, value]) =>
        matches([label(key, 'In', value)], node),
      );
      expect(matches([...own, ...volume], node)).toBe(matches(own, node) || matches(volume, node));
      expect(allows({ selector, required: [own, volume] }, node)).toBe(
        selected && matches(own, node) && matches(volume, node),
      );
    }),
    SEEDED,
  );
});

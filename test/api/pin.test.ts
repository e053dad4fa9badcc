import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { allows } from '../../policy/fit/node-affinity.js';
import { ourPin, ownTerms, pinPatch } from '../../src/api/pin.js';
import { mergePatch } from '../support/api/json.js';
import { labels, nodeNames, requiring, SEEDED, termLists } from './generated.js';

const GATE = { name: 'gpu.cozystack.io/claims' };
const PINNED_TO = 'gpu.cozystack.io/pinned-to';
const on = (node) => ({ key: 'metadata.name', operator: 'In', values: [node] });
const zone = { matchExpressions: [{ key: 'zone', operator: 'Exists' }] };

const gated = (terms?, schedulingGates = [GATE]) => ({
  metadata: { name: 'p', resourceVersion: '7' },
  spec: { containers: [], schedulingGates, ...(terms && { affinity: requiring(terms) }) },
});
const pinned = (pod, node) => mergePatch(pod, pinPatch(pod, node)) as typeof pod;

test.each([
  ['no term gets one', undefined, [{ matchFields: [on('n1')] }]],
  ['a term is narrowed in place', [zone], [{ ...zone, matchFields: [on('n1')] }]],
  [
    'every term is narrowed, and an empty one left empty',
    [{}, zone, { matchFields: [on('n0')] }],
    [{}, { ...zone, matchFields: [on('n1')] }, { matchFields: [on('n0'), on('n1')] }],
  ],
])('%s', (_name, terms, narrowed) => {
  expect(pinPatch(gated(terms), 'n1')).toEqual({
    metadata: { resourceVersion: '7', annotations: { [PINNED_TO]: 'n1' } },
    spec: { affinity: requiring(narrowed), schedulingGates: null },
  });
});

test('other gates stay', () => {
  const other = { name: 'example.com/quota' };
  expect(pinned(gated(undefined, [GATE, other]), 'n1').spec.schedulingGates).toEqual([other]);
});

test.each([
  ['without the annotation', {}, []],
  ['when the annotation names another node', { [PINNED_TO]: 'n2' }, []],
  ['while our gate is there', { [PINNED_TO]: 'n1' }, [GATE]],
])('a term that names a node is the pod’s own %s', (_name, annotations, gates) => {
  const terms = [{ matchFields: [on('n1')] }];
  const pod = { ...gated(terms, gates), metadata: { annotations } };
  expect([ourPin(pod), ownTerms(pod)]).toEqual([undefined, terms]);
});

test('a pin allows its node alone, if the pod did, and can be taken out again', () => {
  const usable = termLists.filter((terms) => terms.some((term) => Object.keys(term).length > 0));
  const node = fc.record({ name: nodeNames, labels });
  const rules = (terms) => ({ selector: {}, required: terms ? [terms] : [] });
  fc.assert(
    fc.property(fc.option(usable, { nil: undefined }), nodeNames, node, (terms, target, candidate) => {
      const pod = pinned(gated(terms), target);
      const narrowed =
        pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;
      expect(allows(rules(narrowed), candidate)).toBe(
        candidate.name === target && allows(rules(terms), candidate),
      );
      expect([ourPin(pod), ownTerms(pod)]).toEqual([target, terms]);
    }),
    SEEDED,
  );
});

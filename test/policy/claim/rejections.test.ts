import { expect, test } from '@jest/globals';
import {
  isKubeletRefusal,
  newRejection,
  rejectionsOfRequest,
  unexpired,
} from '../../../policy/claim/rejections.js';
import { vm } from '../../cases/consumers.js';
import { ACME, claim, givenUid, MINUTE, node } from '../../cases/things.js';
import { after, given, NOW } from '../given.js';
import { idle } from '../requests.js';

const n1 = node('n1', 2);
const { digest } = given(n1).node('n1').node;
const rejection = (more = {}) => ({ node: 'n1', reason: 'remembered', until: NOW + 1, digest, ...more });
const remembering = (key, more = {}) => ({ rejections: new Map([[key, [rejection(more)]]]) });
const [OF_CLAIM, OF_VM] = [`claim/${givenUid('GPUClaim', 'a')}`, `vm/${ACME}/v`];

test.each([
  [0, 10 * MINUTE],
  [1, 10 * MINUTE + 1000],
])('a rejection made %i ms into a second ends in whole seconds, with its reason cut short', (ms, lasts) => {
  expect(newRejection(given(n1, after(ms)).cluster, 'n1', 'x'.repeat(2000))).toEqual(
    rejection({ reason: 'x'.repeat(1024), until: NOW + lasts }),
  );
});

test.each([
  ['it has a moment left', n1, {}, true],
  ['its time is up', n1, { until: NOW }, false],
  ['its node is gone', node('n2', 2), {}, false],
  ['its node has changed', node('n1', 4), {}, false],
  ['it does not say how its node was', node('n1', 4), { digest: undefined }, true],
])('whether a rejection stands when %s', (_, thing, more, verdict) => {
  expect(unexpired(given(thing).cluster, [rejection(more)])).toHaveLength(Number(verdict));
});

test.each([
  ['none', [claim('a')], []],
  ["those in its claims' status", [claim('a').rejecting('n1')], ['Insufficient memory']],
  ['none that has ended', [claim('a').rejecting('n1'), after(10 * MINUTE)], []],
  [
    'those yet to be written, in place of the written',
    [claim('a').rejecting('n1'), remembering(OF_CLAIM)],
    ['remembered'],
  ],
  ['those of its VM', [claim('a'), remembering(OF_VM)], ['remembered']],
  ['none of its VM that has ended', [claim('a'), remembering(OF_VM, { until: NOW })], []],
  ['none of another VM', [claim('a'), remembering(`vm/${ACME}/other`)], []],
])('the rejections of a request: %s', (_, things, reasons) => {
  const world = given(n1, things, vm('v').with('a'));
  expect(rejectionsOfRequest(world.cluster, idle('a')(world)).map(({ reason }) => reason)).toEqual(reasons);
});

test.each([
  ['TopologyAffinityError: no NUMA node', true],
  ['UnexpectedAdmissionError', true],
  ['OutOfnvidia.com/L40S', true],
  ['Evicted', false],
  ['0/2 nodes are available: OutOfcpu', false],
])('whether %s is from kubelet, and so may be tried again', (reason, verdict) => {
  const world = given(n1, claim('a'), remembering(OF_CLAIM, { reason }));
  const left = rejectionsOfRequest(world.cluster, idle('a', { despiteKubelet: true })(world));
  expect([isKubeletRefusal(reason), left.length === 0]).toEqual([verdict, verdict]);
});

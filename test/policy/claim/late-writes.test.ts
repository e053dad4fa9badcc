import { expect, test } from '@jest/globals';
import { lateBindingOf, lateWriteTo, slackOn, withheldOn } from '../../../policy/claim/late-writes.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { pod, rawPod, template, vmi } from '../../cases/consumers.js';
import { ACME, claim, node } from '../../cases/things.js';
import { after, announcing, attachedTo, given, L40S } from '../given.js';

const summary = (late) => late && [late.takes[L40S] ?? 0, Object.keys(late.spends), late.claims];
const [A, B] = ['GPUClaim-a', 'GPUClaim-b'];
const templates = (...names) => names.map((name) => claim(name).madeFor('v'));

test.each([
  ['an order without our finalizer', [claim('a', 2)], false, undefined],
  ['an order with it', [claim('a', 2)], true, [2, ['l40s'], [A]]],
  ['a Lost claim, which counts against budgets already', [claim('a', 2).lostOn('n1')], true, [2, [], [A]]],
  ['a hold', [claim('a').on('n1')], true, undefined],
  ['a booking', [claim('a').on('n1').term(1000, 2000)], true, undefined],
  ['one whose start is due', [claim('a').on('n1').term(1000, 2000), after(3000)], true, [1, [], [A]]],
  ['a template claim that nothing uses', [claim('a').on('n1').madeFor('v')], true, [0, [], [A]]],
  [
    "a member of another claim's move",
    [claim('a'), claim('b').set(announcing('n1', { a: undefined, b: undefined }))],
    true,
    [0, [], [A, B]],
  ],
])('a late write to %s', (_, things, isProtected, expected) => {
  const world = given(node('n1', 4), things);
  expect(summary(lateWriteTo(world.cluster, world.claim('a'), isProtected))).toEqual(expected);
});

test.each([
  [[vmi('v').with(template()), templates('v-gpu-0')], true],
  [[vmi('v').with(template(), template()), templates('v-gpu-0', 'v-gpu-1')], false],
])('a template claim can be placed unannounced only if it is alone (%#)', (things, isAtRisk) => {
  const world = given(...things);
  expect(lateWriteTo(world.cluster, world.claim('v-gpu-0'), true) !== undefined).toBe(isAtRisk);
});

const attached = () => claim('a').on('n1').set(attachedTo('pod/p', 'p'));

test.each([
  ['a raw pod', [rawPod('p', 2)], [2, [L40S], []]],
  ['one that runs', [rawPod('p').runningOn('n1')], undefined],
  ['one behind a gate', [rawPod('p').set({ spec: { schedulingGates: [{ name: 'x' }] } })], undefined],
  ['a consumer without its claim', [claim('a').on('n1'), pod('p').with('a')], undefined],
  ['one with it', [attached(), pod('p').with('a')], [0, [], [A]]],
  ['one that asks for more', [attached(), pod('p').with('a').asking(3)], [2, [L40S], [A]]],
])('a late Binding of %s', (_, things, expected) => {
  const world = given(node('n1', 4), things);
  expect(summary(lateBindingOf(world.cluster, world.pod('p')))).toEqual(expected);
});

const running = () => rawPod('p').runningOn('n1');
const ours = () => running().annotated({ [ANNOTATION.boundBy]: 'gpu-ledger' });

test.each([
  ['a hold', [node('n1', 4), claim('a').on('n1')], [], 3],
  ['a failed card', [node('n1', 4).having({ [L40S]: '3' })], [], 4],
  ['a pod that we bound', [node('n1', 4), ours()], [], 3],
  ['one that may have been adopted', [node('n1', 4), ours()], [ACME], 4],
  ['one that bypassed us', [node('n1', 4), running()], [], 4],
])('the slack beside %s', (_, things, adopting, slack) => {
  expect(slackOn(given(things).cluster, 'n1', L40S, new Set(adopting))).toBe(slack);
});

test.each([
  ['what could land', [[1, 2]], { [L40S]: 2, cpu: 20 }],
  ['no more than the slack', [[3, 5]], { [L40S]: 4, cpu: 25 }],
  ['nothing for what is too large', [[5, 1]], {}],
])('%s is withheld', (_, sizes, expected) => {
  const late = sizes.map(([units, count]) => ({ takes: { [L40S]: units, cpu: 10 * units }, count }));
  expect(withheldOn({ [L40S]: 4, cpu: 25 }, late)).toEqual(expected);
});

import { expect, test } from '@jest/globals';
import { preFilter } from '../../../policy/fit/demand.js';
import { allows } from '../../../policy/fit/node-affinity.js';
import { ON } from '../../../policy/model/wait.js';
import { pod, rawPod, template, vm } from '../../cases/consumers.js';
import { ACME, budget, claim, disk, nameIs, node } from '../../cases/things.js';
import { assumed, backingOffUntil, given, H100, L40S, names, nominatedFor, NOW, reserved } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const nodes = [node('n1', 4), node('n2', 4)];
const a = () => claim('a', 2).on('n1');

test.each([
  ['an order', [], order(2), { [L40S]: 2 }, {}, false],
  ['a raw pod', [rawPod('p', 3)], start('p'), { [L40S]: 3 }, {}, false],
  [
    'a pod that asks less than its claim',
    [a(), pod('p').with('a').asking(1)],
    start('p'),
    { [L40S]: 2 },
    { n1: 2 },
    true,
  ],
  ['a pod that asks more', [a(), pod('p').with('a').asking(3)], start('p'), { [L40S]: 3 }, { n1: 2 }, true],
  [
    'a pod that asks for another kind',
    [a(), pod('p').with('a').asking(1, 'h100')],
    start('p'),
    { [L40S]: 2, [H100]: 1 },
    { n1: 2 },
    true,
  ],
  [
    'a scattered set',
    [a(), claim('b').on('n2'), claim('c').on('n1'), vm('v').with('a', 'b', 'c')],
    idle('a'),
    { [L40S]: 4 },
    { n1: 3, n2: 1 },
    true,
  ],
  ['a Lost claim', [claim('a').lostOn('n1')], idle('a'), { [L40S]: 1 }, {}, false],
  [
    'a Lost claim that a node has refused',
    [claim('a').lostOn('n1').rejecting('n2')],
    idle('a'),
    { [L40S]: 1 },
    {},
    true,
  ],
  [
    'an order with an assumed reservation',
    [claim('a'), assumed('n1', ['a'])],
    idle('a'),
    { [L40S]: 1 },
    {},
    true,
  ],
])('the units, holds and uniqueness of %s', (_, things, ask, units, held, isUnique) => {
  const demand = demandOf(given(nodes, things), ask);
  const holds = Object.fromEntries([...demand.held].map(([name, each]) => [name, each[L40S]]));
  expect([demand.units, holds, demand.isUnique]).toEqual([units, held, isUnique]);
});

const crowd = rawPod('raw', 3).runningOn('n1');

test.each([
  ['at rest', [a()], idle('a'), { phase: 'Bound', heldOn: 'n1', mustLeave: false }],
  ['being written', [claim('a'), reserved('n2', ['a'])], idle('a'), { phase: 'Bound', heldOn: 'n2' }],
  ['only assumed', [claim('a'), assumed('n2', ['a'])], idle('a'), { phase: 'Pending', heldOn: undefined }],
  ['on a node that is gone', [claim('a').on('n9')], idle('a'), { mustLeave: true }],
  ['being moved off it', [claim('a').on('n9'), reserved('n2', ['a'])], idle('a'), { mustLeave: false }],
  ['idle, and crowded out', [a(), crowd], idle('a'), { mustLeave: true }],
  ['crowded, but starting', [a(), crowd, pod('p').with('a')], start('p'), { mustLeave: false }],
])('a member that is %s', (_, things, ask, member) => {
  expect(demandOf(given(nodes, things), ask).members).toMatchObject([member]);
});

const rival = rawPod('rival', 2).urgent(5).set(nominatedFor('n1'));

test.each([
  ['its own assumed reservation is room', [rawPod('p', 2), assumed('n1', [], 'p')], 4],
  ['so is that of its claims', [claim('a', 2), pod('p').with('a'), assumed('n1', ['a'])], 4],
  ['so is its own nomination', [rawPod('p', 2).set(nominatedFor('n1'))], 4],
  ['so is the nomination of a lower pod', [rival, rawPod('p').urgent(6)], 4],
  ['that of an equal is not', [rival, rawPod('p').urgent(5)], 2],
  ["nor is another pod's reservation", [rawPod('q', 2), rawPod('p').urgent(), assumed('n1', [], 'q')], 2],
  ['its hold counts as held, not as free', [a(), pod('p').with('a')], 2],
])('what is free to a pod: %s', (_, things, free) => {
  expect(demandOf(given(nodes, things), start('p')).cluster.node('n1')?.free(L40S)).toBe(free);
});

const p = () => pod('p').with(template());

test.each([
  ['its selector', [p().selecting({ 'kubernetes.io/hostname': 'n1' })], {}, ['n1']],
  ['a local volume', [...disk('d', 'n2'), p().mounting('d')], {}, ['n2']],
  ['both together', [...disk('d', 'n2'), p().mounting('d').requiring(nameIs('n1'))], {}, []],
  ['an unbound volume, which limits nothing', [...disk('d'), p().mounting('d')], {}, ['n1', 'n2']],
  [
    'rules that kube-scheduler has applied',
    [p().requiring(nameIs('n1'))],
    { constraints: undefined },
    ['n1', 'n2'],
  ],
])('the nodes that a pod is allowed by %s', (_, things, more, allowed) => {
  const world = given(nodes, things);
  const { rules } = demandOf(world, start('p', more));
  expect(['n1', 'n2'].filter((name) => allows(rules, world.node(name).node))).toEqual(allowed);
});

test.each([
  ['all, by default', undefined, ['n1', 'n2']],
  ['those that are named', ['n2'], ['n2']],
  ['those that pass a test', ({ name }) => name === 'n1', ['n1']],
])('however often it is asked, the feasible nodes are %s', (_, feasible, expected) => {
  const world = given(nodes);
  const demand = demandOf(world, order(1, 'l40s', { feasible }));
  for (let round = 0; round < 10; round++)
    expect(names([...world.cluster.nodes()].filter(demand.isFeasible))).toEqual(expected);
});

test.each([
  ['its class is missing', [], order(1, 'a100'), 'ClassNotFound', ON.class('a100')],
  ['its budget is spent', [budget({ l40s: 0 })], order(), 'Budget', ON.refund(ACME)],
  [
    'its claim is backing off',
    [claim('a'), backingOffUntil('a', NOW + 1)],
    idle('a'),
    'WriteRefused',
    { at: NOW + 1 },
  ],
  [
    'its pod is backing off',
    [rawPod('p'), backingOffUntil('p', NOW + 1)],
    start('p'),
    'WriteRefused',
    { at: NOW + 1 },
  ],
])('a request may have no node when %s', (_, things, ask, reason, hint) => {
  const world = given(nodes, things);
  expect(preFilter(world.cluster, ask(world))).toMatchObject({
    reason,
    retryOn: expect.arrayContaining([hint]),
  });
});

import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { bestFit, bestFitScore, candidates } from '../../../policy/plan/best-fit.js';
import { SEEDED } from '../../api/generated.js';
import { pod, rawPod, template } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { assumed, boundTo, given, names, nominatedFor } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const fleet = [node('n3', 2), node('n2', 4), node('n1', 4), node('n4', 8)];
const avoided = (name, count) => node(name, count).tainted('spot', 'PreferNoSchedule');
const from = (feasible) => order(1, 'l40s', { feasible });

test.each([
  ['the fullest node with room', [], order(2), 'n3'],
  ['of equals, the first by name', [], order(3), 'n1'],
  ['fullness counts holds', [claim('a', 7).on('n4')], order(), 'n4'],
  ['a node that a filter refuses is skipped', [node('n0', 1).cordoned()], order(), 'n3'],
  ['only named nodes count', [], from(['n4', 'n2', 'unknown']), 'n2'],
  ['only nodes that pass the test count', [], from(({ name }) => name === 'n4'), 'n4'],
  ['a full node on which the set holds is the fullest', [claim('a', 8).on('n4')], idle('a'), 'n4'],
  ['a hold gives its node no other edge', [claim('a').on('n4')], idle('a'), 'n3'],
  [
    'two resources are left over together',
    [node('x', 1, { h100: 8 }), node('y', 3, { h100: 1 }), pod('p').with(template(), template(1, 'h100'))],
    start('p'),
    'y',
  ],
  ['a soft taint loses to the worst fit', [avoided('n0', 5)], order(5), 'n4'],
  ['of nodes that all have one, the fullest', [avoided('x', 12), avoided('y', 10)], order(9), 'y'],
  ['a pod may tolerate it', [avoided('n0', 1), rawPod('p').tolerating('spot')], start('p'), 'n0'],
  ['none has room', [], order(9), undefined],
])('%s', (_, things, ask, best) => {
  expect(bestFit(demandOf(given(fleet, things), ask))?.name).toBe(best);
});

test('the candidates are the feasible nodes that have room, or on which the set holds', () => {
  const ask = idle('a', { feasible: ({ name }) => name !== 'n2' });
  expect(names(candidates(demandOf(given(fleet, claim('a', 3).on('n1')), ask)))).toEqual(['n1', 'n4']);
});

test.each([
  [false, 10],
  [true, 1],
])('the pod has preferences: %s, so the best fit scores %i', (hasPreferences, score) => {
  expect(bestFitScore(hasPreferences)).toBe(score);
});

test('it finds what a search of every node finds', () => {
  const NODES = Array.from({ length: 9 }, (_, i) => `n${(i * 4) % 9}`);
  const someNode = fc.constantFrom(...NODES);
  const count = fc.integer({ min: 1, max: 3 });
  const cases = fc.record({
    sizes: fc.tuple(...NODES.map(() => fc.record({ l40s: fc.nat(6), h100: fc.nat(4) }))),
    cordoned: fc.subarray(NODES, { maxLength: 3 }),
    members: fc.array(
      fc.record({
        count,
        className: fc.constantFrom('l40s', 'l40s', 'h100'),
        on: fc.option(someNode, { freq: 2 }),
      }),
      { minLength: 1, maxLength: 3 },
    ),
    // A running pod takes units. A nominated one takes them too, but as the lower pod it is credited.
    others: fc.array(fc.record({ count, on: someNode, isRunning: fc.boolean() }), { maxLength: 6 }),
    assumedOn: fc.option(someNode, { freq: 2 }),
    feasible: fc.option(fc.oneof(fc.shuffledSubarray(NODES), fc.shuffledSubarray(NODES, { maxLength: 2 })), {
      freq: 2,
      nil: undefined,
    }),
  });
  const property = fc.property(cases, ({ sizes, cordoned, members, others, assumedOn, feasible }) => {
    const own = members.map((_, i) => `c${i}`);
    const world = given(
      NODES.map((name, i) =>
        node(name, sizes[i].l40s, { h100: sizes[i].h100 }).set({
          spec: { unschedulable: cordoned.includes(name) },
        }),
      ),
      members.map((one, i) =>
        claim(own[i], one.count, one.className).set(
          one.on ? { status: { phase: 'Bound', nodeName: one.on } } : {},
        ),
      ),
      others.map((one, i) =>
        rawPod(`q${i}`, one.count).set((one.isRunning ? boundTo : nominatedFor)(one.on)),
      ),
      pod('p')
        .with(...own)
        .urgent(),
      assumedOn ? assumed(assumedOn, own, 'p') : [],
    );
    // Worked out from the case alone, with none of the policy's arithmetic.
    const sum = (items) => items.reduce((units, item) => units + item.count, 0);
    const leftOn = (name, i) => {
      let left = 0;
      for (const className of new Set(members.map((one) => one.className))) {
        const wanted = members.filter((one) => one.className === className);
        const held = sum(wanted.filter(({ on }) => on === name));
        const raw = className === 'l40s' ? sum(others.filter((one) => one.isRunning && one.on === name)) : 0;
        const spare = Math.max(0, sizes[i][className] - held - raw) + held - sum(wanted);
        if (spare < 0 || sizes[i][className] < sum(wanted)) return Infinity;
        left += spare;
      }
      return left;
    };
    const [best] = NODES.map((name, i) => ({ name, left: leftOn(name, i) }))
      .filter(
        ({ name, left }) => left < Infinity && !cordoned.includes(name) && (feasible?.includes(name) ?? true),
      )
      .sort((x, y) => x.left - y.left || x.name.localeCompare(y.name));
    expect(bestFit(demandOf(world, start('p', { feasible })))?.name).toBe(best?.name);
  });
  fc.assert(property, SEEDED);
});

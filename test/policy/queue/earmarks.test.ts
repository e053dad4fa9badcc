import { expect, test } from '@jest/globals';
import { NO_EARMARKING, nextEarmarks } from '../../../policy/queue/earmarks.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { rawPod } from '../../cases/consumers.js';
import { budget, claim, gpuClass, HOUR, MINUTE, node } from '../../cases/things.js';
import { given, NOW, waitingFor } from '../given.js';

const fleet = [gpuClass('l40s', { reserveAfter: '10m' }), node('n1', 2), node('n2', 2)];
const busy = [rawPod('p1').runningOn('n1'), rawPod('p2').runningOn('n2')];
const waiting = (name: string, count: number, ms = HOUR) =>
  claim(name, count)
    .set(waitingFor('Capacity'))
    .set({ metadata: { creationTimestamp: timestamp(NOW - ms) } });
const holders = ({ earmarks }) => earmarks.map(({ holder, nodes }) => `${holder.name}: ${[...nodes.keys()]}`);

test.each([
  ['the first in line alone', [waiting('a', 2), waiting('b', 2)], ['a: n1']],
  ['nobody before reserveAfter', [waiting('a', 2, MINUTE)], []],
  ['nobody over budget', [waiting('a', 2), budget({ total: 1 })], []],
  ['no booking', [waiting('a', 2).startingIn(HOUR)], []],
  [
    "the next, behind many of one tenant's hopeless orders",
    [
      Array.from({ length: 20 }, (_, index) =>
        waiting(`x${index}`, 2)
          .of('b')
          .selecting({ n: `${index}` }),
      ),
      waiting('a', 2),
    ],
    ['a: n1'],
  ],
])('an earmark goes to %s', (_, parts, expected) => {
  expect(holders(nextEarmarks(given(fleet, busy, parts.flat()).cluster, NO_EARMARKING))).toEqual(expected);
});

test('it says when the next will have waited long enough', () => {
  const { cluster } = given(fleet, busy, waiting('a', 2, MINUTE));
  expect(nextEarmarks(cluster, NO_EARMARKING).changesAt).toBe(NOW + 9 * MINUTE);
});

test('it keeps its node though another has come to look better', () => {
  const before = nextEarmarks(
    given(fleet, busy, rawPod('p3').runningOn('n1'), waiting('a', 2)).cluster,
    NO_EARMARKING,
  );
  const { cluster } = given(fleet, busy, rawPod('p4').runningOn('n2'), waiting('a', 2));
  expect([before, NO_EARMARKING].map((previous) => holders(nextEarmarks(cluster, previous)))).toEqual([
    ['a: n2'],
    ['a: n1'],
  ]);
});

import { expect, test } from '@jest/globals';
import { lineOf, requestOf, wrongPositions } from '../../../policy/queue/line.js';
import { pod, rawPod } from '../../cases/consumers.js';
import { claim, group } from '../../cases/things.js';
import { given, unschedulable, waitingFor } from '../given.js';

const line = () =>
  given(
    claim('poor')
      .set(waitingFor('Budget'))
      .set({ status: { queuePosition: 1 } }),
    group('g', 2).set(waitingFor('Capacity')),
    rawPod('raw').set(unschedulable),
    rawPod('untried'),
    claim('a')
      .set(waitingFor('Earmarked'))
      .set({ status: { queuePosition: 3 } }),
    claim('other', 1, 'h100').set(waitingFor('Capacity')),
  );

test('the line has what waits for room in one class, in order', () => {
  const world = line();
  expect(lineOf(world.cluster, world.gpuClass()).map(({ object }) => object.name)).toEqual(['g', 'raw', 'a']);
});

test('only wrong positions are written, and a raw pod takes one up', () => {
  const wrong = wrongPositions(line().cluster).map(([{ name }, position]) => [name, position]);
  expect(wrong).toEqual([
    ['poor', undefined],
    ['g', 1],
    ['other', 1],
  ]);
});

test('a claim asks with the consumer that is starting with it', () => {
  const world = given(claim('a'), claim('b'), pod('p').with('a', 'b'));
  expect(requestOf(world.cluster, world.claim('a'))).toMatchObject({
    pod: { name: 'p' },
    members: { length: 2 },
  });
});

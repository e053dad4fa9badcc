import { expect, test } from '@jest/globals';
import { addToHead, lineOf, requestOf, wrongPositions } from '../../../policy/queue/line.js';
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
  const { cluster } = line();
  const heads = Array.from(cluster.objects.classes.values(), (gpuClass) => lineOf(cluster, gpuClass));
  const wrong = wrongPositions(cluster, heads).map(([{ name }, position]) => [name, position]);
  expect(wrong).toEqual([
    ['poor', undefined],
    ['g', 1],
    ['other', 1],
  ]);
});

test('the head of a line has its first twenty, in whatever order they come', () => {
  const world = given(
    Array.from({ length: 30 }, (_, index) => claim(`c${index}`).set(waitingFor('Capacity'))),
  );
  const [whole, head] = [lineOf(world.cluster, world.gpuClass()), []];
  for (const index of whole.keys()) addToHead(head, whole[(index * 7) % 30]);
  expect([whole.length, head]).toEqual([30, whole.slice(0, 20)]);
});

test('a claim asks with the consumer that is starting with it', () => {
  const world = given(claim('a'), claim('b'), pod('p').with('a', 'b'));
  expect(requestOf(world.cluster, world.claim('a'))).toMatchObject({
    pod: { name: 'p' },
    members: { length: 2 },
  });
});

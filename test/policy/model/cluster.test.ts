import { expect, test } from '@jest/globals';
import { gpuUnits, isGpu, podByUid, shareOf, unitsOf } from '../../../policy/model/cluster.js';
import { pod } from '../../cases/consumers.js';
import { claim, givenUid, gpuClass } from '../../cases/things.js';
import { given, H100, L40S } from '../given.js';

const world = given(
  pod('p')
    .asking(2)
    .set({ spec: { overhead: { 'example.com/nic': '1' } } }),
);
const { cluster } = world;

test.each([
  [L40S, true],
  ['example.com/nic', false],
])('%s is a GPU, being the resource of some class: %s', (resource, verdict) => {
  expect(isGpu(cluster, resource)).toBe(verdict);
});

test("a pod's GPU units leave out its other devices", () => {
  expect(world.pod('p').units).toEqual({ [L40S]: 2, 'example.com/nic': 1 });
  expect(gpuUnits(cluster, world.pod('p'))).toEqual({ [L40S]: 2 });
});

test.each([
  [givenUid('Pod', 'p'), 'p'],
  ['other', undefined],
  [undefined, undefined],
])('the pod with the UID %s is %s', (uid, name) => {
  expect(podByUid(cluster, uid)?.name).toBe(name);
});

test.each([
  [['l40s', 'l40s'], { [L40S]: 4 }],
  [['l40s', 'h100'], { [L40S]: 2, [H100]: 2 }],
  [['missing'], {}],
])('claims of 2 of %j add up to %j', (classes, units) => {
  expect(
    unitsOf(
      cluster,
      classes.map((className) => ({ className, count: 2 })),
    ),
  ).toEqual(units);
});

test.each([
  ['a Pending claim is what its class gives now', claim('a', 2), { cpu: 8000 }],
  ['a hold is what it was granted', claim('a', 2).on('n1').granted({ cpu: '1' }, 2), { cpu: 1000 }],
  ['a hold of the last release is nothing', claim('a', 2).on('n1'), {}],
])('the share of %s', (_, thing, share) => {
  const sharing = given(gpuClass('l40s', { perUnit: { cpu: '4' } }), thing);
  expect(shareOf(sharing.cluster, sharing.claim('a'))).toEqual(share);
});

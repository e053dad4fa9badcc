import { expect, test } from '@jest/globals';
import { mixedVgpus, overMaxCount, unentitled } from '../../../policy/quota/limits.js';

const l40s = { name: 'l40s', mode: 'passthrough', maxCount: 4 };
const h100 = { ...l40s, name: 'h100' };
const [small, large] = ['small', 'large'].map((name) => ({ name, mode: 'vgpu', maxCount: 2 }));
const of = (count, someClass) => ({ gpuClass: someClass, count });

test.each([
  ['exactly maxCount', [of(4, l40s)], undefined],
  ['one more', [of(5, l40s)], of(5, l40s)],
  ['claims of one class, which add up', [of(3, l40s), of(2, l40s)], of(5, l40s)],
  ['claims of two classes, which do not', [of(3, l40s), of(3, h100)], undefined],
  ['vGPUs of one class beside a whole card', [of(1, small), of(1, small), of(1, l40s)], undefined],
  ['vGPUs of two classes', [of(1, small), of(1, large)], ['small', 'large']],
])('one consumer asks for %s', (_, shares, exceeded) => {
  expect(overMaxCount(shares) ?? mixedVgpus(shares)).toEqual(exceeded);
});

test.each([
  ['whole cards need no entitlement', [of(1, l40s)], false, undefined],
  ['vGPUs do', [of(1, l40s), of(1, small)], false, 'small'],
  ['an entitled namespace may have them', [of(1, small)], true, undefined],
])('%s', (_, shares, isEntitled, className) => {
  expect(unentitled(shares, isEntitled)).toBe(className);
});

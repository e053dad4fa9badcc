import { expect, test } from '@jest/globals';
import {
  beyond,
  isEmpty,
  isHostResource,
  larger,
  plus,
  sumUnits,
  times,
  total,
} from '../../../policy/model/units.js';

const [A, B] = ['x/a', 'x/b'];

test.each([
  [{ [A]: 3 }, { [A]: 1 }, { [A]: 4 }, { [A]: 2 }],
  [{ [A]: 2 }, { [A]: 2 }, { [A]: 4 }, {}],
  [{ [A]: 1 }, { [A]: 2 }, { [A]: 3 }, {}],
  [{ [A]: 1 }, { [B]: 2 }, { [A]: 1, [B]: 2 }, { [A]: 1 }],
])('%j and %j add up to %j, and the first has %j beyond the second', (a, b, sum, left) => {
  expect([plus(a, b), beyond(a, b)]).toEqual([sum, left]);
});

test.each([
  [{}, 0, true],
  [{ [A]: 1, [B]: 2 }, 3, false],
])('%j is %i in all, and empty: %s', (units, sum, empty) => {
  expect([total(units), isEmpty(units)]).toEqual([sum, empty]);
});

test('a sum is by resource, and leaves out what has none', () => {
  const items = [A, B, A, undefined].map((resource) => ({ resource, units: 2 }));
  expect(sumUnits(items)).toEqual({ [A]: 4, [B]: 2 });
});

test('the larger amount, and a multiple, are by resource', () => {
  expect(larger({ [A]: 3, [B]: 1 }, { [B]: 2, cpu: 1 })).toEqual({ [A]: 3, [B]: 2, cpu: 1 });
  expect(times({ [A]: 3, cpu: 500 }, 2)).toEqual({ [A]: 6, cpu: 1000 });
});

test("only CPU, memory and huge pages are the host's", () => {
  const names = ['cpu', 'memory', 'hugepages-1Gi', 'pods', 'ephemeral-storage', 'x/cpu'];
  expect(names.filter(isHostResource)).toEqual(['cpu', 'memory', 'hugepages-1Gi']);
});

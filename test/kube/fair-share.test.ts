import { expect, test } from '@jest/globals';
import { FairShare } from '../../src/kube/fair-share.js';
import { VirtualClock } from '../support/clock.js';

/** Each item takes a second. */
function sharing(workers) {
  const clock = new VirtualClock();
  const begun = [];
  const share = new FairShare(workers, (item) => {
    begun.push(item);
    return new Promise((resolve) => clock.after(1000, resolve));
  });
  const add = (namespace, count, first = false) => {
    for (let i = 0; i < count; i++) share.add(namespace, first ? `${namespace}!` : namespace, first);
  };
  const after = async (ms) => (await clock.advance(ms), begun.splice(0).join(''));
  return { add, after };
}

test('a namespace alone has all the workers, and a newcomer gets its part at once', async () => {
  const { add, after } = sharing(4);
  add('a', 100);
  expect(await after(0)).toBe('aaaa');
  add('b', 4);
  expect(await after(0)).toBe('bb');
  expect(await after(1000)).toBe('aabb');
  expect(await after(1000)).toBe('aaaa');
});

test('many namespaces take turns, within four times the workers', async () => {
  const { add, after } = sharing(1);
  for (const namespace of 'abcdef') add(namespace, 2);
  expect([await after(0), await after(1000)]).toEqual(['abcd', 'efab']);
});

test('what goes first overtakes the rest of its namespace', async () => {
  const { add, after } = sharing(1);
  add('a', 3);
  add('a', 1, true);
  expect(await after(3000)).toBe('aa!aa');
});

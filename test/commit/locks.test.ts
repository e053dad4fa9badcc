import { expect, test } from '@jest/globals';
import { Locks } from '../../src/commit/locks.js';

test('writes that share a key run in turn, whatever order they name their keys in, and others do not wait', async () => {
  const log = [];
  const locks = new Locks((key) => log.push(`${key} is free`));
  let open;
  const first = locks.exclusively(['a', 'b'], () => new Promise((resolve) => (open = resolve)));
  const second = locks.exclusively(['b', 'a'], async () => log.push('second'));
  await locks.exclusively(['c'], async () => log.push('other'));
  open();
  await Promise.all([first, second]);
  expect(log).toEqual(['other', 'c is free', 'second', 'b is free', 'a is free']);
});

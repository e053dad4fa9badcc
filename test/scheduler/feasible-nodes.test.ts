import { expect, test } from '@jest/globals';
import { Slots } from '../../src/ledger/slots.js';
import { NodeBitmap } from '../../src/scheduler/feasible-nodes.js';

function fleet(...names) {
  const slots = new Slots();
  for (const name of names) slots.take(name);
  return { slots, bitmapOf: (feasible) => new NodeBitmap({ accounts: { slots } }, feasible) };
}

test('a node that comes back under its name is as feasible as it was', () => {
  const { slots, bitmapOf } = fleet('a', 'b');
  const bitmap = bitmapOf(['a']);
  for (const name of ['a', 'b']) slots.leave(name);
  for (const name of ['b', 'a']) slots.take(name);
  expect([bitmap.has({ name: 'a' }), bitmap.has({ name: 'b' })]).toEqual([true, false]);
});

test.each([
  [[], false],
  [['unknown'], true],
])('a new node in a used slot is not taken for the old one (other names: %j)', (others, isFeasible) => {
  const names = Array.from({ length: 50 }, (_, index) => `n${index}`);
  const { slots, bitmapOf } = fleet(...names);
  const bitmap = bitmapOf([...names, ...others]);
  for (const name of names) slots.leave(name);
  slots.take('new');
  expect([slots.of('new').index, bitmap.has({ name: 'new' })]).toEqual([0, isFeasible]);
});

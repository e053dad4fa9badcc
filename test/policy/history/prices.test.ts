import { expect, test } from '@jest/globals';
import { pricingOf } from '../../../policy/history/prices.js';

const USE = { className: 'l40s', namespace: 'acme', kind: 'claim', from: 100 };
const acme = { namespace: 'acme' };

test.each([
  ['the class alone', [{}], {}, 1],
  ['another class', [{ className: 'h100' }], {}, 'missing'],
  ['a namespace beats none', [{}, acme], {}, 2],
  ["another's namespace", [{}, { namespace: 'lab' }], {}, 1],
  ['a kind beats none', [{ kind: 'raw' }, {}], { kind: 'raw' }, 1],
  ['a namespace and a kind weigh the same', [acme, { kind: 'claim' }], {}, 'tied'],
  ['unless they agree', [acme, { kind: 'claim', amount: '1' }], {}, 1],
  ['both beat either', [acme, { kind: 'claim' }, { ...acme, kind: 'claim' }], {}, 3],
  ['the latest in force', [{}, { from: 100 }, { from: 50 }, { from: 101 }], {}, 2],
  ['a specific row outlasts a later general one', [acme, { from: 50 }], {}, 1],
  ['a specific row that is not yet in force', [{}, { ...acme, from: 101 }], {}, 1],
  ['nothing in force yet', [{ from: 101 }], {}, 'missing'],
  ['borrowed time goes by the class', [{}], { kind: 'borrowed' }, 1],
  ['booked time is free', [{}], { kind: 'booked' }, 'free'],
  ['unless a row names it', [acme, { kind: 'booked' }], { kind: 'booked' }, 2],
])('%s', (_what, rows, use, expected) => {
  const prices = rows.map((row, index) => ({
    line: index + 1,
    className: 'l40s',
    from: -Infinity,
    amount: `${index + 1}`,
    currency: 'EUR',
    ...row,
  }));
  const pricing = pricingOf(prices, { ...USE, ...use });
  expect(pricing.is === 'priced' ? pricing.price.line : pricing.is).toBe(expected);
});

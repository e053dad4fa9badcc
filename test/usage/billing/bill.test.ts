import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { parsePrices } from '../../../src/cli/usage/prices.js';
import { billText } from '../../../src/cli/usage/tables.js';
import { plain } from '../../../src/insight/text/layout.js';
import { packagePath } from '../../../src/runtime/package.js';
import { billOf, Money } from '../../../src/usage/billing/bill.js';
import { billCsv } from '../../../src/usage/billing/csv.js';
import { focusCsv } from '../../../src/usage/billing/focus.js';
import { readUsageQuestion } from '../../../src/usage/billing/question.js';
import { at, DECEMBER, interval, totalsOf } from '../history/given.js';

function given(intervals, rows, asked = {}) {
  const question = readUsageQuestion({ month: '2026-12', ...asked }, 0);
  const prices = parsePrices(
    rows.startsWith('class') ? rows : `class,price,currency,namespace,kind,from\n${rows}`,
    question,
  );
  const splits = prices.map(({ from }) => from).filter((from) => from > question.from);
  return [question, totalsOf(intervals, [question.from, ...splits, question.to]), prices] as const;
}

const seconds = (count, more = {}) => interval(DECEMBER, DECEMBER + count * 1000, { count: 1, ...more });
const costs = (intervals, rows) =>
  billOf(...given(intervals, rows)).rows.map(({ cost, currency }) => `${cost} ${currency}`);
const day = (number) => at(`2026-12-${number}T00:00:00Z`);

const MONTH = [
  interval(at('2026-11-20T00:00:00Z'), day(11), { namespace: 'tenant-acme', className: 'h100', count: 8 }),
  interval(day(11), day(21), { namespace: 'tenant-acme', className: 'h100', count: 8, state: 'idle' }),
  interval(day(14), day(17), { namespace: 'tenant-lab', name: 'render', kind: 'raw' }),
];

test('the invoice in docs/billing.md is what usage prints', () => {
  const page = readFileSync(packagePath('docs', 'billing.md'), 'utf8');
  const [question, totals, prices] = given(MONTH, /```csv\n(.*?)```/s.exec(page)![1]);
  const bill = billOf(question, totals, prices);
  // 8 × 480 h × 2.40, and 2 × (24 h × 1.10 + 48 h × 0.95).
  expect(bill.rows.map(({ cost }) => cost)).toEqual(['9216.00', '144.00']);
  expect(page).toContain(billText(bill, question.by, plain));
});

// prettier-ignore
test.each([
  ['a half is rounded up, where a double would round it down', [seconds(3600)], 'l40s,1.005,USD', ['1.01 USD']],
  ['a row is rounded once', [1, 2, 3].map((n) => seconds(12, { node: `n${n}` })), 'l40s,1,EUR', ['0.01 EUR']],
  ['yen have no cents, and dinars have three digits', [seconds(100), seconds(100, { className: 'h100' })], 'l40s,300,JPY\nh100,1,KWD', ['0.028 KWD', '8 JPY']],
  ['currencies are not added', [seconds(2 * 86_400)], 'l40s,1,EUR\nl40s,2,USD,,,2026-12-02', ['24.00 EUR', '48.00 USD']],
  ['booked time costs nothing', [seconds(3600, { kind: 'booked' })], 'h100,1,USD\nl40s,1,EUR', ['0.00 EUR']],
])('%s', (_what, intervals, rows, expected) => {
  expect(costs(intervals, rows)).toEqual(expected);
});

test('booked time is neither held nor idle, and is billed only by a price that names it', () => {
  const all = [seconds(7200, { kind: 'booked', state: 'idle' }), seconds(3600, { state: 'idle' })];
  const read = (prices) => {
    const bill = billOf(...given(all, prices, { by: 'namespace' }));
    const focus = parse(focusCsv(...given(all, prices, { by: 'claim' }), { provider: 'x' }), {
      columns: true,
    });
    const columns = [
      'x_Kind',
      'CapacityReservationStatus',
      'ConsumedQuantity',
      'PricingQuantity',
      'BilledCost',
    ];
    return { bill, focus: focus.map((row) => columns.map((column) => row[column]).join()) };
  };
  const [free, priced] = [read('l40s,1,EUR'), read('l40s,1,EUR\nl40s,0.1,EUR,,booked')];
  const time = { gpuSeconds: 3600, idleGpuSeconds: 3600, bookedGpuSeconds: 7200 };
  expect([free.bill.rows, priced.bill.rows]).toMatchObject([
    [{ ...time, cost: '1.00' }],
    [{ ...time, cost: '1.20' }],
  ]);
  expect(free.focus).toEqual(['claim,Unused,1.00000000,1.00000000,1.00']);
  expect(priced.focus).toEqual(['booked,,0.00000000,2.00000000,0.20', ...free.focus]);
  expect(billText(free.bill, ['namespace'], plain)).toMatch(
    /BOOKED.*\nacme +1.00 +1.00 +2.00 [^]*Total: 1.00 GPU-hours/,
  );
  expect(parse(billCsv(free.bill, ['namespace'], true), { columns: true })).toMatchObject([
    { gpuHours: '1.0000', bookedGpuSeconds: '7200' },
  ]);
  expect(costs([all[0]], 'h100,1,USD')).toEqual(['0.00 USD']);
});

test('use with no price, or with two, is an error', () => {
  expect(() => costs([seconds(1)], 'h100,1,EUR')).toThrow(/no price applies to class l40s/);
  expect(() => costs([seconds(1)], 'l40s,1,EUR,acme\nl40s,2,EUR,,claim')).toThrow(
    /lines 2 and 3 tie for class l40s/,
  );
});

test('no cell is a formula', () => {
  const [question, totals, prices] = given([seconds(1, { name: '=1+1' })], 'l40s,1,EUR', { by: 'claim' });
  const files = [
    billCsv(billOf(question, totals), question.by, false),
    focusCsv(question, totals, prices, { provider: '@SUM(A1)', invoiceIssuer: '-2' }),
  ];
  const cells = files.flatMap((file) => parse(file).flat());
  expect(cells.filter((cell) => /^[=+@\t\r-]/.test(cell))).toEqual([]);
  expect(cells).toEqual(expect.arrayContaining(["'=1+1", "'@SUM(A1)", "'-2"]));
});

const [DECIMAL, TIME, TEXT] = [/^\d+(\.\d+)?$/, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/, /./];
/** The mandatory columns of FOCUS 1.2. */
const MANDATORY = {
  ...{ BilledCost: DECIMAL, ContractedCost: DECIMAL, EffectiveCost: DECIMAL, ListCost: DECIMAL },
  ...{ BillingPeriodStart: TIME, BillingPeriodEnd: TIME, ChargePeriodStart: TIME, ChargePeriodEnd: TIME },
  ...{ BillingAccountId: TEXT, BillingAccountName: TEXT, BillingCurrency: /^[A-Z]{3}$/ },
  ...{ ChargeCategory: /^Usage$/, ChargeClass: /^$/, ChargeDescription: TEXT },
  ...{ InvoiceIssuerName: TEXT, ProviderName: TEXT, PublisherName: TEXT },
  ...{
    PricingQuantity: DECIMAL,
    PricingUnit: /^[A-Z]+-Hours$/,
    ServiceCategory: /^Compute$/,
    ServiceName: TEXT,
  },
};

test('a FOCUS file has every mandatory column in its format, and a row for each state and price', () => {
  const all = [...MONTH, seconds(1, { namespace: 'z', name: '', uid: '', state: 'idle' })];
  const prices = 'h100,2.4,EUR\nl40s,0.0000001,EUR\nl40s,1,EUR,,,2026-12-15';
  const rows = parse(focusCsv(...given(all, prices, { by: 'claim' }), { provider: 'Example' }), {
    columns: true,
  });
  for (const row of rows) {
    for (const [column, format] of Object.entries(MANDATORY))
      expect([column, row[column]]).toEqual([column, expect.stringMatching(format)]);
    expect(new Money(row.ListUnitPrice).times(row.PricingQuantity).toString()).toBe(row.ListCost);
  }
  expect(
    rows.map((row) => [
      row.CapacityReservationId,
      row.CapacityReservationStatus,
      row.ChargePeriodStart.slice(5, 10),
      row.BilledCost,
    ]),
  ).toEqual([
    ['tenant-acme/train/u', 'Unused', '12-01', '4608.00'],
    ['tenant-acme/train/u', 'Used', '12-01', '4608.00'],
    ['', '', '12-01', '0.00'],
    ['', '', '12-15', '96.00'],
    ['z/merged-l40s', 'Unused', '12-01', '0.00'],
  ]);
  expect(Object.keys(rows[0]).join()).toMatch(/^([A-Z][A-Za-z]+,)+(x_[A-Z][A-Za-z]+,?)+$/);
});

test("a loan has a price of its own, and leaves the owner's bill as it is", () => {
  const hold = seconds(3600, { namespace: 'acme', state: 'idle' });
  const both = [hold, seconds(1800, { namespace: 'batch', name: 'sweep', kind: 'borrowed' })];
  const prices = 'l40s,2,EUR\nl40s,0.5,EUR,,borrowed';
  const [question, totals, parsed] = given(both, prices);
  const bill = billOf(question, totals, parsed);
  expect(bill.rows).toEqual([
    ...billOf(...given([hold], prices)).rows,
    expect.objectContaining({ kind: 'borrowed', gpuSeconds: 1800, idleGpuSeconds: 0, cost: '0.25' }),
  ]);
  expect(billText(bill, question.by, plain)).toContain(
    'Total: 1.50 GPU-hours (0.50 of them borrowed), 2.25 EUR',
  );
  expect(
    parse(focusCsv(...given(both, prices, { by: 'claim' }), { provider: 'x' }), { columns: true }),
  ).toMatchObject([
    { x_Kind: 'claim', CapacityReservationStatus: 'Unused', BilledCost: '2.00' },
    { x_Kind: 'borrowed', ResourceType: 'Pod', CapacityReservationId: '', BilledCost: '0.25' },
  ]);
});

import { expect, test } from '@jest/globals';
import { parsePrices } from '../../../src/cli/usage/prices.js';

const read = (text, hints = {}) =>
  parsePrices(text, { timezone: 'Europe/Berlin', ...hints }).map(
    ({ className, namespace, amount, currency, from }) =>
      `${className} ${namespace} ${amount} ${currency} ${from}`,
  );
const CLEAN = [
  'l40s undefined 1.25 EUR -Infinity',
  `h100 acme 1200.5 EUR ${Date.parse('2026-12-14T23:00:00Z')}`,
];

// prettier-ignore
test.each([
  ['clean', 'class,price,currency,namespace,from\nl40s,1.25,EUR,,\nh100,1200.50,EUR,acme,2026-12-15\n'],
  ['German', 'Preise 2026;;\r\n\r\nClass;Price;Currency;Namespace;From\r\nL40S;1,25 €;EUR;;\r\n;;;;\r\nH100;1.200,50 €;eur;acme;15.12.2026\r\n'],
  ['American', 'GPU class,Price (per GPU-hour),Currency,Tenant,Valid from,Notes\nl40s,€1.25,EUR\nh100,"EUR 1,200.50",EUR,acme,12/15/26 12:00 AM,"a, b"'],
  ['with tabs and an offset', 'from\tclass\tprice\tcurrency\tnamespace\n\tl40s\t1.250\tEUR\t\n2026-12-14T23:00:00Z\th100\t1.2005E+03\tEUR\tacme'],
  ['with a row twice', 'class,price,currency,namespace,from\nl40s,1.25,EUR\nl40s,1.250,EUR\nh100,1200.5,EUR,acme,2026-12-15'],
])('a price file: %s', (_what, text) => {
  expect(read(text)).toEqual(CLEAN);
});

// prettier-ignore
test.each([
  ['l40s;1.250;EUR', /line 2: price "1.250" could be 1.25 or 1250; pass --decimal/],
  ['l40s;;EUR', /line 2: price "" must be the price of a GPU-hour/],
  ['l40s;-1;EUR', /line 2: price "-1" .* not negative/],
  ['l40s;$2;EUR', /line 2: price "\$2" is not in EUR/],
  ['l40s;0.1234567890123456;EUR', /line 2: .* more than 15 digits/],
  ['l40s;2;euros', /line 2: currency "euros" must be an ISO 4217 code/],
  ['l40s;2;EUR\nTotal;2', /line 3: currency "" is missing; .* delete the line if it is no price/],
  ['l40s;2;EUR;;46371', /line 2: from "46371" is a spreadsheet's number for a date/],
  [';2;EUR', /line 2: class "" must be a name/],
  ['l40s;2;EUR;idle', /line 2: kind "idle" must be empty, or one of claim, raw, borrowed, booked/],
  ['l40s;2;EUR;;01/02/2026', /line 2: from "01\/02\/2026" could have the day or the month first/],
  ['l40s;2;EUR;;2026-02-30', /line 2: from "2026-02-30" is not in the calendar/],
  ['l40s;2;EUR;;2026-10-25 02:30', /line 2: from .* repeated when the clocks change in Europe\/Berlin/],
  ['l40s;2;EUR\n\nl40s;3;EUR', /line 4: it ties with line 2/],
  ['', /no prices below the header/],
])('%j is refused with its line and cause', (rows, message) => {
  expect(() => read(`class;price;currency;kind;from\n${rows}`)).toThrow(message);
});

test('flags settle what the file does not', () => {
  expect(
    read('class;price;currency;from\nl40s;1.250;USD;01/02/2026', {
      decimal: 'comma',
      dateOrder: 'mdy',
      timezone: 'UTC',
    }),
  ).toEqual([`l40s undefined 1250 USD ${Date.parse('2026-01-02')}`]);
});

test('a missing column is named', () => {
  expect(() => read('class,cost,currency\nl40s,1,EUR')).toThrow(/line 1: no column is called price/);
});

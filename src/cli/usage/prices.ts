// The operator's price file. An error names the line, the value and the fix.
import { differ, type Price } from '../../../policy/history/prices.js';
import { INTERVAL_KINDS, wholeSecond } from '../../../policy/model/interval.js';
import { isDnsLabel } from '../../api/names.js';
import { Money } from '../../usage/billing/bill.js';
import { wallTime } from '../../usage/billing/period.js';
import { type DateOrder, dateOrderOf, hasZone, readDate } from '../csv/dates.js';
import { type DecimalMark, likelyMark, readNumber } from '../csv/numbers.js';
import { type Layout, readCell, readSheet } from '../csv/sheet.js';

const MOST_PRICES = 10_000;
/** A double holds that many exactly, and a spreadsheet writes no more. */
const MOST_DIGITS = 15;
const CURRENCY_SIGN = /^(?:[a-z]{0,3}\p{Sc}|[a-z]{3})|(?:[a-z]{0,3}\p{Sc}|[a-z]{3})$/iu;

const HEADINGS = {
  class: /^(gpu )?class( ?name)?$/,
  price: /^price( per)?( gpu)?( hour| hr| h)?$/,
  currency: /^currency( code)?$/,
  namespace: /^(name ?space|tenant)s?$/,
  kind: /^kind$/,
  from: /^((valid|effective) )?from( date)?$/,
};
type Column = keyof typeof HEADINGS;

const LAYOUT: Layout<Column> = {
  required: ['class', 'price', 'currency'],
  optional: ['namespace', 'kind', 'from'],
  most: { rows: MOST_PRICES, what: 'prices' },
  headingOf(cell) {
    const words = cell.replace(/[\s#_/()[\]-]+/g, ' ').trim();
    const name = (Object.keys(HEADINGS) as Column[]).find((column) => HEADINGS[column].test(words));
    return name && { name };
  },
};

export interface PriceHints {
  /** Of a `from` that has no offset. */
  readonly timezone: string;
  readonly decimal?: DecimalMark | undefined;
  readonly dateOrder?: DateOrder | undefined;
}

export function parsePrices(text: string, hints: PriceHints): Price[] {
  const { rows, delimiter } = readSheet(text, LAYOUT);
  if (rows.length === 0) throw new Error('there are no prices below the header');
  const mark =
    hints.decimal ??
    likelyMark(
      rows.map(({ cells }) => withoutSign(cells.price)),
      delimiter,
    );
  const order = hints.dateOrder ?? dateOrderOf(rows.map(({ cells }) => cells.from));
  const seen = new Map<string, Price>();
  for (const row of rows) {
    const currency = readCell(row, 'currency', currencyOf);
    const price: Price = {
      line: row.line,
      className: readCell(row, 'class', nameOf),
      namespace: readCell(row, 'namespace', (cell) => (cell ? nameOf(cell) : undefined)),
      kind: readCell(row, 'kind', kindOf),
      from: readCell(row, 'from', (cell) => (cell ? timeOf(cell, order, hints.timezone) : -Infinity)),
      amount: readCell(row, 'price', (cell) => amountOf(cell, mark, currency)),
      currency,
    };
    const key = [price.className, price.namespace, price.kind, price.from].join('/');
    const twin = seen.get(key) ?? price;
    if (differ(twin, price))
      throw new Error(
        `line ${row.line}: it ties with line ${twin.line}, which has the same class, namespace, kind and from`,
      );
    seen.set(key, twin);
  }
  return [...seen.values()];
}

function nameOf(cell: string): string {
  if (isDnsLabel(cell.toLowerCase())) return cell.toLowerCase();
  throw new Error('must be a name of letters, digits and hyphens');
}

function kindOf(cell: string): Price['kind'] {
  const kind = INTERVAL_KINDS.find((name) => name === cell.toLowerCase());
  if (cell && !kind) throw new Error(`must be empty, or one of ${INTERVAL_KINDS.join(', ')}`);
  return kind;
}

const CURRENCIES = new Set(Intl.supportedValuesOf('currency'));

function currencyOf(cell: string): string {
  if (CURRENCIES.has(cell.toUpperCase())) return cell.toUpperCase();
  if (cell === '') throw new Error('is missing; give an ISO 4217 code, or delete the line if it is no price');
  throw new Error('must be an ISO 4217 code, such as EUR or USD');
}

function withoutSign(cell: string): string {
  return cell.replace(CURRENCY_SIGN, '').trim();
}

/** A cell that is formatted as money has the currency's sign or code. */
function amountOf(cell: string, mark: DecimalMark | undefined, currency: string): string {
  const [digits, sign] = [withoutSign(cell), CURRENCY_SIGN.exec(cell)?.[0].toUpperCase()];
  const amount = readNumber(digits, mark);
  if (amount === undefined)
    throw new Error('must be the price of a GPU-hour, such as 2.50, and not negative');
  const signs = (['code', 'symbol', 'narrowSymbol'] as const).map((currencyDisplay) =>
    new Intl.NumberFormat('en', { style: 'currency', currency, currencyDisplay })
      .format(0)
      .replace(/[\s\d.]/g, ''),
  );
  if (sign && !signs.includes(sign.replace('US$', 'USD')))
    throw new Error(`is not in ${currency}, the currency of its row`);
  if (
    digits.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '').length > MOST_DIGITS ||
    amount >= 10 ** MOST_DIGITS
  )
    throw new Error(`has more than ${MOST_DIGITS} digits`);
  return new Money(amount).toString();
}

function timeOf(cell: string, order: DateOrder | undefined, zone: string): number {
  const utc = readDate(cell, order);
  if (/^\d{5}([.,]\d+)?$/.test(cell))
    throw new Error("is a spreadsheet's number for a date; format the column as dates, and save it again");
  if (utc === undefined) throw new Error('must be empty, or a date such as 2026-12-01');
  const time = hasZone(cell) ? utc : wallTime(new Date(utc).toISOString().slice(0, -1), zone);
  if (time === undefined)
    throw new Error(`is skipped or repeated when the clocks change in ${zone}; add its offset`);
  return wholeSecond(time);
}

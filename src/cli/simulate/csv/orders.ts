import { MAX_REPLICAS, type Order, type Period } from '../workload.js';
import { type DateOrder, dateOrderOf, readDate } from '../../csv/dates.js';
import { type DecimalMark, likelyMark, readNumber } from '../../csv/numbers.js';
import { type Layout, readCell, readSheet, type Row, type Sheet } from '../../csv/sheet.js';
import { readSpan, unitMs } from './spans.js';

/** What the user says about a file that could be read in several ways. */
export interface CsvHints {
  readonly timeUnit?: string | undefined;
  readonly decimal?: DecimalMark | undefined;
  readonly dateOrder?: DateOrder | undefined;
  /** Whether its orders will wait. Then it may have groups, and its times need a unit. */
  readonly wait?: boolean | undefined;
  /** Whether its idle GPUs will be lent. Then too its times need a unit. */
  readonly lend?: boolean | undefined;
}

const MAX_CLASSES = 100;
// With the limit on a file's size, these keep the command under 300 MB.
const MAX_ROWS = 200_000;
const MAX_PERIODS = 200_000;

type ColumnName = 'arrival' | 'start' | 'duration' | 'end' | 'count' | 'class' | 'idle' | 'replicas';

const HEADING =
  /^#?\s*(?:gpu[\s_-]*)?(arrival|duration|count|class|idle)(?:[\s_-]*(?:time|periods?|name))?(?:[\s_([]+([a-z]+)[)\]]?)?$/;

const DATE_HEADING =
  /^#?\s*(start|end)(?:ed|s)?(?:[\s_-]*(?:time|date|at))?(?:[\s_([]+(?:utc|([a-z]+))[)\]]?)?$/;

const LAYOUT: Layout<ColumnName> = {
  required: ['arrival', 'duration', 'count'],
  optional: ['class', 'idle'],
  instead: { arrival: 'start', duration: 'end' },
  most: { rows: MAX_ROWS, what: 'orders' },
  headingOf(cell) {
    const [, name, unit] = HEADING.exec(cell) ?? DATE_HEADING.exec(cell) ?? [];
    return name && (unit === undefined || unitMs(unit) !== undefined)
      ? { name: name as ColumnName, unit }
      : undefined;
  },
};

const WITH_REPLICAS: Layout<ColumnName> = {
  ...LAYOUT,
  optional: [...LAYOUT.optional, 'replicas'],
  headingOf: (cell) =>
    /^#?\s*replica(?:s|[\s_-]*count)?$/.test(cell) ? { name: 'replicas' } : LAYOUT.headingOf(cell),
};

/** Reads a workload. An error names the line, the value and the fix. */
export function parseOrders(text: string, hints: CsvHints = {}): Order[] {
  const sheet = readSheet(text, hints.wait ? WITH_REPLICAS : LAYOUT);
  if (sheet.rows.length === 0) throw new Error('there are no orders below the header');
  const reader = new OrderReader(sheet, hints);
  return sheet.rows.map((row) => reader.read(row));
}

function* timesOf({ rows }: Sheet<ColumnName>): Generator<string> {
  for (const { cells } of rows) yield* [cells.arrival, cells.start, cells.end].filter(Boolean);
}

/** Reads rows in turn, and refuses one that does not go with those before it. */
class OrderReader {
  readonly #mark: DecimalMark | undefined;
  readonly #dateOrder: DateOrder | undefined;
  readonly #classes = new Map<string, string>();
  #unitless: boolean | undefined;
  #dated: boolean | undefined;
  #periodCount = 0;

  constructor(
    private readonly sheet: Sheet<ColumnName>,
    private readonly hints: CsvHints,
  ) {
    const numbers = sheet.rows.flatMap(({ cells }) => [
      cells.arrival || cells.start,
      cells.duration || cells.end,
      cells.count,
    ]);
    this.#mark = hints.decimal ?? likelyMark(numbers, sheet.delimiter);
    this.#dateOrder = hints.dateOrder ?? dateOrderOf(timesOf(sheet));
  }

  read(row: Row<ColumnName>): Order {
    const cell = <T>(column: ColumnName, read: (text: string) => T): T => readCell(row, column, read);
    const { columns } = this.sheet;
    const start = columns.includes('start') ? 'start' : 'arrival';
    const arrival = cell(start, (text) => this.#time(text, start));
    const duration = columns.includes('end')
      ? cell('end', (text) => this.#lengthUntil(text, arrival))
      : cell('duration', (text) => this.#span(text, 'duration'));
    const order = {
      arrival,
      duration,
      count: cell('count', (text) => this.#count(text)),
      className: cell('class', (text) => this.#className(text)),
      idle: cell('idle', (text) => this.#periods(text, duration)),
    };
    if (!columns.includes('replicas')) return order;
    return Object.assign(order, { replicas: cell('replicas', (text) => this.#replicas(text)) });
  }

  /** A hold that still runs has no end. */
  #lengthUntil(text: string, arrival: number): number {
    const end = text === '' ? Infinity : this.#time(text, 'end');
    if (end < arrival) throw new Error('is before the start');
    return end - arrival;
  }

  #time(text: string, column: ColumnName): number {
    const date = readDate(text, this.#dateOrder);
    const expected = 'a date such as 2025-03-01 09:30, a number, or a time such as 90m';
    const time =
      date ??
      this.#span(
        text,
        column,
        column === 'end' ? `${expected}; leave it empty for a hold that still runs` : expected,
      );
    if ((this.#dated ??= date !== undefined) !== (date !== undefined)) {
      throw new Error('mixes dates with times from the start; write them all in one way');
    }
    if (date !== undefined) this.#noteUnit(true);
    return time;
  }

  /** Whole milliseconds, so that 0.1 and 0.2 end exactly at 0.3. With no unit anywhere, any will do. */
  #span(text: string, column: ColumnName, expected = 'a number, or a time such as 90m, 2d or 36:00'): number {
    const amount = readNumber(text, this.#mark);
    const { units } = this.sheet;
    const unit = unitMs(
      units[column] ??
        (column === 'idle' ? (units.duration ?? units.end) : undefined) ??
        this.hints.timeUnit ??
        '',
    );
    const ms = amount === undefined ? readSpan(text, this.#mark) : amount * (unit ?? 1_000_000);
    if (ms === undefined || !Number.isFinite(ms)) throw new Error(`must be ${expected}`);
    if (ms > 0) this.#noteUnit(amount === undefined || unit !== undefined);
    return Math.round(ms);
  }

  #noteUnit(known: boolean): void {
    const mode = this.hints.wait ? '--wait' : this.hints.lend ? '--lend' : '';
    const isNeeded = !known && mode !== '';
    if (!isNeeded && (this.#unitless ??= !known) === !known) return;
    const clash = known
      ? 'has a unit, but a number before it has none'
      : `has no unit, ${isNeeded ? `which ${mode} needs` : 'but other times have one'}`;
    throw new Error(`${clash}; pass --time-unit, or name it in the header, as in "duration (h)"`);
  }

  #count(text: string): number {
    const count = readNumber(text, this.#mark) ?? 0;
    if (!Number.isSafeInteger(count) || count < 1)
      throw new Error('must be a whole number of GPUs, at least 1');
    return count;
  }

  #replicas(text: string): number {
    const replicas = text === '' ? 1 : (readNumber(text, this.#mark) ?? 0);
    if (!Number.isInteger(replicas) || replicas < 1 || replicas > MAX_REPLICAS)
      throw new Error(`must be a whole number from 1 to ${MAX_REPLICAS}, or empty for a single claim`);
    return replicas;
  }

  #className(text: string): string {
    if (/[\ufffd-\uffff]/.test(text)) throw new Error('is not UTF-8; save the file as CSV UTF-8');
    if (text.length > 63) throw new Error('is longer than 63 characters');
    // One string for all the orders of a class.
    const name = this.#classes.get(text.toLowerCase()) ?? text.toLowerCase();
    this.#classes.set(name, name);
    if (this.#classes.size > 1 && this.#classes.has(''))
      throw new Error('breaks the rule that every row has a class, or none');
    if (this.#classes.size > MAX_CLASSES)
      throw new Error(`is one more than the ${MAX_CLASSES} classes that a file may have`);
    return name;
  }

  #periods(text: string, duration: number): Period[] {
    const expected = 'periods from the arrival, such as 8h-20h 32h-44h';
    // A comma between two digits is a decimal mark, and a space before a letter comes before a unit.
    const periods = text.replace(/\s*[-–]\s*/g, '-').split(/\s*(?:[;|]|,(?!\d)|(?<!\d),|\s(?=\d))\s*/);
    return periods.filter(Boolean).map((period) => {
      if (++this.#periodCount > MAX_PERIODS)
        throw new Error(`has one more than the ${MAX_PERIODS} periods that a file may have`);
      const [from, to, ...more] = period.split('-').map((end) => this.#span(end, 'idle', expected));
      if (from === undefined || to === undefined || more.length > 0) throw new Error(`must be ${expected}`);
      if (from > to) throw new Error('has a period that ends before it starts');
      if (to > duration) throw new Error('ends after the order does; periods are measured from its arrival');
      return [from, to];
    });
  }
}

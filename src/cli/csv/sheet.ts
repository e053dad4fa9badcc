// Finds the table in a CSV file as spreadsheets save it: any usual delimiter, titles above, empty rows between.
import { CsvError, type Options, parse } from 'csv-parse/sync';
import { messageOf } from '../../runtime/runtime.js';

export interface Layout<Column extends string> {
  readonly required: readonly Column[];
  readonly optional: readonly Column[];
  /** For a required column, another that is read where the header lacks it. */
  readonly instead?: Readonly<Partial<Record<Column, Column>>>;
  /** Reading stops at the first row beyond this many. `what` names the rows in the error. */
  readonly most: { readonly rows: number; readonly what: string };
  /** What a heading, in lower case, stands for. */
  headingOf(cell: string): { name: Column; unit?: string | undefined } | undefined;
}

export interface Row<Column extends string> {
  readonly line: number;
  /** Trimmed; a column that the file lacks is empty. */
  readonly cells: Readonly<Record<Column, string>>;
}

export interface Sheet<Column extends string> {
  readonly delimiter: string;
  /** Those that were found and read. */
  readonly columns: readonly Column[];
  /** What a heading says after the column's name, such as the `hours` of `Duration (hours)`. */
  readonly units: Readonly<Partial<Record<Column, string>>>;
  readonly rows: readonly Row<Column>[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const LINES_SEARCHED = 50;
const LONGEST_CELL = 10_000;
const LONGEST_LINE = 1_000_000;

/** People type a space between a delimiter and a quote. Trimming would also take the tabs of empty cells. */
function lenient(delimiter: string): Options {
  return {
    delimiter,
    record_delimiter: '\n',
    relax_column_count: true,
    relax_quotes: true,
    ltrim: delimiter !== '\t',
  };
}

/** Reads one cell. What `read` throws is given the line, the column and the value. */
export function readCell<Column extends string, T>(
  { line, cells }: Row<Column>,
  column: Column,
  read: (text: string) => T,
): T {
  const text = cells[column];
  try {
    if (text.length > LONGEST_CELL) throw new Error(`is longer than ${LONGEST_CELL} characters`);
    return read(text);
  } catch (error) {
    const shown = JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
    throw new Error(`line ${line}: ${column} ${shown} ${messageOf(error)}`, { cause: error });
  }
}

export function readSheet<Column extends string>(source: string, layout: Layout<Column>): Sheet<Column> {
  const text = source.replace(/\r\n?/g, '\n');
  checkLines(text);
  const lines = text.split('\n', LINES_SEARCHED);
  const standIns = Object.entries(layout.instead ?? {}) as [Column, Column][];
  const columns = [...layout.required, ...layout.optional, ...standIns.map(([, other]) => other)];
  const headingOf: Layout<Column>['headingOf'] = (cell) => layout.headingOf(clean(cell).toLowerCase());
  const { line: headerLine, delimiter, header } = findHeader(lines, layout, (cell) => headingOf(cell)?.name);
  const all = header.map(headingOf);
  const unread = standIns.filter(([name]) => all.some((one) => one?.name === name)).map(([, other]) => other);
  const headings = all.map((heading) => (heading && unread.includes(heading.name) ? undefined : heading));
  const names = headings.map((heading) => heading?.name);
  const twice = names.find((name, index) => name && names.indexOf(name) !== index);
  if (twice) throw new Error(`line ${headerLine}: two columns are called ${twice}; rename one`);

  const rows: Row<Column>[] = [];
  const take = (record: string[], line: number): void => {
    const values = record.map(clean);
    const repeatsHeader = values.every((value, index) => value === clean(header[index] ?? ''));
    if (values.every((value) => value === '') || /^#(\s|$)/.test(values[0] ?? '') || repeatsHeader) return;
    if (values.slice(header.length).some(Boolean)) {
      throw new Error(
        `line ${line}: more cells than the header has; quote a value that has a ${JSON.stringify(delimiter)}`,
      );
    }
    if (rows.length === layout.most.rows)
      throw new Error(`there are more than ${layout.most.rows} ${layout.most.what}`);
    const cells = Object.fromEntries(columns.map((name) => [name, values[names.indexOf(name)] ?? '']));
    rows.push({ line, cells: cells as Row<Column>['cells'] });
  };
  eachRecord(text.slice(lines.slice(0, headerLine).join('\n').length + 1), headerLine + 1, delimiter, take);
  const units = Object.fromEntries(
    headings.flatMap((heading) => (heading?.unit ? [[heading.name, heading.unit]] : [])),
  );
  const found = names.filter((name) => name !== undefined);
  return { delimiter, columns: found, units: units as Sheet<Column>['units'], rows };
}

/** A line of millions of empty cells would take many times its size. */
function checkLines(text: string): void {
  for (let [start, line] = [0, 1]; start < text.length; line++) {
    const next = text.indexOf('\n', start) + 1 || text.length + 1;
    if (next - start - 1 > LONGEST_LINE)
      throw new Error(`line ${line}: it is longer than ${LONGEST_LINE} characters`);
    start = next;
  }
}

function findHeader(
  lines: readonly string[],
  { required, optional, instead = {} }: Layout<string>,
  nameOf: (cell: string) => string | undefined,
): { line: number; delimiter: string; header: string[] } {
  let closest: { line: number; missing: readonly string[] } = { line: 1, missing: required };
  for (const [index, text] of lines.entries()) {
    for (const delimiter of DELIMITERS) {
      const [header = []] = parse(text, { ...lenient(delimiter), skip_records_with_error: true });
      const has = (name: string | undefined): boolean =>
        !!name && header.some((cell) => nameOf(cell) === name);
      const missing = required.filter((name) => !has(name) && !has(instead[name]));
      if (missing.length === 0) return { line: index + 1, delimiter, header };
      if (missing.length < closest.missing.length) closest = { line: index + 1, missing };
    }
  }
  const needs = required.map((name) => (instead[name] ? `${name} (or ${instead[name]})` : name));
  throw new Error(
    `line ${closest.line}: no column is called ${closest.missing.join(' or ')}; ` +
      `the header needs ${needs.join(', ')}, and may have ${new Intl.ListFormat('en-GB').format(optional)}`,
  );
}

/** Gives each record with the line on which it starts. */
function eachRecord(
  text: string,
  firstLine: number,
  delimiter: string,
  take: (record: string[], line: number) => void,
): void {
  let next = firstLine;
  try {
    parse(text, {
      ...lenient(delimiter),
      on_record(record: string[], { lines }) {
        take(record, next);
        next = firstLine + lines;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause =
      error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is opened and never closed' : error.message;
    throw new Error(`line ${next}: ${cause}`, { cause: error });
  }
}

/** Undoes wide digits, fixed spaces and invisible marks, and the ="…" that keeps a spreadsheet from converting a value. */
function clean(cell: string): string {
  return cell
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .trim()
    .replace(/^=?"(.*)"$/, '$1');
}

// Finds the table in a CSV file as spreadsheets save it: any usual delimiter, titles above, empty rows between.
import { CsvError, type Options, parse } from 'csv-parse/sync';

const REQUIRED = ['arrival', 'duration', 'count'] as const;
const COLUMNS = [...REQUIRED, 'class', 'idle'] as const;
export type ColumnName = (typeof COLUMNS)[number];

export interface Row {
  readonly line: number;
  /** Trimmed; a column that the file lacks is empty. */
  readonly cells: Readonly<Record<ColumnName, string>>;
}

export interface Sheet {
  readonly delimiter: string;
  /** What a heading says after the column's name, such as the `hours` of `Duration (hours)`. */
  readonly units: Readonly<Partial<Record<ColumnName, string>>>;
  readonly rows: readonly Row[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const LINES_SEARCHED = 50;
const HEADING = new RegExp(
  `^#?\\s*(?:gpu[\\s_-]*)?(${COLUMNS.join('|')})(?:[\\s_-]*(?:time|periods?|name))?(?:[\\s_([]+([a-z]+)[)\\]]?)?$`,
);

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

export function readSheet(source: string, isUnit: (word: string) => boolean): Sheet {
  const lines = source.split(/\r\n?|\n/);
  const headingOf = (cell: string): { name: ColumnName; unit: string | undefined } | undefined => {
    const [, name, unit] = HEADING.exec(clean(cell).toLowerCase()) ?? [];
    return name && (unit === undefined || isUnit(unit)) ? { name: name as ColumnName, unit } : undefined;
  };
  const { line: headerLine, delimiter, header } = findHeader(lines, (cell) => headingOf(cell)?.name);
  const headings = header.map(headingOf);
  const names = headings.map((heading) => heading?.name);
  const twice = names.find((name, index) => name && names.indexOf(name) !== index);
  if (twice) throw new Error(`line ${headerLine}: two columns are called ${twice}; rename one`);

  const rows: Row[] = [];
  const take = (record: string[], line: number): void => {
    const values = record.map(clean);
    const repeatsHeader = values.every((value, index) => value === clean(header[index] ?? ''));
    if (values.every((value) => value === '') || /^#(\s|$)/.test(values[0] ?? '') || repeatsHeader) return;
    if (values.slice(header.length).some(Boolean)) {
      throw new Error(
        `line ${line}: more cells than the header has; quote a value that has a ${JSON.stringify(delimiter)}`,
      );
    }
    const cells = Object.fromEntries(COLUMNS.map((name) => [name, values[names.indexOf(name)] ?? '']));
    rows.push({ line, cells: cells as Row['cells'] });
  };
  eachRecord(lines.slice(headerLine).join('\n'), headerLine + 1, delimiter, take);
  const units = Object.fromEntries(
    headings.flatMap((heading) => (heading?.unit ? [[heading.name, heading.unit]] : [])),
  );
  return { delimiter, units, rows };
}

function findHeader(
  lines: readonly string[],
  nameOf: (cell: string) => ColumnName | undefined,
): { line: number; delimiter: string; header: string[] } {
  let closest: { line: number; missing: readonly string[] } = { line: 1, missing: REQUIRED };
  for (const [index, text] of lines.slice(0, LINES_SEARCHED).entries()) {
    for (const delimiter of DELIMITERS) {
      const [header = []] = parse(text, { ...lenient(delimiter), skip_records_with_error: true });
      const missing = REQUIRED.filter((name) => !header.some((cell) => nameOf(cell) === name));
      if (missing.length === 0) return { line: index + 1, delimiter, header };
      if (missing.length < closest.missing.length) closest = { line: index + 1, missing };
    }
  }
  throw new Error(
    `line ${closest.line}: no column is called ${closest.missing.join(' or ')}; ` +
      `the header needs ${REQUIRED.join(', ')}, and may have class and idle`,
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

// Text for terminals. Every cell goes through `printable`, since most of it was written by tenants.
import { printable } from '../../runtime/terminal.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34 } as const;

export type Tone = keyof typeof CODES;
export type Paint = (tone: Tone, text: string) => string;

export const plain: Paint = (_tone, text) => text;
const coloured: Paint = (tone, text) => `\u001b[${CODES[tone]}m${text}\u001b[0m`;

export function paintFor(stream: { readonly isTTY?: boolean }, env: NodeJS.ProcessEnv): Paint {
  return stream.isTTY && !env.NO_COLOR && env.TERM !== 'dumb' ? coloured : plain;
}

type Cell = string | number | undefined;

export type Column<Row> = readonly [
  title: string,
  cell: (row: Row) => Cell,
  tone?: (row: Row) => Tone | undefined,
];

const GUTTER = 3;

/** Lines up rows as kubectl does, with `<none>` in an empty cell so that `awk` keeps its columns. */
export function table<Row>(columns: readonly Column<Row>[], rows: readonly Row[], paint: Paint): string[] {
  if (rows.length === 0) return [];
  const laidOut = columns.map(([title, cell, tone], index) => {
    const texts = rows.map((row) => printable(String(cell(row) ?? '')) || '<none>');
    const widest = texts.reduce((most, text) => Math.max(most, text.length), title.length);
    const pad = (text: string): string => (index < columns.length - 1 ? text.padEnd(widest + GUTTER) : text);
    const body = rows.map((row, line) => {
      const [text, colour] = [pad(texts[line] ?? ''), tone?.(row)];
      return colour ? paint(colour, text) : text;
    });
    return [paint('bold', pad(title)), ...body];
  });
  return Array.from({ length: rows.length + 1 }, (_, line) => laidOut.map((cells) => cells[line]).join(''));
}

/** Leaves out those of the named columns in which no row has anything but 0. */
export function unlessEmpty<Row>(
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  ...titles: string[]
): Column<Row>[] {
  return columns.filter(([title, cell]) => !titles.includes(title) || rows.some(cell));
}

/** Blocks of lines, with a blank line between those that have any. */
export function paragraphs(blocks: readonly (readonly string[])[]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

/** The largest unit of which two have passed, as kubectl shows an age. */
export function age(since: string, now: string): string {
  const seconds = Math.max(0, Math.floor((Date.parse(now) - Date.parse(since)) / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few names, and how many are left out. */
export function some(names: readonly string[], most = 5): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

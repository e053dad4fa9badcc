import { type DecimalMark, readNumber } from '../../csv/numbers.js';

const UNITS: readonly (readonly [names: RegExp, ms: number])[] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

export function unitMs(word: string): number | undefined {
  return UNITS.find(([names]) => names.test(word.toLowerCase()))?.[1];
}

/** A length of time that says its units, in milliseconds: `90m`, `1d 12h`, `2 hours`, or a spreadsheet's `36:00`. */
export function readSpan(text: string, mark: DecimalMark | undefined): number | undefined {
  const [, hours, minutes, seconds = '0'] = /^(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?$/.exec(text) ?? [];
  if (hours) return 1000 * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds.replace(',', '.')));

  if (!/^([\d.,]+ ?[a-z]+ ?)+$/i.test(text)) return undefined;
  let total = 0;
  for (const [, digits = '', word = ''] of text.matchAll(/([\d.,]+) ?([a-z]+)/gi)) {
    const [amount, unit] = [readNumber(digits, mark), unitMs(word)];
    if (amount === undefined || unit === undefined) return undefined;
    total += amount * unit;
  }
  return total;
}

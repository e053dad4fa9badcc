// Numbers as they are written around the world: 1,234.5 and 1.234,5 and 1 234,5.

export type DecimalMark = 'point' | 'comma';

const GROUPED = {
  point: /^[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?$/,
  comma: /^[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?$/,
};
const PLAIN = { point: /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i, comma: /^(\d+(,\d*)?|,\d+)(e[+-]?\d+)?$/i };

function readAs(mark: DecimalMark, text: string): number | undefined {
  if (!PLAIN[mark].test(text) && !GROUPED[mark].test(text)) return undefined;
  const value = Number(text.replace(mark === 'point' ? /[, '’]/g : /[. '’]/g, '').replace(',', '.'));
  return Number.isFinite(value) ? value : undefined;
}

/** The mark of the first text that can be read in one way only. */
function decimalMarkOf(texts: Iterable<string>): DecimalMark | undefined {
  for (const text of texts) {
    const [point, comma] = [readAs('point', text), readAs('comma', text)];
    if ((point === undefined) !== (comma === undefined)) return point === undefined ? 'comma' : 'point';
  }
  return undefined;
}

/** The same, or failing that what the file's delimiter says. */
export function likelyMark(texts: readonly string[], delimiter: string): DecimalMark | undefined {
  // A spreadsheet saves with commas only where the decimal mark is a point.
  const likely = delimiter === ',' && !texts.some((text) => /\d,\d/.test(text)) ? 'point' : undefined;
  return decimalMarkOf(texts) ?? likely;
}

/** Undefined when the text is no number. Throws when it is one, but the file does not say which. */
export function readNumber(text: string, mark: DecimalMark | undefined): number | undefined {
  const digits = text.replace(/^\+/, '');
  const readings = { point: readAs('point', digits), comma: readAs('comma', digits) };
  if (readings.point === readings.comma) return readings.point;
  if (mark) {
    if (readings[mark] === undefined)
      throw new Error(`does not have the decimal ${mark} that the file has elsewhere`);
    return readings[mark];
  }
  if (readings.point === undefined || readings.comma === undefined) return readings.point ?? readings.comma;
  throw new Error(`could be ${readings.point} or ${readings.comma}; pass --decimal point or --decimal comma`);
}

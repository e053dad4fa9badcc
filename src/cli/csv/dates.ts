export type DateOrder = 'dmy' | 'mdy';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const YEAR = String.raw`(?<year>\d{4}|\d\d)`;
const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th|\.)?`;
const MONTH_NAME = String.raw`(?<monthName>${MONTHS.join('|')})[a-z]*\.?`;
const TIME = String.raw`(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?`;
const ZONE = String.raw`(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<zoneHour>\d\d):?(?<zoneMinute>\d\d)?)?`;

const FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)`,
  // Nobody who writes dots puts the month first.
  String.raw`(?<day>\d\d?)\.(?<month>\d\d?)\.${YEAR}`,
  String.raw`(?<first>\d\d?)[-/](?<middle>\d\d?)[-/]${YEAR}`,
  `${DAY}[- ]${MONTH_NAME}[- ]${YEAR}`,
  `${MONTH_NAME} ${DAY},? ${YEAR}`,
].map((date) => new RegExp(`^(?:[a-z]+, )?${date}(?:(?:t|,? +)${TIME} ?${ZONE})?$`));

type Parts = Readonly<Record<string, string | undefined>>;

function partsOf(text: string): Parts | undefined {
  for (const form of FORMS) {
    const parts = form.exec(text.toLowerCase())?.groups;
    if (parts) return parts;
  }
  return undefined;
}

/** The order of the first date that can be read in one way only. */
export function dateOrderOf(texts: Iterable<string>): DateOrder | undefined {
  for (const text of texts) {
    const { first, middle } = partsOf(text) ?? {};
    if (Number(first) > 12) return 'dmy';
    if (Number(middle) > 12) return 'mdy';
  }
  return undefined;
}

export function hasZone(text: string): boolean {
  const { utc, sign } = partsOf(text) ?? {};
  return (utc ?? sign) !== undefined;
}

/** Milliseconds since 1970, in UTC unless the text has an offset. Undefined when it does not look like a date. */
export function readDate(text: string, order: DateOrder | undefined): number | undefined {
  const parts = partsOf(text);
  if (!parts) return undefined;
  const [month, day] = monthAndDay(parts, order);
  const date = new Date(Date.UTC(Number(parts.year?.padStart(4, '20')), month - 1, day));
  const seconds = secondOfDay(parts);
  if (date.getUTCMonth() !== month - 1 || seconds > 86_400) {
    throw new Error(`is not in the calendar${parts.first ? `, read as ${order ?? 'dmy'}` : ''}`);
  }
  const offset = Number(parts.zoneHour ?? 0) * 3600 + Number(parts.zoneMinute ?? 0) * 60;
  return date.getTime() + 1000 * (seconds + (parts.sign === '-' ? offset : -offset));
}

function monthAndDay(
  { month, monthName, day, first, middle }: Parts,
  order: DateOrder | undefined,
): [number, number] {
  if (first === undefined) return [monthName ? MONTHS.indexOf(monthName) + 1 : Number(month), Number(day)];
  const [a, b] = [Number(first), Number(middle)];
  if (!order && a !== b)
    throw new Error('could have the day or the month first; pass --date-order dmy or mdy');
  return order === 'mdy' ? [a, b] : [b, a];
}

function secondOfDay({ hour = '0', minute = '0', second = '0', half }: Parts): number {
  const hours = half ? (Number(hour) % 12) + (half === 'pm' ? 12 : 0) : Number(hour);
  return hours * 3600 + Number(minute) * 60 + Number(second.replace(',', '.'));
}

// Periods and days in a time zone. Times are whole seconds, in milliseconds.
import { Temporal } from 'temporal-polyfill';
import { wholeSecond } from '../../../policy/model/interval.js';
import { HistoryError } from '../history/read.js';

const MOST_DAYS = 1000;

export interface AskedPeriod {
  readonly month?: string | undefined;
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly timezone?: string | undefined;
}

export interface Period {
  readonly from: number;
  readonly to: number;
  readonly timezone: string;
}

const inZone = (time: number, zone: string): Temporal.ZonedDateTime =>
  Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(zone);

/** Turns the library's complaint into one that names the flag. */
function reading<T>(flag: string, text: string, mistake: string, read: () => T | false): T {
  try {
    const value = read();
    if (value !== false) return value;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new HistoryError(`${flag} ${JSON.stringify(text.slice(0, 60))} ${mistake}`);
}

export function readZone(text = 'UTC'): string {
  const mistake = 'is not a time zone; write one such as UTC, Europe/Berlin or +05:30';
  return reading('timezone', text, mistake, () => inZone(0, text).timeZoneId);
}

/** A time on the clocks of a zone. Undefined if a change of the clocks skips it or repeats it. */
export function wallTime(text: string, zone: string): number | undefined {
  const wall = Temporal.PlainDateTime.from(text);
  if (wall.toPlainTime().equals('00:00')) return wall.toPlainDate().toZonedDateTime(zone).epochMilliseconds;
  const [earlier, later] = (['earlier', 'later'] as const).map(
    (disambiguation) => wall.toZonedDateTime(zone, { disambiguation }).epochMilliseconds,
  );
  return earlier === later ? earlier : undefined;
}

export function readTime(flag: string, text: string, zone: string): number {
  const mistake = 'is not a date or a time; write one such as 2026-12-01 or 2026-12-08T12:00:00Z';
  const time = reading(flag, text, mistake, () => {
    const form = /^2\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text);
    return form !== null && (form[1] ? Temporal.Instant.from(text).epochMilliseconds : wallTime(text, zone));
  });
  if (time !== undefined) return wholeSecond(time);
  throw new HistoryError(
    `${flag} ${text} is skipped or repeated when the clocks change in ${zone}; add its offset`,
  );
}

/** With nothing asked, this month. `from` alone runs to the end of this month, and `to` alone from the start of its own. */
export function readPeriod({ month, from, to, timezone: zone }: AskedPeriod, now: number): Period {
  const timezone = readZone(zone);
  if (month !== undefined && (from ?? to) !== undefined)
    throw new HistoryError('give month, or from and to; not both');
  const startOf = (yearMonth: Temporal.PlainYearMonth): number =>
    yearMonth.toPlainDate({ day: 1 }).toZonedDateTime(timezone).epochMilliseconds;
  const monthAt = (time: number): Temporal.PlainYearMonth =>
    inZone(time, timezone).toPlainDate().toPlainYearMonth();
  const [start, end] = Object.entries({ from, to }).map(([flag, text]) =>
    text === undefined ? undefined : readTime(flag, text, timezone),
  );
  const last =
    month === undefined
      ? monthAt(end ? end - 1 : Math.max(now, start ?? 0))
      : reading('month', month, 'is not a month; write one such as 2026-12', () =>
          /^2\d{3}-\d\d$/.test(month) ? Temporal.PlainYearMonth.from(month) : false,
        );
  const period = { from: start ?? startOf(last), to: end ?? startOf(last.add({ months: 1 })), timezone };
  if (period.from >= period.to) throw new HistoryError('from must be before to');
  return period;
}

/** When each day of a period starts within it, and its date. */
export function daysOf({ from, to, timezone }: Period): Map<number, string> {
  const days = new Map<number, string>();
  for (let [day, start] = [inZone(from, timezone).toPlainDate(), from]; start < to;) {
    if (days.set(start, day.toString()).size > MOST_DAYS)
      throw new HistoryError(`a period by day may have at most ${MOST_DAYS} days`);
    day = day.add({ days: 1 });
    start = day.toZonedDateTime(timezone).epochMilliseconds;
  }
  return days;
}

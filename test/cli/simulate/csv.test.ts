import { expect, test } from '@jest/globals';
import { parseOrders } from '../../../src/cli/simulate/csv/orders.js';

const HOUR = 3_600_000;
const HEADER = 'arrival,duration,count\n';
const FULL_HEADER = 'arrival,duration,count,class,idle\n';
const ORDERS = [
  {
    arrival: Date.UTC(2025, 2, 1, 9, 30),
    duration: 36 * HOUR,
    count: 4,
    className: 'l40s',
    idle: [
      [8 * HOUR, 20.5 * HOUR],
      [32 * HOUR, 36 * HOUR],
    ],
  },
  { arrival: Date.UTC(2025, 2, 14, 17, 0), duration: 1200.5 * HOUR, count: 1, className: 'h100', idle: [] },
];

test.each([
  [
    'by hand',
    `${FULL_HEADER}2025-03-01 09:30, 1d 12h, 4, l40s, "8h-20h30m, 32h - 36h"\n2025-03-14T17:00:00Z,1200.5 hours,1,h100`,
  ],
  [
    'by a program',
    `${FULL_HEADER}2025-03-01T11:30+02:00,129600s,4.0,l40s,480m-1230m|32h-1.5d\n2025-03-14T12:00:00.000-0500,72030m,1,h100,\n`,
  ],
  [
    'by an American spreadsheet',
    'Orders in March,,\r\n,,\r\nOwner,GPU Count,Arrival Time,Duration (hours),Class,Idle\r\n"Acme,\r\nInc.",4,3/1/25 9:30 AM,36,L40S,8-20.5 32-36\r\n,,,,,\r\n#2,1,3/14/25 5:00 PM,"1,200.5",H100,\r\n',
  ],
  [
    'by a German one',
    'sep=;\narrival;duration_h;count;class;idle\n01.03.2025 09:30;36;4;l40s;"8-20,5;32-36"\n14.03.2025 17:00;1.200,5;1;h100;',
  ],
  [
    'by a French one',
    'arrival;duration [h];count;class;idle\r01/03/2025 09:30;36;4;l40s;8-20,5 32-36\r14/03/2025 17:00;1\u202f200,5;1;h100;',
  ],
  [
    'with tabs, names of months, clock times and a second header',
    `${FULL_HEADER}1-Mar-25 9:30,36:00:00,4,l40s,8:00-20:30 32:00-36:00\n# next page\n${FULL_HEADER}March 14 2025 17:00,1200:30,1,h100`.replaceAll(
      ',',
      '\t',
    ),
  ],
])('a file saved %s gives the same orders', (_name, text) => {
  expect(parseOrders(text)).toEqual(ORDERS);
});

test.each([
  // Only an end says that the day comes first.
  ['Start date,Ended at (UTC),count\n1/3/25 9:30,14/3/25 9:30,4\n2/3/25,,1', [13 * 24 * HOUR, Infinity]],
  ['arrival (h);end (h);count\n1,5;4;1\n2;2;1\n3;;1', [2.5 * HOUR, 0, Infinity]],
  ['start,duration,count\n2025-03-01,2h,1', [2 * HOUR]],
  // Beside arrival and duration, they are other columns.
  ['arrival,duration,count,start,Start time,end\n0,2h,1,x,y,z', [2 * HOUR]],
])('start and end stand in for arrival and duration (%#)', (text, durations) => {
  expect(parseOrders(text).map(({ duration }) => duration)).toEqual(durations);
});

test('bare numbers need no unit, and fractions of them add up exactly', () => {
  const [first, second] = parseOrders(`${HEADER}0.1,0.2,1\n0.3,1.234,1`);
  expect([first!.arrival + first!.duration, second!.duration / first!.arrival]).toEqual([
    second!.arrival,
    12.34,
  ]);
});

test.each([
  [
    '01/02/2025,1h,1',
    /^line 2: arrival "01\/02\/2025" .*--date-order/,
    { dateOrder: 'mdy' },
    { arrival: Date.UTC(2025, 0, 2) },
  ],
  [
    '2025-01-02,90,1',
    /^line 2: duration "90" has no unit.*--time-unit/,
    { timeUnit: 'm' },
    { duration: 1.5 * HOUR },
  ],
  ['2,1h,1', /^line 2: duration "1h" has a unit.*--time-unit/, { timeUnit: 'd' }, { arrival: 48 * HOUR }],
  [
    '0,"1,500h",1',
    /^line 2: duration "1,500h" could be 1500 or 1.5; pass --decimal/,
    { decimal: 'comma' },
    { duration: 1.5 * HOUR },
  ],
] as const)('%s is ambiguous until a flag settles it', (row, error, hints, order) => {
  expect(() => parseOrders(HEADER + row)).toThrow(error);
  expect(parseOrders(HEADER + row, hints)).toMatchObject([order]);
});

test.each([
  ['', 'line 1: no column is called arrival or duration or count'],
  ['Title\narrival,duration,gpus\n0,1,1', 'line 2: no column is called count'],
  ['arrival,duration,count,Count\n0,1,1,2', 'line 1: two columns are called count'],
  [HEADER, 'no orders'],
  ['start,count\n0,1', 'needs arrival (or start), duration (or end), count'],
  ['start,end,count\n2025-03-02,2025-03-01,1', 'line 2: end "2025-03-01" is before the start'],
  ['start,end,count\n2025-03-02,36h,1', 'line 2: end "36h" mixes dates'],
  ['start,end,count\n2025-03-02,running,1', 'leave it empty for a hold that still runs'],
  ['start,end,count\n,2025-03-01,1', 'line 2: start "" must be'],
  [`${HEADER}0,1,5,1`, 'line 2: more cells than the header has'],
  [`${HEADER}0,1,1\n\n"0,1,1\n0,1,1`, 'line 4: a quote is opened and never closed'],
  [
    'note,arrival,duration,count\r\n"a\r\nb",0,1,1\r\n"c\r\nd",0,1,1.5',
    'line 4: count "1.5" must be a whole number',
  ],
  [`${HEADER}0,1,0`, 'line 2: count "0" must be'],
  [`${HEADER}0,-1,1`, 'line 2: duration "-1" must be'],
  [`${HEADER}0,,1`, 'line 2: duration "" must be'],
  [`${HEADER}0,3 months,1`, 'line 2: duration "3 months" must be'],
  [`${HEADER}0,1e308,1`, 'line 2: duration "1e308" must be'],
  [`${HEADER}0,${'9'.repeat(100_000)}x,1`, /^line 2: duration "9{40}…" is longer/],
  [`${HEADER}0,1,1\nTotal,1,1`, 'line 3: arrival "Total" must be'],
  [`${HEADER}2025-02-30,1h,1`, 'line 2: arrival "2025-02-30" is not in the calendar'],
  [
    `${HEADER}13/01/2025,1h,1\n01/13/2025,1h,1`,
    'line 3: arrival "01/13/2025" is not in the calendar, read as dmy',
  ],
  [`${HEADER}2025-01-01,1h,1\n2h,1h,1`, 'line 3: arrival "2h" mixes dates'],
  ['arrival;duration;count\n0;1.234;1', 'line 2: duration "1.234" could be 1.234 or 1234'],
  ['arrival;duration;count\n0;1,5;1\n0;2.5;1', 'line 3: duration "2.5" does not have the decimal comma'],
  [`${FULL_HEADER}0,1,1,l40s\n0,1,1,`, 'line 3: class "" breaks the rule'],
  [`${FULL_HEADER}0,1,1,gr\ufffdn`, 'is not UTF-8'],
  [`${FULL_HEADER}0,9,1,a,4`, 'line 2: idle "4" must be periods'],
  [`${FULL_HEADER}0,9,1,a,5-4`, 'ends before it starts'],
  [`${FULL_HEADER}100,9,1,a,102-105`, 'measured from its arrival'],
])('a wrong file gets its line and cause (%#)', (text, error) => {
  expect(() => parseOrders(text)).toThrow(error);
});

test.each([
  // The broken row shows that reading has stopped before it.
  ['orders', () => `${HEADER}${'0,1,1\n'.repeat(200_001)}"`, 'more than 200000 orders'],
  [
    'idle periods',
    () => FULL_HEADER + `0,9,1,a,${'0-1 '.repeat(2000)}\n`.repeat(101),
    /^line 102: .* 200000 periods/,
  ],
  ['cells in a line', () => `${HEADER}0,1,1${','.repeat(1_000_000)}`, 'line 2: it is longer than 1000000'],
])('a file with too many %s is refused', (_what, text, error) => {
  expect(() => parseOrders(text())).toThrow(error);
});

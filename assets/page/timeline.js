// Each class's taken, booked and free GPUs from now on.
import { addressWith, clock, counted, day, h, heading, hour, number } from './dom.js';
import { classCard } from './units.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const RANGES = { day: DAY, week: 7 * DAY, month: 31 * DAY };
const TICKS = [
  MINUTE,
  5 * MINUTE,
  15 * MINUTE,
  HOUR,
  3 * HOUR,
  6 * HOUR,
  DAY,
  2 * DAY,
  4 * DAY,
  7 * DAY,
  14 * DAY,
];
const MOST_TICKS = 8;
/** From the top of a column down, each with the look of its units. */
const LAYERS = { unavailable: 'unavailable', free: 'free', booked: 'booked', taken: 'inUse' };

const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;

/** The steps of a class that begin before `end`, each with its start and its end. */
function spansOf({ timeline, allocatable }, start, end) {
  const startOf = (step) => (step.from ? Date.parse(step.from) : start);
  return timeline
    .map((step, index) => ({
      ...step,
      unavailable: Math.max(0, allocatable - step.taken - step.booked - step.free),
      start: startOf(step),
      end: Math.min(end, timeline[index + 1] ? startOf(timeline[index + 1]) : end),
    }))
    .filter((span) => span.start < end);
}

function inWords(span, now) {
  const parts = ['taken', 'booked', 'free'].map((layer) => `${number(span[layer])} ${layer}`);
  return `${span.from ? `From ${clock(span.from, now)}` : 'Now'}: ${parts.join(', ')}`;
}

function column(span, height, now, length) {
  const words = inWords(span, now);
  const layers = Object.entries(LAYERS).filter(([layer]) => span[layer] > 0);
  return h(
    'li',
    { title: words, 'aria-label': words, style: { width: percent(span.end - span.start, length) } },
    layers.map(([layer, look]) =>
      h(
        'i',
        { class: `unit ${look}`, style: { height: percent(span[layer], height) } },
        layer === 'free' && h('span', {}, `${number(span.free)} free`),
      ),
    ),
  );
}

function axis(start, end) {
  const least = (end - start) / MOST_TICKS;
  const every = TICKS.find((size) => size >= least) ?? Math.ceil(least / (28 * DAY)) * 28 * DAY;
  const ticks = [];
  for (let time = Math.ceil(start / every) * every; time < end; time += every) ticks.push(time);
  const label = (time) => (time % DAY === 0 ? day(time, start) : hour(time));
  return h(
    'div',
    { class: 'ticks muted', 'aria-hidden': true },
    ticks
      // The first would run into "now", and the last off the edge.
      .filter((time) => Math.abs((time - start) / (end - start) - 0.53) < 0.39)
      .map((time) => h('span', { style: { left: percent(time - start, end - start) } }, label(time))),
    h('b', {}, 'now'),
  );
}

function chart(row, start, end) {
  const spans = spansOf(row, start, end);
  const height = Math.max(1, ...spans.map((span) => span.taken + span.booked + span.free + span.unavailable));
  const fewest = Math.min(...spans.map((span) => span.free));
  return classCard(
    row,
    `${counted(row.allocatable, 'GPU')}, at least ${number(fewest)} free`,
    h(
      'ol',
      { class: 'steps', 'aria-label': `${row.name} over time` },
      spans.map((span) => column(span, height, start, end - start)),
    ),
    axis(start, end),
  );
}

export function timelines(report, query) {
  const rows = report.classes.filter((row) => row.timeline);
  if (rows.length === 0) return [];
  // In whole minutes, so that a refresh does not redraw it under the pointer.
  const start = Math.floor(Date.parse(report.time) / MINUTE) * MINUTE;
  const last = Math.max(start, ...rows.map((row) => Date.parse(row.timeline.at(-1).from) || start));
  const chosen = Object.keys(RANGES).find((name) => name === query.get('ahead'));
  const end = start + (RANGES[chosen] ?? Math.max(5 * MINUTE, 1.15 * (last - start)));
  const link = (ahead) => {
    const text = ahead ? `A ${ahead}` : 'All';
    return h('a', { href: addressWith({ ahead }), 'aria-current': ahead === chosen || undefined }, text);
  };
  const legend = Object.entries(LAYERS)
    .reverse()
    .map(([layer, look]) => h('li', {}, h('i', { class: `unit ${look}` }), layer));
  return [
    heading(
      'Calendar',
      'in UTC',
      h('nav', { 'aria-label': 'How far ahead' }, [...Object.keys(RANGES), undefined].map(link)),
      h('ul', { class: 'legend' }, legend),
    ),
    h(
      'div',
      { class: 'timelines' },
      rows.map((row) => chart(row, start, end)),
    ),
  ];
}

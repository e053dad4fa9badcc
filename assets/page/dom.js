// Every string reaches the page as a text node or an attribute's value, so none can be markup.
import { update } from './patch.js';

/** An element. Children may be nested in arrays; false, null and undefined are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // The content security policy forbids style attributes, but not the style object.
    if (name === 'style') Object.assign(element.style, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== false && child !== null && child !== undefined);
}

export function fill(id, ...children) {
  update(document.getElementById(id), h('div', {}, children).childNodes);
}

export const isOffset = (name) => /^(\w+O|o)ffset$/.test(name);

export const isFiltered = () => {
  const query = new URLSearchParams(location.search);
  return ['search', 'node', 'class', 'namespace', 'flagged'].some((name) => query.get(name));
};

/** This page's address with some parameters changed. Each list starts again, unless its offset is among them. */
export function addressWith(changes) {
  const query = new URLSearchParams(
    [...new URLSearchParams(location.search)].filter(([name]) => !isOffset(name)),
  );
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `?${query}`;
}

export function filterLink(name, value) {
  return value && h('a', { href: addressWith({ [name]: value }) }, value);
}

const grouped = new Intl.NumberFormat('en');

export function number(value) {
  return grouped.format(value);
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti'];

/** Thousandths of a core as cores, and bytes to a tenth of the largest unit. */
export function amount(resource, value) {
  if (resource === 'cpu') return number(value / 1000);
  const power = Math.max(
    0,
    SUFFIXES.findLastIndex((_, index) => Math.abs(value) >= 1024 ** index),
  );
  return number(Math.floor((10 * value) / 1024 ** power) / 10) + SUFFIXES[power];
}

const inUtc = (parts) => new Intl.DateTimeFormat('en-GB', { ...parts, timeZone: 'UTC' });
const [DAY, YEAR] = [inUtc({ day: 'numeric', month: 'short' }), inUtc({ year: 'numeric' })];
const HOUR = inUtc({ timeStyle: 'short' });

/** Such as `7 Jan` in UTC, with the year unless it is that of `now`. */
export function day(time, now) {
  const [year, present] = [time, now].map((each) => YEAR.format(new Date(each)));
  return DAY.format(new Date(time)) + (year === present ? '' : ` ${year}`);
}

export const hour = (time) => HOUR.format(new Date(time));
export const clock = (time, now) => `${day(time, now)} ${hour(time)}`;

export function heading(title, note, ...rest) {
  return h('div', { class: 'heading' }, h('h2', {}, title), h('span', { class: 'muted' }, note), rest);
}

export function tag(text, tone = '') {
  return h('span', { class: `tag ${tone}` }, text);
}

function cell([title, cellOf, kind], row) {
  const element = h('td', { class: kind, 'data-key': keyOfColumn(title) }, cellOf(row));
  if (!kind && element.textContent.length > 30) element.className = 'long';
  return element;
}

const keyOfColumn = (title) =>
  [title]
    .flat()
    .findLast((part) => typeof part === 'string')
    ?.trim() ?? '';

/**
 * `columns` are `[title, cellOf, className?]`, and `keyOf` tells a row from the others between refreshes.
 * A table that scrolls must be reachable by keyboard.
 */
export function table(label, columns, rows, keyOf) {
  const head = columns.map(([title, , kind]) => h('th', { scope: 'col', class: kind }, title));
  const body = rows.map((row) =>
    h(
      'tr',
      { 'data-key': keyOf(row) },
      columns.map((column) => cell(column, row)),
    ),
  );
  return h(
    'div',
    { class: 'scroll', tabindex: 0, role: 'group', 'aria-label': label },
    h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body)),
  );
}

export function nothing(...text) {
  return h('p', { class: 'nothing' }, text);
}

// Pictures of GPUs: a bar for each class, and a cell for each unit of a node.
import {
  addressWith,
  amount,
  clock,
  counted,
  filterLink,
  h,
  heading,
  isFiltered,
  nothing,
  number,
  tag,
} from './dom.js';
import { pagedHeading } from './paging.js';

const STATES = {
  inUse: 'in use',
  idle: 'held, idle',
  raw: 'raw',
  reserved: 'reserved',
  booked: 'booked',
  free: 'free',
  unavailable: 'unavailable',
  overbooked: 'overbooked',
};

/** The ledger counts loans and names no card, so they are drawn on the units that are lent first. */
const LENT_FIRST = ['free', 'unavailable', 'booked', 'reserved', 'idle', 'inUse', 'raw', 'overbooked'];

/** A node can list thousands of units of a shared GPU; beyond this many it gets a bar. */
const MOST_CELLS = 32;

/** A longer name gets every node a wider tile. */
const SHORT_NAME = 24;

const swatch = (state, isLent) => h('i', { class: `unit ${state}${isLent ? ' lent' : ''}` });

function inWords(units) {
  const parts = Object.keys(STATES).filter((state) => units[state] > 0);
  const words = parts.map((state) => `${number(units[state])} ${STATES[state]}`).join('; ') || 'no units';
  return units.borrowed > 0 ? `${words}; ${number(units.borrowed)} of these borrowed` : words;
}

function lentOf(units) {
  let left = units.borrowed;
  const lent = {};
  for (const state of LENT_FIRST) {
    lent[state] = Math.min(left, units[state]);
    left -= lent[state];
  }
  return lent;
}

function ofThese(count, look, word) {
  return count > 0 && h('li', {}, look, h('b', {}, number(count)), `of these ${word}`);
}

const borrowedKey = (count) => ofThese(count, swatch('free', true), 'borrowed');

function bar(units) {
  const parts = Object.keys(STATES).filter((state) => units[state] > 0);
  return h(
    'div',
    { class: 'bar', role: 'img', 'aria-label': inWords(units) },
    parts.map((state) => h('i', { class: `unit ${state}`, style: { flexGrow: units[state] } })),
  );
}

/** The frame and the header of a picture of one class. */
export function classCard(row, size, ...body) {
  return h(
    'article',
    { class: 'class', 'data-key': row.name },
    h(
      'div',
      { class: 'title' },
      h('h2', {}, filterLink('class', row.name)),
      h('span', { class: 'muted size' }, size),
    ),
    body,
  );
}

function summary(row, hasEarmark) {
  const labels = { ...STATES, ...(hasEarmark && { unavailable: 'unavailable or earmarked' }) };
  const figure = (value, label) => h('p', {}, h('b', {}, number(value)), ' ', label);
  // A class's overbooked units are among those that are in use, idle or raw.
  const { overbooked, ...units } = row.units;
  const states = Object.keys(STATES).filter((state) => units[state] > 0);
  return classCard(
    row,
    `${counted(row.allocatable, 'GPU')}, ${counted(row.nodes, 'node')}`,
    h('p', { class: 'muted model' }, row.displayName ?? row.resourceName),
    h('div', { class: 'figures' }, figure(row.units.free, 'free'), figure(row.largestOrder, 'largest order')),
    bar(units),
    h(
      'ul',
      { class: 'legend' },
      states.map((state) => h('li', {}, swatch(state), h('b', {}, number(row.units[state])), labels[state])),
      ofThese(overbooked, swatch('overbooked'), 'overbooked'),
      borrowedKey(row.borrowed),
      row.nodes === 0 && h('li', {}, tag('No node serves it', 'warning')),
      row.problems.map((problem) => h('li', {}, tag(problem, 'fault'))),
    ),
  );
}

export function classes(report) {
  return report.classes.map((row) =>
    summary(
      row,
      report.earmarks.some(({ className }) => className === row.name),
    ),
  );
}

/** What a node gave out fills its units in order; whatever is left over is drawn as overbooked. */
function unitsOf(node, resource) {
  const { allocatable, held, raw, reserved, free, booked = 0, borrowed } = node.resources[resource];
  const idle = node.idle[resource] ?? 0;
  const units = { overbooked: Math.max(0, -free), borrowed };
  let room = allocatable;
  for (const [state, count] of Object.entries({ inUse: held - idle, idle, raw, reserved, booked })) {
    units[state] = Math.min(count, room);
    room -= units[state];
  }
  units.free = Math.min(room, node.orderable[resource]);
  units.unavailable = room - units.free;
  return units;
}

function cells(node, resource) {
  const units = unitsOf(node, resource);
  const states = Object.keys(STATES).filter((state) => units[state] > 0);
  const total = states.reduce((sum, state) => sum + units[state], 0);
  const words = `${resource}: ${inWords(units)}`;
  if (total === 0)
    return h('div', { class: 'cells muted', title: resource }, `no ${resource.split('/')[1]} allocatable`);
  if (total > MOST_CELLS)
    return h('div', { title: words }, bar(units), h('ul', { class: 'legend' }, borrowedKey(units.borrowed)));
  const lent = lentOf(units);
  return h(
    'div',
    { class: 'cells', role: 'img', 'aria-label': words, title: words },
    states.map((state) =>
      Array.from({ length: units[state] }, (_, index) => swatch(state, index < lent[state])),
    ),
  );
}

const FLAG_TONES = { Gone: 'fault', NotReady: 'fault', Overbooked: 'fault', FailedCard: 'fault' };

function hostFree({ host }) {
  const figures = ['cpu', 'memory']
    .filter((resource) => host[resource])
    .map((resource) => {
      const text = amount(resource, host[resource].free) + (resource === 'cpu' ? ' CPU' : '');
      return host[resource].free < 0 ? tag(text, 'fault') : text;
    });
  const parts = figures.map((figure, index) => [index > 0 && ', ', figure]);
  return figures.length > 0 && h('div', { class: 'host muted' }, parts, ' free');
}

function nodeTile(node, now, isWide) {
  const name = h('a', { href: addressWith({ node: node.name }) }, node.name);
  const flags = node.flags.map((flag) => tag(flag, FLAG_TONES[flag] ?? 'warning'));
  if (node.earmarked) flags.push(tag('Earmarked'));
  const classes = h('span', { class: 'muted size' }, node.classes.join(', '));
  return h(
    'li',
    { class: 'node', 'data-key': node.name },
    h('div', { class: 'title' }, name, isWide || flags.length > 0 ? flags : classes),
    Object.keys(node.resources).map((resource) => cells(node, resource)),
    node.flags.includes('Tainted') && h('p', { class: 'why' }, `Taints: ${node.taints.join(', ')}`),
    node.maintenanceUntil && h('p', { class: 'why' }, `Until ${clock(node.maintenanceUntil, now)} UTC`),
    h('div', { class: 'title' }, hostFree(node), isWide && classes),
  );
}

function noNodes(report) {
  if (!report.ready) return nothing('Reading the cluster…');
  if (isFiltered()) return nothing('No node matches these filters.');
  if (report.classes.length > 0) return nothing('No node lists the resource of any class as allocatable.');
  return nothing(
    h('b', {}, 'No GPUClass yet. '),
    'A class names the GPU resource to keep a ledger of. ',
    h('code', {}, 'gpu-ledger adopt'),
    ' prints the classes for the GPUs that this cluster has.',
  );
}

export function nodes(report) {
  const total = report.totals.nodes;
  if (total === 0) return [heading('Nodes'), noNodes(report)];
  const legend = Object.entries(STATES).map(([state, label]) => h('li', {}, swatch(state), label));
  if (report.classes.some((row) => row.borrowed > 0))
    legend.push(h('li', {}, swatch('free', true), 'borrowed'));
  const isWide = report.nodes.some(({ name }) => name.length > SHORT_NAME);
  return [
    pagedHeading('Nodes', 'nodes', total, {}, h('ul', { class: 'legend' }, legend)),
    h(
      'ul',
      { class: isWide ? 'nodes wide' : 'nodes' },
      report.nodes.map((node) => nodeTile(node, report.time, isWide)),
    ),
  ];
}

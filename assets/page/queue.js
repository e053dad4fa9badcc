// Groups, and the room that is earmarked.
import { filterLink, h, number, tag } from './dom.js';
import { listed } from './paging.js';
import { age, NAMESPACE, term, terminating } from './tables.js';

const CLASS = ['Class', (row) => filterLink('class', row.className)];
const TONES = { Pending: 'warning', Degraded: 'fault' };
const NODES_NAMED = 8;

export function groups(report) {
  if (report.groups.length === 0) return [];
  const termOf = (row) => term(row, report.time);
  const columns = [
    NAMESPACE,
    ['Name', (row) => row.name],
    CLASS,
    ['GPUs', (row) => `${number(row.replicas)} × ${number(row.count)}`, 'number'],
    ['Ready', (row) => `${number(row.readyReplicas)} of ${number(row.replicas)}`, 'number'],
    [
      'Phase',
      (row) =>
        row.terminating ? terminating() : row.phase in TONES ? tag(row.phase, TONES[row.phase]) : row.phase,
    ],
    ['Domain', (row) => row.domain !== undefined && h('span', { title: row.topologyKey }, row.domain)],
    ...(report.groups.some(termOf) ? [['Term (UTC)', termOf]] : []),
    ['Age', (row) => age(report, row.createdAt), 'number'],
    ['Why', (row) => row.message, 'prose'],
  ];
  return listed('Groups', report, 'groups', columns);
}

function nodeLinks({ nodes }) {
  const links = nodes
    .slice(0, NODES_NAMED)
    .map(({ name }, index) => [index > 0 && ', ', filterLink('node', name)]);
  return [links, nodes.length > NODES_NAMED && ` and ${number(nodes.length - NODES_NAMED)} more`];
}

export function earmarks(report) {
  if (report.earmarks.length === 0) return [];
  const sum = ({ nodes }, field) => number(nodes.reduce((all, node) => all + node[field], 0));
  const columns = [
    ['Age', (row) => age(report, row.since), 'number'],
    NAMESPACE,
    [
      'Kept for',
      (row) => [row.object, row.spare && [' ', tag('spare')], row.overdue && [' ', tag('overdue', 'fault')]],
    ],
    CLASS,
    ['Free so far', (row) => `${sum(row, 'free')} of ${sum(row, 'count')}`, 'number'],
    ['Nodes', nodeLinks, 'prose'],
  ];
  return listed('Earmarks', report, 'earmarks', columns);
}

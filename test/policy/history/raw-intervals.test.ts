import { expect, test } from '@jest/globals';
import { rawIntervals } from '../../../policy/history/raw-intervals.js';
import { classView } from '../../../src/api/views/claim.js';
import { gpuClass, resourceOf } from '../../../src/sandbox/builders.js';
import { interval } from '../../usage/history/given.js';

const L40S = resourceOf('l40s');
const POD = {
  namespace: 'acme',
  name: 'p',
  uid: 'p',
  node: 'n1',
  units: { [L40S]: 3, 'example.com/nic': 1 },
  scheduledAt: 10_000,
};
const open = interval(10_000, undefined, { id: `p.${L40S}.0`, kind: 'raw', count: 3 });
const holding = (count) => ({
  namespace: 'acme',
  className: 'l40s',
  phase: 'Attached',
  node: 'n1',
  count,
  intervals: [{ start: 30_000 }],
});
const lost = { ...holding(3), phase: 'Lost', intervals: [{ start: 5000, end: 40_000 }] };

function clusterWith(claims, charges = []) {
  const l40s = classView(gpuClass('l40s'), 0);
  const classes = { get: () => l40s, by: (_index, resource) => (resource === L40S ? [l40s] : []) };
  const objects = { classes, nodes: new Map(), claims: { by: () => claims } };
  return { now: () => 60_900, objects, chargesOf: () => charges };
}

test.each(['borrowed', 'raw'])(
  'a pod that asks to borrow, and that the ledger counts as %s, is recorded so',
  (column) => {
    const intervals = rawIntervals(clusterWith([], [{ column }]), { ...POD, borrows: true }, [], 'pod');
    expect(intervals.map(({ kind }) => kind)).toEqual([column]);
  },
);

// prettier-ignore
test.each([
  ['waits', { node: undefined }, [], [], 'pod', []],
  ['runs', {}, [], [], 'start', ['3: 10-']],
  ['still runs', {}, [], [open], 'pod', []],
  ['finishes', { finished: true }, [], [open], 'pod', ['3: 10-60 finished']],
  ['finished during an outage', { finished: true, finishedAt: 20_000 }, [], [open], 'start', ['3: 10-20 finished']],
  ['did so, and does not say when', { finished: true }, [], [open], 'start', ['3: 10-~60 finished']],
  ['is covered', {}, [holding(3)], [], 'pod', []],
  ['is covered in part', {}, [holding(2)], [], 'pod', ['1: 30-']],
  ['is adopted', {}, [holding(3)], [open], 'start', ['3: 10-30 adopted']],
  ['is adopted in part', {}, [holding(1)], [open], 'claim', ['3: 10-30 adopted', '2: 30-']],
  ['has a Lost claim', {}, [lost], [], 'start', ['3: 40-']],
  ['has had its claim forced away', {}, [], [], 'claim', ['3: 60-']],
  ['has had that during an outage', { claimRefs: [{ name: 'a' }] }, [], [], 'start', ['3: 60-']],
])('a pod that %s', (_what, pod, claims, known, occasion, expected) => {
  const told = ({ count, start, end, estimated, cause }) =>
    `${count}: ${start / 1000}-${end ? `${estimated ? '~' : ''}${end / 1000} ${cause}` : ''}`;
  expect(rawIntervals(clusterWith(claims), { ...POD, ...pod }, known, occasion).map(told)).toEqual(expected);
});

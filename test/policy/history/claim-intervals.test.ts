import { expect, test } from '@jest/globals';
import { finalIntervals, timelineAfter } from '../../../policy/history/claim-intervals.js';
import { interval } from '../../usage/history/given.js';

const vm = { kind: 'vmi', name: 'vm' };
const idle = interval(10_000, undefined, { state: 'idle' });
const used = interval(10_000, undefined, { consumer: 'vmi/vm' });
const BOUND = {
  ...{ namespace: 'acme', name: 'train', uid: 'u', className: 'l40s', createdAt: 1000, conditions: [] },
  ...{ phase: 'Bound', node: 'n1', count: 2, boundAt: 10_000, heldSince: 5000, intervals: [idle] },
};
const ATTACHED = { phase: 'Attached', attachedTo: vm, intervals: [used] };
const DELETED = { deleting: true, deletedAt: 20_000 };
const PENDING = { phase: 'Pending', attachedTo: undefined };
const OVER = { isOverLimit: () => true };
const MERGED = { intervals: [interval(10_000, undefined, { merged: true })] };
const lostAt = (ms) => [{ type: 'Ready', status: 'False', lastTransitionTime: new Date(ms).toISOString() }];

const told = ({ id, count, node, state, merged, start, end, estimated, cause }) =>
  `${id} ${count} ${node} ${merged ? 'merged' : state} ${start / 1000}-${end ? `${estimated ? '~' : ''}${end / 1000} ${cause}` : ''}`;

function clusterWith(answers = {}) {
  const no = () => undefined;
  const recording = {
    isStored: () => false,
    isOverLimit: no,
    recordCreatedAt: no,
    endedUnseen: no,
    ...answers,
  };
  return { now: () => 60_900, recording: () => recording };
}

// prettier-ignore
test.each([
  ['bound', { ...PENDING, intervals: [] }, { phase: 'Bound' }, {}, 60, ['u.0 2 n1 idle 60-']],
  ['unchanged', {}, {}, {}, 5, ['u.0 2 n1 idle 10-']],
  ['attached', {}, ATTACHED, {}, 5, ['u.0 2 n1 idle 10-60 attached', 'u.1 2 n1 used 60-']],
  ['detached', ATTACHED, { attachedTo: undefined }, {}, 5, ['u.0 2 n1 used 10-60 detached', 'u.1 2 n1 idle 60-']],
  ['detached after an outage', ATTACHED, { attachedTo: undefined }, { endedUnseen: () => true }, 5, ['u.0 2 n1 used 10-~60 detached', 'u.1 2 n1 idle 60-']],
  ['moved', {}, { node: 'n2' }, {}, 5, ['u.0 2 n1 idle 10-60 moved', 'u.1 2 n2 idle 60-']],
  ['granted another count', {}, { count: 4 }, {}, 5, ['u.0 2 n1 idle 10-60 resized', 'u.1 4 n1 idle 60-']],
  ['Lost', {}, { phase: 'Lost' }, {}, undefined, ['u.0 2 n1 idle 10-60 lost']],
  ['back from Lost', { phase: 'Lost', intervals: [{ ...idle, end: 30_000, cause: 'lost' }] }, { phase: 'Bound' }, {}, 60, ['u.0 2 n1 idle 10-30 lost', 'u.1 2 n1 idle 60-']],
  ['deleted while idle', DELETED, PENDING, {}, undefined, ['u.0 2 n1 idle 10-20 deleted']],
  ['deleted while idle, and moved with its set', DELETED, { node: 'n2' }, {}, undefined, ['u.0 2 n1 idle 10-20 deleted']],
  ['deleted while in use', { ...DELETED, ...ATTACHED }, PENDING, {}, undefined, ['u.0 2 n1 used 10-60 deleted']],
  ['begun by a replica whose clock is ahead', { intervals: [{ ...idle, start: 70_000 }] }, { node: 'n2' }, {}, 5, ['u.0 2 n1 idle 70-70 moved', 'u.1 2 n2 idle 70-']],
  ['of the last release, with a record', { intervals: [] }, {}, { recordCreatedAt: () => 3000 }, 3, ['u.0 2 n1 idle 3-']],
  ['of the last release, with none', { intervals: [] }, {}, {}, 10, ['u.0 2 n1 idle 10-']],
  ['restored from a backup', { intervals: [], createdAt: 40_000 }, {}, {}, 40, ['u.0 2 n1 idle 40-']],
  ['moved by the last release', { node: 'n2', boundAt: 30_000 }, {}, {}, 5, ['u.0 2 n1 idle 10-30 moved', 'u.1 2 n2 idle 30-']],
  ['marked Lost by it', { phase: 'Lost', conditions: lostAt(30_000) }, {}, {}, undefined, ['u.0 2 n1 idle 10-30 lost']],
  ['attached by it', { ...ATTACHED, intervals: [idle] }, {}, {}, 5, ['u.0 2 n1 idle 10-~60 attached', 'u.1 2 n1 used 60-']],
  ['attached over the limit', {}, ATTACHED, OVER, 5, ['u.0 2 n1 idle 10-60 attached', 'u.1 2 n1 merged 60-']],
  ['attached again over the limit', MERGED, ATTACHED, OVER, 5, ['u.0 2 n1 merged 10-']],
  ['Lost over the limit', MERGED, { phase: 'Lost' }, OVER, undefined, ['u.0 2 n1 merged 10-60 lost']],
  ['under the limit again', MERGED, {}, {}, 5, ['u.0 2 n1 merged 10-60 detached', 'u.1 2 n1 idle 60-']],
])('a claim that is %s', (_what, before, change, answers, heldSince, intervals) => {
  const claim = { ...BOUND, ...before };
  const after = timelineAfter(clusterWith(answers), claim, { ...claim, ...change });
  expect([after.heldSince && after.heldSince / 1000, after.intervals.map(told)]).toEqual([heldSince, intervals]);
});

test.each([
  [true, ['u.1', 'u.2']],
  [false, ['u.0', 'u.1', 'u.2']],
])('an earlier interval leaves the status only if it is stored: %s', (isStored, ids) => {
  const claim = {
    ...BOUND,
    intervals: [
      { ...used, end: 10_000 },
      { ...idle, id: 'u.1' },
    ],
  };
  const { intervals } = timelineAfter(clusterWith({ isStored: () => isStored }), claim, {
    ...claim,
    node: 'n2',
  });
  expect(intervals.map(({ id }) => id)).toEqual(ids);
});

test('a claim that is forced away ends when it was deleted, if that is known, and else when it is missed', () => {
  expect([DELETED, {}].map((more) => finalIntervals(clusterWith(), { ...BOUND, ...more }).map(told))).toEqual(
    [['u.0 2 n1 idle 10-20 deleted'], ['u.0 2 n1 idle 10-~60 deleted']],
  );
});

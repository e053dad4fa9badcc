// The history when a former leader's write lands after its successor has read the pages.
import { describe, expect, test } from '@jest/globals';
import { GPU_CLAIMS, GPU_HISTORIES } from '../../src/api/kinds.js';
import { timestamp } from '../../src/runtime/clock.js';
import { PAGE_SIZE } from '../../src/usage/history/pages.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { manyIntervals, pagesOf } from '../usage/history/given.js';
import { rawPod } from './consumers.js';
import { claim, HOUR, MINUTE, node } from './things.js';
import { down, given } from './world.js';

const storedOf = (world, name) =>
  world.server
    .list(GPU_HISTORIES)
    .flatMap(({ intervals }) => intervals)
    .filter((each) => each.name === name);

async function withStored(count) {
  const world = await given(down, node('n1', 4));
  const from = Date.parse(timestamp(world.clock.now() - 48 * HOUR));
  for (const page of pagesOf([...manyIntervals(count, from, { days: 1, longest: 60 })], from))
    world.server.create(GPU_HISTORIES, page);
  world.boot();
  await world.settle();
  return world;
}

describe.each([
  ['a change of the last page', 1, 'replace'],
  ['a new page', PAGE_SIZE, 'create'],
])('%s opens the interval of a pod that is gone', (_what, count, verb) => {
  test.each([
    ['while the pages are watched', () => undefined],
    [
      'while their watch is behind, and then expires',
      ({ api }) => {
        const resume = api.pause(GPU_HISTORIES);
        return () => (api.expireWatches(GPU_HISTORIES), resume());
      },
    ],
    ['while their watch is silent', ({ api }) => api.pause(GPU_HISTORIES)],
  ])('%s: it is closed', async (_when, spoil) => {
    const world = await withStored(count);
    const late = world.api.hold({ kind: GPU_HISTORIES, verb });
    await world.start(rawPod('raw', 2));
    world.crash();
    await world.remove(rawPod('raw'));
    world.boot();
    await world.settle();
    expect([late.fired, storedOf(world, 'raw')]).toEqual([true, []]);
    const mend = spoil(world);
    late.release();
    await world.pass(MINUTE);
    mend?.();
    await world.pass(MINUTE);
    expect(storedOf(world, 'raw')).toMatchObject([{ count: 2, cause: 'deleted', estimated: true }]);
  });
});

test('a pod that still runs is billed on, after a late write to an earlier page has closed its interval', async () => {
  const world = await withStored(PAGE_SIZE - 1);
  await world.start(rawPod('raw', 2));
  await world.apply(claim('next-page'));
  const [page] = world.server.list(GPU_HISTORIES);
  const end = timestamp(world.clock.now());
  const intervals = page.intervals.with(-1, { ...page.intervals.at(-1), end, cause: 'adopted' });
  world.server.replace(GPU_HISTORIES, { ...page, intervals });
  await world.pass(MINUTE);
  expect(storedOf(world, 'raw').map(({ count, cause }) => [count, cause])).toEqual([
    [2, 'adopted'],
    [2, undefined],
  ]);
});

test('our own writes are not read again', async () => {
  const world = await withStored(1);
  await world.start(rawPod('raw', 2));
  const verbs = world.api.requests.filter(({ kind }) => kind === GPU_HISTORIES).map(({ verb }) => verb);
  expect(verbs.filter((verb) => verb !== 'watch')).toEqual(['list', 'get', 'replace']);
});

test.each([
  ['never answer', { delay: HOUR }],
  ['fail', 'error'],
])('an order is bound within 3 s of the start, though the pages and the records %s', async (_what, fault) => {
  const world = await given(node('n1', 2), claim('older'));
  world.crash();
  world.edit(GPU_CLAIMS, 'older', { status: { intervals: null, heldSince: null } });
  world.put(claim('new'));
  const mend = world.boot().api.always(({ kind }) => kind === GPU_HISTORIES || kind === WORKLOADS, fault);
  await world.clock.advance(3000);
  expect(world.claims().new).toBe('Bound on n1');
  mend();
  await world.pass(HOUR);
});

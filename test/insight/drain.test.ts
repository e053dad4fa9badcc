import { expect, test } from '@jest/globals';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { explaining } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { finish } from '../../src/insight/steps.js';
import { drainText } from '../../src/insight/text/explanation.js';
import { plain } from '../../src/insight/text/layout.js';
import { gpuClass, node, vm } from '../../src/sandbox/builders.js';
import { show } from '../page/show.js';
import { booked, held } from './fleet.js';
import { given } from './given.js';
import { inRack, RACK, rackGroup, rawOn } from './racks.js';

const old = (name, gpus = 4) => node(name, gpus, { labels: { pool: 'old' } });
const OLD = { selector: 'pool=old' };
const fates = ({ rows }) => rows.map((row) => `${row.node} ${row.object} ${row.fate} ${row.to ?? ''}`.trim());
const crowd = () => [old('n1'), old('n2'), node('n3', 2), held('a', 2, 'n1'), held('b', 2, 'n2')];

test('nodes that are each safe to drain are not so together', async () => {
  const { ask } = await given([...crowd(), rawOn('raw', 1, 'n2')]);
  expect([ask('node/n1').safe, ask('node/n2').safe]).toEqual([true, true]);
  const answer = ask('nodes', OLD);
  expect(answer).toMatchObject({ selector: 'pool=old', nodes: ['n1', 'n2'], safe: false });
  expect(fates(answer)).toEqual(['n1 claim/a move n3', 'n2 claim/b lose', 'n2 pod/raw evict']);
  expect(drainText(answer, plain)).toMatch(/^NODE .*Draining 2 nodes \(n1, n2\) would lose 1 hold\.\n$/s);
});

test('idle holds of every node move before those in use', async () => {
  const { ask } = await given([...crowd(), vm('v', { claims: ['a'], gpus: 2 })]);
  expect(fates(ask('nodes', OLD))).toEqual(['n1 claim/a lose', 'n2 claim/b move n3']);
});

test('two bookings for one time do not get the same room', async () => {
  const bookings = [booked('a', 2, 'n1', 5), booked('b', 2, 'n2', 5)];
  const { ask } = await given([old('n1'), old('n2'), node('n3', 2), ...bookings]);
  expect(fates(ask('nodes', OLD))).toEqual(['n1 claim/a move n3', 'n2 claim/b lose']);
});

test('of two holds that stay, only one can count on the same room should the nodes go down', async () => {
  const { ask } = await given([gpuClass('l40s', { onCordon: 'Stay' }), ...crowd()]);
  expect(ask('nodes', OLD).rows.map(({ why }) => why)).toEqual([
    'its class has onCordon: Stay',
    expect.stringContaining('Lost if the node is down'),
  ]);
});

test('the members of a group stay in its domain', async () => {
  const { ask, world } = await given([inRack('a1', 'a'), inRack('a2', 'a'), rackGroup('g', 2)]);
  world.seed(node('a3', 4, { labels: { [RACK]: 'a', spare: '' } }), inRack('b1', 'b', 8));
  await world.settle();
  const { rows } = ask('nodes', { selector: `${RACK}=a,!spare` });
  expect(rows.map(({ to, why }) => to ?? why).sort()).toEqual(['a3', expect.stringContaining('domain, a,')]);
});

test('a Terminating claim is not lost, and takes no room', async () => {
  const users = ['a', 'b'].map((name) => vm(name, { claims: [name], gpus: 2 }));
  const { ask, world } = await given([...crowd(), ...users]);
  world.server.delete(GPU_CLAIMS, 'default/a');
  await world.settle();
  expect(fates(ask('nodes', OLD))).toEqual(['n1 claim/a evict', 'n2 claim/b move n3']);
});

test('selectors select what they do for kubectl', async () => {
  const { ask } = await given([
    node('n1', 1, { labels: { pool: 'a', 'example.com/gen': '3' } }),
    node('n2', 1, { labels: { pool: 'b', 'example.com/gen': '10' } }),
    node('n3', 1, { labels: { pool: '' } }),
    node('n4', 1),
  ]);
  const selected = {
    'pool=a': 'n1',
    ' pool == a ': 'n1',
    'pool=': 'n3',
    'pool!=a': 'n2 n3 n4',
    pool: 'n1 n2 n3',
    '!pool': 'n4',
    'pool in (a, b)': 'n1 n2',
    'pool in(a,)': 'n1 n3',
    'pool notin (a,b),pool': 'n3',
    'pool in (a,b), example.com/gen notin (3,4)': 'n2',
    'example.com/gen>3': 'n2',
    'example.com/gen<10': 'n1',
    '!constructor': 'n1 n2 n3 n4',
  };
  const answers = Object.keys(selected).map((selector) => [
    selector,
    ask('no', { selector }).nodes.join(' '),
  ]);
  expect(Object.fromEntries(answers)).toEqual(selected);
  expect(() => ask('nodes', { selector: 'pool=c' })).toThrow('no node matches the selector pool=c');
});

test.each([
  [undefined, 'give a selector'],
  ['', 'an empty requirement'],
  ['a=b,', 'an empty requirement'],
  ['pool in (a', 'cannot be read at "pool in (a"'],
  ['pool in a', 'cannot be read'],
  ['pool===a', 'cannot be read'],
  ['!pool=a', 'cannot be read'],
  ['=a', 'cannot be read'],
  ['pool:a', `"pool:a", which is not a label's key`],
  ['pool=a b', `"a b", which is not a label's value`],
  ['pool=a,b)', 'cannot be read'],
  ['gen>x', 'not a whole number'],
  ['a'.repeat(5000), 'longer than 4096'],
])('bad selector %# is refused', (selector, why) => {
  expect(() => readQuestion({ object: 'nodes', selector })).toThrow(why);
});

test.each([{ object: 'node/n1' }, { object: 'vm/v' }, { class: 'l40s' }])('%j takes no selector', (asked) => {
  expect(() => readQuestion({ ...asked, ...OLD })).toThrow('a selector is only for nodes');
});

test('it is answered over HTTP', async () => {
  const { ask, core } = await given(crowd());
  const { url, close } = await show(core);
  const get = (selector) => fetch(`${url}/explain?${new URLSearchParams({ object: 'nodes', selector })}`);
  const answers = await Promise.all(['pool in (old)', 'pool in', 'pool=x'].map(get));
  const body = await answers[0].json();
  close();
  expect(answers.map(({ status }) => status)).toEqual([200, 400, 404]);
  expect(body).toEqual(ask('nodes', { selector: 'pool in (old)' }));
});

test('each set has a step of its own, and at any step everything may be deleted', async () => {
  const { core } = await given(crowd());
  const { ledger } = core;
  const begin = () => explaining(core.cluster, readQuestion({ object: 'nodes', ...OLD }));
  const all = ['claims', 'classes', 'nodes'].flatMap((kind) =>
    [...ledger.objects[kind].values()].map((view) => ({ kind, view })),
  );
  const { length } = [...begin()];
  for (let before = 2; before <= length; before++) {
    const steps = begin();
    for (let taken = 0; taken < before; taken++) steps.next();
    for (const { kind, view } of all) ledger.put(kind, view.key ?? view.name, undefined);
    expect(finish(steps).nodes).toEqual(['n1', 'n2']);
    for (const { kind, view } of all.toReversed()) ledger.put(kind, view.key ?? view.name, view);
  }
  ledger.put('claims', 'default/b', undefined);
  expect([...begin()]).toHaveLength(length - 1);
});

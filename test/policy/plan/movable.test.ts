import { expect, test } from '@jest/globals';
import { movableSets } from '../../../policy/plan/movable.js';
import { pod, vm, vmi } from '../../cases/consumers.js';
import { claim, node, stayClass } from '../../cases/things.js';
import { assumed, attachedTo, deleting, given, names } from '../given.js';
import { idle, order } from '../requests.js';

const [a, b] = ['a', 'b'].map((name) => () => claim(name).on('n1'));
const both = vm('v').with('a', 'b');

test.each([
  ['idle holds may, the youngest first', [a(), b()], ['b', 'a']],
  ["a stopped VM's claims go as one set", [a(), b(), both], ['a b']],
  ['its Pending claim is left out', [claim('b'), a(), both], ['a']],
  ['its set stays if part is elsewhere', [a(), claim('b').on('n2'), both], []],
  ['or if part may not move', [stayClass('h100'), a(), claim('b', 1, 'h100').on('n1'), both], []],
  ["a VM's claim that has never run may not", [a().granted(), vm('v').with('a')], []],
  ['one that has run may', [a().granted().lastRunBy('vm/v'), vm('v').with('a')], ['a']],
  ['one whose last rules were too large may not', [a().lastRunBy('pod/p', { incomplete: true })], []],
  ['a claim in use may not', [a(), pod('p').with('a').runningOn('n1')], []],
  ['nor one that is attached, though not started', [a().set(attachedTo('vmi/v'))], []],
  ['nor one whose consumer is starting', [a(), vmi('v').with('a')], []],
  ['one whose consumer is blocked may', [a(), vmi('v').with('a', 'missing')], ['a']],
  ['a Lost claim holds nothing to move', [claim('a').lostOn('n1')], []],
  ['a deleted claim may not', [a().set(deleting)], []],
  ['nor one whose class stays', [stayClass(), a()], []],
  ['nor one whose class is gone', [claim('a', 1, 'a100').on('n1')], []],
  ['nor one that has room reserved', [a(), assumed('n2', ['a'])], []],
  ["nor the request's own", [a(), b()], ['b'], idle('a')],
  [
    'nor one that the request rules out',
    [a(), b()],
    ['a'],
    order(1, 'l40s', { makeRoom: { mayMove: ({ name }) => name !== 'b' } }),
  ],
])('which holds may leave a node: %s', (_, things, sets, ask = order()) => {
  const world = given(node('n1', 4), node('n2', 4), things);
  expect(movableSets(world.cluster, 'n1', ask(world)).map(({ members }) => names(members).join(' '))).toEqual(
    sets,
  );
});

test("a set moves in its own namespace, and within its VM's rules", () => {
  const world = given(a().of('other'), vm('v').with('a').selecting({ rack: 'r1' }).of('other'));
  expect(movableSets(world.cluster, 'n1', order()(world))).toMatchObject([
    { namespace: 'tenant-other', cause: 'room', constraints: { rules: { selector: { rack: 'r1' } } } },
  ]);
});

import { expect, test } from '@jest/globals';
import { makeRoomForGroup } from '../../../policy/plan/group-room.js';
import { pod } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { given, settings } from '../given.js';
import { demandOf, order } from '../requests.js';

const inRack = (name: string, units = 2) => node(name, units).labelled({ rack: name[0] });
const [x, y] = [claim('x').on('a1'), claim('y').on('a2')];

test.each([
  ['one move for the member that lacks a node', [x, inRack('b1', 1)], ['x to b1']],
  ['no move to the node that the next member needs', [x, y, inRack('b1')], ['x to b1', 'y to b1']],
  ['no move at all if one member would be left', [x, y, inRack('b1', 1)], undefined],
  ['no move of a hold in use', [x, pod('p').with('x').runningOn('a1'), inRack('b1', 1)], undefined],
  ['no move without compaction', [x, inRack('b1', 1), settings({ compaction: false })], undefined],
])('two members of two get %s', (_, parts, moves) => {
  const world = given(inRack('a1'), inRack('a2'), parts);
  const placement = makeRoomForGroup(demandOf(world, order(2)), { replicas: 2, topologyKey: 'rack' });
  expect(placement?.moves.map(({ claims, node }) => `${claims[0].name} to ${node}`)).toEqual(moves);
});

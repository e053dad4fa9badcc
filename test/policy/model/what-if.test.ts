import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { freeing, whatIf } from '../../../policy/model/what-if.js';
import { SEEDED } from '../../api/generated.js';
import { claim, node } from '../../cases/things.js';
import { given, H100, L40S } from '../given.js';

const free = (nodes) => Array.from(nodes, (info) => `${info.name}:${info.free(L40S)}`).join(' ');
const frees = (name, count) => ({ node: name, frees: { [L40S]: count } });
const takes = (name, count) => ({ node: name, takes: { [L40S]: count } });
const { cluster } = given(node('n1', 2), node('n2', 4), node('n3', 4), claim('a', 4).on('n3'));

test.each([
  ['nothing changes', [], 'n1:2 n2:4'],
  ['a full node gains room', [frees('n3', 3)], 'n1:2 n3:3 n2:4'],
  ['a node becomes the fullest', [takes('n2', 3)], 'n2:1 n1:2'],
  ['a node ties with another', [takes('n2', 2)], 'n1:2 n2:2'],
  ['a node fills up', [takes('n1', 2)], 'n2:4'],
  ['changes to one node add up', [frees('n3', 4), takes('n3', 3)], 'n3:1 n1:2 n2:4'],
  ['a removed node stays removed', [{ node: 'n1', removed: true }, frees('n1', 1)], 'n2:4'],
  ['an unknown node stays unknown', [frees('n9', 1)], 'n1:2 n2:4'],
])('the nodes with room if %s', (_, changes, expected) => {
  expect(free(whatIf(cluster, changes).withRoom(L40S, 1))).toBe(expected);
  expect(free(cluster.nodes())).toBe('n1:2 n2:4 n3:0');
});

test('freeing charges skips those on no node', () => {
  const world = given(claim('a', 2).on('n1'), claim('b').lostOn('n1'));
  const charges = ['a', 'b'].flatMap((name) => world.cluster.chargesOf(world.claim(name).uid));
  expect(freeing(charges)).toEqual([frees('n1', 2)]);
});

test('it answers like a ledger that really had the changes', () => {
  const NODES = ['n0', 'n1', 'n2', 'n3', 'n4'];
  const size = fc.record({ l40s: fc.nat(5), h100: fc.nat(3) });
  const step = fc.record({
    is: fc.constantFrom('frees', 'frees', 'takes', 'takes', 'takes', 'removed'),
    on: fc.constantFrom(...NODES, 'unknown'),
    className: fc.constantFrom('l40s', 'h100'),
    count: fc.integer({ min: 1, max: 3 }),
  });
  const answers = (of) => {
    const counts = (info) =>
      info && [info.name, ...[L40S, H100].flatMap((r) => [info.free(r), info.allocatable(r)])];
    return {
      node: [...NODES, 'unknown'].map((name) => counts(of.node(name))),
      nodes: Array.from(of.nodes(), counts),
      withRoom: [L40S, H100].map((r) =>
        [0, 1, 2, 4].map((units) => Array.from(of.withRoom(r, units), counts)),
      ),
    };
  };
  const sizes = fc.array(size, { minLength: NODES.length, maxLength: NODES.length });
  const property = fc.property(sizes, fc.array(step), fc.nat(6), (fleet, steps, split) => {
    const nodes = fleet.map(({ l40s, h100 }, i) => node(NODES[i], l40s, { h100 }));
    const holds = (kind) =>
      steps.flatMap(({ is, on, className, count }, i) =>
        is === kind ? claim(`c${i}`, count, className).on(on) : [],
      );
    const remaining = nodes.filter(
      (_, i) => !steps.some(({ is, on }) => is === 'removed' && on === NODES[i]),
    );
    const changes = steps.map(({ is, on, className, count }) => ({
      node: on,
      [is]: is === 'removed' || { [className === 'l40s' ? L40S : H100]: count },
    }));
    const supposed = given(nodes, holds('frees'))
      .cluster.with(changes.slice(0, split))
      .with(changes.slice(split));
    expect(answers(supposed)).toEqual(answers(given(remaining, holds('takes')).cluster));
  });
  fc.assert(property, SEEDED);
});

// P10: no tenant, and no burst of node events, keeps the others waiting or costs work out of proportion.
import { expect, test } from '@jest/globals';
import { NODES } from '../../src/api/kinds.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, labelIs, MINUTE, node } from './things.js';
import { given } from './world.js';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** How many nodes the rules look at while `act` runs. */
async function nodesVisited(world, act) {
  const { cluster } = world.core;
  const { nodes, withRoom } = cluster;
  let visits = 0;
  const counting = (list) =>
    function* (...args) {
      for (const info of list(...args)) yield (visits++, info);
    };
  Object.assign(cluster, { nodes: counting(nodes), withRoom: counting(withRoom) });
  await act();
  Object.assign(cluster, { nodes, withRoom });
  return visits;
}

test.each([
  ['orders', many(100, (i) => claim(`c${i}`))],
  ['template claims', many(30, (i) => pod(`p${i}`).with(...many(8, () => template(1))))],
])("a tenant's %s behind a slow webhook delay no neighbour's order, start or record", async (_, flood) => {
  const world = await given(node('n1', 300));
  const mend = world.api.always({ namespace: 'tenant-other', isWrite: true }, { delay: 3000 });
  world.put(flood.map((thing) => thing.of('other')));
  await world.clock.advance(7000);
  world.put(claim('order'), vm('vm').with('order', template(1)));
  await world.clock.until(() => world.nodeOf('vm') && world.find(WORKLOADS, 'gpu-order'), 1500);
  expect(world.claims().order).toBe('Attached on n1');
  mend();
});

test("a placement goes ahead of its own tenant's notes", async () => {
  const world = await given(node('n1', 1));
  const mend = world.api.always({ isWrite: true }, { delay: 100 });
  world.put(many(300, (i) => claim(`large-${i}`, 2)));
  await world.clock.advance(1);
  world.put(claim('order'));
  await world.clock.advance(500);
  expect(world.claims().order).toBe('Bound on n1');
  mend();
});

test.each([
  ['are larger than any node', (i) => claim(`c${i}`, 9 + i)],
  ['select no node', (i) => claim(`c${i}`).selecting({ rack: `r${i}` })],
])("orders that %s add nothing to the work for a neighbour's", async (_, hostile) => {
  const fleet = () => many(10, (i) => [node(`n${i}`, 8), claim(`held-${i}`, 2).on(`n${i}`)]).flat();
  const visitsBeside = async (waiting) => {
    const world = await given(fleet(), waiting);
    return nodesVisited(world, async () => {
      await world.apply(claim('order'));
      await world.remove(claim('order'));
    });
  };
  expect(await visitsBeside(many(40, (i) => hostile(i).of('other')))).toBe(await visitsBeside([]));
});

test.each([
  ['a larger node joins', claim('order', 4), (world) => world.apply(node('n2', 4))],
  ['its node gets more cards', claim('order', 4), (world) => world.apply(node('n1', 4))],
  [
    'a node gets its label',
    claim('order').selecting({ rack: 'r1' }),
    (world) => world.patch(NODES, 'n1', { metadata: { labels: { rack: 'r1' } } }),
  ],
])('an order that no node would take is bound once %s', async (_, order, change) => {
  const world = await given(node('n1', 2), order);
  expect(world.claims().order).toBe('Pending');
  await change(world);
  expect(world.claims().order).toMatch(/^Bound/);
});

test('cordoning and uncordoning a fleet costs work in proportion to its size', async () => {
  const visitsWith = async (size) => {
    const nodes = () => many(size, (i) => node(`n${i}`, 8));
    const holds = many(size * 1.5, (i) => claim(`c${i}`, 4).on(`n${Math.floor(i / 2)}`));
    const world = await given(nodes(), holds);
    return nodesVisited(world, async () => {
      await world.apply(nodes().map((each) => each.cordoned()));
      await world.apply(nodes());
    });
  };
  expect(await visitsWith(40)).toBeLessThan(5 * (await visitsWith(10)));
});

test('rules with too many requirements are left to kube-scheduler, and their idle hold stays', async () => {
  const terms = many(200, (i) => labelIs('kubernetes.io/hostname', i === 0 ? 'n2' : `absent-${i}`));
  const world = await given(node('n1', 1), node('n2', 2), rawPod('raw').requiring(...terms));
  expect(world.nodeOf('raw')).toBe('n2');
  const owner = vm('vm').with('a').stopped();
  await world.apply(claim('a').on('n2'), owner.requiring(...terms), node('n2', 2).cordoned());
  await world.pass(MINUTE);
  expect(world.claims().a).toBe('Bound on n2');
});

test('the slots of nodes that have gone are used again', async () => {
  const world = await given();
  for (let turn = 0; turn < 500; turn++) {
    world.put(node(`n${turn}`, 0));
    world.drop(node(`n${turn}`, 0));
    await world.clock.advance();
  }
  expect(world.core.ledger.accounts.slots.size).toBeLessThan(40);
});

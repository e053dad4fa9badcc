// A pod's room is kept while kube-scheduler waits for its `WaitForFirstConsumer` disk.
import { expect, test } from '@jest/globals';
import { VOLUME_CLAIMS } from '../../src/api/kinds.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, disk, MINUTE, node } from './things.js';
import { given } from './world.js';

const select = (world, name) =>
  world.edit(VOLUME_CLAIMS, 'root', {
    metadata: { annotations: { 'volume.kubernetes.io/selected-node': name } },
  });

/** The scheduler has chosen n1 for the consumer, and binds it after `delay`. */
async function provisioning(consumer, delay, mishap?) {
  const world = await given(node('n1', 2), disk('root'));
  world.scheduler.planBind = () => ({ delay, mishap });
  world.put(consumer.mounting('root'));
  await world.clock.until(() => world.scheduler.attempts.some(({ node }) => node === 'n1'));
  select(world, 'n1');
  return world;
}

const order = () => claim('order', 2).of('other');

test.each([
  ['a pod with a template claim', () => pod('p').with(template())],
  ['a VM with one', () => vm('p').with(template())],
  ['a raw pod', () => rawPod('p')],
])('an order does not take the room of %s', async (_what, consumer) => {
  const world = await provisioning(consumer(), 2 * MINUTE);
  await world.clock.advance(20_000);
  await world.apply(order());
  await world.pass(2 * MINUTE);
  expect([world.nodeOf('p'), world.claims().order, world.scheduler.failedBinds]).toEqual([
    'n1',
    'Pending',
    [],
  ]);
});

test('the room is kept between the binding of the disk and that of the pod', async () => {
  const world = await provisioning(pod('p').with(template()), 22_000);
  world.put(order());
  await world.clock.advance(20_000);
  await world.apply(disk('root', 'n1'));
  expect([world.nodeOf('p'), world.claims().order]).toEqual(['n1', 'Pending']);
});

test('the room is kept by a new leader', async () => {
  const world = await provisioning(pod('p').with(template()), 2 * MINUTE);
  await world.clock.advance(10_000);
  await world.apply(order());
  world.boot();
  await world.pass(2 * MINUTE);
  expect([world.nodeOf('p'), world.claims().order]).toEqual(['n1', 'Pending']);
});

test.each([
  ['the pod is deleted', (world) => world.drop(pod('p')), 0],
  ['the provisioner gives up', (world) => select(world, null), 0, 2 * MINUTE],
  ["the scheduler's own limit has passed", () => undefined, 10 * MINUTE],
])('the order has the room when %s', async (_what, change, wait, givesUpAfter = 11 * MINUTE) => {
  const world = await provisioning(pod('p').with(template()), givesUpAfter, 'never');
  await world.apply(order());
  expect(world.claims().order).toBe('Pending');
  change(world);
  await world.pass(wait);
  expect(world.claims().order).toBe('Bound on n1');
  await world.pass(11 * MINUTE);
  expect(world.nodeOf('p')).toBeUndefined();
});

import { expect, test } from '@jest/globals';
import { preFilter } from '../../../policy/fit/demand.js';
import { ON } from '../../../policy/model/wait.js';
import { backingOff } from '../../../policy/quota/admit.js';
import { pod, rawPod, template, vm } from '../../cases/consumers.js';
import {
  ACME,
  budget,
  claim,
  entitled,
  gpuClass,
  namespace,
  node,
  tenant,
  vgpuClass,
} from '../../cases/things.js';
import { assumed, backingOffUntil, deleting, given, H100, L40S, NOW, settings } from '../given.js';
import { idle, order, start } from '../requests.js';

const RAW_KEY = `requests.${L40S}`;
const limited = gpuClass('l40s', { maxCount: 2 });
const held = (name, count = 1) => claim(name, count).on('n1');
const tenantsUnread = { knows: () => false };
const refund = [ON.refund(ACME)];

/** Pre-filter resolves the request's members, and has the first word from `admit`. */
function verdict(things, ask) {
  const world = given(node('n1', 8), things);
  const answer = preFilter(world.cluster, ask(world));
  return 'reason' in answer ? answer : undefined;
}

test.each([
  ['an order of exactly maxCount', [limited], order(2)],
  [
    'idle claims that exceed maxCount only together',
    [limited, claim('a', 2), claim('b'), vm('v').with('a', 'b')],
    idle('a'),
  ],
  ['an idle hold above a lowered maxCount', [limited, held('a', 3)], idle('a')],
  ['an order of a managed resource', [settings({ managedResources: [L40S] })], order()],
  ['a vGPU in an entitled namespace', [vgpuClass('small'), entitled()], order(1, 'small')],
  ['an order that exactly fills its budget', [budget({ l40s: 3 }), held('a')], order(2)],
  [
    'an order whose own reservation fills its budget',
    [budget({ total: 1 }), claim('a'), assumed('n1', ['a'])],
    idle('a'),
  ],
  [
    'an order beside raw pods, which a GPU key does not count',
    [budget({ total: 1 }), rawPod('q').runningOn('n1')],
    order(),
  ],
  [
    'a move, whatever has closed since',
    [gpuClass().set(deleting), namespace('acme').set(deleting), budget({ l40s: 0 }), held('a')],
    idle('a'),
  ],
  ['a rebind with no budget left', [budget({ l40s: 0 }), claim('a').lostOn('n1')], idle('a')],
  [
    'an order outside the tenants while they cannot be read',
    [tenantsUnread],
    order(1, 'l40s', { namespace: 'default' }),
  ],
  [
    'a raw pod under a raw key alone, which Kubernetes enforces',
    [budget({ [RAW_KEY]: 1 }), held('a'), rawPod('p')],
    start('p'),
  ],
  [
    'a raw pod that exactly fills a raw key',
    [budget({ total: 9, [RAW_KEY]: 2 }), held('a'), rawPod('p'), assumed('n1', [], 'p')],
    start('p'),
  ],
  [
    'a covered pod under a lowered raw key',
    [budget({ total: 9, [RAW_KEY]: 0 }), held('a'), pod('p').with('a')],
    start('p'),
  ],
])('admitted: %s', (_, things, ask) => {
  expect(verdict(things, ask)).toBeUndefined();
});

test.each([
  ['ClassDeleted', 'l40s is being deleted', [gpuClass('l40s', { maxCount: 2 }).set(deleting)], order(3), []],
  ['ResourceNotManaged', `does not ask about ${L40S}`, [settings({ managedResources: [H100] })], order(), []],
  ['MaxCount', 'at most 2 (maxCount), not 3', [limited, budget({ l40s: 0 })], order(3), []],
  [
    'MaxCount',
    'at most 2 (maxCount), not 4',
    [limited, held('a', 2), held('b', 2), pod('p').with('a', 'b')],
    start('p'),
    [],
  ],
  [
    'MaxCount',
    'not of x and y',
    [vgpuClass('x'), vgpuClass('y'), pod('p').with(template(1, 'x'), template(1, 'y'))],
    start('p'),
    [],
  ],
  [
    'NamespaceDeleted',
    `${ACME} is being deleted`,
    [namespace('acme').set(deleting), budget({ l40s: 0 })],
    order(),
    [],
  ],
  [
    'NotEntitled',
    'namespace.cozystack.io/vgpu=true',
    [vgpuClass('small'), namespace('acme')],
    order(1, 'small'),
    [],
  ],
  ['BudgetsUnavailable', 'cannot be read', [tenantsUnread], order(), [ON.tenants]],
  ['RawKey', 'which claims would sidestep', [budget({ [RAW_KEY]: 8 })], order(), []],
  ['Budget', 'of ResourceQuota gpus', [budget({ l40s: 2 }), claim('a').lostOn('n1')], order(2), refund],
  ['Budget', 'of the default budget', [settings({ defaultBudget: 1 })], order(2), refund],
  [
    'Budget',
    `of tenant ${ACME}`,
    [tenant('acme', { total: 1 }), held('a').of('acme-dev')],
    order(1, 'l40s', { namespace: `${ACME}-qa` }),
    [ON.refund(`${ACME}-qa`), ...refund],
  ],
  [
    'Budget',
    `this pod would exceed ${RAW_KEY}`,
    [budget({ total: 9, [RAW_KEY]: 2 }), held('a'), rawPod('p', 2)],
    start('p'),
    refund,
  ],
  [
    'Budget',
    'this pod would exceed',
    [budget({ total: 9, [RAW_KEY]: 2 }), pod('p').with(template(2)).asking(3)],
    start('p'),
    refund,
  ],
])('refused with %s: "%s"', (reason, text, things, ask, hints) => {
  const refusal = verdict(things, ask);
  expect(refusal).toMatchObject({ reason, message: expect.stringContaining(text) });
  expect(new Set(refusal?.retryOn?.map(({ on }) => on))).toEqual(new Set(hints.map(({ on }) => on)));
});

test.each([
  ['was never refused', {}, undefined],
  ['has waited long enough', backingOffUntil('a', NOW), undefined],
  ['has a moment left to wait', backingOffUntil('a', NOW + 1), ['WriteRefused', [{ at: NOW + 1 }]]],
])('back-off, for a set with a claim that %s', (_, surroundings, expected) => {
  const world = given(claim('a'), claim('b'), surroundings);
  const wait = backingOff(world.cluster, [world.claim('b'), undefined, world.claim('a')]);
  expect(wait && [wait.reason, wait.retryOn]).toEqual(expected);
});

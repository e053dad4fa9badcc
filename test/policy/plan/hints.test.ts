import { expect, test } from '@jest/globals';
import { HOST, ON, wait } from '../../../policy/model/wait.js';
import { demandHints, requestHints } from '../../../policy/plan/hints.js';
import { pod, template } from '../../cases/consumers.js';
import { ACME, claim, disk, gpuClass, MINUTE, node } from '../../cases/things.js';
import { given, H100, L40S, NOW } from '../given.js';
import { demandOf, idle, order, start } from '../requests.js';

const p = (name = 'p') => pod(name).with(template());
const roomHint = (things, ask, reason = 'Capacity') =>
  demandHints(demandOf(given(node('n1', 2), things), ask), reason).find((hint) => 'room' in hint);

test('any request waits for its classes, its namespace, the tenants above, and what its refusal names', () => {
  const hints = requestHints(order()(given()), wait('Budget', '', [{ at: 1 }]));
  expect(hints).toEqual(
    expect.arrayContaining([ON.class('l40s'), ON.namespace(ACME), ON.namespace('tenant-root'), { at: 1 }]),
  );
});

test.each([
  ['nothing more', [p()], []],
  ['an unbound volume claim', [...disk('d'), p().mounting('d')], [ON.volumeClaim(`${ACME}/d`)]],
  [
    'a bound one, and its volume',
    [...disk('d', 'n1'), p().mounting('d')],
    [ON.volumeClaim(`${ACME}/d`), ON.volume('pv-d')],
  ],
  ['the end of a rejection', [claim('a').rejecting('n1'), pod('p').with('a')], [{ at: NOW + 10 * MINUTE }]],
])('beside that and room, a demand waits for %s', (_, things, more) => {
  const demand = demandOf(given(node('n1', 2), things), start('p'));
  expect(demandHints(demand).filter((hint) => !('room' in hint))).toEqual([
    ...requestHints(demand.request),
    ...more,
  ]);
});

test.each([
  ['its own resource', undefined, [L40S]],
  ['every resource, if holds may move for it', {}, [L40S, H100, HOST]],
])('it waits for room of %s', (_, makeRoom, resources) => {
  expect(new Set(roomHint([], order(1, 'l40s', { makeRoom })).room)).toEqual(new Set(resources));
});

test.each([
  ['only its name', [p('q')], {}, 'Capacity', true],
  ['its count', [pod('q').with(template(2))], {}, 'Capacity', false],
  [
    'its class',
    [
      gpuClass('twin', { source: { devicePlugin: { resourceName: L40S } } }),
      pod('q').with(template(1, 'twin')).asking(1),
    ],
    {},
    'Capacity',
    false,
  ],
  ['its node rules', [p('q').selecting({ rack: 'r1' })], {}, 'Capacity', false],
  ['its CPU', [p('q').needing({ cpu: '1' })], {}, 'Capacity', false],
  ['its priority', [p('q').urgent()], {}, 'Capacity', false],
  ['whether holds may move for it', [p('q')], { makeRoom: {} }, 'Capacity', false],
  ['its reason', [p('q')], {}, 'NodeAffinity', false],
])('whether a demand that differs in %s has the same signature', (_, things, more, reason, verdict) => {
  expect(roomHint(things, start('q', more), reason).signature === roomHint([p()], start('p')).signature).toBe(
    verdict,
  );
});

test('a demand that holds units has no signature', () => {
  expect(roomHint([claim('a').on('n1')], idle('a'))).toMatchObject({ signature: undefined });
});

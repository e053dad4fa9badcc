import { expect, test } from '@jest/globals';
import { reviewPod } from '../../src/admission/pod.js';
import { nameVmClaims } from '../../src/admission/vm-claims.js';
import { claim, pod, vmi } from '../../src/sandbox/builders.js';
import { L40S, lookup, patched, rules, template, TRAIN } from './given.js';

const OVERRIDES = 'workload.cozystack.io/resources';
const admitted = (object, changes) => patched(object, reviewPod(object, lookup(), rules(changes)));

test.each([
  ['linstor-scheduler', 1, true, 'ours'],
  ['linstor-scheduler', 0, true, 'linstor-scheduler'],
  ['linstor-scheduler', 1, false, 'linstor-scheduler'],
  ['volcano', 1, true, 'volcano'],
])('a pod of %s with %d GPUs, enforcing: %s, goes to %s', (schedulerName, gpus, enforce, wanted) => {
  const changes = { enforce, scheduler: 'ours', takesOver: ['linstor-scheduler'] };
  expect(admitted(pod('p', { gpus, spec: { schedulerName } }), changes).spec.schedulerName).toBe(wanted);
});

test.each([
  ['all are claimed', { gpus: 2, claims: ['train'] }, {}, { [L40S]: '0' }],
  ['one is not', { gpus: 3, claims: ['train'] }, {}, { [L40S]: '1' }],
  ['fewer are used', { gpus: 1, claims: ['train'] }, {}, { [L40S]: '0' }],
  ['a template claim', { gpus: 1, claims: [template('l40s')] }, {}, { [L40S]: '0' }],
  [
    'other overrides',
    { gpus: 2, claims: ['train'], annotations: { [OVERRIDES]: '{"cpu":"2","memory":1}' } },
    {},
    { cpu: '2', [L40S]: '0' },
  ],
  [
    'a broken annotation',
    { gpus: 2, claims: ['train'], annotations: { [OVERRIDES]: '[' } },
    {},
    { [L40S]: '0' },
  ],
  ['a raw pod', { gpus: 2 }, {}, undefined],
  ['a missing claim', { gpus: 2, claims: ['later'] }, {}, undefined],
  ['observe mode', { gpus: 2, claims: ['train'] }, { enforce: false }, undefined],
  ['the flag is off', { gpus: 2, claims: ['train'] }, { workloadOverrides: false }, undefined],
])("what Cozystack bills of a pod's GPUs: %s", (_, options, changes, wanted) => {
  const once = admitted(pod('p', options), { workloadOverrides: true, ...changes });
  const text = once.metadata.annotations?.[OVERRIDES];
  expect(text && JSON.parse(text)).toEqual(wanted);
  expect(admitted(once, { workloadOverrides: true, ...changes })).toEqual(once);
});

const forVm = (name, vm, more = {}) =>
  claim(name, 1, { annotations: { 'gpu.cozystack.io/vm': vm }, ...more });

test.each([
  ['its claims, by name', [], [forVm('b', 'web'), forVm('a', 'web')], [{ claim: 'a' }, { claim: 'b' }]],
  ['after its own', [template('l40s')], [forVm('a', 'web')], [template('l40s'), { claim: 'a' }]],
  ['none twice', [TRAIN], [forVm('train', 'web')], [TRAIN]],
  ["no other's", undefined, [forVm('a', 'db'), claim('b')], undefined],
  ['none that is being deleted', undefined, [forVm('a', 'web', { deletionTimestamp: 'now' })], undefined],
  [
    'the one that follows an expired one',
    undefined,
    [{ ...forVm('a', 'web'), status: { phase: 'Expired' } }, forVm('b', 'web')],
    [{ claim: 'b' }],
  ],
])('a VMI is given %s', (_, own, claims, wanted) => {
  const object = vmi('web', { claims: own });
  const text = patched(object, nameVmClaims(object, claims, 0)).metadata.annotations?.[
    'gpu.cozystack.io/claims'
  ];
  expect(text && JSON.parse(text)).toEqual(wanted);
});

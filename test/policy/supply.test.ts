import { expect, test } from '@jest/globals';
import { supplyOf } from '../../policy/supply.js';
import { pod, rawPod } from '../cases/consumers.js';
import { claim, gpuClass, HOUR, MINUTE, node, priorityClass, Thing } from '../cases/things.js';
import { given, H100, L40S, settings } from './given.js';

const permitting = (resourceName) =>
  new Thing({
    kind: 'KubeVirt',
    metadata: { name: 'kubevirt' },
    spec: { configuration: { permittedHostDevices: { pciHostDevices: [{ resourceName }] } } },
  });
const sharing = (cpu) => gpuClass('l40s', { perUnit: { cpu } });
const prioritized = gpuClass('l40s', { priorityClassName: 'owners' });
const twin = gpuClass('twin', {
  source: { devicePlugin: { resourceName: L40S } },
  nodeSelector: { twin: 'yes' },
});

test.each([
  ['free units add up', [node('n2', 4), claim('a').on('n2')], 5, 3, []],
  ['a cordoned node offers nothing', [node('n2', 4).cordoned()], 2, 2, []],
  ['an overbooked node takes nothing off', [node('n2', 1), rawPod('p', 3).runningOn('n2')], 2, 2, []],
  ['a node that has just failed is no problem yet', [node('n2', 4).notReadyFor(MINUTE)], 2, 2, []],
  ['a node is down past its grace', [node('n2', 4).notReadyFor(HOUR)], 2, 2, ['LostCapacity']],
  ['a claim is Lost', [claim('a').lostOn('n9')], 2, 2, ['LostCapacity']],
  ["another class's claim is Lost", [claim('a', 1, 'h100').lostOn('n9')], 2, 2, []],
  ['two classes share a name on different nodes', [twin], 2, 2, []],
  [
    'two classes share a name on one node',
    [twin, node('n2', 4).labelled({ twin: 'yes' })],
    2,
    2,
    ['ResourceNameConflict'],
  ],
  ['the CPU is enough for one', [sharing('100')], 1, 1, []],
  ['a pod has taken that', [sharing('100'), pod('web').needing({ cpu: '29' }).runningOn('n1')], 0, 0, []],
  ['no node could meet one share', [sharing('129')], 0, 0, ['PerUnitTooLarge']],
  ['only a cordoned node could', [sharing('129'), node('n2', 1).having({ cpu: '200' }).cordoned()], 0, 0, []],
  ['its priority class exists', [prioritized, priorityClass('owners', 1)], 2, 2, []],
  ['it does not', [prioritized], 2, 2, ['PriorityClassNotFound']],
  [
    'priority classes cannot be read',
    [prioritized, { knows: (kind) => kind !== 'priorityClasses' }],
    2,
    2,
    [],
  ],
  ['KubeVirt permits it', [permitting(L40S)], 2, 2, []],
  ['KubeVirt permits only another', [permitting(H100)], 2, 2, ['ResourceNameNotPermitted']],
  [
    'the scheduler does not ask about it',
    [settings({ managedResources: [H100] })],
    0,
    0,
    ['ResourceNotManaged'],
  ],
])('beside an empty node of 2: %s', (_, things, free, maxFreePerNode, problems) => {
  const world = given(node('n1', 2), things);
  const supply = supplyOf(world.cluster, world.gpuClass());
  expect(supply).toMatchObject({ free, maxFreePerNode });
  expect(Object.keys(supply.problems).filter((problem) => supply.problems[problem])).toEqual(problems);
});

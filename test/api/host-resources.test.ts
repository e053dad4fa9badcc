import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { hostQuantities, hostUnits, podRequests } from '../../src/api/host-resources.js';
import { SEEDED } from './generated.js';

test.each([
  [
    { cpu: '1.5', memory: '1Gi', 'hugepages-2Mi': '4Mi' },
    { cpu: 1500, memory: 2 ** 30, 'hugepages-2Mi': 2 ** 22 },
  ],
  [
    { cpu: 2, memory: '1e3' },
    { cpu: 2000, memory: 1000 },
  ],
  [
    { cpu: '100u', memory: '100m' },
    { cpu: 1, memory: 1 },
  ],
  [{ memory: '7Ei' }, { memory: 2 ** 48 }],
  [{ cpu: '0', memory: '-1Gi' }, {}],
  [{ cpu: 'lots', memory: null }, {}],
  [{ pods: '250', 'ephemeral-storage': '1Gi', 'nvidia.com/L40S': '1' }, {}],
  [undefined, {}],
])('%j counts as %j', (quantities, units) => {
  expect(hostUnits(quantities)).toEqual(units);
});

test('what is written into a status reads back the same', () => {
  const amount = fc.integer({ min: 1, max: 2 ** 48 });
  fc.assert(
    fc.property(fc.record({ cpu: amount, memory: amount }), (units) => {
      expect(hostUnits(hostQuantities(units))).toEqual(units);
    }),
    SEEDED,
  );
});

const cpu = (amount) => ({ requests: { cpu: String(amount) } });
const container = (amount, name = 'main') => ({ name, resources: cpu(amount) });
const sidecar = (amount) => ({ ...container(amount, 'sidecar'), restartPolicy: 'Always' });
const init = (amount) => container(amount, 'init');
const one = { containers: [container(1)] };
const actual = (amount, more = {}) => ({ containerStatuses: [{ ...container(amount), ...more }] });
const pending = (reason) => ({ conditions: [{ type: 'PodResizePending', status: 'True', reason }] });

test.each([
  ['containers add up', { containers: [container(1), container(2, 'other')] }, {}, 3],
  ['an init container runs alone', { ...one, initContainers: [init(4)] }, {}, 4],
  ['a sidecar runs beside the containers', { ...one, initContainers: [sidecar(2)] }, {}, 3],
  ['and beside later init containers', { ...one, initContainers: [sidecar(2), init(4)] }, {}, 6],
  ['but not beside earlier ones', { ...one, initContainers: [init(4), sidecar(2)] }, {}, 4],
  ['overhead comes on top', { ...one, overhead: { cpu: '250m' } }, {}, 1.25],
  ["the pod's own request replaces its containers'", { ...one, resources: cpu(8) }, {}, 8],
  ['and overhead comes on top of that', { ...one, resources: cpu(8), overhead: { cpu: '1' } }, {}, 9],
  ['a container that grows counts at its new size', { containers: [container(4)] }, actual(1), 4],
  ['one that shrinks counts at its old size', one, actual(4), 4],
  ['or at what kubelet has allocated', one, actual(1, { allocatedResources: { cpu: '6' } }), 6],
  ['a deferred resize counts', { containers: [container(4)] }, { ...actual(1), ...pending('Deferred') }, 4],
  [
    'an infeasible one does not',
    { containers: [container(400)] },
    { ...actual(1), ...pending('Infeasible') },
    1,
  ],
  [
    'a sidecar is resized too',
    { ...one, initContainers: [sidecar(1)] },
    { initContainerStatuses: [sidecar(3)] },
    4,
  ],
])('%s', (_, spec, status, cores) => {
  expect(podRequests({ spec, status })).toEqual({ cpu: cores * 1000 });
});

test("a pod's own request for one resource leaves the others to its containers", () => {
  const spec = { ...one, resources: { requests: { memory: '1Ki' } } };
  expect(podRequests({ spec })).toEqual({ cpu: 1000, memory: 1024 });
});

test.each([[{}], [{ spec: { containers: 1 } }], [{ spec: { containers: [null, {}] } }]])(
  '%j requests nothing',
  (pod) => {
    expect(podRequests(pod)).toEqual({});
  },
);

import { expect, test } from '@jest/globals';
import { PODS } from '../../../src/api/kinds.js';
import { checkSchedulers } from '../../../src/cli/doctor/schedulers.js';
import { pod } from '../../../src/sandbox/builders.js';
import { kindOf } from '../../../src/sandbox/create.js';
import { schedulerObjects } from '../../e2e/support/cozystack.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

const BUNDLED = 'gpu-ledger-scheduler';
const L40S = 'nvidia.com/L40S';
const installation = {
  name: 'gpu-ledger',
  managedResources: [L40S],
  flag: (name) => (name === 'route-to-scheduler' ? [BUNDLED] : []),
};

async function findings({ tag = 'v1.34.3', cluster = 'v1.34.3', others = [] }) {
  const server = new ApiServer(new VirtualClock());
  const [configuration, deployment] = schedulerObjects(BUNDLED);
  deployment.spec.template.spec.containers[0].image = `registry.example.com:1443/kube-scheduler:${tag}`;
  for (const object of [configuration, deployment, ...others])
    server.seed(object.kind === 'Pod' ? PODS : kindOf(object), object);
  const api = Object.assign(server.client(), { version: async () => cluster });
  return (await checkSchedulers(api, installation)).map(({ status, message }) => `${status}: ${message}`);
}

test.each([
  ['v1.34.1', 'v1.34.3-eks-4f2d1c7', /^ok/],
  ['v1.33.4', 'v1.34.3', /^warning.*older/],
  ['v1.32.9', 'v1.34.3+k3s1', /^fault.*older/],
  ['v1.35.0', 'v1.34.3', /^fault.*newer/],
  ['latest', 'v1.34.3', /^ok/],
])('a bundled scheduler at %s, on a cluster at %s', async (tag, cluster, wanted) => {
  expect(await findings({ tag, cluster })).toEqual([expect.stringMatching(wanted)]);
});

test('only a GPU pod with DRA claims under the bundled scheduler is named', async () => {
  const resourceClaims = [{ name: 'nic', resourceClaimName: 'nic' }];
  const others = [
    pod('both', { gpus: 1, spec: { schedulerName: BUNDLED, resourceClaims } }),
    pod('gpu', { gpus: 1, spec: { schedulerName: BUNDLED } }),
    pod('elsewhere', { gpus: 1, spec: { resourceClaims } }),
  ];
  expect(await findings({ others })).toEqual([expect.stringMatching(/^warning.*DRA.*: default\/both$/)]);
});

test('a scheduler that asks us and is not admitted is named, and one that has no part in GPUs is not', async () => {
  const others = [
    ...schedulerObjects('batch-scheduler', [{ managedResources: [{ name: L40S }] }]),
    ...schedulerObjects('storage-scheduler'),
  ];
  expect(await findings({ others })).toEqual([
    'warning: batch-scheduler asks us, but its GPU pods are refused',
  ]);
});

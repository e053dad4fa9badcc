import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, PODS } from '../../../src/api/kinds.js';
import { checkBypass } from '../../../src/cli/doctor/bypass.js';
import { checkLeader } from '../../../src/cli/doctor/leader.js';
import { DEPLOYMENTS, findInstallation } from '../../../src/cli/cluster/installation.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { claim, gpuClass, pod } from '../../../src/sandbox/builders.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

async function cluster(mode = 'enforce') {
  const clock = new VirtualClock();
  const server = new ApiServer(clock);
  const bound = (name, annotations = {}) =>
    server.seed(PODS, pod(name, { gpus: 1, annotations, spec: { nodeName: 'n1' } }));
  server.seed(GPU_CLASSES, gpuClass());
  await clock.advance(60_000);
  bound('before-the-rollout');
  await clock.advance(60_000);
  server.seed(DEPLOYMENTS, {
    metadata: {
      namespace: 'ours',
      name: 'gpu-ledger',
      labels: { 'app.kubernetes.io/name': 'gpu-ledger' },
      creationTimestamp: timestamp(0),
    },
    spec: { template: { spec: { containers: [{ args: ['serve', '--mode', mode] }] } } },
    status: { conditions: [{ type: 'Progressing', lastUpdateTime: timestamp(clock.now()) }] },
  });
  await clock.advance(60_000);
  bound('bound', { [ANNOTATION.boundBy]: 'gpu-ledger' });
  bound('pinned', { [ANNOTATION.pinnedTo]: 'n1' });
  bound('around');
  const api = server.client();
  return { clock, server, api, installation: await findInstallation(api) };
}

test('only an unmarked pod that was bound since the last rollout has gone around us', async () => {
  const { api, installation } = await cluster();
  expect(await checkBypass(api, installation)).toMatchObject([
    { status: 'fault', message: expect.stringMatching(/: default\/around$/) },
  ]);
});

test('in observe mode that is no fault', async () => {
  const { api, installation } = await cluster('observe');
  expect(await checkBypass(api, installation)).toMatchObject([{ status: 'skipped' }]);
});

test('with no Lease, a claim that nothing answers shows the outage', async () => {
  const { api, server, clock } = await cluster();
  server.seed(GPU_CLAIMS, claim('a'));
  expect(await checkLeader(api, clock.now() + 5000)).toMatchObject([{ status: 'skipped' }]);
  expect(await checkLeader(api, clock.now() + 120_000)).toMatchObject([{ status: 'fault' }]);
});

// Has a release store one of everything, and kills it in the middle of a move.
import { expect } from '@jest/globals';
import { quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import * as make from '../../src/sandbox/builders.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Host } from '../agent/host.js';
import { type Cluster, type ClusterOptions, eventually } from '../e2e/support/cluster.js';
import { FAULTY, startWriteFaults } from '../e2e/support/write-faults.js';
import type { Build } from './build.js';
import { TENANT as namespace, withAgent } from './served-surface.js';
import { claimsIn } from './stored.js';

const CLASSES = ['l40s', 'h100', 'a100', 'a10-4q'];

export const HISTORY_CLUSTER: ClusterOptions = {
  scheduler: 'extender',
  resources: CLASSES.map(make.resourceOf),
  standIns: { gate: ({ metadata }) => metadata.name === 'rejected' },
};

export async function makeHistory(build: Build, cluster: Cluster, host: Host) {
  const { api, create } = cluster;
  const node = (name, className, count) => make.node(name, { [make.resourceOf(className)]: count });
  const becomes = (name, status) =>
    eventually(async () => expect(await api.get(GPU_CLAIMS, { namespace, name })).toMatchObject({ status }));
  const waits = (reason) => ({ conditions: expect.arrayContaining([expect.objectContaining({ reason })]) });
  const hold = async (name, className, count = 1) => {
    await create(make.claim(name, count, { namespace, className }));
    await becomes(name, { phase: 'Bound' });
  };
  const cordon = (name, unschedulable) => api.patch(NODES, { name }, { spec: { unschedulable } });

  const fail = await startWriteFaults(cluster);
  await api.delete(GPU_CLAIMS, { namespace: 'faults', name: 'probe' }).catch(() => undefined);
  await create(
    make.namespace(namespace, FAULTY),
    make.quota(namespace, { [quotaKey('l40s')]: '32' }),
    ...CLASSES.map((name) => make.gpuClass(name, { displayName: name.toUpperCase() })),
    node('n1', 'l40s', 8),
    node('gone', 'h100', 4),
    node('from', 'a100', 3),
    node('mixed', 'a10-4q', 1),
  );
  await withAgent(build, cluster, host, () => undefined);
  const release = await build.start(cluster, ['serve', '--lost-grace=1s', '--refusal-grace=1s'], cluster.url);

  await hold('idle', 'l40s', 2);
  await hold('of-pod', 'l40s');
  await hold('of-vm', 'l40s', 2);
  await hold('lost', 'h100', 3);
  await hold('rejected', 'a10-4q');
  await hold('first', 'a100');
  await hold('second', 'a100', 2);
  await api.delete(NODES, { name: 'gone' });
  await create(
    make.claim('pending', 4, { namespace, className: 'a100' }),
    make.pod('consumer', { namespace, gpus: 1, claims: ['of-pod'] }),
    make.pod('raw', { namespace, gpus: 1 }),
    make.pod('waiting', { namespace, gpus: 8 }),
    make.vm('running', { namespace, gpus: 3, claims: ['of-vm', make.template()] }),
    make.vm('rejected', { namespace, gpus: { 'nvidia.com/A10-4Q': 1 }, claims: ['rejected'], memory: '2Ti' }),
    make.vm('stopped', {
      namespace,
      gpus: { 'nvidia.com/A100': 3 },
      claims: ['first', 'second'],
      runStrategy: 'Halted',
    }),
    node('to', 'a100', 3),
  );
  for (const name of ['of-pod', 'of-vm', 'running-gpu-1']) await becomes(name, { phase: 'Attached' });
  await becomes('lost', { phase: 'Lost' });
  await becomes('pending', waits('Capacity'));
  await becomes('rejected', { rejectedNodes: [{ nodeName: 'mixed' }], ...waits('NodeRejected') });
  await eventually(async () => {
    const pods = await listAll(api, PODS);
    const held = (await claimsIn(cluster)).filter(({ status }) => /Bound|Attached/.test(status.phase));
    expect(pods.filter(({ status }) => status.phase === 'Running')).toHaveLength(3);
    expect(await listAll(api, WORKLOADS)).toHaveLength(held.length);
  });

  // The claim that carries `move` is the last to arrive.
  const lastWrite = fail(namespace, ({ oldObject }) => oldObject?.status?.move !== undefined, Infinity);
  await cordon('from', true);
  await eventually(() => lastWrite.failed > 0);
  await release.stop();
  // Now nothing but the stored move sends the other member after the first.
  await cordon('from', null);
}

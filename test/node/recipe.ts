// The production recipe of docs/install.md, and what the tenant of docs/operator.md can do with its own token.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from '@jest/globals';
import { packagePath } from '../../src/runtime/package.js';
import { claim } from '../../src/sandbox/builders.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { type RealNode, until } from './node.js';
import { helm3 } from './programs.js';
import { workload } from './workload.js';

const namespace = 'tenant-acme';

function commandsOf(page: string, heading: string): string {
  const [, section] = new RegExp(`^## ${heading}$(.*?)^## `, 'ms').exec(
    readFileSync(packagePath(page), 'utf8'),
  );
  return [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
}

/** Only the image is put in, as the recipe asks. */
export async function runRecipe(node: RealNode): Promise<void> {
  const script = [
    commandsOf('docs/install.md', 'A production recipe'),
    commandsOf('docs/operator.md', 'Add a tenant'),
  ]
    .join('')
    .replace(/^image: .*/m, 'image: { repository: localhost/gpu-ledger, tag: current }');
  const path = [await helm3(), await findProgram('kubectl')].map(dirname).join(':');
  await node.client('/bin/sh', ['-ec', `cd "$0"; PATH=$1:$PATH\n${script}`, packagePath(), path]);
}

export async function tryTheTenant(node: RealNode): Promise<void> {
  const token = (await node.kubectl('-n', namespace, 'create', 'token', 'owner')).trim();
  const asTenant = [`--kubeconfig=${node.kubeconfigFor(token)}`, `--namespace=${namespace}`];
  const kubectl = (line: string, input?: string) =>
    node.client('kubectl', [...asTenant, ...line.split(' ')], input);
  const apply = (object) => kubectl('create -f -', JSON.stringify(object));
  const shows = (line: string, text: string) =>
    until(`kubectl ${line} to show ${text}`, async () => expect(await kubectl(line)).toContain(text));

  await until('the order to be taken', () => apply(claim('mine', 4, { namespace })));
  await shows('get quota gpus', 'gpu.cozystack.io/l40s: 4/4');
  await shows('get workloads.cozystack.io gpu-mine -o yaml', 'gpu.cozystack.io/l40s: "4"');
  await until('the pod to be admitted', () =>
    apply(workload('mine', { namespace, gpus: 1, claims: ['mine'] })),
  );
  await shows('get pod mine', 'Running');

  // Two GPUs are still free.
  await apply(claim('more', 1, { namespace }));
  await shows('get gpuclaim more -o yaml', 'reason: Budget');

  const changed = (options, change) => {
    const object = workload('beyond', { namespace, ...options });
    change(object.spec, object.spec.containers[0]);
    return object;
  };
  const consumer = { gpus: 1, claims: ['mine'] };
  const dra = {
    apiVersion: 'resource.k8s.io/v1',
    kind: 'ResourceClaim',
    metadata: { name: 'beyond' },
    spec: { devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu.nvidia.com' } }] } },
  };
  for (const [object, refusal] of [
    [workload('beyond', { namespace, gpus: 1 }), 'without a claim are forbidden'],
    [workload('beyond', { namespace, gpus: 1, claims: [] }), 'without a claim are forbidden'],
    [workload('beyond', { namespace, gpus: 2, claims: ['more'] }), 'without a claim are forbidden'],
    [changed(consumer, (spec) => (spec.nodeName = 'n1')), 'may not set spec.nodeName'],
    [changed(consumer, (spec) => (spec.schedulerName = 'volcano')), 'only a scheduler that asks gpu-ledger'],
    [changed({}, (_, main) => (main.securityContext = { privileged: true })), 'violates PodSecurity'],
    [dra, /exceeded quota|cannot create resource/],
  ])
    await expect(apply(object)).rejects.toThrow(refusal);

  for (const [line, refusal] of [
    ['delete quota gpus', 'cannot delete'],
    ['delete workloads.cozystack.io gpu-mine', 'cannot delete'],
    [`label namespace ${namespace} pod-security.kubernetes.io/enforce-`, 'cannot patch'],
    [
      'patch gpuclaim more --subresource=status --type=merge -p {"status":{"phase":"Bound"}}',
      'cannot (get|patch)',
    ],
    ['patch gpuclaim mine --type=merge -p {"metadata":{"finalizers":null}}', 'removing the finalizer'],
  ])
    await expect(kubectl(line)).rejects.toThrow(new RegExp(refusal));
}

import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { gpuCrds } from '../../../src/api/crds.js';
import { ANNOTATION, FINALIZER, LABEL } from '../../../src/api/keys.js';
import { CRDS, GPU_CLAIM_GROUPS } from '../../../src/api/kinds.js';
import { checkCrds } from '../../../src/cli/doctor/crds.js';
import { checkPermissions } from '../../../src/cli/doctor/permissions.js';
import { checkGroups, checkPriorities } from '../../../src/cli/doctor/queue.js';
import { findDependants } from '../../../src/cli/doctor/uninstall.js';
import { claim, group, namespace } from '../../../src/sandbox/builders.js';
import { kindOf } from '../../../src/sandbox/create.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

function serverWith(...objects) {
  const server = new ApiServer(new VirtualClock());
  for (const object of objects) server.seed(kindOf(object), object);
  return server;
}

const lines = (findings) => findings.map(({ status, message }) => `${status}: ${message}`).join('\n');

test('a missing CRD of groups is a warning, and no fault of the others', async () => {
  const server = serverWith();
  for (const crd of gpuCrds().map((text) => parse(text)))
    if (crd.spec.names.kind !== GPU_CLAIM_GROUPS.kind) server.seed(CRDS, crd);
  server.unserve(GPU_CLAIM_GROUPS);
  expect(lines(await checkCrds(server.client()))).toMatch(/^ok/);
  expect(lines(await checkGroups(server.client()))).toMatch(/^warning: no group can be ordered/);
});

test.each([
  ['Bound', 'ok: 1 group, none Degraded'],
  ['Degraded', 'warning: these groups are Degraded: default/g'],
])('a group that is %s', async (phase, expected) => {
  const status = { phase, allocation: { count: 1 }, members: [] };
  expect(lines(await checkGroups(serverWith({ ...group('g', 2), status }).client()))).toBe(expected);
});

test.each([
  ['-10', /^ok/],
  ['high', /^warning: .* counts as 0, on a$/],
])('the priority %s', async (text, expected) => {
  const annotated = {
    ...namespace('a'),
    metadata: { name: 'a', annotations: { [ANNOTATION.priority]: text } },
  };
  expect(lines(await checkPriorities(serverWith(annotated).client()))).toMatch(expected);
});

test('the roles of an earlier release lack the permissions for groups', async () => {
  const create = async (_kind, { spec }) => ({
    status: { allowed: spec.resourceAttributes.resource !== 'gpuclaimgroups' },
  });
  const installation = { namespace: 'ours', serviceAccount: 'us', flag: () => [] };
  expect(lines(await checkPermissions({ create }, installation))).toMatch(
    /^fault: .* watch gpuclaimgroups, patch gpuclaimgroups\/status$/,
  );
});

test('uninstalling names a group once, and frees each member', async () => {
  const meta = { labels: { [LABEL.group]: 'g' }, finalizers: [FINALIZER.claim] };
  const [groups, finalizers] = await findDependants(
    serverWith(claim('g-0', 1, meta), claim('g-1', 1, meta)).client(),
    0,
  );
  expect(groups.steps).toEqual([
    { note: expect.stringContaining('GPUClaimGroup default/g will be scheduled one by one') },
  ]);
  expect(finalizers.steps.map(({ command }) => command[2])).toEqual(['g-0', 'g-1']);
});

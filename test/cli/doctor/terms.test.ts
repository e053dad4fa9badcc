import { expect, test } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../../src/api/keys.js';
import { GPU_CLAIMS, PODS } from '../../../src/api/kinds.js';
import { checkLending } from '../../../src/cli/doctor/lending.js';
import { checkPermissions } from '../../../src/cli/doctor/permissions.js';
import { checkTerms } from '../../../src/cli/doctor/terms.js';
import { claim, gpuClass, namespace, pod } from '../../../src/sandbox/builders.js';
import { kindOf } from '../../../src/sandbox/create.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

const TIME = '2031-01-01T00:00:00Z';
const trial = (text) => ({
  ...namespace('trial'),
  metadata: { name: 'trial', annotations: { [ANNOTATION.accessUntil]: text } },
});
const installation = (flags = {}) => ({
  namespace: 'ours',
  serviceAccount: 'us',
  flag: (name) => (name in flags ? [flags[name]] : []),
});

/** Our ServiceAccount may do anything, but for a pod's status unless it `evicts`. */
function cluster(evicts: boolean, ...objects) {
  const server = new ApiServer(new VirtualClock());
  for (const each of [gpuClass(), claim('plain'), ...objects]) server.seed(kindOf(each), each);
  const client = server.client();
  const api = {
    list: (kind, options) => client.list(kind, options),
    create: async (_kind, { spec: { resourceAttributes: asked } }) => ({
      status: { allowed: evicts || asked.resource !== 'pods' || asked.subresource !== 'status' },
    }),
  };
  return { server, api };
}

const lines = (findings) => findings.map(({ status, message }) => `${status}: ${message}`).join('\n');

test.each([
  [false, claim('a'), /^ok: nothing has an end$/],
  [false, claim('a', 1, { duration: '1h' }), /^fault: .* cannot end the claims default\/a$/],
  [false, { ...claim('a', 1, { endsAt: TIME }), status: { phase: 'Expired' } }, /^ok: nothing/],
  [false, trial(TIME), /^fault: .* the namespaces trial$/],
  [false, gpuClass('a', { booking: { maxAdvance: '1h' } }), /^warning: .* the classes a$/],
  [true, claim('a', 1, { duration: '1h' }), /^ok: gpu-ledger may stop/],
  [true, trial('Friday'), /^warning: .* is not a time.* on trial$/],
])('case %#, where we may evict: %s', async (evicts, object, expected) => {
  expect(lines(await checkTerms(cluster(evicts, object).api, installation()))).toMatch(expected);
});

test.each([
  [undefined, /^warning: these pods name no claim.*: default\/old$/],
  [['a'], /^ok/],
])('a pod that a claim with an end covers, and that names %j', async (claims, expected) => {
  const { server, api } = cluster(true);
  const { metadata } = server.seed(PODS, pod('old', { gpus: 1, claims, spec: { nodeName: 'n1' } }));
  const status = { phase: 'Attached', nodeName: 'n1', attachedTo: { pod: 'old', podUID: metadata.uid } };
  server.seed(GPU_CLAIMS, { ...claim('a', 1, { endsAt: TIME }), status });
  expect(lines(await checkTerms(api, installation()))).toMatch(expected);
});

test.each([
  [{}, /^ok/],
  [{ evictions: 'true' }, /^fault: .* may not patch pods\/status$/],
  [{ evictions: 'true', mode: 'observe' }, /^ok/],
])('the permissions to evict are needed with the flags %j', async (flags, expected) => {
  expect(lines(await checkPermissions(cluster(false).api, installation(flags)))).toMatch(expected);
});

const lender = gpuClass('a', { lending: {} });
const batch = namespace('batch', { [LABEL.mayBorrow]: 'true' });

test.each([
  [false, [], {}, /^ok: no class lends$/],
  [true, [lender, batch], {}, /^ok: .* take back .* a$/],
  [false, [lender, batch], {}, /^fault: .* may not evict .* a$/],
  [false, [lender, batch], { mode: 'observe' }, /^skipped/],
  [true, [lender], {}, /^warning: no namespace may borrow/],
  [true, [lender, batch], { 'admission-gate': 'true' }, /^warning: .* the gate alone.* a$/],
  [true, [lender, batch], { 'admission-gate': 'true', 'route-to-scheduler': 'ours' }, /^ok/],
])('lending, case %#', async (evicts, objects, flags, expected) => {
  expect(lines(await checkLending(cluster(evicts, ...objects).api, installation(flags)))).toMatch(expected);
});

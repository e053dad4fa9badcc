import { once } from 'node:events';
import { afterEach, expect, jest, test } from '@jest/globals';
import express from 'express';
import { judgesOf } from '../../src/admission/judges.js';
import { rulesOf } from '../../src/admission/rules.js';
import { admissionRouter } from '../../src/admission/router.js';
import { LABEL } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS } from '../../src/api/kinds.js';
import { memberClaim } from '../../src/api/member-claim.js';
import { claimView, classView } from '../../src/api/views/claim.js';
import { groupView } from '../../src/api/views/group.js';
import { nodeView } from '../../src/api/views/node.js';
import { ApiError } from '../../src/kube/api.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { claim, gpuClass, group, node, pod, template, vmi } from '../../src/sandbox/builders.js';
import { createAll } from '../../src/sandbox/create.js';
import { reviewReader } from '../../src/server/bodies.js';
import { DEFAULT_SETTINGS as settings } from '../../policy/model/settings.js';
import { ApiServer } from '../support/api/server.js';
import { VirtualClock } from '../support/clock.js';
import { emptyCluster } from '../support/cluster.js';
import { patched } from './given.js';

let listener;
afterEach(() => void listener.close().closeAllConnections());

/** No watch feeds the ledger, so it lags behind whatever a test creates. */
async function given({ isTrusted = true, reachable = true } = {}) {
  const clock = new VirtualClock();
  const down = () => Promise.reject(new ApiError(403, 'Forbidden', 'not now'));
  const api = reachable ? new ApiServer(clock).client('us') : { get: down, list: down };
  const { ledger, cluster } = emptyCluster();
  const core = { cluster, freshness: { isTrusted } };
  const router = admissionRouter({ api, log: silentLog, core, settings, flags: {}, read: reviewReader() });
  listener = express().use(router).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const post = (path, body) =>
    fetch(`http://127.0.0.1:${listener.address().port}/admission/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
  const ask = (path, object) =>
    post(path, JSON.stringify({ request: { uid: 'u', namespace: 'default', object } }));
  const review = async (path, object) => (await (await ask(path, object)).json()).response;
  const cacheClass = () => ledger.put('classes', 'l40s', classView(gpuClass(), 0));
  return { api, ledger, post, ask, review, cacheClass };
}

test('a VMI whose claim the ledger has yet to see is admitted', async () => {
  const { api, review } = await given();
  await createAll(api, gpuClass(), claim('train', 2));
  const { uid, allowed, patch } = await review('vmis', vmi('vm', { claims: ['train'] }));
  expect([uid, allowed, JSON.parse(atob(patch))[0].value.length]).toEqual(['u', true, 2]);
});

test.each([
  ['Attached', 2],
  ['Booked', 2],
  ['Pending', 4],
])('a VMI gets the devices that its claim is granted, or else asks for: %s', async (phase, devices) => {
  const { api, review } = await given();
  await createAll(api, gpuClass(), claim('train', 4));
  const status = { phase, nodeName: 'n1', allocation: { count: 2 } };
  await api.patch(GPU_CLAIMS, claim('train').metadata, { status }, 'status');
  const { patch } = await review('vmis', vmi('vm', { claims: ['train'] }));
  expect(JSON.parse(atob(patch))[0].value).toHaveLength(devices);
});

test('an order whose class the ledger has yet to see gets no warning', async () => {
  const { api, review } = await given();
  expect((await review('claims', claim('a'))).warnings).toEqual([expect.stringContaining('ClassNotFound')]);
  await createAll(api, gpuClass());
  expect((await review('claims', claim('a'))).warnings).toEqual([]);
});

test('an adoption is not told that there is no room', async () => {
  const { review, cacheClass } = await given();
  cacheClass();
  const annotations = { 'gpu.cozystack.io/adopt': 'vmi/vm' };
  expect((await review('claims', claim('a'))).warnings).toEqual([expect.stringContaining('Capacity')]);
  expect((await review('claims', claim('a', 1, { annotations }))).warnings).toEqual([]);
});

test.each([
  ['fits', group('a', 2, 4), []],
  ['is larger than the fleet', group('a', 3, 4), [/^this group will wait \(Capacity\): It is larger/]],
  ['has a key that no node has', group('a', 1, 1, { topologyKey: 'rack' }), [/has the label rack/]],
  ["needs another claim's name", group('taken', 2), [/\(NameTaken\): GPUClaim taken-1 /]],
  ['has ended', group('a', 1, 1, { endsAt: '1970-01-01T00:00:00Z' }), [/will hold nothing/]],
  ['has more members than the CRD allows', group('a', 2 ** 31), []],
])('the warnings for a group that %s', async (_name, object, expected) => {
  const { ledger, review, cacheClass } = await given();
  cacheClass();
  ledger.put('nodes', 'n1', nodeView(node('n1', 8)));
  ledger.put('claims', 'default/taken-1', claimView(claim('taken-1', 9), 0));
  expect((await review('groups', object)).warnings).toEqual(expected.map(expect.stringMatching));
});

test('a member is not judged as an order of its own', async () => {
  const { review } = await given({ reachable: false });
  expect((await review('claims', memberClaim(groupView(group('a', 2), 0), 'a-0'))).warnings).toEqual([]);
});

const ENDING = { duration: '1h' };

test.each([
  ['a member of a group with no end', {}, 'a-0', ['member', 'group'], undefined],
  ['a member of a group with an end', ENDING, 'a-0', ['member', 'group'], '300'],
  ['one that the ledger has seen before its group', ENDING, 'a-0', ['member'], '300'],
  ['one that the ledger has yet to see', ENDING, 'a-0', [], '300'],
  ['one that has yet to be made', ENDING, 'a-1', ['group'], '300'],
  ['one that has yet to be made, of a group that the ledger has yet to see', ENDING, 'a-1', [], '300'],
  ["a claim that only has a member's name", ENDING, 'a-2', ['group'], undefined],
  ['a claim beyond the last member', ENDING, 'a-3', ['group'], undefined],
])('the longest grace of a pod that names %s', async (_name, dates, name, seen, expected) => {
  const { api, ledger, review, cacheClass } = await given();
  cacheClass();
  const stored = groupView(await api.create(GPU_CLAIM_GROUPS, group('a', 3, 1, dates)), 0);
  const member = await api.create(GPU_CLAIMS, memberClaim(stored, 'a-0'));
  await createAll(api, gpuClass(), claim('a-2'));
  ledger.put('claims', 'default/a-2', claimView(claim('a-2'), 0));
  if (seen.includes('group')) ledger.put('groups', stored.key, stored);
  if (seen.includes('member')) ledger.put('claims', 'default/a-0', claimView(member, 0));

  const consumer = pod('p', { gpus: 1, claims: [name] });
  const { patch = btoa('[]'), warnings } = await review('pods', consumer);
  const { labels } = patched(consumer, { patch: JSON.parse(atob(patch)) }).metadata;
  expect(labels?.[LABEL.maxGrace]).toBe(expected);
  expect(warnings).toHaveLength(name === 'a-3' ? 1 : 0);
});

test.each([
  ['answers alone while it is trusted', true, 200],
  ['is not believed otherwise, and a failed read is an error, not a verdict', false, 500],
])('the ledger %s', async (_name, isTrusted, status) => {
  const { ask, cacheClass } = await given({ isTrusted, reachable: false });
  cacheClass();
  expect((await ask('vmis', vmi('vm', { claims: [template()] }))).status).toBe(status);
});

test.each([
  ['is not JSON', '{', 400],
  ['is no review', '{"request":{"uid":"u"}}', 400],
  ['is too large', `"${'x'.repeat(4 * 2 ** 20)}"`, 413],
])('a body that %s is turned away', async (_name, body, status) => {
  const response = await (await given()).post('pods', body);
  expect([response.status, await response.json()]).toEqual([status, { error: expect.any(String) }]);
});

test('only eight reviews read from the API server at one time', async () => {
  let answer;
  const page = new Promise((resolve) => (answer = resolve));
  const list = jest.fn(() => page);
  const { vmClaims } = judgesOf({ list }, { cluster: { now: () => 0 } }, rulesOf(settings, {}));
  const reviews = Array.from({ length: 20 }, () => vmClaims(vmi('vm'), 'default'));
  await new Promise(setImmediate);
  expect(list).toHaveBeenCalledTimes(8);
  answer({ items: [] });
  expect(await Promise.all(reviews)).toEqual(Array(20).fill({}));
});

// What the chart's policy lets our ServiceAccount do to a node, as the real API server evaluates it.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { ANNOTATION, RECLAIMING_TAINT as OURS } from '../../src/api/keys.js';
import { node } from '../../src/sandbox/builders.js';
import { attempt } from './support/attempt.js';
import { eventually, useCluster } from './support/cluster.js';
import { Release } from './support/release.js';

const THEIRS = { key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' };
const TIMED = { key: 'example.com/failing', effect: 'NoExecute', timeAdded: '2020-01-01T00:00:00Z' };
const NODES = {
  bare: {},
  tainted: { taints: [THEIRS, TIMED], unschedulable: true, podCIDR: '10.1.0.0/24' },
  reclaiming: { taints: [OURS] },
  both: { taints: [THEIRS, OURS, TIMED] },
};
const [ADMITTED, NO_TAINT, NO_CHANGE] = [/^admitted$/, /may change no taint/, /may change only/];
const taints = (...list) => ({ spec: { taints: list.length > 0 ? list : null } });

const cluster = useCluster({ crds: [] });
let release: Release;
let token: string;

const outcome = async (name, patch) => (await attempt(cluster, node(name, 4), { token, patch })).outcome;

beforeAll(async () => {
  release = await Release.on(cluster);
  await cluster.create(...Object.entries(NODES).map(([name, spec]) => ({ ...node(name, 4), spec })));
});

describe.each([false, true])('with evictions: %s', (evictions) => {
  const adding = evictions ? ADMITTED : NO_TAINT;

  beforeAll(async () => {
    await release.apply({ gpuResources: ['nvidia.com/L40S'], evictions });
    token = await release.token('gpu-ledger');
    // The API server takes up a policy in its own time.
    await eventually(async () => expect(await outcome('bare', taints(OURS))).toMatch(adding));
  });

  test.each<[string, keyof typeof NODES, object, RegExp]>([
    ['adding our taint beside others', 'tainted', taints(THEIRS, TIMED, OURS), adding],
    ['removing our taint', 'reclaiming', taints(), ADMITTED],
    ['removing our taint from among others', 'both', taints(THEIRS, TIMED), ADMITTED],
    ['the guard', 'bare', { metadata: { annotations: { [ANNOTATION.scaleDownGuard]: 'true' } } }, ADMITTED],
    [
      'the guard beside our taint',
      'both',
      { metadata: { annotations: { [ANNOTATION.scaleDownDisabled]: 'true' } } },
      ADMITTED,
    ],
    ['adding our key as NoExecute', 'bare', taints({ ...OURS, effect: 'NoExecute' }), NO_TAINT],
    ['turning our taint into NoExecute', 'reclaiming', taints({ ...OURS, effect: 'NoExecute' }), NO_TAINT],
    ['adding another taint', 'bare', taints(THEIRS), NO_TAINT],
    ['adding another taint with ours', 'bare', taints(OURS, THEIRS), NO_TAINT],
    ['removing another taint', 'tainted', taints(THEIRS), NO_TAINT],
    ['removing every taint', 'both', taints(), NO_TAINT],
    ["another taint's value", 'tainted', taints({ ...THEIRS, value: 'absent' }, TIMED), NO_TAINT],
    ['cordoning', 'bare', { spec: { unschedulable: true } }, NO_CHANGE],
    ['uncordoning', 'tainted', { spec: { unschedulable: null } }, NO_CHANGE],
    ['cordoning as our taint goes', 'reclaiming', { spec: { taints: null, unschedulable: true } }, NO_CHANGE],
    ['a provider ID', 'bare', { spec: { providerID: 'example://1' } }, NO_CHANGE],
    ['a label', 'bare', { metadata: { labels: { a: 'b' } } }, NO_CHANGE],
    ['another annotation', 'bare', { metadata: { annotations: { a: 'b' } } }, NO_CHANGE],
    ['a finalizer', 'bare', { metadata: { finalizers: ['example.com/a'] } }, NO_CHANGE],
  ])('%s', async (_what, name, patch, expected) => {
    expect(await outcome(name, patch)).toMatch(expected);
  });
});

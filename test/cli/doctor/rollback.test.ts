import { expect, test } from '@jest/globals';
import { ANNOTATION, LABEL, RECLAIMING_TAINT } from '../../../src/api/keys.js';
import { checkRollback } from '../../../src/cli/doctor/rollback.js';
import { claim, gpuClass, namespace, node, pod } from '../../../src/sandbox/builders.js';
import { kindOf } from '../../../src/sandbox/create.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

const granted = { phase: 'Bound', nodeName: 'n1', allocation: { count: 1, resources: { cpu: '2' } } };
const TIME = '2031-01-01T00:00:00Z';
const held = (allocation, phase = 'Bound') => ({ phase, nodeName: 'n1', allocation });

test.each([
  [gpuClass('a', { booking: { maxAdvance: '1h' } }), /booking rules of a$/],
  [{ ...claim('a', 1, { startsAt: TIME }), status: held({ count: 1 }, 'Booked') }, /the start.* default\/a$/],
  [{ ...claim('a', 1, { endsAt: TIME }), status: { phase: 'Expired' } }, /Expired claims default\/a$/],
  [claim('a', 1, { duration: '1h' }), /never end default\/a$/],
  [{ ...claim('a'), status: held({ count: 1, until: TIME }) }, /never end default\/a$/],
  [{ ...claim('a', 4), status: held({ count: 2 }) }, /not granted.* default\/a$/],
  [{ ...claim('a', 4), status: held({ count: 4, resizedAt: TIME }) }, /resized claims default\/a$/],
  [
    { ...namespace('a'), metadata: { name: 'a', annotations: { [ANNOTATION.accessUntil]: TIME } } },
    /access-until on a$/,
  ],
  [gpuClass('a', { perUnit: { cpu: '2' } }), /ignore perUnit .* of a$/],
  [{ ...claim('a'), status: granted }, /not hold the share of default\/a$/],
  [claim('a', 1, { nodeSelector: { rack: 'r1' } }), /ignore the nodeSelector of default\/a$/],
  [claim('a', 1, { annotations: { [ANNOTATION.vm]: 'one' } }), /gpu.cozystack.io\/vm on default\/a$/],
  [claim('g-0', 1, { labels: { [LABEL.group]: 'g' } }), /members of groups default\/g-0$/],
  [gpuClass('a', { reserveAfter: '10m' }), /reserveAfter of a$/],
  [
    { ...namespace('a'), metadata: { name: 'a', annotations: { [ANNOTATION.priority]: '1' } } },
    /priority on a$/,
  ],
  [gpuClass('a', { lending: {} }), /ignore the lending of a$/],
  [
    pod('b', { gpus: 1, annotations: { [ANNOTATION.borrow]: 'true' }, spec: { nodeName: 'n1' } }),
    /never evict.* the borrowers default\/b$/,
  ],
  [node('a', 1, { taints: [RECLAIMING_TAINT] }), /leave the taint .* on a$/],
])('what the last release would not honour is listed, and nothing else: %#', async (object, message) => {
  const server = new ApiServer(new VirtualClock());
  for (const each of [gpuClass(), claim('plain'), node('n1', 1), object]) server.seed(kindOf(each), each);
  expect(await checkRollback(server.client())).toEqual([
    { status: 'ok', message: expect.stringMatching(message) },
  ]);
});

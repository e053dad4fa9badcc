import { expect, test } from '@jest/globals';
import { ANNOTATION, RECLAIMING_TAINT } from '../../../src/api/keys.js';
import { checkRollback } from '../../../src/cli/doctor/rollback.js';
import { claim, gpuClass, node } from '../../../src/sandbox/builders.js';
import { kindOf } from '../../../src/sandbox/create.js';
import { ApiServer } from '../../support/api/server.js';
import { VirtualClock } from '../../support/clock.js';

const granted = { phase: 'Bound', nodeName: 'n1', allocation: { count: 1, resources: { cpu: '2' } } };

test.each([
  [gpuClass('a', { perUnit: { cpu: '2' } }), /ignore perUnit .* of a$/],
  [{ ...claim('a'), status: granted }, /not hold the share of default\/a$/],
  [claim('a', 1, { nodeSelector: { rack: 'r1' } }), /ignore the nodeSelector of default\/a$/],
  [claim('a', 1, { annotations: { [ANNOTATION.vm]: 'one' } }), /gpu.cozystack.io\/vm on default\/a$/],
  [node('a', 1, { taints: [RECLAIMING_TAINT] }), /leave the taint .* on a$/],
])('what the last release would not honour is listed, and nothing else: %#', async (object, message) => {
  const server = new ApiServer(new VirtualClock());
  for (const each of [gpuClass(), claim('plain'), node('n1', 1), object]) server.seed(kindOf(each), each);
  expect(await checkRollback(server.client())).toEqual([
    { status: 'ok', message: expect.stringMatching(message) },
  ]);
});

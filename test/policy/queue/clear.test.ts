import { expect, test } from '@jest/globals';
import { moveOffEarmark } from '../../../policy/queue/clear.js';
import { rawPod } from '../../cases/consumers.js';
import { claim, node } from '../../cases/things.js';
import { earmarking, given, reserved, settings } from '../given.js';
import { idle } from '../requests.js';

const earmark = earmarking('n1', 2);

test.each([
  ['to a node with room', [earmark], 'n2'],
  ['not without an earmark', [], undefined],
  ['not while there is no room', [earmark, rawPod('p').runningOn('n2')], undefined],
  ['not while another is leaving', [earmark, node('n3', 1), reserved('n3', ['b'])], undefined],
  ['not without compaction', [earmark, settings({ compaction: false })], undefined],
])('an idle hold leaves %s', (_, parts, to) => {
  const world = given(
    node('n1', 2),
    node('n2', 1),
    claim('a').on('n1'),
    claim('b').on('n1'),
    claim('holder', 2),
    parts,
  );
  expect(moveOffEarmark(world.cluster, idle('holder')(world))?.node).toBe(to);
});

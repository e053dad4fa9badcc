import { expect, test } from '@jest/globals';
import { statusPatch } from '../../src/api/claim-status.js';
import { intervalsPatch } from '../../src/api/intervals.js';
import { claimView } from '../../src/api/views/claim.js';
import { timestamp } from '../../src/runtime/clock.js';
import { claim } from '../../src/sandbox/builders.js';
import { mergePatch } from '../support/api/json.js';

/** The second changes between the making of the patch and that of its intervals. */
function written(object, hold, second) {
  const view = claimView(object, 0);
  const { status } = statusPatch(view, { hold }, second * 1000 + 999, true)!;
  const intervals = intervalsPatch({ now: () => (second + 1) * 1000 }, view, status);
  return mergePatch(object, { status: { ...status, ...intervals } });
}

test.each(['Lost', 'Pending'])(
  'intervals have the times that their write carries, until it is %s',
  (phase) => {
    const order = mergePatch(claim('a', 1), { metadata: { uid: 'u' } });
    const bound = written(order, { on: 'n1' }, 10);
    const { status } = written(written(bound, { on: 'n2' }, 20), phase, 30);
    expect(bound.status).toMatchObject({
      heldSince: timestamp(10_000),
      intervals: [{ start: timestamp(10_000) }],
    });
    expect(status.intervals).toMatchObject([{ start: timestamp(20_000), end: timestamp(30_000) }]);
  },
);

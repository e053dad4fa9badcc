import { inUse } from '../../policy/claim/lifecycle.js';
import { isUnderWay } from '../../policy/claim/sets.js';
import { gpuUnits } from '../../policy/model/cluster.js';
import { type Claim, heldOn, type Pod } from '../../policy/model/objects.js';
import { isEmpty } from '../../policy/model/units.js';
import { within } from '../runtime/clock.js';
import type { Context } from './context.js';
import { LONGEST_REQUEST_MS } from './writer.js';
import { bumpVersion } from './writes.js';

/**
 * Changes every object on which a late write of the previous leader could give out units, or take a template
 * claim's back, and takes in the result. The ledger must have been filled by lists that began in this term.
 */
export async function fence({ cluster, runtime: { clock }, writer }: Context): Promise<void> {
  const isWaiting = (pod: Pod): boolean =>
    pod.node === undefined &&
    !pod.finished &&
    (pod.claimRefs !== undefined || pod.gated || !isEmpty(gpuUnits(cluster, pod)));
  const isUnsettled = (claim: Claim): boolean =>
    heldOn(claim) === undefined ||
    claim.move !== undefined ||
    isUnderWay(cluster, [claim]) ||
    (claim.isTemplate && !inUse(cluster, claim));
  const writes = [
    ...[...cluster.objects.pods.values()].filter(isWaiting).map((pod) => bumpVersion('fence', 'pods', pod)),
    ...[...cluster.objects.claims.values()]
      .filter(isUnsettled)
      .map((claim) => bumpVersion('fence', 'claims', claim)),
  ];
  const deadline = clock.monotonic() + LONGEST_REQUEST_MS;
  const isWanted = (): boolean => clock.monotonic() < deadline;
  await within(
    clock,
    LONGEST_REQUEST_MS,
    Promise.all(writes.map((write) => writer.send(write, { isWanted }))),
  );
}

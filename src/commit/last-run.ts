// When a write of a claim's status also stores its last run.
import { isDeepStrictEqual } from 'node:util';
import { consumerAt } from '../../policy/claim/consumers.js';
import { lastRunOf } from '../../policy/claim/last-run.js';
import type { Claim, LastRun } from '../../policy/model/claim.js';
import { type Cluster, podByUid } from '../../policy/model/cluster.js';
import type { StatusChange } from '../api/claim-status.js';

/** It goes with the attachment. But a pod that has to wait may never start, so its run waits too. */
export function runToRecord(cluster: Cluster, claim: Claim, change: StatusChange): LastRun | undefined {
  const { attachedTo, waiting, allocate } = change;
  if (claim.isTemplate) return undefined;
  if (attachedTo && attachedTo.podUid !== claim.attachedTo?.podUid)
    return waiting ? undefined : lastRunOf(cluster, claim.namespace, attachedTo);
  const isBound = podByUid(cluster, claim.attachedTo?.podUid)?.node !== undefined;
  const canStart = isBound || (waiting === null && attachedTo !== null);
  // A CRD that stores no allocation would drop this too.
  return canStart && (claim.hasAllocation || allocate) ? unrecordedRun(cluster, claim) : undefined;
}

/** That of a pod which had to wait, has been resized, or was started under an earlier release. */
function unrecordedRun(cluster: Cluster, { namespace, attachedTo, lastRun }: Claim): LastRun | undefined {
  if (!attachedTo) return undefined;
  const run = consumerAt(cluster, namespace, attachedTo) && lastRunOf(cluster, namespace, attachedTo);
  if (!run || !lastRun || !isDeepStrictEqual(limitsOf(run), limitsOf(lastRun))) return run;
  // The stored digest stays, as the template may have been edited since the pod was made from it.
  return isDeepStrictEqual(run.requests, lastRun.requests)
    ? undefined
    : { ...lastRun, requests: run.requests };
}

function limitsOf({ consumer, rules, volumes, incomplete }: LastRun): unknown {
  return [consumer, rules, volumes, incomplete];
}

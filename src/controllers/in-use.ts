// Claims whose consumer has started: they never move, but their node can be lost and can come back.
import { readopt } from '../../policy/claim/adoption.js';
import { lostClaims } from '../../policy/claim/health.js';
import { coveredPod, inUse, isOnlyPinned } from '../../policy/claim/lifecycle.js';
import { attachedWith } from '../../policy/claim/sets.js';
import type { Claim } from '../../policy/model/claim.js';
import { ON, schedulerWait, wait } from '../../policy/model/wait.js';
import type { Effect } from '../commit/executor.js';
import type { Controllers } from './context.js';
import { updateOrMarkLost, updateStatus } from './status.js';

const NODE_LOST = wait(
  'Capacity',
  'Its node cannot serve it. It is rebound when its consumer stops, or when the node recovers.',
);

export function reconcileInUse({ cluster }: Controllers, claim: Claim): Effect[] {
  const claims = attachedWith(cluster, claim).filter(
    (other) => other.phase !== 'Expired' && other.node === claim.node && inUse(cluster, other),
  );
  const pod = coveredPod(cluster, claim);
  const waiting = schedulerWait(pod) ?? null;
  // We delete such a VMI unless we only observe, and its set then moves without having been Lost.
  if (cluster.settings.mode === 'enforce' && isOnlyPinned(cluster, claim))
    return updateStatus(cluster, claims, ({ phase }) => (phase === 'Lost' ? {} : { waiting }));
  const adoption = pod && readopt(cluster, claims, pod);
  if (adoption?.assignment) return [{ do: 'commit', plan: { assignment: adoption.assignment, moves: [] } }];
  const hints = claim.phase === 'Lost' ? [ON.node(claim.node ?? ''), ...(adoption?.retryOn ?? [])] : [];
  if (adoption && !adoption.wait) return hints;
  const isLost = lostClaims(cluster, claims).length > 0;
  return [
    ...hints,
    ...updateOrMarkLost(cluster, claims, ({ phase }) => ({
      waiting: isLost || phase === 'Lost' ? NODE_LOST : waiting,
    })),
  ];
}

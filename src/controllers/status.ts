// The updates of a claim's status that place nothing.
import { lostClaims } from '../../policy/claim/health.js';
import { isUnderWay } from '../../policy/claim/sets.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { StatusChange } from '../api/claim-status.js';
import type { Effect } from '../commit/executor.js';
import { patchStatus } from '../commit/writes.js';

type Change = (claim: Claim) => StatusChange;

/** Writes the first change that says something new. The set is then reconciled again, which decides the next. */
export function updateStatus(cluster: Cluster, claims: readonly Claim[], change: Change): Effect[] {
  if (isUnderWay(cluster, claims)) return [];
  for (const claim of claims) {
    const write = patchStatus(cluster, claim, change(claim));
    if (write) return [{ do: 'write', write }];
  }
  return [];
}

/** The same for a set that has nowhere to go: those of its claims that cannot stay are also marked Lost. */
export function updateOrMarkLost(cluster: Cluster, claims: readonly Claim[], change: Change): Effect[] {
  const lost = lostClaims(cluster, claims);
  return updateStatus(cluster, [...claims.filter((claim) => !lost.includes(claim)), ...lost], (claim) =>
    lost.includes(claim) ? { ...change(claim), hold: 'Lost' } : change(claim),
  );
}

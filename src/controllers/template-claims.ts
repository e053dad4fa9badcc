import { uncovered } from '../../policy/claim/adoption.js';
import { consumerSet } from '../../policy/claim/attachment.js';
import { type Cluster, resourceOf } from '../../policy/model/cluster.js';
import type { Consumer, Pod } from '../../policy/model/consumer.js';
import type { Member } from '../../policy/model/request.js';
import type { Effect } from '../commit/executor.js';
import { createTemplateClaim } from '../commit/writes.js';

/** Creates the first member that is missing. The consumer is reconciled again afterwards. */
export function createMissing(
  { objects }: Cluster,
  consumer: Consumer,
  members: readonly Member[],
): Effect[] {
  const missing = members.find(({ name }) => !objects.claims.get(`${consumer.namespace}/${name}`));
  return missing ? [{ do: 'write', write: createTemplateClaim(consumer, missing) }] : [];
}

/** Template claims are left out of backups, so a restored pod may run without them. */
export function recreateMissing(cluster: Cluster, consumer: Consumer, pod: Pod | undefined): Effect[] {
  if (!pod || pod.deleting || !consumer.claimRefs?.some(({ template }) => template)) return [];
  const raw = uncovered(cluster, pod);
  const needed = consumerSet(cluster, consumer).members.filter(
    (member) => (resourceOf(cluster, member) ?? '') in raw,
  );
  return createMissing(cluster, consumer, needed);
}

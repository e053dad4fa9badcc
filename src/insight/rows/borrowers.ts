import { overstaysAt } from '../../../policy/lending/victims.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Pod } from '../../../policy/model/consumer.js';
import type { BorrowerRow } from '../report.js';
import { kept, type Steps } from '../steps.js';
import { podRows, timeOf } from './tenants.js';

/** A row for each kind of GPU that the pod runs on as a loan. */
export function borrowerRows(cluster: Cluster, pod: Pod): BorrowerRow[] {
  if (!pod.borrows || pod.node === undefined) return [];
  const leaving = { stopsBy: timeOf(pod.deletion?.deadline), overdue: cluster.now() >= overstaysAt(pod) };
  return podRows(cluster, pod, 'borrowed').map((row) => ({ ...row, ...leaving }));
}

export function overdueBorrowers(cluster: Cluster): Steps<Pod[]> {
  return kept(cluster.objects.pods.values(), (pod) =>
    borrowerRows(cluster, pod).some(({ overdue }) => overdue),
  );
}

import { GPU_CLAIMS } from '../../api/kinds.js';
import { listIfServed } from '../cluster/lists.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import { holderOf, LEASES } from '../../kube/lease-record.js';
import { keyOf } from '../../kube/objects.js';
import { fault, type Finding, skipped, unless } from './finding.js';
import type { Installation } from '../cluster/installation.js';

/** The Lease's times are from the leader's clock, and `now` from the operator's. */
const CLOCK_SKEW_MS = 30_000;
const ANSWER_MS = 60_000;

export async function checkLeader(
  api: KubeApi,
  now: number,
  installation?: Installation,
): Promise<Finding[]> {
  if (!installation?.lease) return checkAnswers(api, now);
  const { name, namespace, lease: ref } = installation;
  const lease = await unlessMissing(api.get(LEASES, ref));
  const holder = holderOf(lease)?.identity;
  const { renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  const fix = `GPU pods wait until a replica leads. See: kubectl -n ${namespace} logs deployment/${name}`;
  if (!holder) return [fault(`nobody holds the Lease ${keyOf(ref)}`, fix)];
  const held = now < Date.parse(renewTime) + 1000 * leaseDurationSeconds + CLOCK_SKEW_MS;
  const expired = fault(`${holder} last renewed the Lease ${keyOf(ref)} at ${renewTime}`, fix);
  return unless(held ? [] : [expired], `${holder} leads`);
}

/** With no Lease to read, the only sign of an outage is an order that nobody has looked at. */
async function checkAnswers(api: KubeApi, now: number): Promise<Finding[]> {
  const ignored = (await listIfServed(api, GPU_CLAIMS))
    .filter(
      ({ metadata, status }) => !status && now - Date.parse(metadata?.creationTimestamp ?? '') > ANSWER_MS,
    )
    .map(({ metadata }) => keyOf(metadata ?? {}));
  return ignored.length > 0
    ? [fault(`nothing has answered the claims ${some(ignored)}`, 'Start gpu-ledger serve, or read its log.')]
    : skipped('no Deployment elects a leader, and no claim is unanswered');
}

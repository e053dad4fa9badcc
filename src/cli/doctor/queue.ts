// Groups, and what orders the queue.
import { ANNOTATION } from '../../api/keys.js';
import { GPU_CLAIM_GROUPS, NAMESPACES } from '../../api/kinds.js';
import { groupView } from '../../api/views/group.js';
import { namespaceView } from '../../api/views/surroundings.js';
import { counted, some } from '../../insight/text/layout.js';
import { type KubeApi, listAll, unlessMissing } from '../../kube/api.js';
import { INSTALL_CRDS } from './crds.js';
import { type Finding, unless, warning } from './finding.js';

export async function checkGroups(api: KubeApi): Promise<Finding[]> {
  const objects = await unlessMissing(listAll(api, GPU_CLAIM_GROUPS));
  if (!objects)
    return [warning('no group can be ordered: the GPUClaimGroup CRD is not installed', INSTALL_CRDS)];
  const degraded = objects.map((object) => groupView(object, 0)).filter(({ phase }) => phase === 'Degraded');
  const problem = warning(
    `these groups are Degraded: ${some(degraded.map(({ key }) => key))}`,
    'gpu-ledger explain group/NAME says what the member needs.',
  );
  return unless(degraded.length > 0 ? [problem] : [], `${counted(objects.length, 'group')}, none Degraded`);
}

export async function checkPriorities(api: KubeApi): Promise<Finding[]> {
  const names = (await listAll(api, NAMESPACES))
    .map(namespaceView)
    .flatMap(({ name, unreadable }) => (unreadable?.priority === undefined ? [] : name));
  const problem = warning(
    `${ANNOTATION.priority} is not an integer of 32 bits, and so counts as 0, on ${some(names)}`,
    'Write it as 1000 or -10.',
  );
  return unless(names.length > 0 ? [problem] : [], 'no namespace has a priority that cannot be read');
}

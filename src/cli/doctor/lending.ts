// Whether what a class lends can be kept to idle GPUs, and taken back.
import { LABEL } from '../../api/keys.js';
import { GPU_CLASSES, NAMESPACES } from '../../api/kinds.js';
import { namespaceView } from '../../api/views/surroundings.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import type { Installation } from '../cluster/installation.js';
import { listIfServed } from '../cluster/lists.js';
import { fault, type Finding, skipped, unless, warning } from './finding.js';
import { ALLOW_EVICTIONS, mayEvict } from './permissions.js';

export async function checkLending(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  if (!installation) return skipped('no Deployment runs gpu-ledger serve');
  if (installation.flag('mode').at(-1) === 'observe') return skipped('observe mode lends nothing');
  const lenders = (await listIfServed(api, GPU_CLASSES)).flatMap(({ metadata, spec }) =>
    spec.lending ? (metadata?.name ?? []) : [],
  );
  if (lenders.length === 0) return unless([], 'no class lends');
  const list = some(lenders);
  const problems: Finding[] = [];
  if (!(await mayEvict(api, installation)))
    problems.push(
      fault(`gpu-ledger may not evict pods, so nothing is lent in the classes ${list}`, ALLOW_EVICTIONS),
    );
  // The configuration of the cluster's own scheduler is a file that we cannot read.
  if (installation.flag('admission-gate').length > 0 && installation.flag('route-to-scheduler').length === 0)
    problems.push(
      warning(
        `the gate is on and no scheduler is bundled; with the gate alone, nothing keeps a borrower to what is idle in the classes ${list}`,
        "Check that the cluster's scheduler calls the extender, or use scheduler.mode=bundled.",
      ),
    );
  if (!(await listAll(api, NAMESPACES)).some((object) => namespaceView(object).mayBorrow))
    problems.push(
      warning(`no namespace may borrow from the classes ${list}`, `Label one ${LABEL.mayBorrow}=true.`),
    );
  return unless(problems, `gpu-ledger may take back what it lends in the classes ${list}`);
}

// Whether the budgets that an operator has set really hold.
import { strayKeys } from '../../../policy/quota/status.js';
import { quotaView, tenantBudget } from '../../api/budgets.js';
import { LABEL } from '../../api/keys.js';
import { GPU_CLASSES, HELM_RELEASES, RESOURCE_QUOTAS } from '../../api/kinds.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import type { Installation } from '../cluster/installation.js';
import { listIfServed } from '../cluster/lists.js';
import { type Finding, unless, warning } from './finding.js';

export async function checkBudgets(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  const [classes, objects, releases] = await Promise.all([
    listIfServed(api, GPU_CLASSES),
    listAll(api, RESOURCE_QUOTAS),
    listIfServed(api, HELM_RELEASES, { labelSelector: `${LABEL.applicationKind}=Tenant` }),
  ]);
  const quotas = objects.flatMap((object) => quotaView(object) ?? []);
  const isClass = (name: string): boolean => classes.some(({ metadata }) => metadata?.name === name);
  const stray = quotas.flatMap((quota) =>
    strayKeys(quota, isClass).map(({ key }) => `${key} in ${quota.key}`),
  );
  const problems =
    stray.length === 0
      ? []
      : [
          warning(
            `these keys of ResourceQuotas name no GPUClass, so they limit nothing: ${some(stray)}`,
            'Spell each as kubectl get gpuclasses does.',
          ),
        ];

  const has = (flag: string): boolean => (installation?.flag(flag).length ?? 0) > 0;
  const budgeted =
    has('default-budget') ||
    has('strict-budgets') ||
    [...quotas, ...releases.map(tenantBudget)].some((budget) => Object.keys(budget?.limits ?? {}).length > 0);
  if (installation && budgeted && installation.flag('raw-gpus').at(-1) !== 'forbidden')
    problems.push(
      warning(
        'budgets count claims only, and a pod that names no claim gets any free GPU, unbilled',
        'Set the chart value rawGpus=forbidden, and list in rawGpuNamespaces those that may have such pods.',
      ),
    );
  return unless(problems, budgeted ? 'every key names a class' : 'none is set');
}

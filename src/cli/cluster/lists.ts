import { PODS } from '../../api/kinds.js';
import type { Pod } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import { type KubeApi, listAll, type Selection, unlessMissing } from '../../kube/api.js';
import type { Kind, KubeObject } from '../../kube/objects.js';

/** A kind that is not served has no objects. Any other failure is an error, never an empty list. */
export async function listIfServed<T extends KubeObject>(
  api: KubeApi,
  kind: Kind<T>,
  selection?: Selection,
): Promise<T[]> {
  return (await unlessMissing(listAll(api, kind, selection))) ?? [];
}

/** The unfinished pods with an extended resource. The others, which may be very many, go with their page. */
export async function listDevicePods(api: KubeApi, namespace?: string): Promise<Pod[]> {
  const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
  const pods: Pod[] = [];
  let next: string | undefined;
  do {
    const page = await api.list(PODS, { namespace, fieldSelector, limit: 500, continue: next });
    pods.push(...page.items.filter((pod) => Object.keys(podUnits(pod.spec)).length > 0));
    next = page.continue;
  } while (next);
  return pods;
}

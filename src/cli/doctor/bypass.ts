import { ANNOTATION } from '../../api/keys.js';
import { GPU_CLASSES } from '../../api/kinds.js';
import type { Pod } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import { listDevicePods, listIfServed } from '../cluster/lists.js';
import { some } from '../../insight/text/layout.js';
import type { KubeApi } from '../../kube/api.js';
import { keyOf } from '../../kube/objects.js';
import { fault, type Finding, skipped, unless } from './finding.js';
import type { Installation } from '../cluster/installation.js';

/** Finds GPU pods that something else placed. One bound before its class, or our last rollout, proves nothing. */
export async function checkBypass(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  if (installation?.flag('mode').at(-1) === 'observe') return skipped('observe mode reroutes no pod');
  const [classes, pods] = await Promise.all([listIfServed(api, GPU_CLASSES), listDevicePods(api)]);
  const unmarked = pods.filter((pod) => pod.spec?.nodeName && !placedByUs(pod));
  const resources = new Set(classes.map(({ spec }) => spec.source.devicePlugin.resourceName));
  const problems = [...resources].flatMap((resource) => {
    const [offered = ''] = classes
      .filter(({ spec }) => spec.source.devicePlugin.resourceName === resource)
      .map(({ metadata }) => metadata?.creationTimestamp ?? '')
      .sort();
    const since = [offered, installation?.rolledOutAt ?? ''].sort()[1] ?? '';
    const bypassing = unmarked.filter((pod) => podUnits(pod.spec)[resource] && boundAt(pod) > since);
    if (bypassing.length === 0) return [];
    const schedulers = [...new Set(bypassing.map(({ spec }) => spec?.schedulerName ?? ''))].join(', ');
    const names = bypassing.map(({ metadata }) => keyOf(metadata ?? {}));
    return fault(
      `pods got ${resource} without passing us, so its holds are not safe: ${some(names)}`,
      `Add ${resource} to the extender's managedResources in ${schedulers} (see gpu-ledger scheduler-config) ` +
        'and restart it. If it is there, these pods set spec.nodeName, which admission refuses outside admission.exemptNamespaces.',
    );
  });
  return unless(problems, 'no GPU pod has gone around us lately');
}

function placedByUs({ metadata }: Pod): boolean {
  return [ANNOTATION.boundBy, ANNOTATION.pinnedTo].some((key) => metadata?.annotations?.[key] !== undefined);
}

function boundAt({ metadata, status }: Pod): string {
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  return scheduled?.lastTransitionTime ?? metadata?.creationTimestamp ?? '';
}

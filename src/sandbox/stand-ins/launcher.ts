import { createHash } from 'node:crypto';
import { ANNOTATION, SCHEDULING_GATE } from '../../api/keys.js';
import { VMIS } from '../../api/kinds.js';
import type { Pod, PodSpec, VmiObject, VmiSpec } from '../../api/objects.js';
import type { Kind, KubeObject, ObjectMeta } from '../../kube/objects.js';

export const CREATED_BY = 'kubevirt.io/created-by';

export function ownedBy(
  { apiVersion, kind }: Kind,
  owner: KubeObject,
): NonNullable<ObjectMeta['ownerReferences']> {
  const { name = '', uid = '' } = owner.metadata ?? {};
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

function resourcesOf({ domain = {} }: VmiSpec): Record<'limits' | 'requests', Record<string, string>> {
  const limits: Record<string, string> = {};
  for (const { deviceName } of [...(domain.devices?.gpus ?? []), ...(domain.devices?.hostDevices ?? [])])
    if (deviceName) limits[deviceName] = String(Number(limits[deviceName] ?? 0) + 1);
  const { resources } = domain as { resources?: { requests?: Record<string, string> } };
  return { limits, requests: { cpu: '100m', ...resources?.requests, ...limits } };
}

/** KubeVirt adds a requirement of its own to every required term, so a launcher always has one. */
function affinityOf({ affinity }: Pick<PodSpec, 'affinity'>): NonNullable<PodSpec['affinity']> {
  const added = { key: 'node-labeller.kubevirt.io/obsolete-host-model', operator: 'DoesNotExist' };
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [
    {},
  ];
  const nodeSelectorTerms = terms.map((term) => ({
    ...term,
    matchExpressions: [...(term.matchExpressions ?? []), added],
  }));
  return {
    ...affinity,
    nodeAffinity: {
      ...affinity?.nodeAffinity,
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
    },
  };
}

function volumesOf({ volumes = [] }: VmiSpec): NonNullable<PodSpec['volumes']> {
  return volumes.flatMap(({ name, persistentVolumeClaim, dataVolume }) => {
    const claimName = persistentVolumeClaim?.claimName ?? dataVolume?.name;
    return claimName ? [{ name, persistentVolumeClaim: { claimName } }] : [];
  });
}

/** The pod that KubeVirt would create for a VMI. With `gate`, a consumer's has our gate, as after admission. */
export function launcherOf(vmi: VmiObject, gate = false): Pod {
  const { name = '', namespace = '', uid = '', labels, annotations } = vmi.metadata ?? {};
  const { spec = {} } = vmi;
  const { nodeSelector, tolerations, schedulerName, priorityClassName } = spec as VmiSpec &
    Pick<PodSpec, 'priorityClassName'>;
  const added = spec.domain?.cpu?.dedicatedCpuPlacement ? { cpumanager: 'true' } : undefined;
  // Fixed for one VMI, so that a create which is repeated after a time-out makes no second pod.
  const suffix = createHash('sha256').update(uid).digest('hex').slice(0, 5);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `virt-launcher-${name.slice(0, 43).replace(/\.$/, '')}-${suffix}`,
      namespace,
      labels: { ...labels, 'kubevirt.io': 'virt-launcher', [CREATED_BY]: uid },
      annotations: { ...annotations, 'kubevirt.io/domain': name },
      ownerReferences: ownedBy(VMIS, vmi),
    },
    spec: {
      containers: [{ name: 'compute', image: 'virt-launcher:example', resources: resourcesOf(spec) }],
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 60,
      affinity: affinityOf(spec),
      volumes: volumesOf(spec),
      ...((nodeSelector ?? added) && { nodeSelector: { ...nodeSelector, ...added } }),
      ...(tolerations && { tolerations }),
      ...(schedulerName && { schedulerName }),
      ...(priorityClassName && { priorityClassName }),
      ...(gate &&
        annotations?.[ANNOTATION.claims] !== undefined && { schedulingGates: [{ name: SCHEDULING_GATE }] }),
    },
  };
}

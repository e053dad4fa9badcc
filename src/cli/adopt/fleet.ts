import { GPU_CLAIMS, GPU_CLASSES, KUBEVIRTS, NAMESPACES, NODES, VMIS, VMS } from '../../api/kinds.js';
import type * as o from '../../api/objects.js';
import { listDevicePods, listIfServed } from '../cluster/lists.js';
import { type KubeApi, listAll } from '../../kube/api.js';

/** What runs now. Our CRDs need not be installed yet. */
export interface Fleet {
  readonly nodes: readonly o.Node[];
  readonly namespaces: readonly o.Namespace[];
  readonly pods: readonly o.Pod[];
  readonly vms: readonly o.VmObject[];
  readonly vmis: readonly o.VmiObject[];
  readonly kubevirts: readonly o.KubeVirtObject[];
  readonly classes: readonly o.GpuClassObject[];
  readonly claims: readonly o.GpuClaimObject[];
}

export async function readFleet(api: KubeApi, namespace: string | undefined): Promise<Fleet> {
  const [nodes, namespaces, pods, vms, vmis, kubevirts, classes, claims] = await Promise.all([
    listAll(api, NODES),
    listAll(api, NAMESPACES),
    listDevicePods(api, namespace),
    listIfServed(api, VMS, { namespace }),
    listIfServed(api, VMIS, { namespace }),
    listIfServed(api, KUBEVIRTS),
    listIfServed(api, GPU_CLASSES),
    listIfServed(api, GPU_CLAIMS, { namespace }),
  ]);
  if (namespace && !namespaces.some(({ metadata }) => metadata?.name === namespace))
    throw new Error(`namespace ${namespace} does not exist`);
  return { nodes, namespaces, pods, vms, vmis, kubevirts, classes, claims };
}

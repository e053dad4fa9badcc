import { GPU_CLAIMS, NODES, PODS, VMIS } from '../../api/kinds.js';
import type { GpuClaimObject, Node, Pod, VmiObject } from '../../api/objects.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import type { KubeObject } from '../../kube/objects.js';
import { type WorkloadObject, WORKLOADS } from '../../usage/kinds.js';

/** The API server's objects. The demo shows and checks these, never the ledger's own opinion. */
export interface Snapshot {
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly vmis: readonly VmiObject[];
  readonly claims: readonly GpuClaimObject[];
  readonly records: readonly WorkloadObject[];
}

export async function takeSnapshot(api: KubeApi): Promise<Snapshot> {
  const [nodes, pods, vmis, claims, records] = await Promise.all([
    listAll(api, NODES),
    listAll(api, PODS),
    listAll(api, VMIS),
    listAll(api, GPU_CLAIMS),
    listAll(api, WORKLOADS),
  ]);
  return { nodes, pods, vmis, claims, records };
}

export function named<T extends KubeObject>(objects: readonly T[], name: string): T | undefined {
  return objects.find(({ metadata }) => metadata?.name === name);
}

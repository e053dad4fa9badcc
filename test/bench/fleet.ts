// The fleet that every section uses: nodes of 8 GPUs, half of them held by claims of one GPU each.
import { FINALIZER } from '../../src/api/keys.js';
import type { GpuClaimObject, Pod } from '../../src/api/objects.js';
import { claim, pod, resourceOf } from '../../src/sandbox/builders.js';

export const RESOURCE = resourceOf('l40s');
export const GPUS_A_NODE = 8;
export const CLAIMS_A_NODE = 4;

const SINCE = '2020-01-01T00:00:00Z';

export const range = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index);

/** As long as a cloud's node names, since the size of the candidate list is much of a call's cost. */
export const nodeName = (index: number) => `gpu-pool-a-worker-${String(index).padStart(5, '0')}.internal`;
export const claimName = (node: number, slot: number) => `hold-${node}-${slot}`;

/** A claim as we leave it once it is Bound, or Attached to `consumer`. */
export function heldClaim(node: number, slot: number, consumer?: Pod): GpuClaimObject {
  const { name, uid } = consumer?.metadata ?? {};
  const phase = consumer ? 'Attached' : 'Bound';
  const message = `It holds 1 l40s on ${nodeName(node)}.`;
  return {
    ...claim(claimName(node, slot), 1, { finalizers: [FINALIZER.claim] }),
    status: {
      phase,
      nodeName: nodeName(node),
      allocation: { count: 1 },
      boundAt: SINCE,
      ...(consumer && { attachedTo: { pod: name, uid, podUID: uid } }),
      conditions: [{ type: 'Ready', status: 'True', reason: phase, message, lastTransitionTime: SINCE }],
    },
  };
}

/** A node's GPU pods: those in even slots use the claim of their slot, and the others are raw. */
export function runningPod(node: number, slot: number): Pod {
  const claims = slot % 2 === 0 ? [claimName(node, slot)] : undefined;
  return pod(`running-${node}-${slot}`, {
    gpus: 1,
    claims,
    cpu: '4',
    memory: '16Gi',
    spec: { nodeName: nodeName(node) },
  });
}

/** A pod without GPUs on a GPU node. Fifty in a row ask for the same, as the replicas of a workload do. */
export function otherPod(index: number, nodes: number): Pod {
  const workload = Math.floor(index / 50);
  return pod(`workload-${workload}-7d4b9c6f58-${index}`, {
    cpu: `${100 + (workload % 40) * 10}m`,
    memory: `${128 + workload}Mi`,
    spec: { nodeName: nodeName(index % nodes) },
  });
}

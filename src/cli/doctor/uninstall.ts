// What depends on gpu-ledger, and the commands that free it.
import { asksToBorrow } from '../../api/borrower.js';
import { parseClaims } from '../../api/claims-annotation.js';
import { FINALIZER, GUARDS, LABEL, RECLAIMING_TAINT, SCHEDULING_GATE } from '../../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMS } from '../../api/kinds.js';
import type { GpuClaimObject, Node, Pod } from '../../api/objects.js';
import { paragraphs } from '../../insight/text/layout.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import { keyOf, type Kind, type KubeObject } from '../../kube/objects.js';
import { listDevicePods, listIfServed } from '../cluster/lists.js';
import { type ClusterFlags, comment, kubectl, mergePatch, type Step, target } from '../cluster/script.js';
import { freeVm } from './uninstall-vm.js';

export interface Dependants {
  readonly title: string;
  readonly steps: readonly Step[];
}

/** The chart names its scheduler after the release, which may be gone by now. */
const BUNDLED_SCHEDULER = /gpu-ledger.*-scheduler$/;
/** With `fullnameOverride` it cannot be told from somebody else's. */
const MAYBE_BUNDLED = /^(?!default-scheduler$).+-scheduler$/;

export async function findDependants(api: KubeApi, now: number): Promise<Dependants[]> {
  const [vms, claims, classes, pods, nodes] = await Promise.all([
    listIfServed(api, VMS),
    listIfServed(api, GPU_CLAIMS),
    listIfServed(api, GPU_CLASSES),
    listDevicePods(api),
    listAll(api, NODES),
  ]);
  const orders = new Map(claims.map((claim) => [keyOf(claim.metadata ?? {}), claim]));
  return [
    { title: 'VMs that name claims', steps: vms.flatMap((vm) => freeVm(vm, orders, classes, now)) },
    { title: 'Pods that depend on gpu-ledger', steps: pods.flatMap(freePod) },
    { title: 'Groups', steps: groupsOf(claims) },
    {
      title: 'Finalizers that would block deleting claims, classes and namespaces',
      steps: [
        ...claims.flatMap((claim) => unprotect(GPU_CLAIMS, claim, FINALIZER.claim)),
        ...classes.flatMap((gpuClass) => unprotect(GPU_CLASSES, gpuClass, FINALIZER.class)),
      ],
    },
    {
      title: 'Nodes that gpu-ledger keeps from the cluster autoscaler',
      steps: nodes.flatMap(unguard),
    },
    { title: 'Nodes that gpu-ledger has tainted', steps: nodes.flatMap(untaint) },
  ].filter(({ steps }) => steps.length > 0);
}

export function uninstallScript(dependants: readonly Dependants[], cluster: ClusterFlags): string {
  if (dependants.length === 0) return `${comment('Nothing depends on gpu-ledger.')}\n`;
  const lines = ({ note, command }: Step): string[] => [
    ...(note ? [comment(note)] : []),
    ...(command ? [kubectl(cluster, command)] : []),
  ];
  return paragraphs([
    ['#!/bin/sh', comment('Nothing was changed. Read this, and run it once gpu-ledger has stopped.')],
    ['failed=0'],
    ...dependants.map(({ title, steps }) => [
      comment(`--- ${title} ---`),
      ...steps.flatMap(lines).map((line) => (line.startsWith('#') ? line : `${line} || failed=1`)),
    ]),
    ['exit $failed'],
  ]);
}

function freePod(object: Pod): Step[] {
  const node = object.spec?.nodeName;
  return node ? noteOnBoundPod(object, node) : freeWaitingPod(object);
}

function noteOnBoundPod({ metadata = {} }: Pod, node: string): Step[] {
  const pod = `Pod ${keyOf(metadata)}`;
  if (asksToBorrow(metadata))
    return [{ note: `${pod} borrows GPUs on ${node}, and nothing will evict it for their owner.` }];
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const replaced = owner && owner.kind !== 'VirtualMachineInstance' && parseClaims(metadata);
  const note = `${pod} keeps running. Its successors will be raw, and get no tolerations from its class.`;
  return replaced ? [{ note }] : [];
}

function freeWaitingPod({ metadata = {}, spec }: Pod): Step[] {
  const pod = `Pod ${keyOf(metadata)}`;
  const scheduler = spec?.schedulerName ?? '';
  if (BUNDLED_SCHEDULER.test(scheduler)) {
    const note = `${pod} waits for the bundled scheduler, and a pod's scheduler cannot be changed`;
    return metadata.ownerReferences?.some(({ controller }) => controller)
      ? [{ note, command: ['delete', ...target(PODS, metadata), '--ignore-not-found', '--wait=false'] }]
      : [{ note: `${note}: create it again` }];
  }
  const gates = spec?.schedulingGates ?? [];
  const schedulingGates = gates.filter(({ name }) => name !== SCHEDULING_GATE);
  const steps: Step[] = [];
  if (schedulingGates.length < gates.length)
    steps.push({
      note: `${pod} is gated`,
      command: mergePatch(PODS, metadata, { spec: { schedulingGates } }),
    });
  if (MAYBE_BUNDLED.test(scheduler))
    steps.push({ note: `${pod} waits for ${scheduler}. If that is the chart's, create the pod again.` });
  return steps;
}

/** A group has no finalizer, and goes with its CRD. Its members are freed like any claim. */
function groupsOf(claims: readonly GpuClaimObject[]): Step[] {
  const keys = claims.flatMap(({ metadata = {} }) => {
    const name = metadata.labels?.[LABEL.group];
    return name !== undefined && metadata.finalizers?.includes(FINALIZER.claim)
      ? keyOf({ ...metadata, name })
      : [];
  });
  return [...new Set(keys)].map((key) => ({
    note: `The pods of GPUClaimGroup ${key} will be scheduled one by one, in any domain. Give them a nodeSelector to keep them together.`,
  }));
}

function unguard({ metadata }: KubeObject): Step[] {
  const ours = Object.values(GUARDS).filter(([mark]) => metadata?.annotations?.[mark] !== undefined);
  const annotations = Object.fromEntries(ours.flat().map((key) => [key, null]));
  return ours.length > 0 ? [{ command: mergePatch(NODES, metadata, { metadata: { annotations } }) }] : [];
}

function untaint({ metadata, spec }: Node): Step[] {
  const { key } = RECLAIMING_TAINT;
  return spec?.taints?.some((taint) => taint.key === key)
    ? [{ command: ['taint', ...target(NODES, metadata), `${key}-`] }]
    : [];
}

/** The test makes the patch fail, rather than remove another's finalizer, if the list has changed. */
function unprotect(kind: Kind, { metadata }: KubeObject, finalizer: string): Step[] {
  const index = metadata?.finalizers?.indexOf(finalizer) ?? -1;
  if (index < 0) return [];
  const path = `/metadata/finalizers/${index}`;
  const patch = [
    { op: 'test', path, value: finalizer },
    { op: 'remove', path },
  ];
  return [{ command: ['patch', ...target(kind, metadata), '--type=json', '-p', JSON.stringify(patch)] }];
}

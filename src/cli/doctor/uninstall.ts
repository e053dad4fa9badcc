// What depends on gpu-ledger, and the commands that free it.
import { isDeepStrictEqual } from 'node:util';
import { startOf } from '../../../policy/claim/terms.js';
import type { Claim } from '../../../policy/model/claim.js';
import { hasEnd } from '../../admission/grace.js';
import { entriesFor } from '../../admission/vm-claims.js';
import { asksToBorrow } from '../../api/borrower.js';
import { type Entry, parseClaims, type ParsedClaims } from '../../api/claims-annotation.js';
import { ANNOTATION, FINALIZER, GUARDS, LABEL, RECLAIMING_TAINT, SCHEDULING_GATE } from '../../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMS } from '../../api/kinds.js';
import type { GpuClaimObject, GpuClassObject, Node, Pod, VmObject } from '../../api/objects.js';
import { claimView } from '../../api/views/claim.js';
import { listDevicePods, listIfServed } from '../cluster/lists.js';
import { counted, paragraphs } from '../../insight/text/layout.js';
import { type ClusterFlags, comment, kubectl, mergePatch, target } from '../cluster/script.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import { keyOf, type Kind, type KubeObject, type ObjectMeta } from '../../kube/objects.js';

interface Step {
  readonly note?: string;
  /** kubectl's arguments. */
  readonly command?: readonly string[];
}

type Order = Pick<Claim, 'className' | 'count'> & Partial<Claim>;

export interface Dependants {
  readonly title: string;
  readonly steps: readonly Step[];
}

/** The chart names its scheduler after the release, which may be gone by now. */
const BUNDLED_SCHEDULER = /gpu-ledger.*-scheduler$/;
/** With `fullnameOverride` it cannot be told from somebody else's. */
const MAYBE_BUNDLED = /^(?!default-scheduler$).+-scheduler$/;
/** Admission's own limit: a claim's count may be any int32. */
const MOST_GPUS = 256;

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

/** The claims that a VM's template names, and those that name the VM. */
function claimsOfVm(
  { namespace, name }: ObjectMeta,
  template: ObjectMeta | undefined,
  claims: ReadonlyMap<string, GpuClaimObject>,
  now: number,
): ParsedClaims | undefined {
  const own = parseClaims(template);
  if (own && 'error' in own) return own;
  const entries = own?.entries ?? [];
  const neighbours = [...claims.values()].filter(({ metadata }) => metadata?.namespace === namespace);
  const added = entriesFor(name, entries, neighbours, now);
  return added.length > 0 ? { entries: [...entries, ...added] } : own;
}

/** Writes into the template what admission adds to each VMI and its pod today: devices and tolerations. */
function freeVm(
  { metadata = {}, spec }: VmObject,
  claims: ReadonlyMap<string, GpuClaimObject>,
  classes: readonly GpuClassObject[],
  now: number,
): Step[] {
  const parsed = claimsOfVm(metadata, spec?.template?.metadata, claims, now);
  if (!parsed) return [];
  const vm = `VM ${keyOf(metadata)}`;
  if ('error' in parsed) return [{ note: `${vm} must be edited by hand: its ${parsed.error}` }];

  const orderOf = (entry: Entry): Order | undefined => {
    if ('template' in entry) return entry.template;
    const object = claims.get(keyOf({ ...metadata, name: entry.claim }));
    const claim = object && claimView(object, 0);
    // Outside its term a claim gives no GPUs, and the patch would give them for ever.
    const isOutside =
      claim && (claim.phase === 'Expired' || startOf({ now: () => now }, claim) !== undefined);
    return isOutside ? undefined : claim;
  };
  const orders = parsed.entries.map(orderOf);
  const wants = orders.flatMap((order) => {
    const gpuClass = classes.find((candidate) => order && candidate.metadata?.name === order.className);
    return order && gpuClass && order.count <= MOST_GPUS ? [{ ...gpuClass.spec, count: order.count }] : [];
  });
  if (wants.length < parsed.entries.length)
    return [
      {
        note: `${vm} must be edited by hand: a claim or class that it names is missing, unusable or outside its term`,
      },
    ];

  const { domain, tolerations: own = [] } = spec?.template?.spec ?? {};
  const { gpus = [], hostDevices = [] } = domain?.devices ?? {};
  const units = wants.flatMap(({ source, count }) =>
    Array<string>(count).fill(source.devicePlugin.resourceName),
  );
  const added = missingDevices(units, [...gpus, ...hostDevices]);
  const tolerations = [...own, ...wants.flatMap((want) => want.tolerations ?? [])].filter(
    (toleration, index, all) => index === all.findIndex((other) => isDeepStrictEqual(other, toleration)),
  );
  const template = {
    metadata: { annotations: { [ANNOTATION.claims]: null }, labels: { [LABEL.claimReference]: null } },
    spec: {
      ...(added.length > 0 && { domain: { devices: { gpus: [...gpus, ...added] } } }),
      ...(tolerations.length > own.length && { tolerations }),
    },
  };
  const harm =
    added.length > 0 ? `would boot without ${counted(added.length, 'GPU')}` : 'lists its GPUs itself';
  const end = orders.some((order) => order && hasEnd(order))
    ? '. Nothing will end its term: stop it yourself'
    : '';
  return [{ note: `${vm} ${harm}${end}`, command: mergePatch(VMS, metadata, { spec: { template } }) }];
}

function missingDevices(
  units: readonly string[],
  devices: readonly { name: string; deviceName?: string }[],
): { name: string; deviceName: string }[] {
  const unmatched = [...units];
  for (const { deviceName = '' } of devices) {
    if (unmatched.includes(deviceName)) unmatched.splice(unmatched.indexOf(deviceName), 1);
  }
  const names = Array.from({ length: devices.length + units.length }, (_, index) => `gpu-${index}`).filter(
    (name) => !devices.some((device) => device.name === name),
  );
  return unmatched.map((deviceName, index) => ({ name: names[index] ?? '', deviceName }));
}

function freePod({ metadata = {}, spec }: Pod): Step[] {
  const pod = `Pod ${keyOf(metadata)}`;
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  if (spec?.nodeName && asksToBorrow(metadata))
    return [{ note: `${pod} borrows GPUs on ${spec.nodeName}, and nothing will evict it for their owner.` }];
  if (spec?.nodeName) {
    const replaced = owner && owner.kind !== 'VirtualMachineInstance' && parseClaims(metadata);
    const note = `${pod} keeps running. Its successors will be raw, and get no tolerations from its class.`;
    return replaced ? [{ note }] : [];
  }
  const scheduler = spec?.schedulerName ?? '';
  if (BUNDLED_SCHEDULER.test(scheduler)) {
    const note = `${pod} waits for the bundled scheduler, and a pod's scheduler cannot be changed`;
    return owner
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

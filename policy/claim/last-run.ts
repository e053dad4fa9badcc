// A claim remembers what limited its last pod. KubeVirt adds selectors that a VM's template does not show, and
// a plain pod leaves no template behind, so this is the only way to know where the owner can run.
import type { Attachment, Claim, LastRun } from '../model/claim.js';
import { type Cluster, podByUid } from '../model/cluster.js';
import type { Constrained, Vm } from '../model/consumer.js';
import { ANY_NODE, requirementsOf } from '../model/node-rules.js';
import { NO_UNITS } from '../model/units.js';
import { consumerAt, vmOf } from './consumers.js';

/** In characters of JSON. A pod's affinity can be as large as etcd allows, and must not make its claim so. */
const LARGEST = 4096;
const MOST_RESOURCES = 16;

/** Undefined while the attachment names no pod that we know. */
export function lastRunOf(cluster: Cluster, namespace: string, attach: Attachment): LastRun | undefined {
  const pod = podByUid(cluster, attach.podUid);
  if (!pod) return undefined;
  const holder = consumerAt(cluster, namespace, attach);
  const vm = holder?.kind === 'vmi' ? holder.vm : undefined;
  const template = cluster.objects.vms.get(`${namespace}/${vm ?? ''}`)?.template;
  const incomplete = JSON.stringify([pod.rules, pod.volumes, template]).length > LARGEST;
  return {
    consumer: vm === undefined ? `${attach.kind}/${attach.name}` : `vm/${vm}`,
    template: incomplete ? undefined : template,
    rules: incomplete ? ANY_NODE : pod.rules,
    volumes: incomplete ? [] : pod.volumes,
    requests: Object.fromEntries(Object.entries(pod.requests).slice(0, MOST_RESOURCES)),
    incomplete,
  };
}

/** Another owner's run says nothing about a VM. */
function runOf({ lastRun }: Claim, vm: Vm | undefined): LastRun | undefined {
  return vm && lastRun?.consumer !== undefined && lastRun.consumer !== `vm/${vm.name}` ? undefined : lastRun;
}

/** Whether we know where the claim's owner can run. A hold of an earlier release goes by the template. */
export function knowsItsOwner(claim: Claim, vm: Vm | undefined): boolean {
  const run = runOf(claim, vm);
  return run ? !run.incomplete : !vm || !claim.hasAllocation;
}

/** What will limit the next pod of these claims: the last run, and the VM's template as it is now. */
export function ownerConstraints(
  claims: readonly Claim[],
  vm: Vm | undefined,
  template: Constrained | undefined = vm,
): Constrained | undefined {
  const run = claims.map((claim) => runOf(claim, vm)).find((each) => each?.consumer !== undefined);
  if (!run || !template) return run ?? (template && { ...template, requests: NO_UNITS });
  const [then, now] = [run.template, vm?.template];
  const isEdited = (part: 'affinity' | 'volumes' | 'resources'): boolean =>
    then !== undefined && then[part] !== now?.[part];
  const added = Object.entries(run.rules.selector).filter(([key]) => !then?.selectorKeys.includes(key));
  return {
    rules: {
      selector: { ...Object.fromEntries(added), ...template.rules.selector },
      required: [...(isEdited('affinity') ? [] : run.rules.required), ...template.rules.required],
    },
    volumes: [...new Set([...(isEdited('volumes') ? [] : run.volumes), ...template.volumes])],
    requests: isEdited('resources') ? template.requests : run.requests,
  };
}

/** The nodes on which each VirtualMachine that names one of these claims could run. Undefined if none has a rule. */
export function constraintsOfAll(cluster: Cluster, claims: readonly Claim[]): Constrained | undefined {
  const vms = claims.flatMap(({ key }) => vmOf(cluster, key) ?? []);
  const lists = vms.flatMap(({ rules: { selector, required } }) => [
    ...requirementsOf(selector).map((requirement) => [{ matchExpressions: [requirement] }]),
    ...required,
  ]);
  const required = [...new Map(lists.map((terms) => [JSON.stringify(terms), terms])).values()];
  const volumes = [...new Set(vms.flatMap((vm) => vm.volumes))];
  return required.length + volumes.length > 0
    ? { rules: { selector: {}, required }, volumes, requests: NO_UNITS }
    : undefined;
}
